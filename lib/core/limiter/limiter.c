#include "core/limiter/limiter.h"

#include <stdlib.h>

#include "core/base/fail.h"
#include "core/base/fields.h"

typedef struct limits {
    double rate;
    uint32_t burst;
} limits;

bool ballast_limiter_check_refill(const char *key, double rate, uint32_t burst,
                                  ballast_error *error)
{
    return burst / rate <= 100 * 365 * 86400.0 ||
           FAIL_INVALID(
               error,
               "%s: %u tokens would take over 100 years to refill at this rate (lower the burst)",
               key, burst);
}

static bool check(double rate, uint32_t burst, ballast_error *error)
{
    static const ballast_field fields[] = {
        FIELD(limits, rate, RATE, LIMITER_MIN_RATE, LIMITER_MAX_RATE, 0),
        FIELD(limits, burst, COUNT, 1, LIMITER_MAX_BURST, 0),
        {0},
    };
    return ballast_fields_check(fields, &(limits){rate, burst}, error) &&
           ballast_limiter_check_refill("rate_burst", rate, burst, error);
}

static void set_shape(shared_shape *shared, bucket_shape shape)
{
    atomic_store(&shared->interval, shape.interval);
    atomic_store(&shared->capacity, shape.capacity);
}

void ballast_limiter_init(ballast_limiter *limiter, double rate, uint32_t burst)
{
    atomic_init(&limiter->state, 0);
    set_shape(&limiter->shapes[0], bucket_shape_of(rate, burst));
    set_shape(&limiter->shapes[1], bucket_shape_of(rate, burst));
    ballast_mutex_init(&limiter->updating);
}

void ballast_limiter_destroy(ballast_limiter *limiter)
{
    ballast_mutex_destroy(&limiter->updating);
}

ballast_limiter *ballast_limiter_new(double rate, uint32_t burst, ballast_error *error)
{
    if (!check(rate, burst, error))
        return NULL;
    ballast_limiter *limiter = malloc(sizeof *limiter);
    if (!limiter)
        return ballast_out_of_memory(error);
    ballast_limiter_init(limiter, rate, burst);
    return limiter;
}

void ballast_limiter_free(ballast_limiter *limiter)
{
    if (limiter)
        ballast_limiter_destroy(limiter);
    free(limiter);
}

bool ballast_limiter_update(ballast_limiter *limiter, double rate, uint32_t burst, ballast_time now,
                            ballast_error *error)
{
    if (!check(rate, burst, error))
        return false;
    bucket_shape shape = bucket_shape_of(rate, burst);

    ballast_mutex_lock(&limiter->updating);
    uint64_t state = atomic_load(&limiter->state);
    bucket_shape old = limiter_shape(limiter, state);
    if (!bucket_same_shape(old, shape)) {
        uint64_t spare = ~state & 1;
        set_shape(&limiter->shapes[spare], shape);
        uint64_t next;
        do
            next = bucket_reshape(old, shape, state >> 1, now) << 1 | spare;
        while (!atomic_compare_exchange_weak(&limiter->state, &state, next));
    }
    ballast_mutex_unlock(&limiter->updating);
    return true;
}

void ballast_limiter_fill(ballast_limiter *limiter)
{
    atomic_fetch_and(&limiter->state, 1);
}

bool ballast_limiter_try(ballast_limiter *limiter, uint32_t cost, ballast_time now)
{
    ballast_reservation unused;
    return limiter_reserve(limiter, cost, now, now, &unused) == BALLAST_LIMITER_GRANTED;
}

ballast_limiter_answer ballast_limiter_reserve(ballast_limiter *limiter, uint32_t cost,
                                               ballast_time now, ballast_time max_wait,
                                               ballast_reservation *reservation)
{
    return limiter_reserve(limiter, cost, now, time_add(now, max_wait), reservation);
}

bool ballast_limiter_refund(ballast_limiter *limiter, ballast_reservation *reservation)
{
    uint64_t after = reservation->reserved[RESERVATION_AFTER];
    reservation->reserved[RESERVATION_AFTER] = 0; /* so that it goes back once at most */
    if (after == 0 || after != atomic_load(&limiter->state))
        return false;

    /* Two updates can bring the same word back, when the time paid would buy more tokens. */
    ballast_mutex_lock(&limiter->updating);
    ballast_time interval = atomic_load(&limiter->shapes[after & 1].interval);
    bool refunded = interval == reservation->reserved[RESERVATION_INTERVAL] &&
                    atomic_compare_exchange_strong(&limiter->state, &after,
                                                   reservation->reserved[RESERVATION_BEFORE]);
    ballast_mutex_unlock(&limiter->updating);
    return refunded;
}

ballast_limiter_answer ballast_limiter_wait(ballast_limiter *limiter, uint32_t cost,
                                            ballast_time max_wait, ballast_cancel *cancel)
{
    if (ballast_cancel_requested(cancel))
        return BALLAST_LIMITER_CANCELLED;
    ballast_time now = ballast_now();
    ballast_reservation reservation;
    ballast_limiter_answer answer =
        ballast_limiter_reserve(limiter, cost, now, max_wait, &reservation);
    if (answer != BALLAST_LIMITER_GRANTED || reservation.ready_at == now ||
        ballast_sleep_until(reservation.ready_at, cancel))
        return answer;
    ballast_limiter_refund(limiter, &reservation);
    return BALLAST_LIMITER_CANCELLED;
}
