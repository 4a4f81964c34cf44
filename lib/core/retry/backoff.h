/* The backoff schedule: pure arithmetic, with no state and no randomness. */
#ifndef BALLAST_CORE_RETRY_BACKOFF_H
#define BALLAST_CORE_RETRY_BACKOFF_H

#include <ballast/retry.h>

typedef struct ballast_backoff {
    uint32_t max_retries;
    ballast_jitter jitter;
    ballast_time base_delay, max_delay, jitter_range;
    double multiplier, jitter_factor;
} ballast_backoff;

/* The retrier's options and a policy give these fields the same names. */
#define BACKOFF_FROM(settings)                                   \
    ((ballast_backoff){.max_retries = (settings)->max_retries,   \
                       .jitter = (settings)->jitter,             \
                       .base_delay = (settings)->base_delay,     \
                       .max_delay = (settings)->max_delay,       \
                       .jitter_range = (settings)->jitter_range, \
                       .multiplier = (settings)->multiplier,     \
                       .jitter_factor = (settings)->jitter_factor})

typedef struct ballast_span {
    ballast_time low, high;
} ballast_span;

/* Where the wait before retry `retry` is drawn from. `previous` is the draw before that one. */
ballast_span ballast_backoff_span(const ballast_backoff *backoff, uint32_t retry,
                                  ballast_time previous);

/* The same, over every history of draws that can lead to this retry. */
ballast_span ballast_backoff_extremes(const ballast_backoff *backoff, uint32_t retry);

#endif
