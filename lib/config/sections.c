#include "config/sections.h"

#include <string.h>

#include "config/list.h"
#include "config/secrets.h"
#include "core/base/name.h"
#include "core/base/units.h"

enum {
    MOST_DEPENDENCIES = 100000
};

#define COMPLAIN(loader, ...) \
    ballast_problems_add((loader)->problems, BALLAST_ERROR_INVALID, __VA_ARGS__)

static bool is_empty(const ballast_node *node)
{
    return node->kind == NODE_BLANK || node->kind == NODE_NULL;
}

static bool is_setting(const ballast_node *key)
{
    return ballast_key_named(key->text).row != NULL;
}

/* True if `earlier`, which may be NULL, stands in the way. That is an error, except in a merge. */
static bool is_taken(ballast_loader *loader, const ballast_entry *entry,
                     const ballast_entry *earlier, const char *dependency)
{
    if (earlier && entry_repeats(entry, earlier))
        COMPLAIN(loader, (ballast_place){.line = entry->key->line, .dependency = dependency},
                 "\"%.60s\" is repeated, first on line %u (keep one)",
                 ballast_name_to_show(&loader->config->arena, entry->key->text),
                 earlier->key->line);
    return earlier != NULL;
}

/* Why `value` cannot be given to the key of that row, or NULL. */
static const char *misfit(const ballast_field *row, const ballast_node *value)
{
    if (value->kind == NODE_TEXT || (value->kind == NODE_LIST && row->flags & IS_LIST) ||
        (value->kind == NODE_NULL && row->kind == BALLAST_VALUE_TEXT))
        return NULL;
    if (is_empty(value))
        return "has no value (give one, or leave the key out)";
    if (row->flags & IS_LIST)
        return "takes a list, not a group (write it as [a, b])";
    return "takes one value, not a list or a group (check the indentation, and put quotes around "
           "text that starts with { or [)";
}

static void take_value(ballast_loader *loader, ballast_assignment *draft)
{
    ballast_config *config = loader->config;
    const char *name = draft->key.row->key;
    const ballast_node *value = draft->entry->value;
    const char *problem = misfit(draft->key.row, value);
    if (problem) {
        COMPLAIN(loader, draft->place, "%s: %s", name, problem);
        draft->refused = true;
    } else if (value->kind == NODE_LIST) {
        draft->text =
            ballast_list_join(&config->arena, value, name, draft->place, loader->problems);
        draft->refused = !draft->text;
    } else if (value->kind == NODE_TEXT) {
        draft->text = value->text;
    }
}

/* What has a valid reading gets only a warning, or each new key could stop a file from loading. */
static ballast_error_code error_unless(bool usable)
{
    return usable ? BALLAST_ERROR_NONE : BALLAST_ERROR_INVALID;
}

static void read_setting(ballast_loader *loader, ballast_section *section, ballast_origin origin,
                         const ballast_entry *entry)
{
    ballast_assignment draft = {
        .origin = origin,
        .place = {.line = entry->key->line, .dependency = section->dependency.name},
        .entry = entry,
    };
    draft.key = ballast_loader_key(loader, entry->key->text, draft.place);
    if (!draft.key.row)
        return;
    const ballast_assignment *earlier = ballast_assignment_of(&section->dependency, draft.key);
    if (earlier && earlier->origin == origin &&
        is_taken(loader, entry, earlier->entry, draft.place.dependency))
        return;

    take_value(loader, &draft);
    ballast_loader_check(loader, &draft);
    ballast_loader_assign(loader, section, &draft);
}

static void read_settings(ballast_loader *loader, ballast_section *section, ballast_origin origin,
                          const ballast_entry *heading)
{
    const ballast_node *group = heading->value;
    ballast_place place = {.line = heading->key->line, .dependency = section->dependency.name};
    if (group->kind == NODE_MAPPING) {
        for (const ballast_entry *entry = group->entries;
             entry && !ballast_problems_full(loader->problems); entry = entry->next)
            read_setting(loader, section, origin, entry);
    } else if (is_setting(heading->key)) {
        ballast_problems_add(
            loader->problems, error_unless(is_empty(group)), place,
            "this is a setting, not a dependency (indent it under one, or write {} after it "
            "for a dependency of that name)");
    } else if (!is_empty(group)) {
        COMPLAIN(loader, place,
                 "expected settings (write each on its own line, indented, as \"key: value\" with "
                 "a space after the colon and no dash)");
    }
}

static bool check_name(ballast_loader *loader, const char *name, ballast_place place)
{
    const char *masked = ballast_without_secrets(&loader->config->arena, name);
    if (strstr(name, "://") && strcmp(masked, name) != 0) {
        bool surely = ballast_url_surely_holds_secret(name);
        ballast_problems_add(
            loader->problems, error_unless(!surely), place,
            "the name \"%.80s\" %s a secret, which every metric would show (choose a "
            "name, and give the URL as its url)",
            masked, surely ? "holds" : "may hold");
        if (surely)
            return false;
    }
    if (ballast_name_check(name, NULL))
        return true;
    ballast_error error; /* which quotes the name, unless it is only too long with its secret */
    if (ballast_name_check(ballast_name_to_show(&loader->config->arena, name), &error))
        return REFUSE(loader->problems, place, "the name is over %d bytes (shorten it)",
                      LONGEST_NAME);
    return REFUSE(loader->problems, place, "%s", error.message);
}

