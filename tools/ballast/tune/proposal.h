/* The settings that `tune` proposes, and why. */
#ifndef BALLAST_COMMAND_TUNE_PROPOSAL_H
#define BALLAST_COMMAND_TUNE_PROPOSAL_H

#include "show/comparison.h"
#include "target.h"
#include "tune/trials.h"

/* For the sentences about it. */
#define COUNT(number) (text_count(number).text)
#define TIME(duration) (text_time(duration).text)
#define SHARE(share) (text_share(share).text)

/* How much a trace must hold to support a value. */
enum {
    ANSWERS_FOR_P99 = 100,
    ANSWERS_FOR_P999 = 1000,
    FAILURES_FOR_RETRIES = 20,
    SECONDS_FOR_PEAK = 60,
};

enum {
    MOST_SETTINGS = 64,
    MOST_NOTES = 16
};

typedef struct proposal {
    /* Given. */
    const trace_facts *facts;
    const trials *trials;
    const cli_target *target;
    uint32_t clients;
    ballast_time user_wait; /* or BALLAST_OFF */
    ballast_policy before;

    /* From the search. */
    ballast_policy after;
    unsigned candidates;

    /* From the explanation. */
    struct {
        const char *key;
        short_text evidence;
    } settings[MOST_SETTINGS];
    size_t setting_count;
    short_text notes[MOST_NOTES];
    size_t note_count;
} proposal;

/* search.c. Finds `after`, about which `ballast check --strict` has nothing to say. */
void proposal_search(proposal *plan);

/* The latency that attempt_timeout is a multiple of, or 0 if there are too few answers. */
ballast_time proposal_tail(const trace_facts *facts);

/* The most answers that one client awaited at once, or 0 if the trace is too short to tell. */
uint64_t proposal_peak(const proposal *plan);

/* Whether the dependency turned away enough attempts to show that its quota is a limit. */
bool proposal_meets_quota(const trace_facts *facts);

/* evidence.c and notes.c. `results` has each trial's variants: before, then after. */
void proposal_explain(proposal *plan, const comparison results[TRIAL_COUNT]);
void proposal_add_notes(proposal *plan, const comparison results[TRIAL_COUNT]);

#endif
