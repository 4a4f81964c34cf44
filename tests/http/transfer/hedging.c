/* Hedges through both drivers, against real servers. */
#include <ballast/call.h>
#include <curl/curl.h>
#include <netinet/in.h>
#include <sys/wait.h>
#include <unistd.h>

#include "http/rig.h"
#include "support/allocation.h"
#include "support/nginx.h"

#define HEDGING "clock=real hedge_after=30ms base_delay=1ms "
#define HANG              \
    {                     \
        .then = THEN_HANG \
    }

enum {
    READS_FOR_A_HEDGE = 20
};

/* The budget is the guard's, so it is earned with no request that a server would count. */
static void earn_hedges(ballast_guard *guard, unsigned count)
{
    for (unsigned i = 0; i < count * READS_FOR_A_HEDGE; i++) {
        ballast_call call;
        ballast_call_begin(&call, guard, NULL, ballast_guard_now(guard));
        ballast_call_plan_hedge(&call);
        ballast_call_report(&call, BALLAST_SUCCESS, ballast_guard_now(guard));
    }
}

static rig *ready(int round, fault_server *server, const char *settings)
{
    rig *test = rig_serve(round, server, text(HEDGING "%s", settings));
    earn_hedges(test->guard, 1);
    return test;
}

static ballast_snapshot finish(rig *test)
{
    ballast_snapshot snapshot;
    ballast_guard_snapshot(test->guard, &snapshot);
    ck_assert_uint_eq(snapshot.concurrency.in_flight, 0);
    rig_close(test);
    return snapshot;
}

/* No request is answered until the hedge has come, so the order does not depend on the load. */
static struct {
    fault_step steps[3];
    atomic_bool has_hedge;
} pair;

static fault_step once_both_came(const fault_request *request, int socket, void *user)
{
    (void)socket, (void)user;
    pair.has_hedge |= request->index == 1;
    AWAIT(pair.has_hedge);
    return pair.steps[request->index];
}

