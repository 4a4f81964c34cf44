/* `observe` and injected faults, as a real server sees them. */
#include <pthread.h>

#include "http/rig.h"

static ballast_snapshot snapshot_of(const rig *self)
{
    ballast_snapshot snapshot;
    ballast_guard_snapshot(self->guard, &snapshot);
    return snapshot;
}

static ballast_snapshot call_through_an_outage(int round, const char *settings, size_t *requests)
{
    rig *self = rig_serve(round, FAULT_SERVER({.status = 503, .body = "down"}), settings);
    for (ballast_time i = 0, start = self->now; i < 200; i++) {
        self->now = time_max(self->now, start + i * 100 * MS);
        rig_get(self, "/items");
    }
    self->now += BALLAST_MINUTE;
    ballast_snapshot snapshot = snapshot_of(self);
    *requests = fault_server_count(self->server);
    rig_close(self);
    return snapshot;
}

BOTH_WAYS(an_observed_outage_gets_one_request_for_each_call)
{
    size_t requests;
    ballast_snapshot guarded = call_through_an_outage(_i, "fallback_body=none", &requests);
    ck_assert_uint_lt(requests, 100);
    ballast_snapshot observed =
        call_through_an_outage(_i, "fallback_body=none observe=on", &requests);
    ck_assert_uint_eq(requests, 200);
    ck_assert_uint_eq(observed.failed, 200);
    ck_assert_uint_eq(observed.would[BALLAST_WOULD_DEGRADE], guarded.degraded);
    double refused = (double)guarded.calls_by[BALLAST_DEGRADED][BALLAST_REASON_BREAKER_OPEN];
    ck_assert_double_eq_tol(observed.would[BALLAST_WOULD_REFUSE_BREAKER], refused, refused / 10);
}

BOTH_WAYS(an_observed_call_gets_the_servers_own_slow_reply)
{
    rig *self = rig_serve(_i, FAULT_SERVER({.status = 503, .body = "down", .delay_ms = 60}),
                          "clock=real observe=on attempt_timeout=20ms read_timeout=20ms "
                          "max_retries=0 send_deadline=on");
    ck_assert_ending(rig_get(self, "/"), "failed retries_exhausted status");
    ck_assert_str_eq(self->response->reply.body, "down");
    ck_assert_ptr_null(strstr(head_of(self, 0), "Grpc-Timeout"));
    ck_assert_uint_eq(snapshot_of(self).would[BALLAST_WOULD_CUT_SHORT], 1);
    ck_assert_uint_eq(snapshot_of(self).would[BALLAST_WOULD_DEGRADE], 0); /* it has no fallback */
    rig_close(self);
}

static int parts_taken;

static ballast_flow take_a_minute(const ballast_http_reply *head, const void *bytes, size_t size,
                                  void *user)
{
    (void)head, (void)bytes, (void)size;
    rig *self = user;
    if (parts_taken++ == 0)
        self->now += BALLAST_MINUTE;
    return BALLAST_FLOW_OK;
}

/* The body is too long to be read at one go, and only its first part is slow. */
BOTH_WAYS(a_flowing_body_with_no_deadline_would_not_be_cut_short)
{
    enum {
        SIZE = 8 << 20
    };
    char *body = must(calloc(SIZE, 1));
    rig *self = rig_serve(_i, FAULT_SERVER({.status = 200, .body = body, .body_size = SIZE}),
                          "observe=on total_timeout=off attempt_timeout=1s");
    ballast_http_request request = request_for("GET", "/");
    request.sink.write = take_a_minute;
    request.user = self;
    parts_taken = 0;
    ck_assert_ending(rig_send(self, &request), "ok");
    ck_assert_uint_eq(snapshot_of(self).would[BALLAST_WOULD_CUT_SHORT], 0);
    rig_close(self);
    free(body);
}

static atomic_bool calls_done;

static void *switch_to_and_fro(void *guard)
{
    ballast_policy policy;
    ballast_guard_policy(guard, &policy);
    for (int i = 0; i < 100000 && !calls_done; i++) {
        policy.observe = !policy.observe;
        ballast_guard_update(guard, &policy, NULL);
        sleep_for(MS / 4);
    }
    return NULL;
}

BOTH_WAYS(switching_under_load_loses_no_call)
{
    rig *self = rig_serve(_i, FAULT_SERVER({.status = 200, .delay_ms = 2}),
                          "clock=real max_concurrent=4 concurrency_max_wait=20s");
    pthread_t switcher;
    pthread_create(&switcher, NULL, switch_to_and_fro, self->guard);
    ballast_http_request request = request_for("POST", "/orders");
    for (int i = 0; i < 5; i++)
        ck_assert_int_eq(rig_send_at_once(self, &request, 20), 20);
    calls_done = true;
    pthread_join(switcher, NULL);
    ck_assert_uint_eq(fault_server_count(self->server), 100);
    ck_assert_uint_eq(snapshot_of(self).concurrency.in_flight, 0);
    rig_close(self);
}

static const struct {
    const char *settings, *ending, *message;
} faults[] = {
    {"inject_failure_rate=100%", "failed retries_exhausted injected", "inject_failure_rate"},
    {"clock=real inject_delay=1m attempt_timeout=10ms max_retries=0",
     "failed retries_exhausted timeout", "injected"},
};

BOTH_WAYS_EACH(an_injected_fault_sends_nothing, faults)
{
    rig *self = rig_serve(_i, FAULT_SERVER({.status = 200}), faults[ROW].settings);
    ballast_http_request request = request_for("POST", "/orders");
    ck_assert_ending(rig_send(self, &request), faults[ROW].ending);
    ck_assert_contains(self->response->message, faults[ROW].message);
    ck_assert(self->response->result.injected);
    ck_assert_int_eq(self->response->delivery, BALLAST_NOT_SENT);
    ck_assert_uint_eq(fault_server_connections(self->server), 0);
    rig_close(self);
}

BOTH_WAYS(a_write_that_meets_injected_faults_arrives_once)
{
    rig *self = rig_serve(_i, FAULT_SERVER({.status = 200}),
                          "clock=real base_delay=0s inject_failure_rate=40% inject_delay=1ms "
                          "max_retries=20 retry_budget=off");
    ballast_http_request request = request_for("POST", "/orders");
    for (int i = 0; i < 20; i++)
        ck_assert_ending(rig_send(self, &request), "ok");
    ck_assert_uint_eq(fault_server_count(self->server), 20);
    ck_assert_uint_gt(snapshot_of(self).injected_failures, 0);
    rig_close(self);
}

static fault_step fail_and_begin_injecting(const fault_request *request, int socket, void *guard)
{
    (void)request, (void)socket;
    ballast_policy policy;
    ballast_guard_policy(*(ballast_guard **)guard, &policy);
    policy.inject_failure_rate = 1;
    ballast_guard_update(*(ballast_guard **)guard, &policy, NULL);
    return (fault_step){.status = 503, .body = "down"};
}

BOTH_WAYS(an_injected_failure_does_not_show_an_earlier_reply)
{
    static ballast_guard *guard;
    rig *self = rig_serve(_i, fault_server_start_with(fail_and_begin_injecting, &guard),
                          "clock=real base_delay=0s inject_delay=1ms");
    guard = self->guard;
    ck_assert_ending(rig_get(self, "/"), "failed retries_exhausted injected");
    ck_assert_int_eq(self->response->last.status, 0);
    ck_assert_int_eq(self->response->delivery, BALLAST_ANSWERED);
    rig_close(self);
}
