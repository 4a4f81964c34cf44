/* From the attempt on: verdicts, deadlines, retries, the fallback, and the events they give. */
#include <string.h>

#include "core/metrics/names.h"
#include "support/scripted.h"

static struct {
    unsigned runs;
    bool declines;
    ballast_result saw;
} fallback;

static bool fall_back(const ballast_result *result, void *user)
{
    ck_assert_ptr_eq(user, &fallback);
    fallback.runs++;
    fallback.saw = *result;
    return !fallback.declines;
}

static void with_fallback(void)
{
    options.fallback = fall_back;
    options.fallback_user = &fallback;
}

/* Each starts with one failure on the breaker's streak. */
static const struct {
    const char *script, *reason;
    unsigned attempts, streak;
} verdicts[] = {
    {"success", "none", 1, 0},
    {"transient", "retries_exhausted", 5, 2},
    {"throttled", "retries_exhausted", 5, 1},
    {"rejected", "rejected", 1, 0},
    {"broken", "broken", 1, 2},
    {"local", "local", 1, 1},
    {"lost", "not_repeatable", 1, 2},
    {"transient lost success", "not_repeatable", 2, 2},
    {"throttled transient success", "none", 3, 0},
};

TEST_EACH(a_verdict_decides_the_retry_and_what_the_breaker_hears, verdicts)
{
    given("");
    run("broken");
    ballast_result result = run(verdicts[_i].script);
    assert_ends(result, verdicts[_i].reason, verdicts[_i].attempts);
    ck_assert_int_eq(result.code, 500 + verdicts[_i].attempts);
    ck_assert_uint_eq(snapshot().breaker.streak, verdicts[_i].streak);
}

TEST(waits_double_from_the_base)
{
    static const ballast_time waits[] = {100, 200, 400, 800, 1600, 3200};
    given("base_delay=100ms jitter=none max_retries=6");
    assert_ends(run("transient"), "retries_exhausted", 7);
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        ck_assert_uint_eq(dependency.seen[i + 1].started - dependency.seen[i].started,
                          waits[i] * MS);
}

static const struct {
    const char *settings;
    ballast_time callers, attempts;
} deadlines[] = {
    {"", BALLAST_OFF, 105 * SEC},
    {"", 103 * SEC, 103 * SEC},
    {"total_timeout=2s", 103 * SEC, 102 * SEC},
    {"attempt_timeout=off", BALLAST_OFF, 130 * SEC},
    {"attempt_timeout=off total_timeout=off", BALLAST_OFF, BALLAST_OFF},
};

TEST_EACH(an_attempt_is_given_the_earliest_deadline, deadlines)
{
    given(deadlines[_i].settings);
    now = 100 * SEC;
    options.deadline = deadlines[_i].callers;
    run("success");
    ck_assert_uint_eq(dependency.seen[0].deadline, deadlines[_i].attempts);
    ck_assert_uint_eq(dependency.seen[0].connect_timeout, 2 * SEC);
    ck_assert_uint_eq(dependency.seen[0].read_timeout, BALLAST_OFF);
}

TEST(a_wait_that_would_pass_the_deadline_is_not_started)
{
    given("base_delay=1s jitter=none total_timeout=5s");
    dependency.cause = BALLAST_CAUSE_CONNECT;
    ballast_result result = run("transient");
    assert_ends(result, "deadline", 3);
    ck_assert_uint_eq(result.elapsed, 3 * SEC);
    ck_assert_int_eq(result.verdict, BALLAST_TRANSIENT);
    ck_assert_int_eq(result.cause, BALLAST_CAUSE_CONNECT);
    ck_assert_int_eq(result.code, 503);
}

TEST(no_attempt_starts_after_the_deadline)
{
    given("");
    ballast_call call;
    begin(&call);
    report(&call, BALLAST_TRANSIENT);
    now = 30 * SEC;
    ck_assert_int_eq(wake(&call), BALLAST_STEP_DONE);
    assert_ends(*ballast_call_result(&call), "deadline", 1);
    options.deadline = now;
    assert_ends(run("success"), "deadline", 0);
}

