/*
 * A guard for each dependency in a settings file, and an HTTP client, made when you ask and kept up
 * to date as the file changes. Every function but _free is safe from any thread, and in a child
 * after fork().
 */
#ifndef BALLAST_REGISTRY_H
#define BALLAST_REGISTRY_H

#include <ballast/config.h>
#include <ballast/report.h>

BALLAST_BEGIN_DECLS

typedef struct ballast_registry ballast_registry;

typedef struct ballast_registry_options {
    /* As in ballast_config_options. They are copied, and apply to every reload too. */
    const char *const *environment;
    const char *const *overrides;

    ballast_clock clock; /* for the guards: both functions, or neither for the real clock */
    uint64_t seed;       /* from which each guard gets its own; or BALLAST_UNSEEDED */

    /*
     * Gets the events of every guard, for as long as that guard lives, and RELOADED. It may use the
     * registry, but not free it. Other reloads wait for a guard's event that a reload caused, and
     * reloading from inside one fails.
     */
    ballast_event_fn *on_event;
    ballast_problem_fn *on_problem; /* gets every error and warning, on opening and on reloading */
    void *user;                     /* for both */
    uint64_t reserved[8];
} ballast_registry_options;

BALLAST_API void ballast_registry_options_init(ballast_registry_options *options);

/* `options` may be NULL. Relative paths keep their meaning if the working directory changes. */
BALLAST_API ballast_registry *ballast_registry_open(const char *path,
                                                    const ballast_registry_options *options,
                                                    ballast_error *error);

/* Waits for its watcher. Guards and clients that the program holds go on. NULL is allowed. */
BALLAST_API void ballast_registry_free(ballast_registry *registry);

/*
 * These add an owner to what they return: free it when you are done. Keep it as long as you like,
 * for it follows every reload. If its dependency leaves the file it keeps its last settings, and
 * follows the file again if the dependency comes back. An unknown name is NOT_FOUND. The first
 * lookup of a name makes its guard, and so can be NO_MEMORY.
 */
BALLAST_API ballast_guard *ballast_registry_guard(ballast_registry *registry, const char *name,
                                                  ballast_error *error);
BALLAST_API ballast_http *ballast_registry_http(ballast_registry *registry, const char *name,
                                                ballast_error *error);

/* The names and settings now in force. Free it; later reloads do not change it. */
BALLAST_API ballast_config *ballast_registry_config(ballast_registry *registry);

typedef enum ballast_reload {
    BALLAST_RELOAD_FAILED, /* nothing changed; it is 0, so `if (!reload(...))` reads well */
    BALLAST_RELOAD_UNCHANGED,
    BALLAST_RELOAD_APPLIED,
} ballast_reload;

/*
 * Applies the file if it, or a certificate file that it names, has changed: all of it, or none.
 * Breaker state, tokens and counters carry on. RELOADED follows, except after UNCHANGED or the same
 * failure as last time. Not for signal handlers.
 */
BALLAST_API ballast_reload ballast_registry_reload(ballast_registry *registry,
                                                   ballast_error *error);

/*
 * Starts a thread that looks at those files every `interval` of real time, 1 ms to a day, and
 * reloads once a change has looked the same twice, so that a file is not taken half written.
 * Calling it again changes the interval from the next look on. A child of fork() has no watcher
 * until it calls this.
 */
BALLAST_API bool ballast_registry_watch(ballast_registry *registry, ballast_time interval,
                                        ballast_error *error);

/* Stops reloading and cancels every call, present and future. It does not wait for them. */
BALLAST_API void ballast_registry_shutdown(ballast_registry *registry);

/* As in report.h: every guard, those removed but still in use too, and how reloading has gone. */
BALLAST_API bool ballast_registry_prometheus(ballast_registry *registry, ballast_sink sink,
                                             ballast_error *error);
BALLAST_API bool ballast_registry_status(ballast_registry *registry, ballast_sink sink,
                                         ballast_error *error);

BALLAST_API void ballast_registry_last_reload(ballast_registry *registry,
                                              ballast_reload_status *status);

BALLAST_END_DECLS

#endif
