/* What the core allocates, and what it does when it cannot. */
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/allocation.h"
#include "support/scripted.h"

static void expect_made_or_refused(const void *made, const ballast_error *error)
{
    if (made)
        return;
    ck_assert(allocation_failed());
    ck_assert_int_eq(error->code, BALLAST_ERROR_NO_MEMORY);
    ck_assert_contains(error->message, "memory");
}

static void make_one_of_each(void *unused)
{
    (void)unused;
    ballast_error errors[5] = {0};
    ballast_limiter *limiter = ballast_limiter_new(10, 10, &errors[0]);
    ballast_breaker *breaker = ballast_breaker_new(NULL, &errors[1]);
    ballast_retrier *retrier = ballast_retrier_new(NULL, &errors[2]);
    ballast_cancel *cancel = ballast_cancel_new(&errors[3]);
    ballast_guard *stock = ballast_guard_new("stock", NULL, &errors[4]);

    const void *made[] = {limiter, breaker, retrier, cancel, stock};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        expect_made_or_refused(made[i], &errors[i]);

    ballast_limiter_free(limiter);
    ballast_breaker_free(breaker);
    ballast_retrier_free(retrier);
    ballast_cancel_free(cancel);
    ballast_guard_free(stock);
}

TEST(running_out_of_memory_is_an_error)
{
    ck_assert_uint_ge(fail_each_allocation(make_one_of_each, NULL), 5);
}

static void wake_nobody(void *unused)
{
    (void)unused;
}

static void serve_tenants(void *policy)
{
    ballast_guard *stock = ballast_guard_new("stock", policy, NULL);
    if (!stock)
        return;
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, stock);
    ballast_error error;
    for (int i = 0; i < 2; i++)
        if (!ballast_guard_set_tenant_limits(stock, "own", i ? NULL : &limits, &error))
            expect_made_or_refused(NULL, &error);

    ballast_call calls[40];
    ballast_call_options_init(&options);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        options.tenant = (char[]){(char)('a' + i / 2), '\0'};
        ballast_step step =
            ballast_call_begin_with(&calls[i], stock, &options, wake_nobody, NULL, 0);
        const ballast_result *result = ballast_call_result(&calls[i]);
        expect(step != BALLAST_STEP_DONE ||
               (allocation_failed() && (result->cause == BALLAST_CAUSE_RESOURCES ||
                                        result->reason == BALLAST_REASON_TOO_BUSY)));
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        ballast_call_cancel(&calls[i], 0);
    ballast_guard_free(stock);
}

TEST(a_tenant_that_finds_no_memory_is_refused)
{
    ballast_policy policy = policy_from("tenant_max_concurrent=1 concurrency_max_wait=1s");
    ck_assert_uint_ge(fail_each_allocation(serve_tenants, &policy), 40);
}

TEST(a_call_with_no_memory_for_its_tenants_queue_is_too_busy_at_once)
{
    given("tenant_max_concurrent=1 concurrency_max_wait=1s");
    options.tenant = "acme";
    ballast_call calls[2];
    begin(&calls[0]);
    allocation_fail(1, FAIL_ONCE);
    ck_assert_int_eq(ballast_call_begin_with(&calls[1], guard, &options, wake_nobody, NULL, now),
                     BALLAST_STEP_DONE);
    assert_ends(*ballast_call_result(&calls[1]), "too_busy", 0);
}

static void give_limits(void *unused)
{
    (void)unused;
    guard = ballast_guard_new("stock", NULL, NULL);
    if (!guard)
        return;
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    limits.max_concurrent = 1;
    ballast_error error = {0};
    bool set = ballast_guard_set_tenant_limits(guard, "acme", &limits, &error);
    ck_assert_int_eq(set, !allocation_failed());
    ck_assert_int_eq(error.code, set ? BALLAST_ERROR_NONE : BALLAST_ERROR_NO_MEMORY);
    ck_assert_uint_eq(snapshot().tenants, set);
    ballast_guard_free(guard);
}

