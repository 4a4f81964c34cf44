/* What stands before an attempt: the breaker, a pause, the limiter, max_concurrent. */
#include <ballast/quota.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/scripted.h"

#define TEXTBOOK "breaker_failures=1 breaker_silence=0s breaker_open=10s breaker_open_max=1m "

static void given_open(const char *settings)
{
    given(TEXTBOOK "max_retries=0");
    update(settings);
    run("lost");
    assert_breaker("open");
}

/* The breaker. */

TEST(an_open_breaker_ends_a_call_at_once)
{
    given_open("");
    now = 4 * SEC;
    ballast_result result = run("success");
    assert_ends(result, "breaker_open", 0);
    ck_assert_uint_eq(result.elapsed, 0);
    ck_assert_uint_eq(result.retry_after, 6 * SEC);
    ck_assert_int_eq(result.verdict, BALLAST_LOCAL);
}

TEST(an_attempt_that_the_breaker_refuses_spends_no_token)
{
    given_open("rate_limit=1/d rate_burst=2");
    run_many(5, "success");
    now = 10 * SEC;
    assert_ends(run("success"), "none", 1);
    assert_ends(run("success"), "rate_limited", 0);
}

TEST(one_poisoned_call_adds_one_to_the_streak)
{
    given("breaker_failures=2 breaker_silence=0s");
    assert_ends(run("transient"), "retries_exhausted", 5);
    ck_assert_uint_eq(snapshot().breaker.streak, 1);
}

TEST(a_neutral_attempt_between_two_failures_does_not_make_them_two_calls)
{
    given("max_retries=2");
    run("transient throttled transient");
    ck_assert_uint_eq(snapshot().breaker.streak, 1);
}

TEST(while_closed_a_timeout_at_the_callers_deadline_is_a_failure)
{
    given(TEXTBOOK);
    options.deadline = dependency.latency = SEC;
    run("transient");
    assert_breaker("open");
}

TEST(a_cancelled_probe_frees_its_slot)
{
    given_open("");
    now = 10 * SEC;
    ballast_call probe;
    begin(&probe);
    assert_ends(run("success"), "breaker_open", 0);
    ballast_call_cancel(&probe, now);
    assert_ends(run("success"), "none", 1);
    assert_breaker("closed");
}

TEST(a_hung_probe_is_replaced_after_its_deadline)
{
    given_open("attempt_timeout=5s total_timeout=off");
    now = 10 * SEC;
    ballast_call hung;
    begin(&hung);
    now = 15 * SEC + 10 * MS;
    assert_ends(run("throttled"), "breaker_open", 0);
    now++;
    assert_ends(run("throttled"), "retries_exhausted", 1);
    now = 60 * SEC;
    report(&hung, BALLAST_SUCCESS);
    assert_breaker("half_open");
}

static const struct {
    ballast_time callers_deadline, latency;
    const char *script, *then;
} probes[] = {
    {BALLAST_OFF, 5 * SEC, "transient", "open"}, {10010 * MS, 10 * MS, "transient", "half_open"},
    {10010 * MS, 9 * MS, "transient", "open"},   {10010 * MS, 10 * MS, "broken", "open"},
    {10800 * MS, 800 * MS, "transient", "open"}, {BALLAST_OFF, 0, "local", "half_open"},
    {BALLAST_OFF, 0, "rejected", "closed"},
};

TEST_EACH(a_probe_that_had_too_little_time_decides_nothing, probes)
{
    given_open("attempt_timeout=5s");
    now = 10 * SEC;
    options.deadline = probes[_i].callers_deadline;
    dependency.latency = probes[_i].latency;
    run(probes[_i].script);
    assert_breaker(probes[_i].then);
}

TEST_ROUNDS(a_probe_that_spent_its_time_waiting_decides_nothing, 2)
{
    bool waits = _i;
    given_open("breaker_max_wait=off attempt_timeout=off total_timeout=10100ms");
    now = waits ? 0 : 10 * SEC;
    dependency.latency = waits ? 100 * MS : 10100 * MS;
    run("transient");
    assert_breaker(waits ? "half_open" : "open");
}

