/* The deadline and the trace that a request carries, and where they must not go. */
#include <ballast/observer.h>

#include "http/rig.h"

#define PARENT "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
#define SPAN "00-0123456789abcdef0123456789abcdef-fedcba9876543210-01"

static const char *header_of(fault_server *server, size_t index, const char *name)
{
    const char *value = fault_request_header(fault_server_request(server, index), name);
    return value ? text("%.*s", (int)strcspn(value, "\r"), value) : "none";
}

static ballast_time time_sent(fault_server *server, size_t index)
{
    char *unit = NULL;
    ballast_time count = strtoull(header_of(server, index, "Grpc-Timeout"), &unit, 10);
    ck_assert_str_eq(unit, "u");
    return count * BALLAST_MICROSECOND;
}

static ballast_context traced(ballast_time timeout)
{
    ballast_context context;
    ballast_context_init(&context, timeout, 0);
    ballast_context_read(&context, "traceparent", PARENT);
    ballast_context_read(&context, "tracestate", "a=1");
    ballast_context_read(&context, "Authorization", "secret");
    return context;
}

static void add_headers(const ballast_attempt *attempt, const ballast_outgoing *request,
                        void *state, void *user)
{
    (void)state, (void)user;
    request->add_header("traceparent", SPAN, request->carrier);
    request->add_header("X-Span", text("%u", attempt->number), request->carrier);
    ck_assert(!request->add_header("traceparent", "a\r\nX-Split: b", request->carrier));
    ck_assert(!request->add_header("two words", "a", request->carrier));
    ck_assert(!request->add_header("Transfer-Encoding", "chunked", request->carrier));
}

static void observe(const rig *test)
{
    ballast_observer observer;
    ballast_observer_init(&observer);
    observer.attempt_sending = add_headers;
    ck_assert(ballast_guard_add_observer(test->guard, &observer, NULL));
}

static const char *const silent[] = {"", "send_deadline=on attempt_timeout=off total_timeout=off"};

BOTH_WAYS_EACH(no_deadline_is_sent_unless_one_is_wanted_and_exists, silent)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200}), silent[ROW]);
    ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_str_eq(header_of(test->server, 0, "Grpc-Timeout"), "none");
    rig_close(test);
}

BOTH_WAYS(each_attempt_gets_the_context_s_trace_and_the_time_that_is_left)
{
    rig *test = rig_serve(_i, FAULT_SERVER({503, .headers = "Retry-After: 25\r\n"}, {200}),
                          "send_deadline=on");
    ballast_context context = traced(40 * SEC);
    ballast_http_request request = request_for("GET", "/");
    request.context = &context;
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert(time_sent(test->server, 0) > 25 * SEC && time_sent(test->server, 0) <= 30 * SEC);
    ck_assert(time_sent(test->server, 1) > 10 * SEC && time_sent(test->server, 1) <= 15 * SEC);
    for (size_t i = 0; i < 2; i++) {
        ck_assert_str_eq(header_of(test->server, i, "traceparent"), PARENT);
        ck_assert_str_eq(header_of(test->server, i, "tracestate"), "a=1");
        ck_assert_str_eq(header_of(test->server, i, "Authorization"), "none");
    }
    rig_close(test);
}

BOTH_WAYS(a_redirect_is_sent_what_is_left_by_then)
{
    rig *test =
        rig_serve(_i, FAULT_SERVER({307, .headers = "Location: /b\r\n", .delay_ms = 10}, {200}),
                  "send_deadline=on");
    ck_assert_ending(rig_get(test, "/a"), "ok");
    ck_assert_uint_lt(time_sent(test->server, 1), time_sent(test->server, 0));
    rig_close(test);
}

