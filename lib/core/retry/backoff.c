#include "core/retry/backoff.h"

#include "core/base/arith.h"

/* Stands in for a max_delay that is off, and leaves room to multiply by three. */
#define LONGEST_WAIT (UINT64_C(1) << 61)

static ballast_time cap_of(const ballast_backoff *backoff)
{
    return time_min(backoff->max_delay, LONGEST_WAIT);
}

static ballast_time plain_delay(const ballast_backoff *backoff, uint32_t retry)
{
    double delay = (double)backoff->base_delay;
    double factor = backoff->multiplier;
    for (; retry > 0 && delay > 0; retry /= 2) {
        if (retry % 2)
            delay *= factor;
        factor *= factor;
    }
    return time_min(time_from_double(delay), cap_of(backoff));
}

static ballast_span unfitted_span(const ballast_backoff *backoff, uint32_t retry,
                                  ballast_time previous)
{
    ballast_time d = plain_delay(backoff, retry);
    ballast_time base = backoff->base_delay;
    switch (backoff->jitter) {
    case BALLAST_JITTER_FULL:
        return (ballast_span){time_sub(d, time_scale(d, backoff->jitter_factor)), d};
    case BALLAST_JITTER_EQUAL:
        return (ballast_span){d / 2, d};
    case BALLAST_JITTER_DECORRELATED:
        return (ballast_span){base, 3 * time_max(previous, base)};
    case BALLAST_JITTER_PROPORTIONAL:
        return (ballast_span){d, d + d / 2};
    case BALLAST_JITTER_FIXED:
        return (ballast_span){time_sub(d, backoff->jitter_range), d + backoff->jitter_range};
    default:
        return (ballast_span){d, d};
    }
}

ballast_span ballast_backoff_span(const ballast_backoff *backoff, uint32_t retry,
                                  ballast_time previous)
{
    ballast_span span = unfitted_span(backoff, retry, previous);
    ballast_time cap = cap_of(backoff);
    if (span.high <= cap)
        return span;
    /* Clamping each draw instead would put every client on the cap at the same instant. */
    ballast_time width = time_min(span.high - span.low, cap / 3);
    return (ballast_span){time_min(span.low, cap - width), cap};
}

ballast_span ballast_backoff_extremes(const ballast_backoff *backoff, uint32_t retry)
{
    ballast_time previous = 0;
    if (backoff->jitter == BALLAST_JITTER_DECORRELATED)
        for (uint32_t i = 0; i < retry && i < 64; i++) /* by then it has tripled up to any cap */
            previous = ballast_backoff_span(backoff, i, previous).high;
    return ballast_backoff_span(backoff, retry, previous);
}
