/* How to read a trace: the flags that `simulate` and `tune` share. */
#ifndef BALLAST_COMMAND_TRACE_OPTIONS_H
#define BALLAST_COMMAND_TRACE_OPTIONS_H

#include "cli.h"

typedef enum trace_format {
    FORMAT_AUTO,
    FORMAT_BALLAST,
    FORMAT_NGINX,
    FORMAT_ENVOY,
    FORMAT_CADDY,
} trace_format;

/* What a field of a line can tell. */
typedef enum trace_role {
    ROLE_TIME,
    ROLE_END,
    ROLE_DURATION,
    ROLE_STATUS,
    ROLE_VERDICT,
    ROLE_COUNT
} trace_role;

enum {
    TRACE_NAME_SIZE = 128,
    TRACE_MOST_MATCHES = 8
};

/* Zero it for the defaults. */
typedef struct trace_options {
    trace_format format;
    struct {
        char name[TRACE_NAME_SIZE]; /* "" leaves it to the format */
        double unit;                /* in nanoseconds, or 0 if not given */
    } fields[ROLE_COUNT];
    struct {
        char name[TRACE_NAME_SIZE];
        const char *value;
    } matches[TRACE_MOST_MATCHES];
    size_t match_count;
    bool given; /* any of them */
} trace_options;

enum {
    FLAG_FORMAT = CLI_FIRST_FLAG,
    FLAG_FIELD,
    FLAG_MATCH,
    FLAG_AFTER_TRACE
};

/* clang-format off */
#define TRACE_FLAGS                                   \
    {"format", required_argument, NULL, FLAG_FORMAT}, \
    {"field", required_argument, NULL, FLAG_FIELD},   \
    {"match", required_argument, NULL, FLAG_MATCH}
/* clang-format on */

#define TRACE_HELP                                                                           \
    "  --format NAME        ballast, nginx, envoy or caddy (default: told from the lines)\n" \
    "  --field ROLE=NAME    read time, end, duration, status or verdict from this field;\n"  \
    "                       add a unit like duration=took:ms (s, ms, us or ns)\n"            \
    "  --match FIELD=VALUE  use only lines with this value, like request.host=stock\n"

extern const char *const trace_format_names[];

/* Borrows `value`. False after complaining. */
bool trace_take_flag(trace_options *options, int code, const char *value);

#endif
