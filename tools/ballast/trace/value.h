/* The values in a log line, however they were written. Each `value` may be NULL. */
#ifndef BALLAST_COMMAND_TRACE_VALUE_H
#define BALLAST_COMMAND_TRACE_VALUE_H

#include <ballast/base.h>
#include <jansson.h>

enum {
    TRACE_LONGEST_LIST = 32
};

/* An item is NAN where the log has no value. */
typedef struct trace_list {
    size_t count;
    double items[TRACE_LONGEST_LIST];
    uint32_t redirects; /* a bit for each item that follows " : " */
} trace_list;

static inline bool trace_is_retry(const trace_list *list, size_t index)
{
    return index > 0 && !(list->redirects >> index & 1);
}

/* NULL if it is not JSON. It may change `text`, which is not empty and has a 0 after it. */
json_t *trace_parse(char *text, size_t length);

/* The field of that name; failing that, dots in the name lead into nested objects. */
json_t *trace_field(json_t *line, const char *name);

/* Absent, null, "" or "-". */
bool trace_is_blank(const json_t *value);

/* Whether it is that text or that number, or an array that holds it. */
bool trace_equals(const json_t *value, const char *text);

/* A number or a list of them, like nginx's "0.004, - : 0.020". None is negative. */
bool trace_numbers(const json_t *value, trace_list *list);

/* The field's first number or NAN, and its text or NULL. */
double trace_number_in(json_t *line, const char *name);
const char *trace_text_in(json_t *line, const char *name);

/* A date, or a number of `unit`s since 1970. With a unit of 0, the number's size tells it. */
bool trace_instant(const json_t *value, double unit, ballast_time *instant);

/* Nanoseconds in the unit of that name, or 0. */
double trace_unit(const char *name);

#endif
