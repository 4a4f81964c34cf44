/* What each proxy's log looks like, and what its fields mean. */
#ifndef BALLAST_COMMAND_TRACE_FORMATS_H
#define BALLAST_COMMAND_TRACE_FORMATS_H

#include "trace/trace.h"
#include "trace/value.h"

enum {
    TRACE_CLIENT_LEFT = 499,
    TRACE_MOST_NAMES = 6,
    TRACE_TEXT_FORMATS = 9,
};

/* A line as it is being read. A proxy may tell of several attempts in one. */
typedef struct trace_reading {
    json_t *line;
    bool is_text;
    trace_list durations; /* in nanoseconds */
    double delay;         /* from the logged start to the first attempt */
    double status;        /* of the last attempt, or NAN to take it from a field */
    trace_attempt attempts[TRACE_LONGEST_LIST];
} trace_reading;

/* Any of the functions may be NULL. */
typedef struct trace_dialect {
    const char *names[ROLE_COUNT][TRACE_MOST_NAMES + 1]; /* the first that a line has is used */
    double unit;                                         /* of its durations */
    bool (*is_other_event)(json_t *line);
    /* Says if the line is no attempt. It sets the durations and status if no one field has them. */
    trace_skip (*prepare)(trace_reading *read);
    trace_skip (*fill_in)(trace_reading *read); /* the last duration, where that is blank */
    void (*explain)(trace_reading *read, trace_attempt *last);    /* from fields that only it has */
    const char *(*shorten)(const char *upstream, size_t *length); /* to the part that names it */
} trace_dialect;

extern const trace_dialect trace_dialects[];

typedef struct trace_text_format {
    trace_format format; /* FORMAT_AUTO for one that is known to have no durations */
    bool escaped;
    const char *pattern; /* a layout */
} trace_text_format;

/* The first that fits is used. */
extern const trace_text_format trace_text_formats[];

/* The format of a JSON line. */
trace_format trace_recognise(json_t *line, const trace_options *options);

static inline void trace_cut_off(trace_attempt *attempt, trace_ending ending)
{
    attempt->ending = (uint8_t)ending;
    attempt->verdict = BALLAST_TRANSIENT;
}

#endif
