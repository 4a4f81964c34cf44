/* The JSON status. */
#include <ballast/route.h>
#include <stdlib.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/report/guard_list.h"
#include "core/report/json.h"
#include "core/report/reading.h"

/* The metrics whose rows place them in `object`, which ends with its dot. */
static void write_metrics(ballast_json *json, const char *object, const ballast_reading *reading)
{
    size_t length = strlen(object);
    for (const ballast_metric *metric = ballast_metric_table; metric->name; metric++)
        if (metric->status && strncmp(metric->status, object, length) == 0)
            ballast_json_real(json, metric->status + length,
                              *ballast_reading_values(reading, metric));
}

static void write_next_probe(ballast_json *json, ballast_time next_probe, ballast_time now)
{
    ballast_json_duration(json, "next_probe_ms",
                          next_probe == BALLAST_OFF ? BALLAST_OFF : time_sub(next_probe, now));
}

static void write_breaker(ballast_json *json, const ballast_snapshot *snapshot,
                          const ballast_reading *reading)
{
    const ballast_breaker_status *breaker = &snapshot->breaker;
    ballast_json_open(json, "breaker");
    ballast_json_text(json, "state", ballast_breaker_state_name(breaker->state));
    ballast_json_text(json, "trip", ballast_trip_name(breaker->trip));
    ballast_json_bool(json, "forced", breaker->force != BALLAST_FORCE_OFF);
    write_next_probe(json, breaker->next_probe, snapshot->time);
    ballast_json_count(json, "streak", breaker->streak);
    write_metrics(json, "breaker.", reading);
    ballast_json_close(json);
}

static void write_concurrency(ballast_json *json, const ballast_snapshot *snapshot,
                              const ballast_reading *reading)
{
    ballast_json_open(json, "concurrency");
    ballast_json_limit(json, &snapshot->concurrency);
    write_metrics(json, "concurrency.", reading);
    ballast_json_count(json, "waited_ms", (uint64_t)(snapshot->queue_seconds * 1000));
    ballast_json_close(json);
}

static void write_last_failure(ballast_json *json, const ballast_snapshot *snapshot)
{
    if (snapshot->last_failure_cause == BALLAST_CAUSE_NONE) {
        ballast_json_text(json, "last_failure", NULL);
        return;
    }
    ballast_json_open(json, "last_failure");
    ballast_json_text(json, "cause", ballast_cause_name(snapshot->last_failure_cause));
    ballast_json_int(json, "status", snapshot->last_failure_code);
    ballast_json_duration(json, "ago_ms", time_sub(snapshot->time, snapshot->last_failure_time));
    ballast_json_close(json);
}

static void write_percentiles(ballast_json *json, const char *key, const ballast_latency *latency)
{
    ballast_json_open(json, key);
    ballast_json_duration(json, "p50", latency->p50);
    ballast_json_duration(json, "p99", latency->p99);
    ballast_json_duration(json, "p999", latency->p999);
    ballast_json_close(json);
}

static void write_window(ballast_json *json, const ballast_snapshot *snapshot,
                         const ballast_reading *reading)
{
    ballast_json_open(json, "window");
    ballast_json_count(json, "calls", snapshot->window_calls);
    ballast_json_real(json, "retry_rate", snapshot->retry_rate);
    ballast_json_real(json, "recovered_rate", snapshot->recovered_rate);
    ballast_json_real(json, "error_rate", snapshot->error_rate);
    write_percentiles(json, "call_ms", &snapshot->call_latency);
    write_percentiles(json, "attempt_ms", &snapshot->attempt_latency);
    write_metrics(json, "window.", reading);
    ballast_json_close(json);
}

static void write_totals(ballast_json *json, const ballast_snapshot *snapshot,
                         const ballast_reading *reading)
{
    ballast_json_open(json, "totals");
    ballast_json_count(json, "calls", snapshot->calls);
    ballast_json_count(json, "ok", snapshot->ok);
    ballast_json_count(json, "degraded", snapshot->degraded);
    ballast_json_count(json, "failed", snapshot->failed);
    ballast_json_count(json, "attempts", snapshot->attempts);
    write_metrics(json, "totals.", reading);
    ballast_json_count(json, "recovered", snapshot->recovered);
    ballast_json_close(json);
}

static void write_would(ballast_json *json, const ballast_snapshot *snapshot)
{
    ballast_json_open(json, "would");
    for (ballast_would would = 0; would < BALLAST_WOULD_KINDS; would++)
        ballast_json_count(json, ballast_would_name(would), snapshot->would[would]);
    ballast_json_close(json);
}

static const char *role_of(const ballast_endpoint_status *endpoint)
{
    if (endpoint->backup)
        return "backup";
    return endpoint->standby ? "standby" : "active";
}

