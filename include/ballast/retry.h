/*
 * A backoff retrier: it says whether to try again and how long to wait first. One retrier serves
 * all calls to a dependency, which share its budget. Every function but _free is safe from any
 * thread.
 */
#ifndef BALLAST_RETRY_H
#define BALLAST_RETRY_H

#include <ballast/error.h>

BALLAST_BEGIN_DECLS

/* With d = min(max_delay, base_delay x multiplier^n), the wait before retry n is uniform in: */
typedef enum ballast_jitter {
    BALLAST_JITTER_FULL,         /* d x (1 - jitter_factor) ... d */
    BALLAST_JITTER_EQUAL,        /* d/2 ... d */
    BALLAST_JITTER_DECORRELATED, /* base_delay ... 3 x the previous wait */
    BALLAST_JITTER_PROPORTIONAL, /* d ... 1.5 d */
    BALLAST_JITTER_FIXED,        /* d - jitter_range ... d + jitter_range */
    BALLAST_JITTER_NONE,         /* d */
} ballast_jitter;

typedef struct ballast_retrier_options {
    uint32_t max_retries; /* 4 means five attempts */
    ballast_jitter jitter;
    ballast_time base_delay;
    ballast_time max_delay;
    double multiplier;
    double jitter_factor;
    ballast_time jitter_range;
    /* In the last 10 s, retries are at most retry_budget x successful calls + retry_reserve. */
    double retry_budget; /* 1.0 is 100%; or BALLAST_RATE_OFF */
    uint32_t retry_reserve;
    uint64_t seed; /* or BALLAST_UNSEEDED */
    uint64_t reserved[7];
} ballast_retrier_options;

typedef struct ballast_retrier ballast_retrier;

/* One call's progress. */
typedef struct ballast_retry {
    uint32_t retries;  /* granted so far */
    ballast_time wait; /* before the retry just granted */
    uint64_t reserved[2];
} ballast_retry;

typedef enum ballast_retry_answer {
    BALLAST_RETRY_GRANTED,
    BALLAST_RETRY_EXHAUSTED,
    BALLAST_RETRY_TOLD_TO_WAIT, /* `retry_after` alone passes the deadline or max_delay */
    BALLAST_RETRY_PAST_DEADLINE,
    BALLAST_RETRY_OVER_BUDGET,
} ballast_retry_answer;

BALLAST_API void ballast_retrier_options_init(ballast_retrier_options *options);

/* NULL `options` gives the defaults. */
BALLAST_API ballast_retrier *ballast_retrier_new(const ballast_retrier_options *options,
                                                 ballast_error *error);

/* NULL is allowed. */
BALLAST_API void ballast_retrier_free(ballast_retrier *retrier);

BALLAST_API void ballast_retry_init(ballast_retry *retry);

/*
 * Ask after a failed attempt. If GRANTED, wait `retry->wait` and try again. `deadline` may be
 * BALLAST_OFF. `retry_after` is how long the dependency asked to be left alone, or 0.
 */
BALLAST_API ballast_retry_answer ballast_retrier_next(ballast_retrier *retrier,
                                                      ballast_retry *retry, ballast_time now,
                                                      ballast_time deadline,
                                                      ballast_time retry_after);

/* Report each successful call: that is what fills the budget. */
BALLAST_API void ballast_retrier_succeeded(ballast_retrier *retrier, ballast_time now);

BALLAST_END_DECLS

#endif
