/* A tenant's limits in the chain. tenant_table.c covers which tenants are remembered. */
#include <ballast/quota.h>
#include <string.h>

#include "support/scripted.h"

#define ATTEMPT BALLAST_STEP_ATTEMPT
#define WAIT BALLAST_STEP_WAIT
#define DONE BALLAST_STEP_DONE

#define ONE_A_SECOND "tenant_rate_limit=1/s "
#define AT_ONCE "rate_max_wait=0s "
#define QUEUEING "tenant_max_concurrent=1 concurrency_max_wait=2s "

#define assert_refused(result, reason_name, scope_name)                      \
    do {                                                                     \
        ballast_result refused_ = (result);                                  \
        ck_assert_str_eq(ballast_reason_name(refused_.reason), reason_name); \
        ck_assert_str_eq(ballast_scope_name(refused_.scope), scope_name);    \
    } while (0)

static ballast_call calls[8];
static unsigned wakes[COUNT_OF(calls)];

static void note_wake(void *count)
{
    ++*(unsigned *)count;
}

static ballast_step start(size_t who, const char *tenant)
{
    options.tenant = tenant;
    memset(&calls[who], 0xff, sizeof calls[who]); /* nothing may count on what it held */
    return ballast_call_begin_with(&calls[who], guard, &options, note_wake, &wakes[who], now);
}

static ballast_step resume(size_t who)
{
    return ballast_call_resume(&calls[who], now);
}

static ballast_result result_of(size_t who)
{
    return *ballast_call_result(&calls[who]);
}

static ballast_result run_for(const char *tenant, const char *script)
{
    options.tenant = tenant;
    return run(script);
}

/* Spends what it can get without time passing, up to 100. */
static unsigned tokens_of(const char *tenant)
{
    unsigned count = 0;
    while (count < 100 && start(7, tenant) == ATTEMPT) {
        report(&calls[7], BALLAST_SUCCESS);
        count++;
    }
    ballast_call_cancel(&calls[7], now);
    return count;
}

/* The rate. */

TEST(each_tenant_has_a_bucket_of_its_own)
{
    given("tenant_rate_limit=2/s tenant_rate_burst=5");
    ck_assert_uint_eq(tokens_of("a"), 5);
    ck_assert_uint_eq(tokens_of("A"), 5);
    ck_assert_uint_eq(tokens_of(""), 5);
    ck_assert_uint_eq(tokens_of(NULL), 100);
    now += SEC;
    ck_assert_uint_eq(tokens_of("a"), 2);
}

TEST(a_refusal_names_the_tenant_and_is_not_held_against_the_dependency)
{
    given(ONE_A_SECOND AT_ONCE "window_min_calls=1 breaker_failures=1 breaker_failure_rate=1%");
    run_for("a", "success");
    now += 300 * MS;
    run_many(99, "success");
    ballast_result result = run("success");
    assert_refused(result, "rate_limited", "tenant");
    ck_assert_uint_eq(result.retry_after, 700 * MS);
    ck_assert_int_eq(last_event(BALLAST_EVENT_REFUSED).scope, BALLAST_SCOPE_TENANT);
    ck_assert_str_eq(last_event(BALLAST_EVENT_REFUSED).tenant, "a");

    now += SEC;
    ballast_snapshot counted = snapshot();
    ck_assert_uint_eq(counted.tenant_refusals, 100);
    ck_assert_uint_eq(counted.reached, 1);
    ck_assert_uint_eq(counted.errors + counted.breaker_openings + counted.alert.firing, 0);
}

TEST(a_tenant_that_waits_or_is_refused_holds_nothing_shared)
{
    given(ONE_A_SECOND "rate_limit=1/h rate_burst=3 max_concurrent=1");
    run_for("noisy", "success");
    ck_assert_int_eq(start(0, "noisy"), WAIT);
    ck_assert_int_eq(start(1, "noisy"), DONE);
    assert_ends(run_for("quiet", "success"), "none", 1);
    ck_assert_int_eq(wake(&calls[0]), ATTEMPT);
    ck_assert_uint_eq(now, SEC);
}

