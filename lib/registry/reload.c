#include "registry/reload.h"

#include <stdlib.h>
#include <string.h>

#include "config/load.h"
#include "config/secrets.h"
#include "core/base/fail.h"
#include "registry/fingerprint.h"

/* What one look found. */
typedef struct finding {
    ballast_reload result;
    uint64_t fingerprint;
    ballast_problems problems;
    bool news;                    /* it has not been told before */
    ballast_reload_status status; /* after it, if it is news */
} finding;

/* False if this thread is already reloading, and has come here through a guard's event. */
static bool take_turn(ballast_registry *registry)
{
    ballast_registry_lock(registry);
    bool nested = registry->has_reloader && pthread_equal(registry->reloader, pthread_self());
    ballast_mutex_unlock(&registry->mutex);
    if (nested)
        return false;

    ballast_mutex_lock(&registry->reloading);
    ballast_registry_lock(registry);
    registry->has_reloader = true;
    registry->reloader = pthread_self();
    ballast_mutex_unlock(&registry->mutex);
    return true;
}

static void end_turn(ballast_registry *registry)
{
    ballast_registry_lock(registry);
    registry->has_reloader = false;
    ballast_mutex_unlock(&registry->mutex);
    ballast_mutex_unlock(&registry->reloading);
}

static void publish(ballast_registry *registry, ballast_dependency_set *set)
{
    if (!set)
        return;
    ballast_registry_lock(registry);
    ballast_dependency_set *before = registry->dependencies;
    registry->dependencies = set;
    ballast_mutex_unlock(&registry->mutex);
    ballast_dependency_set_release(before);
}

static bool apply(ballast_registry *registry, const ballast_file *file, ballast_problems *problems)
{
    ballast_config *config =
        ballast_config_build(registry->path, file->bytes, file->size, &registry->loading,
                             registry->working_folder, problems);
    if (!config)
        return false;
    /* Before the certificates are read, so that a rotation in between is seen next time. */
    uint64_t fingerprint = ballast_fingerprint(file, config);
    ballast_dependency_set *set =
        ballast_dependency_set_change(registry->dependencies, config, &registry->maker, problems);
    ballast_config_free(config);
    if (!set)
        return false;
    publish(registry, set);
    registry->in_force = fingerprint;
    if (atomic_load(&registry->shut_down)) /* meanwhile: it missed the new guards */
        ballast_registry_shutdown(registry);
    return true;
}

static void examine(ballast_registry *registry, uint64_t *last_seen, finding *found)
{
    ballast_file file;
    ballast_error error;
    bool readable = ballast_source_read(registry->path, true, &file, &error);
    found->fingerprint =
        ballast_fingerprint(&file, registry->dependencies ? registry->dependencies->config : NULL);
    bool settled = !last_seen || *last_seen == found->fingerprint;
    if (last_seen)
        *last_seen = found->fingerprint;

    if (!settled || found->fingerprint == registry->in_force) {
        found->result = BALLAST_RELOAD_UNCHANGED;
    } else {
        /* Until this succeeds every look tries again, also in a child that is forked meanwhile. */
        registry->in_force = 0;
        if (!readable)
            ballast_problems_add(&found->problems, error.code, (ballast_place){0}, "%s",
                                 error.message);
        else if (apply(registry, &file, &found->problems))
            found->result = BALLAST_RELOAD_APPLIED;
    }
    free(file.bytes);
}

static void record(ballast_registry *registry, finding *found)
{
    ballast_reload_status *status = &registry->status;
    ballast_error error = {0};
    if (found->result == BALLAST_RELOAD_FAILED) {
        ballast_problems_summarize(&found->problems, &error);
        ballast_drop_quoted_url(error.message);
        if (found->fingerprint == registry->refused &&
            strcmp(error.message, status->error.message) == 0)
            return;
        registry->refused = found->fingerprint;
    }
    ballast_registry_lock(registry);
    ++*(found->result == BALLAST_RELOAD_FAILED ? &status->failures : &status->successes);
    status->time = ballast_now();
    status->error = error;
    ballast_mutex_unlock(&registry->mutex);
    found->status = *status;
    found->news = true;
}

static void announce(const ballast_guard_options *options, const ballast_reload_status *status)
{
    ballast_event event = {
        .size = sizeof event,
        .kind = BALLAST_EVENT_RELOADED,
        .time = options->clock.now ? options->clock.now(options->clock.user) : status->time,
        .problem = status->error.code == BALLAST_ERROR_NONE ? NULL : status->error.message,
    };
    if (options->on_event)
        options->on_event(&event, options->user);
}

ballast_reload ballast_registry_look(ballast_registry *registry, uint64_t *last_seen,
                                     ballast_error *error)
{
    bool shut_down = atomic_load(&registry->shut_down);
    if (shut_down || !take_turn(registry)) {
        ballast_error_set(error, BALLAST_ERROR_INVALID, "cannot reload %s",
                          shut_down ? "a registry that has been shut down"
                                    : "from an event that a reload caused (wait for RELOADED)");
        return BALLAST_RELOAD_FAILED;
    }
    bool opening = !registry->dependencies;
    finding found = {.problems.path = registry->path_as_given};
    examine(registry, last_seen, &found);
    if (!opening) {
        publish(registry, ballast_dependency_set_sweep(registry->dependencies));
        if (found.result != BALLAST_RELOAD_UNCHANGED)
            record(registry, &found);
    }
    end_turn(registry);

    if (found.result == BALLAST_RELOAD_FAILED)
        ballast_problems_summarize(&found.problems, error);
    if (opening || found.news)
        ballast_problems_tell(&found.problems, registry->loading.on_problem,
                              registry->loading.user);
    if (found.news)
        announce(&registry->maker.options, &found.status);
    ballast_problems_free(&found.problems);
    return found.result;
}

ballast_reload ballast_registry_reload(ballast_registry *registry, ballast_error *error)
{
    return ballast_registry_look(registry, NULL, error);
}
