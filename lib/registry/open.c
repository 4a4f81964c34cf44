/* Opening a registry, which is its first reload. */
#include <stdlib.h>
#include <string.h>

#include "config/environment.h"
#include "config/files.h"
#include "core/base/fail.h"
#include "registry/reload.h"

void ballast_registry_options_init(ballast_registry_options *options)
{
    ballast_config_options loading;
    ballast_config_options_init(&loading);
    *options =
        (ballast_registry_options){.environment = loading.environment, .seed = BALLAST_UNSEEDED};
}

/* The strings that `wanted` accepts, or all of them if it is NULL. */
static const char *const *copy_list(ballast_arena *arena, const char *const *list,
                                    bool (*wanted)(const char *text))
{
    size_t count = 0;
    while (list && list[count])
        count++;
    const char **copy = ballast_arena_take(arena, (count + 1) * sizeof *copy);
    for (size_t i = 0, kept = 0; copy && i < count; i++)
        if (!wanted || wanted(list[i]))
            copy[kept++] = ballast_arena_copy(arena, list[i], strlen(list[i]));
    return copy;
}

/* Guards come later, but options that none would take are refused now. */
static bool try_options(const ballast_guard_options *options, ballast_error *error)
{
    ballast_guard *trial = ballast_guard_new_with("trial", NULL, options, error);
    bool made = trial != NULL;
    ballast_guard_free(trial);
    return made;
}

static bool take_options(ballast_registry *registry, const char *path,
                         const ballast_registry_options *options, ballast_error *error)
{
    ballast_arena *arena = &registry->arena;
    ballast_config_options *loading = &registry->loading;
    ballast_config_options_init(loading);
    loading->environment = copy_list(arena, options->environment, ballast_is_our_variable);
    loading->overrides = copy_list(arena, options->overrides, NULL);
    loading->on_problem = options->on_problem;
    loading->user = options->user;

    ballast_guard_options *guarding = &registry->maker.options;
    ballast_guard_options_init(guarding);
    guarding->clock = options->clock;
    guarding->seed = options->seed;
    guarding->on_event = options->on_event;
    guarding->user = options->user;

    registry->path_as_given = ballast_arena_copy(arena, path, strlen(path));
    registry->working_folder = ballast_path_absolute(arena, "", NULL);
    if (arena->exhausted)
        return FAIL(error, BALLAST_ERROR_NO_MEMORY, "out of memory");
    registry->path = ballast_path_absolute(arena, path, error);
    return registry->path && try_options(guarding, error);
}

ballast_registry *ballast_registry_open(const char *path, const ballast_registry_options *options,
                                        ballast_error *error)
{
    ballast_registry_options usual;
    ballast_registry_options_init(&usual);
    if (!path || !*path) {
        ballast_error_set(error, BALLAST_ERROR_INVALID, "a registry needs a settings file's path");
        return NULL;
    }
    ballast_registry *registry = calloc(1, sizeof *registry);
    if (!registry)
        return ballast_out_of_memory(error);
    ballast_mutex_init(&registry->reloading);
    ballast_mutex_init(&registry->mutex);
    ballast_reload_status_init(&registry->status);
    registry->stop_watching = ballast_cancel_new(error);
    registry->maker.fleet = ballast_fleet_new(error);

    if (registry->stop_watching && registry->maker.fleet &&
        take_options(registry, path, options ? options : &usual, error) &&
        ballast_registry_look(registry, NULL, error))
        return registry;
    ballast_registry_free(registry);
    return NULL;
}
