/* Calls that wait for a slot, while another call holds the only one. */
#include <ballast/call.h>
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "http/rig.h"

#define ONE_SLOT "clock=real max_concurrent=1 concurrency_max_wait=20s"

typedef struct caller {
    rig *test;
    ballast_http_request request;
    pthread_t thread;
    const ballast_http_response *_Atomic response;
} caller;

static void keep(const ballast_http_response *response, void *user)
{
    ((caller *)user)->response = response;
}

static void *block(void *user)
{
    caller *self = user;
    keep(ballast_http_send(self->test->client, &self->request), self);
    return NULL;
}

static caller *caller_for(rig *test, const char *url)
{
    caller *self = must(calloc(1, sizeof *self));
    self->test = test;
    self->request = request_for("GET", url);
    self->request.user = self;
    self->request.cancel = must(ballast_cancel_new(NULL));
    return self;
}

static void pass_time(const rig *test)
{
    if (test->loop)
        ballast_http_loop_step(test->loop);
    poll(NULL, 0, 1);
}

static ballast_concurrency_status slots(const rig *test)
{
    ballast_snapshot snapshot;
    ballast_guard_snapshot(test->guard, &snapshot);
    return snapshot.concurrency;
}

/* Returns once the call has a slot, is queued or has ended. */
static caller *start(caller *self)
{
    const rig *test = self->test;
    ballast_concurrency_status before = slots(test);
    if (test->loop)
        ck_assert(ballast_http_start(test->loop, test->client, &self->request, keep, NULL));
    else
        ck_assert_int_eq(pthread_create(&self->thread, NULL, block, self), 0);
    while (!self->response && slots(test).in_flight == before.in_flight &&
           slots(test).queued == before.queued)
        pass_time(test);
    return self;
}

/* Waits for the call, and frees it. The rig keeps the response. */
static const ballast_http_response *finish(caller *self)
{
    rig *test = self->test;
    while (!self->response)
        pass_time(test);
    if (!test->loop)
        pthread_join(self->thread, NULL);
    ballast_http_response_free(test->response);
    test->response = self->response;
    ballast_cancel_free(self->request.cancel);
    free(self);
    return test->response;
}

static const ballast_http_response *cancel(caller *self)
{
    ballast_cancel_request(self->request.cancel);
    return finish(self);
}

static caller *hold_the_slot(int round, const char *settings)
{
    rig *test = rig_serve(round, FAULT_SERVER({.then = THEN_HANG}, {.status = 200}), settings);
    caller *holder = start(caller_for(test, "/hold"));
    while (fault_server_count(test->server) == 0)
        pass_time(test);
    return holder;
}

static void close_with_nothing_held(rig *test, size_t requests)
{
    ck_assert_uint_eq(slots(test).in_flight, 0);
    ck_assert_uint_eq(slots(test).queued, 0);
    ck_assert_uint_eq(fault_server_count(test->server), requests);
    rig_close(test);
}

BOTH_WAYS(waiters_are_sent_by_priority_and_then_newest_first)
{
    static const struct {
        const char *url;
        int priority;
        size_t place;
    } calls[] = {{"/old", 0, 3}, {"/high", 5, 1}, {"/new", 0, 2}, {"/low", -1, 4}};
    caller *holder = hold_the_slot(_i, ONE_SLOT);
    rig *test = holder->test;
    caller *waiters[COUNT_OF(calls)];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        waiters[i] = caller_for(test, calls[i].url);
        waiters[i]->request.priority = calls[i].priority;
        start(waiters[i]);
    }
    ck_assert_uint_eq(slots(test).queued, COUNT_OF(calls));
    cancel(holder);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        ck_assert_ending(finish(waiters[i]), "ok");
        ck_assert_uint_gt(test->response->result.queued_for, 0);
        ck_assert_contains(head_of(test, calls[i].place), calls[i].url);
    }
    close_with_nothing_held(test, 1 + COUNT_OF(calls));
}

static const struct {
    const char *settings;
    ballast_time time_left;
    const char *message;
} refusals[] = {
    {"", BALLAST_MINUTE, "max_concurrent attempts are in flight"},
    {"concurrency_max_wait=30ms", BALLAST_MINUTE,
     "max_concurrent attempts are in flight, and no slot came free in time"},
    {"concurrency_max_wait=off", 600 * BALLAST_MILLISECOND,
     "max_concurrent attempts are in flight, and no slot came free in time"},
};

BOTH_WAYS_EACH(a_call_that_gets_no_slot_says_why, refusals)
{
    caller *holder =
        hold_the_slot(_i, text("clock=real max_concurrent=1 %s", refusals[ROW].settings));
    rig *test = holder->test;
    caller *waiter = caller_for(test, "/");
    waiter->request.deadline = ballast_now() + refusals[ROW].time_left;
    const ballast_http_response *response = finish(start(waiter));
    ck_assert_int_eq(response->result.reason, BALLAST_REASON_TOO_BUSY);
    ck_assert_int_eq(response->delivery, BALLAST_NOT_SENT);
    ck_assert_str_eq(response->message, refusals[ROW].message);
    cancel(holder);
    close_with_nothing_held(test, 1);
}

