/*
 * A consecutive-failure circuit breaker with half-open probing. Ask for a permit, make the
 * attempt, report how it went.
 *
 * Every function but _free is safe from any thread. While it is closed, and while it refuses, no
 * lock is taken. `now` comes from ballast_now() or any clock of yours.
 */
#ifndef BALLAST_BREAKER_H
#define BALLAST_BREAKER_H

#include <ballast/error.h>

BALLAST_BEGIN_DECLS

#define BALLAST_BREAKER_MAX_PROBES 64

typedef struct ballast_breaker ballast_breaker;

typedef enum ballast_breaker_state {
    BALLAST_BREAKER_CLOSED,
    BALLAST_BREAKER_OPEN,
    BALLAST_BREAKER_HALF_OPEN,
} ballast_breaker_state;

/* Why a breaker opened. */
typedef enum ballast_trip {
    BALLAST_TRIP_NONE,
    BALLAST_TRIP_FAILURES,
    BALLAST_TRIP_FAILURE_RATE,
    BALLAST_TRIP_RETRY_RATE,
    BALLAST_TRIP_FORCED,
} ballast_trip;

typedef enum ballast_force {
    BALLAST_FORCE_OFF,
    BALLAST_FORCE_OPEN,
    BALLAST_FORCE_CLOSED,
} ballast_force;

/* What an attempt showed about the dependency. */
typedef enum ballast_health {
    BALLAST_HEALTH_GOOD,
    BALLAST_HEALTH_BAD,
    BALLAST_HEALTH_BAD_AGAIN, /* this call has failed before, so the streak does not grow */
    BALLAST_HEALTH_UNKNOWN,   /* nothing was learnt, or the attempt was never made */
} ballast_health;

typedef struct ballast_breaker_change {
    ballast_breaker_state from, to;
    ballast_trip trip; /* what began this spell of trouble; NONE on closing */
    ballast_time time;
} ballast_breaker_change;

typedef struct ballast_breaker_options {
    uint32_t failures;    /* failed calls in a row that open it, or BALLAST_COUNT_OFF */
    uint32_t probes;      /* probes in flight at a time */
    uint32_t successes;   /* good probes that close it */
    ballast_time silence; /* and they must have gone on for this long, with no success */
    ballast_time open;    /* the first open time; each failed probe doubles it */
    /*
     * The longest. BALLAST_AUTO is 2 s, or `open` if that is longer, and also keeps the open time
     * short while calls are being refused.
     */
    ballast_time open_max;
    /* Runs with no lock held, on the thread that caused the change. May be NULL. */
    void (*on_change)(const ballast_breaker_change *change, void *user);
    void *user;
    uint64_t reserved[6];
} ballast_breaker_options;

typedef struct ballast_permit {
    ballast_time retry_at; /* after a refusal: when asking again makes sense */
    uint64_t reserved[3];
} ballast_permit;

typedef struct ballast_breaker_status {
    ballast_breaker_state state;
    ballast_force force;
    ballast_trip trip;       /* NONE while closed */
    uint32_t streak;         /* failed calls in a row, while closed */
    ballast_time next_probe; /* when the latest open time ends; BALLAST_OFF if closed or forced */
    uint64_t reserved[5];
} ballast_breaker_status;

BALLAST_API void ballast_breaker_options_init(ballast_breaker_options *options);

/* NULL `options` gives the defaults. */
BALLAST_API ballast_breaker *ballast_breaker_new(const ballast_breaker_options *options,
                                                 ballast_error *error);

/* NULL is allowed. */
BALLAST_API void ballast_breaker_free(ballast_breaker *breaker);

/* Changes the thresholds. The state and the callback stay as they are. */
BALLAST_API bool ballast_breaker_update(ballast_breaker *breaker,
                                        const ballast_breaker_options *options,
                                        ballast_error *error);

/*
 * True if the attempt may go ahead; then report it once. A probe that has not reported by
 * `deadline` loses its slot to the next caller. With BALLAST_OFF it has a minute.
 */
BALLAST_API bool ballast_breaker_admit(ballast_breaker *breaker, ballast_permit *permit,
                                       ballast_time now, ballast_time deadline);

/* A permit that was given before the last change of state moves nothing. */
BALLAST_API void ballast_breaker_report(ballast_breaker *breaker, const ballast_permit *permit,
                                        ballast_health health, ballast_time now);

/* Reading uses no probe. An open breaker whose time is up reads as half-open. */
BALLAST_API ballast_breaker_status ballast_breaker_read(ballast_breaker *breaker, ballast_time now);

/* Holds it open or closed whatever is reported. Lifting that leaves it closed. */
BALLAST_API void ballast_breaker_force(ballast_breaker *breaker, ballast_force force,
                                       ballast_time now);

/* Closes it and forgets its failures. A forced breaker stays as it is. */
BALLAST_API void ballast_breaker_reset(ballast_breaker *breaker, ballast_time now);

/* Static strings, such as "half_open" and "failure_rate". */
BALLAST_API const char *ballast_breaker_state_name(ballast_breaker_state state);
BALLAST_API const char *ballast_trip_name(ballast_trip trip);

BALLAST_END_DECLS

#endif