BOTH_WAYS(a_request_whose_time_has_run_out_makes_no_call)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200}), "");
    ballast_context context = traced(BALLAST_OFF);
    ballast_context_read(&context, "Grpc-Timeout", "0n");
    ballast_http_request request = request_for("GET", "/");
    request.context = &context;
    const ballast_http_response *response = rig_send(test, &request);
    ck_assert_int_eq(response->result.reason, BALLAST_REASON_DEADLINE);
    ck_assert_uint_eq(response->result.attempts + fault_server_connections(test->server), 0);
    rig_close(test);
}

BOTH_WAYS(the_caller_s_own_headers_are_never_replaced)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200}), "send_deadline=on");
    observe(test);
    ballast_context context = traced(BALLAST_OFF);
    ballast_http_request request = request_for("GET", "/");
    request.context = &context;
    request.headers = HEADERS("grpc-timeout: 7S", "TraceParent: mine");
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_str_eq(header_of(test->server, 0, "Grpc-Timeout"), "7S");
    ck_assert_str_eq(header_of(test->server, 0, "traceparent"), "mine");
    ck_assert_str_eq(header_of(test->server, 0, "tracestate"), "none");
    ck_assert(!strstr(head_of(test, 0), "Grpc-Timeout") && !strstr(head_of(test, 0), "00-0123"));
    rig_close(test);
}

BOTH_WAYS(an_observer_s_header_replaces_the_context_s)
{
    rig *test = rig_serve(_i, FAULT_SERVER({503}, {200}), "");
    observe(test);
    ballast_context context = traced(BALLAST_OFF);
    ballast_http_request request = request_for("GET", "/");
    request.context = &context;
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_str_eq(header_of(test->server, 1, "traceparent"), SPAN);
    ck_assert_str_eq(header_of(test->server, 1, "tracestate"), "a=1");
    ck_assert_str_eq(header_of(test->server, 1, "X-Span"), "2");
    ck_assert(!strstr(head_of(test, 1), PARENT) && !strstr(head_of(test, 1), "X-Split"));
    rig_close(test);
}

BOTH_WAYS(another_origin_is_told_nothing)
{
    fault_server *other = FAULT_SERVER({200});
    const char *location = text("Location: %s/\r\n", fault_server_url(other));
    rig *test =
        rig_serve(_i, FAULT_SERVER({307, .headers = location}), "send_deadline=on redirects=any");
    observe(test);
    ballast_context context = traced(BALLAST_OFF);
    ballast_http_request request = request_for("GET", text("%s/", fault_server_url(test->server)));
    request.context = &context;
    request.anywhere = true;
    ck_assert_ending(rig_send(test, &request), "ok");
    request.url = fault_server_url(other);
    ck_assert_ending(rig_send(test, &request), "ok");

    const char *names[] = {"Grpc-Timeout", "traceparent", "tracestate", "X-Span"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ck_assert_str_ne(header_of(test->server, 0, names[i]), "none");
        ck_assert_str_eq(header_of(other, 0, names[i]), "none");
        ck_assert_str_eq(header_of(other, 1, names[i]), "none");
    }
    rig_close(test);
    fault_server_stop(other);
}

BOTH_WAYS(a_last_good_reply_serves_any_trace_and_deadline)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200, .body = "kept"}, {503}),
                          "send_deadline=on fallback_stale=1h max_retries=0");
    ck_assert_ending(rig_get(test, "/"), "ok");
    observe(test);
    ballast_context context = traced(20 * SEC);
    ballast_http_request request = request_for("GET", "/");
    request.context = &context;
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "kept");
    request.headers = HEADERS("Grpc-Timeout: 9S", "x-envoy-expected-rq-timeout-ms: 9000");
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "kept");
    rig_close(test);
}