static const struct {
    fault_step steps[3];
    const char *ending, *body;
    unsigned attempts, won;
} races[] = {
    {{HANG, {200, .body = "hedge"}}, "ok", "hedge", 1, 1},
    {{{200, .body = "first"}, HANG}, "ok", "first", 1, 0},
    {{{503, .body = "down"}, {200, .body = "hedge", .delay_ms = 100}}, "ok", "hedge", 1, 1},
    {{{200, .body = "first", .delay_ms = 100}, {.then = THEN_RESET}}, "ok", "first", 1, 0},
    {{{200, .body = "first", .delay_ms = 100}, {409, .body = "repeat"}}, "ok", "first", 1, 0},
    {{{404, .body = "none"}, HANG}, "failed rejected status", "none", 1, 0},
    {{{503}, {503}, {200, .body = "retry"}}, "ok", "retry", 2, 0},
    {{{.raw = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", .then = THEN_HANG},
      {200, .body = "hedge", .delay_ms = 50}},
     "ok",
     "hedge",
     1,
     1},
    {{HANG, {302, .headers = "Location: /there\r\n"}, {200, .body = "there"}}, "ok", "there", 1, 1},
};

BOTH_WAYS_EACH(the_first_good_reply_is_the_answer, races)
{
    memcpy(pair.steps, races[ROW].steps, sizeof pair.steps);
    rig *test = ready(_i, fault_server_start_with(once_both_came, NULL), "");
    const ballast_http_response *response = rig_get(test, "/");
    ck_assert_ending(response, races[ROW].ending);
    ck_assert_str_eq(response->last.body, races[ROW].body);
    ck_assert_uint_eq(response->result.attempts, races[ROW].attempts);
    ck_assert_int_eq(response->delivery, BALLAST_ANSWERED);
    ballast_snapshot after = finish(test);
    ck_assert(after.hedges == 1 && after.hedges_won == races[ROW].won);
    ck_assert_uint_eq(after.retries, races[ROW].attempts - 1);
}

BOTH_WAYS(the_loser_is_hung_up_on)
{
    rig *test = ready(_i, FAULT_SERVER(HANG, {200, THEN_CLOSE}), "");
    ck_assert_ending(rig_get(test, "/"), "ok");
    fault_server_await_closed(test->server);
    ck_assert_int_eq(finish(test).last_failure_cause, BALLAST_CAUSE_NONE);
}

BOTH_WAYS(the_hedge_goes_to_the_other_replica)
{
    fault_server *silent = FAULT_SERVER(HANG);
    fault_server *good = FAULT_SERVER({200});
    rig *test = ready(_i, silent, "");
    earn_hedges(test->guard, 10);
    test->options.url = text("%s %s", fault_server_url(silent), fault_server_url(good));
    ck_assert(ballast_http_update(test->client, &test->options, NULL));
    for (int i = 0; i < 1000 && fault_server_count(silent) == 0; i++)
        ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_uint_eq(fault_server_count(silent), 1);
    ck_assert_uint_eq(finish(test).retries, 0);
    fault_server_stop(good);
}

/* What is left alone. */

static ballast_flow take(const ballast_http_reply *head, const void *bytes, size_t size, void *user)
{
    (void)head, (void)bytes, (void)size, (void)user;
    return BALLAST_FLOW_OK;
}

static ballast_flow give_nothing(void *buffer, size_t *size, void *user)
{
    (void)buffer, (void)user;
    *size = 0;
    return BALLAST_FLOW_OK;
}

static bool configure(void *curl, const ballast_attempt *attempt, void *user)
{
    (void)curl, (void)attempt, (void)user;
    return true;
}

static const struct {
    const char *method;
    enum {
        PLAIN,
        SINK,
        DOWNLOAD,
        READER,
        BODY,
        HOOK
    } kind;
} unhedged[] = {
    {"POST"},          {"PUT"},         {"PATCH"},     {"DELETE"},    {"GET", SINK},
    {"GET", DOWNLOAD}, {"GET", READER}, {"GET", BODY}, {"GET", HOOK},
};

BOTH_WAYS_EACH(writes_and_streams_are_never_hedged, unhedged)
{
    rig *test = ready(_i, FAULT_SERVER({200, .body = "slow", .delay_ms = 120}), "");
    ballast_http_request request = request_for(unhedged[ROW].method, "/");
    int kind = unhedged[ROW].kind;
    request.idempotent = true;
    request.headers = HEADERS("Idempotency-Key: 1");
    request.body = kind == BODY ? "query" : NULL;
    request.body_size = kind == BODY ? 5 : 0;
    request.sink.write = kind == SINK ? take : NULL;
    request.download = kind == DOWNLOAD ? scratch("target") : NULL;
    request.reader.read = kind == READER ? give_nothing : NULL;
    request.hooks.configure = kind == HOOK ? configure : NULL;
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_uint_eq(fault_server_count(test->server), 1);
    ballast_snapshot after = finish(test);
    ck_assert_uint_eq(after.hedges + after.hedges_refused, 0);
}

/* Ending with two in flight. */

static ballast_cancel *to_raise;

static fault_step cancel_at_the_hedge(const fault_request *request, int socket, void *user)
{
    (void)socket, (void)user;
    if (request->index == 1)
        ballast_cancel_request(to_raise);
    return (fault_step)HANG;
}

TEST_ROUNDS(a_cancel_or_a_shutdown_ends_both, 4)
{
    rig *test = ready(_i, fault_server_start_with(cancel_at_the_hedge, NULL), "");
    ballast_http_request request = request_for("GET", "/");
    request.cancel = ballast_cancel_new(NULL);
    to_raise = ROW ? request.cancel : ballast_guard_shutdown_signal(test->guard);
    ck_assert_ending(rig_send(test, &request), "failed cancelled cancelled");
    ck_assert_int_eq(test->response->delivery, BALLAST_MAYBE_SENT);
    fault_server_await_closed(test->server);
    finish(test);
    ballast_cancel_free(request.cancel);
}

BOTH_WAYS(the_deadline_ends_both)
{
    rig *test = ready(_i, FAULT_SERVER(HANG), "total_timeout=500ms");
    ck_assert_ending(rig_get(test, "/"), "failed deadline timeout");
    ck_assert_uint_eq(fault_server_count(test->server), 2);
    finish(test);
}

static void note_reason(const ballast_http_response *response, void *reason)
{
    *(int *)reason = response->result.reason;
    ballast_http_response_free(response);
}

static atomic_bool released;
static atomic_int answered;
static size_t answered_last;

static fault_step when_released(const fault_request *request, int socket, void *user)
{
    (void)user;
    static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
    AWAIT(released);
    if (request->index == answered_last)
        sleep_for(30 * MS);
    fault_send(socket, reply, strlen(reply));
    answered++;
    return (fault_step){0};
}

TEST(a_forked_child_cancels_both_and_the_parent_gets_one_of_two_replies)
{
    rig *test = ready(1, fault_server_start_with(when_released, NULL), "");
    int reason = -1;
    ballast_http_request request = request_for("GET", "/");
    request.user = &reason;
    ballast_http_start(test->loop, test->client, &request, note_reason, NULL);
    AWAIT(ballast_http_loop_step(test->loop) && fault_server_count(test->server) == 2);
    pid_t child = fork();
    if (child == 0) {
        ballast_http_loop_run(test->loop);
        _exit(reason != BALLAST_REASON_CANCELLED);
    }
    int status = -1;
    waitpid(child, &status, 0);
    released = true;
    AWAIT(answered == 2);
    ballast_http_loop_run(test->loop);
    ck_assert(status == 0 && reason == BALLAST_REASON_NONE);
    ck_assert_uint_eq(finish(test).calls, READS_FOR_A_HEDGE + 1);
}

/* On one HTTP/2 connection, libcurl may end both transfers in one turn, depending on their order.
 */
TEST_ROUNDS(a_loop_takes_one_of_two_replies_that_come_together, 2)
{
    answered_last = _i;
    fault_server *behind = fault_server_start_with(when_released, NULL);
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx front = nginx_start((nginx_options){
        .certificate = "server",
        .server = text("location /held { proxy_pass %s; } location / { return 200; }",
                       fault_server_url(behind))});
    rig *test = rig_open(1, front.url, text(HEDGING "ca_file=%s", scratch("server.pem")));
    test->server = behind;
    ck_assert_ending(rig_get(test, "/"), "ok");
    earn_hedges(test->guard, 1);
    int reason = -1;
    ballast_http_request request = request_for("GET", "/held");
    request.user = &reason;
    ballast_http_start(test->loop, test->client, &request, note_reason, NULL);
    AWAIT(ballast_http_loop_step(test->loop) && fault_server_count(behind) == 2);
    released = true;
    AWAIT(answered == 2);
    sleep_for(100 * MS); /* for nginx to pass them on */
    ballast_http_loop_run(test->loop);
    ck_assert_int_eq(reason, BALLAST_REASON_NONE);
    ck_assert_uint_eq(finish(test).calls, READS_FOR_A_HEDGE + 2);
    nginx_stop(&front);
}

/* Against nginx, where only a hedge has an answer. */

static bool route(ballast_http_draft *draft, const ballast_attempt *attempt, void *user)
{
    (void)user;
    return ballast_http_draft_url(draft, attempt->hedge ? "/good" : "/hang");
}

static nginx server;

/* What it proxies to is a socket that nobody accepts from, since a server here would allocate. */
static void start_nginx(const char *certificate)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int silent = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(bind(silent, (struct sockaddr *)&address, size) == 0 && listen(silent, 512) == 0 &&
              getsockname(silent, (struct sockaddr *)&address, &size) == 0);
    server = nginx_start(
        (nginx_options){.certificate = certificate,
                        .server = text("location /good { return 200 answer; }"
                                       "location /hang { proxy_pass http://127.0.0.1:%d; }",
                                       ntohs(address.sin_port))});
}

