/* The lines of one file, whether it is plain or gzip. */
#ifndef BALLAST_COMMAND_TRACE_READ_H
#define BALLAST_COMMAND_TRACE_READ_H

#include "trace/log_format.h"
#include "trace/upstreams.h"

/* All that has been read. Zero it, and set `options`, to begin. */
typedef struct trace_log {
    const trace_options *options;
    trace_log_formats log_formats;
    trace_upstreams upstreams;
    size_t named; /* of the upstreams, once all is read; they come first */
    trace_tally tally;
    json_t *fields; /* of the lines that --match left out before any was used, or NULL */
} trace_log;

typedef enum trace_file_end {
    FILE_WHOLE,
    FILE_CUT,     /* in the middle of its gzip data */
    FILE_DAMAGED, /* so even the lines that came out may be wrong */
    FILE_FAILED,
} trace_file_end;

typedef struct trace_file {
    const char *name;
    trace_file_end end;
    int error;             /* the errno of FILE_FAILED */
    uint64_t lines, bytes; /* unpacked */
    uint64_t used;         /* of the lines */
    uint64_t opening;      /* a hash of the first lines that were used */
    const char *misfit;    /* what the file seems to be, if not a log */
} trace_file;

/* Reads and closes `descriptor`, with no complaints. `name` must outlast the log and its traces. */
trace_file trace_read(trace_log *log, int descriptor, const char *name);

void trace_log_clear(trace_log *log);

#endif
