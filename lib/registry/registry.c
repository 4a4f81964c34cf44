#include "registry/registry.h"

#include <stdlib.h>

#include "core/base/fail.h"

void ballast_registry_lock(ballast_registry *registry)
{
    if (ballast_mutex_lock(&registry->mutex)) /* those threads stayed with the parent */
        registry->has_reloader = registry->has_watcher = false;
}

static ballast_dependency_set *hold_set(ballast_registry *registry)
{
    ballast_registry_lock(registry);
    ballast_dependency_set *set = registry->dependencies;
    atomic_fetch_add(&set->owners, 1);
    ballast_mutex_unlock(&registry->mutex);
    return set;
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
    ballast_dependency_set_release(registry->dependencies);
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
    ballast_dependency_set *set = hold_set(registry);
    ballast_http *client = NULL;
    if (ballast_config_find(set->config, name, error))
        client = ballast_registry_entry_client(ballast_dependency_set_find(set, name), error);
    ballast_dependency_set_release(set);
    return client;
}

ballast_guard *ballast_registry_guard(ballast_registry *registry, const char *name,
                                      ballast_error *error)
{
    ballast_dependency_set *set = hold_set(registry);
    ballast_guard *guard = NULL;
    if (ballast_config_find(set->config, name, error))
        guard = ballast_registry_entry_guard(ballast_dependency_set_find(set, name), error);
    if (guard)
        ballast_guard_retain(guard);
    ballast_dependency_set_release(set);
    return guard;
}

ballast_config *ballast_registry_config(ballast_registry *registry)
{
    ballast_dependency_set *set = hold_set(registry);
    ballast_config *config = ballast_config_retain(set->config);
    ballast_dependency_set_release(set);
    return config;
}

void ballast_registry_shutdown(ballast_registry *registry)
{
    atomic_store(&registry->shut_down, true);
    ballast_cancel_request(registry->stop_watching);
    ballast_dependency_set *set = hold_set(registry);
    for (size_t i = 0; i < set->count; i++)
        ballast_registry_entry_shutdown(set->entries[i]);
    ballast_dependency_set_release(set);
}

void ballast_registry_last_reload(ballast_registry *registry, ballast_reload_status *status)
{
    ballast_registry_lock(registry);
    *status = registry->status;
    ballast_mutex_unlock(&registry->mutex);
}

typedef bool report_fn(const char *const *names, size_t count, ballast_guard_lookup_fn *lookup,
                       void *user, const ballast_reload_status *reload, ballast_sink sink,
                       ballast_error *error);

static ballast_guard *guard_to_read(const char *name, void *set, ballast_error *error)
{
    return ballast_registry_entry_guard_to_read(ballast_dependency_set_find(set, name), error);
}

static bool report(ballast_registry *registry, report_fn *write, ballast_sink sink,
                   ballast_error *error)
{
    ballast_reload_status status;
    ballast_registry_last_reload(registry, &status);
    ballast_dependency_set *set = hold_set(registry);
    const char **names = calloc(set->count + 1, sizeof *names);
    for (size_t i = 0; names && i < set->count; i++)
        names[i] = set->entries[i]->name;
    bool written = names ? write(names, set->count, guard_to_read, set, &status, sink, error)
                         : FAIL(error, BALLAST_ERROR_NO_MEMORY, "out of memory");
    free(names);
    ballast_dependency_set_release(set);
    return written;
}

bool ballast_registry_prometheus(ballast_registry *registry, ballast_sink sink,
                                 ballast_error *error)
{
    return report(registry, ballast_report_prometheus_by_name, sink, error);
}

bool ballast_registry_status(ballast_registry *registry, ballast_sink sink, ballast_error *error)
{
    return report(registry, ballast_report_status_by_name, sink, error);
}
