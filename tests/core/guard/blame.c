/* What counts against the dependency, and what an attempt can say in its defence. */
#include "support/scripted.h"

#define TEXTBOOK "breaker_failures=1 breaker_silence=0s breaker_open=10s "

static void succeed_in(ballast_time latency, unsigned calls)
{
    options.deadline = BALLAST_OFF;
    dependency.latency = latency;
    run_many(calls, "success");
}

static void time_out_in(ballast_time allowed, unsigned calls)
{
    dependency.latency = allowed;
    for (unsigned i = 0; i < calls; i++) {
        options.deadline = now + allowed;
        run("transient");
    }
}

/* Quick failures and slow successes. */

static void fail_every_100_ms_until(ballast_time end)
{
    for (; now <= end && snapshot().breaker_openings == 0; now += 100 * MS)
        run("transient");
}

static const struct {
    const char *settings;
    size_t in_flight;
    ballast_time opens_at;
} crowds[] = {
    {"", 0, 2 * SEC},
    {"", 30, 2900 * MS},
    {"", 90, 5 * SEC},
    {"max_concurrent=100", 90, 5 * SEC},
    {"breaker_silence=0s", 90, 400 * MS},
};

TEST_EACH(the_breaker_waits_for_attempts_in_flight_that_outnumber_the_failures, crowds)
{
    given("max_retries=0");
    update(crowds[_i].settings);
    static ballast_call slow[90];
    for (size_t i = 0; i < crowds[_i].in_flight; i++)
        begin(&slow[i]);
    fail_every_100_ms_until(10 * SEC);
    ck_assert_uint_eq(last_event(BALLAST_EVENT_BREAKER_CHANGED).time, crowds[_i].opens_at);
}

TEST(it_does_not_wait_for_them_when_the_failures_are_timeouts)
{
    given("max_retries=0");
    static ballast_call hung[90];
    for (size_t i = 0; i < COUNT_OF(hung); i++)
        begin(&hung[i]);
    dependency.cause = BALLAST_CAUSE_TIMEOUT;
    fail_every_100_ms_until(2 * SEC);
    ck_assert_uint_eq(snapshot().breaker_openings, 1);
}

/* breaker_slow_call. */

TEST(a_slow_success_is_a_failure_for_the_breaker_only)
{
    given("breaker_slow_call=100ms breaker_failures=3 breaker_silence=0s");
    succeed_in(101 * MS, 2);
    ck_assert_uint_eq(snapshot().breaker.streak, 2);
    succeed_in(100 * MS, 1);
    ck_assert_uint_eq(snapshot().breaker.streak, 0);
    succeed_in(101 * MS, 2);
    ballast_result last = run("success");
    ck_assert_int_eq(last.outcome, BALLAST_OK);
    assert_ends(last, "none", 1);
    assert_breaker("open");
    ck_assert_double_eq(snapshot().error_rate, 0);
}

TEST(a_slow_probe_opens_it_again_until_the_setting_is_off)
{
    given(TEXTBOOK "breaker_slow_call=100ms");
    succeed_in(SEC, 1);
    now += 10 * SEC;
    assert_ends(run("rejected"), "rejected", 1);
    assert_breaker("open");
    update("breaker_slow_call=off");
    now += 10 * SEC;
    succeed_in(SEC, 2);
    assert_breaker("closed");
}

TEST(what_is_slow_stays_as_set_when_the_breaker_changes_state)
{
    given(TEXTBOOK "breaker_slow_call=5s attempt_timeout=10s");
    run("broken");
    now += 10 * SEC;
    succeed_in(SEC, 2);
    assert_breaker("closed");
}

TEST(slow_successes_count_toward_the_failure_rate)
{
    given("breaker_slow_call=100ms breaker_failure_rate=50% window_min_calls=10");
    for (int i = 0; i < 5; i++) {
        assert_breaker("closed");
        succeed_in(MS, 1);
        succeed_in(200 * MS, 1);
    }
    ck_assert_int_eq(snapshot().breaker.trip, BALLAST_TRIP_FAILURE_RATE);
}

TEST_ROUNDS(a_long_stream_or_time_lost_on_our_side_is_not_a_slow_call, 2)
{
    given(TEXTBOOK "breaker_slow_call=100ms");
    ballast_call call;
    begin(&call);
    if (_i)
        ballast_call_attempt(&call)->latency = 50 * MS;
    else
        ballast_call_attempt(&call)->lost = 950 * MS;
    now += SEC;
    report(&call, BALLAST_SUCCESS);
    assert_breaker("closed");
}

