/* `ballast tune` on a log that a real nginx wrote while proxying real trouble. */
#include <ballast/http_loop.h>
#include <stdlib.h>

#include "cli.h"
#include "support/fault_server.h"
#include "support/nginx.h"
#include "support/suite.h"

enum {
    PLAIN_CALLS = 120,
    /* Those, then two that fail over, two errors, a timeout, an abandoned one and a local one. */
    LINES = PLAIN_CALLS + 7
};

static fault_step serve(const fault_request *request, int socket, void *user)
{
    (void)socket;
    (void)user;
    if (strstr(request->head, "/hang"))
        return (fault_step){.then = THEN_HANG};
    return (fault_step){.status = strstr(request->head, "/error") ? 503 : 200, .delay_ms = 2};
}

static nginx start_proxy(int upstream)
{
    return nginx_start((nginx_options){
        .http =
            text("log_format trace escape=json '{\"msec\":\"$msec\",\"status\":\"$status\","
                 "\"request_time\":\"$request_time\",\"upstream_status\":\"$upstream_status\","
                 "\"upstream_response_time\":\"$upstream_response_time\",\"host\":\"$host\","
                 "\"agent\":\"$http_user_agent\"}';"
                 "upstream pair { server 127.0.0.1:%d max_fails=0; server 127.0.0.1:%d backup; }",
                 free_port(), upstream),
        .server =
            text("access_log access.log trace;"
                 "location / { proxy_pass http://127.0.0.1:%d; }"
                 "location /hang/cut { proxy_pass http://127.0.0.1:%d; proxy_read_timeout 1s; }"
                 "location /pair { proxy_pass http://pair; }"
                 "location /local { return 204; }",
                 upstream, upstream),
    });
}

static void get(ballast_http *client, const char *path, int times, int status)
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

static void drop(const ballast_http_response *response, void *user)
{
    (void)user;
    ballast_http_response_free(response);
}

static void walk_away(ballast_http *client, fault_server *upstream)
{
    size_t seen = fault_server_count(upstream);
    ballast_http_loop *loop = ballast_http_loop_new(NULL);
    ballast_http_request request;
    ballast_http_request_init(&request, "GET", "/hang");
    ck_assert(ballast_http_start(loop, client, &request, drop, NULL));
    AWAIT(ballast_http_loop_step(loop) && fault_server_count(upstream) > seen);
    ballast_http_loop_free(loop);
}

static size_t lines_logged(void)
{
    char *log = must(read_file(scratch("access.log"), NULL));
    size_t lines = 0;
    for (const char *at = log; *at; at++)
        lines += *at == '\n';
    free(log);
    return lines;
}

static void write_log(void)
{
    fault_server *upstream = fault_server_start_with(serve, NULL);
    nginx proxy = start_proxy(fault_server_port(upstream));
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_BATCH);
    policy.max_retries = 0;
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = proxy.url;
    ballast_guard *guard = ballast_guard_new("proxy", &policy, NULL);
    ballast_http *client = ballast_http_new(guard, &options, NULL);

    get(client, "/", PLAIN_CALLS / 2, 200);
    get(client, "/pair", 2, 200);
    get(client, "/error", 2, 503);
    get(client, "/hang/cut", 1, 504);
    get(client, "/local", 1, 204);
    walk_away(client, upstream);
    get(client, "/", PLAIN_CALLS / 2, 200);
    AWAIT(lines_logged() == LINES);

    ballast_http_free(client);
    ballast_guard_free(guard);
    nginx_stop(&proxy);
    fault_server_stop(upstream);
}

static json_int_t number_at(json_t *object, const char *outer, const char *inner)
{
    json_t *value = json_object_get(json_object_get(object, outer), inner);
    ck_assert_msg(json_is_number(value), "%s.%s is not a number", outer, inner);
    return (json_int_t)json_number_value(value);
}

TEST(tune_reads_what_nginx_wrote)
{
    write_log();
    const char *script = "cd \"$0\" && \"$BALLAST\" tune access.log --match host=127.0.0.1 "
                         "--user-wait 30s --json >tuned.json";
    process_run((const char *const[]){"sh", "-c", script, scratch(""), NULL});
    json_t *tuned = must(json_load_file(scratch("tuned.json"), 0, NULL));

    ck_assert_int_eq(number_at(tuned, "trace", "calls"), LINES - 1);
    ck_assert_int_eq(number_at(tuned, "trace", "attempts"), LINES - 1 + 2);
    ck_assert_int_eq(number_at(tuned, "trace", "answers"), PLAIN_CALLS + 2);
    ck_assert_int_eq(number_at(tuned, "trace", "failures"), 5);
    ck_assert_int_eq(number_at(tuned, "trace", "timed_out"), 1);
    ck_assert_int_eq(number_at(tuned, "trace", "abandoned"), 1);
    ck_assert_int_ge(number_at(tuned, "trace", "p50_ms"), 1);
    ck_assert_int_eq(number_at(json_object_get(tuned, "trace"), "skipped", "not_sent"), 1);
    ck_assert_int_eq(number_at(tuned, "settings", "total_timeout"), 10000);
    ck_assert_int_ge(number_at(tuned, "after", "ok"), LINES - 2);
    json_decref(tuned);
}
