/* Which statuses are retried, for which requests, and after how long. */
#include "http/rig.h"

#define OK            \
    {                 \
        .status = 200 \
    }
#define STATUS(code)     \
    {                    \
        .status = (code) \
    }
#define DROP               \
    {                      \
        .then = THEN_CLOSE \
    }
#define WAIT(code)                                        \
    {                                                     \
        .status = (code), .headers = "Retry-After: 1\r\n" \
    }
#define SAYS(code, line)                         \
    {                                            \
        .status = (code), .headers = line "\r\n" \
    }
#define NO "X-Should-Retry: false"
#define YES "x-should-retry: True"
#define SHED "Ballast-Unprocessed: true"
#define KEY "Idempotency-Key: 1"

/* clang-format off */
static const struct {
    const char *method, *header, *settings;
    fault_step script[FAULT_SCRIPT_MAX];
    const char *ending;
    unsigned requests;
    const char *verdict, *delivery;
} cases[] = {
    {"POST", KEY, "", {DROP, STATUS(409), STATUS(409), OK}, "ok", 4, "success", "answered"},
    {"PUT", KEY, "", {STATUS(504), STATUS(409)}, "failed retries_exhausted status", 5, "throttled", "maybe_sent"},
    {"POST", KEY, "", {STATUS(409), OK}, "failed rejected status", 1, "rejected", "answered"},
    {"POST", KEY, "", {STATUS(429), STATUS(409), OK}, "failed rejected status", 2, "rejected", "answered"},
    {"PUT", NULL, "", {DROP, STATUS(409), OK}, "failed rejected status", 2, "rejected", "maybe_sent"},

    {"GET", NULL, "", {WAIT(403), OK}, "ok", 2, "success", "answered"},
    {"POST", NULL, "", {WAIT(403), OK}, "failed not_repeatable status", 1, "throttled", "answered"},
    {"GET", NULL, "", {WAIT(404), OK}, "failed rejected status", 1, "rejected", "answered"},

    {"POST", NULL, "", {STATUS(421), STATUS(425), OK}, "ok", 3, "success", "answered"},
    {"POST", NULL, "breaker_failures=1", {STATUS(421)}, "failed retries_exhausted status", 5, "throttled", "answered"},
    {"POST", NULL, "", {STATUS(425), DROP, OK}, "failed not_repeatable connection_lost", 2, "transient", "maybe_sent"},

    {"POST", NULL, "unprocessed_statuses=429,503", {STATUS(429), STATUS(503), OK}, "ok", 3, "success", "answered"},
    {"POST", NULL, "unprocessed_statuses=429", {STATUS(429), STATUS(503), OK}, "failed not_repeatable status", 2, "transient", "answered"},
    {"POST", NULL, "unprocessed_statuses=429", {WAIT(403), OK}, "failed not_repeatable status", 1, "throttled", "answered"},
    {"POST", NULL, "unprocessed_statuses=400", {STATUS(400), OK}, "failed rejected status", 1, "rejected", "answered"},
    {"POST", NULL, "unprocessed_statuses=429", {{.raw = "HTTP/1.1 429 No\r\nContent-Length: 9\r\n\r\n", .then = THEN_CLOSE}, OK},
     "failed not_repeatable connection_lost", 1, "transient", "maybe_sent"},

    {"GET", NULL, "retry_statuses=409,501", {STATUS(501), STATUS(409)}, "failed retries_exhausted status", 5, "throttled", "answered"},
    {"GET", NULL, "retry_statuses=501", {STATUS(501)}, "failed retries_exhausted status", 5, "transient", "answered"},
    {"POST", NULL, "retry_statuses=409", {STATUS(409), OK}, "failed not_repeatable status", 1, "throttled", "answered"},
    {"POST", NULL, "retry_statuses=409 unprocessed_statuses=409", {STATUS(409), OK}, "ok", 2, "success", "answered"},
    {"GET", NULL, "retry_statuses=409 fallback_body=x", {STATUS(503), OK}, "degraded not_repeatable status", 1, "transient", "answered"},
    {"GET", NULL, "retry_statuses=none", {DROP, STATUS(429), OK}, "failed not_repeatable status", 2, "throttled", "maybe_sent"},
    {"GET", NULL, "retry_statuses=none", {WAIT(403), OK}, "failed not_repeatable status", 1, "throttled", "answered"},
    {"GET", NULL, "retry_statuses=none", {STATUS(421), OK}, "failed rejected status", 1, "rejected", "answered"},

    {"GET", NULL, "", {STATUS(503), SAYS(503, NO), OK}, "failed told_not_to_retry status", 2, "transient", "answered"},
    {"GET", NULL, "fallback_body=x", {SAYS(429, NO), OK}, "degraded told_not_to_retry status", 1, "throttled", "answered"},
    {"GET", NULL, "", {SAYS(404, NO), OK}, "failed rejected status", 1, "rejected", "answered"},
    {"GET", NULL, "", {SAYS(200, NO)}, "ok", 1, "success", "answered"},
    {"GET", NULL, "", {SAYS(503, "X-Should-Retry: falsely"), OK}, "ok", 2, "success", "answered"},
    {"GET", NULL, "", {SAYS(409, YES), SAYS(501, YES), SAYS(200, YES)}, "ok", 3, "success", "answered"},
    {"GET", NULL, "retry_statuses=503", {SAYS(409, YES), OK}, "failed rejected status", 1, "rejected", "answered"},
    {"POST", NULL, "", {SAYS(503, YES), OK}, "failed not_repeatable status", 1, "transient", "answered"},
    {"POST", KEY, "", {SAYS(400, YES), OK}, "ok", 2, "success", "answered"},

    {"POST", NULL, "", {SAYS(503, SHED), OK}, "failed not_repeatable status", 1, "throttled", "answered"},
    {"POST", KEY, "", {SAYS(503, SHED), SAYS(429, SHED), OK}, "ok", 3, "success", "answered"},
    {"GET", NULL, "breaker_failures=1", {SAYS(503, SHED)}, "failed retries_exhausted status", 5, "throttled", "answered"},
    {"POST", NULL, "", {SAYS(504, SHED), OK}, "failed not_repeatable status", 1, "transient", "maybe_sent"},
};
/* clang-format on */

