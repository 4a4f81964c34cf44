/* Time as the fleet reckons it. */
#ifndef BALLAST_FLEET_NANOS_H
#define BALLAST_FLEET_NANOS_H

#include <ballast/clock.h>

/* Signed nanoseconds: a bucket may have begun to fill before this machine's clock began. */
typedef int64_t nanos;

#define MILLIS(count) ((nanos)(count)*1000000)

/* 73 years. Longer spans are cut to this, so that a sum of three cannot overflow. */
#define AGES (INT64_C(1) << 61)

static inline nanos least(nanos a, nanos b)
{
    return a < b ? a : b;
}

static inline nanos most(nanos a, nanos b)
{
    return a > b ? a : b;
}

/* How long that many tokens take to come. */
static inline nanos span(uint64_t tokens, nanos interval)
{
    nanos product;
    return __builtin_mul_overflow(tokens, interval, &product) ? AGES : least(product, AGES);
}

static inline nanos fleet_now(void)
{
    return (nanos)ballast_now();
}

#endif
