#include "core/metrics/metrics.h"

#include <stdlib.h>
#include <string.h>

/* The counters that the window follows, one to a column. The rates are made from them. */
static const ballast_counter windowed[WINDOW_COLUMNS] = {
    COUNTER_attempts, COUNTER_retries, COUNTER_retries_refused, COUNTER_reached,
    COUNTER_errors,   COUNTER_ok,      COUNTER_recovered,
};

bool ballast_metrics_init(ballast_metrics *metrics, const ballast_policy *policy, unsigned shards)
{
    memset(metrics, 0, sizeof *metrics);
    ballast_mutex_init(&metrics->mutex);
    metrics->policy = *policy;
    ballast_window_init(&metrics->window, policy->window);
    metrics->shard_mask = shards - 1;
    metrics->lanes.count = LANES;
    metrics->clean = aligned_alloc(CACHE_LINE, shards * sizeof *metrics->clean);
    if (metrics->clean)
        memset(metrics->clean, 0, shards * sizeof *metrics->clean);
    return metrics->clean != NULL;
}

void ballast_metrics_destroy(ballast_metrics *metrics)
{
    free(metrics->clean);
    ballast_mutex_destroy(&metrics->mutex);
}

void ballast_metrics_configure(ballast_metrics *metrics, const ballast_policy *policy)
{
    ballast_mutex_lock(&metrics->mutex);
    if (policy->window != metrics->policy.window) {
        ballast_window_init(&metrics->window, policy->window);
        ballast_window_advance(&metrics->window, metrics->latest);
        atomic_store(&metrics->slot_end, metrics->window.slot_end);
        metrics->next_rotation = time_add(metrics->latest, policy->window);
        ballast_alerts_expire_by(&metrics->alerts, metrics->next_rotation);
    }
    metrics->policy = *policy;
    ballast_mutex_unlock(&metrics->mutex);
}

/* Recording. */

static void count(_Atomic uint64_t *counter)
{
    atomic_fetch_add_explicit(counter, 1, memory_order_relaxed); /* it orders nothing else */
}

static bool is_fault(ballast_verdict verdict)
{
    return verdict == BALLAST_TRANSIENT || verdict == BALLAST_BROKEN;
}

void ballast_metrics_attempt(ballast_metrics *metrics, const ballast_result *last, bool excused,
                             ballast_time duration, ballast_time now)
{
    count(&metrics->attempts[last->verdict][last->cause]);
    ballast_metrics_count(metrics, COUNTER_attempts);
    ballast_inbox_add(&metrics->attempt_inbox, duration);
    if (is_fault(last->verdict) && !excused) {
        atomic_store(&metrics->last_failure_time, now);
        atomic_store(&metrics->last_failure, (uint64_t)last->cause << 32 | (uint32_t)last->code);
    }
}

void ballast_metrics_call(ballast_metrics *metrics, const ballast_result *result, bool excused)
{
    /* In an outage every thread is refused at once, so that is kept to one shared write. */
    if (result->elapsed == 0) {
        count(&metrics->at_once[result->outcome][result->reason]);
    } else {
        count(&metrics->calls[result->outcome][result->reason]);
        ballast_inbox_add(&metrics->call_inbox, result->elapsed);
    }
    if (result->reason == BALLAST_REASON_TOO_BUSY && result->scope != BALLAST_SCOPE_TENANT)
        count(&metrics->too_busy);
    if (result->scope == BALLAST_SCOPE_ROUTE)
        ballast_metrics_count(metrics, COUNTER_route_refusals);
    else if (result->reason == BALLAST_REASON_BREAKER_OPEN &&
             !atomic_load(&metrics->breaker_refused))
        atomic_store(&metrics->breaker_refused, true);
    if (excused || result->verdict == BALLAST_LOCAL || result->reason == BALLAST_REASON_CANCELLED)
        return; /* it says nothing final about the dependency */

    ballast_metrics_count(metrics, COUNTER_reached);
    if (is_fault(result->verdict))
        ballast_metrics_count(metrics, COUNTER_errors);
    if (result->outcome == BALLAST_OK)
        ballast_metrics_count(metrics, COUNTER_ok);
}

/* Filing and reading, under the lock. */