TEST(a_waiting_tenant_leaves_the_probe_to_another)
{
    given("tenant_rate_limit=1/20s rate_max_wait=1m breaker_failures=1 breaker_silence=0s "
          "breaker_open=1s max_retries=0");
    options.tenant = "noisy";
    dependency.cause = BALLAST_CAUSE_CONNECT;
    run("transient");
    assert_breaker("open");
    now += 2 * SEC;
    ck_assert_int_eq(start(0, "noisy"), WAIT);
    ck_assert_int_eq(start(1, "quiet"), ATTEMPT);
    ck_assert(ballast_call_attempt(&calls[1])->probe);
}

TEST(the_shared_limiter_has_its_own_wait)
{
    given(ONE_A_SECOND "rate_limit=1/1500ms");
    run_for("a", "success");
    ck_assert_uint_eq(run("success").elapsed, 1500 * MS);
    ck_assert_uint_eq(snapshot().ok, 2);
}

static const struct {
    const char *shut, *reason, *open;
} later_gates[] = {
    {"breaker_force=open", "breaker_open", "breaker_force=off"},
    {"rate_limit=1/h", "rate_limited", "rate_limit=off"},
    {"max_concurrent=1", "too_busy", "max_concurrent=off"},
};

TEST_EACH(a_later_refusal_gives_the_token_and_the_slot_back, later_gates)
{
    given("tenant_rate_limit=1/h tenant_rate_burst=3 tenant_max_concurrent=1");
    update(later_gates[_i].shut);
    start(0, NULL);
    for (int i = 0; i < 5; i++)
        assert_refused(run_for("a", "success"), later_gates[_i].reason, "dependency");
    update(later_gates[_i].open);
    ck_assert_uint_eq(tokens_of("a"), 3);
    ck_assert_uint_eq(snapshot().tenant_refusals, 1);
}

TEST(any_cancelled_wait_gives_its_token_back)
{
    given(ONE_A_SECOND "rate_max_wait=5s");
    for (size_t i = 0; i < 3; i++)
        start(i, "a");
    ballast_call_cancel(&calls[1], now);
    start(3, "a");
    ck_assert_uint_eq(ballast_call_wake_time(&calls[3]), 2 * SEC);
}

TEST(calls_that_waited_out_a_pause_still_keep_to_the_rate)
{
    given(ONE_A_SECOND "rate_max_wait=20s");
    ballast_guard_pause(guard, 10 * SEC);
    start(0, "a");
    now += 5 * SEC;
    start(1, "a");
    ck_assert_int_eq(wake(&calls[0]), ATTEMPT);
    ck_assert_int_eq(resume(1), WAIT);
    ck_assert_uint_eq(ballast_call_wake_time(&calls[1]), 11 * SEC);
}

TEST(a_cost_is_paid_in_the_tenants_tokens)
{
    given("tenant_rate_limit=5/s");
    options.cost = 6;
    assert_refused(run_for("a", "success"), "local", "tenant");
    ck_assert_uint_eq(snapshot().tenant_refusals, 0);
    options.cost = 2;
    ck_assert_uint_eq(tokens_of("a"), 2);
}

/* Slots. */

TEST(by_default_a_tenant_at_its_limit_is_refused_at_once)
{
    given("tenant_max_concurrent=2 tenant_rate_limit=1/h tenant_rate_burst=4");
    start(0, "a");
    start(1, "a");
    start(2, "a");
    assert_refused(result_of(2), "too_busy", "tenant");
    ck_assert_uint_eq(result_of(2).retry_after, 0);
    ck_assert_int_eq(start(3, "b"), ATTEMPT);
    report(&calls[0], BALLAST_REJECTED);
    ck_assert_uint_eq(tokens_of("a"), 2);
}

