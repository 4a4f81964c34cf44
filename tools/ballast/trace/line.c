#include "trace/line.h"

#include <ballast/clock.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/units.h"
#include "http/message/status.h"
#include "trace/formats.h"

#define LONGEST_ATTEMPT BALLAST_HOUR

typedef struct reader {
    const trace_options *options;
    const trace_dialect *dialect;
    trace_reading so_far;
} reader;

/* The fields. */

static bool is_named(const reader *read, trace_role role)
{
    return trace_names(read->options, role);
}

static json_t *find(const reader *read, trace_role role)
{
    if (is_named(read, role))
        return trace_field(read->so_far.line, read->options->fields[role].name);
    json_t *value = NULL;
    for (const char *const *name = read->dialect->names[role]; *name && !value; name++)
        value = json_object_get(read->so_far.line, *name);
    return value;
}

/* That of --field, or the format's own if it is the format's field, or what the name ends in. */
static double duration_unit(const reader *read)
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

static trace_skip read_durations(reader *read)
{
    trace_list *list = &read->so_far.durations;
    if (list->count && !is_named(read, ROLE_DURATION))
        return TRACE_USED;
    json_t *value = find(read, ROLE_DURATION);
    double unit = duration_unit(read);
    if (!trace_numbers(value, list)) {
        ballast_time spelt; /* like "12.5ms" */
        if (!json_is_string(value) ||
            !ballast_duration_parse("duration", json_string_value(value), &spelt, NULL))
            return TRACE_NO_DURATION;
        *list = (trace_list){.count = 1, .items = {(double)spelt}};
        unit = 1;
    }
    for (size_t i = 0; i < list->count; i++) {
        if (unit == 0 && !isnan(list->items[i]))
            return TRACE_NO_UNIT;
        list->items[i] = isnan(list->items[i]) && i + 1 < list->count ? 0 : list->items[i] * unit;
    }
    if (!isnan(list->items[list->count - 1]))
        return TRACE_USED;
    return value && read->dialect->fill_in ? read->dialect->fill_in(&read->so_far)
                                           : TRACE_NO_DURATION;
}

static trace_skip read_times(reader *read, bool *has_fractions)
{
    ballast_time offset = 0;
    for (size_t i = 0; i < read->so_far.durations.count; i++) {
        if (read->so_far.durations.items[i] > (double)LONGEST_ATTEMPT)
            return TRACE_NO_DURATION;
        uint32_t microseconds = (uint32_t)time_from_double(read->so_far.durations.items[i] / 1000);
        read->so_far.attempts[i] = (trace_attempt){
            offset, microseconds, .retry = trace_is_retry(&read->so_far.durations, i)};
        offset += trace_duration(&read->so_far.attempts[i]);
    }

    bool at_end = is_named(read, ROLE_END) ||
                  (!is_named(read, ROLE_TIME) && read->dialect->names[ROLE_END][0]);
    trace_role role = at_end ? ROLE_END : ROLE_TIME;
    ballast_time logged;
    if (!trace_instant(find(read, role), read->options->fields[role].unit, &logged))
        return TRACE_NO_TIME;
    *has_fractions = logged % BALLAST_SECOND != 0;
    ballast_time delay = time_from_double(fmin(read->so_far.delay, (double)LONGEST_ATTEMPT));
    for (size_t i = 0; i < read->so_far.durations.count; i++)
        read->so_far.attempts[i].start += at_end ? time_sub(logged, offset) : logged + delay;
    return TRACE_USED;
}

/* False if it is no HTTP status. */
static bool judge_status(trace_attempt *attempt, double status)
{
    if (status == 0)
        trace_cut_off(attempt, TRACE_UNANSWERED);
    else if (status == TRACE_CLIENT_LEFT)
        trace_cut_off(attempt, TRACE_ABANDONED);
    else if (status == 408 || status == 504)
        trace_cut_off(attempt, TRACE_TIMED_OUT);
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

static trace_skip read_verdicts(reader *read)
{
    size_t count = read->so_far.durations.count;
    trace_list statuses;
    if (!trace_numbers(find(read, ROLE_STATUS), &statuses))
        statuses = (trace_list){.count = 1, .items = {NAN}};
    if (!isnan(read->so_far.status) && !is_named(read, ROLE_STATUS))
        statuses = (trace_list){.count = 1, .items = {read->so_far.status}};
    /* The lists end together. An attempt that was retried must have failed. */
    for (size_t back = 2; back <= count; back++) {
        trace_attempt *attempt = &read->so_far.attempts[count - back];
        bool judged =
            back <= statuses.count && judge_status(attempt, statuses.items[statuses.count - back]);
        if (!judged && attempt[1].retry)
            trace_cut_off(attempt, TRACE_UNANSWERED);
        else if (!judged)
            attempt->verdict = BALLAST_SUCCESS;
    }

    trace_attempt *last = &read->so_far.attempts[count - 1];
    double status = statuses.items[statuses.count - 1];
    if (isnan(status) && !is_named(read, ROLE_STATUS))
        status = trace_number_in(read->so_far.line, "status");
    bool has_status = judge_status(last, status);
    if (!take_verdict(last, json_string_value(find(read, ROLE_VERDICT)), has_status))
        return TRACE_NO_STATUS;
    if (read->dialect->explain)
        read->dialect->explain(&read->so_far, last);
    for (const trace_attempt *attempt = read->so_far.attempts; attempt <= last; attempt++)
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

/* Any JSON line may say which dependency it is about, as Ballast's own do. */
static trace_label label_of(const reader *read, trace_format format, char number[static 32])
{
    trace_label label = {trace_text_in(read->so_far.line, "dependency"), format,
                         .is_dependency = true};
    if (label.text && !is_named(read, ROLE_UPSTREAM))
        return label;
    json_t *value = find(read, ROLE_UPSTREAM);
    label =
        (trace_label){trace_is_blank(value) ? NULL : json_string_value(value), .format = format};
    if (json_is_number(value) && snprintf(number, 32, "%.15g", json_number_value(value)) > 0)
        label.text = number;
    return label;
}

trace_skip trace_add_line(trace_upstreams *upstreams, json_t *line, trace_format format,
                          bool is_text, const trace_options *options)
{
    const trace_dialect *dialect = &trace_dialects[format];
    reader read = {options, dialect, {line, is_text, .status = NAN}};
    if (!matches(line, options))
        return TRACE_UNMATCHED;
    trace_skip skip = dialect->prepare ? dialect->prepare(&read.so_far) : TRACE_USED;
    if (!skip && !is_named(&read, ROLE_DURATION) && dialect->is_other_event &&
        dialect->is_other_event(line))
        return TRACE_OTHER_EVENT;

    bool has_fractions = false;
    skip = skip ? skip : read_durations(&read);
    skip = skip ? skip : read_times(&read, &has_fractions);
    skip = skip ? skip : read_verdicts(&read);
    char number[32];
    if (!skip)
        trace_upstreams_add(upstreams, label_of(&read, format, number), read.so_far.attempts,
                            read.so_far.durations.count, has_fractions);
    return skip;
}
