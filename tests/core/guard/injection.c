/* Made-up failures and delays. */
#include "support/scripted.h"

static unsigned attempts_made;

static ballast_verdict count_attempt(ballast_attempt *attempt, void *unused)
{
    (void)attempt, (void)unused;
    attempts_made++;
    return BALLAST_SUCCESS;
}

static ballast_result call_healthy(void)
{
    ballast_result result;
    ballast_guard_run(guard, count_attempt, NULL, &options, &result);
    return result;
}

static bool answer(const ballast_result *result, void *unused)
{
    (void)unused;
    return result->injected;
}

TEST(a_failure_sends_nothing_and_is_retried_and_degraded)
{
    given("inject_failure_rate=100% max_retries=2");
    options.fallback = answer;
    ballast_result result = call_healthy();
    assert_ends(result, "retries_exhausted", 3);
    ck_assert_int_eq(result.outcome, BALLAST_DEGRADED);
    ck_assert_int_eq(result.cause, BALLAST_CAUSE_INJECTED);
    ck_assert_uint_eq(attempts_made, 0);
    ck_assert(last_event(BALLAST_EVENT_ATTEMPT_ENDED).injected);
    ck_assert(last_event(BALLAST_EVENT_GAVE_UP).injected);
    ck_assert_uint_eq(snapshot().injected_failures, 3);
    ck_assert_uint_eq(snapshot().injected_delays, 0);
    ck_assert_uint_eq(snapshot().concurrency.in_flight, 0);
}

TEST(failures_open_the_breaker_and_it_closes_once_they_stop)
{
    given("inject_failure_rate=100% max_retries=0");
    for (int i = 0; i < 30; i++, now += 100 * MS)
        call_healthy();
    ck_assert_uint_gt(snapshot().breaker_openings, 0);
    update("inject_failure_rate=off");
    now += 3 * SEC;
    ballast_result result = call_healthy();
    assert_ends(result, "none", 1);
    ck_assert(!result.injected);
    assert_breaker("closed");
}

TEST(each_rate_is_a_share_of_attempts)
{
    given("inject_failure_rate=20% inject_delay=1ms inject_delay_rate=50% max_retries=0");
    unsigned marked = 0;
    for (int i = 0; i < 2000; i++)
        marked += call_healthy().injected;
    ck_assert_double_eq_tol(snapshot().injected_failures, 400, 60);
    ck_assert_double_eq_tol(snapshot().injected_delays, 1000, 80);
    ck_assert_double_eq_tol(marked, 1200, 80);
    ck_assert_uint_eq(attempts_made, 2000 - snapshot().injected_failures);
}

TEST(only_the_attempts_with_a_fault_are_marked)
{
    given("inject_failure_rate=100%");
    ballast_call call;
    ck_assert_int_eq(begin(&call), BALLAST_STEP_WAIT);
    ck_assert_int_eq(wake(&call), BALLAST_STEP_WAIT);
    update("inject_failure_rate=off");
    ck_assert_int_eq(wake(&call), BALLAST_STEP_ATTEMPT);
    report(&call, BALLAST_SUCCESS);
    ck_assert(!last_event(BALLAST_EVENT_ATTEMPT_ENDED).injected);
    ck_assert(ballast_call_result(&call)->injected);
}

TEST(a_delay_comes_out_of_the_attempts_time)
{
    given("inject_delay=300ms attempt_timeout=1s");
    ballast_time began = now;
    dependency.latency = 50 * MS;
    ballast_result result = run("success");
    ck_assert_uint_eq(dependency.seen[0].started, began + 300 * MS);
    ck_assert_uint_eq(dependency.seen[0].deadline, began + SEC);
    ck_assert_uint_eq(result.elapsed, 350 * MS);
    ck_assert_uint_eq(last_event(BALLAST_EVENT_ATTEMPT_ENDED).duration, 350 * MS);
    ck_assert(result.injected);
}

TEST(a_delay_makes_a_streamed_answer_slow)
{
    given("inject_delay=300ms breaker_slow_call=310ms");
    ballast_call call;
    begin(&call);
    wake(&call);
    ballast_call_attempt(&call)->latency = 20 * MS;
    report(&call, BALLAST_SUCCESS);
    ck_assert_uint_eq(snapshot().breaker.streak, 1);
}

TEST(a_delay_past_the_timeout_is_a_timeout_that_sends_nothing)
{
    given("inject_delay=1m attempt_timeout=1s max_retries=0");
    ballast_result result = call_healthy();
    ck_assert_int_eq(result.cause, BALLAST_CAUSE_TIMEOUT);
    ck_assert_uint_eq(result.elapsed, SEC);
    ck_assert_uint_eq(attempts_made, 0);
    ck_assert_uint_eq(snapshot().breaker.streak, 1);
}

TEST_ROUNDS(a_delayed_attempt_holds_its_slot_until_it_is_cancelled, 2)
{
    given("inject_delay=1s max_concurrent=1");
    ballast_call call;
    ck_assert_int_eq(begin(&call), BALLAST_STEP_WAIT);
    assert_ends(call_healthy(), "too_busy", 0);
    ck_assert_int_eq(ballast_call_resume(&call, now + MS), BALLAST_STEP_WAIT);
    if (_i) {
        ballast_guard_shutdown(guard);
        ck_assert_int_eq(ballast_call_resume(&call, now + MS), BALLAST_STEP_DONE);
    } else {
        ballast_call_cancel(&call, now + MS);
    }
    assert_ends(*ballast_call_result(&call), "cancelled", 1);
    ck_assert_uint_eq(snapshot().concurrency.in_flight, 0);
}

static const char *const no_faults[] = {"inject_failure_rate=0%", "inject_delay=0s",
                                        "inject_delay=1s inject_delay_rate=0%",
                                        "inject_failure_rate=100% observe=on"};

TEST_EACH(these_inject_nothing, no_faults)
{
    given(no_faults[_i]);
    ballast_result result = call_healthy();
    assert_ends(result, "none", 1);
    ck_assert(!result.injected);
    ck_assert_uint_eq(result.elapsed, 0);
}

TEST(the_shortest_delay_is_counted_and_a_failure_alone_has_none)
{
    given("inject_delay=1ns max_retries=0");
    ck_assert_uint_eq(call_healthy().elapsed, 1);
    ck_assert_uint_eq(snapshot().injected_delays, 1);
    update("inject_delay=off inject_failure_rate=100%");
    ck_assert_uint_eq(call_healthy().elapsed, 0);
}

TEST_ROUNDS(a_delay_makes_an_answer_slow_by_just_its_own_length, 4)
{
    given("inject_delay=300ms breaker_slow_call=320ms");
    now = BALLAST_HOUR;
    ballast_call call;
    begin(&call);
    wake(&call);
    ballast_time took = 20 * MS + _i % 2;
    ballast_call_attempt(&call)->latency = _i < 2 ? took : 0;
    now += took;
    report(&call, BALLAST_SUCCESS);
    ck_assert_uint_eq(snapshot().breaker.streak, _i % 2);
}

TEST(a_delay_that_is_cut_short_counts_only_for_the_time_that_it_took)
{
    given("inject_delay=1s");
    ballast_call call;
    begin(&call);
    ballast_call_cancel(&call, 10 * MS);
    ck_assert_uint_eq(last_event(BALLAST_EVENT_ATTEMPT_ENDED).duration, 10 * MS);
}
