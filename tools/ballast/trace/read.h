/* A trace file: its lines, and what to say about those that gave nothing. */
#ifndef BALLAST_COMMAND_TRACE_READ_H
#define BALLAST_COMMAND_TRACE_READ_H

#include "trace/trace.h"

/* Reads a file, or standard input for "-", and reports skipped lines. NULL after complaining. */
trace *trace_load(const char *path, const trace_options *options);

/* The same from a stream, with no complaints. The trace may be empty. */
trace *trace_read(FILE *stream, const trace_options *options);

void trace_free(trace *recording);

/* False, after complaining, if writing `output` would destroy the trace. Either may be NULL. */
bool trace_is_spared(const char *path, const char *output);

/* What was read and what was skipped, for --json. */
json_t *trace_json(const trace *recording);

#endif
