/*
 * The one reader of text lines. A layout is written as nginx writes a log_format: literal text
 * with $name or ${name} for each field. ${name:shape} also says what the field may hold.
 */
#ifndef BALLAST_COMMAND_TRACE_LAYOUT_H
#define BALLAST_COMMAND_TRACE_LAYOUT_H

#include <jansson.h>
#include <stdbool.h>

typedef struct trace_layout trace_layout;

/* `escaped` says that a field holds a " only after a backslash. NULL if it has too many fields. */
trace_layout *trace_layout_new(const char *pattern, bool escaped);
void trace_layout_free(trace_layout *layout);

bool trace_layout_has(const trace_layout *layout, const char *name);

/* Whether all of `line` fits. The time taken is in proportion to its length, whatever it holds. */
bool trace_layout_fits(trace_layout *layout, const char *line);

/* Of the line that last fitted: where its last field begins, and its named fields as strings. */
const char *trace_layout_rest(const trace_layout *layout);
json_t *trace_layout_fields(trace_layout *layout); /* borrowed */

#endif
