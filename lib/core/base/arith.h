/* Saturating arithmetic on times, so that BALLAST_OFF stays off and nothing wraps. */
#ifndef BALLAST_CORE_BASE_ARITH_H
#define BALLAST_CORE_BASE_ARITH_H

#include <ballast/base.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* The usual call runs through such a function, and it is worth a copy in each caller. */
#define HOT __attribute__((always_inline)) inline

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

static inline ballast_time time_min(ballast_time a, ballast_time b)
{
    return a < b ? a : b;
}

static inline ballast_time time_max(ballast_time a, ballast_time b)
{
    return a > b ? a : b;
}

static inline ballast_time time_add(ballast_time a, ballast_time b)
{
    ballast_time sum = a + b;
    return sum < a ? BALLAST_OFF : sum;
}

static inline ballast_time time_sub(ballast_time a, ballast_time b)
{
    return a > b ? a - b : 0;
}

static inline ballast_time time_times(ballast_time time, uint64_t count)
{
    return count && time > BALLAST_OFF / count ? BALLAST_OFF : time * count;
}

/* To the nearest nanosecond. `nanoseconds` is not negative. */
static inline ballast_time time_from_double(double nanoseconds)
{
    if (nanoseconds >= 0x1p63)
        return BALLAST_OFF;
    ballast_time whole = (ballast_time)nanoseconds;
    return whole + (nanoseconds - (double)whole >= 0.5);
}

static inline ballast_time time_scale(ballast_time time, double factor)
{
    return time_from_double((double)time * factor);
}

/* The time between tokens at `rate` a second, rounded up so that the rate is never passed. */
static inline ballast_time interval_of_rate(double rate)
{
    double exact = 1e9 / rate;
    ballast_time nearest = time_from_double(exact);
    /* A rate such as 100/min is not exact in binary; that error alone must not round up. */
    return nearest + (exact - (double)nearest > exact * 1e-15);
}

/* `names` is indexed by an enum, whose value may have come from a caller. */
#define NAME_IN(names, value) ((size_t)(value) < COUNT_OF(names) ? (names)[value] : "unknown")

#endif
