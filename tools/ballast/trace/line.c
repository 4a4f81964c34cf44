#include "trace/line.h"

#include <ballast/clock.h>
#include <ballast/event.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/units.h"
#include "http/message/status.h"
#include "trace/value.h"

#define LONGEST_ATTEMPT BALLAST_HOUR

enum {
    CLIENT_CLOSED_REQUEST = 499,
    MOST_NAMES = 6
};

/* A line as it is being read. A proxy may tell of several attempts in one. */
typedef struct reading {
    json_t *line;
    const trace_options *options;
    const struct dialect *dialect;
    trace_list durations; /* nanoseconds */
    trace_attempt attempts[TRACE_LONGEST_LIST];
} reading;

typedef struct dialect {
    const char *names[ROLE_COUNT][MOST_NAMES + 1]; /* the first that a line has is used */
    double unit;                                   /* of its durations */
    bool (*is_other_event)(json_t *line);
    void (*explain)(json_t *line, trace_attempt *last); /* from fields that only it has */
} dialect;

static void cut_off(trace_attempt *attempt, trace_ending ending)
{
    attempt->ending = (uint8_t)ending;
    attempt->verdict = BALLAST_TRANSIENT;
}

static double number_in(json_t *line, const char *name)
{
    trace_list list;
    return trace_numbers(json_object_get(line, name), &list) ? list.items[0] : NAN;
}

static const char *text_in(json_t *line, const char *name)
{
    json_t *value = json_object_get(line, name);
    return json_is_string(value) && !trace_is_blank(value) ? json_string_value(value) : NULL;
}

/* The formats. */

/* A hedge is neither a call nor a retry. The attempt that it ran beside has a line of its own. */
static bool is_other_ballast_event(json_t *line)
{
    if (json_is_true(json_object_get(line, "hedge")))
        return true;
    const char *event = text_in(line, "event");
    return event && !ballast_is_word(event, ballast_event_name(BALLAST_EVENT_ATTEMPT_ENDED));
}

static void explain_ballast(json_t *line, trace_attempt *last)
{
    last->retry |= number_in(line, "attempt") > 1;
    const char *cause = text_in(line, "cause");
    if (!cause || last->verdict == BALLAST_SUCCESS)
        return;
    if (ballast_is_word(cause, ballast_cause_name(BALLAST_CAUSE_TIMEOUT)))
        cut_off(last, TRACE_TIMED_OUT);
    else if (ballast_is_word(cause, ballast_cause_name(BALLAST_CAUSE_CANCELLED)))
        cut_off(last, TRACE_ABANDONED);
    else if (last->ending == TRACE_UNANSWERED)
        last->ending = TRACE_FINISHED;
}

static void explain_nginx(json_t *line, trace_attempt *last)
{
    if (number_in(line, "status") == CLIENT_CLOSED_REQUEST)
        cut_off(last, TRACE_ABANDONED);
}

/* Envoy and Caddy log a status of 0 when the caller left before there was one. */
static void explain_caddy(json_t *line, trace_attempt *last)
{
    (void)line;
    if (last->ending == TRACE_UNANSWERED)
        cut_off(last, TRACE_ABANDONED);
}

static void explain_envoy(json_t *line, trace_attempt *last)
{
    static const struct {
        const char *flag;
        trace_ending ending;
    } endings[] = {
        {"UT", TRACE_TIMED_OUT}, {"SI", TRACE_TIMED_OUT}, {"UMSDR", TRACE_TIMED_OUT},
        {"UC", TRACE_FINISHED},  {"UR", TRACE_FINISHED},  {"UPE", TRACE_FINISHED},
        {"DC", TRACE_ABANDONED}, {"DR", TRACE_ABANDONED},
    };
    explain_caddy(line, last);
    const char *flags = text_in(line, "response_flags");
    while (flags && *flags) {
        size_t length = strcspn(flags, ",");
        for (size_t i = 0; i < COUNT_OF(endings); i++)
            if (strlen(endings[i].flag) == length && strncmp(flags, endings[i].flag, length) == 0)
                cut_off(last, endings[i].ending);
        flags += length + strspn(flags + length, ", ");
    }
}

/* Its error log repeats a request's status and duration, and often shares the file. */
static bool is_other_caddy_event(json_t *line)
{
    static const char access[] = "http.log.access";
    const char *logger = text_in(line, "logger");
    return logger ? strncmp(logger, access, strlen(access)) != 0
                  : json_object_get(line, "msg") && !json_object_get(line, "status");
}