/* The reply may miss the deadline on a busy machine, and the ending must be the same. */
BOTH_WAYS(a_504_at_the_deadline_is_a_timeout_and_a_hasty_caller_opens_no_breaker)
{
    rig *test = rig_serve(_i, FAULT_SERVER({504, .delay_ms = 185}),
                          "clock=real send_deadline=on breaker_failures=1 base_delay=1ms");
    ballast_http_request request = request_for("GET", "/");
    request.deadline = ballast_now() + 200 * MS;
    const ballast_http_response *response = rig_send(test, &request);
    ck_assert_int_eq(response->result.reason, BALLAST_REASON_DEADLINE);
    ck_assert_uint_eq(response->result.attempts, 1);
    ballast_snapshot snapshot;
    ballast_guard_snapshot(test->guard, &snapshot);
    ck_assert_int_eq(snapshot.breaker.state, BALLAST_BREAKER_CLOSED);
    rig_close(test);
}

BOTH_WAYS(an_early_504_is_only_a_status)
{
    rig *test = rig_serve(_i, FAULT_SERVER({504}), "send_deadline=on max_retries=1");
    ck_assert_ending(rig_get(test, "/"), "failed retries_exhausted status");
    rig_close(test);
}

static void ignore(const ballast_http_response *response, void *user)
{
    (void)user;
    ballast_http_response_free(response);
}

TEST(a_loop_keeps_its_own_copy_of_the_context)
{
    rig *test = rig_serve(1, FAULT_SERVER({200}), "");
    ballast_context context = traced(BALLAST_OFF);
    ballast_http_request request = request_for("GET", "/");
    request.context = &context;
    ck_assert(ballast_http_start(test->loop, test->client, &request, ignore, NULL));
    ballast_context_init(&context, BALLAST_OFF, 0);
    ballast_http_loop_run(test->loop);
    ck_assert_str_eq(header_of(test->server, 0, "traceparent"), PARENT);
    rig_close(test);
}

static void count_order(const ballast_context *context, void *orders)
{
    (void)context;
    ++*(atomic_uint *)orders;
}

typedef struct replica {
    ballast_guard *front;
    atomic_uint orders;
} replica;

static fault_step take_order(const fault_request *request, int socket, void *user)
{
    (void)request, (void)socket;
    replica *self = user;
    ballast_context context;
    ballast_context_init(&context, BALLAST_OFF, ballast_now());
    ballast_failure refusal;
    if (ballast_guard_serve(self->front, &context, NULL, count_order, &self->orders, &refusal))
        return (fault_step){200};
    const char *lines = "";
    for (size_t i = 0; i < refusal.header_count; i++)
        lines = text("%s%s: %s\r\n", lines, refusal.headers[i].name, refusal.headers[i].value);
    return (fault_step){refusal.status, .headers = lines};
}

/* The hook that docs/chains.md shows. */
static ballast_verdict trust_refusal(const ballast_http_reply *reply, ballast_verdict usual,
                                     ballast_attempt *attempt, void *user)
{
    (void)user;
    if (ballast_http_header_value(reply, "Ballast-Unprocessed"))
        attempt->repeatable = true;
    return usual;
}

BOTH_WAYS(a_post_that_one_replica_sheds_is_done_once_at_another)
{
    ballast_policy policy = policy_from("max_concurrent=1");
    replica busy = {ballast_guard_new("busy", &policy, NULL)};
    replica idle = {ballast_guard_new("idle", &policy, NULL)};
    ballast_call occupant;
    ballast_call_begin(&occupant, busy.front, NULL, ballast_now());
    fault_server *full = fault_server_start_with(take_order, &busy);
    fault_server *other = fault_server_start_with(take_order, &idle);
    rig *test = rig_open(_i, text("%s %s", fault_server_url(full), fault_server_url(other)), "");

    ballast_http_request request = request_for("POST", "/");
    request.hooks.classify = trust_refusal;
    unsigned sent = 0;
    for (; sent < 1000 && fault_server_count(full) == 0; sent++)
        ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_uint_eq(test->response->result.attempts, 2);
    ck_assert(idle.orders == sent && busy.orders == 0);

    rig_close(test);
    fault_server_stop(full);
    fault_server_stop(other);
    ballast_call_cancel(&occupant, ballast_now());
    ballast_guard_free(busy.front);
    ballast_guard_free(idle.front);
}
