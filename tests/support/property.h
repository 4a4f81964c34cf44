/* For tests that check one claim very many times: over random input, or from many threads. */
#ifndef BALLAST_TESTS_PROPERTY_H
#define BALLAST_TESTS_PROPERTY_H

#include <inttypes.h>

#include "support/suite.h"

/* Starts the random sequence for this round of a test. BALLAST_SEED=N adds N, to try others. */
void seed_round(int round);
uint64_t current_seed(void);

/* Uniform in low ... high, both included. For one thread. */
uint64_t random_between(uint64_t low, uint64_t high);
bool one_in(unsigned chances);
#define RANDOM_OF(table) ((table)[random_between(0, COUNT_OF(table) - 1)])

/* Names the seed if it fails. Unlike ck_assert(), it makes no system call when it holds. */
#define expect(claim)  \
    ((claim) ? (void)0 \
             : ck_abort_msg("%s does not hold (seed %" PRIu64 ")", #claim, current_seed()))

/* Runs `work` on that many threads, which start together, and waits for them all. */
void on_threads(unsigned count, void (*work)(unsigned index, void *user), void *user);

/* For a condition that another thread will bring about. */
void wait_a_moment(void);
#define wait_until(condition) \
    while (!(condition))      \
    wait_a_moment()

#endif