TEST(a_tenants_queue_goes_by_priority_and_then_newest_first)
{
    given(QUEUEING "max_concurrent=2");
    for (size_t i = 0; i < 4; i++) {
        options.priority = i == 1;
        ck_assert_int_eq(start(i, "a"), i ? WAIT : ATTEMPT);
    }
    ck_assert_uint_eq(snapshot().concurrency.in_flight + snapshot().concurrency.queued, 1);
    assert_ends(run_for("b", "success"), "none", 1);

    const size_t order[] = {0, 1, 3, 2};
    for (size_t i = 1; i < COUNT_OF(order); i++) {
        now += 100 * MS;
        ck_assert_int_eq(resume(order[i]), WAIT);
        report(&calls[order[i - 1]], BALLAST_SUCCESS);
        ck_assert_uint_eq(wakes[order[i]], 1);
        ck_assert_int_eq(resume(order[i]), ATTEMPT);
        ck_assert_uint_eq(result_of(order[i]).queued_for, now);
    }
}

TEST(a_wait_for_a_tenants_slot_ends_at_concurrency_max_wait)
{
    given(QUEUEING);
    start(0, "a");
    ck_assert_int_eq(begin(&calls[1]), DONE); /* nothing could wake it */
    start(1, "a");
    ck_assert_int_eq(wake(&calls[1]), DONE);
    assert_refused(result_of(1), "too_busy", "tenant");
    ck_assert_uint_eq(now, 2 * SEC);
}

TEST(a_tenants_queue_is_bounded)
{
    static ballast_call crowd[BALLAST_QUEUE_LIMIT + 1];
    given(QUEUEING);
    options.tenant = "a";
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        expect(ballast_call_begin_with(&crowd[i], guard, &options, note_wake, wakes, now) != DONE);
    ck_assert_int_eq(start(1, "a"), DONE);
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        ballast_call_cancel(&crowd[i], now);
}

TEST(a_cancelled_waiter_passes_its_slot_on)
{
    given(QUEUEING);
    for (size_t i = 0; i < 4; i++)
        start(i, "a");
    ballast_call_cancel(&calls[3], now);
    report(&calls[0], BALLAST_SUCCESS);
    ballast_call_cancel(&calls[2], now);
    ck_assert_int_eq(resume(1), ATTEMPT);
}

TEST(a_tenant_cannot_fill_the_shared_queue)
{
    given("max_concurrent=1 " QUEUEING ONE_A_SECOND "tenant_rate_burst=5");
    start(0, NULL);
    for (size_t i = 1; i < 4; i++)
        start(i, "a");
    ck_assert_uint_eq(snapshot().concurrency.queued, 1);
    report(&calls[0], BALLAST_SUCCESS);
    ck_assert_int_eq(resume(1), ATTEMPT);
    for (size_t i = 1; i < 4; i++)
        ballast_call_cancel(&calls[i], now);
    ck_assert_uint_eq(tokens_of("a"), 4);
}

TEST(a_busy_tenant_raises_no_overload_alert)
{
    given("attempt_timeout=1s max_retries=0 breaker_failures=off tenant_max_concurrent=1");
    const ballast_time latencies[] = {10 * MS, 900 * MS, SEC};
    for (size_t i = 0; i < 50 && !snapshot().concurrency.adapting; i++) {
        dependency.latency = latencies[i < 8 ? i / 4 : 2];
        run(i < 8 ? "success" : "transient");
    }
    ck_assert_int_eq(start(0, "a"), ATTEMPT);
    ck_assert_int_eq(start(1, "a"), DONE);
    now += SEC;
    ck_assert(!(snapshot().alert.firing & 1U << BALLAST_RULE_OVERLOAD));
    assert_refused(run_for("b", "success"), "too_busy", "dependency");
    ck_assert(snapshot().alert.firing & 1U << BALLAST_RULE_OVERLOAD);
}

/* Retries and hedges. */