static const dialect dialects[] = {
    [FORMAT_BALLAST] = {{[ROLE_TIME] = {"time"},
                         [ROLE_DURATION] = {"duration_ms"},
                         [ROLE_STATUS] = {"status"},
                         [ROLE_VERDICT] = {"verdict"}},
                        1e6,
                        is_other_ballast_event,
                        explain_ballast},
    [FORMAT_NGINX] = {{[ROLE_END] = {"msec", "time_iso8601", "time_local", "time", "timestamp",
                                     "@timestamp"},
                       [ROLE_DURATION] = {"upstream_response_time", "request_time"},
                       [ROLE_STATUS] = {"upstream_status", "status"}},
                      1e9,
                      NULL,
                      explain_nginx},
    [FORMAT_ENVOY] = {{[ROLE_TIME] = {"start_time", "timestamp", "@timestamp", "time"},
                       [ROLE_DURATION] = {"duration"},
                       [ROLE_STATUS] = {"response_code", "status"}},
                      1e6,
                      NULL,
                      explain_envoy},
    [FORMAT_CADDY] =
        {{[ROLE_END] = {"ts"}, [ROLE_DURATION] = {"duration"}, [ROLE_STATUS] = {"status"}},
         1e9,
         is_other_caddy_event,
         explain_caddy},
};

static trace_format recognise(json_t *line)
{
    if (json_object_get(line, "duration_ms"))
        return FORMAT_BALLAST;
    if (json_object_get(line, "upstream_response_time") || json_object_get(line, "request_time"))
        return FORMAT_NGINX;
    if (json_object_get(line, "response_code"))
        return FORMAT_ENVOY;
    /* "duration" alone could be in any unit, so it takes more than that to be Caddy's. */
    bool caddy = json_object_get(line, "logger") || json_object_get(line, "request") ||
                 (json_object_get(line, "msg") && !json_object_get(line, "duration"));
    return caddy && json_object_get(line, "ts") ? FORMAT_CADDY : FORMAT_BALLAST;
}

/* The fields. */

static bool is_named(const reading *read, trace_role role)
{
    return read->options->fields[role].name[0] != '\0';
}

static json_t *find(const reading *read, trace_role role)
{
    if (is_named(read, role))
        return trace_field(read->line, read->options->fields[role].name);
    json_t *value = NULL;
    for (const char *const *name = read->dialect->names[role]; *name && !value; name++)
        value = json_object_get(read->line, *name);
    return value;
}

/* That of --field, or the format's own if it is the format's field, or what the name ends in. */
static double duration_unit(const reading *read)
{
    const char *name = read->options->fields[ROLE_DURATION].name;
    if (read->options->fields[ROLE_DURATION].unit > 0)
        return read->options->fields[ROLE_DURATION].unit;
    for (const char *const *own = read->dialect->names[ROLE_DURATION]; *own; own++)
        if (!*name || strcmp(name, *own) == 0)
            return read->dialect->unit;
    const char *suffix = strrchr(name, '_');
    return suffix ? trace_unit(suffix + 1) : 0;
}

/* nginx has no upstream time for what it answered itself, or for what its caller gave up on. */
static trace_skip fill_in_nginx_duration(reading *read)
{
    double *last = &read->durations.items[read->durations.count - 1];
    if (number_in(read->line, "status") != CLIENT_CLOSED_REQUEST)
        return json_object_get(read->line, "upstream_response_time") ? TRACE_NOT_SENT
                                                                     : TRACE_NO_DURATION;
    *last = number_in(read->line, "request_time") * 1e9;
    for (const double *earlier = read->durations.items; earlier < last; earlier++)
        *last = *last < *earlier ? 0 : *last - *earlier;
    return isnan(*last) ? TRACE_NO_DURATION : TRACE_USED;
}

static trace_skip read_durations(reading *read)
{
    trace_list *list = &read->durations;
    json_t *value = find(read, ROLE_DURATION);
    double unit = duration_unit(read);
    if (!trace_numbers(value, list)) {
        ballast_time spelt; /* like "12.5ms" */
        if (!json_is_string(value) ||
            !ballast_duration_parse("duration", json_string_value(value), &spelt, NULL))
            return TRACE_NO_DURATION;
        *list = (trace_list){1, {(double)spelt}};
        unit = 1;
    }
    for (size_t i = 0; i < list->count; i++) {
        if (unit == 0 && !isnan(list->items[i]))
            return TRACE_NO_UNIT;
        list->items[i] = isnan(list->items[i]) && i + 1 < list->count ? 0 : list->items[i] * unit;
    }
    if (!isnan(list->items[list->count - 1]))
        return TRACE_USED;
    bool nginx = value && read->dialect == &dialects[FORMAT_NGINX];
    return nginx ? fill_in_nginx_duration(read) : TRACE_NO_DURATION;
}

static trace_skip read_times(reading *read, bool *has_fractions)
{
    ballast_time offset = 0;
    for (size_t i = 0; i < read->durations.count; i++) {
        if (read->durations.items[i] > (double)LONGEST_ATTEMPT)
            return TRACE_NO_DURATION;
        uint32_t microseconds = (uint32_t)time_from_double(read->durations.items[i] / 1000);
        read->attempts[i] = (trace_attempt){offset, microseconds, .retry = i > 0};
        offset += trace_duration(&read->attempts[i]);
    }

    bool at_end = is_named(read, ROLE_END) ||
                  (!is_named(read, ROLE_TIME) && read->dialect->names[ROLE_END][0]);
    trace_role role = at_end ? ROLE_END : ROLE_TIME;
    ballast_time logged;
    if (!trace_instant(find(read, role), read->options->fields[role].unit, &logged))
        return TRACE_NO_TIME;
    *has_fractions = logged % BALLAST_SECOND != 0;
    for (size_t i = 0; i < read->durations.count; i++)
        read->attempts[i].start += time_sub(logged, at_end ? offset : 0);
    return TRACE_USED;
}