TEST(slow_successes_do_not_wait_for_the_attempts_in_flight)
{
    given("breaker_slow_call=100ms");
    static ballast_call slow[90];
    for (size_t i = 0; i < COUNT_OF(slow); i++)
        begin(&slow[i]);
    succeed_in(500 * MS, 5);
    assert_breaker("open");
}

/* Refusals and the open time. */

TEST_ROUNDS(calls_that_wait_for_the_breaker_do_not_hasten_its_probes, 2)
{
    given("breaker_failures=1 breaker_silence=0s max_retries=0");
    update(_i ? "breaker_max_wait=off" : "");
    run("transient");
    static ballast_call held[20];
    for (size_t i = 0; i < COUNT_OF(held); i++)
        ck_assert_int_eq(begin(&held[i]), _i ? BALLAST_STEP_WAIT : BALLAST_STEP_DONE);
    now = snapshot().breaker.next_probe;
    run("transient");
    ck_assert_uint_eq(snapshot().breaker.next_probe - now, _i ? 200 * MS : 100 * MS);
}

/* Timeouts. */

static const ballast_cause phases[] = {BALLAST_CAUSE_NONE, BALLAST_CAUSE_TIMEOUT, BALLAST_CAUSE_DNS,
                                       BALLAST_CAUSE_CONNECT, BALLAST_CAUSE_TLS};

TEST_ROUNDS(hurried_callers_leave_no_mark, 2 * COUNT_OF(phases))
{
    given("breaker_failure_rate=10% breaker_retry_rate=10%");
    unsigned successes = _i % 2 ? 30 : 0;
    succeed_in(50 * MS, successes);
    dependency.cause = phases[_i / 2];
    time_out_in(10 * MS, 500);
    ballast_snapshot seen = snapshot();
    ck_assert_uint_eq(seen.failed, 500);
    ck_assert_uint_eq(seen.breaker.streak + seen.breaker_openings + seen.errors, 0);
    ck_assert_uint_eq(seen.reached, successes);
    ck_assert_int_eq(seen.last_failure_cause, BALLAST_CAUSE_NONE);
    ck_assert_uint_eq(count_events(BALLAST_EVENT_ALERT_CHANGED), 0);
}

TEST(a_timeout_that_is_noticed_late_had_no_more_time_for_that)
{
    given("");
    options.deadline = 10 * MS;
    dependency.latency = SEC;
    run("transient");
    ck_assert_uint_eq(snapshot().errors, 0);
}

TEST(an_error_that_comes_at_the_deadline_is_no_timeout)
{
    given("");
    dependency.cause = BALLAST_CAUSE_STATUS;
    time_out_in(10 * MS, 1);
    ck_assert_uint_eq(snapshot().errors, 1);
}

TEST(nor_is_a_permanent_failure_at_the_deadline)
{
    given("");
    options.deadline = dependency.latency = 10 * MS;
    dependency.cause = BALLAST_CAUSE_STATUS;
    run("broken");
    ck_assert_uint_eq(snapshot().errors, 1);
    ck_assert_int_eq(snapshot().last_failure_cause, BALLAST_CAUSE_STATUS);
}

TEST(nor_is_a_connection_that_is_refused_at_once)
{
    given("max_retries=0");
    dependency.cause = BALLAST_CAUSE_CONNECT;
    options.deadline = 10 * MS;
    run("transient");
    ck_assert_uint_eq(snapshot().errors, 1);
}

TEST(callers_who_see_only_the_quick_answers_do_not_blame_it_for_the_rest)
{
    given("");
    for (int i = 0; i < 100; i++) {
        succeed_in(9 * MS, 1);
        time_out_in(10 * MS, 9);
    }
    ck_assert_uint_eq(snapshot().errors, 0);
}

TEST_ROUNDS(the_benefit_of_the_doubt_ends_two_seconds_after_the_last_success, 2)
{
    given("");
    succeed_in(9 * MS, 1);
    now += 1990 * MS - (_i ? 0 : 1);
    time_out_in(10 * MS, 1);
    ck_assert_uint_eq(snapshot().errors, _i);
}

static const struct {
    const char *settings;
    ballast_time normal, allowed; /* a `normal` of 0 is a cold guard */
    bool opens;
} hangs[] = {
    {"", 0, 800 * MS, true},        {"", 50 * MS, 800 * MS, true},
    {"", 790 * MS, 800 * MS, true}, {"", 2 * SEC, 400 * MS, false},
    {"", 10 * MS, 100 * MS, true},  {"total_timeout=100ms", 0, 100 * MS, true},
};

