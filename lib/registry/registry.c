/* A registry's life, and what programs ask of it. reload.c changes what is in it. */
#include "registry/registry.h"

#include <stdlib.h>
#include <string.h>

#include "config/files.h"
#include "config/load.h"
#include "core/base/fail.h"

void ballast_registry_lock(ballast_registry *registry)
{
    if (ballast_mutex_lock(&registry->mutex)) /* those threads stayed with the parent */
        registry->has_reloader = registry->has_watcher = false;
}

static ballast_roster *hold_roster(ballast_registry *registry)
{
    ballast_registry_lock(registry);
    ballast_roster *roster = registry->roster;
    atomic_fetch_add(&roster->owners, 1);
    ballast_mutex_unlock(&registry->mutex);
    return roster;
}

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

static bool take_options(ballast_registry *registry, const char *path,
                         const ballast_registry_options *options, ballast_error *error)
{
    ballast_arena *arena = &registry->arena;
    registry->loading = (ballast_config_options){
        .environment = copy_list(arena, options->environment, ballast_is_our_variable),
        .overrides = copy_list(arena, options->overrides, NULL),
        .on_problem = options->on_problem,
        .user = options->user,
    };
    registry->maker.options = (ballast_guard_options){.clock = options->clock,
                                                      .seed = options->seed,
                                                      .on_event = options->on_event,
                                                      .user = options->user};
    registry->path_as_given = ballast_arena_copy(arena, path, strlen(path));
    registry->working_folder = ballast_path_absolute(arena, "", NULL);
    if (arena->exhausted)
        return FAIL(error, BALLAST_ERROR_NO_MEMORY, "out of memory");
    registry->path = ballast_path_absolute(arena, path, error);
    return registry->path != NULL;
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

void ballast_registry_free(ballast_registry *registry)
{
    if (!registry)
        return;
    ballast_registry_lock(registry);
    bool has_watcher = registry->has_watcher;
    ballast_mutex_unlock(&registry->mutex);
    if (has_watcher) {
        ballast_cancel_request(registry->stop_watching);
        pthread_join(registry->watcher, NULL);
    }
    ballast_roster_release(registry->roster);
    ballast_fleet_free(registry->maker.fleet);
    ballast_cancel_free(registry->stop_watching);
    ballast_mutex_destroy(&registry->mutex);
    ballast_mutex_destroy(&registry->reloading);
    ballast_arena_free(&registry->arena);
    free(registry);
}

ballast_http *ballast_registry_http(ballast_registry *registry, const char *name,
                                    ballast_error *error)
{
    ballast_roster *roster = hold_roster(registry);
    ballast_http *client = NULL;
    if (ballast_config_find(roster->config, name, error))
        client = ballast_http_retain(ballast_roster_find(roster, name));
    ballast_roster_release(roster);
    return client;
}

ballast_guard *ballast_registry_guard(ballast_registry *registry, const char *name,
                                      ballast_error *error)
{
    ballast_http *client = ballast_registry_http(registry, name, error);
    ballast_guard *guard = client ? ballast_guard_retain(ballast_http_guard(client)) : NULL;
    ballast_http_free(client);
    return guard;
}

ballast_config *ballast_registry_config(ballast_registry *registry)
{
    ballast_roster *roster = hold_roster(registry);
    ballast_config *config = ballast_config_retain(roster->config);
    ballast_roster_release(roster);
    return config;
}

void ballast_registry_shutdown(ballast_registry *registry)
{
    atomic_store(&registry->shut_down, true);
    ballast_cancel_request(registry->stop_watching);
    ballast_roster *roster = hold_roster(registry);
    for (size_t i = 0; i < roster->count; i++)
        ballast_guard_shutdown(ballast_http_guard(roster->members[i].client));
    ballast_roster_release(roster);
}

void ballast_registry_last_reload(ballast_registry *registry, ballast_reload_status *status)
{
    ballast_registry_lock(registry);
    *status = registry->status;
    ballast_mutex_unlock(&registry->mutex);
}

typedef bool report_fn(ballast_guard *const *guards, size_t count,
                       const ballast_reload_status *reload, ballast_sink sink,
                       ballast_error *error);

static bool report(ballast_registry *registry, report_fn *write, ballast_sink sink,
                   ballast_error *error)
{
    ballast_reload_status status;
    ballast_registry_last_reload(registry, &status);
    ballast_roster *roster = hold_roster(registry);
    ballast_guard **guards = calloc(roster->count + 1, sizeof(ballast_guard *));
    for (size_t i = 0; guards && i < roster->count; i++)
        guards[i] = ballast_http_guard(roster->members[i].client);
    bool written = guards ? write(guards, roster->count, &status, sink, error)
                          : FAIL(error, BALLAST_ERROR_NO_MEMORY, "out of memory");
    free(guards);
    ballast_roster_release(roster);
    return written;
}

bool ballast_registry_prometheus(ballast_registry *registry, ballast_sink sink,
                                 ballast_error *error)
{
    return report(registry, ballast_report_prometheus, sink, error);
}

bool ballast_registry_status(ballast_registry *registry, ballast_sink sink, ballast_error *error)
{
    return report(registry, ballast_report_status, sink, error);
}
