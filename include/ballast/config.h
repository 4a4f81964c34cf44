/* The checks that `ballast check` makes. */
#ifndef BALLAST_CONFIG_H
#define BALLAST_CONFIG_H

#include <ballast/policy.h>

BALLAST_BEGIN_DECLS

/* Reviewing a policy, as `ballast check` does. */

typedef enum ballast_warning_kind {
    BALLAST_WARNING_WAITS_PASS_TOTAL,
    BALLAST_WARNING_ATTEMPT_PASSES_TOTAL,
    BALLAST_WARNING_USER_WAITS_TOO_LONG,
    BALLAST_WARNING_SHORT_DELAY,
    BALLAST_WARNING_LITTLE_JITTER,
    BALLAST_WARNING_MANY_RETRIES,
    BALLAST_WARNING_UNBOUNDED,
} ballast_warning_kind;

typedef struct ballast_warning {
    ballast_warning_kind kind;
    const char *key;   /* the setting to change; a static string */
    char message[240]; /* what is wrong, and the cure */
} ballast_warning;

typedef struct ballast_review {
    ballast_time worst_wait; /* the sum of the longest backoff waits */
    /* With every attempt and wait at its longest, and no Retry-After; BALLAST_OFF if endless. */
    ballast_time worst_call;
    uint32_t attempts_that_fit; /* in total_timeout, if each times out; at least 1 */
    uint32_t warning_count;
    ballast_warning warnings[16];
    uint64_t reserved[8];
} ballast_review;

/*
 * Works out what `policy` can cost a caller, and what is unwise in it. `user_wait` is how long the
 * program's own user will wait, or BALLAST_OFF. False only for a policy that is invalid.
 */
BALLAST_API bool ballast_policy_review(const ballast_policy *policy, ballast_time user_wait,
                                       ballast_review *review, ballast_error *error);

BALLAST_END_DECLS

#endif
