/* The breaker and the alerts blame only the dependency: real calls, on the real clock. */
#include <sys/socket.h>
#include <unistd.h>

#include "http/rig.h"
#include "support/property.h"

typedef struct burst {
    rig *test;
    ballast_time allowed;
} burst;

static ballast_http_request hurried_get(ballast_time allowed)
{
    ballast_http_request request = request_for("GET", "/");
    request.deadline = time_add(ballast_now(), allowed);
    return request;
}

static void send_one(unsigned index, void *user)
{
    (void)index;
    const burst *calls = user;
    ballast_http_request request = hurried_get(calls->allowed);
    ballast_http_response_free(ballast_http_send(calls->test->client, &request));
}

static void discard(const ballast_http_response *response, void *user)
{
    (void)user;
    ballast_http_response_free(response);
}

/* Makes that many calls at once, and returns the guard's figures when all have ended. */
static ballast_snapshot send_burst(rig *test, unsigned count, ballast_time allowed)
{
    if (test->loop) {
        ballast_http_request request = hurried_get(allowed);
        for (unsigned i = 0; i < count; i++)
            ballast_http_start(test->loop, test->client, &request, discard, NULL);
        ballast_http_loop_run(test->loop);
    } else {
        on_threads(count, send_one, &(burst){test, allowed});
    }
    ballast_snapshot seen;
    ballast_guard_snapshot(test->guard, &seen);
    return seen;
}

static fault_step shed_a_tenth(const fault_request *request, int socket, void *user)
{
    (void)socket, (void)user;
    bool shed = request->index % 10 == 0;
    return shed ? (fault_step){.status = 503} : (fault_step){.status = 200, .delay_ms = 300};
}

BOTH_WAYS(quick_failures_ahead_of_slow_successes_do_not_open_the_breaker)
{
    rig *test = rig_serve(_i, fault_server_start_with(shed_a_tenth, NULL), "clock=real");
    ballast_snapshot seen = send_burst(test, 64, BALLAST_OFF);
    ck_assert_uint_eq(seen.ok, 64);
    ck_assert_uint_ge(seen.retries, 7);
    ck_assert_uint_eq(seen.breaker_openings, 0);
    rig_close(test);
}

/* One failure that counted would open it. */
#define STRICT "clock=real breaker_failures=1 breaker_silence=0s window_min_calls=1"

static void assert_hurried_callers_leave_no_mark(rig *test)
{
    ballast_snapshot seen = {0};
    for (int i = 0; i < 5; i++)
        seen = send_burst(test, 4, 10 * MS);
    ck_assert_uint_gt(seen.failed, 0);
    ck_assert_uint_eq(seen.errors, 0);
    ck_assert_uint_eq(seen.breaker_openings, 0);
    ck_assert_int_eq(seen.alert.level, BALLAST_ALERT_NONE);
}

BOTH_WAYS(hurried_callers_do_not_blame_a_healthy_server_cold_or_warm)
{
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 200, .delay_ms = 50}), STRICT);
    assert_hurried_callers_leave_no_mark(test);
    ck_assert_ending(rig_get(test, "/"), "ok");
    assert_hurried_callers_leave_no_mark(test);
    rig_close(test);
}

static const char *const schemes[] = {"http", "https"};

/* The kernel takes the connection and nobody reads it, so a reply or a handshake hangs. */
BOTH_WAYS_EACH(a_hang_opens_the_breaker_once_callers_allow_800_ms, schemes)
{
    int port = 0;
    int listener = bind_loopback(&port);
    ck_assert_int_eq(listen(listener, 64), 0);
    rig *test = rig_open(_i, text("%s://127.0.0.1:%d", schemes[ROW], port), STRICT);
    assert_hurried_callers_leave_no_mark(test);

    /* A busy machine may take so much of the 800 ms that a try is excused. */
    AWAIT(send_burst(test, 1, 800 * MS).breaker_openings > 0);
    ballast_snapshot seen;
    ballast_guard_snapshot(test->guard, &seen);
    ck_assert_uint_eq(seen.errors, 1);
    ck_assert_int_eq(seen.alert.level, BALLAST_ALERT_RED);
    rig_close(test);
    close(listener);
}

/* Sends a byte every 10 ms, or only the first. */
static fault_step trickle(const fault_request *request, int socket, void *goes_on)
{
    (void)request;
    static const char start[] = "HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\nx";
    fault_send(socket, start, strlen(start));
    for (int i = 0; goes_on && i < 900 && fault_send(socket, "x", 1); i++)
        sleep_for(10 * MS);
    return (fault_step){.then = THEN_HANG};
}

static ballast_flow swallow(const ballast_http_reply *head, const void *bytes, size_t size,
                            void *user)
{
    (void)head, (void)bytes, (void)size, (void)user;
    return BALLAST_FLOW_OK;
}

static ballast_snapshot stream_for(rig *test, ballast_time allowed)
{
    ballast_http_request request = hurried_get(allowed);
    request.sink.write = swallow;
    rig_send(test, &request);
    ballast_snapshot seen;
    ballast_guard_snapshot(test->guard, &seen);
    return seen;
}

BOTH_WAYS(a_stream_that_outlasts_its_call_is_no_fault)
{
    rig *test = rig_serve(_i, fault_server_start_with(trickle, &(bool){true}), STRICT);
    ballast_snapshot seen = stream_for(test, 900 * MS);
    ck_assert_int_eq(test->response->result.cause, BALLAST_CAUSE_TIMEOUT);
    ck_assert_uint_eq(seen.attempts, 1);
    ck_assert_uint_eq(seen.errors, 0);
    ck_assert_uint_eq(seen.breaker_openings, 0);
    rig_close(test);
}

BOTH_WAYS(a_probe_that_hangs_after_one_byte_does_not_close_the_breaker)
{
    rig *test = rig_serve(_i, fault_server_start_with(trickle, NULL),
                          STRICT " attempt_timeout=600ms max_retries=0 breaker_successes=1");
    AWAIT(stream_for(test, BALLAST_OFF).breaker_openings > 0);
    size_t asked = fault_server_count(test->server);
    unsigned long closings = 0;
    while (fault_server_count(test->server) == asked) {
        sleep_for(20 * MS);
        closings += stream_for(test, BALLAST_OFF).breaker.state == BALLAST_BREAKER_CLOSED;
    }
    ck_assert_uint_eq(closings, 0);
    rig_close(test);
}