TEST_ROUNDS(a_hang_opens_the_breaker_if_callers_allow_the_normal_time, 2 * COUNT_OF(hangs))
{
    size_t row = (size_t)_i / 2;
    given(hangs[row].settings);
    succeed_in(hangs[row].normal, hangs[row].normal ? 100 : 0);
    dependency.cause = _i % 2 ? BALLAST_CAUSE_CONNECT : BALLAST_CAUSE_TIMEOUT;
    time_out_in(hangs[row].allowed, 30);
    ck_assert_int_eq(snapshot().breaker_openings > 0, hangs[row].opens);
    ck_assert_int_eq(snapshot().alert.level == BALLAST_ALERT_RED, hangs[row].opens);
}

static const struct {
    ballast_time normal, first_blamed;
} slow_pasts[] = {{1200 * MS, 4 * SEC}, {10 * SEC, 20800 * MS}};

TEST_EACH(slow_successes_do_not_excuse_a_hang_for_ever, slow_pasts)
{
    given("attempt_timeout=20s");
    succeed_in(slow_pasts[_i].normal, 5);
    now += BALLAST_HOUR; /* idle time proves nothing */
    ballast_time hang_began = now;
    for (int i = 0; i < 50 && snapshot().errors == 0; i++)
        time_out_in(800 * MS, 1);
    ck_assert_uint_eq(now - hang_began, slow_pasts[_i].first_blamed);
    time_out_in(800 * MS, 4);
    assert_breaker("open");
}

TEST(they_go_on_excusing_hurried_callers_while_others_get_through)
{
    given("");
    for (int i = 0; i < 20; i++) {
        succeed_in(1200 * MS, 1);
        time_out_in(800 * MS, 4);
    }
    ck_assert_uint_eq(snapshot().errors, 0);
}

TEST(what_is_normal_follows_the_dependency)
{
    given("");
    succeed_in(2 * SEC, 100);
    succeed_in(20 * MS, 100);
    time_out_in(100 * MS, 1);
    ck_assert_uint_eq(snapshot().errors, 1);
}

TEST(a_call_is_an_error_if_an_earlier_attempt_was_the_dependencys_fault)
{
    given("jitter=none total_timeout=5210ms");
    ballast_call call;
    begin(&call);
    now = 5 * SEC;
    report(&call, BALLAST_TRANSIENT);
    wake(&call);
    now = 5210 * MS;
    report(&call, BALLAST_TRANSIENT);
    ck_assert_uint_eq(snapshot().errors, 1);
}

/* Time that was lost on this side. */

static ballast_step time_out_having_had(ballast_call *call, ballast_time had, ballast_cause cause)
{
    ballast_attempt *attempt = ballast_call_attempt(call);
    now = attempt->deadline;
    attempt->lost = now - attempt->started - had;
    attempt->cause = cause;
    return report(call, BALLAST_TRANSIENT);
}

TEST_ROUNDS(lost_time_excuses_a_timeout_unless_the_rest_was_enough, 2 * COUNT_OF(phases))
{
    bool enough = _i % 2;
    given("");
    succeed_in(50 * MS, 10);
    ballast_call call;
    begin(&call);
    time_out_having_had(&call, enough ? SEC : 10 * MS, phases[_i / 2]);
    ck_assert_uint_eq(snapshot().breaker.streak, enough);
}

TEST_ROUNDS(an_early_timeout_is_excused_if_any_time_at_all_was_lost, 2)
{
    given("");
    succeed_in(50 * MS, 10);
    ballast_call call;
    begin(&call);
    now += 10 * MS;
    ballast_call_attempt(&call)->cause = BALLAST_CAUSE_TIMEOUT;
    ballast_call_attempt(&call)->lost = (ballast_time)_i;
    report(&call, BALLAST_TRANSIENT);
    ck_assert_uint_eq(snapshot().breaker.streak, !_i);
}

TEST(the_retry_after_a_stall_is_outside_the_budget_and_the_rates_but_not_max_retries)
{
    given("retry_reserve=0 max_retries=2 window_min_calls=1 breaker_retry_rate=10%");
    ballast_call call;
    begin(&call);
    time_out_having_had(&call, 0, BALLAST_CAUSE_TIMEOUT);
    wake(&call);
    now += 50 * MS;
    report(&call, BALLAST_SUCCESS);
    begin(&call);
    while (time_out_having_had(&call, 0, BALLAST_CAUSE_TIMEOUT) == BALLAST_STEP_WAIT)
        wake(&call);
    assert_ends(*ballast_call_result(&call), "retries_exhausted", 3);
    ck_assert_uint_eq(snapshot().retries + snapshot().errors + snapshot().breaker_openings, 0);
    ck_assert_uint_eq(count_events(BALLAST_EVENT_ALERT_CHANGED), 0);
}

