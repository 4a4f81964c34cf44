/* What a snapshot counts, and the alerts that come of it. */
#include <ballast/quota.h>
#include <stdlib.h>

#include "core/guard/guard.h"
#include "core/metrics/latency.h"
#include "support/scripted.h"

/* Retries take no time, and nothing cuts them off. */
#define UNHINDERED "base_delay=0s breaker_failures=off retry_budget=off "

static bool answer(const ballast_result *result, void *unused)
{
    (void)result, (void)unused;
    return true;
}

TEST(a_call_is_counted_once_however_many_attempts_it_made)
{
    given("max_retries=2");
    options.fallback = answer;
    dependency.cause = BALLAST_CAUSE_DNS;
    run("transient");
    ballast_snapshot seen = snapshot();
    ck_assert_uint_eq(seen.calls, 1);
    ck_assert_uint_eq(seen.attempts, 3);
    ck_assert_uint_eq(seen.retries, 2);
    ck_assert_uint_eq(seen.degraded, 1);
    ck_assert_uint_eq(seen.ok + seen.failed, 0);
    ck_assert_uint_eq(seen.calls_by[BALLAST_DEGRADED][BALLAST_REASON_RETRIES_EXHAUSTED], 1);
    ck_assert_uint_eq(seen.attempts_by[BALLAST_TRANSIENT][BALLAST_CAUSE_DNS], 3);
    ck_assert_int_eq(seen.last_failure_cause, BALLAST_CAUSE_DNS);
    ck_assert_int_eq(seen.last_failure_code, 503);
    ck_assert_uint_eq(seen.last_failure_time, now);
}

TEST(a_call_that_recovers_in_no_time_is_counted)
{
    given("base_delay=0s");
    ballast_result result = run("transient success");
    assert_ends(result, "none", 2);
    ck_assert_uint_eq(result.elapsed, 0);
    ck_assert_uint_eq(snapshot().ok, 1);
}

TEST(calls_are_counted_whichever_core_they_ended_on)
{
    given("");
    unsigned inboxes = guard->metrics.shard_mask + 1;
    for (unsigned i = 0; i < inboxes; i++)
        ballast_inbox_add(&guard->metrics.clean[i], MS);
    ck_assert_uint_eq(snapshot().ok, inboxes);
}

TEST(the_rates_follow_their_definitions)
{
    given(UNHINDERED "retry_budget=0% retry_reserve=10");
    run_many(30, "success");
    run_many(10, "transient success");
    run_many(4, "transient"); /* the budget refuses these their retries */
    run_many(6, "rejected");
    run_many(5, "local");
    ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    run_many(100, "success");

    ballast_snapshot seen = snapshot();
    ck_assert_uint_eq(seen.window_calls, 50);
    ck_assert_double_eq(seen.retry_rate, (10.0 + 4) / (65 + 4));
    ck_assert_double_eq(seen.recovered_rate, 10.0 / 40);
    ck_assert_double_eq(seen.error_rate, 4.0 / 50);
}

TEST(rates_need_enough_calls_and_pass_with_the_window)
{
    given(UNHINDERED);
    run_many(19, "broken");
    ck_assert_double_eq(snapshot().error_rate, 0);
    run("broken");
    now = 10 * SEC;
    ck_assert_double_eq(snapshot().error_rate, 1);
    now = 11 * SEC;
    ck_assert_double_eq(snapshot().error_rate, 0);
    ck_assert_uint_eq(snapshot().errors, 20);
}

static int ascending(const void *a, const void *b)
{
    ballast_time left = *(const ballast_time *)a;
    ballast_time right = *(const ballast_time *)b;
    return (left > right) - (left < right);
}

static void take(ballast_time duration)
{
    ballast_call call;
    ballast_call_begin(&call, guard, NULL, now - duration);
    report(&call, BALLAST_SUCCESS);
}

TEST_ROUNDS(percentiles_are_within_five_percent, 10)
{
    seed_round(_i);
    given("");
    now = BALLAST_DAY;
    static ballast_time durations[5000];
    double shortest = 1e3 * pow(8, _i); /* over all rounds, from 1 us to 2 hours */
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        durations[i] =
            time_from_double(shortest * pow(50, (double)random_between(0, 9999) / 10000));
        take(durations[i]);
    }
    qsort(durations, COUNT_OF(durations), sizeof *durations, ascending);
    ballast_latency latency = snapshot().call_latency;
    ck_assert_double_eq_tol((double)latency.p50 / durations[2499], 1, 0.05);
    ck_assert_double_eq_tol((double)latency.p99 / durations[4949], 1, 0.05);
    ck_assert_double_eq_tol((double)latency.p999 / durations[4994], 1, 0.05);
}

