#include "config/load.h"

#include <stdlib.h>
#include <string.h>

#include "config/files.h"
#include "config/list.h"
#include "config/secrets.h"
#include "config/text.h"
#include "core/base/fail.h"
#include "core/base/name.h"
#include "core/base/utf8.h"

bool ballast_loader_reserve(ballast_loader *loader, size_t count)
{
    ballast_config *config = loader->config;
    config->sections = ballast_arena_take(&config->arena, count * sizeof(ballast_section *));
    return config->sections != NULL;
}

ballast_section *ballast_loader_add(ballast_loader *loader, const char *name, uint32_t line)
{
    ballast_config *config = loader->config;
    ballast_section *section = ballast_arena_take(&config->arena, sizeof *section);
    if (section) {
        *section = loader->defaults;
        section->dependency.name = name;
        section->dependency.line = line;
    }
    if (!section || !ballast_map_add(&config->by_name, section)) {
        loader->problems->out_of_memory = true;
        return NULL;
    }
    config->sections[config->count++] = section;
    return section;
}

size_t ballast_loader_key(ballast_loader *loader, const char *typed, ballast_place place)
{
    ballast_config *config = loader->config;
    size_t key = ballast_keys_find(&config->keys, typed);
    if (key == NO_KEY) {
        ballast_error error; /* with a space missing, "url:http://..." is all key */
        ballast_keys_refuse(&config->keys, ballast_without_secrets(&config->arena, typed), &error);
        ballast_problems_add(loader->problems, error.code, place, "%s", error.message);
    }
    return key;
}

/* The environment is the place for secrets, and a webhook has its own in the path. */
static ballast_text_fn *mask_for(const ballast_assignment *draft)
{
    return draft->origin == BALLAST_ORIGIN_ENVIRONMENT ? ballast_without_path_or_secrets
                                                       : ballast_without_secrets;
}

static const char *to_show(ballast_arena *arena, const ballast_assignment *draft, bool list)
{
    if (!strstr(draft->text, "://"))
        return draft->text;
    return list ? ballast_list_map(arena, draft->text, mask_for(draft))
                : mask_for(draft)(arena, draft->text);
}

/* Makes `error` safe to print. If it quotes the value, the masked value is refused in its place. */
static void reword(ballast_loader *loader, size_t key, const ballast_assignment *draft,
                   ballast_error *error)
{
    const ballast_keys *keys = &loader->config->keys;
    const char *masked = mask_for(draft)(&loader->config->arena, draft->text);
    ballast_dependency scratch;
    ballast_keys_reset(&scratch);
    ballast_error *replaced = strchr(error->message, '"') ? error : NULL;
    if (ballast_keys_set(keys, key, &scratch, masked, replaced))
        ballast_error_set(error, BALLAST_ERROR_INVALID,
                          "%s: the hidden part of \"%.80s\" is not valid (percent-encode its "
                          "spaces and punctuation, such as %%2F for /)",
                          keys->names[key], masked);
}

static bool check_value(ballast_loader *loader, size_t key, const ballast_assignment *draft)
{
    const ballast_keys *keys = &loader->config->keys;
    ballast_dependency scratch;
    ballast_keys_reset(&scratch);
    ballast_error error;
    if (!ballast_utf8_valid(draft->text))
        return REFUSE(loader->problems, draft->place, "%s: the value is not UTF-8",
                      keys->names[key]);
    if (ballast_keys_set(keys, key, &scratch, draft->text, &error))
        return true;

    if (error.code != BALLAST_ERROR_NO_MEMORY)
        reword(loader, key, draft, &error);
    ballast_problems_add(loader->problems, error.code, draft->place, "%s", error.message);
    return false;
}

/* Only a body is taken to the letter. Elsewhere a blank at the end came from a file or a shell. */
static void tidy(ballast_loader *loader, const char *key, bool list, ballast_assignment *draft)
{
    if (strcmp(key, "fallback_body") == 0) {
        if (ballast_text_is_spoilt_json(draft->text))
            ballast_problems_add(loader->problems, BALLAST_ERROR_NONE, draft->place,
                                 "%s: a no-break space, a curly quote or the like keeps this from "
                                 "being JSON (type it again with plain ones)",
                                 key);
        return;
    }
    draft->text =
        (list ? ballast_list_tidy : ballast_text_trim)(&loader->config->arena, draft->text);
    /* A warning, so that a template can be checked. In a password the mask would hide it. */
    if (draft->text && ballast_text_has_placeholder(draft->text))
        ballast_problems_add(loader->problems, BALLAST_ERROR_NONE, draft->place,
                             "%s: nothing fills in ${...} or {{...}} (write the value, or set "
                             "it as " VARIABLE_PREFIX "<DEPENDENCY>_<KEY> in the environment)",
                             key);
}

