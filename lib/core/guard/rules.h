/*
 * The settings that a call copies from its guard when it begins. A copy costs a few loads; counting
 * references would make every thread write to one cache line.
 */
#ifndef BALLAST_CORE_GUARD_RULES_H
#define BALLAST_CORE_GUARD_RULES_H

#include <ballast/policy.h>
#include <stdatomic.h>

#include "core/retry/backoff.h"

typedef struct ballast_rules {
    ballast_backoff backoff;
    ballast_time connect_timeout, read_timeout, attempt_timeout, total_timeout;
    ballast_time breaker_max_wait, rate_max_wait, rate_pause_max, concurrency_max_wait;
    uint32_t max_concurrent;
    bool watches_rates;
    bool judges_successes; /* a rule on rates or on slow calls needs to see each one */
} ballast_rules;

enum {
    RULE_WORDS = sizeof(ballast_rules) / sizeof(uint64_t)
};

typedef uint64_t __attribute__((may_alias)) rules_word;

/* Two copies, so that a reader never waits for a writer: it reads the one not being written. */
typedef struct ballast_shared_rules {
    _Atomic uint64_t version;
    _Atomic uint64_t copies[2][RULE_WORDS];
} ballast_shared_rules;

/* One writer at a time. */
void ballast_rules_publish(ballast_shared_rules *shared, const ballast_policy *policy);

static inline void ballast_rules_read(ballast_shared_rules *shared, ballast_rules *copy)
{
    /* Acquire throughout: if any word came from a later write, the last load sees its version. */
    uint64_t version;
    do {
        version = atomic_load_explicit(&shared->version, memory_order_acquire);
        _Atomic uint64_t *words = shared->copies[version & 1];
#pragma GCC unroll 16
        for (unsigned i = 0; i < RULE_WORDS; i++)
            ((rules_word *)copy)[i] = atomic_load_explicit(&words[i], memory_order_acquire);
    } while (version != atomic_load_explicit(&shared->version, memory_order_acquire));
}

#endif
