/* What a run measured. docs/tuning.md defines each figure. */
#ifndef BALLAST_COMMAND_SIM_FIGURES_H
#define BALLAST_COMMAND_SIM_FIGURES_H

#include <ballast/breaker.h>
#include <ballast/guard.h>

#include "sim/scenario.h"

typedef struct sim_tally {
    uint64_t calls, ok;
} sim_tally;

typedef struct sim_figures {
    uint64_t calls, ok, degraded, failed, attempts;
    uint64_t hedges; /* among the attempts */
    uint64_t lost;   /* calls that were neither ok nor rejected by a healthy dependency */
    uint64_t fault_calls, later_calls; /* begun during the fault, and after it */
    uint64_t peak_retries;             /* in any 10 ms slot */
    uint64_t peak_calls;               /* in progress at once */
    uint64_t breaker_openings;
    uint64_t queued, too_busy; /* calls that waited for a slot, and that got none */
    sim_tally high_priority;
    sim_tally high_priority_limited; /* those of them that began under an adaptive limit */
    double goodput; /* NAN unless the fault leaves the server more work than it can do */
    double amplification;
    double imbalance; /* how far the furthest replica is from an even share, as the run ends */
    ballast_time mean, p50, p98, p99, p995;
    ballast_time lost_traffic; /* BALLAST_OFF if there is no steady traffic to measure it in */
    ballast_time recovery;     /* BALLAST_OFF for never */

    /* If the fault has a culprit: its calls and the others, begun during the fault. */
    sim_tally culprit, others;
    double culprit_amplification;
    ballast_time culprit_recovery;

    /* What a variant is judged by: every call, but with a noisy tenant only `others`. */
    sim_tally score;
} sim_figures;

typedef enum sim_series {
    /* A second. A call counts at the time that it began. */
    SERIES_OK,
    SERIES_DEGRADED,
    SERIES_FAILED,
    SERIES_FIRST_ATTEMPTS,
    SERIES_RETRIES,
    /* Seconds. */
    SERIES_P50,
    SERIES_P99,
    SERIES_QUEUE,
    /* Shares of the clients. */
    SERIES_OPEN,
    SERIES_HALF_OPEN,
    /* The sum of the adaptive limits that are engaged, as the bin begins. */
    SERIES_LIMIT,
    SERIES_COUNT
} sim_series;

enum {
    TIMELINE_FEWEST_BINS = 60,
    TIMELINE_MOST_BINS = 2 * TIMELINE_FEWEST_BINS
};

typedef struct sim_timeline {
    size_t bins; /* a multiple of the fewest; they divide the run evenly */
    double of[SERIES_COUNT][TIMELINE_MOST_BINS];
} sim_timeline;

/* What is known of a call as it begins. */
typedef struct sim_origin {
    ballast_time began;
    bool high_priority;
    bool culprit; /* it goes to the ill route, or is the noisy tenant's */
    bool limited; /* its client's adaptive limit is engaged */
} sim_origin;

/* Counts a run as it goes. Time never goes back. */
typedef struct sim_meter sim_meter;

/* `timeline` may be NULL, which is quicker. */
sim_meter *sim_meter_new(const sim_scenario *scenario, sim_timeline *timeline);

void sim_meter_attempt(sim_meter *meter, const ballast_attempt *attempt, sim_origin origin,
                       uint32_t replica, ballast_time queued_for, ballast_time now);
void sim_meter_call(sim_meter *meter, const ballast_result *result, sim_origin origin);
void sim_meter_breaker(sim_meter *meter, const ballast_breaker_change *change);

/* When the timeline next needs the sum of the limits, or BALLAST_OFF. */
ballast_time sim_meter_limit_due(const sim_meter *meter);
void sim_meter_limit(sim_meter *meter, double sum);

/* Completes the timeline, and frees the meter. */
sim_figures sim_meter_finish(sim_meter *meter);

static inline double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static inline double share_ok(sim_tally tally)
{
    return share_of(tally.ok, tally.calls);
}

#endif