BOTH_WAYS(a_cancelled_waiter_leaves_its_turn_to_the_next)
{
    caller *holder = hold_the_slot(_i, ONE_SLOT);
    rig *test = holder->test;
    caller *next = start(caller_for(test, "/next"));
    caller *first = start(caller_for(test, "/first"));
    ck_assert_int_eq(cancel(first)->result.reason, BALLAST_REASON_CANCELLED);
    ck_assert_uint_eq(slots(test).queued, 1);
    cancel(holder);
    ck_assert_ending(finish(next), "ok");
    close_with_nothing_held(test, 2);
}

BOTH_WAYS(a_shutdown_sends_no_waiter)
{
    caller *holder = hold_the_slot(_i, ONE_SLOT);
    rig *test = holder->test;
    caller *waiter = start(caller_for(test, "/"));
    if (test->loop)
        ballast_http_loop_shutdown(test->loop);
    else
        ballast_guard_shutdown(test->guard);
    ck_assert_int_eq(finish(waiter)->result.reason, BALLAST_REASON_CANCELLED);
    finish(holder);
    close_with_nothing_held(test, 1);
}

TEST(a_forked_child_has_the_slot_and_none_of_its_parents_waiters)
{
    caller *holder = hold_the_slot(1, ONE_SLOT);
    rig *test = holder->test;
    caller *waiter = start(caller_for(test, "/parent"));
    pid_t child = fork();
    if (child == 0) {
        ballast_http_loop_run(test->loop);
        _exit(waiter->response->result.reason != BALLAST_REASON_CANCELLED ||
              rig_get(test, "/child")->result.outcome != BALLAST_OK || slots(test).in_flight != 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    ck_assert_uint_eq(slots(test).queued, 1);
    cancel(holder);
    ck_assert_ending(finish(waiter), "ok");
    close_with_nothing_held(test, 3);
}

static void discard(const ballast_http_response *response, void *user)
{
    (void)user;
    ballast_http_response_free(response);
}

TEST(a_full_queue_is_named)
{
    caller *holder = hold_the_slot(1, ONE_SLOT);
    rig *test = holder->test;
    ballast_http_request request = request_for("GET", "/");
    for (int i = 0; i < BALLAST_QUEUE_LIMIT; i++)
        ballast_http_start(test->loop, test->client, &request, discard, NULL);
    ballast_http_loop_step(test->loop);
    ck_assert_str_eq(finish(start(caller_for(test, "/")))->message,
                     "max_concurrent attempts are in flight, and the queue is full");
    ballast_http_loop_shutdown(test->loop);
    finish(holder);
    ballast_http_loop_run(test->loop);
    close_with_nothing_held(test, 1);
}

BOTH_WAYS(the_adaptive_limit_is_named)
{
    rig *test =
        rig_serve(_i, FAULT_SERVER({.status = 200}),
                  "max_retries=0 breaker_failures=off max_concurrent=9 concurrency_max_wait=0s");
    ballast_call call;
    for (int i = 0; i < 14; i++) { /* a quick answer, three late ones, and then timeouts */
        ballast_call_begin(&call, test->guard, NULL, test->now);
        test->now += (i == 0 ? 1 : i < 4 ? 29 : 30) * BALLAST_SECOND;
        ballast_call_attempt(&call)->cause = i < 4 ? BALLAST_CAUSE_NONE : BALLAST_CAUSE_TIMEOUT;
        ballast_call_report(&call, i < 4 ? BALLAST_SUCCESS : BALLAST_TRANSIENT, test->now);
    }
    ballast_call_begin(&call, test->guard, NULL, test->now);
    ck_assert_str_eq(rig_get(test, "/")->message,
                     "the dependency is overloaded: the adaptive limit is reached");
    ballast_call_cancel(&call, test->now);
    close_with_nothing_held(test, 0);
}

/* What the limit learns from a streamed reply. */

typedef struct stream {
    rig *test;
    const ballast_attempt *attempt;
    ballast_time latency;
} stream;

static bool take_three_seconds(void *curl, const ballast_attempt *attempt, void *user)
{
    (void)curl;
    stream *self = user;
    self->attempt = attempt;
    self->test->now += 3 * BALLAST_SECOND;
    return true;
}

static ballast_flow write_slowly(const ballast_http_reply *head, const void *bytes, size_t size,
                                 void *user)
{
    (void)head, (void)bytes, (void)size;
    stream *self = user;
    self->test->now += 10 * BALLAST_SECOND;
    self->latency = self->attempt->latency;
    return BALLAST_FLOW_OK;
}

BOTH_WAYS(the_latency_of_a_streamed_reply_ends_at_its_head)
{
    stream seen = {rig_serve(_i, FAULT_SERVER({.status = 200, .body = "body"}), "")};
    ballast_http_request request = request_for("GET", "/");
    request.hooks.configure = take_three_seconds;
    request.sink.write = write_slowly;
    request.user = &seen;
    ck_assert_ending(rig_send(seen.test, &request), "ok");
    ck_assert_uint_le(seen.latency, 3 * BALLAST_SECOND);
    ck_assert_uint_gt(seen.latency, 2 * BALLAST_SECOND);
    rig_close(seen.test);
}