BOTH_WAYS(two_attempts_can_share_an_http2_connection)
{
    make_certificate("server", NULL, "IP:127.0.0.1");
    start_nginx("server");
    rig *test = rig_open(_i, server.url, text(HEDGING "ca_file=%s", scratch("server.pem")));
    ballast_http_request request = request_for("GET", "/");
    request.hooks.prepare = route;
    earn_hedges(test->guard, 15);
    for (int i = 0; i < 5; i++)
        ck_assert_str_eq(rig_send(test, &request)->reply.body, "answer");
    ck_assert_int_eq(rig_send_at_once(test, &request, 10), 10);
    ck_assert_uint_eq(finish(test).hedges_won, 15);
    nginx_stop(&server);
}

BOTH_WAYS(no_failed_allocation_crashes_leaks_or_gives_a_wrong_reply)
{
    /* In a loop, libcurl 7 can divide by zero after it has failed to add a socket to its table. */
    if (_i == 0)
        ck_assert_int_eq(
            curl_global_init_mem(CURL_GLOBAL_DEFAULT, malloc, free, realloc, strdup, calloc),
            CURLE_OK);
    start_nginx(NULL);
    ballast_http_request request = request_for("GET", "/");
    request.hooks.prepare = route;
    bool failed = true;
    /* The first two are for starting a call in a loop, which the rig insists on. */
    for (size_t nth = 3; failed; nth++) {
        rig *test = rig_open(_i, server.url,
                             "clock=real hedge_after=2ms attempt_timeout=100ms max_retries=0");
        earn_hedges(test->guard, 1);
        allocation_fail(nth, FAIL_ONCE);
        const ballast_http_response *response = rig_send(test, &request);
        failed = allocation_failed();
        allocation_recover();
        ck_assert(response->result.outcome == BALLAST_OK
                      ? strcmp(response->reply.body, "answer") == 0
                      : *response->message);
        finish(test);
    }
    nginx_stop(&server);
}