TEST(a_probe_that_a_pause_holds_up_gives_its_slot_back)
{
    given_open("");
    now = 10 * SEC;
    ballast_guard_pause(guard, 11 * SEC);
    ballast_call held;
    ck_assert_int_eq(begin(&held), BALLAST_STEP_WAIT);
    now = 11 * SEC;
    assert_ends(run("success"), "none", 1);
}

TEST(a_later_gate_gives_the_probe_slot_back)
{
    given_open("rate_limit=1/12s rate_max_wait=0s");
    now = 10 * SEC;
    assert_ends(run("success"), "rate_limited", 0);
    now = 12 * SEC;
    assert_ends(run("success"), "none", 1);
    assert_breaker("closed");
}

TEST(an_old_call_shows_only_in_the_metrics)
{
    given(TEXTBOOK "max_retries=0 total_timeout=off");
    ballast_call old;
    begin(&old);
    run("transient");
    now = 10 * SEC;
    report(&old, BALLAST_SUCCESS);
    run("transient");
    assert_breaker("open");
    ck_assert_uint_eq(snapshot().ok, 1);
}

static const struct {
    const char *settings, *reason;
    ballast_time elapsed;
} patience[] = {
    {"breaker_max_wait=10s", "none", 10 * SEC},
    {"breaker_max_wait=9s", "breaker_open", 0},
    {"breaker_max_wait=off", "none", 10 * SEC},
    {"breaker_max_wait=off total_timeout=10s", "breaker_open", 0},
    {"breaker_max_wait=off total_timeout=10s1ns", "none", 10 * SEC},
    {"breaker_max_wait=1s breaker_force=open", "breaker_open", SEC},
    {"breaker_max_wait=10s rate_limit=1/11s", "none", 11 * SEC},
};

TEST_EACH(breaker_max_wait_lets_a_call_wait, patience)
{
    given_open(patience[_i].settings);
    ballast_result result = run("success");
    ck_assert_str_eq(ballast_reason_name(result.reason), patience[_i].reason);
    ck_assert_uint_eq(result.elapsed, patience[_i].elapsed);
}

TEST(breaker_max_wait_is_for_all_of_an_attempt_s_waits_and_begins_again_for_a_retry)
{
    given("breaker_max_wait=1s jitter=none");
    ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    ballast_call call;
    begin(&call);
    now = SEC;
    ballast_guard_force(guard, BALLAST_FORCE_OFF);
    ck_assert_int_eq(wake(&call), BALLAST_STEP_ATTEMPT);
    ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    for (ballast_step step = report(&call, BALLAST_TRANSIENT); step == BALLAST_STEP_WAIT;)
        step = wake(&call);
    ck_assert_uint_eq(now, 2200 * MS);
}

TEST(those_who_waited_follow_soon_after_the_probe)
{
    given_open("breaker_max_wait=15s");
    ballast_call first;
    ballast_call second;
    begin(&first);
    begin(&second);
    ck_assert_int_eq(wake(&first), BALLAST_STEP_ATTEMPT);
    ck_assert_int_eq(wake(&second), BALLAST_STEP_WAIT);
    report(&first, BALLAST_SUCCESS);
    ck_assert_int_eq(wake(&second), BALLAST_STEP_ATTEMPT);
    ck_assert_uint_eq(now, 10100 * MS);
}

/* The breaker's rate rules. */

#define RATES_ONLY "breaker_failures=off base_delay=0s retry_budget=off "

static void assert_tripped_by(const char *rule)
{
    ck_assert_str_eq(ballast_trip_name(snapshot().breaker.trip), rule);
}

TEST(the_failure_rate_opens_it_once_there_are_enough_calls)
{
    given(RATES_ONLY "max_retries=0 breaker_failure_rate=50%");
    run_many(10, "success");
    run_many(50, "throttled");
    run_many(9, "transient");
    assert_tripped_by("none");
    run("broken");
    assert_tripped_by("failure_rate");

    now += 100 * MS;
    run("success");
    run_many(19, "transient"); /* closing forgot the earlier ones */
    assert_breaker("closed");
}

TEST_ROUNDS(failures_leave_the_rate_with_time_a_reset_or_a_new_window, 3)
{
    given(RATES_ONLY "max_retries=0 breaker_failure_rate=50%");
    run_many(19, "transient");
    if (_i == 0)
        now = 10 * SEC;
    else if (_i == 1)
        ballast_guard_reset(guard);
    else
        update("window=1m");
    run_many(19, "transient");
    assert_breaker("closed");
    run("transient");
    assert_breaker("open");
}

