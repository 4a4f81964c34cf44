#include "sim/figures.h"

#include <ballast/balance.h>
#include <stdlib.h>

#include "cli.h"
#include "core/base/arith.h"

#define SLOT (10 * BALLAST_MILLISECOND)
#define LAST_STRETCH (10 * BALLAST_SECOND)

enum {
    RECOVERY_SLOTS = 16384,
    CALLS_PER_LOSS = 100, /* recovered means losing at most one call in this many */
    CALLS_FOR_FINE_BINS = 10000,
};

struct sim_meter {
    const sim_scenario *scenario;
    sim_figures figures;
    histogram latency;
    uint64_t fault_attempts, culprit_attempts;
    uint64_t fault_successes; /* by when they ended, since that is when the server did the work */
    uint64_t retry_slot, slot_retries;
    uint64_t last_attempts[BALLAST_MAX_ENDPOINTS]; /* at each replica, in the last stretch */

    ballast_time recovery_slot;
    int64_t excess[RECOVERY_SLOTS]; /* of losses over what is allowed, by when the calls began */
    int64_t *culprit_excess;        /* the same for its calls alone, if there is one */

    sim_timeline *timeline;
    ballast_time bin_length;
    histogram *bin_latency;
    size_t limit_bins;                                /* that are filled in */
    uint32_t breakers[BALLAST_BREAKER_HALF_OPEN + 1]; /* how many are in each state */
    ballast_time breakers_since;
};

sim_meter *sim_meter_new(const sim_scenario *scenario, sim_timeline *timeline)
{
    sim_meter *meter = cli_must(calloc(1, sizeof *meter));
    meter->scenario = scenario;
    ballast_time aftermath = scenario->duration - sim_fault_end(scenario);
    meter->recovery_slot = (aftermath / RECOVERY_SLOTS / SLOT + 1) * SLOT;
    meter->breakers[BALLAST_BREAKER_CLOSED] = scenario->clients;
    if (sim_has_culprit(scenario))
        meter->culprit_excess = cli_must(calloc(RECOVERY_SLOTS, sizeof *meter->culprit_excess));
    if (!timeline)
        return meter;

    double calls = scenario->rate * (double)scenario->duration / BALLAST_SECOND;
    bool fine = calls >= CALLS_FOR_FINE_BINS;
    *timeline = (sim_timeline){.bins = fine ? TIMELINE_MOST_BINS : TIMELINE_FEWEST_BINS};
    meter->timeline = timeline;
    meter->bin_length = (scenario->duration - 1) / timeline->bins + 1;
    meter->bin_latency = cli_must(calloc(timeline->bins, sizeof *meter->bin_latency));
    return meter;
}

static double seconds(ballast_time time)
{
    return (double)time / BALLAST_SECOND;
}

static void count_retry(sim_meter *meter, ballast_time now)
{
    if (now / SLOT != meter->retry_slot)
        meter->slot_retries = 0;
    meter->retry_slot = now / SLOT;
    if (++meter->slot_retries > meter->figures.peak_retries)
        meter->figures.peak_retries = meter->slot_retries;
}

void sim_meter_attempt(sim_meter *meter, const ballast_attempt *attempt, sim_origin origin,
                       uint32_t replica, ballast_time queued_for, ballast_time now)
{
    const sim_scenario *scenario = meter->scenario;
    bool retry = attempt->number > 1;
    meter->figures.attempts++;
    meter->figures.hedges += attempt->hedge;
    meter->last_attempts[replica] += now + LAST_STRETCH >= scenario->duration;
    bool in_fault = sim_in_fault(scenario, now) || !sim_has_episode(scenario);
    meter->fault_attempts += in_fault;
    meter->culprit_attempts += in_fault && origin.culprit;
    if (retry)
        count_retry(meter, now);
    if (!meter->timeline || now >= scenario->duration)
        return;
    size_t bin = now / meter->bin_length;
    meter->timeline->of[retry ? SERIES_RETRIES : SERIES_FIRST_ATTEMPTS][bin]++;
    double *queue = &meter->timeline->of[SERIES_QUEUE][bin];
    if (queued_for)
        *queue = fmax(*queue, seconds(queued_for));
}

static void tally(sim_tally *of, bool ok)
{
    of->calls++;
    of->ok += ok;
}

static void count_overload(sim_meter *meter, const ballast_result *result, sim_origin origin)
{
    sim_figures *figures = &meter->figures;
    bool ok = result->outcome == BALLAST_OK;
    meter->fault_successes += ok && sim_in_fault(meter->scenario, origin.began + result->elapsed);
    figures->queued += result->queued_for > 0;
    figures->too_busy += result->reason == BALLAST_REASON_TOO_BUSY;
    if (origin.high_priority)
        tally(&figures->high_priority, ok);
    if (origin.high_priority && origin.limited)
        tally(&figures->high_priority_limited, ok);
}

