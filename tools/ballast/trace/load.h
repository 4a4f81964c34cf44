/* The files that a command was given, and what to say about the lines that gave nothing. */
#ifndef BALLAST_COMMAND_TRACE_LOAD_H
#define BALLAST_COMMAND_TRACE_LOAD_H

#include "trace/read.h"

/*
 * Reads the files of --trace and the operands, of which "-" is standard input, and reports skipped
 * lines. False after complaining. The log must be cleared either way.
 */
bool trace_log_load(trace_log *log, const trace_options *options, const cli_arguments *arguments);

/* The trace of one of its upstreams. It can be taken once. */
trace *trace_log_take(trace_log *log, size_t index);

/* That of the upstream called `dep`, which may be NULL, or else of all. NULL after complaining. */
trace *trace_log_choose(trace_log *log, const char *dep);

/* Loads and chooses. NULL after complaining. */
trace *trace_load(const trace_options *options, const cli_arguments *arguments);

/* False, after complaining, if writing `output` would destroy a trace. It may be NULL. */
bool trace_is_spared(const trace_options *options, const cli_arguments *arguments,
                     const char *output);

/* What was read and what was skipped, for --json. */
json_t *trace_json(const trace *recording);

#endif