TEST(a_retry_takes_a_token_and_holds_no_slot_during_its_backoff)
{
    given("tenant_rate_limit=1/h tenant_rate_burst=5 tenant_max_concurrent=1");
    start(0, "a");
    ck_assert_int_eq(report(&calls[0], BALLAST_TRANSIENT), WAIT);
    assert_ends(run("success"), "none", 1);
    ck_assert_int_eq(wake(&calls[0]), ATTEMPT);
    report(&calls[0], BALLAST_SUCCESS);
    ck_assert_uint_eq(tokens_of("a"), 2);
}

TEST(a_retry_that_its_tenant_refuses_is_returned_to_the_budget)
{
    given("tenant_rate_limit=1/h retry_budget=0% retry_reserve=1 jitter=none base_delay=2s");
    assert_refused(run_for("a", "transient"), "rate_limited", "tenant");
    assert_ends(run_for(NULL, "transient success"), "none", 2);
    assert_refused(run_for("a", "success"), "rate_limited", "tenant");
    assert_ends(run_for(NULL, "transient success"), "retry_budget", 1);
}

static const struct {
    const char *settings;
    bool hedged;
    unsigned tokens_left;
} hedges[] = {
    {"tenant_rate_burst=5 tenant_max_concurrent=2", true, 3},
    {"tenant_rate_burst=5 " QUEUEING, false, 4},
    {"tenant_rate_burst=1 rate_max_wait=off", false, 0},
    {"tenant_rate_burst=5 tenant_max_concurrent=2 max_concurrent=1", false, 4},
};

TEST_EACH(a_hedge_needs_a_token_and_a_slot_at_once, hedges)
{
    given("hedge_after=50ms tenant_rate_limit=1/10s");
    for (int i = 0; i < 20; i++) {
        begin(&calls[0]);
        ballast_call_plan_hedge(&calls[0]);
        report(&calls[0], BALLAST_SUCCESS);
    }
    update(hedges[_i].settings);
    start(0, "a");
    now = ballast_call_plan_hedge(&calls[0]);
    ballast_hedge hedge;
    ck_assert_int_eq(ballast_call_hedge(&calls[0], &hedge, now) != NULL, hedges[_i].hedged);
    report(&calls[0], BALLAST_SUCCESS);
    assert_refused(result_of(0), "none", "dependency");
    ck_assert_uint_eq(snapshot().tenant_refusals, 0);
    update("tenant_max_concurrent=1"); /* so that a slot left in use would show */
    ck_assert_uint_eq(tokens_of("a"), hedges[_i].tokens_left);
}

/* Names. */

TEST_ROUNDS(a_name_over_255_bytes_ends_the_call_as_local, 2)
{
    given(_i ? ONE_A_SECOND : "");
    char name[257] = "";
    memset(name, 0xff, 255);
    assert_ends(run_for(name, "success"), "none", 1);
    name[255] = 'x';
    ballast_result result = run("success");
    assert_refused(result, "local", "tenant");
    ck_assert_int_eq(result.cause, BALLAST_CAUSE_INVALID);
    ck_assert_uint_eq(result.retry_after, 0);
}

TEST(the_log_has_a_copy_of_the_name_as_text)
{
    char lines[512];
    ballast_buffer buffer;
    ballast_event_log *log =
        ballast_event_log_new(ballast_buffer_sink(&buffer, lines, sizeof lines), NULL, NULL);
    given(ONE_A_SECOND);
    char name[] = "a\"\n\xff";
    start(0, name);
    start(1, name);
    start(2, name);
    name[0] = 'b';
    ballast_event event = last_event(BALLAST_EVENT_REFUSED);
    ballast_event_log_write(&event, log);
    ck_assert_contains(lines, "\"tenant\":\"a\\\"\\u000a\\ufffd\"");
    ck_assert_contains(lines, "\"scope\":\"tenant\"");
    ballast_event_log_free(log);
}

/* Changing the limits. */

static void give(const char *tenant, double rate)
{
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    limits.rate_limit = rate;
    ck_assert(ballast_guard_set_tenant_limits(guard, tenant, &limits, NULL));
}

