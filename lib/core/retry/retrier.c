#include "core/retry/retrier.h"

#include <stdlib.h>

#include "core/base/fail.h"
#include "core/retry/fields.h"

#define BUDGET_WINDOW (10 * BALLAST_SECOND)

enum {
    SUCCESSES,
    RETRIES
}; /* the budget's columns */

static const ballast_field fields[] = {RETRY_FIELDS(ballast_retrier_options), {0}};

void ballast_retrier_options_init(ballast_retrier_options *options)
{
    *options = (ballast_retrier_options){.seed = BALLAST_UNSEEDED};
    ballast_fields_init(fields, options);
}

bool ballast_retrier_init(ballast_retrier *retrier, const ballast_retrier_options *options,
                          unsigned shards, unsigned lanes)
{
    retrier->share = options->retry_budget;
    retrier->reserve = options->retry_reserve;
    retrier->backoff = BACKOFF_FROM(options);
    ballast_random_init(&retrier->random, options->seed);
    return ballast_tally_init(&retrier->budget, BUDGET_WINDOW, shards, lanes);
}

void ballast_retrier_destroy(ballast_retrier *retrier)
{
    ballast_tally_destroy(&retrier->budget);
}

ballast_retrier *ballast_retrier_new(const ballast_retrier_options *options, ballast_error *error)
{
    ballast_retrier_options defaults;
    ballast_retrier_options_init(&defaults);
    options = options ? options : &defaults;
    if (!ballast_fields_check(fields, options, error))
        return NULL;

    ballast_retrier *retrier = malloc(sizeof *retrier);
    if (retrier && ballast_retrier_init(retrier, options, ballast_shard_count(), 0))
        return retrier;
    ballast_retrier_free(retrier);
    return ballast_out_of_memory(error);
}

void ballast_retrier_free(ballast_retrier *retrier)
{
    if (retrier)
        ballast_retrier_destroy(retrier);
    free(retrier);
}

void ballast_retrier_set_budget(ballast_retrier *retrier, double share, uint32_t reserve)
{
    ballast_tally_lock(&retrier->budget, 0);
    retrier->share = share;
    retrier->reserve = reserve;
    ballast_tally_unlock(&retrier->budget);
}

void ballast_retry_init(ballast_retry *retry)
{
    *retry = (ballast_retry){0};
}

ballast_retry_answer ballast_retrier_plan(ballast_retrier *retrier, const ballast_backoff *backoff,
                                          retry_history *history, ballast_time time_left,
                                          ballast_time retry_after, ballast_time *wait)
{
    if (history->retries >= backoff->max_retries)
        return BALLAST_RETRY_EXHAUSTED;
    if (retry_after > 0 && (retry_after >= time_left || retry_after > backoff->max_delay))
        return BALLAST_RETRY_TOLD_TO_WAIT;

    ballast_span span = ballast_backoff_span(backoff, history->retries, history->previous_draw);
    ballast_time width = span.high - span.low;
    ballast_time draw =
        span.low + time_min(width, time_scale(width, ballast_random_unit(&retrier->random)));
    history->previous_draw = draw;

    /* The server named a time that fits, so squeeze the jitter, leaving half for the attempt. */
    ballast_time room = time_left - retry_after;
    if (retry_after > 0 && span.high >= room)
        draw = (ballast_time)((double)draw / (double)span.high * (double)room / 2);

    *wait = time_add(retry_after, draw);
    return *wait < time_left ? BALLAST_RETRY_GRANTED : BALLAST_RETRY_PAST_DEADLINE;
}

bool ballast_retrier_spend(ballast_retrier *retrier, double part, ballast_time now)
{
    ballast_window *window = ballast_tally_lock(&retrier->budget, now);
    /* The oldest slot is only partly inside the window: count its retries, not its successes. */
    ballast_counts recent = ballast_window_sum(window, 0, WINDOW_SLOTS);
    uint64_t retries = recent.of[RETRIES] + ballast_window_sum(window, WINDOW_SLOTS, 1).of[RETRIES];
    bool allowed = retrier->share == BALLAST_RATE_OFF ||
                   (double)(retries + 1) <=
                       part * (retrier->share * (double)recent.of[SUCCESSES] + retrier->reserve);
    ballast_window_current(window)[RETRIES] += allowed;
    ballast_tally_unlock(&retrier->budget);
    return allowed;
}

void ballast_retrier_refund(ballast_retrier *retrier, ballast_time now)
{
    ballast_window_take_back(ballast_tally_lock(&retrier->budget, now), RETRIES);
    ballast_tally_unlock(&retrier->budget);
}

ballast_retry_answer ballast_retrier_next(ballast_retrier *retrier, ballast_retry *retry,
                                          ballast_time now, ballast_time deadline,
                                          ballast_time retry_after)
{
    retry_history history = {retry->retries, .previous_draw = retry->reserved[0]};
    ballast_retry_answer answer = ballast_retrier_plan(
        retrier, &retrier->backoff, &history, time_sub(deadline, now), retry_after, &retry->wait);
    retry->reserved[0] = history.previous_draw;
    if (answer == BALLAST_RETRY_GRANTED && !ballast_retrier_spend(retrier, 1, now))
        return BALLAST_RETRY_OVER_BUDGET;
    retry->retries += answer == BALLAST_RETRY_GRANTED;
    return answer;
}

void ballast_retrier_succeeded(ballast_retrier *retrier, ballast_time now)
{
    ballast_tally_hit(&retrier->budget, now);
}