TEST(a_late_success_is_still_a_success)
{
    given("");
    dependency.latency = BALLAST_HOUR;
    ballast_result result = run("success");
    ck_assert_int_eq(result.outcome, BALLAST_OK);
    ck_assert_uint_eq(result.elapsed, BALLAST_HOUR);
}

static const struct {
    const char *script;
    ballast_cause given;
    ballast_time latency;
    const char *cause;
} causes[] = {
    {"success", BALLAST_CAUSE_DNS, 0, "none"},
    {"transient", BALLAST_CAUSE_DNS, 5 * SEC, "dns"},
    {"transient", BALLAST_CAUSE_NONE, 0, "other"},
    {"transient", 99, 0, "other"},
    {"transient", (ballast_cause)CAUSE_COUNT, 0, "other"},
    {"transient", BALLAST_CAUSE_NONE, 5 * SEC, "timeout"},
    {"local", BALLAST_CAUSE_NONE, 5 * SEC, "other"},
};

TEST_EACH(a_failure_always_has_a_cause, causes)
{
    given("max_retries=0");
    dependency.cause = causes[_i].given;
    dependency.latency = causes[_i].latency;
    ck_assert_str_eq(ballast_cause_name(run(causes[_i].script).cause), causes[_i].cause);
}

#define NO_BUDGET "retry_budget=0% retry_reserve=0 "
#define NO_TIME "jitter=none base_delay=30s "
#define OPENS "breaker_failures=1 breaker_silence=0s breaker_open=10s jitter=none "

static const struct {
    const char *settings, *script;
    ballast_time retry_after;
    const char *reason;
    ballast_time carried;
} refusals[] = {
    {NO_BUDGET NO_TIME "max_retries=0", "lost", 0, "not_repeatable", 0},
    {NO_BUDGET NO_TIME "max_retries=0", "transient", 0, "retries_exhausted", 0},
    {NO_BUDGET NO_TIME, "transient", 0, "deadline", 0},
    {NO_BUDGET, "transient", 0, "retry_budget", 0},
    {"max_retries=0", "throttled", 40 * SEC, "retries_exhausted", 40 * SEC},
    {"max_delay=off", "throttled", 30 * SEC, "rate_limited", 30 * SEC},
    {"max_delay=1s", "transient", 2 * SEC, "rate_limited", 2 * SEC},
    {OPENS, "transient", 0, "breaker_open", 10 * SEC},
    {OPENS "breaker_max_wait=9s", "transient", 0, "breaker_open", 10 * SEC},
    {OPENS "breaker_max_wait=off total_timeout=10s", "transient", 0, "breaker_open", 10 * SEC},
};

TEST_EACH(a_retry_not_made_ends_the_call_now_with_the_first_reason, refusals)
{
    given(refusals[_i].settings);
    dependency.retry_after = refusals[_i].retry_after;
    ballast_result result = run(refusals[_i].script);
    assert_ends(result, refusals[_i].reason, 1);
    ck_assert_uint_eq(result.elapsed, 0);
    ck_assert_uint_eq(result.retry_after, refusals[_i].carried);
}

TEST_ROUNDS(a_retry_sleeps_toward_a_forced_breaker_only_if_it_may_wait, 2)
{
    given(_i ? "breaker_max_wait=1s" : "");
    ballast_call call;
    begin(&call);
    ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    ck_assert_int_eq(report(&call, BALLAST_TRANSIENT), _i ? BALLAST_STEP_WAIT : BALLAST_STEP_DONE);
}

TEST(a_retry_passes_the_breaker_again)
{
    given("");
    ballast_call call;
    begin(&call);
    report(&call, BALLAST_TRANSIENT);
    ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    wake(&call);
    assert_ends(*ballast_call_result(&call), "breaker_open", 1);
    ck_assert_int_eq(ballast_call_result(&call)->verdict, BALLAST_TRANSIENT);
}