TEST(so_is_every_single_duration)
{
    given("");
    for (ballast_time duration = 1000; duration <= 2 * BALLAST_HOUR; duration += duration / 97) {
        now += BALLAST_DAY;
        take(duration);
        expect(fabs((double)snapshot().attempt_latency.p50 / duration - 1) < 0.05);
    }
}

TEST(a_bucket_counts_all_up_to_its_bound)
{
    given("");
    now = BALLAST_DAY;
    for (size_t i = 0; i < BALLAST_LATENCY_BUCKETS; i++) {
        take(ballast_latency_bound(i));
        take(ballast_latency_bound(i) + 1);
    }
    take(BALLAST_DAY);
    ballast_latency latency = snapshot().call_latency;
    for (size_t i = 0; i < BALLAST_LATENCY_BUCKETS; i++)
        ck_assert_uint_eq(latency.buckets[i], 2 * i + 1);
    ck_assert_uint_eq(latency.count, 2 * BALLAST_LATENCY_BUCKETS + 1);
}

TEST(calls_and_attempts_are_timed_apart_and_percentiles_forget)
{
    given("jitter=none");
    dependency.latency = 10 * MS;
    run("transient success");
    ballast_snapshot seen = snapshot();
    ck_assert_double_eq_tol(seen.call_latency.total_seconds, 0.22, 1e-9);
    ck_assert_double_eq_tol(seen.attempt_latency.total_seconds, 0.02, 1e-9);
    ck_assert_uint_gt(seen.call_latency.p99, 20 * seen.attempt_latency.p99);
    now = 10 * SEC;
    ck_assert_uint_gt(snapshot().call_latency.p99, 0);
    now = 21 * SEC;
    ck_assert_uint_eq(snapshot().call_latency.p99, 0);
}

/* Alerts. */

#define assert_alert(level_name, rule_name)                                   \
    do {                                                                      \
        ballast_alert alert_ = snapshot().alert;                              \
        ck_assert_str_eq(ballast_alert_level_name(alert_.level), level_name); \
        ck_assert_str_eq(ballast_alert_rule_name(alert_.rule), rule_name);    \
    } while (0)

/* A hundred attempts a second, of which so many are retries, and so many fail for good. */
static void traffic(unsigned seconds, unsigned retries, unsigned errors)
{
    for (unsigned i = 0; i < seconds; i++) {
        run_many(100 - 2 * retries - errors, "success");
        run_many(retries, "transient success");
        run_many(errors, "broken");
        now += SEC;
    }
}

TEST(eleven_percent_retries_turn_yellow_at_five_minutes_and_not_before)
{
    given(UNHINDERED);
    traffic(300, 11, 0);
    ck_assert_uint_eq(count_events(BALLAST_EVENT_ALERT_CHANGED), 0);
    assert_alert("none", "none");
    traffic(1, 11, 0); /* the rate was first judged when its first second ended */
    assert_alert("yellow", "lasting_retry_rate");
    ck_assert_int_eq(last_event(BALLAST_EVENT_ALERT_CHANGED).alert.level, BALLAST_ALERT_YELLOW);
}

TEST(a_lull_starts_the_five_minutes_again)
{
    given(UNHINDERED);
    traffic(200, 11, 0);
    now += 20 * SEC;
    traffic(200, 11, 0);
    ck_assert_uint_eq(count_events(BALLAST_EVENT_ALERT_CHANGED), 0);
}

static const struct {
    const char *settings;
    unsigned seconds, retries, errors;
    const char *level, *rule;
} loads[] = {
    {"", 310, 10, 0, "none", "none"},
    {"", 20, 30, 0, "none", "none"},
    {"", 1, 31, 0, "red", "retry_rate"},
    {"", 20, 0, 5, "none", "none"},
    {"", 1, 0, 6, "red", "error_rate"},
    {"", 1, 40, 10, "red", "error_rate"},
    {"alert_red_error_rate=off", 20, 0, 90, "none", "none"},
    {"alert_yellow_for=3s alert_yellow_retry_rate=1%", 4, 2, 0, "yellow", "lasting_retry_rate"},
};