static void write_endpoint(ballast_json *json, const ballast_endpoint_status *endpoint)
{
    ballast_json_open(json, endpoint->name);
    ballast_json_bool(json, "healthy", endpoint->healthy);
    ballast_json_text(json, "role", role_of(endpoint));
    ballast_json_real(json, "share", endpoint->share);
    ballast_json_real(json, "failure_rate", endpoint->failure_rate);
    ballast_json_duration(json, "latency_ms", endpoint->latency ? endpoint->latency : BALLAST_OFF);
    ballast_json_count(json, "in_flight", endpoint->in_flight);
    ballast_json_count(json, "attempts", endpoint->attempts);
    ballast_json_count(json, "failures", endpoint->failures);
    ballast_json_close(json);
}

static void write_endpoints(ballast_json *json, ballast_guard *guard)
{
    endpoint_list endpoints;
    if (ballast_writer_failed(&json->out) ||
        !ballast_endpoint_list_take(&endpoints, guard, &json->out.error) || !endpoints.items)
        return;
    ballast_json_open(json, "endpoints");
    for (size_t i = 0; i < endpoints.count; i++)
        write_endpoint(json, &endpoints.items[i]);
    ballast_json_close(json);
    free(endpoints.items);
}

static void write_open_routes(ballast_json *json, ballast_guard *guard,
                              const ballast_snapshot *snapshot)
{
    size_t room = snapshot->routes_open;
    if (room == 0 || ballast_writer_failed(&json->out))
        return;
    ballast_route_status *routes = calloc(room, sizeof *routes);
    if (!routes) {
        ballast_out_of_memory(&json->out.error);
        return;
    }
    size_t count = ballast_guard_open_routes(guard, routes, room);
    ballast_json_open(json, "open_routes");
    for (size_t i = 0; i < count && i < room; i++) {
        const ballast_breaker_status *breaker = &routes[i].breaker;
        ballast_json_open(json, ballast_route_id_text(routes[i].id).text);
        ballast_json_text(json, "name", *routes[i].name ? routes[i].name : NULL);
        ballast_json_text(json, "state", ballast_breaker_state_name(breaker->state));
        ballast_json_text(json, "trip", ballast_trip_name(breaker->trip));
        write_next_probe(json, breaker->next_probe, snapshot->time);
        ballast_json_close(json);
    }
    ballast_json_close(json);
    free(routes);
}

static void write_dependency(ballast_json *json, ballast_guard *guard)
{
    ballast_snapshot snapshot;
    ballast_reading reading;
    ballast_reading_take(&reading, guard, &snapshot);
    ballast_json_open(json, reading.dependency);
    ballast_json_open(json, "alert");
    ballast_json_alert(json, &snapshot.alert);
    ballast_json_close(json);
    ballast_json_bool(json, "observing", *reading.ballast_observing > 0);
    ballast_json_bool(json, "injecting", *reading.ballast_injecting > 0);
    write_breaker(json, &snapshot, &reading);
    write_concurrency(json, &snapshot, &reading);
    write_last_failure(json, &snapshot);
    ballast_json_duration(json, "paused_ms", time_sub(snapshot.paused_until, snapshot.time));
    write_window(json, &snapshot, &reading);
    write_totals(json, &snapshot, &reading);
    if (*reading.ballast_observing > 0)
        write_would(json, &snapshot);
    write_endpoints(json, guard);
    write_open_routes(json, guard, &snapshot);
    ballast_json_close(json);
}

static void write_reload(ballast_json *json, const ballast_reload_status *reload)
{
    if (!reload || reload->successes + reload->failures == 0) {
        ballast_json_text(json, "last_reload", NULL);
        return;
    }
    bool ok = reload->error.code == BALLAST_ERROR_NONE;
    ballast_json_open(json, "last_reload");
    ballast_json_bool(json, "ok", ok);
    ballast_json_text(json, "problem", ok ? NULL : reload->error.message);
    ballast_json_duration(json, "ago_ms", time_sub(ballast_now(), reload->time));
    ballast_json_close(json);
}

void ballast_reload_status_init(ballast_reload_status *status)
{
    *status = (ballast_reload_status){0};
}

static bool report(const guard_list *list, const ballast_reload_status *reload, ballast_sink sink,
                   ballast_error *error)
{
    if (!ballast_sink_check(sink, error) || !ballast_guard_list_check(list, error))
        return false;
    ballast_json json;
    ballast_json_begin(&json, sink);
    ballast_json_open(&json, "dependencies");
    for (size_t i = 0; i < list->count && !ballast_writer_failed(&json.out); i++) {
        ballast_guard *guard = ballast_guard_list_take(list, i, &json.out.error);
        if (guard)
            write_dependency(&json, guard);
        ballast_guard_free(guard);
    }
    ballast_json_close(&json);
    write_reload(&json, reload);
    return ballast_json_end(&json, error);
}

bool ballast_report_status(ballast_guard *const *guards, size_t count,
                           const ballast_reload_status *reload, ballast_sink sink,
                           ballast_error *error)
{
    return report(&(guard_list){.count = count, .guards = guards}, reload, sink, error);
}

bool ballast_report_status_by_name(const char *const *names, size_t count,
                                   ballast_guard_lookup_fn *lookup, void *user,
                                   const ballast_reload_status *reload, ballast_sink sink,
                                   ballast_error *error)
{
    guard_list list = {.count = count, .names = names, .lookup = lookup, .user = user};
    return report(&list, reload, sink, error);
}
