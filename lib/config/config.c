/* A config as programs see it. load.c makes one. */
#include <stdlib.h>
#include <string.h>

#include "config/files.h"
#include "config/load.h"
#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/fields.h"

extern char **environ;

void ballast_config_options_init(ballast_config_options *options)
{
    *options = (ballast_config_options){.environment = (const char *const *)environ};
}

/* Reads `path` unless `given` has its text. */
static ballast_config *build(const char *path, const ballast_file *given,
                             const ballast_config_options *options, ballast_problems *problems)
{
    if (!path)
        return ballast_config_build(NULL, NULL, 0, options, NULL, problems);
    ballast_error error;
    ballast_file read = {0};
    ballast_config *config = NULL;
    const char *absolute = ballast_path_absolute(&problems->arena, path, &error);
    if (absolute && (given || ballast_source_read(path, false, &read, &error))) {
        const ballast_file *file = given ? given : &read;
        config = ballast_config_build(absolute, file->bytes, file->size, options, NULL, problems);
    } else {
        ballast_problems_add(problems, error.code, (ballast_place){0}, "%s", error.message);
    }
    free(read.bytes);
    return config;
}

static ballast_config *load(const char *path, const ballast_file *given,
                            const ballast_config_options *options, ballast_error *error)
{
    ballast_config_options usual;
    ballast_config_options_init(&usual);
    options = options ? options : &usual;
    ballast_problems problems = {.path = path};
    ballast_config *config = build(path, given, options, &problems);
    if (!config)
        ballast_problems_summarize(&problems, error);
    ballast_problems_tell(&problems, options->on_problem, options->user);
    ballast_problems_free(&problems);
    return config;
}

ballast_config *ballast_config_load(const char *path, const ballast_config_options *options,
                                    ballast_error *error)
{
    return load(path, NULL, options, error);
}

ballast_config *ballast_config_parse(const char *path, const void *text, size_t size,
                                     const ballast_config_options *options, ballast_error *error)
{
    return load(path ? path : "settings", &(ballast_file){(char *)text, size}, options, error);
}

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
    if (suggestion.best)
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND,
                          "unknown dependency \"%.80s\" (did you mean \"%s\"?)", suggestion.typed,
                          suggestion.best);
    else
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND,
                          "unknown dependency \"%.80s\" (add it under \"dependencies:\")",
                          suggestion.typed);
    return NULL;
}

bool ballast_dependency_get(const ballast_dependency *dependency, const char *key,
                            ballast_setting *setting)
{
    const ballast_section *section = (const ballast_section *)dependency;
    const ballast_keys *keys = &section->config->keys;
    size_t index = key ? ballast_keys_find(keys, key) : NO_KEY;
    if (index == NO_KEY)
        return false;
    *setting = (ballast_setting){.value = ballast_keys_get(keys, index, dependency)};
    const ballast_assignment *assignment = section->assigned[index];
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
