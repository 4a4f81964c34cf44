/* A token bucket's arithmetic. Its whole state is `full_at`, the instant when it will be full. */
#ifndef BALLAST_CORE_LIMITER_BUCKET_H
#define BALLAST_CORE_LIMITER_BUCKET_H

#include <ballast/limiter.h>

#include "core/base/arith.h"

/* Times from here on, 146 years, are out of reach, so `full_at` always fits in 63 bits. */
#define LIMITER_HORIZON (UINT64_C(1) << 62)

typedef struct bucket_shape {
    ballast_time interval; /* between tokens */
    ballast_time capacity; /* burst x interval */
} bucket_shape;

typedef struct bucket_charge {
    ballast_limiter_answer answer;
    ballast_time ready_at; /* when the tokens are there; BALLAST_OFF for never */
    ballast_time full_at;  /* the bucket's new state, if they are granted */
} bucket_charge;

static inline bucket_shape bucket_shape_of(double rate, uint32_t burst)
{
    ballast_time interval = interval_of_rate(rate);
    return (bucket_shape){interval, interval * burst};
}

static inline bool bucket_same_shape(bucket_shape a, bucket_shape b)
{
    return a.interval == b.interval && a.capacity == b.capacity;
}

/* Grants `cost` tokens if they will be there by `latest`. */
static inline bucket_charge bucket_take(bucket_shape shape, ballast_time full_at, uint32_t cost,
                                        ballast_time now, ballast_time latest)
{
    ballast_time price;
    if (UNLIKELY(__builtin_mul_overflow(shape.interval, cost, &price) ||
                 price - 1 >= shape.capacity))
        return (bucket_charge){BALLAST_LIMITER_BAD_COST, BALLAST_OFF, full_at};
    full_at = time_add(time_max(full_at, now), price);
    /* A branch, so that the usual grant does not wait for the arithmetic of a queue. */
    if (LIKELY(full_at - now <= shape.capacity && now <= latest && now < LIMITER_HORIZON))
        return (bucket_charge){BALLAST_LIMITER_GRANTED, now, full_at};
    ballast_time ready_at = time_max(now, time_sub(full_at, shape.capacity));
    bool in_time = ready_at <= latest && ready_at < LIMITER_HORIZON;
    return (bucket_charge){in_time ? BALLAST_LIMITER_GRANTED : BALLAST_LIMITER_TOO_SOON, ready_at,
                           full_at};
}

/* When a bucket of the new shape, holding the tokens or the queue of the old one, is full. */
static inline ballast_time bucket_reshape(bucket_shape old, bucket_shape shape,
                                          ballast_time full_at, ballast_time now)
{
    now = time_min(now, LIMITER_HORIZON);
    ballast_time missing = time_sub(full_at, now);
    if (missing >= old.capacity)
        return full_at - old.capacity + shape.capacity;

    double tokens = (double)(old.capacity - missing) / (double)old.interval;
    double worth = tokens * (double)shape.interval;
    return now + (worth >= (double)shape.capacity ? 0 : shape.capacity - (ballast_time)worth);
}

#endif
