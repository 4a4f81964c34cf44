/*
 * What guards are doing, as text: Prometheus metrics, a JSON status and a log of events.
 * docs/metrics.md gives each format. All are UTF-8, the same in every locale, and hold no URL,
 * header or body. Every function but _free is safe from any thread.
 */
#ifndef BALLAST_REPORT_H
#define BALLAST_REPORT_H

#include <ballast/guard.h>
#include <stdio.h>

BALLAST_BEGIN_DECLS

/* Where text goes. Its functions run with no lock held; on failure they may set errno. */
typedef struct ballast_sink {
    bool (*write)(const char *text, size_t size, void *user); /* all of it, or false */
    /* After a whole report or line; may be NULL. `error` is never NULL, and may be filled in. */
    bool (*flush)(void *user, ballast_error *error);
    void *user;
} ballast_sink;

/* Flushes `file` after each report or line, and never closes it. */
BALLAST_API ballast_sink ballast_file_sink(FILE *file);

typedef struct ballast_buffer {
    char *text;
    size_t size;
    size_t length; /* of all that was written, whether or not it fitted; not counting the 0 byte */
    uint64_t reserved[3];
} ballast_buffer;

/*
 * Sets up `buffer` and writes into `text` as snprintf does: it always ends with a 0 byte, and may
 * be NULL if `size` is 0. What does not fit is an error, and `buffer->length + 1` bytes were
 * needed. Counters grow, so add some room before trying again.
 */
BALLAST_API ballast_sink ballast_buffer_sink(ballast_buffer *buffer, char *text, size_t size);

/* Reports. Each takes one snapshot of each guard, so it can fire ALERT_CHANGED events. */

/* How reloading the settings has gone. A registry keeps one; so can your own loader. */
typedef struct ballast_reload_status {
    uint64_t successes, failures;
    ballast_time time;   /* of the last reload, from ballast_now() */
    ballast_error error; /* why it changed nothing; the code is NONE if it succeeded */
    uint64_t reserved[5];
} ballast_reload_status;

/* No reload yet. */
BALLAST_API void ballast_reload_status_init(ballast_reload_status *status);

#define BALLAST_PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/*
 * Prometheus text. No two guards may share a name. `reload` may be NULL. One guard needs no
 * allocation; more borrow under 2 KiB each until it returns.
 */
BALLAST_API bool ballast_report_prometheus(ballast_guard *const *guards, size_t count,
                                           const ballast_reload_status *reload, ballast_sink sink,
                                           ballast_error *error);

/* The same, for one guard. */
BALLAST_API bool ballast_guard_prometheus(ballast_guard *guard, ballast_sink sink,
                                          ballast_error *error);

/* One line of JSON that says which dependency is failing and why. The arguments are as above. */
BALLAST_API bool ballast_report_status(ballast_guard *const *guards, size_t count,
                                       const ballast_reload_status *reload, ballast_sink sink,
                                       ballast_error *error);

/* Returns the guard of that name with an owner added, or NULL with `error` filled in. */
typedef ballast_guard *ballast_guard_lookup_fn(const char *name, void *user, ballast_error *error);

/*
 * The same reports, for guards that need not all exist at once. Each is looked up, read and freed
 * before the next.
 */
BALLAST_API bool ballast_report_prometheus_by_name(const char *const *names, size_t count,
                                                   ballast_guard_lookup_fn *lookup, void *user,
                                                   const ballast_reload_status *reload,
                                                   ballast_sink sink, ballast_error *error);
BALLAST_API bool ballast_report_status_by_name(const char *const *names, size_t count,
                                               ballast_guard_lookup_fn *lookup, void *user,
                                               const ballast_reload_status *reload,
                                               ballast_sink sink, ballast_error *error);

/* The event log: a line of JSON for each event. */

typedef struct ballast_event_log ballast_event_log;

#define BALLAST_EVENT_BIT(kind) (UINT64_C(1) << (kind))
#define BALLAST_TRACE_ID_SIZE 129

typedef struct ballast_event_log_options {
    uint64_t kinds; /* BALLAST_EVENT_BIT() of each kind to write; at first, all of them */
    /*
     * The Unix time, in nanoseconds, at which the guards' clock read 0. BALLAST_AUTO, for guards
     * on the real clock, follows the wall clock.
     */
    ballast_time epoch;
    /* Writes the id of a call whose `trace` is not NULL, as snprintf would. May be NULL. */
    void (*trace_id)(void *trace, char *id, size_t size, void *user);
    void *user;
    uint64_t reserved[8];
} ballast_event_log_options;

BALLAST_API void ballast_event_log_options_init(ballast_event_log_options *options);

/*
 * Copies `options`, which may be NULL. The sink gets each line whole, in one write, on the thread
 * that caused the event, so perhaps on several at once. Both ready-made sinks are safe for that.
 */
BALLAST_API ballast_event_log *ballast_event_log_new(ballast_sink sink,
                                                     const ballast_event_log_options *options,
                                                     ballast_error *error);

/* After the guards that write to it. NULL is allowed. */
BALLAST_API void ballast_event_log_free(ballast_event_log *log);

/* A ballast_event_fn: make it `on_event`, with the log as `user`. It does not allocate. */
BALLAST_API void ballast_event_log_write(const ballast_event *event, void *log);

/* False once a line has been lost; `error` says how many, and why the first was. */
BALLAST_API bool ballast_event_log_check(ballast_event_log *log, ballast_error *error);

BALLAST_END_DECLS

#endif