TEST(limits_that_find_no_memory_leave_no_tenant_behind)
{
    fail_each_allocation(give_limits, NULL);
}

TEST(naming_a_tenant_allocates_only_under_a_limit_and_only_once)
{
    given("");
    ballast_policy limited = policy_from("tenant_rate_limit=1000/s");
    options.tenant = "acme";
    size_t before = allocation_count();
    run("success");
    ballast_guard_update(guard, &limited, NULL);
    ck_assert_uint_eq(allocation_count(), before);
    run("success");
    ck_assert_uint_gt(allocation_count(), before);
    before = allocation_count();
    run_many(100, "success");
    ck_assert_uint_eq(allocation_count(), before);
}

TEST(once_a_guard_is_made_nothing_allocates)
{
    given("rate_limit=10/s max_concurrent=4 breaker_failure_rate=50%");
    ballast_policy policy = policy_from("rate_limit=20/s window=1m");
    size_t before = allocation_count();
    ck_assert_uint_gt(before, 0);

    run_many(100, "success");
    run_many(100, "transient");
    ballast_guard_update(guard, &policy, NULL);
    ck_assert_uint_gt(snapshot().breaker_openings, 0);
    ck_assert_uint_eq(allocation_count(), before);
}

static void *count_call(const ballast_guard *of, const ballast_call_options *with,
                        ballast_time when, void *open_calls)
{
    (void)of, (void)with, (void)when;
    ++*(int *)open_calls;
    return NULL;
}

static void uncount_call(const ballast_result *result, void *state, void *open_calls)
{
    (void)result, (void)state;
    --*(int *)open_calls;
}

static void observe_a_failure(void *policy)
{
    int open_calls = 0;
    ballast_error error = {0};
    ballast_guard_options with = fake_clock_options(&now);
    guard = ballast_guard_new_with("stock", policy, &with, NULL);
    if (!guard)
        return;
    ballast_observer observer = {
        .call_began = count_call, .call_ended = uncount_call, .user = &open_calls};
    if (!ballast_guard_add_observer(guard, &observer, &error))
        expect_made_or_refused(NULL, &error);
    ballast_call_options_init(&options);
    options.route = "cart";
    options.tenant = "acme";
    assert_ends(run("transient"), "retries_exhausted", 1);
    assert_ends(run("success"), "none", 1);
    ck_assert_int_eq(open_calls, 0);
    ballast_guard_free(guard);
}

TEST(a_call_goes_on_with_no_memory_for_its_observers_or_its_shadow)
{
    ballast_policy policy = policy_from("observe=on tenant_max_concurrent=1");
    ck_assert_uint_ge(fail_each_allocation(observe_a_failure, &policy), 8);
}

static void cut_a_route_off(void *policy)
{
    ballast_guard_options with = fake_clock_options(&now);
    guard = ballast_guard_new_with("stock", policy, &with, NULL);
    if (!guard)
        return;
    ballast_call_options_init(&options);
    for (int i = 0; i < 10; i++, now += MS) {
        options.route = "cart";
        expect(run("transient").outcome == BALLAST_FAILED);
        options.route = "search";
        assert_ends(run("success"), "none", 1);
    }
    ballast_route_status status;
    size_t open = ballast_guard_open_routes(guard, &status, 1);
    expect(allocation_failed() || (open == 1 && !strcmp(status.name, "cart")));
    ballast_guard_free(guard);
}

TEST(a_route_that_works_is_served_with_no_memory_for_one_that_fails)
{
    ballast_policy policy = policy_from("max_retries=0 breaker_silence=0s");
    ck_assert_uint_ge(fail_each_allocation(cut_a_route_off, &policy), 3);
}

static void handle_nothing(const ballast_context *context, void *unused)
{
    (void)context, (void)unused;
}