/* An attempt that advanced. */

static ballast_step advance(ballast_call *call)
{
    ballast_call_attempt(call)->advanced = true;
    return report(call, BALLAST_TRANSIENT);
}

TEST(advancing_costs_no_retry_and_waits_as_a_first_retry_does)
{
    given("max_retries=1 retry_reserve=1 jitter=none");
    ballast_call call;
    begin(&call);
    for (int i = 0; i < 20; i++) {
        ck_assert_int_eq(i == 10 ? report(&call, BALLAST_TRANSIENT) : advance(&call),
                         BALLAST_STEP_WAIT);
        ck_assert_uint_eq(ballast_call_wake_time(&call), now + 200 * MS);
        ck_assert_uint_eq(snapshot().breaker.streak, i >= 10);
        wake(&call);
    }
    report(&call, BALLAST_TRANSIENT);
    assert_ends(*ballast_call_result(&call), "retries_exhausted", 21);
}

static const struct {
    const char *settings, *reason;
    bool repeatable;
} obstacles[] = {
    {"total_timeout=100ms", "deadline", true},
    {"rate_limit=1/d", "rate_limited", true},
    {"", "not_repeatable", false},
};

TEST_EACH(advancing_lifts_no_other_rule, obstacles)
{
    given("jitter=none");
    update(obstacles[_i].settings);
    ballast_call call;
    begin(&call);
    ballast_call_attempt(&call)->repeatable = obstacles[_i].repeatable;
    if (advance(&call) == BALLAST_STEP_WAIT)
        wake(&call);
    assert_ends(*ballast_call_result(&call), obstacles[_i].reason, 1);
}

TEST(a_transfer_that_outlasts_its_call_is_no_error)
{
    given("attempt_timeout=off");
    ballast_call call;
    begin(&call);
    now = ballast_call_attempt(&call)->deadline;
    advance(&call);
    assert_ends(*ballast_call_result(&call), "deadline", 1);
    ck_assert_uint_eq(snapshot().errors, 0);
}

/* More time. */

TEST(an_attempt_is_extended_as_far_as_the_calls_deadline)
{
    given("attempt_timeout=5s total_timeout=8s");
    ballast_call call;
    begin(&call);
    ballast_attempt *attempt = ballast_call_attempt(&call);
    ck_assert(!attempt->probe);
    ck_assert_uint_eq(ballast_attempt_extend(attempt, 2 * SEC, now), 2 * SEC);
    ck_assert_uint_eq(ballast_attempt_extend(attempt, BALLAST_OFF, now), SEC);
    ck_assert_uint_eq(attempt->deadline, 8 * SEC);
}

static ballast_attempt *begin_probe(ballast_call *call, const char *settings)
{
    given(TEXTBOOK "total_timeout=off");
    update(settings);
    run("broken");
    now = 10 * SEC;
    begin(call);
    ck_assert(ballast_call_attempt(call)->probe);
    return ballast_call_attempt(call);
}

TEST_ROUNDS(a_probe_that_is_extended_keeps_its_slot_and_is_heard, 2)
{
    ballast_call probe;
    ballast_attempt *attempt = begin_probe(&probe, _i ? "attempt_timeout=off" : "");
    for (int i = 0; i < 100; i++) {
        now += 4 * SEC;
        assert_ends(run("success"), "breaker_open", 0);
        ballast_attempt_extend(attempt, 4 * SEC, now);
    }
    report(&probe, BALLAST_SUCCESS);
    assert_breaker("closed");
    ck_assert_uint_eq(ballast_attempt_extend(attempt, SEC, now), 0);
}

TEST(a_probe_that_is_advancing_is_heard_at_once_and_only_once)
{
    ballast_call probe;
    ballast_attempt *attempt = begin_probe(&probe, "breaker_successes=2");
    attempt->advanced = true;
    ballast_attempt_extend(attempt, SEC, now);
    ballast_attempt_extend(attempt, SEC, now);
    assert_breaker("half_open");
    assert_ends(run("success"), "none", 1);
    assert_breaker("closed");
}

TEST(extending_does_not_revive_a_probe_that_was_replaced)
{
    ballast_call probe;
    ballast_attempt *attempt = begin_probe(&probe, "");
    now += 6 * SEC;
    run("success");
    ballast_attempt_extend(attempt, 5 * SEC, now);
    report(&probe, BALLAST_BROKEN);
    assert_breaker("closed");
}

/* Where an excuse ends. */

