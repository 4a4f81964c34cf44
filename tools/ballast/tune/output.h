/* What `tune` prints: a settings file, or JSON, and a page. */
#ifndef BALLAST_COMMAND_TUNE_OUTPUT_H
#define BALLAST_COMMAND_TUNE_OUTPUT_H

#include "trace/trace.h"
#include "tune/proposal.h"

/* All that there is to show of one dependency. */
typedef struct tuning {
    const char *name;
    const char *upstream; /* as the log calls it; NULL if the log is taken as a whole */
    trace *recording;
    cli_target target;
    sim_scenario replay;
    trials *suite;
    proposal plan;
    sim_variant variants[TRIAL_COUNT][2];
    comparison results[TRIAL_COUNT];
} tuning;

typedef struct left_out {
    const char *name; /* NULL for the lines that name no upstream */
    uint64_t attempts, answers;
} left_out;

typedef struct tunings {
    tuning **all;
    size_t count;
    left_out *left_out;
    size_t left_out_count;
} tunings;

void tunings_print(const tunings *found);
void tunings_print_json(const tunings *found);

/* A line for each of the busiest that were left out, after `prefix`. */
void tunings_write_left_out(FILE *out, const char *prefix, const tunings *found);

/* False after complaining. */
bool tunings_save_report(const tunings *found, const char *path);

#endif
