/*
 * A service that shows what its guard is doing. monitoring/ has the Prometheus settings, alert
 * rules and Grafana dashboard that go with it.
 *
 *   stand_in 8081 &
 *   monitored http://127.0.0.1:8081 8080
 *
 *   GET /stock     calls the dependency
 *   GET /metrics   Prometheus text
 *   GET /status    JSON, for a person
 *
 * For replicas, give several URLs in the one argument, with spaces between them.
 * Trouble is logged to standard output as JSON lines, with the request's X-Request-Id.
 */
#include <ballast/ballast.h>
#include <ballast/http.h>
#include <stdlib.h>
#include <string.h>

#include "service.h"

/* ballast_report_prometheus or ballast_report_status. */
typedef bool report_fn(ballast_guard *const *guards, size_t count,
                       const ballast_reload_status *reload, ballast_sink sink,
                       ballast_error *error);

static void serve_report(const service_request *request, ballast_guard *guard, report_fn *report,
                         const char *type)
{
    char *text = NULL;
    size_t size;
    ballast_error error = {.message = "out of memory"};
    FILE *memory = open_memstream(&text, &size);
    if (memory && report(&guard, 1, NULL, ballast_file_sink(memory), &error))
        service_reply(request, 200, type, text, NULL);
    else
        service_reply(request, 500, "text/plain", error.message, NULL);
    if (memory)
        fclose(memory);
    free(text);
}

static void serve_stock(const service_request *request, ballast_http *stock)
{
    ballast_http_request call;
    ballast_http_request_init(&call, "GET", "/items/42");
    call.trace = request->connection;
    const ballast_http_response *response = ballast_http_send(stock, &call);
    if (response->result.outcome == BALLAST_FAILED)
        service_reply(request, 502, "text/plain", response->message, NULL);
    else
        service_reply(request, 200, "application/json", response->reply.body, NULL);
    ballast_http_response_free(response);
}

static void route(const service_request *request, void *stock)
{
    ballast_guard *guard = ballast_http_guard(stock);
    if (strcmp(request->path, "/stock") == 0)
        serve_stock(request, stock);
    else if (strcmp(request->path, "/metrics") == 0)
        serve_report(request, guard, ballast_report_prometheus, BALLAST_PROMETHEUS_CONTENT_TYPE);
    else if (strcmp(request->path, "/status") == 0)
        serve_report(request, guard, ballast_report_status, "application/json");
    else
        service_reply(request, 404, "text/plain", "try /stock, /metrics or /status\n", NULL);
}

static void request_id(void *connection, char *id, size_t size, void *unused)
{
    (void)unused;
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "X-Request-Id");
    snprintf(id, size, "%s", header ? header : "");
}

static ballast_event_log *open_log(ballast_error *error)
{
    ballast_event_log_options options;
    ballast_event_log_options_init(&options);
    /* These two come with every call, on a good day and in an outage. Metrics count them. */
    options.kinds &= ~(BALLAST_EVENT_BIT(BALLAST_EVENT_ATTEMPT_ENDED) |
                       BALLAST_EVENT_BIT(BALLAST_EVENT_REFUSED));
    options.trace_id = request_id;
    return ballast_event_log_new(ballast_file_sink(stdout), &options, error);
}

static ballast_http *open_stock(const char *url, ballast_event_log *log, ballast_error *error)
{
    ballast_guard_options events;
    ballast_guard_options_init(&events);
    events.on_event = ballast_event_log_write;
    events.user = log;
    ballast_http_options http;
    ballast_http_options_init(&http);
    http.url = url;

    ballast_guard *guard = ballast_guard_new_with("stock", NULL, &events, error);
    ballast_http *stock = guard ? ballast_http_new(guard, &http, error) : NULL;
    ballast_guard_free(guard); /* the client keeps it */
    return stock;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: monitored STOCK_URL [PORT]\n");
        return 2;
    }
    ballast_error error;
    ballast_event_log *log = open_log(&error);
    ballast_http *stock = log ? open_stock(argv[1], log, &error) : NULL;
    bool served = stock && service_start(argv[2], route, stock);
    if (served) {
        service_wait();
        ballast_guard_shutdown(ballast_http_guard(stock));
        service_stop();
    }
    bool sound = stock && ballast_event_log_check(log, &error);
    if (!sound)
        fprintf(stderr, "%s\n", error.message);
    ballast_http_free(stock);
    ballast_event_log_free(log);
    return !served || !sound;
}