TEST(the_retry_rate_opens_it_only_while_it_climbs)
{
    given(RATES_ONLY "breaker_retry_rate=90%");
    run_many(100, "transient transient transient success"); /* 75% */
    now = 10 * SEC;
    update("breaker_retry_rate=50%");
    run_many(100, "transient transient success"); /* 67% */
    assert_tripped_by("none");
    now = 20 * SEC;
    run_many(20, "transient transient transient success");
    assert_tripped_by("retry_rate");
}

TEST_ROUNDS(throttling_is_no_part_of_the_breakers_retry_rate, 2)
{
    given(RATES_ONLY "breaker_retry_rate=10%");
    update(_i ? "retry_budget=0% retry_reserve=0" : "");
    run_many(30, "success");
    run_many(30, "throttled throttled success");
    assert_tripped_by("none");
}

TEST(a_retry_rate_that_only_equals_the_last_window_s_opens_nothing)
{
    given(RATES_ONLY "breaker_retry_rate=90% window=10s window_min_calls=1");
    run("transient success");
    now += 10 * SEC;
    update("breaker_retry_rate=10%");
    run("transient success");
    assert_breaker("closed");
    run("transient transient success");
    assert_breaker("open");
}

TEST(retries_that_the_budget_refused_are_part_of_it)
{
    given(RATES_ONLY "breaker_retry_rate=40% retry_budget=0% retry_reserve=0");
    run_many(20, "transient");
    assert_tripped_by("retry_rate");
}

static const struct {
    const char *settings;
    unsigned successes;
    const char *script, *trip;
} shares[] = {
    /* Each attempt counts, and not each call. */
    {"breaker_failure_rate=50% max_retries=1", 2, "transient", "failure_rate"},
    {"breaker_failure_rate=50% max_retries=1", 3, "transient", "none"},
    {"breaker_retry_rate=25%", 1, "transient success", "retry_rate"},
    {"breaker_retry_rate=25%", 2, "transient success", "none"},
    {"breaker_retry_rate=25% retry_budget=0% retry_reserve=0", 1, "transient", "retry_rate"},
    {"breaker_retry_rate=25% retry_budget=0% retry_reserve=0", 2, "transient", "none"},
    /* But it is calls that there must be enough of. */
    {"breaker_failure_rate=1% breaker_retry_rate=1% window_min_calls=3", 1, "transient", "none"},
};

TEST_EACH(a_failure_rate_opens_it_at_its_setting_and_a_retry_rate_above_it, shares)
{
    given(RATES_ONLY "window_min_calls=1");
    update(shares[_i].settings);
    run_many(shares[_i].successes, "success");
    run(shares[_i].script);
    assert_tripped_by(shares[_i].trip);
}

TEST(a_success_never_opens_it_for_the_failure_rate)
{
    given(RATES_ONLY "breaker_failure_rate=10% window_min_calls=2");
    ballast_call retried;
    begin(&retried);
    report(&retried, BALLAST_TRANSIENT);
    run("success");
    wake(&retried);
    report(&retried, BALLAST_SUCCESS);
    assert_breaker("closed");
}

TEST_ROUNDS(failures_stay_in_the_rate_for_a_window_through_updates_and_after_resets, 2)
{
    given(RATES_ONLY "max_retries=0 breaker_failure_rate=50% window_min_calls=2");
    now = BALLAST_HOUR;
    ballast_guard_reset(guard);
    run("transient");
    update("max_delay=1s");
    now += 10 * SEC - _i;
    run("transient");
    assert_breaker(_i ? "open" : "closed");
}

TEST(a_failure_from_before_the_breaker_last_closed_is_no_part_of_a_rate)
{
    given(RATES_ONLY "retry_budget=0% retry_reserve=0 breaker_failure_rate=50% "
                     "breaker_retry_rate=30% window_min_calls=1");
    ballast_call old;
    begin(&old);
    ballast_guard_reset(guard);
    report(&old, BALLAST_TRANSIENT);
    run_many(2, "success");
    run("transient");
    assert_breaker("closed");
}

/* The limiter. */

