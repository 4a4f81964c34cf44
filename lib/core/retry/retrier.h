/* The retrier's layout, and its decision under a backoff that the caller supplies. */
#ifndef BALLAST_CORE_RETRY_RETRIER_H
#define BALLAST_CORE_RETRY_RETRIER_H

#include "core/base/random.h"
#include "core/base/tally.h"
#include "core/retry/backoff.h"

struct ballast_retrier {
    ballast_tally budget; /* successful calls and retries */
    double share;         /* these two under the tally's lock */
    uint32_t reserve;
    ballast_random random;
    ballast_backoff backoff;
};

/* Takes valid options. False when out of memory; it must be destroyed even then. */
bool ballast_retrier_init(ballast_retrier *retrier, const ballast_retrier_options *options,
                          unsigned shards, unsigned lanes);
void ballast_retrier_destroy(ballast_retrier *retrier);

void ballast_retrier_set_budget(ballast_retrier *retrier, double share, uint32_t reserve);

/* What one call's earlier retries mean for its next. All zeros is the start. */
typedef struct retry_history {
    uint32_t retries;
    ballast_time previous_draw;
} retry_history;

/* The two halves of ballast_retrier_next(): choosing the wait, then paying for the retry. */
ballast_retry_answer ballast_retrier_plan(ballast_retrier *retrier, const ballast_backoff *backoff,
                                          retry_history *history, ballast_time time_left,
                                          ballast_time retry_after, ballast_time *wait);
/* It may draw on only that `part` of the budget, from 0 to 1. */
bool ballast_retrier_spend(ballast_retrier *retrier, double part, ballast_time now);

/* For a retry that was paid for and then not made. */
void ballast_retrier_refund(ballast_retrier *retrier, ballast_time now);

#endif
