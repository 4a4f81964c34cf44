#include "trace/options.h"

#include <string.h>

#include "core/base/fields.h"
#include "trace/value.h"

const char *const trace_format_names[] = {"auto",    "ballast", "nginx",   "envoy", "caddy",
                                          "haproxy", "alb",     "traefik", NULL};

static const char *const role_names[] = {"time",    "end",      "duration", "status",
                                         "verdict", "upstream", NULL};

static bool choose(const char *flag, const char *const *choices, const char *text, void *choice)
{
    ballast_field field = {.key = flag, .kind = BALLAST_VALUE_CHOICE, .choices = choices};
    ballast_error error;
    return ballast_field_set(&field, choice, text, &error) || cli_complain("%s", error.message);
}

/* Copies a name that ends at `end`. False if it is empty or too long. */
static bool copy_name(char *name, const char *from, const char *end)
{
    return end && end > from &&
           snprintf(name, TRACE_NAME_SIZE, "%.*s", (int)(end - from), from) < TRACE_NAME_SIZE;
}

static bool take_field(trace_options *options, const char *text)
{
    const char *advice = "write it as ROLE=NAME or ROLE=NAME:UNIT, like duration=took:ms";
    const char *equals = strchr(text, '=');
    char role_name[TRACE_NAME_SIZE];
    trace_role role;
    if (!copy_name(role_name, text, equals))
        return cli_complain("--field %s: %s", text, advice);
    if (!choose("--field", role_names, role_name, &role))
        return false;

    const char *colon = role <= ROLE_DURATION ? strrchr(equals, ':') : NULL;
    if (!copy_name(options->fields[role].name, equals + 1, colon ? colon : strchr(equals, '\0')))
        return cli_complain("--field %s: %s", text, advice);
    options->fields[role].unit = colon ? trace_unit(colon + 1) : 0;
    return !colon || options->fields[role].unit > 0 ||
           cli_complain("--field %s: unknown unit \"%s\" (use s, ms, us or ns)", text, colon + 1);
}

static bool take_match(trace_options *options, const char *text)
{
    if (options->match_count == TRACE_MOST_MATCHES)
        return cli_complain("--match %s: give at most %d of them", text, TRACE_MOST_MATCHES);
    const char *equals = strchr(text, '=');
    if (!copy_name(options->matches[options->match_count].name, text, equals))
        return cli_complain("--match %s: write it as FIELD=VALUE", text);
    options->matches[options->match_count++].value = equals + 1;
    return true;
}

static bool take_path(trace_options *options, const char *path)
{
    if (options->path_count == TRACE_MOST_PATHS)
        return cli_complain("--trace: give it once, followed by all the files");
    options->paths[options->path_count++] = path;
    return true;
}

static bool take_log_format(trace_options *options, const char *text)
{
    if (options->log_format)
        return cli_complain("--log-format: give it once (a file may hold several formats)");
    options->log_format = text;
    return true;
}

bool trace_take_flag(trace_options *options, int code, const char *value)
{
    if (code == FLAG_TRACE)
        return take_path(options, value);
    options->given = true;
    if (code == FLAG_LOG_FORMAT)
        return take_log_format(options, value);
    if (code == FLAG_FORMAT)
        return choose("--format", trace_format_names, value, &options->format);
    return code == FLAG_FIELD ? take_field(options, value) : take_match(options, value);
}