static void locate_file(ballast_loader *loader, const char *key, ballast_assignment *draft)
{
    const char *problem = ballast_text_not_a_path(draft->text);
    const char *beside = draft->entry ? loader->path : loader->working_folder;
    draft->refused = problem != NULL;
    if (problem)
        ballast_problems_add(loader->problems, BALLAST_ERROR_INVALID, draft->place, "%s: %s", key,
                             problem);
    else if (beside && *draft->text)
        draft->text = ballast_path_beside(&loader->config->arena, beside, draft->text);
}

const ballast_assignment *ballast_loader_offer(ballast_loader *loader, size_t key,
                                               ballast_assignment draft)
{
    ballast_arena *arena = &loader->config->arena;
    const char *name = loader->config->keys.names[key];
    bool list = ballast_keys_default(&loader->config->keys, key).list;
    if (draft.text)
        tidy(loader, name, list, &draft);
    if (draft.text && ballast_key_holds_path(name))
        locate_file(loader, name, &draft);
    if (draft.text && !draft.refused) {
        draft.refused = !check_value(loader, key, &draft);
        draft.shown = to_show(arena, &draft, list);
    }
    ballast_assignment *assignment = ballast_arena_take(arena, sizeof *assignment);
    if (assignment)
        *assignment = draft;
    loader->problems->out_of_memory |= arena->exhausted;
    return assignment;
}

static bool is_kept(const ballast_section *section, const char *only)
{
    return !only || strcmp(section->dependency.name, only) == 0;
}

static void read_override(ballast_loader *loader, const char *override, const char *only)
{
    ballast_config *config = loader->config;
    ballast_assignment draft = {.origin = BALLAST_ORIGIN_OVERRIDE, .place.source = "--set"};
    char *typed = ballast_arena_copy(&config->arena, override, strlen(override));
    if (!typed)
        return;
    char *equals = typed + strcspn(typed, "=:"); /* a later = may be part of a password */
    if (*equals != '=') {
        ballast_problems_add(loader->problems, BALLAST_ERROR_INVALID, draft.place,
                             "\"%.60s\" sets nothing (write it as KEY=VALUE)",
                             ballast_without_secrets(&config->arena, typed));
        return;
    }
    *equals = '\0';
    draft.text = equals + 1;
    size_t key = ballast_loader_key(loader, typed, draft.place);
    if (key == NO_KEY)
        return;
    const ballast_assignment *assignment = ballast_loader_offer(loader, key, draft);
    for (size_t i = 0; i < config->count; i++)
        if (is_kept(config->sections[i], only))
            config->sections[i]->assigned[key] = assignment;
}

void ballast_dependency_blame(const ballast_dependency *dependency, const ballast_error *error,
                              ballast_problems *problems)
{
    const ballast_section *section = (const ballast_section *)dependency;
    char name[64] = "";
    size_t length = strcspn(error->message, ": ");
    memcpy(name, error->message, length < sizeof name ? length : 0);
    size_t key = ballast_keys_find(&section->config->keys, name);

    ballast_place place = {.line = dependency->line};
    if (key != NO_KEY && section->assigned[key])
        place = section->assigned[key]->place;
    place.dependency = dependency->name;
    ballast_problems_add(problems, error->code, place, "%s", error->message);
}

/* An error that names a key whose value was refused may only follow from that. */
static void blame_unless_it_follows(ballast_loader *loader, const ballast_section *section,
                                    const ballast_error *error)
{
    const char *const *names = loader->config->keys.names;
    for (size_t key = 0; names[key]; key++)
        if (section->assigned[key] && section->assigned[key]->refused &&
            strstr(error->message, names[key]))
            return;
    ballast_dependency_blame(&section->dependency, error, loader->problems);
}

