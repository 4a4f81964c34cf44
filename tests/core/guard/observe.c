/* Under `observe`, calls go as with no guard, and the guard counts what it would have done. */
#include <ballast/context.h>
#include <ballast/quota.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/heap.h"
#include "core/guard/guard.h"
#include "support/scripted.h"

static uint64_t would(ballast_would what)
{
    return snapshot().would[what];
}

static bool must_not_run(const ballast_result *result, void *unused)
{
    (void)result, (void)unused;
    ck_abort_msg("the fallback ran");
    return false;
}

TEST(a_failed_call_has_one_attempt_and_no_fallback)
{
    given("observe=on max_retries=2");
    options.fallback = must_not_run;
    ballast_result result = run("transient");
    assert_ends(result, "retries_exhausted", 1);
    ck_assert_uint_eq(result.elapsed, 0);
    ck_assert_str_eq(take_events(), "observed attempt_ended gave_up");
    now += 10 * SEC;
    ck_assert_uint_eq(would(BALLAST_WOULD_RETRY), 2);
    ck_assert_uint_eq(would(BALLAST_WOULD_DEGRADE), 1);
    ck_assert_uint_eq(would(BALLAST_WOULD_DELAY), 0); /* a wait to retry is no delay */
    ck_assert_uint_eq(snapshot().attempts, 1);
    ck_assert_uint_eq(snapshot().degraded, 0);
}

TEST(a_guard_with_the_longest_name_can_observe)
{
    char name[256] = "";
    memset(name, 'n', 255);
    ballast_policy policy = policy_from("observe=on breaker_force=open");
    ballast_guard_options clocked = fake_clock_options(&now);
    guard = ballast_guard_new_with(name, &policy, &clocked, NULL);
    ck_assert_ptr_nonnull(guard);
    ballast_call_options_init(&options);
    assert_ends(run("success"), "none", 1);
    ck_assert_uint_eq(would(BALLAST_WOULD_REFUSE_BREAKER), 1);
    ballast_guard_free(guard);
}

static const struct {
    const char *settings;
    ballast_would would;
} gates[] = {
    {"observe=on breaker_force=open", BALLAST_WOULD_REFUSE_BREAKER},
    {"observe=on rate_limit=1/s rate_max_wait=0s", BALLAST_WOULD_REFUSE_RATE},
    {"observe=on rate_limit=1/s rate_max_wait=5s", BALLAST_WOULD_DELAY},
    {"observe=on max_concurrent=1", BALLAST_WOULD_REFUSE_BUSY},
    {"observe=on max_concurrent=1 concurrency_max_wait=5s", BALLAST_WOULD_DELAY},
};

TEST_EACH(a_gate_only_counts, gates)
{
    given(gates[_i].settings);
    ballast_call first;
    ballast_call second;
    ck_assert_int_eq(begin(&first), BALLAST_STEP_ATTEMPT);
    ck_assert_int_eq(begin(&second), BALLAST_STEP_ATTEMPT);
    ck_assert_uint_eq(snapshot().concurrency.in_flight, 2);
    now += 100 * MS;
    report(&first, BALLAST_SUCCESS);
    report(&second, BALLAST_SUCCESS);
    now += 2 * SEC;
    ck_assert_uint_eq(would(gates[_i].would), _i == 0 ? 2 : 1);
    ck_assert_int_eq(last_event(BALLAST_EVENT_OBSERVED).would, gates[_i].would);
    ck_assert_uint_eq(snapshot().ok, 2);
    ck_assert_uint_eq(snapshot().concurrency.in_flight, 0);
}

TEST(only_the_calls_own_time_limits_its_attempt)
{
    given("observe=on attempt_timeout=1s read_timeout=1s total_timeout=20s hedge_after=1ms");
    ballast_call call;
    begin(&call);
    const ballast_attempt *attempt = ballast_call_attempt(&call);
    ck_assert_uint_eq(attempt->deadline, now + 20 * SEC);
    ck_assert_uint_eq(attempt->connect_timeout, BALLAST_OFF);
    ck_assert_uint_eq(attempt->read_timeout, BALLAST_OFF);
    ck_assert_uint_eq(ballast_call_plan_hedge(&call), BALLAST_OFF);
    now += 3 * SEC;
    report(&call, BALLAST_SUCCESS);
    ck_assert_uint_eq(would(BALLAST_WOULD_CUT_SHORT), 1);

    options.deadline = now;
    assert_ends(run("success"), "deadline", 0);
}