static ballast_verdict wait_to_write(ballast_attempt *attempt, void *fd)
{
    return ballast_attempt_wait(attempt, *(int *)fd, POLLOUT, BALLAST_OFF);
}

TEST(serving_a_request_and_waiting_for_a_descriptor_allocate_nothing)
{
    ballast_guard *service = ballast_guard_new("service", NULL, NULL);
    ballast_guard *stock = ballast_guard_new("stock", NULL, NULL);
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    size_t before = allocation_count();

    ballast_context context;
    ballast_failure refusal;
    ballast_context_init(&context, BALLAST_OFF, ballast_now());
    ballast_context_read(&context, "tracestate", "a=b");
    ck_assert(ballast_guard_serve(service, &context, NULL, handle_nothing, NULL, &refusal));
    ck_assert_int_eq(ballast_guard_run(stock, wait_to_write, &ends[1], NULL, NULL), BALLAST_OK);
    ck_assert_uint_eq(allocation_count(), before);
    ballast_guard_free(service);
    ballast_guard_free(stock);
}

TEST(hedges_and_injected_faults_allocate_nothing)
{
    given("hedge_after=10ms inject_failure_rate=20% inject_delay=1ms");
    ballast_policy only_hedging = policy_from("hedge_after=10ms");
    size_t before = allocation_count();
    run_many(100, "success");
    ballast_guard_update(guard, &only_hedging, NULL);
    for (int i = 0; i < 30; i++) {
        ballast_call call;
        ballast_hedge hedge;
        expect(begin(&call) == BALLAST_STEP_ATTEMPT);
        now = ballast_call_plan_hedge(&call);
        ballast_call_hedge(&call, &hedge, now);
        expect(report(&call, BALLAST_SUCCESS) == BALLAST_STEP_DONE);
    }
    ck_assert(snapshot().hedges > 0 && snapshot().injected_failures > 0);
    ck_assert_uint_eq(allocation_count(), before);
}

#ifdef __GLIBC__ /* musl does not say how much is in use */
static void change_endpoints(ballast_balancer *balancer, unsigned round)
{
    char name[16];
    snprintf(name, sizeof name, "%u", round);
    ballast_endpoint endpoints[] = {{.name = "lasting"}, {.name = name}};
    const ballast_endpoint *held = ballast_balancer_pick(balancer, 0, now);
    expect(ballast_balancer_replace(balancer, endpoints, COUNT_OF(endpoints), NULL));
    ballast_balancer_report(balancer, held, BALLAST_ENDPOINT_SUCCEEDED, MS, now);
}

static void queue_behind_a_call(unsigned round)
{
    char name[16];
    snprintf(name, sizeof name, "%u", round);
    ballast_call_options named = options;
    named.route = named.tenant = name;
    ballast_call calls[2];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        expect(ballast_call_begin_with(&calls[i], guard, &named, wake_nobody, NULL, now) !=
               BALLAST_STEP_DONE);
    report(&calls[0], BALLAST_BROKEN); /* which may wait to try the other endpoint */
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        ballast_call_cancel(&calls[i], now);
}

TEST_ROUNDS(a_guard_in_steady_use_holds_no_more_memory_as_time_goes_on, 2)
{
    given("tenant_max_concurrent=1 max_tenants=4 concurrency_max_wait=1s");
    update(_i ? "observe=on" : "");
    ballast_observer observer = {0};
    ck_assert(ballast_guard_add_observer(guard, &observer, NULL));
    options.balancer = ballast_balancer_new(&(ballast_endpoint){.name = "a"}, 1, NULL, NULL);
    size_t before = 0;
    for (unsigned round = 0; round < 1500; round++, now += BALLAST_MINUTE) {
        if (round == 500)
            before = mallinfo2().uordblks;
        change_endpoints(options.balancer, round);
        queue_behind_a_call(round);
        run("success");
    }
    ck_assert_uint_le(mallinfo2().uordblks, before + 8192);
    ballast_balancer_free(options.balancer);
}
#endif
