/* What a registry holds, and what programs ask of it. */
#ifndef BALLAST_REGISTRY_REGISTRY_H
#define BALLAST_REGISTRY_REGISTRY_H

#include <ballast/registry.h>

#include "core/base/mutex.h"
#include "registry/change.h"

struct ballast_registry {
    /* Fixed on opening. */
    ballast_arena arena;
    const char *path_as_given, *path;
    const char *working_folder; /* a daemon may leave it; NULL if it has no name */
    ballast_config_options loading;
    ballast_guard_maker maker;

    atomic_bool shut_down;
    ballast_cancel *stop_watching;

    /* Held through a whole reload. Calls and lookups never wait for it. */
    ballast_mutex reloading;
    uint64_t in_force; /* the fingerprint of the files as they were applied; 0 after a failure */
    uint64_t refused;  /* that of the files that last failed */

    /* Held for moments, through ballast_registry_lock(). */
    ballast_mutex mutex;
    ballast_dependency_set *dependencies; /* only the holder of `reloading` replaces it */
    ballast_reload_status status;
    bool has_reloader, has_watcher;
    pthread_t reloader, watcher;
    ballast_time interval;
};

void ballast_registry_lock(ballast_registry *registry);

#endif