static bool is_blamed(ballast_time allowed)
{
    uint64_t before = snapshot().errors;
    time_out_in(allowed, 1);
    return snapshot().errors > before;
}

/* `slow` successes of a second, and then `quick` of 100 ms, ended `idle` ago. */
static const struct {
    const char *settings;
    unsigned slow, quick;
    ballast_time idle, least_blamed;
} excuses[] = {
    {"", 0, 0, 0, 500 * MS},
    {"attempt_timeout=200ms", 0, 0, 0, 180 * MS},
    {"total_timeout=200ms", 1, 0, 0, 180 * MS},
    {"", 0, 1, 0, 150 * MS - 1},
    {"", 1, 31, 0, 150 * MS - 1},
    {"", 1, 30, 0, 1500 * MS - 1},
    {"", 2, 62, 0, 150 * MS - 1},
    {"", 3, 61, 0, 1500 * MS - 1},
    {"", 3, 62, 0, 150 * MS - 1}, /* only the last 64 count */
    {"", 2, 2, 2 * SEC, 100 * MS},
    {"", 3, 2, 2 * SEC, SEC},
};

TEST_ROUNDS(a_timeout_counts_once_it_allowed_what_the_dependency_needs, 2 * COUNT_OF(excuses))
{
    size_t row = (size_t)_i / 2;
    bool enough = _i % 2;
    given("max_retries=0");
    update(excuses[row].settings);
    succeed_in(SEC, excuses[row].slow);
    succeed_in(100 * MS, excuses[row].quick);
    now += excuses[row].idle;
    ck_assert_int_eq(is_blamed(excuses[row].least_blamed - !enough), enough);
}

TEST_ROUNDS(a_connection_needs_no_more_than_nearly_all_of_connect_timeout, 2)
{
    given("max_retries=0 connect_timeout=100ms");
    dependency.cause = BALLAST_CAUSE_CONNECT;
    ck_assert_int_eq(is_blamed(90 * MS - !_i), _i);
    dependency.cause = BALLAST_CAUSE_TIMEOUT;
    ck_assert(!is_blamed(90 * MS));
}

TEST_ROUNDS(a_timer_may_ring_two_milliseconds_before_the_caller_s_deadline, 2)
{
    given("max_retries=0");
    options.deadline = 100 * MS;
    dependency.cause = BALLAST_CAUSE_TIMEOUT;
    dependency.latency = 98 * MS - _i;
    run("transient");
    ck_assert_uint_eq(snapshot().errors, _i);
}

/* The first 64 successes are all samples. Three slow ones among the latest 64 are an excuse. */
TEST_ROUNDS(of_later_successes_one_in_ten_milliseconds_is_a_sample, 2)
{
    given("max_retries=0");
    now = BALLAST_HOUR;
    succeed_in(0, 65);
    for (int i = 0; i < 3; i++) {
        ballast_call call;
        ballast_call_begin(&call, guard, NULL, now - SEC);
        now += 10 * MS - !_i;
        report(&call, BALLAST_SUCCESS);
    }
    ck_assert_int_eq(is_blamed(100 * MS), !_i);
}

TEST(a_cold_burst_is_sampled_whole)
{
    given("max_retries=0");
    succeed_in(0, 61);
    for (int i = 0; i < 3; i++) {
        ballast_call call;
        ballast_call_begin(&call, guard, NULL, 0);
        ballast_call_report(&call, BALLAST_SUCCESS, SEC);
    }
    now = SEC;
    ck_assert(!is_blamed(100 * MS));
}

static const struct {
    ballast_time allowed, lasted;
    bool blamed;
} long_hangs[] = {
    {500 * MS, 3 * SEC, true}, {500 * MS, 3 * SEC - 1, false}, {500 * MS - 1, 9 * SEC, false}};

TEST_EACH(a_hang_of_three_seconds_overrules_the_samples_unless_the_caller_is_hurried, long_hangs)
{
    given("max_retries=0");
    succeed_in(SEC, 3);
    succeed_in(4 * SEC, 3);
    ck_assert(!is_blamed(long_hangs[_i].allowed));
    now += long_hangs[_i].lasted - long_hangs[_i].allowed;
    ck_assert_int_eq(is_blamed(long_hangs[_i].allowed), long_hangs[_i].blamed);
}

TEST(advancing_does_not_excuse_a_permanent_failure)
{
    given("");
    ballast_call call;
    begin(&call);
    ballast_call_attempt(&call)->advanced = true;
    report(&call, BALLAST_BROKEN);
    ck_assert_uint_eq(snapshot().breaker.streak, 1);
}