TEST(a_reload_adds_no_tokens_to_a_bucket_in_use)
{
    given("tenant_rate_limit=4/s");
    run_for("full", "success");
    now += SEC;
    run_for("used", "success");
    update("tenant_rate_limit=10/s");
    ck_assert_uint_eq(tokens_of("used"), 3);
    ck_assert_uint_eq(tokens_of("full"), 10);
    update("max_retries=1");
    now += 500 * MS;
    ck_assert_uint_eq(tokens_of("used"), 5);
}

TEST(a_reload_moves_the_limit_on_slots_under_calls_in_flight)
{
    given(QUEUEING);
    start(0, "a");
    start(1, "a");
    update("tenant_max_concurrent=off");
    ck_assert_uint_eq(wakes[1], 1);
    ck_assert_int_eq(resume(1), ATTEMPT);
    update("tenant_max_concurrent=1");
    ck_assert_int_eq(start(2, "a"), WAIT);
    report(&calls[0], BALLAST_SUCCESS);
    ck_assert_uint_eq(wakes[2], 0);
    report(&calls[1], BALLAST_SUCCESS);
    ck_assert_int_eq(resume(2), ATTEMPT);
}

TEST(a_tenants_own_limits_outlast_reloads_until_they_are_taken_away)
{
    given("tenant_rate_limit=2/s tenant_max_concurrent=1");
    give("big", 20);
    give("free", BALLAST_RATE_OFF);
    update("tenant_rate_limit=3/s tenant_max_concurrent=off");
    ck_assert_uint_eq(tokens_of("big"), 20);
    ck_assert_uint_eq(tokens_of("free"), 100);
    ck_assert_uint_eq(tokens_of("other"), 3);
    start(0, "free");
    ck_assert_int_eq(start(1, "free"), DONE);

    give("big", 30);
    ck_assert(ballast_guard_set_tenant_limits(guard, "big", NULL, NULL));
    ck_assert(ballast_guard_set_tenant_limits(guard, "other", NULL, NULL));
    ck_assert_uint_eq(tokens_of("big") + tokens_of("other"), 0);
    now += 5 * SEC;
    ck_assert_uint_eq(tokens_of("big"), 3);
}

TEST(one_tenant_can_be_limited_with_no_settings)
{
    given("");
    give("noisy", 2);
    ck_assert_uint_eq(tokens_of("noisy"), 2);
    ck_assert_uint_eq(tokens_of("other"), 100);
    ck_assert_uint_eq(snapshot().tenants, 1);
    now += SEC;
    ck_assert(ballast_guard_set_tenant_limits(guard, "noisy", NULL, NULL));
    ck_assert(ballast_guard_set_tenant_limits(guard, "unknown", NULL, NULL));
    ck_assert_uint_eq(snapshot().tenants, 0);
}

TEST(bad_limits_are_refused_with_the_cause)
{
    given("");
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, NULL);
    ballast_error error;
    char name[257] = "";
    memset(name, 'x', 256);
    ck_assert(!ballast_guard_set_tenant_limits(guard, name, &limits, &error));
    ck_assert_contains(error.message, "over 255 bytes");
    ck_assert(!ballast_guard_set_tenant_limits(guard, NULL, &limits, &error));
    ck_assert_contains(error.message, "needs a name");
    limits.rate_limit = -1;
    ck_assert(!ballast_guard_set_tenant_limits(guard, "a", &limits, &error));
    ck_assert_contains(error.message, "tenant_rate_limit");
    limits.rate_limit = 1e-6;
    limits.rate_burst = 1000000;
    ck_assert(!ballast_guard_set_tenant_limits(guard, "a", &limits, &error));
    ck_assert_contains(error.message, "tenant_rate_burst: 1000000 tokens would take");
    ck_assert_uint_eq(snapshot().tenants, 0);
}

