/* The watcher polls: that works through links, bind mounts and network file systems alike. */
#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/thread.h"
#include "registry/reload.h"

static ballast_time next_look(ballast_registry *registry)
{
    ballast_registry_lock(registry);
    ballast_time interval = registry->interval;
    ballast_mutex_unlock(&registry->mutex);
    return time_add(ballast_now(), interval);
}

static void *watch(void *opaque)
{
    ballast_registry *registry = opaque;
    uint64_t last_seen = 0;
    while (ballast_sleep_until(next_look(registry), registry->stop_watching))
        ballast_registry_look(registry, &last_seen, NULL);
    return NULL;
}

bool ballast_registry_watch(ballast_registry *registry, ballast_time interval, ballast_error *error)
{
    if (interval < BALLAST_MILLISECOND || interval > BALLAST_DAY)
        return FAIL_INVALID(error, "interval: %s is out of range (use 1ms to 1d)",
                            ballast_duration_format(interval).text);
    if (atomic_load(&registry->shut_down))
        return FAIL_INVALID(error, "cannot watch for a registry that has been shut down");
    ballast_registry_lock(registry);
    registry->interval = interval;
    registry->has_watcher =
        registry->has_watcher || thread_start(&registry->watcher, watch, registry);
    bool watching = registry->has_watcher;
    ballast_mutex_unlock(&registry->mutex);
    return watching || FAIL(error, BALLAST_ERROR_NO_MEMORY, "cannot start the watcher's thread");
}