void sim_meter_call(sim_meter *meter, const ballast_result *result, sim_origin origin)
{
    sim_figures *figures = &meter->figures;
    ballast_time began = origin.began;
    bool lost = result->outcome != BALLAST_OK && result->reason != BALLAST_REASON_REJECTED;
    figures->calls++;
    figures->ok += result->outcome == BALLAST_OK;
    figures->degraded += result->outcome == BALLAST_DEGRADED;
    figures->failed += result->outcome == BALLAST_FAILED;
    figures->lost += lost;
    if (sim_in_fault(meter->scenario, began)) {
        figures->fault_calls++;
        tally(origin.culprit ? &figures->culprit : &figures->others, result->outcome == BALLAST_OK);
    }
    histogram_add(&meter->latency, result->elapsed);
    count_overload(meter, result, origin);

    ballast_time fault_end = sim_fault_end(meter->scenario);
    if (began >= fault_end) {
        figures->later_calls++;
        size_t slot = (began - fault_end) / meter->recovery_slot;
        int64_t excess = lost * CALLS_PER_LOSS - 1;
        meter->excess[slot] += excess;
        if (origin.culprit)
            meter->culprit_excess[slot] += excess;
    }
    if (meter->timeline) {
        size_t bin = began / meter->bin_length;
        meter->timeline->of[SERIES_OK + result->outcome][bin]++;
        histogram_add(&meter->bin_latency[bin], result->elapsed);
    }
}

static void chart_breakers(sim_meter *meter, ballast_time until)
{
    until = time_min(until, meter->scenario->duration);
    while (meter->timeline && meter->breakers_since < until) {
        size_t bin = meter->breakers_since / meter->bin_length;
        ballast_time end = time_min(until, (bin + 1) * meter->bin_length);
        double weight =
            share_of(end - meter->breakers_since, meter->bin_length) / meter->scenario->clients;
        meter->timeline->of[SERIES_OPEN][bin] += weight * meter->breakers[BALLAST_BREAKER_OPEN];
        meter->timeline->of[SERIES_HALF_OPEN][bin] +=
            weight * meter->breakers[BALLAST_BREAKER_HALF_OPEN];
        meter->breakers_since = end;
    }
}

void sim_meter_breaker(sim_meter *meter, const ballast_breaker_change *change)
{
    chart_breakers(meter, change->time);
    meter->breakers[change->from]--;
    meter->breakers[change->to]++;
    meter->figures.breaker_openings += change->from == BALLAST_BREAKER_CLOSED;
}

ballast_time sim_meter_limit_due(const sim_meter *meter)
{
    bool wanted = meter->timeline && meter->limit_bins < meter->timeline->bins;
    return wanted ? meter->limit_bins * meter->bin_length : BALLAST_OFF;
}

void sim_meter_limit(sim_meter *meter, double sum)
{
    meter->timeline->of[SERIES_LIMIT][meter->limit_bins++] = sum;
}

/* Where the running excess peaks: no stretch that starts there loses more than is allowed. */
static ballast_time recovery(const sim_meter *meter, const int64_t *excesses)
{
    int64_t excess = 0;
    int64_t peak = 0;
    ballast_time peak_at = 0;
    for (size_t slot = 0; slot < RECOVERY_SLOTS; slot++) {
        excess += excesses[slot];
        if (excess > peak) {
            peak = excess;
            peak_at = (slot + 1) * meter->recovery_slot;
        }
    }
    ballast_time aftermath = meter->scenario->duration - sim_fault_end(meter->scenario);
    return peak_at > aftermath - aftermath / 10 ? BALLAST_OFF : peak_at;
}

static double imbalance(const sim_meter *meter)
{
    uint32_t replicas = meter->scenario->replicas;
    uint64_t all = 0;
    for (uint32_t i = 0; i < replicas; i++)
        all += meter->last_attempts[i];
    double furthest = all ? 0 : NAN;
    for (uint32_t i = 0; all && i < replicas; i++)
        furthest = fmax(furthest, fabs(share_of(meter->last_attempts[i], all) * replicas - 1));
    return furthest;
}

static void finish_timeline(sim_meter *meter)
{
    sim_timeline *timeline = meter->timeline;
    chart_breakers(meter, BALLAST_OFF);
    for (size_t bin = 0; bin < timeline->bins; bin++) {
        for (sim_series series = SERIES_OK; series <= SERIES_RETRIES; series++)
            timeline->of[series][bin] /= seconds(meter->bin_length);
        timeline->of[SERIES_P50][bin] = seconds(histogram_quantile(&meter->bin_latency[bin], 0.5));
        timeline->of[SERIES_P99][bin] = seconds(histogram_quantile(&meter->bin_latency[bin], 0.99));
    }
}

sim_figures sim_meter_finish(sim_meter *meter)
{
    const sim_scenario *scenario = meter->scenario;
    sim_figures figures = meter->figures;
    figures.amplification = share_of(meter->fault_attempts, figures.fault_calls);
    double capacity = sim_overloaded_capacity(scenario);
    figures.goodput = capacity > 0 ? (double)meter->fault_successes / capacity : NAN;
    figures.mean = histogram_mean(&meter->latency);
    figures.p50 = histogram_quantile(&meter->latency, 0.5);
    figures.p98 = histogram_quantile(&meter->latency, 0.98);
    figures.p99 = histogram_quantile(&meter->latency, 0.99);
    figures.p995 = histogram_quantile(&meter->latency, 0.995);
    figures.imbalance = imbalance(meter);
    figures.lost_traffic = scenario->rate > 0
                               ? time_from_double((double)figures.lost * 1e9 / scenario->rate)
                               : BALLAST_OFF;
    figures.recovery = recovery(meter, meter->excess);
    if (sim_has_culprit(scenario)) {
        figures.culprit_amplification = share_of(meter->culprit_attempts, figures.culprit.calls);
        figures.culprit_recovery = recovery(meter, meter->culprit_excess);
    }
    figures.score = scenario->noise > 1 ? figures.others : (sim_tally){figures.calls, figures.ok};
    if (meter->timeline)
        finish_timeline(meter);
    free(meter->culprit_excess);
    free(meter->bin_latency);
    free(meter);
    return figures;
}
