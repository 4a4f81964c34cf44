#include "config/resolve.h"

#include <string.h>

#include "config/needs.h"
#include "http/client/options.h"

static bool agree(const ballast_dependency *settings, ballast_error *error)
{
    return ballast_policy_check(&settings->policy, error) &&
           ballast_http_options_agree(&settings->http, error) &&
           ballast_fleet_options_check(&settings->fleet, &settings->policy, error);
}

/* False if `given`, which may be NULL, was refused. */
static bool apply(const ballast_assignment *given, ballast_dependency *settings,
                  ballast_problems *problems)
{
    if (!given || given->refused)
        return !given;
    if (given->text && !ballast_key_set(given->key, settings, given->text, NULL))
        problems->out_of_memory = true; /* the value has been checked, so it is nothing else */
    return true;
}

/* Tries `key` with just those that it is checked against. If one was refused, that says enough. */
static void check_against_others(const ballast_dependency *dependency, ballast_key key,
                                 ballast_problems *problems)
{
    ballast_dependency alone = ballast_default_settings();
    bool usable = apply(ballast_assignment_of(dependency, key), &alone, problems);
    for (const char *const *other = key.row->checked_against; *other; other++)
        usable &=
            apply(ballast_assignment_of(dependency, ballast_key_named(*other)), &alone, problems);
    ballast_error error;
    if (usable && !agree(&alone, &error))
        ballast_dependency_blame(dependency, key.row->key, &error, problems);
}

static void blame_disagreement(const ballast_dependency *dependency, const ballast_error *error,
                               ballast_problems *problems)
{
    for (ballast_key key = ballast_key_first(); key.row; key = ballast_key_next(key))
        if (key.row->checked_against)
            check_against_others(dependency, key, problems);
    if (!ballast_problems_fatal(problems)) /* no row owns up to it */
        ballast_dependency_blame(dependency, NULL, error, problems);
}

/* Returns how much text the dependency holds, which a client made from it would copy. */
static size_t resolve_section(ballast_section *section, ballast_problems *problems)
{
    ballast_dependency *dependency = &section->dependency;
    ballast_dependency settings = ballast_default_settings();
    settings.name = dependency->name;
    settings.line = dependency->line;
    bool whole = true;
    size_t bytes = 0;
    for (ballast_key key = ballast_key_first(); key.row; key = ballast_key_next(key)) {
        const ballast_assignment *given = ballast_assignment_of(dependency, key);
        if (!apply(given, &settings, problems))
            whole = false;
        else if (given && given->text)
            bytes += strlen(given->text);
    }
    *dependency = settings;

    ballast_error error;
    if (!agree(dependency, &error))
        blame_disagreement(dependency, &error, problems);
    if (whole)
        ballast_warn_of_unmet_needs(section, problems);
    return bytes;
}

void ballast_resolve(ballast_config *config, ballast_problems *problems)
{
    size_t bytes = 0;
    for (size_t i = 0; i < config->count && !ballast_problems_full(problems); i++) {
        bytes += resolve_section(config->sections[i], problems);
        if (bytes > MOST_EXPANDED_BYTES) {
            ballast_problems_add(problems, BALLAST_ERROR_INVALID, (ballast_place){0},
                                 "with the defaults written out for each dependency, the file "
                                 "would take over %d MiB (split it)",
                                 MOST_EXPANDED_BYTES >> 20);
            return;
        }
    }
}
