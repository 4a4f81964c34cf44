/*
 * A limit on the attempts in flight, and a queue for those over it. The limit is the lower of a
 * fixed ceiling and an adaptive one, which does not exist until timeouts prove an overload.
 * docs/overload.md gives its rules.
 *
 * Every function but _free is safe from any thread. `now` comes from ballast_now() or any clock of
 * yours. Nothing is allocated after _new.
 */
#ifndef BALLAST_CONCURRENCY_H
#define BALLAST_CONCURRENCY_H

#include <ballast/clock.h>

BALLAST_BEGIN_DECLS

/* The queue serves a higher priority first. One beyond these two counts as the nearer of them. */
#define BALLAST_PRIORITY_LOWEST (-10)
#define BALLAST_PRIORITY_HIGHEST 10

/* A full queue turns a newcomer away, unless it holds a waiter of lower priority to drop. */
#define BALLAST_QUEUE_LIMIT 10000

typedef struct ballast_concurrency ballast_concurrency;

typedef struct ballast_concurrency_options {
    uint32_t max_concurrent; /* the ceiling, or BALLAST_COUNT_OFF */
    ballast_time timeout;    /* after which you give an attempt up; BALLAST_OFF for no adapting */
    uint64_t reserved[8];
} ballast_concurrency_options;

typedef enum ballast_concurrency_answer {
    BALLAST_CONCURRENCY_GRANTED,
    BALLAST_CONCURRENCY_QUEUED,
    BALLAST_CONCURRENCY_TOO_BUSY,
    BALLAST_CONCURRENCY_CANCELLED, /* from _wait only */
} ballast_concurrency_answer;

/* What an attempt says of the dependency's load. */
typedef enum ballast_load_sign {
    BALLAST_LOAD_UNKNOWN, /* it failed in another way, or was never made */
    BALLAST_LOAD_SUCCEEDED,
    BALLAST_LOAD_TIMED_OUT,
} ballast_load_sign;

/* One attempt's slot, or its place in the queue, in your storage. It must not move until _leave. */
typedef struct ballast_slot {
    uint64_t reserved[12];
} ballast_slot;

typedef struct ballast_concurrency_status {
    uint32_t limit; /* now in force, or BALLAST_COUNT_OFF */
    uint32_t in_flight;
    uint32_t queued;
    bool adapting; /* the adaptive limit is engaged */
    uint64_t reserved[2];
} ballast_concurrency_status;

/* No ceiling, and a timeout of 5 s. */
BALLAST_API void ballast_concurrency_options_init(ballast_concurrency_options *options);

/* `options` may be NULL. */
BALLAST_API ballast_concurrency *ballast_concurrency_new(const ballast_concurrency_options *options,
                                                         ballast_error *error);

/* Every slot must have left. NULL is allowed. */
BALLAST_API void ballast_concurrency_free(ballast_concurrency *concurrency);

/* Attempts in flight go on, and count against the new ceiling. */
BALLAST_API bool ballast_concurrency_update(ballast_concurrency *concurrency,
                                            const ballast_concurrency_options *options,
                                            ballast_time now, ballast_error *error);

/*
 * Takes a slot, or else a place in the queue if `wake` is not NULL. `wake` then runs once, when
 * _check has a new answer, unless you leave first. It runs on any thread, perhaps before this
 * returns, and under a lock: it must be brief, and must not call these functions.
 */
BALLAST_API ballast_concurrency_answer ballast_concurrency_enter(ballast_concurrency *concurrency,
                                                                 ballast_slot *slot, int priority,
                                                                 void (*wake)(void *user),
                                                                 void *user, ballast_time now);

/* For a slot that was QUEUED. */
BALLAST_API ballast_concurrency_answer ballast_concurrency_check(ballast_concurrency *concurrency,
                                                                 ballast_slot *slot,
                                                                 ballast_time now);

/* Enters, and sleeps on the real clock while it is queued. `cancel` may be NULL. */
BALLAST_API ballast_concurrency_answer ballast_concurrency_wait(ballast_concurrency *concurrency,
                                                                ballast_slot *slot, int priority,
                                                                ballast_time max_wait,
                                                                ballast_cancel *cancel);

/* Gives up the slot, or the place in the queue. Harmless if it was refused, or has left already. */
BALLAST_API void ballast_concurrency_leave(ballast_concurrency *concurrency, ballast_slot *slot,
                                           ballast_load_sign sign, ballast_time now);

BALLAST_API ballast_concurrency_status ballast_concurrency_read(ballast_concurrency *concurrency,
                                                                ballast_time now);

BALLAST_END_DECLS

#endif
