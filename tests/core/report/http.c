/* What is reported of real HTTP calls. */
#include <ballast/http.h>
#include <ballast/registry.h>
#include <stdlib.h>
#include <string.h>

#include "reports.h"
#include "support/fault_server.h"
#include "support/nginx.h"
#include "support/property.h"

static char events[1 << 21];

typedef struct watched {
    ballast_buffer buffer;
    ballast_event_log *log;
    ballast_guard *guard;
    ballast_http *client;
    atomic_uint outcomes[3], attempts; /* as the callers saw them */
} watched;

static void watch(watched *self, const char *settings, const ballast_http_options *options)
{
    ballast_sink sink = ballast_buffer_sink(&self->buffer, events, sizeof events);
    self->log = ballast_event_log_new(sink, NULL, NULL);
    self->guard = logging_guard("stock", settings, NULL, self->log);
    ballast_error error = {0};
    self->client = ballast_http_new(self->guard, options, &error);
    ck_assert_msg(self->client, "%s", error.message);
}

static void stop_watching(watched *self)
{
    ck_assert(ballast_event_log_check(self->log, NULL));
    ballast_http_free(self->client);
    ballast_guard_free(self->guard);
    ballast_event_log_free(self->log);
}

/* Counting. */

enum {
    THREADS = 8,
    CALLS_EACH = 100
};

static fault_step misbehave(const fault_request *request, int socket, void *unused)
{
    (void)socket;
    (void)unused;
    static const fault_step steps[] = {
        {.status = 200},
        {.status = 503},
        {.status = 200},
        {.then = THEN_RESET},
        {.status = 429},
        {.status = 404},
        {.then = THEN_CLOSE},
        {.status = 200},
        {.raw = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut", .then = THEN_CLOSE},
        {.raw = "not HTTP\r\n\r\n", .then = THEN_CLOSE},
        {.status = 200},
    };
    return steps[request->index % COUNT_OF(steps)];
}

static void call_and_scrape(unsigned thread, void *user)
{
    (void)thread;
    watched *self = user;
    for (int i = 0; i < CALLS_EACH; i++) {
        ballast_http_request request;
        ballast_http_request_init(&request, i % 4 ? "GET" : "POST", "/");
        const ballast_http_response *response = ballast_http_send(self->client, &request);
        self->outcomes[response->result.outcome]++;
        self->attempts += response->result.attempts;
        ballast_http_response_free(response);
        if (i % 25 == 0)
            free(report_of(ballast_report_prometheus, &self->guard, 1, NULL));
    }
}

TEST(attempts_equal_requests_and_outcomes_sum_to_calls)
{
    fault_server *server = fault_server_start_with(misbehave, NULL);
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = fault_server_url(server);
    options.fallback_body = "{}";
    watched run = {0};
    watch(&run, "max_retries=1 base_delay=1ms connect_timeout=30s attempt_timeout=30s", &options);
    on_threads(THREADS, call_and_scrape, &run);

    size_t requests = fault_server_count(server);
    size_t calls = (size_t)THREADS * CALLS_EACH;
    ck_assert_uint_gt(requests, calls);
    ck_assert_uint_eq(run.attempts, requests);
    ck_assert_uint_eq(occurrences(events, "\"attempt_ended\""), requests);

    char *metrics = report_of(ballast_report_prometheus, &run.guard, 1, NULL);
    ck_assert_double_eq(sum_of(metrics, "ballast_attempts_total"), requests);
    ck_assert_double_eq(sum_of(metrics, "ballast_attempt_duration_seconds_count"), requests);
    ck_assert_double_eq(sum_of(metrics, "ballast_retries_total"), requests - calls);
    ck_assert_double_eq(sum_of(metrics, "ballast_calls_total"), calls);
    ck_assert_double_eq(sum_of(metrics, "ballast_call_duration_seconds_count"), calls);
    for (ballast_outcome outcome = 0; outcome <= BALLAST_FAILED; outcome++) {
        const char *series = text("ballast_calls_total{dependency=\"stock\",outcome=\"%s\"",
                                  ballast_outcome_name(outcome));
        ck_assert_uint_gt(run.outcomes[outcome], 0);
        ck_assert_double_eq(sum_of(metrics, series), run.outcomes[outcome]);
    }
    free(metrics);
    stop_watching(&run);
    fault_server_stop(server);
}

/* Secrets. */

#define SECRET "hunter2"

static void expect_discreet(const char *said)
{
    static const char *const private[] = {SECRET, "aHVudGVyMj" /* its base64 */, "127.0.0.1"};
    ck_assert_str_ne(said, "");
    for (size_t i = 0; i < COUNT_OF(private); i++)
        ck_assert_msg(!strstr(said, private[i]), "%s is in: %.1000s", private[i], said);
}

static void expect_all_discreet(watched *run, const ballast_http_response *response)
{
    expect_discreet(response->message);
    expect_discreet(events);
    report_fn *const reports[] = {ballast_report_prometheus, ballast_report_status};
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        char *said = report_of(reports[i], &run->guard, 1, NULL);
        expect_discreet(said);
        free(said);
    }
}