/* Returns how much text the dependency holds, which a client made from it would copy. */
static size_t resolve(ballast_loader *loader, ballast_section *section)
{
    const ballast_keys *keys = &loader->config->keys;
    ballast_dependency *dependency = &section->dependency;
    ballast_keys_reset(dependency);
    ballast_error error;
    bool valid = true;
    bool whole = true;
    size_t bytes = 0;
    for (size_t key = 0; valid && keys->names[key]; key++) {
        const ballast_assignment *assignment = section->assigned[key];
        if (assignment && assignment->refused) {
            whole = false;
        } else if (assignment && assignment->text) {
            valid = ballast_keys_set(keys, key, dependency, assignment->text, &error);
            bytes += strlen(assignment->text);
        }
    }
    if (!valid) {
        ballast_dependency_blame(dependency, &error, loader->problems);
        return bytes;
    }
    if (!ballast_policy_check(&dependency->policy, &error))
        blame_unless_it_follows(loader, section, &error);
    if (!ballast_fleet_options_check(&dependency->fleet, &dependency->policy, &error))
        blame_unless_it_follows(loader, section, &error);
    if (whole)
        ballast_warn_of_idle_keys(loader, section);
    return bytes;
}

static void resolve_all(ballast_loader *loader)
{
    ballast_config *config = loader->config;
    size_t bytes = 0;
    for (size_t i = 0; i < config->count && !ballast_problems_full(loader->problems); i++) {
        bytes += resolve(loader, config->sections[i]);
        if (bytes > MOST_EXPANDED_BYTES) {
            ballast_problems_add(loader->problems, BALLAST_ERROR_INVALID, (ballast_place){0},
                                 "with the defaults written out for each dependency, the file "
                                 "would take over %d MiB (split it)",
                                 MOST_EXPANDED_BYTES >> 20);
            return;
        }
    }
}

static void keep_only(ballast_loader *loader, const char *name)
{
    ballast_config *config = loader->config;
    ballast_error error;
    ballast_section *section = ballast_map_named(&config->by_name, name);
    if (!ballast_config_find(config, name, &error)) {
        ballast_problems_add(loader->problems, error.code, (ballast_place){0}, "%s", error.message);
        return;
    }
    ballast_map_clear(&config->by_name);
    config->sections[0] = section;
    config->count = 1;
    loader->problems->out_of_memory |= !ballast_map_add(&config->by_name, section);
}

static void read_file(ballast_loader *loader, const void *text, size_t size)
{
    const ballast_node *root =
        ballast_document_read(text, size, &loader->config->arena, loader->problems);
    if (root)
        ballast_read_sections(loader, root);
}

static void stand_in_for_file(ballast_loader *loader, const char *only)
{
    ballast_error error;
    if (!ballast_name_check(only, &error)) {
        ballast_problems_add(loader->problems, error.code, (ballast_place){0}, "%s", error.message);
        return;
    }
    const char *name = ballast_arena_copy(&loader->config->arena, only, strlen(only));
    if (name && ballast_loader_reserve(loader, 1))
        ballast_loader_add(loader, name, 0);
}

ballast_config *ballast_config_build(const char *path, const void *text, size_t size,
                                     const ballast_config_options *options,
                                     const char *working_folder, ballast_problems *problems)
{
    ballast_config *config = calloc(1, sizeof *config);
    if (!config) {
        problems->out_of_memory = true;
        return NULL;
    }
    atomic_init(&config->owners, 1);
    ballast_keys_init(&config->keys);
    ballast_loader loader = {.config = config,
                             .problems = problems,
                             .path = path,
                             .working_folder = working_folder,
                             .defaults.config = config};

    if (path)
        read_file(&loader, text, size);
    else
        stand_in_for_file(&loader, options->only);
    if (config->count > 0 || !ballast_problems_fatal(problems))
        ballast_read_environment(&loader, options->environment);
    for (const char *const *override = options->overrides; override && *override; override++)
        read_override(&loader, *override, options->only);
    resolve_all(&loader);
    if (options->only && !ballast_problems_fatal(problems) && !config->arena.exhausted)
        keep_only(&loader, options->only);

    problems->out_of_memory |= config->arena.exhausted;
    if (!ballast_problems_fatal(problems))
        return config;
    ballast_config_free(config);
    return NULL;
}
