/* What a snapshot counts, and the alerts that come of it. */
#include <ballast/quota.h>
#include <stdlib.h>
#include <string.h>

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

TEST(expiring_the_alerts_touches_nothing_beside_them)
{
    ballast_alerts alerts[2];
    memset(alerts, 1, sizeof alerts);
    ballast_time before = alerts[1].retrying_since;
    ballast_alerts_expire_by(&alerts[0], 0);
    ck_assert_uint_eq(ballast_alerts_read(&alerts[0], 0).firing, 0);
    ck_assert(alerts[1].retrying && alerts[1].retrying_since == before);
}

/* Dashboards and recording rules name these. */
TEST(the_buckets_keep_their_bounds)
{
    static const double milliseconds[BALLAST_LATENCY_BUCKETS] = {
        0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1e3, 2.5e3, 5e3, 10e3, 30e3, 60e3, 300e3};
    for (size_t i = 0; i < COUNT_OF(milliseconds); i++)
        ck_assert_uint_eq(ballast_latency_bound(i), milliseconds[i] * MS);
    ck_assert_uint_eq(ballast_latency_bound(BALLAST_LATENCY_BUCKETS), BALLAST_OFF);
}

static const struct {
    unsigned slow; /* of 1000 */
    bool p50, p99, p999;
} tails[] = {{1, false, false, false}, {2, false, false, true},  {10, false, false, true},
             {11, false, true, true},  {500, false, true, true}, {501, true, true, true}};

TEST_EACH(a_percentile_is_the_least_time_that_its_share_of_the_calls_took_at_most, tails)
{
    given("");
    now = BALLAST_DAY;
    for (unsigned i = 0; i < 1000; i++)
        take(i < tails[_i].slow ? SEC : 0);
    ballast_latency latency = snapshot().call_latency;
    ck_assert_int_eq(latency.p50 > MS, tails[_i].p50);
    ck_assert_int_eq(latency.p99 > MS, tails[_i].p99);
    ck_assert_int_eq(latency.p999 > MS, tails[_i].p999);
}

static const struct {
    ballast_time duration;
    double shown;
} extremes[] = {
    {0, 1000}, {1000, 1000}, {1001, 1048}, {10001 * SEC, 9744e9}, {BALLAST_DAY, 9744e9}};

TEST_ROUNDS(percentiles_run_from_a_microsecond_to_nearly_three_hours, 2 * COUNT_OF(extremes))
{
    given("");
    now = BALLAST_DAY;
    ballast_time duration = extremes[_i / 2].duration;
    ballast_call call;
    ballast_call_begin(&call, guard, NULL, now - duration);
    report(&call, _i % 2 ? BALLAST_REJECTED : BALLAST_SUCCESS);
    ballast_snapshot seen = snapshot();
    ck_assert_double_eq_tol(seen.call_latency.p50 / extremes[_i / 2].shown, 1, 1e-4);
    ck_assert_uint_eq(seen.attempt_latency.p50, seen.call_latency.p50);
    ck_assert_double_eq(seen.call_latency.total_seconds, duration / 1e9);
    ck_assert(seen.calls == 1 && seen.call_latency.count == 1 && seen.attempt_latency.count == 1);
}

TEST_ROUNDS(percentiles_cover_this_window_and_the_last_however_often_they_are_read, 3)
{
    given("");
    now = 1234 * SEC;
    if (_i == 2)
        update("window=20s");
    ballast_time window = _i == 2 ? 20 * SEC : 10 * SEC;
    take(MS);
    ballast_time forgotten = now + 2 * window;
    for (; _i > 0 && now < forgotten; now += SEC)
        ck_assert_uint_gt(snapshot().attempt_latency.p50, 0);
    now = forgotten;
    ballast_snapshot seen = snapshot();
    ck_assert_uint_eq(seen.attempt_latency.p50 + seen.call_latency.p50, 0);
}

TEST(the_last_failure_keeps_its_own_time_and_code_through_other_endings)
{
    given("max_retries=0");
    now = 5 * SEC;
    ballast_call call;
    begin(&call);
    ballast_call_attempt(&call)->code = -1;
    report(&call, BALLAST_BROKEN);
    now += SEC;
    run("throttled");
    run("rejected");
    ballast_snapshot seen = snapshot();
    ck_assert(seen.last_failure_cause == BALLAST_CAUSE_OTHER && seen.last_failure_code == -1);
    ck_assert(seen.last_failure_time == 5 * SEC && seen.time == 6 * SEC);
}