static const char *secret_url(const char *scheme, int port)
{
    return text("%s://" SECRET ":" SECRET "@127.0.0.1:%d/" SECRET, scheme, port);
}

static const struct {
    const char *cause;
    fault_step reply;
    const char *header, *url;
    bool nobody_listens, through_proxy;
} failures[] = {
    {"status", .reply = {.raw = "HTTP/1.1 500 " SECRET "\r\nSet-Cookie: " SECRET
                                "\r\nRetry-After: " SECRET "\r\nContent-Length: 7\r\n\r\n" SECRET}},
    {"status", .reply = {401, .headers = "WWW-Authenticate: " SECRET "\r\n", .body = SECRET}},
    {"redirect", .reply = {307, .headers = "Location: /" SECRET "\r\n"}},
    {"redirect", .reply = {307, .headers = "Location: " SECRET "://127.0.0.1/" SECRET "\r\n"}},
    {"protocol", .reply = {.raw = SECRET "\r\n\r\n", .then = THEN_CLOSE}},
    {"protocol",
     .reply = {200, .headers = "Content-Encoding: gzip, " SECRET "\r\n", .body = SECRET}},
    {"too_large", .reply = {200, .body = SECRET, .headers = "X-Large: " SECRET "\r\n"}},
    {"connection_lost", .reply = {.then = THEN_RESET}},
    {"timeout", .reply = {.then = THEN_HANG}},
    {"connect", .nobody_listens = true},
    {"connect", .nobody_listens = true, .through_proxy = true},
    {"invalid", .header = "X-Key: " SECRET "\r\nX-Other: " SECRET},
    {"invalid", .header = "Bearer " SECRET},
    {"invalid", .url = "http://" SECRET "@127.0.0.1:99999/" SECRET},
    {"invalid", .url = "/../outside?key=" SECRET},
};

TEST_EACH(nothing_that_a_call_carries_is_reported, failures)
{
    fault_server *server = FAULT_SERVER(failures[_i].reply);
    int port = failures[_i].nobody_listens ? free_port() : fault_server_port(server);
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = secret_url("http", port);
    options.proxy = failures[_i].through_proxy ? secret_url("http", port) : NULL;
    options.max_response = strcmp(failures[_i].cause, "too_large") ? options.max_response : 3;
    bool hangs = failures[_i].reply.then == THEN_HANG;
    watched run = {0};
    watch(&run,
          text("max_retries=1 base_delay=1ms connect_timeout=30s attempt_timeout=%s",
               hangs ? "50ms" : "30s"),
          &options);

    ballast_http_request request;
    ballast_http_request_init(&request, "PUT", failures[_i].url ? failures[_i].url : "/?k=" SECRET);
    request.headers = (const char *[]){"Cookie: " SECRET, failures[_i].header, NULL};
    request.body = SECRET;
    request.body_size = strlen(SECRET);
    const ballast_http_response *response = ballast_http_send(run.client, &request);
    ck_assert_str_eq(ballast_cause_name(response->result.cause), failures[_i].cause);
    if (failures[_i].reply.status)
        ck_assert_contains(fault_server_request(server, 0)->head, "aHVudGVyMj");

    expect_all_discreet(&run, response);
    ballast_http_response_free(response);
    stop_watching(&run);
    fault_server_stop(server);
}