BOTH_WAYS_EACH(a_status_is_retried_only_if_that_is_wanted_and_safe, cases)
{
    rig *test = rig_serve(_i, fault_server_start(cases[ROW].script), cases[ROW].settings);
    ballast_http_request request = request_for(cases[ROW].method, "/");
    request.headers = HEADERS(cases[ROW].header);
    const ballast_http_response *response = rig_send(test, &request);
    ck_assert_ending(response, cases[ROW].ending);
    ck_assert_uint_eq(fault_server_count(test->server), cases[ROW].requests);
    ck_assert_str_eq(ballast_verdict_name(response->result.verdict), cases[ROW].verdict);
    ck_assert_str_eq(ballast_delivery_name(response->delivery), cases[ROW].delivery);
    rig_close(test);
}

BOTH_WAYS(a_list_can_be_changed_and_the_message_names_it)
{
    rig *test = rig_serve(_i, FAULT_SERVER(STATUS(503), STATUS(503), OK), "retry_statuses=429");
    ck_assert_str_eq(rig_get(test, "/")->message,
                     "got status 503; retry_statuses does not allow a retry");
    test->options.retry_statuses = " 429, 503.0 ";
    ck_assert(ballast_http_update(test->client, &test->options, NULL));
    ck_assert_ending(rig_get(test, "/"), "ok");
    rig_close(test);
}

BOTH_WAYS(a_misdirected_request_goes_on_another_connection)
{
    rig *test = rig_serve(_i, FAULT_SERVER(STATUS(421), OK), "");
    ballast_http_request request = request_for("POST", "/");
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_uint_eq(fault_server_request(test->server, 1)->connection, 1);
    rig_close(test);
}

#define AT_2000000000 "Date: Wed, 18 May 2033 03:33:20 GMT\r\n"
#define NONE_LEFT "X-RateLimit-Remaining: 0\r\n"
#define NO_WAIT BALLAST_OFF

