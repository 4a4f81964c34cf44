/* What one line of a trace says, in each format. */
#ifndef BALLAST_COMMAND_TRACE_LINE_H
#define BALLAST_COMMAND_TRACE_LINE_H

#include "trace/trace.h"

/* Adds the attempts that one line holds. */
trace_skip trace_add_line(trace *recording, json_t *line, const trace_options *options);

#endif
