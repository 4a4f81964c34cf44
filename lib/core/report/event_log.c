/* Events as JSON lines. People store these, so fields may be added but never changed. */
#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/report/json.h"

/* A line has a name and either a trace id or a problem; the rest of it is short. */
static_assert(2 * JSON_TEXT_MAX * JSON_LONGEST_ESCAPE + 1024 <= WRITER_CAPACITY,
              "a line must reach the sink in one write");

struct ballast_event_log {
    ballast_sink sink;
    ballast_event_log_options options;

    _Atomic uint64_t lost;
    ballast_error first_loss; /* written once, by whoever lost the first line */
    atomic_bool first_loss_known;
};

void ballast_event_log_options_init(ballast_event_log_options *options)
{
    *options = (ballast_event_log_options){.kinds = UINT64_MAX, .epoch = BALLAST_AUTO};
}

ballast_event_log *ballast_event_log_new(ballast_sink sink,
                                         const ballast_event_log_options *options,
                                         ballast_error *error)
{
    if (!ballast_sink_check(sink, error))
        return NULL;
    ballast_event_log *log = calloc(1, sizeof *log);
    if (!log)
        return ballast_out_of_memory(error);
    log->sink = sink;
    if (options)
        log->options = *options;
    else
        ballast_event_log_options_init(&log->options);
    return log;
}

void ballast_event_log_free(ballast_event_log *log)
{
    free(log);
}

static ballast_time unix_time(const ballast_event_log *log, ballast_time instant)
{
    if (log->options.epoch != BALLAST_AUTO)
        return time_add(log->options.epoch, instant);
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    ballast_time unix_now = (ballast_time)wall.tv_sec * BALLAST_SECOND + (ballast_time)wall.tv_nsec;
    return time_sub(time_add(unix_now, instant), ballast_now());
}

static void write_trace_id(ballast_json *json, const ballast_event_log *log, void *trace)
{
    if (!trace || !log->options.trace_id)
        return;
    char id[BALLAST_TRACE_ID_SIZE] = "";
    log->options.trace_id(trace, id, sizeof id, log->options.user);
    id[sizeof id - 1] = '\0';
    if (*id)
        ballast_json_text(json, "trace_id", id);
}

static void write_attempt(ballast_json *json, const ballast_event *event)
{
    ballast_json_count(json, "attempt", event->attempt);
    if (event->hedge)
        ballast_json_bool(json, "hedge", true);
    if (event->injected)
        ballast_json_bool(json, "injected", true);
    ballast_json_text(json, "verdict", ballast_verdict_name(event->verdict));
    ballast_json_text(json, "cause", ballast_cause_name(event->cause));
    ballast_json_int(json, "status", event->code);
    if (event->queued_for > 0)
        ballast_json_duration(json, "queued_ms", event->queued_for);
}

static void write_details(ballast_json *json, const ballast_event *event)
{
    switch (event->kind) {
    case BALLAST_EVENT_ATTEMPT_ENDED:
        write_attempt(json, event);
        ballast_json_duration(json, "duration_ms", event->duration);
        break;
    case BALLAST_EVENT_RETRY_SCHEDULED:
        write_attempt(json, event);
        ballast_json_duration(json, "wait_ms", event->duration);
        break;
    case BALLAST_EVENT_GAVE_UP:
    case BALLAST_EVENT_REFUSED:
    case BALLAST_EVENT_FALLBACK_USED:
        write_attempt(json, event);
        ballast_json_text(json, "reason", ballast_reason_name(event->reason));
        if (event->scope != BALLAST_SCOPE_DEPENDENCY)
            ballast_json_text(json, "scope", ballast_scope_name(event->scope));
        ballast_json_duration(json, "elapsed_ms", event->duration);
        break;
    case BALLAST_EVENT_CERTIFICATE_ERROR:
        write_attempt(json, event);
        break;
    case BALLAST_EVENT_BREAKER_CHANGED:
    case BALLAST_EVENT_ROUTE_CHANGED:
        ballast_json_text(json, "from", ballast_breaker_state_name(event->breaker.from));
        ballast_json_text(json, "to", ballast_breaker_state_name(event->breaker.to));
        ballast_json_text(json, "trip", ballast_trip_name(event->breaker.trip));
        break;
    case BALLAST_EVENT_ALERT_CHANGED:
        ballast_json_alert(json, &event->alert);
        break;
    case BALLAST_EVENT_LIMIT_CHANGED:
        ballast_json_limit(json, &event->concurrency);
        ballast_json_count(json, "in_flight", event->concurrency.in_flight);
        ballast_json_count(json, "queued", event->concurrency.queued);
        break;
    case BALLAST_EVENT_OBSERVED:
        ballast_json_text(json, "would", ballast_would_name(event->would));
        if (event->duration > 0)
            ballast_json_duration(json, "ms", event->duration);
        break;
    case BALLAST_EVENT_RELOADED:
        ballast_json_bool(json, "ok", !event->problem);
        break;
    }
}

static bool write_line(const ballast_event_log *log, const ballast_event *event,
                       ballast_error *error)
{
    /* An attempt is dated by its start, so that a recording shows when requests were sent. */
    bool attempt = event->kind == BALLAST_EVENT_ATTEMPT_ENDED;
    ballast_time time = unix_time(log, time_sub(event->time, attempt ? event->duration : 0));

    ballast_json json;
    ballast_json_begin(&json, log->sink);
    ballast_json_time(&json, "time", time);
    ballast_json_text(&json, "event", ballast_event_name(event->kind));
    if (event->dependency)
        ballast_json_text(&json, "dependency", event->dependency);
    if (event->tenant)
        ballast_json_text(&json, "tenant", event->tenant);
    if (event->route_id)
        ballast_json_text(&json, "route_id", ballast_route_id_text(event->route_id).text);
    if (event->route)
        ballast_json_text(&json, "route", event->route);
    write_details(&json, event);
    if (event->problem)
        ballast_json_text(&json, "problem", event->problem);
    else
        write_trace_id(&json, log, event->trace);
    return ballast_json_end(&json, error);
}

void ballast_event_log_write(const ballast_event *event, void *log)
{
    ballast_event_log *self = log;
    if ((unsigned)event->kind >= 64 || !(self->options.kinds & BALLAST_EVENT_BIT(event->kind)))
        return;
    int callers_errno = errno; /* it may be about to read what its attempt left there */
    /* A program may have made the event itself, as large as its own header said. */
    ballast_event whole = {0};
    bool sized = event->size > offsetof(ballast_event, concurrency) && event->size <= sizeof whole;
    memcpy(&whole, event, sized ? event->size : offsetof(ballast_event, concurrency));
    ballast_error error;
    if (!write_line(self, &whole, &error) && atomic_fetch_add(&self->lost, 1) == 0) {
        self->first_loss = error;
        atomic_store(&self->first_loss_known, true);
    }
    errno = callers_errno;
}

bool ballast_event_log_check(ballast_event_log *log, ballast_error *error)
{
    uint64_t lost = atomic_load(&log->lost);
    if (lost == 0)
        return true;
    const char *why =
        atomic_load(&log->first_loss_known) ? log->first_loss.message : "cannot write";
    return FAIL(error, BALLAST_ERROR_IO, "%" PRIu64 " %s lost: %s", lost,
                lost == 1 ? "event was" : "events were", why);
}