TEST(a_call_that_is_cancelled_after_a_failure_is_no_error)
{
    given("");
    ballast_call call;
    begin(&call);
    report(&call, BALLAST_TRANSIENT);
    ballast_call_cancel(&call, now);
    ck_assert_uint_eq(snapshot().reached + snapshot().errors, 0);
}

TEST(a_share_of_nothing_is_zero_and_a_share_of_one_may_be_whole)
{
    given("window_min_calls=1");
    run("broken");
    ballast_snapshot seen = snapshot();
    ck_assert(seen.error_rate == 1 && seen.recovered_rate == 0 && seen.retry_rate == 0);
}

TEST(a_call_after_a_new_window_is_counted_in_the_slot_of_its_own_time)
{
    given(UNHINDERED "window=1h");
    run("success");
    update("window=10s");
    now = 5 * SEC;
    run("broken");
    now = 16 * SEC - 1;
    ck_assert_uint_eq(snapshot().window_calls, 1);
    now++;
    ck_assert_uint_eq(snapshot().window_calls, 0);
}

TEST(an_update_that_keeps_the_window_keeps_its_counts)
{
    given("");
    run("success");
    update("max_retries=1");
    ck_assert_uint_eq(snapshot().window_calls, 1);
}

TEST(a_breaker_that_refuses_calls_behind_a_slow_probe_stays_red_until_it_closes)
{
    given("breaker_failures=1 breaker_silence=0s attempt_timeout=1m total_timeout=off");
    run("broken");
    now += SEC;
    ballast_call probe;
    begin(&probe);
    for (int second = 0; second < 40; second++, now += SEC)
        assert_ends(run("success"), "breaker_open", 0);
    assert_alert("red", "breaker_open");
    report(&probe, BALLAST_SUCCESS);
    now += 10 * SEC;
    assert_alert("none", "none");
}

TEST(an_open_time_that_ends_with_nobody_calling_is_red_for_one_window_more)
{
    given("breaker_failures=1 breaker_silence=0s breaker_open=5s");
    run("broken");
    now = 14 * SEC - 1; /* it was last seen open at 4 s */
    assert_alert("red", "breaker_open");
    now++;
    assert_alert("none", "none");
}

TEST(a_red_alert_outranks_a_yellow_one_and_both_are_firing)
{
    given("breaker_force=open");
    now = 3 * SEC;
    ballast_guard_set_quota_problem(guard, "no answer");
    assert_alert("red", "breaker_open");
    ballast_event event = last_event(BALLAST_EVENT_ALERT_CHANGED);
    ck_assert_uint_eq(event.alert.firing,
                      1U << BALLAST_RULE_BREAKER_OPEN | 1U << BALLAST_RULE_QUOTA_STORE);
    ck_assert_uint_eq(event.time, 3 * SEC);
}

TEST(the_first_value_past_each_list_is_unknown)
{
    const char *names[] = {
        ballast_verdict_name((ballast_verdict)VERDICT_COUNT),
        ballast_outcome_name((ballast_outcome)OUTCOME_COUNT),
        ballast_reason_name((ballast_reason)REASON_COUNT),
        ballast_cause_name((ballast_cause)CAUSE_COUNT),
        ballast_alert_rule_name((ballast_alert_rule)ALERT_RULE_COUNT),
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert_str_eq(names[i], "unknown");
}

TEST(a_reader_with_a_stale_time_does_not_bring_back_an_alert_that_has_cleared)
{
    given("breaker_force=open");
    update("breaker_force=off");
    now = 10 * SEC;
    assert_alert("none", "none");
    now--;
    assert_alert("none", "none");
}

TEST(an_idle_spell_of_any_length_ends_a_run_of_retries)
{
    given(UNHINDERED "alert_yellow_for=1m");
    traffic(5, 11, 0);
    now += BALLAST_HOUR;
    run_many(70, "success");
    run_many(15, "transient success");
    assert_alert("none", "none");
}

TEST_ROUNDS(a_call_that_ends_just_as_a_slot_begins_is_counted_in_that_slot, 2)
{
    given("");
    now = SEC - 1 + _i;
    run("success");
    now = 11 * SEC;
    ck_assert_uint_eq(snapshot().window_calls, _i);
}

TEST(a_new_guard_has_not_opened_or_refused_and_so_has_no_alert)
{
    given("max_concurrent=5");
    ballast_snapshot seen;
    memset(&seen, 0xff, sizeof seen);
    ballast_guard_snapshot(guard, &seen);
    ck_assert_uint_eq(seen.alert.firing + seen.calls + seen.would[0] + seen.routes_open, 0);
    ck_assert_uint_eq(seen.call_latency.count + seen.call_latency.p999 + seen.tenants, 0);
}