static void read_dependency(ballast_loader *loader, const ballast_entry *entry)
{
    const char *name = entry->key->text;
    ballast_place place = {.line = entry->key->line};
    if (!check_name(loader, name, place))
        return;
    const ballast_section *earlier = ballast_map_named(&loader->config->by_name, name);
    if (is_taken(loader, entry, earlier ? earlier->entry : NULL, NULL))
        return;
    if (ballast_is_word(name, "defaults"))
        ballast_problems_add(loader->problems, BALLAST_ERROR_NONE, place,
                             "this makes a dependency named \"%s\" (for settings that all share, "
                             "move it out of \"dependencies\")",
                             name);

    ballast_section *section = ballast_loader_add(loader, name, place.line);
    if (section) {
        section->entry = entry;
        read_settings(loader, section, BALLAST_ORIGIN_DEPENDENCY, entry);
    }
}

/* A file that was cut short must not pass for one that removes every dependency. */
static void refuse_absence(ballast_loader *loader, uint32_t line)
{
    COMPLAIN(loader, (ballast_place){.line = line},
             "the file has no dependencies (name each under \"dependencies:\", or write "
             "\"dependencies: {}\" for none)");
}

static void read_dependencies(ballast_loader *loader, const ballast_entry *heading)
{
    const ballast_node *group = heading->value;
    ballast_place place = {.line = heading->key->line};
    size_t count = 0;
    for (const ballast_entry *entry = group->entries; entry; entry = entry->next)
        count++;

    if (is_empty(group))
        refuse_absence(loader, place.line);
    else if (group->kind != NODE_MAPPING)
        COMPLAIN(loader, place,
                 "dependencies: expected names (write each as \"name:\" with no dash, and indent "
                 "its settings below it)");
    else if (count > MOST_DEPENDENCIES)
        COMPLAIN(loader, place, "dependencies: there are over %d (split the file)",
                 MOST_DEPENDENCIES);
    else if (ballast_loader_reserve(loader, count))
        for (const ballast_entry *entry = group->entries;
             entry && !ballast_problems_full(loader->problems); entry = entry->next)
            read_dependency(loader, entry);
}

/* Anchors need a home, so a section that aliases draw on is allowed, as is any named x-... */
static void check_other_section(ballast_loader *loader, const ballast_entry *entry)
{
    const char *name = ballast_without_secrets(&loader->config->arena, entry->key->text);
    ballast_place place = {.line = entry->key->line};
    if (ascii_lower(name[0]) == 'x' && name[1] == '-')
        return;
    ballast_suggestion suggestion = {.typed = name};
    ballast_suggestion_offer(&suggestion, "defaults");
    ballast_suggestion_offer(&suggestion, "dependencies");
    if (suggestion.best)
        COMPLAIN(loader, place, "unknown section \"%.60s\" (did you mean \"%s\"?%s)", name,
                 suggestion.best,
                 entry->value->aliased ? " If it only holds anchors, start its name with x-" : "");
    else if (is_setting(entry->key))
        ballast_problems_add(loader->problems, error_unless(entry->value->aliased), place,
                             "%s: a setting goes under \"defaults:\" or under a dependency", name);
    else if (!entry->value->aliased)
        COMPLAIN(loader, place,
                 "unknown section \"%.60s\" (indent a dependency under \"dependencies:\"; start "
                 "the name with x- to have it skipped)",
                 name);
}

void ballast_read_sections(ballast_loader *loader, const ballast_node *root)
{
    if (root->kind != NODE_MAPPING && !is_empty(root)) {
        COMPLAIN(loader, (ballast_place){.line = root->line},
                 "this is not a settings file (one has \"dependencies:\", and names below that)");
        return;
    }
    const ballast_entry *defaults = NULL;
    const ballast_entry *dependencies = NULL;
    for (const ballast_entry *entry = root->entries;
         entry && !ballast_problems_full(loader->problems); entry = entry->next) {
        const ballast_entry **heading = NULL;
        if (ballast_is_word(entry->key->text, "defaults"))
            heading = &defaults;
        else if (ballast_is_word(entry->key->text, "dependencies"))
            heading = &dependencies;

        if (!heading)
            check_other_section(loader, entry);
        else if (!is_taken(loader, entry, *heading, NULL))
            *heading = entry;
    }

    loader->defaults.dependency.name = "defaults";
    if (defaults)
        read_settings(loader, &loader->defaults, BALLAST_ORIGIN_DEFAULTS, defaults);
    if (dependencies)
        read_dependencies(loader, dependencies);
    else if (!ballast_problems_fatal(loader->problems))
        refuse_absence(loader, 0);
}