static void file_calls_that_took_no_time(ballast_metrics *metrics)
{
    for (unsigned outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        for (unsigned reason = 0; reason < REASON_COUNT; reason++) {
            if (atomic_load(&metrics->at_once[outcome][reason]) == 0)
                continue;
            uint64_t calls = atomic_exchange(&metrics->at_once[outcome][reason], 0);
            atomic_fetch_add(&metrics->calls[outcome][reason], calls);
            ballast_histogram_add(&metrics->call_latency, 0, calls);
        }
    }
}

static void file_counts(ballast_metrics *metrics)
{
    file_calls_that_took_no_time(metrics);
    uint64_t clean = 0;
    for (unsigned i = 0; i <= metrics->shard_mask; i++)
        clean += ballast_inbox_drain(&metrics->clean[i], &metrics->call_latency,
                                     &metrics->attempt_latency);
    for (unsigned i = 0; lane_is_taken(&metrics->lanes, i); i++)
        clean += ballast_lane_drain(&metrics->clean_lanes[i], &metrics->call_latency,
                                    &metrics->attempt_latency);
    ballast_inbox_drain(&metrics->call_inbox, &metrics->call_latency, NULL);
    ballast_inbox_drain(&metrics->attempt_inbox, &metrics->attempt_latency, NULL);
    atomic_fetch_add(&metrics->calls[BALLAST_OK][BALLAST_REASON_NONE], clean);
    atomic_fetch_add(&metrics->attempts[BALLAST_SUCCESS][BALLAST_CAUSE_NONE], clean);
    atomic_fetch_add(&metrics->counters[COUNTER_attempts], clean);
    atomic_fetch_add(&metrics->counters[COUNTER_reached], clean);
    atomic_fetch_add(&metrics->counters[COUNTER_ok], clean);

    uint64_t totals[COUNTER_COUNT];
    for (unsigned i = 0; i < COUNTER_COUNT; i++)
        totals[i] = atomic_load(&metrics->counters[i]);
    uint64_t *slot = ballast_window_current(&metrics->window);
    for (unsigned i = 0; i < COUNT_OF(windowed); i++)
        slot[i] += totals[windowed[i]] - metrics->filed[windowed[i]];
    memcpy(metrics->filed, totals, sizeof totals);
}

typedef struct rates {
    uint64_t calls;
    double retry, recovered, error;
} rates;

static double share(uint64_t part, uint64_t whole)
{
    return part >= whole ? whole > 0 : (double)part / (double)whole;
}

static rates current_rates(const ballast_metrics *metrics)
{
    /* One slot more than a window, as the newest has only just begun. */
    ballast_counts sum = ballast_window_sum(&metrics->window, 0, WINDOW_SLOTS + 1);
    uint64_t recent[COUNTER_COUNT] = {0};
    for (unsigned i = 0; i < COUNT_OF(windowed); i++)
        recent[windowed[i]] = sum.of[i];

    rates now = {.calls = recent[COUNTER_reached]};
    if (now.calls >= metrics->policy.window_min_calls) {
        uint64_t refused = recent[COUNTER_retries_refused];
        now.retry = share(recent[COUNTER_retries] + refused, recent[COUNTER_attempts] + refused);
        now.recovered = share(recent[COUNTER_recovered], recent[COUNTER_ok]);
        now.error = share(recent[COUNTER_errors], now.calls);
    }
    return now;
}

static void observe(ballast_metrics *metrics, ballast_conditions conditions, ballast_time when)
{
    /* A breaker that was open only between two looks, or is refusing while it probes, counts. */
    uint64_t openings = atomic_load(&metrics->counters[COUNTER_breaker_openings]);
    bool refused = atomic_exchange(&metrics->breaker_refused, false);
    uint64_t route_trouble = atomic_load(&metrics->counters[COUNTER_route_openings]) +
                             atomic_load(&metrics->counters[COUNTER_route_refusals]);
    uint64_t too_busy = atomic_load(&metrics->too_busy);
    rates recent = current_rates(metrics);
    ballast_symptoms symptoms = {
        .retry_rate = recent.retry,
        .error_rate = recent.error,
        .breaker_open =
            when < conditions.breaker_open_until || openings != metrics->openings_seen || refused,
        .route_open = route_trouble != metrics->route_trouble_seen,
        .quota_trouble = conditions.quota_trouble,
        .shedding = too_busy != metrics->too_busy_seen &&
                    conditions.concurrency_limit < metrics->policy.max_concurrent,
    };
    metrics->too_busy_seen = too_busy;
    metrics->openings_seen = openings;
    metrics->route_trouble_seen = route_trouble;
    ballast_alerts_observe(&metrics->alerts, &metrics->policy, &symptoms, when);
}