TEST(a_retry_may_be_the_probe)
{
    given("breaker_failures=1 breaker_silence=0s jitter=none");
    assert_ends(run("transient success"), "none", 2);
    ck_assert_uint_eq(count_events(BALLAST_EVENT_BREAKER_CHANGED), 3);
}

TEST(the_wait_after_retry_after_adds_the_backoff)
{
    given("jitter=none");
    dependency.retry_after = 2 * SEC;
    ballast_result result = run("throttled success");
    ck_assert_uint_eq(result.elapsed, 2200 * MS);
    ck_assert_uint_eq(result.retry_after, 0);
}

TEST(successful_calls_earn_retries)
{
    given("retry_budget=50% retry_reserve=1 base_delay=0s");
    run_many(4, "success");
    run_many(4, "rejected");
    assert_ends(run("transient"), "retry_budget", 4);
    ck_assert_uint_eq(snapshot().retries_refused, 1);
}

static const struct {
    const char *settings, *script, *reason;
    bool runs;
} endings[] = {
    {"", "success", "none", false},
    {"", "rejected", "rejected", false},
    {"", "local", "local", false},
    {"", "broken", "broken", true},
    {"", "lost", "not_repeatable", true},
    {"", "transient", "retries_exhausted", true},
    {NO_TIME, "transient", "deadline", true},
    {NO_BUDGET, "transient", "retry_budget", true},
    {"breaker_force=open", "success", "breaker_open", true},
    {"rate_limit=1/d", "transient", "rate_limited", true},
};

TEST_EACH(the_fallback_runs_once_when_the_dependency_is_out_of_reach, endings)
{
    given(endings[_i].settings);
    with_fallback();
    ballast_result result = run(endings[_i].script);
    ck_assert_str_eq(ballast_reason_name(result.reason), endings[_i].reason);
    ck_assert_uint_eq(fallback.runs, endings[_i].runs);
    ck_assert_int_eq(result.outcome == BALLAST_DEGRADED, endings[_i].runs);
}

TEST(the_fallback_sees_the_result_even_after_the_deadline_and_may_decline)
{
    given("");
    with_fallback();
    fallback.declines = true;
    dependency.latency = BALLAST_MINUTE;
    ck_assert_int_eq(run("transient").outcome, BALLAST_FAILED);
    assert_ends(fallback.saw, "deadline", 1);
    ck_assert_int_eq(fallback.saw.code, 501);
}

TEST(a_cancelled_call_makes_no_further_attempt_and_has_no_fallback)
{
    given("");
    with_fallback();
    options.cancel = ballast_cancel_new(NULL);
    ballast_call calls[4];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        begin(&calls[i]);
    report(&calls[0], BALLAST_TRANSIENT);
    ck_assert(!ballast_attempt_cancelled(ballast_call_attempt(&calls[1])));

    ballast_cancel_request(options.cancel);
    ck_assert(ballast_attempt_cancelled(ballast_call_attempt(&calls[1])));
    ballast_call_resume(&calls[0], now);
    report(&calls[1], BALLAST_LOCAL);
    report(&calls[2], BALLAST_TRANSIENT);
    report(&calls[3], BALLAST_SUCCESS);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_ends(*ballast_call_result(&calls[i]), i < 3 ? "cancelled" : "none", 1);
    ck_assert_int_eq(ballast_call_result(&calls[1])->cause, BALLAST_CAUSE_CANCELLED);
    assert_ends(run("success"), "cancelled", 0);
    ck_assert_uint_eq(fallback.runs, 0);
}

