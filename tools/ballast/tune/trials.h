/* What a candidate policy is put through: the trace, and faults shaped like its traffic. */
#ifndef BALLAST_COMMAND_TUNE_TRIALS_H
#define BALLAST_COMMAND_TUNE_TRIALS_H

#include "sim/sim.h"

typedef enum trial {
    TRIAL_TRACE,
    TRIAL_FLAKY,
    TRIAL_BLIP,
    TRIAL_OUTAGE,
    TRIAL_HANG,
    TRIAL_OVERLOAD,
    TRIAL_COUNT
} trial;

/* Each has a bounded number of calls, so that a search takes no longer for a longer trace. */
typedef struct trials {
    sim_scenario scenarios[TRIAL_COUNT];
    trace excerpt;
    double shrink;         /* a client's rate in the faults, as a share of its real rate */
    ballast_time patience; /* waiting this long is as bad as failing */
} trials;

/* The trace of `replay` must outlive them. */
trials *trials_new(const sim_scenario *replay, ballast_time patience);
void trials_free(trials *suite);

/* `policy` with its limits in proportion to the traffic of that trial. */
ballast_policy trials_fit(const trials *suite, trial which, const ballast_policy *policy);

/* The share of calls that `policy` serves in one trial. */
double trials_served(const trials *suite, trial which, const ballast_policy *policy);

/* The harm that `policy` lets through, over all the trials. Less is better. */
double trials_cost(const trials *suite, const ballast_policy *policy);

#endif
