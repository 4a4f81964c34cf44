#include "tune/trials.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"

#define MS BALLAST_MILLISECOND
#define S BALLAST_SECOND

/* Calls a second in the faults: enough to measure, and few enough to search. */
#define LEAST_RATE 200.0
#define MOST_RATE 1000.0

/* An attempt costs the server a tenth of what a lost call costs its user. */
#define COST_OF_ATTEMPT 0.1

enum {
    MOST_CLIENTS = 200,
    BLOCK = 10000, /* attempts in a row that an excerpt keeps together */
    BLOCKS = 20,
    LEAST_SHRUNK_LIMIT = 32,
};

/* The weights follow how much more of a service's life is spent in one than in another. */
static const struct {
    const char *scenario;
    ballast_time fault_for, aftermath;
    double weight;
} plans[TRIAL_COUNT] = {
    [TRIAL_TRACE] = {NULL, 0, 0, 100},           [TRIAL_FLAKY] = {"flaky", BALLAST_OFF, 20 * S, 10},
    [TRIAL_BLIP] = {"blip", 200 * MS, 6 * S, 1}, [TRIAL_OUTAGE] = {"outage", 20 * S, 10 * S, 1},
    [TRIAL_HANG] = {"hang", 20 * S, 15 * S, 1},  [TRIAL_OVERLOAD] = {"overload", 10 * S, 20 * S, 1},
};

static size_t worst_block(const trace *recording)
{
    size_t worst = 0;
    size_t most_failures = 0;
    for (size_t block = 0; block < recording->count / BLOCK; block++) {
        size_t failures = 0;
        for (size_t i = block * BLOCK; i < (block + 1) * BLOCK; i++)
            failures += trace_failed(&recording->attempts[i]);
        if (failures > most_failures) {
            most_failures = failures;
            worst = block;
        }
    }
    return worst;
}

/* Stretches from all over a long trace, and its worst one. */
static void take_excerpt(trace *excerpt, const trace *recording)
{
    size_t blocks = recording->count / BLOCK;
    size_t worst = worst_block(recording);
    excerpt->attempts = cli_must(calloc((size_t)(BLOCKS + 1) * BLOCK, sizeof(trace_attempt)));
    for (size_t block = 0; block < blocks; block++) {
        if (block != worst && block * BLOCKS % blocks >= BLOCKS)
            continue;
        memcpy(excerpt->attempts + excerpt->count, recording->attempts + block * BLOCK,
               BLOCK * sizeof(trace_attempt));
        excerpt->count += BLOCK;
    }
}

static sim_scenario plan_fault(trial which, const sim_scenario *like, double stretch)
{
    sim_scenario fault;
    sim_scenario_init(&fault, plans[which].scenario);
    sim_scenario_resemble(&fault, like->sample);
    fault.seed = like->seed;
    fault.clients = like->clients;
    fault.rate = like->rate;
    fault.fault_at = time_scale(fault.fault_at / 2, stretch);
    fault.fault_for = time_scale(plans[which].fault_for, which == TRIAL_BLIP ? 1 : stretch);
    fault.aftermath = time_scale(plans[which].aftermath, stretch);
    double meant = fault.busy;
    sim_scenario_settle(&fault);
    /* Whole workers leave it less busy than was meant, so it must slow more to be overloaded. */
    if (which == TRIAL_OVERLOAD)
        fault.capacity *= fault.busy / meant;
    return fault;
}

trials *trials_new(const sim_scenario *replay, ballast_time patience)
{
    const trace *recording = replay->replay;
    trials *suite = cli_must(calloc(1, sizeof *suite));
    suite->patience = patience;
    suite->scenarios[TRIAL_TRACE] = *replay;
    if (recording->count > (size_t)BLOCKS * BLOCK) {
        take_excerpt(&suite->excerpt, recording);
        suite->scenarios[TRIAL_TRACE].replay = &suite->excerpt;
    }

    /* A slow dependency needs longer faults, with fewer calls a second. */
    ballast_time p99 = histogram_quantile(&recording->facts.answers, 0.99);
    double stretch = ceil(fmax(share_of(p99, 500 * MS), 1));

    /* A breaker feels its own client's rate, so keep that, and add clients to have enough calls. */
    double real_rate = replay->rate / replay->clients;
    double rate = fmin(real_rate, MOST_RATE / stretch);
    sim_scenario like = {.seed = replay->seed, .sample = &recording->facts};
    like.clients = (uint32_t)fmin(fmax(LEAST_RATE / stretch / rate, 1), MOST_CLIENTS);
    like.rate = rate * like.clients;
    suite->shrink = rate / real_rate;
    for (trial which = TRIAL_FLAKY; which < TRIAL_COUNT; which++)
        suite->scenarios[which] = plan_fault(which, &like, stretch);
    return suite;
}

void trials_free(trials *suite)
{
    free(suite->excerpt.attempts);
    free(suite);
}

ballast_policy trials_fit(const trials *suite, trial which, const ballast_policy *policy)
{
    ballast_policy fitted = *policy;
    if (which == TRIAL_TRACE)
        return fitted;
    if (policy->max_concurrent != BALLAST_COUNT_OFF && policy->max_concurrent > LEAST_SHRUNK_LIMIT)
        fitted.max_concurrent =
            (uint32_t)fmax(policy->max_concurrent * suite->shrink, LEAST_SHRUNK_LIMIT);
    fitted.rate_limit *= suite->shrink;
    return ballast_policy_check(&fitted, NULL) ? fitted : *policy;
}

double trials_served(const trials *suite, trial which, const ballast_policy *policy)
{
    ballast_policy fitted = trials_fit(suite, which, policy);
    sim_variant run = sim_variant_of("a candidate", &fitted);
    bool ran = sim_run(&suite->scenarios[which], &run);
    return ran ? 1 - share_of(run.figures.lost, run.figures.calls) : 0;
}

double trials_cost(const trials *suite, const ballast_policy *policy)
{
    double cost = 0;
    for (trial which = 0; which < TRIAL_COUNT; which++) {
        ballast_policy fitted = trials_fit(suite, which, policy);
        sim_variant run = sim_variant_of("a candidate", &fitted);
        if (!sim_run(&suite->scenarios[which], &run))
            return HUGE_VAL;
        const sim_figures *figures = &run.figures;
        double waiting = (double)figures->calls * share_of(figures->mean, suite->patience);
        double harm = (double)figures->lost + waiting + COST_OF_ATTEMPT * (double)figures->attempts;
        cost += plans[which].weight * harm / fmax((double)figures->fault_calls, 1);
    }
    return cost;
}
