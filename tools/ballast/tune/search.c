#include "tune/search.h"

#include <ballast/config.h>
#include <string.h>

#include "common/progress.h"
#include "core/base/arith.h"

#define MS BALLAST_MILLISECOND

/* Under this, a pause for garbage collection or a new TLS connection would pass for a hang. */
#define LEAST_TIMEOUT (100 * MS)

/* A smaller gain is within the noise, and no reason to leave a value. */
#define WORTHWHILE 0.02

/* Shedding an overload loses about a tenth of its trial's calls. Twice that is a collapse. */
#define KEPT_IN_OVERLOAD 0.8

enum {
    ROUNDS = 2,
    LEAST_CONCURRENT = 16,
    ROOM_TO_GROW = 3, /* the faults favour a low limit, but tomorrow may be busier than the trace */
    MOST_RETRIES = 5,
    MOST_VALUES = 6,
};

typedef struct search {
    proposal *plan;
    double cost;         /* of plan->after */
    double least_served; /* in the overload */
    bool moved;
} search;

static const struct {
    const char *key;
    const char *values[MOST_VALUES + 1];
} knobs[] = {
    {"concurrency_max_wait", {"auto"}},
    {"breaker_slow_call", {"off"}},
    {"breaker_failure_rate", {"off"}},
    {"breaker_retry_rate", {"off"}},
    {"breaker_silence", {"500ms", "1s", "2s", "5s"}},
    {"breaker_failures", {"3", "5", "10", "20"}},
    {"breaker_open", {"100ms", "250ms", "1s"}},
    {"breaker_open_max", {"auto", "1s", "2s", "5s"}},
    {"retry_budget", {"50%", "100%"}},
};

ballast_time proposal_tail(const trace_facts *facts)
{
    if (facts->answers.count < ANSWERS_FOR_P99)
        return 0;
    double share = facts->answers.count < ANSWERS_FOR_P999 ? 1 : 0.999;
    return time_max(histogram_quantile(&facts->answers, share), BALLAST_MICROSECOND);
}

uint64_t proposal_peak(const proposal *plan)
{
    const trace_facts *facts = plan->facts;
    if (facts->answers.count < ANSWERS_FOR_P999 || facts->span < SECONDS_FOR_PEAK * BALLAST_SECOND)
        return 0;
    return (facts->peak_answering + plan->clients - 1) / plan->clients;
}

bool proposal_meets_quota(const trace_facts *facts)
{
    return share_of(facts->throttled, facts->failures + facts->answers.count) >= 0.01;
}

/* Up, to two figures. */
static uint64_t rounded(uint64_t number)
{
    uint64_t unit = 1;
    while (number / unit >= 100)
        unit *= 10;
    return (number + unit - 1) / unit * unit;
}

static void set_timeout(ballast_policy *policy, const ballast_policy *before, ballast_time timeout)
{
    policy->attempt_timeout = time_min(rounded(timeout), policy->total_timeout);
    policy->connect_timeout = time_min(before->connect_timeout, policy->attempt_timeout);
}

static ballast_time timeout_for(const proposal *plan, unsigned headroom)
{
    return time_max(headroom * proposal_tail(plan->facts), LEAST_TIMEOUT);
}

static uint32_t limit_for(const proposal *plan, unsigned headroom)
{
    return (uint32_t)rounded(time_max(headroom * proposal_peak(plan), LEAST_CONCURRENT));
}

static ballast_time total_timeout(const proposal *plan)
{
    if (plan->user_wait != BALLAST_OFF)
        return plan->user_wait / 3 / MS * MS;
    ballast_policy usual;
    ballast_policy_init(&usual, BALLAST_PRESET_DEFAULT);
    ballast_time total = plan->before.total_timeout;
    total = total == BALLAST_OFF ? usual.total_timeout : total;
    ballast_time tail = proposal_tail(plan->facts);
    return tail < total ? total : rounded(time_max(4 * tail, LEAST_TIMEOUT));
}

/* Puts right what the review objects to and no knob reaches. */
static void heed_review(ballast_policy *policy)
{
    ballast_policy usual;
    ballast_policy_init(&usual, BALLAST_PRESET_DEFAULT);
    ballast_policy retrying = *policy;
    retrying.max_retries = 1;
    retrying.base_delay = usual.base_delay;
    ballast_review review = {0};
    ballast_policy_review(&retrying, BALLAST_OFF, &review, NULL);
    for (uint32_t i = 0; i < review.warning_count; i++) {
        if (review.warnings[i].kind == BALLAST_WARNING_SHORT_DELAY)
            policy->max_delay = usual.max_delay;
        if (review.warnings[i].kind == BALLAST_WARNING_LITTLE_JITTER) {
            policy->jitter = usual.jitter;
            policy->jitter_factor = usual.jitter_factor;
        }
    }
}

static ballast_policy starting_point(const proposal *plan)
{
    ballast_policy start = plan->before;
    start.breaker_force = BALLAST_FORCE_OFF;
    start.adaptive_concurrency = BALLAST_SWITCH_ON; /* it costs a healthy dependency nothing */
    start.total_timeout = total_timeout(plan);
    ballast_time kept = time_min(start.attempt_timeout, start.total_timeout);
    set_timeout(&start, &plan->before, proposal_tail(plan->facts) ? timeout_for(plan, 3) : kept);
    if (proposal_peak(plan))
        start.max_concurrent = limit_for(plan, ROOM_TO_GROW);
    heed_review(&start);
    return start;
}

