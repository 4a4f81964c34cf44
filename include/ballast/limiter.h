/*
 * A token bucket. In any interval it schedules at most burst + rate x length tokens.
 *
 * Every function but _free is safe from any thread, and admission takes no lock. `now` comes from
 * ballast_now() or any clock of yours; a stale value never earns tokens.
 */
#ifndef BALLAST_LIMITER_H
#define BALLAST_LIMITER_H

#include <ballast/clock.h>

BALLAST_BEGIN_DECLS

typedef struct ballast_limiter ballast_limiter;

typedef enum ballast_limiter_answer {
    BALLAST_LIMITER_GRANTED,
    BALLAST_LIMITER_TOO_SOON,  /* not within the time allowed; nothing was taken */
    BALLAST_LIMITER_BAD_COST,  /* the cost is 0 or above the burst, so waiting cannot help */
    BALLAST_LIMITER_CANCELLED, /* from _wait only */
} ballast_limiter_answer;

typedef struct ballast_reservation {
    ballast_time ready_at; /* when the tokens may be used; after TOO_SOON, when they could be */
    uint64_t reserved[3];
} ballast_reservation;

/* `rate` is tokens a second. The bucket starts full. */
BALLAST_API ballast_limiter *ballast_limiter_new(double rate, uint32_t burst, ballast_error *error);

/* NULL is allowed. */
BALLAST_API void ballast_limiter_free(ballast_limiter *limiter);

/* Keeps the tokens in hand, up to the new burst, and every reservation. It adds none. */
BALLAST_API bool ballast_limiter_update(ballast_limiter *limiter, double rate, uint32_t burst,
                                        ballast_time now, ballast_error *error);

/* Takes `cost` tokens if they are there now. */
BALLAST_API bool ballast_limiter_try(ballast_limiter *limiter, uint32_t cost, ballast_time now);

/* Takes `cost` tokens if they will be there within `max_wait`. The caller does the waiting. */
BALLAST_API ballast_limiter_answer ballast_limiter_reserve(ballast_limiter *limiter, uint32_t cost,
                                                           ballast_time now, ballast_time max_wait,
                                                           ballast_reservation *reservation);

/*
 * Gives back tokens that were not used. Only the newest reservation can go back, because later
 * ones were scheduled behind it, and only at the rate that it paid. Returns whether this one did.
 */
BALLAST_API bool ballast_limiter_refund(ballast_limiter *limiter, ballast_reservation *reservation);

/* Reserves, then sleeps on the real clock. A cancelled wait is refunded. `cancel` may be NULL. */
BALLAST_API ballast_limiter_answer ballast_limiter_wait(ballast_limiter *limiter, uint32_t cost,
                                                        ballast_time max_wait,
                                                        ballast_cancel *cancel);

BALLAST_END_DECLS

#endif