TEST_ROUNDS(a_call_that_its_total_timeout_ends_gives_that_reason, 2)
{
    given("observe=on total_timeout=1s");
    ballast_call call;
    begin(&call);
    now += SEC - _i;
    report(&call, BALLAST_TRANSIENT);
    assert_ends(*ballast_call_result(&call), _i ? "retries_exhausted" : "deadline", 1);
}

TEST(a_call_that_is_under_way_when_observing_begins_is_not_hedged)
{
    given("hedge_after=1ms");
    ballast_call call;
    begin(&call);
    update("observe=on");
    ck_assert_uint_eq(ballast_call_plan_hedge(&call), BALLAST_OFF);
    report(&call, BALLAST_SUCCESS);
}

TEST(a_body_that_keeps_flowing_would_not_be_cut_short)
{
    given("observe=on attempt_timeout=1s");
    ballast_call call;
    begin(&call);
    for (int i = 0; i < 10; i++) {
        now += 500 * MS;
        ballast_attempt_extend(ballast_call_attempt(&call), SEC, now);
        ck_assert_uint_eq(would(BALLAST_WOULD_CUT_SHORT), 0);
    }
    now += 1001 * MS;
    ck_assert_uint_eq(would(BALLAST_WOULD_CUT_SHORT), 1);
    report(&call, BALLAST_SUCCESS);
}

TEST(an_attempt_that_ends_just_at_its_timeout_would_not_be_cut_short)
{
    given("observe=on attempt_timeout=1s");
    ballast_call call;
    begin(&call);
    now += SEC;
    report(&call, BALLAST_SUCCESS);
    ck_assert_uint_eq(would(BALLAST_WOULD_CUT_SHORT), 0);
}

TEST(a_call_that_would_be_delayed_is_not_taken_for_a_hang_by_another_calls_retry)
{
    given("observe=on base_delay=1s jitter=none attempt_timeout=5s "
          "rate_limit=10/s rate_burst=1 rate_max_wait=5s");
    options.route = "GET /stock";
    run("transient");
    now += 200 * MS;
    run("success");
    ballast_call delayed;
    begin(&delayed);
    now += 2 * SEC;
    ck_assert_uint_eq(would(BALLAST_WOULD_DELAY), 1);
    ballast_snapshot shadow;
    ballast_guard_snapshot(ballast_shadow_guard(ballast_guard_shadow(guard)), &shadow);
    ck_assert_uint_eq(shadow.ok, 2);
    report(&delayed, BALLAST_SUCCESS);
}

TEST(a_cancelled_attempt_is_no_guide_to_another_calls_retry)
{
    given("observe=on max_retries=2 base_delay=1s jitter=none");
    options.route = "GET /stock";
    run("transient");
    run("success");
    run("local");
    now += 10 * SEC;
    ck_assert_uint_eq(would(BALLAST_WOULD_RETRY), 1);
    ballast_snapshot shadow;
    ballast_guard_snapshot(ballast_shadow_guard(ballast_guard_shadow(guard)), &shadow);
    ck_assert_uint_eq(shadow.ok, 2);
}

TEST(an_attempt_that_advanced_or_asked_for_a_pause_changes_nothing)
{
    given("observe=on rate_pause_max=10s");
    ballast_call call;
    begin(&call);
    ballast_call_attempt(&call)->advanced = true;
    ballast_call_attempt(&call)->retry_after = 5 * SEC;
    ck_assert_int_eq(report(&call, BALLAST_THROTTLED), BALLAST_STEP_DONE);
    ck_assert_uint_eq(snapshot().paused_until, 0);
    assert_ends(run("success"), "none", 1);
    ck_assert_uint_eq(would(BALLAST_WOULD_REFUSE_RATE), 1);
}