TEST(a_tenants_limits_start_from_the_guards_settings)
{
    given("tenant_rate_limit=2/s tenant_rate_burst=3 tenant_max_concurrent=4");
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    ck_assert(limits.rate_limit == 2 && limits.rate_burst == 3 && limits.max_concurrent == 4);
    ballast_tenant_limits_init(&limits, NULL);
    ck_assert(limits.rate_limit == BALLAST_RATE_OFF && limits.rate_burst == BALLAST_COUNT_AUTO);
    ck_assert_uint_eq(limits.max_concurrent, BALLAST_COUNT_OFF);
}

TEST(a_higher_limit_of_its_own_serves_a_tenants_waiters_and_no_more_than_fit)
{
    given(QUEUEING);
    for (size_t i = 0; i < 4; i++)
        start(i, "a");
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    limits.max_concurrent = 3;
    ck_assert(ballast_guard_set_tenant_limits(guard, "a", &limits, NULL));
    ck_assert(wakes[1] == 0 && wakes[2] == 1 && wakes[3] == 1);
    ballast_call_cancel(&calls[1], now);
}

TEST(a_bucket_starts_full_when_its_limit_comes_back_on)
{
    given("tenant_rate_limit=2/s tenant_max_concurrent=9");
    ck_assert_uint_eq(tokens_of("a"), 2);
    update("tenant_rate_limit=off");
    ck_assert_uint_eq(tokens_of("a"), 100);
    update("tenant_rate_limit=3/s");
    ck_assert_uint_eq(tokens_of("a"), 3);
}

TEST(a_bucket_that_has_just_filled_is_full_at_its_new_size)
{
    given(ONE_A_SECOND);
    run_for("a", "success");
    now += SEC;
    update("tenant_rate_burst=5");
    ck_assert_uint_eq(tokens_of("a"), 5);
}

TEST(the_highest_rate_is_still_a_limit)
{
    given(AT_ONCE "tenant_rate_limit=1000000000/s tenant_rate_burst=2");
    ck_assert_uint_eq(tokens_of("a"), 2);
    update("tenant_rate_burst=3");
    ck_assert_uint_eq(tokens_of("a"), 0);
}

TEST(a_refusal_gives_a_whole_cost_back)
{
    given("tenant_rate_limit=1/h tenant_rate_burst=6");
    options.cost = 3;
    run_for("a", "success");
    ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    run("success");
    ballast_guard_force(guard, BALLAST_FORCE_OFF);
    options.cost = 1;
    ck_assert_uint_eq(tokens_of("a"), 3);
}

TEST(a_first_attempt_that_its_tenant_refuses_returns_no_retry_to_the_budget)
{
    given(AT_ONCE "tenant_rate_limit=1/h tenant_rate_burst=2 retry_budget=0% retry_reserve=1");
    assert_ends(run_for("a", "transient success"), "none", 2);
    assert_refused(run("success"), "rate_limited", "tenant");
    assert_ends(run_for(NULL, "transient success"), "retry_budget", 1);
}

TEST(a_wait_for_a_tenants_slot_is_counted_from_when_it_began_however_often_it_looks)
{
    given(QUEUEING);
    now = BALLAST_HOUR;
    start(0, "a");
    start(1, "a");
    for (int i = 0; i < 3; i++) {
        now += 500 * MS;
        ck_assert_int_eq(resume(1), WAIT);
    }
    ck_assert_int_eq(wake(&calls[1]), DONE);
    ck_assert_uint_eq(result_of(1).queued_for, 2 * SEC);
    ck_assert_uint_eq(result_of(1).retry_after, 0);
}

TEST(a_limit_on_the_rate_that_comes_during_a_wait_for_a_slot_does_not_end_it)
{
    given(QUEUEING);
    start(0, "a");
    options.cost = 2;
    start(1, "a");
    update(ONE_A_SECOND);
    report(&calls[0], BALLAST_SUCCESS);
    ck_assert_int_eq(resume(1), ATTEMPT);
}