TEST(a_bad_certificate_is_reported_without_the_address)
{
    make_certificate("authority", NULL, NULL);
    make_certificate("server", "authority", "DNS:" SECRET ".invalid");
    nginx server = nginx_start((nginx_options){.certificate = "server"});
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = secret_url("https", server.port);
    options.ca_file = scratch("authority.pem");
    watched run = {0};
    watch(&run, "connect_timeout=30s attempt_timeout=30s", &options);

    const ballast_http_response *response = ballast_http_get(run.client, "/?k=" SECRET);
    ck_assert_contains(events, "\"event\":\"certificate_error\"");
    expect_all_discreet(&run, response);
    ballast_http_response_free(response);
    stop_watching(&run);
    nginx_stop(&server);
}

static const struct {
    const char *key, *value;
} bad_options[] = {
    {"url", "http://me:" SECRET "@127.0.0.1:99999/"},
    {"url", "ftp://me:" SECRET "@127.0.0.1/"},
    {"url", "http://127.0.0.1/a b?key=" SECRET},
    {"proxy", "http://me:" SECRET "@127.0.0.1:99999"},
};

TEST_EACH(an_error_in_the_options_quotes_no_url, bad_options)
{
    ballast_guard *guard = ballast_guard_new("stock", NULL, NULL);
    ballast_http_options options;
    ballast_http_options_init(&options);
    ballast_error error = {0};
    ck_assert(
        !ballast_http_options_set(&options, bad_options[_i].key, bad_options[_i].value, &error) ||
        !ballast_http_new(guard, &options, &error));
    ck_assert_contains(error.message, bad_options[_i].key);
    expect_discreet(error.message);
    ballast_guard_free(guard);
}

static const char *const bad_settings[] = {
    "url: http://me:" SECRET "@127.0.0.1:99999/",
    "urll: http://me:" SECRET "@127.0.0.1/",
    "url:http://me:" SECRET "@127.0.0.1/",
    "url: \"http://me:" SECRET "@127.0.0.1/",
    "proxy: http://me:" SECRET "@127.0.0.1:99999",
    "rate_store: rediz://:" SECRET "@127.0.0.1:99999",
    "rate_limit: redis://:" SECRET "@127.0.0.1:99999",
};

TEST_EACH(a_refused_reload_is_reported_without_its_urls, bad_settings)
{
    const char *path = scratch("deps.yaml");
    const char *good = "dependencies:\n  stock:\n    max_retries: 1\n";
    write_file(path, good, strlen(good));
    ballast_buffer buffer;
    ballast_sink sink = ballast_buffer_sink(&buffer, events, sizeof events);
    ballast_registry_options options;
    ballast_registry_options_init(&options);
    options.on_event = ballast_event_log_write;
    options.user = ballast_event_log_new(sink, NULL, NULL);
    ballast_registry *registry = must(ballast_registry_open(path, &options, NULL));

    const char *bad = text("%s    %s\n", good, bad_settings[_i]);
    write_file(path, bad, strlen(bad));
    ck_assert(!ballast_registry_reload(registry, NULL));
    ck_assert(ballast_registry_status(registry, sink, NULL));
    ck_assert(ballast_registry_prometheus(registry, sink, NULL));
    ck_assert_uint_eq(occurrences(events, "\"ok\":false,\"problem\":\""), 2);
    ck_assert_contains(events, "\nballast_reload_failing 1\n");
    expect_discreet(events);
    ballast_registry_free(registry);
    ballast_event_log_free(options.user);
}
