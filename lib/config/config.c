#include "config/config.h"

#include <stdlib.h>

#include "config/secrets.h"
#include "core/base/arith.h"
#include "core/base/fail.h"

ballast_config *ballast_config_retain(ballast_config *config)
{
    atomic_fetch_add(&config->owners, 1);
    return config;
}

void ballast_config_free(ballast_config *config)
{
    if (!config || atomic_fetch_sub(&config->owners, 1) > 1)
        return;
    ballast_map_clear(&config->by_name);
    ballast_arena_free(&config->arena);
    free(config);
}

size_t ballast_config_count(const ballast_config *config)
{
    return config->count;
}

const ballast_dependency *ballast_config_at(const ballast_config *config, size_t index)
{
    return index < config->count ? &config->sections[index]->dependency : NULL;
}

const ballast_dependency *ballast_config_find(const ballast_config *config, const char *name,
                                              ballast_error *error)
{
    ballast_suggestion suggestion = {.typed = name ? name : ""};
    const ballast_dependency *found = ballast_map_named(&config->by_name, suggestion.typed);
    if (found || !error)
        return found;
    for (size_t i = 0; i < config->count; i++)
        ballast_suggestion_offer(&suggestion, config->sections[i]->dependency.name);
    ballast_arena arena = {0};
    const char *typed = ballast_name_to_show(&arena, suggestion.typed);
    if (suggestion.best)
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND,
                          "unknown dependency \"%.80s\" (did you mean \"%s\"?)", typed,
                          ballast_name_to_show(&arena, suggestion.best));
    else
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND,
                          "unknown dependency \"%.80s\" (add it under \"dependencies:\")", typed);
    ballast_arena_free(&arena);
    return NULL;
}

const ballast_assignment *ballast_assignment_of(const ballast_dependency *dependency,
                                                ballast_key key)
{
    const ballast_assignment *assignment = ((const ballast_section *)dependency)->latest;
    while (assignment && assignment->key.row != key.row)
        assignment = assignment->earlier;
    return assignment;
}

void ballast_dependency_blame(const ballast_dependency *dependency, const char *key,
                              const ballast_error *error, ballast_problems *problems)
{
    const ballast_assignment *given = ballast_assignment_of(dependency, ballast_key_named(key));
    ballast_place place = given ? given->place : (ballast_place){.line = dependency->line};
    place.dependency = dependency->name;
    ballast_problems_add(problems, error->code, place, "%s", error->message);
}

bool ballast_dependency_get(const ballast_dependency *dependency, const char *key,
                            ballast_setting *setting)
{
    ballast_key found = ballast_key_named(key);
    if (!found.row)
        return false;
    *setting = (ballast_setting){.value = ballast_key_get(found, dependency)};
    const ballast_assignment *assignment = ballast_assignment_of(dependency, found);
    if (!assignment)
        return true;
    setting->origin = assignment->origin;
    setting->line = assignment->place.line;
    if (assignment->origin == BALLAST_ORIGIN_ENVIRONMENT)
        setting->variable = assignment->place.source;
    if (setting->value.string)
        setting->value.string = assignment->shown;
    return true;
}

const char *ballast_origin_name(ballast_origin origin)
{
    static const char *const names[] = {"preset", "defaults", "dependency", "environment", "set"};
    return NAME_IN(names, origin);
}
