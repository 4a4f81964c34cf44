#include "config/environment.h"

#include <string.h>

#include "config/secrets.h"
#include "config/service_links.h"
#include "core/base/units.h"

/* A dependency's name as a variable spells it. */
typedef struct spelling {
    const char *name;
    ballast_section *section;
    const ballast_section *rival; /* another that is spelt the same */
} spelling;

typedef struct reading {
    const spelling *dependency;
    ballast_key key;
} reading;

/* What a variable's name could mean. */
typedef struct meanings {
    reading best;
    const spelling *owner; /* the longest dependency that it starts with */
    bool ends_in_key;
} meanings;

bool ballast_is_our_variable(const char *variable)
{
    return strncmp(variable, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0 &&
           strchr(variable, '=');
}

/* In lower case, with _ for each character that is no ASCII letter or digit. */
static char *spell(ballast_arena *arena, const char *name)
{
    char *spelt = ballast_arena_take(arena, strlen(name) + 1);
    for (char *out = spelt; out && *name; name++) {
        char c = ascii_lower(*name);
        if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'))
            *out++ = c;
        else if ((c & 0xc0) != 0x80)
            *out++ = '_';
    }
    return spelt;
}

static bool index_spellings(ballast_config *config, ballast_map *spellings)
{
    for (size_t i = 0; i < config->count; i++) {
        ballast_section *section = config->sections[i];
        spelling *spelt = ballast_arena_take(&config->arena, sizeof *spelt);
        const char *name = spell(&config->arena, section->dependency.name);
        if (!spelt || !name)
            return false;
        *spelt = (spelling){.name = name, .section = section};
        spelling *first = ballast_map_add(spellings, spelt);
        if (!first)
            return false;
        if (first != spelt)
            first->rival = section;
    }
    return true;
}

/*
 * Both the dependency and the key may hold underscores, so each split is tried. The longest name
 * wins: X_BACKUP_URL is the url of "x_backup" if there is one, and not the backup_url of "x".
 */
static meanings interpret(const ballast_map *spellings, char *name)
{
    meanings found = {.ends_in_key = ballast_key_named(name).row != NULL};
    for (char *split = strchr(name, '_'); split; split = strchr(split + 1, '_')) {
        *split = '\0';
        reading here = {ballast_map_named(spellings, name), ballast_key_named(split + 1)};
        *split = '_';
        found.ends_in_key |= here.key.row != NULL;
        if (here.dependency)
            found.owner = here.dependency;
        if (here.dependency && here.key.row)
            found.best = here;
    }
    return found;
}

static void assign(ballast_loader *loader, const meanings *found, ballast_assignment draft)
{
    ballast_arena *arena = &loader->config->arena;
    ballast_section *section = found->best.dependency->section;
    draft.key = found->best.key;
    const ballast_section *rival = found->best.dependency->rival;

    const ballast_assignment *earlier = ballast_assignment_of(&section->dependency, draft.key);
    if (rival)
        ballast_problems_add(
            loader->problems, BALLAST_ERROR_INVALID, draft.place,
            "could be %s of \"%.60s\" or %s of \"%.60s\" (rename one dependency, "
            "or set it in the file)",
            draft.key.row->key, ballast_name_to_show(arena, section->dependency.name),
            draft.key.row->key, ballast_name_to_show(arena, rival->dependency.name));
    else if (earlier && earlier->origin == BALLAST_ORIGIN_ENVIRONMENT)
        ballast_problems_add(loader->problems, BALLAST_ERROR_INVALID, draft.place,
                             "%s is also set by %s (unset one)", draft.key.row->key,
                             earlier->place.source);
    else {
        draft.place.dependency = section->dependency.name;
        ballast_loader_check(loader, &draft);
        ballast_loader_assign(loader, section, &draft);
    }
}

static void report_stray(ballast_loader *loader, const meanings *found, const char *name,
                         ballast_place place)
{
    if (found->ends_in_key && !found->owner) {
        /* Not an error, or no reload could remove a dependency that has a variable. */
        ballast_problems_add(
            loader->problems, BALLAST_ERROR_NONE, place,
            "names no dependency, so it has no effect (write it as " VARIABLE_PREFIX
            "<DEPENDENCY>_<KEY>, or unset it)");
    } else if (found->owner) {
        const char *typed = name + strlen(found->owner->name) + 1;
        ballast_error error;
        ballast_key_refuse(typed, &error);
        place.dependency = found->owner->section->dependency.name;
        /* STOCK_EU_URL may be left over from "stock_eu", rather than mistyped for "stock". */
        ballast_problems_add(loader->problems, found->ends_in_key ? BALLAST_ERROR_NONE : error.code,
                             place, "%s", error.message);
    }
}

static void read_variable(ballast_loader *loader, const ballast_map *spellings,
                          const char *variable, const char *const *environment)
{
    ballast_config *config = loader->config;
    char *copy = ballast_arena_copy(&config->arena, variable, strlen(variable));
    if (!copy)
        return;
    char *equals = strchr(copy, '=');
    *equals = '\0';
    char *name = spell(&config->arena, copy + strlen(VARIABLE_PREFIX));
    if (!name)
        return;

    ballast_assignment draft = {
        .origin = BALLAST_ORIGIN_ENVIRONMENT, .place.source = copy, .text = equals + 1};
    meanings found = interpret(spellings, name);
    if (found.best.dependency)
        assign(loader, &found, draft);
    else if (!ballast_is_service_link(copy, draft.text, environment))
        report_stray(loader, &found, name, draft.place);
}

void ballast_read_environment(ballast_loader *loader, const char *const *environment)
{
    ballast_map spellings = {0};
    for (const char *const *variable = environment;
         variable && *variable && !ballast_problems_full(loader->problems); variable++) {
        if (!ballast_is_our_variable(*variable))
            continue;
        if (spellings.root || index_spellings(loader->config, &spellings))
            read_variable(loader, &spellings, *variable, environment);
        else
            loader->problems->out_of_memory = true;
    }
    ballast_map_clear(&spellings);
}
