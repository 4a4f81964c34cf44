/* The same trouble for each real proxy, and what the command makes of the proxy's log. */
#ifndef BALLAST_TESTS_TRAFFIC_H
#define BALLAST_TESTS_TRAFFIC_H

#include <ballast/http_loop.h>
#include <jansson.h>
#include <stdlib.h>

#include "support/fault_server.h"
#include "support/process.h"
#include "support/suite.h"

enum {
    PLAIN_CALLS = 120,
    /* Those, then two that fail over, two errors, a timeout, an abandoned one and a local one. */
    LINES = PLAIN_CALLS + 7,
    CUT_OFF_MS = 300,
};

static inline fault_step serve(const fault_request *request, int socket, void *user)
{
    (void)socket;
    (void)user;
    if (strstr(request->head, "/hang"))
        return (fault_step){.then = THEN_HANG};
    return (fault_step){.status = strstr(request->head, "/error") ? 503 : 200, .delay_ms = 2};
}

static inline void get(ballast_http *client, const char *path, int times, int status)
{
    static const char *const headers[] = {"User-Agent: \"quoted\" and not UTF-8: \xff", NULL};
    ballast_http_request request;
    ballast_http_request_init(&request, "GET", path);
    request.headers = headers;
    for (int i = 0; i < times; i++) {
        const ballast_http_response *response = ballast_http_send(client, &request);
        ck_assert_int_eq(response->last.status, status);
        ballast_http_response_free(response);
    }
}

static inline void drop(const ballast_http_response *response, void *user)
{
    (void)user;
    ballast_http_response_free(response);
}

static inline void walk_away(ballast_http *client, fault_server *upstream)
{
    size_t seen = fault_server_count(upstream);
    ballast_http_loop *loop = ballast_http_loop_new(NULL);
    ballast_http_request request;
    ballast_http_request_init(&request, "GET", "/hang");
    ck_assert(ballast_http_start(loop, client, &request, drop, NULL));
    AWAIT(ballast_http_loop_step(loop) && fault_server_count(upstream) > seen);
    ballast_http_loop_free(loop);
}

static inline size_t lines_in(const char *name, const char *mark)
{
    char *log = must(read_file(scratch(name), NULL));
    size_t lines = 0;
    for (const char *at = log; (at = strstr(at, mark)); at++)
        lines++;
    free(log);
    return lines;
}

/*
 * The proxy must fail over on /pair, give up on /hang/cut after CUT_OFF_MS, and refuse /local
 * itself. It sends the rest to `upstream`.
 */
static inline void send_traffic(const char *url, fault_server *upstream)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_BATCH);
    policy.max_retries = 0;
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = url;
    ballast_guard *guard = ballast_guard_new("proxy", &policy, NULL);
    ballast_http *client = ballast_http_new(guard, &options, NULL);

    get(client, "/", PLAIN_CALLS / 2, 200);
    get(client, "/pair", 2, 200);
    get(client, "/error", 2, 503);
    get(client, "/hang/cut", 1, 504);
    get(client, "/local", 1, 403);
    walk_away(client, upstream);
    get(client, "/", PLAIN_CALLS / 2, 200);
    ballast_http_free(client);
    ballast_guard_free(guard);
}

/* What `ballast WORDS --json` prints in the scratch folder. */
static inline json_t *ask(const char *words)
{
    const char *script = text("cd \"$0\" && \"$BALLAST\" %s --json >answer.json 2>errors", words);
    process_run((const char *const[]){"sh", "-c", script, scratch(""), NULL});
    return must(json_load_file(scratch("answer.json"), 0, NULL));
}

static inline json_int_t number_at(json_t *object, const char *outer, const char *inner)
{
    json_t *value = json_object_get(json_object_get(object, outer), inner);
    ck_assert_msg(json_is_number(value), "%s.%s is not a number", outer, inner);
    return (json_int_t)json_number_value(value);
}

/* `retries` is how many of the proxy's own its log shows. */
static inline void check_trace(json_t *answer, const char *format, int retries)
{
    json_t *trace = json_object_get(answer, "trace");
    ck_assert_str_eq(json_string_value(json_object_get(trace, "format")), format);
    ck_assert_int_eq(number_at(answer, "trace", "calls"), LINES - 1);
    ck_assert_int_eq(number_at(answer, "trace", "attempts"), LINES - 1 + retries);
    ck_assert_int_eq(number_at(answer, "trace", "answers"), PLAIN_CALLS + 2);
    ck_assert_int_eq(number_at(answer, "trace", "failures"), 3 + retries);
    ck_assert_int_eq(number_at(answer, "trace", "timed_out"), 1);
    ck_assert_int_eq(number_at(answer, "trace", "abandoned"), 1);
    ck_assert_int_ge(number_at(answer, "trace", "p50_ms"), 1);
    ck_assert_int_lt(number_at(answer, "trace", "p50_ms"), 1000);
    ck_assert_int_eq(number_at(trace, "skipped", "not_sent"), 1);
}

static inline void check_log(const char *words, const char *format, int retries)
{
    json_t *answer = ask(text("simulate --trace %s", words));
    check_trace(answer, format, retries);
    json_decref(answer);
}

#endif