TEST_EACH(an_alert_fires_over_its_threshold_and_not_at_it, loads)
{
    given(UNHINDERED);
    update(loads[_i].settings);
    traffic(loads[_i].seconds, loads[_i].retries, loads[_i].errors);
    assert_alert(loads[_i].level, loads[_i].rule);
}

TEST_ROUNDS(an_alert_clears_after_a_quiet_window_with_or_without_traffic, 2)
{
    given(UNHINDERED);
    traffic(20, 0, 100);
    for (int second = 0; second < 19; second++) {
        if (second == 18)
            assert_alert("red", "error_rate");
        if (_i)
            traffic(1, 0, 0);
        else
            now += SEC;
    }
    assert_alert("none", "none");
    ck_assert_uint_eq(count_events(BALLAST_EVENT_ALERT_CHANGED), 2);
}

TEST_ROUNDS(a_rate_that_hovers_at_its_threshold_does_not_flap, 2)
{
    given(UNHINDERED "alert_yellow_for=20s");
    traffic(30, _i ? 11 : 0, _i ? 0 : 6);
    unsigned dips = 0;
    for (int second = 0; second < 200; second++) {
        unsigned swing = second / 2 % 2 * 2;
        traffic(1, _i ? 9 + swing : 0, _i ? 0 : 4 + swing);
        ballast_snapshot seen = snapshot();
        dips += seen.retry_rate <= 0.10 && seen.error_rate <= 0.05;
    }
    ck_assert_uint_gt(dips, 10);
    ck_assert_uint_eq(count_events(BALLAST_EVENT_ALERT_CHANGED), 1);
}

TEST(an_open_breaker_is_red_at_once_and_stays_so_through_its_probes)
{
    given("max_retries=0 breaker_silence=0s");
    run_many(5, "transient");
    ck_assert_int_eq(last_event(BALLAST_EVENT_ALERT_CHANGED).alert.rule, BALLAST_RULE_BREAKER_OPEN);
    for (int i = 0; i < 30; i++) {
        now += 3 * SEC;
        run("transient");
    }
    ck_assert_uint_eq(count_events(BALLAST_EVENT_ALERT_CHANGED), 1);
    ck_assert_uint_eq(snapshot().breaker_openings, 31);
    now += 12 * SEC;
    assert_alert("none", "none");
}

TEST(an_alert_does_not_depend_on_having_been_read)
{
    given("breaker_force=open");
    now = BALLAST_HOUR;
    update("breaker_force=off");
    now += 9 * SEC;
    assert_alert("red", "breaker_open");
    now += SEC;
    assert_alert("none", "none");
}

TEST(a_new_window_neither_clears_an_alert_nor_holds_it_for_the_old_one)
{
    given(UNHINDERED "window=1h");
    now = BALLAST_DAY;
    run_many(50, "broken");
    update("window=5s");
    now += 4 * SEC;
    assert_alert("red", "error_rate");
    now += SEC;
    assert_alert("none", "none");
}

TEST(trouble_with_the_quota_store_is_yellow)
{
    given("");
    ballast_guard_set_quota_problem(guard, "no answer");
    ballast_guard_set_quota_problem(guard, "wrong password");
    ck_assert_uint_eq(count_events(BALLAST_EVENT_ALERT_CHANGED), 2);
    ck_assert_pstr_eq(last_event(BALLAST_EVENT_ALERT_CHANGED).problem, "wrong password");
    now = BALLAST_HOUR;
    ballast_guard_set_quota_problem(guard, NULL);
    assert_alert("yellow", "quota_store");
    now += 10 * SEC;
    assert_alert("none", "none");
}

TEST(a_value_out_of_range_has_a_name_too)
{
    const char *names[] = {
        ballast_verdict_name(99), ballast_outcome_name(99),       ballast_reason_name(-1),
        ballast_cause_name(99),   ballast_alert_level_name(99),   ballast_alert_rule_name(99),
        ballast_event_name(99),   ballast_breaker_state_name(99), ballast_trip_name(99),
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert_str_eq(names[i], "unknown");
}

TEST(the_time_of_very_short_calls_adds_up_exactly)
{
    static ballast_inbox inbox;
    static ballast_histogram histogram;
    for (int i = 0; i < 9000000; i++) /* twice what 32 bits of nanoseconds hold */
        ballast_inbox_add(&inbox, BALLAST_MICROSECOND);
    ck_assert_uint_eq(ballast_inbox_drain(&inbox, &histogram, NULL), 9000000);
    ck_assert_double_eq(histogram.total_seconds, 9);
}