TEST(a_step_out_of_turn_changes_nothing)
{
    given("jitter=none");
    ballast_call call;
    begin(&call);
    ck_assert_int_eq(ballast_call_resume(&call, now), BALLAST_STEP_ATTEMPT);
    ck_assert_uint_eq(ballast_call_wake_time(&call), BALLAST_OFF);
    report(&call, BALLAST_TRANSIENT);
    ck_assert_int_eq(report(&call, BALLAST_SUCCESS), BALLAST_STEP_WAIT);
    ck_assert_int_eq(ballast_call_resume(&call, 200 * MS - 1), BALLAST_STEP_WAIT);
    wake(&call);
    report(&call, BALLAST_SUCCESS);
    ck_assert_int_eq(report(&call, BALLAST_BROKEN), BALLAST_STEP_DONE);
    ballast_call_cancel(&call, now);
    assert_ends(*ballast_call_result(&call), "none", 2);
    ck_assert_uint_eq(snapshot().calls, 1);
}

TEST_ROUNDS(an_unknown_verdict_is_local, 2)
{
    given("");
    ballast_call call;
    begin(&call);
    report(&call, _i ? VERDICT_COUNT : -1);
    assert_ends(*ballast_call_result(&call), "local", 1);
}

TEST(a_call_that_cannot_be_made_is_counted)
{
    given("");
    ballast_call call;
    ballast_call_refuse(&call, guard, NULL, BALLAST_CAUSE_RESOURCES, now);
    assert_ends(*ballast_call_result(&call), "local", 0);
    ck_assert_int_eq(ballast_call_result(&call)->cause, BALLAST_CAUSE_RESOURCES);
    ballast_call_refuse(&call, guard, NULL, BALLAST_CAUSE_CANCELLED, now);
    assert_ends(*ballast_call_result(&call), "cancelled", 0);
    ck_assert_uint_eq(snapshot().failed, 2);
}

static const struct {
    const char *settings, *script;
    ballast_cause cause;
    const char *events;
} stories[] = {
    {"", "transient success", 0, "attempt_ended retry_scheduled attempt_ended"},
    {"", "rejected", 0, "attempt_ended gave_up"},
    {"breaker_force=open", "success", 0, "refused fallback_used"},
    {"", "broken", BALLAST_CAUSE_CERTIFICATE,
     "attempt_ended certificate_error gave_up fallback_used"},
    {"breaker_failures=1 breaker_silence=0s", "lost", 0,
     "attempt_ended breaker_changed alert_changed gave_up fallback_used"},
};

TEST_EACH(events_tell_a_calls_story_in_order, stories)
{
    given(stories[_i].settings);
    with_fallback();
    dependency.cause = stories[_i].cause;
    run(stories[_i].script);
    ck_assert_str_eq(take_events(), stories[_i].events);
}

TEST(events_carry_the_trace_and_the_details)
{
    given("jitter=none max_retries=1");
    options.trace = &options;
    dependency.latency = 7 * MS;
    dependency.cause = BALLAST_CAUSE_STATUS;
    run("transient");
    ck_assert_uint_eq(last_event(BALLAST_EVENT_ATTEMPT_ENDED).duration, 7 * MS);
    ck_assert_uint_eq(last_event(BALLAST_EVENT_RETRY_SCHEDULED).duration, 200 * MS);

    ballast_event event = last_event(BALLAST_EVENT_GAVE_UP);
    ck_assert_str_eq(event.dependency, "stock");
    ck_assert_ptr_eq(event.trace, &options);
    ck_assert_uint_eq(event.time, 214 * MS);
    ck_assert_uint_eq(event.duration, 214 * MS);
    ck_assert_uint_eq(event.attempt, 2);
    ck_assert_int_eq(event.cause, BALLAST_CAUSE_STATUS);
    ck_assert_int_eq(event.code, 502);
    ck_assert_int_eq(event.reason, BALLAST_REASON_RETRIES_EXHAUSTED);
}

static const struct {
    const char *settings, *script;
} plain_endings[] = {
    {"breaker_force=open", "success"},
    {"", "success"},
    {"", "transient success"},
    {"", "transient"},
    {"max_concurrent=1 rate_limit=9/s", "transient success"},
};