static const struct {
    const char *settings, *reason;
    ballast_time elapsed;
} queues[] = {
    {"rate_limit=1/s", "none", SEC},
    {"rate_limit=1/s rate_max_wait=999ms", "rate_limited", 0},
    {"rate_limit=1/9s rate_max_wait=off total_timeout=12s", "none", 9 * SEC},
    {"rate_limit=1/10s rate_max_wait=off total_timeout=12s", "rate_limited", 0},
    {"rate_limit=1/9s rate_max_wait=off total_timeout=11999999999ns", "rate_limited", 0},
    {"rate_limit=1/11s rate_max_wait=off total_timeout=12s attempt_timeout=1s", "none", 11 * SEC},
    {"rate_limit=1/d rate_max_wait=off total_timeout=off", "none", BALLAST_DAY},
};

TEST_EACH(a_call_waits_for_a_token_if_that_leaves_its_attempt_time, queues)
{
    given(queues[_i].settings);
    run("success");
    ballast_result result = run("success");
    ck_assert_str_eq(ballast_reason_name(result.reason), queues[_i].reason);
    ck_assert_uint_eq(result.elapsed, queues[_i].elapsed);
    ck_assert_int_eq(result.retry_after > 0, result.outcome == BALLAST_FAILED);
}

TEST(under_overload_no_attempt_starts_at_its_deadline)
{
    given("preset=interactive rate_limit=100/s");
    static ballast_call calls[400];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        begin(&calls[i]);
    for (size_t i = 100; ballast_call_wake_time(&calls[i]) != BALLAST_OFF; i++)
        ck_assert_int_eq(wake(&calls[i]), BALLAST_STEP_ATTEMPT);
    ck_assert_uint_eq(now, 750 * MS);
}

TEST(every_attempt_pays_the_calls_cost)
{
    given("rate_limit=1/d rate_burst=7 base_delay=0s");
    options.cost = 3;
    ballast_result result = run("transient");
    assert_ends(result, "rate_limited", 2);
    ck_assert_int_eq(result.code, 502);
    options.cost = 8;
    result = run("success");
    assert_ends(result, "local", 0);
    ck_assert_int_eq(result.cause, BALLAST_CAUSE_INVALID);
}

static const struct {
    const char *change, *reason;
} later_refusals[] = {
    {"rate_burst=2", "rate_limited"},
    {"max_concurrent=1", "too_busy"},
    {"breaker_force=open", "breaker_open"},
};

TEST_EACH(a_later_refusal_keeps_the_last_attempts_cause, later_refusals)
{
    given("rate_limit=100/s max_concurrent=1");
    options.cost = 3;
    ballast_call call;
    ballast_call other;
    begin(&call);
    ballast_call_attempt(&call)->cause = BALLAST_CAUSE_STATUS;
    ballast_call_attempt(&call)->code = 503;
    report(&call, BALLAST_TRANSIENT);
    begin(&other);
    update(later_refusals[_i].change);
    wake(&call);
    const ballast_result *result = ballast_call_result(&call);
    assert_ends(*result, later_refusals[_i].reason, 1);
    ck_assert_int_eq(result->verdict, BALLAST_TRANSIENT);
    ck_assert_int_eq(result->cause, BALLAST_CAUSE_STATUS);
    ck_assert_int_eq(result->code, 503);
}

TEST(a_retry_that_is_refused_does_not_give_back_the_token_that_its_call_has_spent)
{
    given("rate_limit=1/d rate_burst=2");
    ballast_call call;
    begin(&call);
    report(&call, BALLAST_TRANSIENT);
    ballast_guard_pause(guard, 10 * SEC);
    ck_assert_int_eq(wake(&call), BALLAST_STEP_DONE);
    now = 10 * SEC;
    run_many(2, "success");
    ck_assert_uint_eq(snapshot().ok, 1);
}

TEST(a_bucket_that_has_shrunk_under_a_call_gives_it_no_time_to_try_again)
{
    given("rate_limit=9/s");
    options.cost = 3;
    ballast_call call;
    begin(&call);
    report(&call, BALLAST_TRANSIENT);
    update("rate_burst=2");
    wake(&call);
    assert_ends(*ballast_call_result(&call), "rate_limited", 1);
    ck_assert_uint_eq(ballast_call_result(&call)->retry_after, 0);
}