static void rotate_histograms(ballast_metrics *metrics, ballast_time now)
{
    ballast_time window = metrics->policy.window;
    for (int turns = 0; turns < 2 && now >= metrics->next_rotation; turns++) {
        ballast_histogram_rotate(&metrics->call_latency);
        ballast_histogram_rotate(&metrics->attempt_latency);
        metrics->next_rotation = time_add(metrics->next_rotation, window);
    }
    if (now >= metrics->next_rotation)
        metrics->next_rotation = time_add(now, window);
}

bool ballast_metrics_advance(ballast_metrics *metrics, ballast_conditions conditions,
                             ballast_time now, ballast_alert *alert)
{
    ballast_mutex_lock(&metrics->mutex);
    now = metrics->latest = time_max(now, metrics->latest); /* threads arrive out of order */
    file_counts(metrics);
    /* Replay an idle spell until the window is empty, so alerts do not depend on being read. */
    ballast_window *window = &metrics->window;
    for (unsigned i = 0; i <= WINDOW_SLOTS + 1 && now >= window->slot_end; i++) {
        ballast_time boundary = window->slot_end;
        ballast_window_advance(window, boundary);
        observe(metrics, conditions, boundary);
    }
    ballast_window_advance(window, now);
    observe(metrics, conditions, now);
    rotate_histograms(metrics, now);
    atomic_store_explicit(&metrics->slot_end, window->slot_end, memory_order_relaxed);

    *alert = ballast_alerts_read(&metrics->alerts, now);
    bool changed = alert->firing != metrics->alert.firing;
    metrics->alert = *alert;
    ballast_mutex_unlock(&metrics->mutex);
    return changed;
}

static void read_counters(ballast_metrics *metrics, ballast_snapshot *snapshot)
{
#define COPY(name, field, ...) snapshot->field = metrics->filed[COUNTER_##field];
    METRIC_TABLE(COPY, SKIP_ROW)
#undef COPY
    snapshot->queue_seconds = (double)metrics->filed[COUNTER_queue_microseconds] / 1e6;

    uint64_t *by_outcome[] = {&snapshot->ok, &snapshot->degraded, &snapshot->failed};
    for (unsigned outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        for (unsigned reason = 0; reason < REASON_COUNT; reason++) {
            snapshot->calls_by[outcome][reason] = atomic_load(&metrics->calls[outcome][reason]);
            *by_outcome[outcome] += snapshot->calls_by[outcome][reason];
        }
        snapshot->calls += *by_outcome[outcome];
    }
    for (unsigned verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        for (unsigned cause = 0; cause < CAUSE_COUNT; cause++) {
            snapshot->attempts_by[verdict][cause] = atomic_load(&metrics->attempts[verdict][cause]);
            snapshot->attempts += snapshot->attempts_by[verdict][cause];
        }
    }
}

void ballast_metrics_read(ballast_metrics *metrics, ballast_snapshot *snapshot)
{
    ballast_mutex_lock(&metrics->mutex);
    rates recent = current_rates(metrics);
    uint64_t last_failure = atomic_load(&metrics->last_failure);
    *snapshot = (ballast_snapshot){
        .window_calls = recent.calls,
        .retry_rate = recent.retry,
        .recovered_rate = recent.recovered,
        .error_rate = recent.error,
        .alert = metrics->alert,
        .last_failure_cause = (ballast_cause)(last_failure >> 32),
        .last_failure_code = (int)(uint32_t)last_failure,
        .last_failure_time = atomic_load(&metrics->last_failure_time),
    };
    read_counters(metrics, snapshot);
    ballast_histogram_read(&metrics->call_latency, &snapshot->call_latency);
    ballast_histogram_read(&metrics->attempt_latency, &snapshot->attempt_latency);
    ballast_mutex_unlock(&metrics->mutex);
}