static bool passes_review(const proposal *plan, const ballast_policy *policy)
{
    ballast_review review;
    return ballast_policy_review(policy, plan->user_wait, &review, NULL) &&
           review.warning_count == 0;
}

static bool survives_overload(const search *state, const ballast_policy *policy)
{
    return trials_served(state->plan->trials, TRIAL_OVERLOAD, policy) >= state->least_served;
}

/*
 * A client with few calls in flight has no load to shed. If its timeout is shorter than the
 * server's queue, the server works only for callers who have left.
 */
static void outlast_overload(search *state, ballast_policy *policy)
{
    proposal *plan = state->plan;
    ballast_policy patient = *policy;
    set_timeout(&patient, &plan->before,
                time_min(plan->before.attempt_timeout, policy->total_timeout));
    state->least_served = KEPT_IN_OVERLOAD * trials_served(plan->trials, TRIAL_OVERLOAD, &patient);
    while (policy->attempt_timeout < patient.attempt_timeout && !survives_overload(state, policy)) {
        set_timeout(policy, &plan->before,
                    time_min(2 * policy->attempt_timeout, patient.attempt_timeout));
        plan->raised_timeout = policy->attempt_timeout;
    }
}

static void consider(search *state, const ballast_policy *candidate)
{
    proposal *plan = state->plan;
    if (!passes_review(plan, candidate))
        return;
    show_progress(
        text_of("Searching: candidate %u for %.40s", ++plan->candidates, text_tame(plan->name).text)
            .text);
    double cost = trials_cost(plan->trials, candidate);
    if (state->cost == HUGE_VAL ||
        (cost < state->cost - WORTHWHILE && survives_overload(state, candidate))) {
        plan->after = *candidate;
        state->cost = cost;
        state->moved = true;
    }
}

/* A replay rewards pressing harder on a quota, but the real dependency would only refuse more. */
static bool presses_on_quota(const proposal *plan, const ballast_policy *candidate)
{
    bool sooner = candidate->base_delay < time_min(plan->before.base_delay, BALLAST_SECOND);
    return proposal_meets_quota(plan->facts) && candidate->max_retries > 0 &&
           (sooner || candidate->max_retries > plan->before.max_retries);
}

/* Together, since more retries fit in the time only with shorter waits. */
static void turn_backoff(search *state)
{
    static const ballast_time delays[] = {50 * MS, 100 * MS, 200 * MS, 500 * MS, 1000 * MS};
    ballast_policy candidate = state->plan->after;
    for (candidate.max_retries = 0; candidate.max_retries <= MOST_RETRIES;
         candidate.max_retries++) {
        for (size_t i = 0; i < (candidate.max_retries ? COUNT_OF(delays) : 1); i++) {
            candidate.base_delay = delays[i];
            if (!presses_on_quota(state->plan, &candidate))
                consider(state, &candidate);
        }
    }
}

static void turn_timeout(search *state)
{
    const proposal *plan = state->plan;
    ballast_policy candidate = plan->after;
    if (!proposal_tail(plan->facts))
        return;
    /* The slowest of a few answers is too weak a guide to the tail to cut close to. */
    unsigned least = plan->facts->answers.count < ANSWERS_FOR_P999 ? 3 : 2;
    for (unsigned headroom = least; headroom <= 3; headroom++) {
        set_timeout(&candidate, &plan->before, timeout_for(plan, headroom));
        consider(state, &candidate);
    }
    /* When time is short, leaving half of it for a retry may serve more calls. */
    ballast_time half = candidate.total_timeout / 2 / MS * MS;
    if (half < timeout_for(plan, 2) && half > histogram_quantile(&plan->facts->answers, 0.99)) {
        set_timeout(&candidate, &plan->before, half);
        consider(state, &candidate);
    }
}

static void turn_concurrency(search *state)
{
    ballast_policy candidate = state->plan->after;
    for (unsigned headroom = ROOM_TO_GROW; proposal_peak(state->plan) && headroom < 50;
         headroom *= 2) {
        uint32_t limit = limit_for(state->plan, headroom);
        if (limit == candidate.max_concurrent)
            continue;
        candidate.max_concurrent = limit;
        consider(state, &candidate);
    }
}

static void turn_other_knobs(search *state)
{
    for (size_t i = 0; i < COUNT_OF(knobs); i++) {
        for (const char *const *value = knobs[i].values; *value; value++) {
            ballast_policy candidate = state->plan->after;
            ballast_value now;
            ballast_policy_get(&candidate, knobs[i].key, &now);
            if (strcmp(now.text, *value) != 0 &&
                ballast_policy_set(&candidate, knobs[i].key, *value, NULL))
                consider(state, &candidate);
        }
    }
}

void proposal_search(proposal *plan)
{
    search state = {.plan = plan, .cost = HUGE_VAL, .moved = true};
    ballast_policy start = starting_point(plan);
    outlast_overload(&state, &start);
    plan->after = start;
    consider(&state, &start);
    if (state.cost == HUGE_VAL)
        turn_backoff(&state);
    for (int round = 0; round < ROUNDS && state.moved; round++) {
        state.moved = false;
        turn_other_knobs(&state);
        turn_backoff(&state);
        turn_timeout(&state);
        turn_concurrency(&state);
    }
    show_progress("");
}