/* False if it is no HTTP status. */
static bool judge_status(trace_attempt *attempt, double status)
{
    if (status == 0)
        cut_off(attempt, TRACE_UNANSWERED);
    else if (status == CLIENT_CLOSED_REQUEST)
        cut_off(attempt, TRACE_ABANDONED);
    else if (status == 408 || status == 504)
        cut_off(attempt, TRACE_TIMED_OUT);
    else if (status == 101) /* its duration is that of a whole WebSocket session */
        attempt->verdict = BALLAST_LOCAL;
    else if (status >= 300 && status < 400) /* a client would have followed it */
        attempt->verdict = BALLAST_SUCCESS;
    else if (status >= 200 && status < 600)
        attempt->verdict = (uint8_t)ballast_http_status_verdict((int)status);
    else
        return false;
    return true;
}

/* A verdict that the line states outranks what its status suggests. */
static bool take_verdict(trace_attempt *attempt, const char *name, bool has_status)
{
    for (ballast_verdict verdict = BALLAST_SUCCESS; name && verdict <= BALLAST_LOCAL; verdict++) {
        if (!ballast_is_word(name, ballast_verdict_name(verdict)))
            continue;
        attempt->verdict = (uint8_t)verdict;
        if (verdict != BALLAST_TRANSIENT)
            attempt->ending = TRACE_FINISHED;
        else if (!has_status)
            attempt->ending = TRACE_UNANSWERED;
        return true;
    }
    return has_status;
}

static trace_skip read_verdicts(reading *read)
{
    size_t count = read->durations.count;
    trace_list statuses;
    if (!trace_numbers(find(read, ROLE_STATUS), &statuses))
        statuses = (trace_list){1, {NAN}};
    /* The lists end together. An attempt that was followed by another must have failed. */
    for (size_t back = 2; back <= count; back++)
        if (back > statuses.count ||
            !judge_status(&read->attempts[count - back], statuses.items[statuses.count - back]))
            cut_off(&read->attempts[count - back], TRACE_UNANSWERED);

    trace_attempt *last = &read->attempts[count - 1];
    double status = statuses.items[statuses.count - 1];
    if (isnan(status) && !is_named(read, ROLE_STATUS))
        status = number_in(read->line, "status");
    bool has_status = judge_status(last, status);
    if (!take_verdict(last, json_string_value(find(read, ROLE_VERDICT)), has_status))
        return TRACE_NO_STATUS;
    read->dialect->explain(read->line, last);
    for (const trace_attempt *attempt = read->attempts; attempt <= last; attempt++)
        if (attempt->verdict == BALLAST_LOCAL)
            return TRACE_NOT_SENT;
    return TRACE_USED;
}

/* The line. */

static bool matches(json_t *line, const trace_options *options)
{
    for (size_t i = 0; i < options->match_count; i++)
        if (!trace_equals(trace_field(line, options->matches[i].name), options->matches[i].value))
            return false;
    return true;
}

static void note_dependency(trace *recording, const char *name)
{
    if (name && !recording->dependency)
        recording->dependency = cli_must(strdup(name));
    else if (name && !recording->another && strcmp(name, recording->dependency) != 0)
        recording->another = cli_must(strdup(name));
}

static void append(trace *recording, const trace_attempt *attempts, size_t count)
{
    if (recording->count + count > recording->capacity) {
        recording->capacity = 2 * recording->capacity + TRACE_LONGEST_LIST;
        recording->attempts =
            cli_must(realloc(recording->attempts, recording->capacity * sizeof *attempts));
    }
    memcpy(recording->attempts + recording->count, attempts, count * sizeof *attempts);
    recording->count += count;
}

trace_skip trace_add_line(trace *recording, json_t *line, const trace_options *options)
{
    trace_format format = options->format == FORMAT_AUTO ? recognise(line) : options->format;
    reading read = {.line = line, .options = options, .dialect = &dialects[format]};
    if (!matches(line, options))
        return TRACE_UNMATCHED;
    if (!is_named(&read, ROLE_DURATION) && read.dialect->is_other_event &&
        read.dialect->is_other_event(line))
        return TRACE_OTHER_EVENT;

    bool has_fractions = false;
    trace_skip skip = read_durations(&read);
    skip = skip ? skip : read_times(&read, &has_fractions);
    skip = skip ? skip : read_verdicts(&read);
    if (skip)
        return skip;
    append(recording, read.attempts, read.durations.count);
    note_dependency(recording, text_in(line, "dependency"));
    recording->has_fractions |= has_fractions;
    recording->format = trace_format_names[format];
    return TRACE_USED;
}
