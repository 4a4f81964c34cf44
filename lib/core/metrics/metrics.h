/*
 * One guard's counters. Recording takes no lock. Whoever records first calls _advance when
 * _due says so, which files what has been counted under the right slot of the window.
 */
#ifndef BALLAST_CORE_METRICS_METRICS_H
#define BALLAST_CORE_METRICS_METRICS_H

#include "core/base/mutex.h"
#include "core/base/window.h"
#include "core/metrics/alerts.h"
#include "core/metrics/latency.h"
#include "core/metrics/names.h"
#include "core/metrics/table.h"

#define COUNTER_OF_ROW(name, field, ...) COUNTER_##field,
typedef enum ballast_counter {
    COUNTER_attempts, /* these two serve only the rates */
    COUNTER_ok,
    COUNTER_queue_microseconds, /* in nanoseconds, a full queue would wrap it in three weeks */
    METRIC_TABLE(COUNTER_OF_ROW, SKIP_ROW) COUNTER_COUNT
} ballast_counter;

/* What the alerts need to know from outside the counters. */
typedef struct ballast_conditions {
    ballast_time breaker_open_until;
    uint32_t concurrency_limit;
    bool quota_trouble;
} ballast_conditions;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps writers off the first line. */
typedef struct ballast_metrics {
    _Atomic ballast_time slot_end; /* mirrors the window's */
    /* Per core. The usual call, ok at its first attempt with no wait, is one entry in here. */
    ballast_inbox *clean;
    unsigned shard_mask;
    ballast_lanes lanes;
    latency_lane clean_lanes[LANES];

    /* Every other call and attempt. */
    ballast_inbox call_inbox, attempt_inbox;
    _Atomic uint64_t calls[OUTCOME_COUNT][REASON_COUNT];
    _Atomic uint64_t at_once[OUTCOME_COUNT][REASON_COUNT]; /* calls that took no time, unfiled */
    _Atomic uint64_t attempts[VERDICT_COUNT][CAUSE_COUNT];
    _Atomic uint64_t counters[COUNTER_COUNT];
    _Atomic uint64_t too_busy;     /* calls that ended so at a limit that all tenants share */
    _Atomic uint64_t last_failure; /* its cause above its code, so that the two always match */
    _Atomic ballast_time last_failure_time;
    atomic_bool breaker_refused; /* the dependency's own has, since the last look */

    ballast_mutex mutex;
    ballast_policy policy;
    ballast_window window;
    uint64_t filed[COUNTER_COUNT];              /* the counters, as of the last _advance */
    uint64_t openings_seen, route_trouble_seen; /* as of the last look */
    uint64_t too_busy_seen;
    ballast_time latest, next_rotation;
    ballast_histogram call_latency, attempt_latency;
    ballast_alerts alerts;
    ballast_alert alert;
} ballast_metrics;

/* False when out of memory; it must be destroyed even then. */
bool ballast_metrics_init(ballast_metrics *metrics, const ballast_policy *policy, unsigned shards);
void ballast_metrics_destroy(ballast_metrics *metrics);
void ballast_metrics_configure(ballast_metrics *metrics, const ballast_policy *policy);

/* Fills in `alert`. True if it changed. */
bool ballast_metrics_advance(ballast_metrics *metrics, ballast_conditions conditions,
                             ballast_time now, ballast_alert *alert);

/* Fills in the figures as of the last _advance. The rest of `snapshot` is zeroed. */
void ballast_metrics_read(ballast_metrics *metrics, ballast_snapshot *snapshot);

/*
 * `last` describes the attempt that has just ended, as a result does. An `excused` failure is not
 * the dependency's, and so is neither its last failure nor an error. Neither call counts a retry
 * or a recovery: only the chain knows why a further attempt was made.
 */
void ballast_metrics_attempt(ballast_metrics *metrics, const ballast_result *last, bool excused,
                             ballast_time duration, ballast_time now);
void ballast_metrics_call(ballast_metrics *metrics, const ballast_result *result, bool excused);

static inline void ballast_metrics_count(ballast_metrics *metrics, ballast_counter counter)
{
    /* Relaxed: it orders nothing else. */
    atomic_fetch_add_explicit(&metrics->counters[counter], 1, memory_order_relaxed);
}

static inline void ballast_metrics_queued(ballast_metrics *metrics, ballast_time length)
{
    ballast_metrics_count(metrics, COUNTER_queue_waits);
    atomic_fetch_add(&metrics->counters[COUNTER_queue_microseconds], length / BALLAST_MICROSECOND);
}

static inline bool ballast_metrics_due(ballast_metrics *metrics, ballast_time now)
{
    /* Relaxed: a count that races with the end of a slot may land on either side of it. */
    return now >= atomic_load_explicit(&metrics->slot_end, memory_order_relaxed);
}

static inline ballast_inbox *clean_inbox_of_core(ballast_metrics *metrics)
{
    return &metrics->clean[ballast_current_core() & metrics->shard_mask];
}

/* Counts both the call and its attempt. */
static HOT void ballast_metrics_clean_call(ballast_metrics *metrics, ballast_time duration)
{
    unsigned own;
    if (UNLIKELY(!lanes_find_own(&metrics->lanes, &own))) {
        ballast_inbox_add(clean_inbox_of_core(metrics), duration);
        return;
    }
    latency_lane *lane = &metrics->clean_lanes[own];
    lane_add(&lane->total, duration);
    if (duration <= BALLAST_MICROSECOND)
        lane_add(&lane->instants, 1);
    else
        inbox_count(clean_inbox_of_core(metrics), duration);
}

#endif