TEST(a_cost_of_zero_is_refused_even_with_no_limit)
{
    given("");
    options.cost = 0;
    assert_ends(run("success"), "local", 0);
}

TEST(each_attempt_has_the_whole_of_rate_max_wait)
{
    given("rate_limit=1/s base_delay=0s");
    assert_ends(run("transient"), "retries_exhausted", 5);
}

TEST(a_wait_at_the_breaker_does_not_use_up_rate_max_wait)
{
    given(TEXTBOOK "rate_limit=1/s breaker_max_wait=1m");
    ballast_call failing;
    ballast_call call;
    begin(&failing);
    ck_assert_int_eq(begin(&call), BALLAST_STEP_WAIT);
    report(&failing, BALLAST_BROKEN);
    ck_assert_int_eq(wake(&call), BALLAST_STEP_WAIT);
    ballast_guard_pause(guard, 11 * SEC);
    ck_assert_int_eq(wake(&call), BALLAST_STEP_WAIT);
    ck_assert_int_eq(wake(&call), BALLAST_STEP_ATTEMPT);
}

TEST(a_wait_for_a_token_is_the_calls_time_and_not_the_attempts)
{
    given("rate_limit=1/s");
    run_many(2, "success");
    ck_assert_double_eq(snapshot().call_latency.total_seconds, 1);
    ck_assert_double_eq(snapshot().attempt_latency.total_seconds, 0);
}

TEST_ROUNDS(turning_the_limit_on_or_off_reaches_calls_in_flight, 2)
{
    bool on = _i;
    given(on ? "" : "rate_limit=1/d");
    ballast_call call;
    begin(&call);
    report(&call, BALLAST_TRANSIENT);
    update(on ? "rate_limit=1/d" : "rate_limit=off");
    run("success");
    ck_assert_int_eq(wake(&call), on ? BALLAST_STEP_DONE : BALLAST_STEP_ATTEMPT);
}

static void ignore_wake(void *unused)
{
    (void)unused;
}

TEST(a_slot_that_is_given_back_unused_earns_no_retry)
{
    given("max_concurrent=1 concurrency_max_wait=5s retry_budget=100% retry_reserve=0");
    ballast_call first;
    ballast_call waiter;
    ck_assert_int_eq(begin(&first), BALLAST_STEP_ATTEMPT);
    ck_assert_int_eq(ballast_call_begin_with(&waiter, guard, &options, ignore_wake, NULL, now),
                     BALLAST_STEP_WAIT);
    ballast_call_cancel(&first, now);
    ballast_call_cancel(&waiter, now);
    assert_ends(run("transient"), "retry_budget", 1);
}

TEST(an_update_changes_the_retry_budget)
{
    given("breaker_failures=off");
    update("retry_budget=50% retry_reserve=1");
    run_many(2, "success");
    assert_ends(run("transient"), "retry_budget", 3);
}

TEST_ROUNDS(a_token_that_was_waited_for_in_vain_goes_back, 2)
{
    given("rate_limit=1/s");
    run("success");
    ballast_call call;
    ck_assert_int_eq(begin(&call), BALLAST_STEP_WAIT);
    ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    if (_i == 0)
        wake(&call);
    else
        ballast_call_cancel(&call, now);
    assert_ends(*ballast_call_result(&call), _i == 0 ? "breaker_open" : "cancelled", 0);
    ballast_guard_force(guard, BALLAST_FORCE_OFF);
    run("success");
    ck_assert_uint_eq(now, SEC);
}

TEST_ROUNDS(a_probe_keeps_its_slot_while_it_waits_for_a_token, 2)
{
    given_open("rate_limit=1/200s rate_max_wait=off total_timeout=off");
    update(_i ? "attempt_timeout=1s" : "attempt_timeout=off");
    now = 10 * SEC;
    ballast_call probe;
    ck_assert_int_eq(begin(&probe), BALLAST_STEP_WAIT);
    now = 199 * SEC;
    assert_ends(run("success"), "breaker_open", 0);
    ck_assert_int_eq(wake(&probe), BALLAST_STEP_ATTEMPT);
    report(&probe, BALLAST_SUCCESS);
    assert_breaker("closed");
}

