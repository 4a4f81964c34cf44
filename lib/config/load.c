#include "config/load.h"

#include <stdlib.h>
#include <string.h>

#include "config/environment.h"
#include "config/files.h"
#include "config/resolve.h"
#include "config/secrets.h"
#include "config/sections.h"
#include "core/base/name.h"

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
    draft.key = ballast_loader_key(loader, typed, draft.place);
    if (!draft.key.row)
        return;
    ballast_loader_check(loader, &draft);
    for (size_t i = 0; i < config->count; i++)
        if (!only || strcmp(config->sections[i]->dependency.name, only) == 0)
            ballast_loader_assign(loader, config->sections[i], &draft);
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
    ballast_loader loader = {
        .config = config, .problems = problems, .path = path, .working_folder = working_folder};

    if (path)
        read_file(&loader, text, size);
    else
        stand_in_for_file(&loader, options->only);
    if (config->count > 0 || !ballast_problems_fatal(problems))
        ballast_read_environment(&loader, options->environment);
    for (const char *const *override = options->overrides; override && *override; override++)
        read_override(&loader, *override, options->only);
    ballast_resolve(config, problems);
    if (options->only && !ballast_problems_fatal(problems) && !config->arena.exhausted)
        keep_only(&loader, options->only);

    problems->out_of_memory |= config->arena.exhausted;
    if (!ballast_problems_fatal(problems))
        return config;
    ballast_config_free(config);
    return NULL;
}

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