TEST_EACH(a_call_goes_the_same_way_whatever_its_storage_held, plain_endings)
{
    given("jitter=none");
    update(plain_endings[_i].settings);
    ballast_result usual = run(plain_endings[_i].script);
    for (int fill = 1; fill < 256; fill += 127) {
        now += BALLAST_HOUR;
        ballast_guard_reset(guard);
        ballast_call call;
        memset(&call, fill, sizeof call);
        for (ballast_step step = begin(&call); step != BALLAST_STEP_DONE;) {
            if (step == BALLAST_STEP_WAIT) {
                step = wake(&call);
                continue;
            }
            const ballast_attempt *attempt = ballast_call_attempt(&call);
            ck_assert(!attempt->endpoint && !attempt->endpoint_id && !attempt->hedge);
            ck_assert(!attempt->probe && !attempt->final && !attempt->code && attempt->repeatable);
            step =
                report(&call, attempt->number < usual.attempts ? BALLAST_TRANSIENT : usual.verdict);
        }
        const ballast_result *result = ballast_call_result(&call);
        assert_ends(*result, ballast_reason_name(usual.reason), usual.attempts);
        ck_assert(result->elapsed == usual.elapsed && !result->injected && !result->queued_for);
    }
}

TEST(a_call_that_is_cancelled_or_out_of_time_is_not_told_when_to_try_again)
{
    given("");
    ballast_call calls[3];
    begin(&calls[0]);
    report(&calls[0], BALLAST_TRANSIENT);
    ballast_call_cancel(&calls[0], now);
    ballast_call_refuse(&calls[1], guard, NULL, BALLAST_CAUSE_INVALID, now);
    options.deadline = now;
    begin(&calls[2]);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        ck_assert_uint_eq(ballast_call_result(&calls[i])->retry_after, 0);
    options.cost = 0;
    ck_assert_uint_eq(run("success").retry_after, 0);
    options.cost = 1;
    ballast_guard_shutdown(guard);
    ck_assert_uint_eq(run("success").retry_after, 0);
}

TEST(a_call_that_cannot_be_made_takes_no_time)
{
    given("");
    now = BALLAST_HOUR;
    ballast_call call = {0};
    options.trace = &call;
    ballast_call_refuse(&call, guard, &options, BALLAST_CAUSE_INVALID, now);
    ck_assert_uint_eq(ballast_call_result(&call)->elapsed, 0);
    ck_assert_ptr_eq(last_event(BALLAST_EVENT_REFUSED).trace, &call);
}

TEST(a_failure_that_is_final_is_not_retried)
{
    given("");
    ballast_call call;
    begin(&call);
    ballast_call_attempt(&call)->final = true;
    report(&call, BALLAST_TRANSIENT);
    assert_ends(*ballast_call_result(&call), "told_not_to_retry", 1);
}

TEST(a_retry_is_kept_for_a_breaker_that_will_just_have_let_it_through)
{
    given(OPENS "breaker_max_wait=9800ms");
    now = BALLAST_HOUR;
    ballast_result result = run("transient success");
    assert_ends(result, "none", 2);
    ck_assert_uint_eq(result.elapsed, 10 * SEC);
}

TEST_ROUNDS(a_first_failure_counts_whatever_the_call_s_storage_held, 3)
{
    given("max_retries=1 breaker_retry_rate=90%");
    ballast_call call;
    memset(&call, _i == 2 ? 0xff : _i + 1, sizeof call);
    begin(&call);
    ck_assert_uint_eq(ballast_attempt_extend(ballast_call_attempt(&call), SEC, now), SEC);
    ck_assert_int_eq(report(&call, BALLAST_TRANSIENT), BALLAST_STEP_WAIT);
    ck_assert_uint_eq(snapshot().breaker.streak, 1);
    ck_assert_uint_eq(last_event(BALLAST_EVENT_RETRY_SCHEDULED).route_id, 0);
    ck_assert_ptr_null(last_event(BALLAST_EVENT_RETRY_SCHEDULED).tenant);
    wake(&call);
    report(&call, BALLAST_TRANSIENT);
    ck_assert(snapshot().retries == 1 && snapshot().errors == 1);
}