TEST(an_event_has_its_trace_only_while_the_real_call_lasts)
{
    given("observe=on max_retries=2");
    options.trace = &now;
    run("transient");
    ck_assert_ptr_eq(last_event(BALLAST_EVENT_OBSERVED).trace, &now);
    now += 10 * SEC;
    ck_assert_uint_eq(would(BALLAST_WOULD_RETRY), 2);
    ck_assert_ptr_null(last_event(BALLAST_EVENT_OBSERVED).trace);
}

static ballast_quota_answer must_not_take(ballast_quota *quota, ballast_claim *claim,
                                          ballast_time when)
{
    (void)quota, (void)claim, (void)when;
    ck_abort_msg("a token was taken from the quota");
    return BALLAST_QUOTA_REFUSED;
}

static void release(ballast_quota *quota)
{
    (void)quota;
}

TEST(a_shared_quota_is_left_alone)
{
    static ballast_quota quota = {.take = must_not_take, .release = release};
    given("observe=on rate_limit=1/s rate_max_wait=0s");
    ballast_guard_attach_quota(guard, &quota);
    run_many(3, "success");
    ck_assert_uint_eq(would(BALLAST_WOULD_REFUSE_RATE), 2);
}

TEST(a_tenants_limits_only_count)
{
    given("observe=on tenant_rate_limit=1/s rate_max_wait=0s");
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    limits.rate_burst = 3;
    ck_assert(ballast_guard_set_tenant_limits(guard, "big", &limits, NULL));
    options.tenant = "big";
    run_many(5, "success");
    ck_assert_uint_eq(would(BALLAST_WOULD_REFUSE_RATE), 2);
    ck_assert_int_eq(last_event(BALLAST_EVENT_OBSERVED).scope, BALLAST_SCOPE_TENANT);
    ck_assert_uint_eq(snapshot().ok, 5);
}

TEST(forcing_and_resetting_reach_the_shadow)
{
    given("observe=on max_retries=0 breaker_failures=1 breaker_silence=0s");
    ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    assert_ends(run("success"), "none", 1);
    ballast_guard_force(guard, BALLAST_FORCE_OFF);
    run("transient");
    ck_assert_uint_eq(would(BALLAST_WOULD_OPEN), 1);
    ballast_guard_reset(guard);
    run("success");
    ck_assert_uint_eq(would(BALLAST_WOULD_REFUSE_BREAKER), 1);
}

TEST(it_is_switched_on_and_off_with_calls_in_flight)
{
    given("max_concurrent=2 max_retries=0 breaker_failures=1 breaker_silence=0s breaker_open=1m");
    ballast_call enforced;
    ballast_call observed;
    begin(&enforced);
    run("transient");
    assert_breaker("open");

    update("observe=on");
    assert_breaker("closed");
    ck_assert_int_eq(begin(&observed), BALLAST_STEP_ATTEMPT);
    run_many(10, "transient");
    assert_breaker("closed");

    update("observe=off");
    assert_ends(run("success"), "too_busy", 0);
    report(&enforced, BALLAST_SUCCESS);
    report(&observed, BALLAST_SUCCESS);
    ck_assert_uint_eq(snapshot().concurrency.in_flight, 0);
    run("transient");
    assert_ends(run("success"), "breaker_open", 0);
}

TEST(a_shadow_gives_back_its_tenants_slot_when_observing_ends)
{
    given("observe=on tenant_max_concurrent=1 rate_limit=1/s rate_burst=1 rate_max_wait=5s");
    options.tenant = "acme";
    run_many(2, "success"); /* the second one's shadow still waits for a token */
    update("observe=off rate_limit=off concurrency_max_wait=0s");
    now += BALLAST_MINUTE;
    assert_ends(run("success"), "none", 1);
    ck_assert_uint_eq(would(BALLAST_WOULD_DELAY), 0);

    update("observe=on breaker_force=open");
    run("success");
    ck_assert_uint_eq(would(BALLAST_WOULD_REFUSE_BREAKER), 1);
}

