/*
 * The settings that a call copies when it begins, and the board that it copies them from. A copy
 * costs a few loads; counting references would make every thread write to one cache line.
 */
#ifndef BALLAST_CORE_GUARD_RULES_H
#define BALLAST_CORE_GUARD_RULES_H

#include <ballast/policy.h>
#include <stdatomic.h>

#include "core/retry/backoff.h"

typedef struct ballast_rules {
    ballast_backoff backoff;
    ballast_time connect_timeout, read_timeout, attempt_timeout, total_timeout;
    ballast_time breaker_max_wait, rate_max_wait, rate_pause_max;
    uint32_t max_concurrent;
    bool watches_rates;
} ballast_rules;

enum {
    RULE_WORDS = sizeof(ballast_rules) / sizeof(uint64_t)
};

typedef union ballast_rules_copy {
    ballast_rules rules;
    uint64_t words[RULE_WORDS];
} ballast_rules_copy;

/* Two copies, so that a reader never waits for a writer: it reads the one not being written. */
typedef struct ballast_rules_board {
    _Atomic uint64_t version;
    _Atomic uint64_t copies[2][RULE_WORDS];
} ballast_rules_board;

/* One writer at a time. */
void ballast_rules_post(ballast_rules_board *board, const ballast_policy *policy);

static inline void ballast_rules_read(ballast_rules_board *board, ballast_rules_copy *copy)
{
    /* Acquire throughout: if any word came from a later write, the last load sees its version. */
    uint64_t version;
    do {
        version = atomic_load_explicit(&board->version, memory_order_acquire);
        _Atomic uint64_t *words = board->copies[version & 1];
#pragma GCC unroll 16
        for (unsigned i = 0; i < RULE_WORDS; i++)
            copy->words[i] = atomic_load_explicit(&words[i], memory_order_acquire);
    } while (version != atomic_load_explicit(&board->version, memory_order_acquire));
}

#endif
