/*
 * The settings that a call keeps from when it began. It takes a copy, which costs a few loads;
 * counting references would make every thread write to one cache line.
 */
#ifndef BALLAST_CORE_GUARD_RULES_H
#define BALLAST_CORE_GUARD_RULES_H

#include <ballast/policy.h>
#include <stdatomic.h>

#include "core/retry/backoff.h"

/* The features that a call may use. One that uses none takes a path with no trace of them. */
enum {
    USES_OBSERVERS = 1,
    USES_ROUTE = 2,
    USES_TENANT = 4, /* it names one that has a limit */
    USES_SHADOW = 8, /* `observe` */
    USES_INJECTOR = 16,
};

typedef struct ballast_rules {
    ballast_time connect_timeout, read_timeout, attempt_timeout, total_timeout, rate_max_wait;
    uint32_t max_concurrent;
    bool watches_rates : 1;
    bool judges_successes : 1; /* a rule on rates or on slow calls needs to see each one */
    bool sends_deadline : 1;
    uint8_t uses;  /* the features that the settings switch on for every call */
    uint8_t waits; /* which of the guard's sets of them goes with these */
} ballast_rules;

/* Only a call in trouble needs these, so it fetches them then. */
typedef struct ballast_waits {
    ballast_backoff backoff;
    ballast_time breaker_max_wait, rate_pause_max, concurrency_max_wait;
} ballast_waits;

enum {
    RULE_WORDS = sizeof(ballast_rules) / sizeof(uint64_t),
    WAIT_WORDS = sizeof(ballast_waits) / sizeof(uint64_t),
    WAIT_SETS = 8, /* a call that outlives so many different ones gets a newer one */
};

typedef uint64_t __attribute__((may_alias)) rules_word;

/* Two copies, so that a reader never waits for a writer: it reads the one not being written. */
typedef struct ballast_shared_rules {
    _Atomic uint64_t version;
    _Atomic uint64_t copies[2][RULE_WORDS];
    _Atomic uint64_t waits[WAIT_SETS][WAIT_WORDS];
    uint64_t last_published[WAIT_SETS]; /* the version, for each set */
} ballast_shared_rules;

/* One writer at a time. */
void ballast_rules_publish(ballast_shared_rules *shared, const ballast_policy *policy,
                           uint8_t uses);

/*
 * A set that is being reused may be read as a mix of two. Each word is valid by itself, and so they
 * are read relaxed. Inline, so that a caller that wants one of them copies no others.
 */
static inline ballast_waits ballast_rules_waits(ballast_shared_rules *shared,
                                                const ballast_rules *rules)
{
    _Atomic uint64_t *set = shared->waits[rules->waits];
    ballast_waits waits;
#pragma GCC unroll 16
    for (unsigned i = 0; i < WAIT_WORDS; i++)
        ((rules_word *)&waits)[i] = atomic_load_explicit(&set[i], memory_order_relaxed);
    return waits;
}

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
