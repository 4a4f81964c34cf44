/* A record of real attempts, read from logs. docs/traces.md describes the formats. */
#ifndef BALLAST_COMMAND_TRACE_TRACE_H
#define BALLAST_COMMAND_TRACE_TRACE_H

#include <ballast/result.h>
#include <stdio.h>

#include "common/histogram.h"
#include "trace/options.h"

/* Only a finished attempt's duration is a latency. The others would have taken longer. */
typedef enum trace_ending {
    TRACE_FINISHED,
    TRACE_TIMED_OUT,
    TRACE_ABANDONED,  /* its caller went away */
    TRACE_UNANSWERED, /* for no stated cause; only while reading, which decides what it was */
} trace_ending;

typedef struct trace_attempt {
    ballast_time start; /* once read, from the start of the trace */
    uint32_t microseconds;
    uint8_t verdict; /* a ballast_verdict */
    uint8_t ending;  /* a trace_ending */
    bool retry;      /* so not a new call */
    bool coarse;     /* its file gives times in whole seconds */
} trace_attempt;

/* Why a line gave no attempt. */
typedef enum trace_skip {
    TRACE_USED,
    /* Sound lines that are about something else. */
    TRACE_UNMATCHED,
    TRACE_OTHER_EVENT,
    TRACE_INJECTED,
    TRACE_NOT_SENT,
    /* Lines that cannot be used. */
    TRACE_UNKNOWN,
    TRACE_CUT_SHORT,
    TRACE_TOO_LONG,
    TRACE_UNTIMED,
    TRACE_NO_DURATION,
    TRACE_NO_UNIT,
    TRACE_NO_TIME,
    TRACE_NO_STATUS,
    TRACE_SKIP_COUNT
} trace_skip;

enum {
    TRACE_QUANTILES = 2048
};

typedef struct trace_facts {
    uint64_t calls;
    uint64_t failures; /* attempts that the dependency failed or throttled, timeouts included */
    uint64_t throttled, rejected;
    uint64_t longest_streak;
    uint64_t peak_answering; /* the most attempts that were being answered at once */
    ballast_time span;
    double rate;       /* calls a second, leaving out long pauses */
    histogram answers; /* attempts that succeeded or were rejected */
    histogram timeouts;
    uint64_t abandoned;
    ballast_time quantiles[TRACE_QUANTILES]; /* of the answers, evenly spaced */
} trace_facts;

/* What became of the lines of all the files. */
typedef struct trace_tally {
    uint64_t lines; /* blank ones included */
    struct {
        uint64_t count, first;
        const char *file; /* of the first */
    } skipped[TRACE_SKIP_COUNT];
    uint64_t cut_files;
} trace_tally;

typedef struct trace {
    trace_attempt *attempts; /* in order of time */
    size_t count;
    trace_facts facts;
    const char *format;
    char *dependency; /* that its lines name, or NULL */
    trace_tally tally;
} trace;

static inline ballast_time trace_duration(const trace_attempt *attempt)
{
    return attempt->microseconds * BALLAST_MICROSECOND;
}

static inline bool trace_answered(const trace_attempt *attempt)
{
    return attempt->ending == TRACE_FINISHED &&
           (attempt->verdict == BALLAST_SUCCESS || attempt->verdict == BALLAST_REJECTED);
}

static inline bool trace_failed(const trace_attempt *attempt)
{
    return !trace_answered(attempt) && attempt->ending != TRACE_ABANDONED;
}

#endif
