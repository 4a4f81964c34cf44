#include "core/guard/rate_trip.h"

/* CLEAN is a first attempt that went well. The other columns leave those out. */
enum {
    CLEAN,
    ATTEMPTS,
    CALLS,
    FAILURES,
    RETRIES,
    REFUSED
};

void ballast_rate_trip_configure(ballast_rate_trip *rule, const ballast_policy *policy)
{
    ballast_window *window = ballast_tally_lock(&rule->tally, 0);
    if (window->slot_length != policy->window / WINDOW_SLOTS)
        ballast_window_init(window, policy->window);
    rule->failure_rate = policy->breaker_failure_rate;
    rule->retry_rate = policy->breaker_retry_rate;
    rule->min_calls = policy->window_min_calls;
    ballast_tally_unlock(&rule->tally);
}

void ballast_rate_trip_clear(ballast_rate_trip *rule)
{
    ballast_window *window = ballast_tally_lock(&rule->tally, 0);
    ballast_window_init(window, window->slot_length * WINDOW_SLOTS);
    ballast_tally_unlock(&rule->tally);
}

typedef struct rates {
    double failure, retry;
} rates;

static rates rates_of(const ballast_rate_trip *rule, ballast_counts sum)
{
    double attempts = (double)(sum.of[CLEAN] + sum.of[ATTEMPTS]);
    double refused = (double)sum.of[REFUSED];
    if (sum.of[CLEAN] + sum.of[CALLS] < rule->min_calls)
        return (rates){0, 0};
    return (rates){.failure = (double)sum.of[FAILURES] / attempts,
                   .retry = ((double)sum.of[RETRIES] + refused) / (attempts + refused)};
}

static ballast_trip count_and_check(ballast_rate_trip *rule, ballast_counts fresh, ballast_time now)
{
    ballast_window *window = ballast_tally_lock(&rule->tally, now);
    for (unsigned i = 0; i < WINDOW_COLUMNS; i++)
        ballast_window_current(window)[i] += fresh.of[i];
    rates recent = rates_of(rule, ballast_window_sum(window, 0, WINDOW_SLOTS));
    rates before = rates_of(rule, ballast_window_sum(window, WINDOW_SLOTS, WINDOW_SLOTS));

    ballast_trip trip = BALLAST_TRIP_NONE;
    if (fresh.of[FAILURES] && recent.failure >= rule->failure_rate)
        trip = BALLAST_TRIP_FAILURE_RATE;
    else if (recent.retry > rule->retry_rate && recent.retry > before.retry)
        trip = BALLAST_TRIP_RETRY_RATE;
    ballast_tally_unlock(&rule->tally);
    return trip;
}

ballast_trip ballast_rate_trip_attempt(ballast_rate_trip *rule, ballast_rate_sample sample,
                                       ballast_time now)
{
    if (sample.first && !sample.failed) {
        ballast_tally_hit(&rule->tally, now);
        return BALLAST_TRIP_NONE;
    }
    ballast_counts fresh = {.of = {[ATTEMPTS] = 1,
                                   [CALLS] = sample.first,
                                   [FAILURES] = sample.failed,
                                   [RETRIES] = sample.after_fault}};
    return count_and_check(rule, fresh, now);
}

ballast_trip ballast_rate_trip_retry_refused(ballast_rate_trip *rule, ballast_time now)
{
    return count_and_check(rule, (ballast_counts){.of = {[REFUSED] = 1}}, now);
}
