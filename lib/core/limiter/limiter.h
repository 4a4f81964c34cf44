/* The limiter's layout and admission, inline for the guard. */
#ifndef BALLAST_CORE_LIMITER_LIMITER_H
#define BALLAST_CORE_LIMITER_LIMITER_H

#include <ballast/limiter.h>

#include "core/base/mutex.h"
#include "core/limiter/bucket.h"

#define LIMITER_MIN_RATE (1 / (30 * 86400.0))
#define LIMITER_MAX_RATE 1e9
#define LIMITER_MAX_BURST 1000000000

typedef struct shared_shape {
    _Atomic ballast_time interval, capacity;
} shared_shape;

struct ballast_limiter {
    /*
     * The whole bucket is one word: the instant when it will be full again, shifted left, and in
     * bit 0 which shape that instant is measured in. So one compare-and-swap takes tokens, and
     * fails if the shape was changed meanwhile.
     */
    _Atomic uint64_t state;
    shared_shape shapes[2];
    ballast_mutex updating;
};

enum {
    RESERVATION_BEFORE,
    RESERVATION_AFTER,
    RESERVATION_INTERVAL
}; /* in `reserved`: the state word on both sides, and what a token cost */

/* `key` is the burst's name in the message. Each value must be in its own range. */
bool ballast_limiter_check_refill(const char *key, double rate, uint32_t burst,
                                  ballast_error *error);

/* Takes values that have passed the check. */
void ballast_limiter_init(ballast_limiter *limiter, double rate, uint32_t burst);
void ballast_limiter_destroy(ballast_limiter *limiter);

/* Fills the bucket, for a limit that was off until now. */
void ballast_limiter_fill(ballast_limiter *limiter);

static inline bucket_shape limiter_shape(ballast_limiter *limiter, uint64_t state)
{
    shared_shape *shape = &limiter->shapes[state & 1];
    return (bucket_shape){atomic_load_explicit(&shape->interval, memory_order_acquire),
                          atomic_load_explicit(&shape->capacity, memory_order_acquire)};
}

static inline ballast_limiter_answer limiter_reserve(ballast_limiter *limiter, uint32_t cost,
                                                     ballast_time now, ballast_time latest,
                                                     ballast_reservation *reservation)
{
    /* Acquire, here and elsewhere: the shape was written before the word that names it. */
    uint64_t state = atomic_load_explicit(&limiter->state, memory_order_acquire);
    for (;;) {
        bucket_shape shape = limiter_shape(limiter, state);
        bucket_charge charge = bucket_take(shape, state >> 1, cost, now, latest);
        reservation->ready_at = charge.ready_at;

        if (LIKELY(charge.answer == BALLAST_LIMITER_GRANTED)) {
            uint64_t taken = charge.full_at << 1 | (state & 1);
            if (atomic_compare_exchange_weak(&limiter->state, &state, taken)) {
                reservation->reserved[RESERVATION_BEFORE] = state;
                reservation->reserved[RESERVATION_AFTER] = taken;
                reservation->reserved[RESERVATION_INTERVAL] = shape.interval;
                return BALLAST_LIMITER_GRANTED;
            }
        } else {
            /* A refusal stands only if the shape that it was judged by is still the one in use. */
            uint64_t judged = state;
            state = atomic_load_explicit(&limiter->state, memory_order_acquire);
            if (state == judged) {
                reservation->reserved[RESERVATION_AFTER] = 0;
                return charge.answer;
            }
        }
    }
}

#endif