/* clang-format off */
static const struct {
    int status;
    const char *headers;
    ballast_time wait;
} waits[] = {
    {429, "retry-after-ms: 3500\r\n", 3500 * MS},
    {503, "Retry-After: 4\r\nx-ms-retry-after-ms: 3500.5\r\n", 3500500 * (MS / 1000)},
    {429, "retry-after-ms: soon\r\nRetry-After: 4\r\n", 4 * SEC},
    {429, "Retry-After: 4\r\n" NONE_LEFT "X-RateLimit-Reset: 9\r\n", 4 * SEC},
    {403, "Retry-After: 0\r\n", 0},
    {403, "Retry-After: soon\r\n", NO_WAIT},

    {429, "RateLimit: \"default\";r=0;t=7\r\n", 7 * SEC},
    {429, "RateLimit: \"day\";r=5;t=900, \"a,t=99;\";r=0;t=2\r\nRateLimit: \"b\"; t=7; r=0\r\n", 7 * SEC},
    {403, "RateLimit: limit=10, remaining=0, reset=7\r\n", 7 * SEC},
    {429, "RateLimit: limit=10, remaining=3, reset=7\r\n", NO_WAIT},
    {429, "RateLimit-Remaining: 0\r\nRateLimit-Reset: 7\r\n", 7 * SEC},
    {429, "X-RateLimit-Reset: 7\r\n", 7 * SEC},
    {403, AT_2000000000 NONE_LEFT "X-RateLimit-Reset: 2000000007\r\n", 7 * SEC},
    {403, AT_2000000000 NONE_LEFT "X-RateLimit-Reset: 1999999999\r\n", 0},
    {429, AT_2000000000 NONE_LEFT "X-RateLimit-Reset: 2000000007500\r\n", 7500 * MS},
    {429, AT_2000000000 NONE_LEFT "X-RateLimit-Reset: Wed, 18 May 2033 03:33:27 GMT\r\n", 7 * SEC},
    {429, AT_2000000000 "x-rate-limit-remaining: 0.0\r\nx-rate-limit-reset: 2000000007\r\n", 7 * SEC},
    {429, NONE_LEFT "X-RateLimit-Reset-After: 1.25\r\n", 1250 * MS},
    {429, "x-ratelimit-remaining-requests: 9\r\nx-ratelimit-reset-requests: 6m0s\r\n"
          "x-ratelimit-remaining-tokens: 0\r\nx-ratelimit-reset-tokens: 1m2.5s\r\n", 62500 * MS},

    {403, "X-RateLimit-Remaining: 4999\r\nX-RateLimit-Reset: 7\r\n", NO_WAIT},
    {403, "X-RateLimit-Reset: 7\r\n", NO_WAIT},
    {429, "X-RateLimit-Remaining: 4999\r\nX-RateLimit-Reset: 7\r\n", NO_WAIT},
    {503, NONE_LEFT "X-RateLimit-Reset: 7\r\n", NO_WAIT},
    {429, NONE_LEFT "X-RateLimit-Reset: -7\r\n", NO_WAIT},
};
/* clang-format on */

BOTH_WAYS_EACH(a_wait_is_read_in_each_spelling, waits)
{
    fault_step reply = {.status = waits[ROW].status, .headers = waits[ROW].headers};
    rig *test = rig_serve(_i, FAULT_SERVER(reply), "max_retries=0");
    const ballast_result *result = &rig_get(test, "/")->result;
    bool given = waits[ROW].wait != NO_WAIT;
    ck_assert_uint_eq(result->retry_after, given ? waits[ROW].wait : 0);
    if (reply.status == 403)
        ck_assert_int_eq(result->verdict, given ? BALLAST_THROTTLED : BALLAST_REJECTED);
    rig_close(test);
}

BOTH_WAYS(one_retry_follows_the_wait)
{
    rig *test =
        rig_serve(_i, FAULT_SERVER({.status = 429, .headers = "retry-after-ms: 3500\r\n"}, OK), "");
    ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_uint_eq(fault_server_count(test->server), 2);
    ck_assert_uint_ge(test->last_wait, 3500 * MS);
    rig_close(test);
}
