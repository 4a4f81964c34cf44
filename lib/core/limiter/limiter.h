/* The limiter's layout and admission, inline for the guard. */
#ifndef BALLAST_CORE_LIMITER_LIMITER_H
#define BALLAST_CORE_LIMITER_LIMITER_H

#include <ballast/limiter.h>

#include "core/base/arith.h"
#include "core/base/mutex.h"

#define LIMITER_MIN_RATE (1 / (30 * 86400.0))
#define LIMITER_MAX_RATE 1e9
#define LIMITER_MAX_BURST 1000000000

/* Times from here on, 146 years, are out of reach, so no sum below can overflow its 63 bits. */
#define LIMITER_HORIZON (UINT64_C(1) << 62)

typedef struct ballast_bucket_shape {
    _Atomic ballast_time interval; /* between tokens */
    _Atomic ballast_time capacity; /* burst x interval */
} ballast_bucket_shape;

struct ballast_limiter {
    /*
     * The whole bucket is one word: the instant when it will be full again, shifted left, and in
     * bit 0 which shape that instant is measured in. So one compare-and-swap takes tokens, and
     * fails if the shape was changed meanwhile.
     */
    _Atomic uint64_t state;
    ballast_bucket_shape shapes[2];
    ballast_mutex updating;
};

enum {
    RESERVATION_BEFORE,
    RESERVATION_AFTER,
    RESERVATION_INTERVAL
}; /* in `reserved`: the state word on both sides, and what a token cost */

bool ballast_limiter_check(double rate, uint32_t burst, ballast_error *error);

/* Takes values that have passed the check. */
void ballast_limiter_init(ballast_limiter *limiter, double rate, uint32_t burst);
void ballast_limiter_destroy(ballast_limiter *limiter);

/* Fills the bucket, for a limit that was off until now. */
void ballast_limiter_fill(ballast_limiter *limiter);

static inline ballast_limiter_answer limiter_reserve(ballast_limiter *limiter, uint32_t cost,
                                                     ballast_time now, ballast_time latest,
                                                     ballast_reservation *reservation)
{
    /* Acquire, here and below: the shape was written before the word that names it. */
    uint64_t state = atomic_load_explicit(&limiter->state, memory_order_acquire);
    for (;;) {
        const ballast_bucket_shape *shape = &limiter->shapes[state & 1];
        ballast_time interval = atomic_load_explicit(&shape->interval, memory_order_acquire);
        ballast_time capacity = atomic_load_explicit(&shape->capacity, memory_order_acquire);

        ballast_time price;
        bool possible = !__builtin_mul_overflow(interval, cost, &price) && price - 1 < capacity;
        ballast_time full_at = time_add(time_max(state >> 1, now), price);
        ballast_time ready_at = time_max(now, time_sub(full_at, capacity));
        reservation->ready_at = possible ? ready_at : BALLAST_OFF;

        if (LIKELY(possible && ready_at <= latest && ready_at < LIMITER_HORIZON)) {
            uint64_t taken = full_at << 1 | (state & 1);
            if (atomic_compare_exchange_weak(&limiter->state, &state, taken)) {
                reservation->reserved[RESERVATION_BEFORE] = state;
                reservation->reserved[RESERVATION_AFTER] = taken;
                reservation->reserved[RESERVATION_INTERVAL] = interval;
                return BALLAST_LIMITER_GRANTED;
            }
        } else {
            /* A refusal stands only if the shape that it was judged by is still the one in use. */
            uint64_t judged = state;
            state = atomic_load_explicit(&limiter->state, memory_order_acquire);
            if (state == judged) {
                reservation->reserved[RESERVATION_AFTER] = 0;
                return possible ? BALLAST_LIMITER_TOO_SOON : BALLAST_LIMITER_BAD_COST;
            }
        }
    }
}

#endif
