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
    const char *name;
    const trace_facts *facts;
    const trials *trials;
    const cli_target *target;
    uint32_t clients;
    ballast_time user_wait; /* or BALLAST_OFF */
    ballast_policy before;

    /* From the search. */
    ballast_policy after;
    unsigned candidates;
    ballast_time raised_timeout; /* what attempt_timeout needed for the overload, or 0 */

    /* From the explanation. */
    struct {
        const char *key;
        short_text evidence;
    } settings[MOST_SETTINGS];
    size_t setting_count;
    short_text notes[MOST_NOTES];
    size_t note_count;
} proposal;

#endif