TEST(a_forked_child_does_not_count_its_parents_calls)
{
    given("observe=on attempt_timeout=1s");
    ballast_call inherited[2];
    begin(&inherited[0]);
    begin(&inherited[1]);
    pid_t child = fork();
    now += 2 * SEC;
    if (child == 0) {
        report(&inherited[0], BALLAST_SUCCESS);
        _exit(run("success").outcome == BALLAST_OK && would(BALLAST_WOULD_CUT_SHORT) == 0 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    report(&inherited[0], BALLAST_SUCCESS);
    report(&inherited[1], BALLAST_SUCCESS);
    ck_assert_uint_eq(would(BALLAST_WOULD_CUT_SHORT), 2);
}

TEST(the_shadow_of_a_serving_guard_sheds_as_a_server)
{
    given("observe=on");
    ballast_context context = {.arrived = now, .deadline = BALLAST_OFF};
    ballast_call call;
    ballast_call_begin_serving(&call, guard, &context, NULL, NULL, NULL, now);
    report(&call, BALLAST_SUCCESS);
    ck_assert(ballast_shadow_guard(ballast_guard_shadow(guard))->concurrency.serves);
}

static ballast_verdict fail_one_in_three(ballast_attempt *attempt, void *round)
{
    (void)attempt;
    return *(int *)round % 3 ? BALLAST_SUCCESS : BALLAST_TRANSIENT;
}

static void *call_and_switch(void *shared)
{
    ballast_call_options own;
    ballast_call_options_init(&own);
    own.tenant = "acme";
    ballast_policy policy;
    ballast_guard_policy(shared, &policy);
    for (int round = 0; round < 2000; round++) {
        ballast_guard_run(shared, fail_one_in_three, &round, &own, NULL);
        policy.observe = round % 200 < 150;
        if (round % 50 == 0)
            ballast_guard_update(shared, &policy, NULL);
    }
    return NULL;
}

TEST(threads_that_call_and_switch_leave_nothing_held)
{
    ballast_policy policy = policy_from("observe=on tenant_max_concurrent=2 max_concurrent=3 "
                                        "base_delay=10us max_retries=1 breaker_force=closed");
    ballast_guard *shared = ballast_guard_new("stock", &policy, NULL);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, call_and_switch, shared);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ballast_snapshot real;
    ballast_snapshot shadow;
    ballast_guard_snapshot(ballast_shadow_guard(ballast_guard_shadow(shared)), &shadow);
    ballast_guard_snapshot(shared, &real);
    ck_assert_uint_eq(real.calls, COUNT_OF(threads) * 2000);
    ck_assert_uint_eq(real.concurrency.in_flight + shadow.concurrency.in_flight, 0);
    ballast_guard_free(shared);
}

/* The same traffic, observed and then enforced. */

typedef struct traffic {
    const char *settings;
    unsigned per_second;
    double failing; /* the share of attempts that meet the fault, from second 5 to second 35 */
    ballast_time latency; /* of those; BALLAST_OFF hangs */
} traffic;

typedef struct flight {
    heap_node node;
    ballast_call call;
    ballast_step step;
    ballast_verdict verdict;
} flight;

static bool answer(const ballast_result *result, void *unused)
{
    (void)result, (void)unused;
    return true;
}

static void plan(ballast_heap *flights, flight *next, const traffic *load, ballast_time start)
{
    static unsigned seed = 1;
    ballast_time due = ballast_call_wake_time(&next->call);
    if (next->step == BALLAST_STEP_DONE) {
        free(next);
        return;
    }
    if (next->step == BALLAST_STEP_ATTEMPT) {
        bool fails = now - start >= 5 * SEC && now - start < 35 * SEC &&
                     rand_r(&seed) < load->failing * RAND_MAX;
        next->verdict = fails ? BALLAST_TRANSIENT : BALLAST_SUCCESS;
        due = time_min(time_add(now, fails ? load->latency : 20 * MS),
                       ballast_call_attempt(&next->call)->deadline);
    }
    expect(ballast_heap_add(flights, &next->node, due));
}

static ballast_snapshot drive(const traffic *load, bool observes)
{
    ballast_policy policy = policy_from(load->settings);
    policy.observe = observes;
    ballast_guard_options with = fake_clock_options(&now);
    guard = ballast_guard_new_with("stock", &policy, &with, NULL);
    ballast_call_options_init(&options);
    options.fallback = answer;
    ballast_heap flights = {0};
    ballast_time start = now;
    for (ballast_time arrival = start; arrival != BALLAST_OFF || flights.count > 0;) {
        flight *next;
        if (arrival <= heap_first(&flights).due) {
            now = arrival;
            arrival = now - start < 45 * SEC ? now + SEC / load->per_second : BALLAST_OFF;
            next = calloc(1, sizeof *next);
            next->step = begin(&next->call);
        } else {
            heap_entry first = ballast_heap_take(&flights);
            now = first.due;
            next = CONTAINER_OF(first.node, flight, node);
            next->step = next->step == BALLAST_STEP_WAIT ? ballast_call_resume(&next->call, now)
                                                         : report(&next->call, next->verdict);
        }
        plan(&flights, next, load, start);
    }
    now += BALLAST_MINUTE;
    ballast_snapshot taken = snapshot();
    ballast_heap_destroy(&flights);
    ballast_guard_free(guard);
    return taken;
}

static const traffic loads[] = {
    {"", 100, 1, 5 * MS},
    {"", 10, 1, 5 * MS},
    {"", 100, 1, BALLAST_OFF},
    {"preset=internal", 100, 1, BALLAST_OFF},
    {"", 100, 0.3, 20 * MS},
    {"rate_limit=60/s", 100, 0.2, 20 * MS},
    {"max_concurrent=3", 100, 0.1, 200 * MS},
};

static void assert_agree(uint64_t observed, uint64_t enforced, uint64_t calls)
{
    ck_assert_double_eq_tol(observed, enforced, enforced / 10.0 + calls / 200.0);
}

TEST_EACH(the_figures_agree_with_a_guarded_run, loads)
{
    ballast_snapshot enforced = drive(&loads[_i], false);
    ballast_snapshot observed = drive(&loads[_i], true);
    const uint64_t *degraded = enforced.calls_by[BALLAST_DEGRADED];
    uint64_t calls = enforced.calls;
    ck_assert_uint_eq(observed.attempts, calls);
    ck_assert_uint_gt(enforced.degraded, 0);
    assert_agree(observed.would[BALLAST_WOULD_REFUSE_BREAKER],
                 degraded[BALLAST_REASON_BREAKER_OPEN], calls);
    assert_agree(observed.would[BALLAST_WOULD_REFUSE_RATE], degraded[BALLAST_REASON_RATE_LIMITED],
                 calls);
    assert_agree(observed.would[BALLAST_WOULD_REFUSE_BUSY], degraded[BALLAST_REASON_TOO_BUSY],
                 calls);
    assert_agree(observed.would[BALLAST_WOULD_DEGRADE], enforced.degraded, calls);
}

/* What a shadow takes from the real attempt, and what it tells. */

static const struct {
    const char *settings;
    ballast_attempt real;
    ballast_verdict verdict;
    ballast_would would;
    uint64_t count;
} echoes[] = {
    {"", {.repeatable = true}, BALLAST_TRANSIENT, BALLAST_WOULD_RETRY, 4},
    {"", {.repeatable = false}, BALLAST_TRANSIENT, BALLAST_WOULD_RETRY, 0},
    {"", {.repeatable = true, .final = true}, BALLAST_TRANSIENT, BALLAST_WOULD_RETRY, 0},
    {"", {.repeatable = true}, BALLAST_TRANSIENT, BALLAST_WOULD_DEGRADE, 0}, /* no fallback */
    {"",
     {.repeatable = true, .retry_after = BALLAST_HOUR},
     BALLAST_THROTTLED,
     BALLAST_WOULD_REFUSE_RATE,
     1},
    {"breaker_slow_call=1s breaker_failures=1 breaker_silence=0s",
     {.latency = 2 * SEC},
     BALLAST_SUCCESS,
     BALLAST_WOULD_OPEN,
     1},
    {"breaker_failure_rate=1% window_min_calls=1", {0}, BALLAST_BROKEN, BALLAST_WOULD_OPEN, 1},
    {"breaker_retry_rate=1% window_min_calls=1 max_retries=1",
     {.repeatable = true},
     BALLAST_TRANSIENT,
     BALLAST_WOULD_OPEN,
     1},
};

TEST_EACH(a_shadow_s_attempt_ends_just_as_the_real_one_did, echoes)
{
    given("observe=on");
    update(echoes[_i].settings);
    ballast_call call;
    begin(&call);
    ballast_attempt *attempt = ballast_call_attempt(&call);
    attempt->repeatable = echoes[_i].real.repeatable;
    attempt->final = echoes[_i].real.final;
    attempt->retry_after = echoes[_i].real.retry_after;
    attempt->latency = echoes[_i].real.latency;
    report(&call, echoes[_i].verdict);
    assert_breaker("closed");
    now += BALLAST_MINUTE;
    ck_assert_uint_eq(would(echoes[_i].would), echoes[_i].count);
}

TEST(an_event_says_what_would_have_been_retried_and_when)
{
    given("observe=on max_retries=2 jitter=none");
    now = SEC;
    dependency.cause = BALLAST_CAUSE_STATUS;
    dependency.latency = 10 * MS;
    run("transient");
    now += BALLAST_MINUTE;
    ck_assert_uint_eq(would(BALLAST_WOULD_RETRY), 2);
    ballast_event event = last_event(BALLAST_EVENT_OBSERVED);
    ck_assert(event.cause == BALLAST_CAUSE_STATUS && event.code == 501 && event.attempt == 2);
    ck_assert(event.time == 1220 * MS && event.duration == 400 * MS);
}

static const struct {
    const char *settings;
    ballast_would would;
    ballast_time length;
} lengths[] = {{"rate_limit=1/s", BALLAST_WOULD_DELAY, SEC},
               {"attempt_timeout=2s max_retries=0", BALLAST_WOULD_CUT_SHORT, 2 * SEC}};

TEST_EACH(an_event_says_how_long_a_delay_or_an_attempt_would_have_been, lengths)
{
    given("observe=on");
    update(lengths[_i].settings);
    now = BALLAST_HOUR;
    run("success");
    options.trace = &options;
    dependency.latency = 3 * SEC;
    run("success");
    ballast_event event = last_event(BALLAST_EVENT_OBSERVED);
    ck_assert_int_eq(event.would, lengths[_i].would);
    ck_assert_uint_eq(event.duration, lengths[_i].length);
    ck_assert_uint_eq(event.time, BALLAST_HOUR + lengths[_i].length);
    ck_assert(event.size == sizeof event && event.attempt == 1 && event.trace == &options);
    ck_assert_str_eq(event.dependency, "stock");
}

TEST(a_refusal_that_would_come_at_once_is_told_at_once_with_its_trace)
{
    given("observe=on breaker_force=open");
    options.trace = &options;
    ballast_call call;
    begin(&call);
    ck_assert_ptr_eq(last_event(BALLAST_EVENT_OBSERVED).trace, &options);
    now += SEC;
    ck_assert_uint_eq(would(BALLAST_WOULD_OPEN), 0);
    report(&call, BALLAST_SUCCESS);
}

TEST(no_call_hears_of_another_s_trace)
{
    given("observe=on max_retries=2 jitter=none");
    options.trace = &options;
    run("transient");
    now += SEC;
    ballast_call other;
    begin(&other);
    ck_assert_uint_eq(count_events(BALLAST_EVENT_OBSERVED), 2);
    ck_assert_ptr_null(last_event(BALLAST_EVENT_OBSERVED).trace);
    report(&other, BALLAST_SUCCESS);
}

static const struct {
    const char *route;
    uint32_t id;
    uint64_t retries;
} guides[] = {{"stock", 1, 1}, {"cart", 1, 4}, {"stock", 2, 4}, {"stock", 1 + 64, 4}};

TEST_EACH(a_retry_would_go_as_the_latest_call_on_its_own_route_did, guides)
{
    given("observe=on jitter=none");
    options.route = "stock";
    options.route_key.id = 1;
    run("transient");
    options.route = guides[_i].route;
    options.route_key.id = guides[_i].id;
    run("success");
    now += BALLAST_MINUTE;
    ck_assert_uint_eq(would(BALLAST_WOULD_RETRY), guides[_i].retries);
}

TEST(the_latest_call_is_remembered_for_each_of_64_routes)
{
    given("observe=on jitter=none breaker_failures=off");
    for (int round = 0; round < 2; round++)
        for (options.route_key.id = 1; options.route_key.id <= 64; options.route_key.id++)
            run(round ? "success" : "transient");
    now += BALLAST_MINUTE;
    ck_assert_uint_eq(would(BALLAST_WOULD_RETRY), 64);
}

TEST(the_retries_of_a_call_that_hangs_would_hang_too_and_it_is_cut_short_once)
{
    given("observe=on attempt_timeout=1s max_retries=2");
    run("success");
    ballast_call call;
    begin(&call);
    now += 20 * SEC;
    ck_assert_uint_eq(would(BALLAST_WOULD_RETRY), 2);
    ck_assert_uint_eq(would(BALLAST_WOULD_CUT_SHORT), 1);
    ck_assert_int_eq(last_event(BALLAST_EVENT_OBSERVED).cause, BALLAST_CAUSE_TIMEOUT);
    report(&call, BALLAST_SUCCESS);
}

TEST(a_body_that_flows_for_ever_would_be_cut_short_at_the_call_s_deadline)
{
    given("observe=on attempt_timeout=1s total_timeout=3s");
    ballast_call call;
    begin(&call);
    for (int i = 1; i <= 8; i++) {
        now += 500 * MS;
        ballast_attempt_extend(ballast_call_attempt(&call), SEC, now);
        ck_assert_uint_eq(would(BALLAST_WOULD_CUT_SHORT), i >= 6);
    }
    report(&call, BALLAST_SUCCESS);
}

TEST(a_shadow_takes_no_endpoint_and_outlives_its_call_s_cancel_flag)
{
    given("observe=on");
    options.balancer = ballast_balancer_new(&(ballast_endpoint){.name = "a"}, 1, NULL, NULL);
    options.cancel = ballast_cancel_new(NULL);
    run("transient");
    ballast_cancel_request(options.cancel);
    now += BALLAST_MINUTE;
    ck_assert_uint_eq(would(BALLAST_WOULD_RETRY), 4);
    ballast_endpoint_status status;
    ballast_balancer_read(options.balancer, &status, 1, now);
    ck_assert_uint_eq(status.attempts, 1);
    ballast_balancer_free(options.balancer);
    ballast_cancel_free(options.cancel);
}

TEST(a_shadow_that_waits_for_a_slot_gets_it_as_soon_as_it_is_free)
{
    given("observe=on max_concurrent=1 concurrency_max_wait=5s");
    ballast_call calls[2];
    begin(&calls[0]);
    begin(&calls[1]);
    now += 100 * MS;
    report(&calls[0], BALLAST_SUCCESS);
    ck_assert_uint_eq(last_event(BALLAST_EVENT_OBSERVED).duration, 100 * MS);
    report(&calls[1], BALLAST_SUCCESS);
}

TEST(an_update_under_observe_reaches_the_shadow_and_leaves_its_breaker_open)
{
    given("observe=on max_retries=0 breaker_silence=0s breaker_open=1m");
    run("success");
    update("breaker_failures=1");
    run("transient");
    update("max_retries=1");
    run("success");
    ck_assert_uint_eq(would(BALLAST_WOULD_REFUSE_BREAKER), 1);
}

TEST(every_shadow_lets_go_as_observing_ends)
{
    given("observe=on tenant_max_concurrent=3 jitter=none");
    options.tenant = "acme";
    ballast_call calls[6];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (i == 3)
            update("observe=off");
        ck_assert_int_eq(begin(&calls[i]), BALLAST_STEP_ATTEMPT);
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        report(&calls[i], BALLAST_SUCCESS);
}

TEST(an_observing_guard_sends_no_deadline_and_shows_no_limit)
{
    given("observe=on send_deadline=on max_concurrent=9 attempt_timeout=1s");
    ballast_call call;
    begin(&call);
    ck_assert(!ballast_attempt_sends_deadline(ballast_call_attempt(&call)));
    ck_assert_uint_eq(snapshot().concurrency.limit, BALLAST_COUNT_OFF);
    ballast_call_attempt(&call)->final = true;
    report(&call, BALLAST_TRANSIENT);
    assert_ends(*ballast_call_result(&call), "told_not_to_retry", 1);
}

TEST(a_real_call_may_outlast_its_shadow_and_many_other_calls)
{
    given("observe=on breaker_force=open");
    ballast_call call;
    begin(&call);
    run_many(3, "success");
    ck_assert_uint_eq(would(BALLAST_WOULD_REFUSE_BREAKER), 4);
    ck_assert_int_eq(report(&call, BALLAST_SUCCESS), BALLAST_STEP_DONE);
}

TEST(a_call_that_was_delayed_would_take_as_long_as_the_real_one_did_and_not_as_a_later_one)
{
    given("observe=on rate_limit=1/s rate_max_wait=5s attempt_timeout=100ms max_retries=0");
    run("success");
    dependency.latency = 200 * MS;
    run("success");
    dependency.latency = 0;
    run("success");
    now += 1050 * MS;
    ck_assert_uint_eq(would(BALLAST_WOULD_CUT_SHORT), 1);
    ck_assert_uint_eq(last_event(BALLAST_EVENT_OBSERVED).time, 1100 * MS);
}

TEST(an_attempt_that_is_a_moment_too_long_would_be_cut_short_and_retried_as_it_went)
{
    given("observe=on attempt_timeout=1s jitter=none max_retries=2");
    dependency.latency = SEC + 1;
    run("success");
    now += BALLAST_MINUTE;
    ck_assert_uint_eq(would(BALLAST_WOULD_CUT_SHORT), 1);
    ck_assert_uint_eq(would(BALLAST_WOULD_RETRY), 2);
}

TEST(a_body_that_flows_is_no_guide_to_another_call_s_retry_until_it_ends)
{
    given("observe=on attempt_timeout=1s jitter=none base_delay=1500ms");
    run("transient");
    run("success");
    ballast_call flowing;
    begin(&flowing);
    for (int i = 0; i < 10; i++) {
        now += 500 * MS;
        ballast_attempt_extend(ballast_call_attempt(&flowing), SEC, now);
        ck_assert_uint_eq(would(BALLAST_WOULD_RETRY), 1);
    }
    report(&flowing, BALLAST_SUCCESS);
}

TEST(a_call_that_is_out_of_time_has_no_shadow_and_one_that_costs_too_much_is_made)
{
    given("observe=on rate_limit=1/s");
    options.cost = 5;
    assert_ends(run("success"), "none", 1);
    update("breaker_force=open");
    options.deadline = now;
    options.fallback = must_not_run;
    assert_ends(run("success"), "deadline", 0);
    ck_assert_uint_eq(would(BALLAST_WOULD_DEGRADE), 0);
}

TEST(an_overload_neither_limits_calls_nor_opens_the_breaker)
{
    given("observe=on total_timeout=1s");
    dependency.latency = 10 * MS;
    run("success");
    dependency.latency = 900 * MS;
    run_many(4, "success");
    dependency.latency = SEC;
    run_many(15, "transient");
    ck_assert(!snapshot().concurrency.adapting);
    assert_breaker("closed");
}
