/* From the fields of one line to its attempts. */
#ifndef BALLAST_COMMAND_TRACE_LINE_H
#define BALLAST_COMMAND_TRACE_LINE_H

#include "trace/upstreams.h"

/* `line` is a JSON line, or else the fields of a text line. */
trace_skip trace_add_line(trace_upstreams *upstreams, json_t *line, trace_format format,
                          bool is_text, const trace_options *options);

#endif