TEST(a_probe_that_loses_its_slot_during_the_wait_is_not_sent)
{
    given_open("rate_limit=1/20s rate_max_wait=1m total_timeout=off attempt_timeout=1s");
    now = 10 * SEC;
    ballast_call overslept;
    ballast_call next;
    begin(&overslept);
    now = 22 * SEC;
    ck_assert_int_eq(begin(&next), BALLAST_STEP_WAIT);
    wake(&overslept);
    assert_ends(*ballast_call_result(&overslept), "breaker_open", 0);
}

/* A pause. */

static const struct {
    const char *settings;
    ballast_time pause;
} pauses[] = {{"", 0}, {"rate_pause_max=2s", 2 * SEC}, {"rate_pause_max=1m", 5 * SEC}};

TEST_EACH(one_retry_after_pauses_everyone_for_at_most_rate_pause_max, pauses)
{
    given("max_retries=0 rate_max_wait=10s");
    update(pauses[_i].settings);
    dependency.retry_after = 5 * SEC;
    run("throttled");
    ck_assert_uint_eq(snapshot().paused_until, pauses[_i].pause);
    ck_assert_uint_eq(run("success").elapsed, pauses[_i].pause);
}

TEST(only_a_verdict_that_is_retried_pauses_anyone)
{
    given("rate_pause_max=1m");
    dependency.retry_after = 5 * SEC;
    run("success");
    run("rejected");
    run("broken");
    run("local");
    ck_assert_uint_eq(snapshot().paused_until, 0);
}

TEST(a_pause_is_never_shortened_and_refuses_those_who_cannot_wait)
{
    given("");
    ballast_guard_pause(guard, 5 * SEC);
    ballast_guard_pause(guard, SEC);
    ballast_result result = run("success");
    assert_ends(result, "rate_limited", 0);
    ck_assert_uint_eq(result.retry_after, 5 * SEC);
}

TEST(a_pause_also_holds_a_call_that_has_its_token)
{
    given("rate_limit=1/s rate_max_wait=5s");
    run("success");
    ballast_call call;
    begin(&call);
    ballast_guard_pause(guard, 3 * SEC);
    ck_assert_int_eq(wake(&call), BALLAST_STEP_WAIT);
    ballast_guard_pause(guard, 6 * SEC); /* the waits add up to more than is allowed */
    ck_assert_int_eq(wake(&call), BALLAST_STEP_DONE);
    assert_ends(*ballast_call_result(&call), "rate_limited", 0);
}

/* max_concurrent. */

TEST(max_concurrent_never_queues_and_a_refusal_spends_no_token)
{
    given("max_concurrent=1 rate_limit=1/d rate_burst=2");
    ballast_call call;
    begin(&call);
    assert_ends(run("success"), "too_busy", 0);
    ck_assert_int_eq(report(&call, BALLAST_TRANSIENT), BALLAST_STEP_WAIT); /* with no slot */
    assert_ends(run("success"), "none", 1);
}

TEST(a_new_max_concurrent_counts_the_attempts_in_flight)
{
    given("max_retries=0");
    run_many(3, "success");
    ballast_call calls[4];
    for (size_t i = 0; i < 3; i++)
        begin(&calls[i]);
    now += SEC;
    update("max_concurrent=2");
    report(&calls[0], BALLAST_SUCCESS);
    assert_ends(run("success"), "too_busy", 0);
    report(&calls[1], BALLAST_TRANSIENT);
    ck_assert_int_eq(begin(&calls[3]), BALLAST_STEP_ATTEMPT);
    assert_ends(run("success"), "too_busy", 0);
    ballast_call_cancel(&calls[2], now);
    assert_ends(run("success"), "none", 1);

    update("max_concurrent=off");
    begin(&calls[0]);
    update("max_concurrent=2");
    assert_ends(run("success"), "too_busy", 0);
}

TEST(a_forked_child_counts_only_its_own_attempts)
{
    given("");
    ballast_call inherited[2];
    ballast_call own;
    begin(&inherited[0]);
    begin(&inherited[1]);
    pid_t child = fork();
    if (child == 0) {
        begin(&own);
        report(&inherited[0], BALLAST_SUCCESS);
        update("max_concurrent=1");
        bool counts_its_own = run("success").reason == BALLAST_REASON_TOO_BUSY;
        report(&own, BALLAST_SUCCESS);
        _exit(counts_its_own && run("success").outcome == BALLAST_OK ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
}
