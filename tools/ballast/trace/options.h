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
    FORMAT_HAPROXY,
    FORMAT_ALB,
    FORMAT_TRAEFIK,
} trace_format;

/* What a field of a line can tell. */
typedef enum trace_role {
    ROLE_TIME,
    ROLE_END,
    ROLE_DURATION,
    ROLE_STATUS,
    ROLE_VERDICT,
    ROLE_UPSTREAM,
    ROLE_COUNT
} trace_role;

enum {
    TRACE_NAME_SIZE = 128,
    TRACE_MOST_MATCHES = 8,
    TRACE_MOST_PATHS = 64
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
    const char *log_format;              /* as typed, or NULL */
    bool given;                          /* any of those */
    const char *paths[TRACE_MOST_PATHS]; /* from --trace; operands name more */
    size_t path_count;
} trace_options;

static inline bool trace_names(const trace_options *options, trace_role role)
{
    return options->fields[role].name[0] != '\0';
}

enum {
    FLAG_FORMAT = CLI_FIRST_FLAG,
    FLAG_LOG_FORMAT,
    FLAG_FIELD,
    FLAG_MATCH,
    FLAG_TRACE,
    FLAG_AFTER_TRACE
};

/* clang-format off */
#define TRACE_FLAGS                                           \
    {"format", required_argument, NULL, FLAG_FORMAT},         \
    {"log-format", required_argument, NULL, FLAG_LOG_FORMAT}, \
    {"field", required_argument, NULL, FLAG_FIELD},           \
    {"match", required_argument, NULL, FLAG_MATCH}
/* clang-format on */

#define TRACE_HELP                                                                             \
    "  --log-format FILE    nginx's log_format: a file that has it, or the text itself\n"      \
    "  --format NAME        ballast, nginx, envoy, caddy, haproxy, alb or traefik (default: "  \
    "detected)\n"                                                                              \
    "  --field ROLE=NAME    read time, end, duration, status, verdict or upstream from this\n" \
    "                       field; add a unit like duration=took:ms (s, ms, us or ns)\n"       \
    "  --match FIELD=VALUE  use only lines with this value, like request.host=stock\n"

extern const char *const trace_format_names[];

/* Borrows `value`. False after complaining. */
bool trace_take_flag(trace_options *options, int code, const char *value);

#endif
