/* The attempts that have been read, sorted by the upstream that they went to. */
#ifndef BALLAST_COMMAND_TRACE_UPSTREAMS_H
#define BALLAST_COMMAND_TRACE_UPSTREAMS_H

#include "trace/trace.h"

/* What a line calls its upstream. */
typedef struct trace_label {
    const char *text; /* or NULL */
    trace_format format;
    bool is_dependency; /* so it is already the name in someone's settings */
} trace_label;

typedef struct trace_upstream {
    char *label; /* "" for the lines that name none */
    char *name;  /* fit for a settings file, and unlike any other; NULL for those lines */
    trace_format format;
    bool is_dependency;
    trace_attempt *attempts;
    size_t count, capacity;
    size_t settled; /* the attempts of earlier files */
} trace_upstream;

/* Zero it to begin. */
typedef struct trace_upstreams {
    trace_upstream *all;
    size_t count, capacity;
    json_t *places;     /* in `all`, by label */
    bool has_fractions; /* some time in the present file is finer than a second */
} trace_upstreams;

void trace_upstreams_add(trace_upstreams *upstreams, trace_label label,
                         const trace_attempt *attempts, size_t count, bool has_fractions);
void trace_upstreams_end_file(trace_upstreams *upstreams);

/* After the last file: puts the busiest first, names them, and returns how many have a name. */
size_t trace_upstreams_name(trace_upstreams *upstreams);

/* Moves the attempts of `count` upstreams, of which there is at least one, into one trace. */
trace *trace_upstreams_take(trace_upstream *first, size_t count);
void trace_free(trace *recording);

void trace_upstreams_clear(trace_upstreams *upstreams);

#endif
