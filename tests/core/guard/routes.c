/* The rules of route breakers, one at a time. route_outages.c has them under traffic. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/units.h"
#include "core/guard/guard.h"
#include "support/allocation.h"
#include "support/scripted.h"

static ballast_result call(const char *route, const char *script)
{
    options.route = route;
    return run(script);
}

static ballast_result call_member(uint32_t id, uint32_t family, const char *script)
{
    options.route_key = (ballast_route_key){.id = id, .families = {family}};
    return call(NULL, script);
}

/* Five failures over two seconds, with `healthy` answering between them if it is given. */
static void break_route(const char *route, const char *healthy)
{
    for (int i = 0; i < 5; i++) {
        now += i ? 500 * MS : 0;
        if (healthy)
            call(healthy, "success");
        call(route, "lost");
    }
}

static size_t open_routes(void)
{
    return ballast_guard_open_routes(guard, NULL, 0);
}

#define assert_refused(result, scope_name)                                \
    do {                                                                  \
        ballast_result refused_ = (result);                               \
        assert_ends(refused_, "breaker_open", 0);                         \
        ck_assert_str_eq(ballast_scope_name(refused_.scope), scope_name); \
    } while (0)

TEST(a_call_with_no_route_does_not_report_the_route_of_the_last_in_its_storage)
{
    given("");
    ballast_call reused;
    options.route = "search";
    begin(&reused);
    report(&reused, BALLAST_SUCCESS);
    ck_assert_uint_eq(last_event(BALLAST_EVENT_ATTEMPT_ENDED).route_id, ballast_route_id("search"));
    options.route = NULL;
    begin(&reused);
    report(&reused, BALLAST_SUCCESS);
    ck_assert_uint_eq(last_event(BALLAST_EVENT_ATTEMPT_ENDED).route_id, 0);
}

TEST(a_route_that_fails_while_another_works_is_cut_off_alone)
{
    given("");
    break_route("search", "items");
    ck_assert_uint_eq(last_event(BALLAST_EVENT_GAVE_UP).route_id, ballast_route_id("search"));
    ballast_event changed = last_event(BALLAST_EVENT_ROUTE_CHANGED);
    ck_assert_int_eq(changed.breaker.to, BALLAST_BREAKER_OPEN);
    ck_assert_uint_eq(changed.route_id, ballast_route_id("search"));

    ballast_result result = call("search", "success");
    assert_refused(result, "route");
    ck_assert_uint_eq(result.retry_after, 100 * MS);
    ck_assert_uint_eq(last_event(BALLAST_EVENT_REFUSED).route_id, ballast_route_id("search"));
    assert_ends(call("items", "success"), "none", 1);
    assert_ends(call(NULL, "success"), "none", 1);
    assert_ends(call("", "success"), "none", 1);

    ballast_snapshot seen = snapshot();
    ck_assert_uint_eq(seen.breaker_openings, 0);
    ck_assert_uint_eq(seen.routes_open, 1);
    ck_assert_uint_eq(seen.route_openings, 1);
    ck_assert_uint_eq(seen.route_refusals, 1);
    ck_assert_uint_eq(seen.alert.firing, 1U << BALLAST_RULE_ROUTE_OPEN);
    ck_assert_int_eq(seen.alert.level, BALLAST_ALERT_YELLOW);

    ballast_route_status status;
    ck_assert_uint_eq(ballast_guard_open_routes(guard, &status, 1), 1);
    ck_assert_str_eq(status.name, "search");
    ck_assert_int_eq(status.breaker.trip, BALLAST_TRIP_FAILURES);

    now += 100 * MS;
    assert_ends(call("search", "success"), "none", 1);
    ck_assert(dependency.seen[0].probe);
    ck_assert_int_eq(last_event(BALLAST_EVENT_ROUTE_CHANGED).breaker.to, BALLAST_BREAKER_CLOSED);
    now += 11 * SEC;
    ck_assert_uint_eq(snapshot().alert.firing + open_routes(), 0);
}

TEST(calls_with_no_route_show_that_the_rest_works_and_may_probe)
{
    given("");
    break_route("search", "");
    assert_refused(call("search", "success"), "route");

    ballast_guard_reset(guard);
    break_route("search", NULL);
    assert_breaker("open");
    assert_ends(call(NULL, "success"), "none", 1);
}

/* One breaker for the dependency would stay closed, and serve the good records. */
TEST(a_few_bad_records_cost_the_good_ones_on_their_route_nothing)
{
    given("");
    for (uint32_t round = 0; round < 50; round++) {
        for (uint32_t i = 0; i < 30; i++, now += 100 * MS) {
            call("health", "success");
            options.route_key = (ballast_route_key){.id = 1, .target = 1 + i % 3};
            call(NULL, "lost");
        }
        ck_assert_uint_eq(open_routes(), 1);
        options.route_key.target = 4 + round;
        assert_ends(call(NULL, "success"), "none", 1);
    }
}

static const char *const any_settings[] = {
    "",
    "breaker_silence=0s breaker_successes=3 breaker_failures=2",
    "breaker_failure_rate=50% breaker_retry_rate=30% window_min_calls=5 breaker_max_wait=300ms",
};

static ballast_verdict fail_by_chance(ballast_attempt *attempt, void *seed)
{
    unsigned failing = *(unsigned *)seed % 3 ? 19 : 6; /* of 20 */
    unsigned drawn = *(unsigned *)seed + attempt->number;
    attempt->cause = rand_r(&drawn) % 4 ? BALLAST_CAUSE_STATUS : BALLAST_CAUSE_CONNECT;
    return (unsigned)rand_r(&drawn) % 20 < failing ? BALLAST_TRANSIENT : BALLAST_SUCCESS;
}

TEST_EACH(a_guard_with_one_route_acts_as_one_with_none, any_settings)
{
    fake_time clocks[2] = {0};
    ballast_guard *guards[] = {fake_clock_guard(&clocks[0], any_settings[_i]),
                               fake_clock_guard(&clocks[1], any_settings[_i])};
    ballast_call_options_init(&options);
    unsigned seed = 1;
    for (int i = 0; i < 3000; i++) {
        ballast_time gap = (unsigned)rand_r(&seed) % 200 * MS;
        ballast_result results[2];
        for (int routed = 0; routed < 2; routed++) {
            options.route_key = (ballast_route_key){.id = routed * 7, .families = {routed * 8}};
            clocks[routed] += gap;
            ballast_guard_run(guards[routed], fail_by_chance, &seed, &options, &results[routed]);
        }
        ck_assert(results[0].reason == results[1].reason && results[0].scope == results[1].scope &&
                  results[0].attempts == results[1].attempts && clocks[0] == clocks[1]);
    }
    ballast_snapshot routed;
    ballast_guard_snapshot(guards[1], &routed);
    ck_assert_uint_gt(routed.breaker_openings, 0);
    ck_assert_uint_eq(routed.route_openings, 0);
    ballast_guard_free(guards[0]);
    ballast_guard_free(guards[1]);
}

TEST(a_route_that_has_not_failed_probes_an_open_dependency_at_once)
{
    given("");
    break_route("search", NULL);
    assert_refused(call("search", "success"), "dependency");
    assert_ends(call("items", "success"), "none", 1);
    ck_assert(dependency.seen[0].probe);
    assert_breaker("closed");
    assert_ends(call("search", "lost"), "not_repeatable", 1);
    assert_refused(call("search", "success"), "route");
}

TEST(early_probes_come_at_a_bounded_rate_and_leave_the_open_time_alone)
{
    given("");
    break_route("search", NULL);
    ballast_time next_probe = snapshot().breaker.next_probe;
    unsigned attempts = 0;
    for (uint32_t id = 1; id <= 300; id++)
        attempts += call_member(id, 0, "lost").attempts;
    ck_assert_uint_eq(attempts, 5 + 295 / 41);
    ck_assert_uint_eq(snapshot().breaker.next_probe, next_probe);
    ck_assert_uint_eq(snapshot().breaker_openings, 1);
}

TEST(a_flood_of_failing_paths_cannot_take_the_probe_of_a_route_that_has_worked)
{
    given("");
    call("other", "lost");
    call("items", "success");
    break_route("search", NULL);
    for (uint32_t id = 1; id <= 10; id++)
        call_member(id, 0, "lost");
    assert_refused(call("unknown", "success"), "dependency");

    ballast_call probe;
    options.route = "items";
    ck_assert_int_eq(begin(&probe), BALLAST_STEP_ATTEMPT);
    assert_refused(call("items", "success"), "dependency");
    report(&probe, BALLAST_SUCCESS);
    assert_breaker("closed");
}

TEST(a_route_s_probe_that_hangs_is_joined_by_another_every_two_seconds)
{
    given("");
    break_route("search", "items");
    now += 100 * MS;
    ballast_call hung;
    begin(&hung);
    now += 1999 * MS;
    assert_refused(call("search", "success"), "route");
    now += MS;
    assert_ends(call("search", "lost"), "not_repeatable", 1);
    assert_refused(call("search", "success"), "route");
    now += 2 * SEC;
    assert_ends(call("search", "success"), "none", 1);
    ck_assert_uint_eq(open_routes(), 0);
    ballast_call_cancel(&hung, now);
}

TEST(an_early_probe_is_one_of_the_successes_that_are_needed)
{
    given("breaker_successes=2 rate_limit=1/s rate_burst=6 rate_max_wait=2s");
    break_route("search", NULL);
    options.cost = 4; /* so that it waits */
    assert_ends(call("items", "success"), "none", 1);
    assert_breaker("half_open");
    options.cost = 1;
    call("items", "success");
    assert_breaker("closed");
}

TEST(an_early_probe_from_an_earlier_outage_closes_nothing)
{
    given("total_timeout=off attempt_timeout=off breaker_silence=0s");
    break_route("search", NULL);
    ballast_call early;
    options.route = "items";
    ck_assert_int_eq(begin(&early), BALLAST_STEP_ATTEMPT);
    ballast_guard_reset(guard);
    break_route("search", NULL);
    report(&early, BALLAST_SUCCESS);
    assert_breaker("open");
}

static const ballast_cause unreachable[] = {BALLAST_CAUSE_DNS, BALLAST_CAUSE_CONNECT,
                                            BALLAST_CAUSE_TLS, BALLAST_CAUSE_CERTIFICATE};

TEST_EACH(a_failure_to_reach_the_dependency_is_no_route_s, unreachable)
{
    given("");
    if (_i % 2) /* so that there is a table */
        call("other", "lost success");
    dependency.cause = unreachable[_i];
    break_route("search", "items");
    ck_assert_uint_eq(open_routes(), 0);
    call("items", "success");
    break_route("search", NULL);
    assert_refused(call("items", "success"), "dependency");
}

TEST(when_the_other_routes_fail_too_the_dependency_opens)
{
    given("");
    break_route("search", "items");
    break_route("items", NULL);
    assert_breaker("open");
    ck_assert_uint_eq(open_routes(), 1);
    assert_ends(call("search", "lost"), "not_repeatable", 1); /* it might have healed by now */
    assert_refused(call("search", "success"), "dependency");
    assert_refused(call("items", "success"), "dependency");
}

TEST(one_call_s_retries_do_not_cut_a_route_off)
{
    given("max_retries=9 jitter=none base_delay=400ms multiplier=1");
    ballast_call retried;
    options.route = "search";
    for (ballast_step step = begin(&retried); step != BALLAST_STEP_DONE; call("items", "success"))
        step = step == BALLAST_STEP_WAIT ? wake(&retried) : report(&retried, BALLAST_TRANSIENT);
    assert_ends(*ballast_call_result(&retried), "retries_exhausted", 10);
    ck_assert_uint_eq(open_routes(), 0);
}

TEST(a_route_waits_for_answers_in_flight_before_it_opens)
{
    given("");
    ballast_call slow[6];
    options.route = "search";
    for (size_t i = 0; i < COUNT_OF(slow); i++)
        begin(&slow[i]);
    break_route("search", "items");
    ck_assert_uint_eq(open_routes(), 0);
    for (size_t i = 0; i < COUNT_OF(slow); i++)
        report(&slow[i], BALLAST_SUCCESS);
}

TEST(a_failure_from_before_a_route_closed_does_not_count)
{
    given("breaker_failures=2 breaker_silence=0s");
    ballast_call late[2];
    options.route = "search";
    begin(&late[0]);
    begin(&late[1]);
    break_route("search", "items");
    now += 2 * SEC;
    call("search", "success");
    for (size_t i = 0; i < COUNT_OF(late); i++) {
        ballast_call_attempt(&late[i])->repeatable = false;
        call("items", "success");
        report(&late[i], BALLAST_TRANSIENT);
    }
    ck_assert_uint_eq(open_routes(), 0);
}

TEST(a_route_has_one_probe_at_a_time_and_a_neutral_one_frees_its_turn)
{
    given("");
    break_route("search", "items");
    now += 100 * MS;
    ballast_call probe;
    ck_assert_int_eq(begin(&probe), BALLAST_STEP_ATTEMPT);
    assert_refused(call("search", "success"), "route");
    report(&probe, BALLAST_LOCAL);
    assert_ends(call("search", "lost"), "not_repeatable", 1);
    ck_assert_uint_eq(call("search", "success").retry_after, 200 * MS);
}

TEST(a_route_s_probe_keeps_its_turn_while_it_waits_and_gives_it_back_if_refused)
{
    given("");
    break_route("search", "items");
    update("rate_limit=1/s rate_burst=1 rate_max_wait=0s");
    now += 100 * MS;
    call("items", "success");
    assert_ends(call("search", "success"), "rate_limited", 0);
    update("rate_max_wait=2s");
    ballast_call probe;
    ck_assert_int_eq(begin(&probe), BALLAST_STEP_WAIT);
    assert_refused(call("search", "success"), "route");
    ck_assert_int_eq(wake(&probe), BALLAST_STEP_ATTEMPT);
    report(&probe, BALLAST_SUCCESS);
    ck_assert_uint_eq(open_routes(), 0);
}

TEST(a_route_s_probe_that_is_being_served_closes_it)
{
    given("");
    break_route("search", "items");
    now += 100 * MS;
    ballast_call probe;
    begin(&probe);
    ballast_attempt_extend(ballast_call_attempt(&probe), SEC, now);
    ck_assert_uint_eq(open_routes(), 1);
    ballast_call_attempt(&probe)->advanced = true;
    ballast_attempt_extend(ballast_call_attempt(&probe), SEC, now);
    ck_assert_uint_eq(open_routes(), 0);
    report(&probe, BALLAST_SUCCESS);
}

TEST(a_call_waits_for_its_route_under_breaker_max_wait)
{
    given("breaker_max_wait=1s");
    break_route("search", "items");
    ballast_result result = call("search", "success");
    assert_ends(result, "none", 1);
    ck_assert_uint_eq(result.elapsed, 100 * MS);
    ck_assert_int_eq(result.scope, BALLAST_SCOPE_DEPENDENCY);
}

TEST(a_route_that_is_cut_off_is_not_hedged)
{
    given("hedge_after=10ms");
    ballast_call read;
    ballast_hedge hedge;
    options.route = "items";
    for (int i = 0; i < 200; i++) { /* they earn the budget */
        begin(&read);
        ballast_call_plan_hedge(&read);
        report(&read, BALLAST_SUCCESS);
    }
    break_route("search", "items");
    now += 100 * MS;
    for (int healthy = 0; healthy < 2; healthy++) {
        options.route = healthy ? "items" : "search";
        begin(&read);
        now = ballast_call_plan_hedge(&read);
        ck_assert_int_eq(ballast_call_hedge(&read, &hedge, now) != NULL, healthy);
        ballast_call_cancel(&read, now);
    }
}

TEST(a_broken_route_leaves_half_the_retry_budget_and_pauses_nobody)
{
    given("retry_reserve=20 retry_budget=0% max_retries=1 base_delay=1ms rate_pause_max=1s");
    for (int i = 0; i < 30; i++) {
        call("search", i < 5 ? "lost" : "transient");
        call("items", "success");
    }
    ck_assert_uint_eq(snapshot().retries, 10);
    dependency.retry_after = SEC;
    call("search", "transient");
    ck_assert_uint_lt(snapshot().paused_until, now);
    dependency.retry_after = 0;
    for (int i = 0; i < 10; i++)
        assert_ends(call("items", "transient success"), "none", 2);
}

TEST_ROUNDS(forcing_and_resetting_cover_routes, 3)
{
    given("");
    break_route("search", "items");
    ballast_guard_force(guard, BALLAST_FORCE_OFF);
    ck_assert_uint_eq(open_routes(), 1);
    if (_i == 0)
        ballast_guard_reset(guard);
    else if (_i == 1)
        ballast_guard_force(guard, BALLAST_FORCE_CLOSED);
    else
        update("breaker_force=closed");
    ck_assert_int_eq(last_event(BALLAST_EVENT_ROUTE_CHANGED).breaker.to, BALLAST_BREAKER_CLOSED);
    assert_ends(call("search", "success"), "none", 1);
    break_route("search", "items");
    ck_assert_uint_eq(open_routes(), _i == 0);

    ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    assert_refused(call("new", "success"), "dependency");
}

TEST(a_probe_that_outlives_a_reset_changes_nothing)
{
    given("");
    break_route("search", "items");
    now += 100 * MS;
    ballast_call probe;
    begin(&probe);
    ballast_guard_reset(guard);
    ballast_attempt_extend(ballast_call_attempt(&probe), SEC, now);
    report(&probe, BALLAST_BROKEN);
    ck_assert_uint_eq(open_routes(), 0);
}

TEST(the_breaker_s_settings_are_the_routes_too)
{
    given("breaker_failures=off");
    size_t allocations = allocation_count();
    break_route("search", "items");
    ck_assert_uint_eq(allocation_count(), allocations);
    update("breaker_failures=20");
    break_route("search", "items");
    ck_assert_uint_eq(open_routes(), 0);
    update("breaker_failures=6 breaker_open=1s");
    call("search", "lost");
    ck_assert_uint_eq(call("search", "success").retry_after, SEC);
}

TEST(slow_calls_cut_off_their_own_route)
{
    given("breaker_slow_call=400ms");
    for (int i = 0; i < 6; i++) {
        dependency.latency = 500 * MS;
        call("report", "success");
        dependency.latency = 0;
        call("items", "success");
    }
    ck_assert_uint_eq(open_routes(), 1);
    assert_breaker("closed");
}

TEST(a_family_is_cut_off_by_many_routes_and_never_by_one)
{
    given("");
    for (int i = 0; i < 20; i++, now += 500 * MS) {
        call_member(1, 100, "lost");
        call("other", "success");
    }
    assert_ends(call_member(2, 100, "success"), "none", 1);
    ck_assert(!dependency.seen[0].probe);

    for (uint32_t id = 9; id < 15; id++) {
        now += 500 * MS;
        call("other", "success");
        call_member(id, 100, "lost");
    }
    assert_refused(call_member(14, 100, "success"), "route");
    ck_assert_uint_eq(last_event(BALLAST_EVENT_REFUSED).route_id, 100);
    assert_ends(call_member(2, 100, "success"), "none", 1); /* it has not failed itself */
    assert_ends(call_member(14, 100, "success"), "none", 1);
}

TEST(endless_failing_paths_do_not_push_out_a_route_that_is_failing_or_cut_off)
{
    given("");
    break_route("open", "items");
    call("failing", "lost");
    uint32_t id = 1;
    for (int i = 0; i < 4; i++, now += 500 * MS) {
        call("failing", "lost");
        for (int flood = 0; flood < 1000; flood++) {
            call_member(id++, 0, "lost");
            call("items", "success");
        }
    }
    call("failing", "lost");
    ck_assert_uint_eq(open_routes(), 2);
}

TEST(routes_that_are_cut_off_fill_the_table_until_they_are_idle)
{
    given("breaker_failures=2 breaker_silence=0s");
    for (int round = 0; round < 2; round++, now += 2 * BALLAST_MINUTE) {
        ck_assert_uint_eq(open_routes(), 0);
        for (uint32_t id = 1; id <= 2 * BALLAST_MAX_ROUTES; id++)
            for (int i = 0; i < 2; i++) {
                call_member(1000 * round + id, 0, "lost");
                call("items", "success");
            }
        ballast_route_status first;
        ck_assert_uint_eq(ballast_guard_open_routes(guard, &first, 1), BALLAST_MAX_ROUTES);
        ck_assert_str_eq(first.name, "");
    }
}

TEST(a_name_that_is_too_long_ends_the_call_as_local)
{
    given("");
    char name[BALLAST_MAX_ROUTE_NAME + 2] = "";
    memset(name, 'x', BALLAST_MAX_ROUTE_NAME);
    break_route(name, "items");
    ballast_route_status status;
    ballast_guard_open_routes(guard, &status, 1);
    ck_assert_str_eq(status.name, name);
    name[BALLAST_MAX_ROUTE_NAME] = 'x';
    ballast_result result = call(name, "success");
    assert_ends(result, "local", 0);
    ck_assert_int_eq(result.cause, BALLAST_CAUSE_INVALID);
    ck_assert_uint_eq(result.retry_after, 0);
}

TEST(healthy_routes_allocate_nothing)
{
    given("");
    size_t allocations = allocation_count();
    call("search", "success");
    call_member(1, 2, "rejected");
    dependency.cause = BALLAST_CAUSE_CONNECT;
    assert_ends(call("search", "transient success"), "none", 2);
    ck_assert_uint_eq(allocation_count(), allocations);
}

/* It would wait for ever if it wanted the lock. In the second round its own route has healed. */
TEST_ROUNDS(a_healthy_call_only_reads_the_table, 2)
{
    given("");
    if (_i)
        call("items", "transient success");
    else
        break_route("search", "items");
    route_table *table = guard->routes;
    static route_table before;
    ballast_mutex_lock(&table->mutex);
    memcpy(&before, table, sizeof before);
    assert_ends(call("items", "success"), "none", 1);
    if (!_i)
        assert_ends(call_member(1, 2, "success"), "none", 1);
    ck_assert_mem_eq(&before, table, sizeof before);
    ballast_mutex_unlock(&table->mutex);
}

TEST(under_observe_a_route_that_would_open_is_counted_and_still_called)
{
    given("observe=on");
    break_route("search", "items");
    assert_ends(call("search", "success"), "none", 1);
    ck_assert_uint_eq(snapshot().would[BALLAST_WOULD_OPEN], 1);
    ck_assert_int_eq(last_event(BALLAST_EVENT_OBSERVED).scope, BALLAST_SCOPE_ROUTE);
}

TEST_ROUNDS(without_memory_a_route_loses_its_breaker_or_only_its_name, 2)
{
    given("");
    allocation_fail(1 + _i, FAIL_FROM_THEN_ON);
    break_route("search", "items");
    bool failed = allocation_failed();
    allocation_recover();
    ballast_route_status status = {0};
    ck_assert_uint_eq(ballast_guard_open_routes(guard, &status, 1), _i);
    ck_assert_str_eq(status.name, "");
    ck_assert(failed);
}

static ballast_verdict fail_most_routes(ballast_attempt *attempt, void *route)
{
    attempt->repeatable = false;
    return *(unsigned *)route % 4 ? BALLAST_TRANSIENT : BALLAST_SUCCESS;
}

static void *call_all_kinds(void *shared)
{
    ballast_call_options own;
    ballast_call_options_init(&own);
    ballast_route_status statuses[4];
    for (unsigned i = 0; i < 5000; i++, now += MS) {
        unsigned route = i % 2 ? i % 8 : i % 400;
        char name[16];
        snprintf(name, sizeof name, "%u", route);
        own.route = i % 3 ? name : NULL;
        own.route_key = (ballast_route_key){.id = route + 1, .families = {route % 4 + 1000}};
        ballast_guard_run(shared, fail_most_routes, &route, &own, NULL);
        if (i % 100 == 0)
            ballast_guard_open_routes(shared, statuses, COUNT_OF(statuses));
        if (i % 2000 == 0)
            ballast_guard_reset(shared);
    }
    return NULL;
}

TEST(threads_share_the_table)
{
    ballast_guard *shared = fake_clock_guard(&now, "breaker_silence=0s");
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, call_all_kinds, shared);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ballast_snapshot seen;
    ballast_guard_snapshot(shared, &seen);
    ck_assert_uint_eq(seen.calls, 20000);
    ck_assert_uint_gt(seen.route_refusals, 0);
    ballast_guard_free(shared);
}

TEST(a_call_that_began_before_any_route_failed_has_no_route_to_ask)
{
    given("");
    ballast_call early;
    memset(&early, 0xff, sizeof early);
    begin(&early);
    ck_assert_int_eq(report(&early, BALLAST_TRANSIENT), BALLAST_STEP_WAIT);
    call("search", "lost");
    ck_assert_int_eq(wake(&early), BALLAST_STEP_ATTEMPT);
    report(&early, BALLAST_SUCCESS);
    assert_ends(*ballast_call_result(&early), "none", 2);
}

static ballast_result call_target(uint32_t target, const char *script)
{
    options.route_key = (ballast_route_key){.id = 7, .target = target};
    return call(NULL, script);
}

TEST(only_the_targets_that_failed_in_this_streak_wait_for_the_route_s_probe)
{
    given("");
    call_target(3, "lost");
    call_target(3, "success");
    for (int i = 0; i < 5; i++) {
        now += 500 * MS;
        call("items", "success");
        call_target(i == 0 ? 1 : 2, "lost");
    }
    assert_refused(call_target(1, "success"), "route");
    assert_refused(call_target(2, "success"), "route");
    assert_ends(call_target(3, "success"), "none", 1);
}

TEST(a_reset_announces_a_route_as_closed_with_no_trip)
{
    given("");
    break_route("search", "items");
    ballast_guard_reset(guard);
    ballast_event changed = last_event(BALLAST_EVENT_ROUTE_CHANGED);
    ck_assert_int_eq(changed.breaker.from, BALLAST_BREAKER_OPEN);
    ck_assert_int_eq(changed.breaker.to, BALLAST_BREAKER_CLOSED);
    ck_assert_int_eq(changed.breaker.trip, BALLAST_TRIP_NONE);
}

TEST(a_route_s_alert_is_announced_as_it_opens_with_nobody_reading)
{
    given("window=1h");
    break_route("search", "items");
    ck_assert_uint_eq(last_event(BALLAST_EVENT_ALERT_CHANGED).alert.firing,
                      1U << BALLAST_RULE_ROUTE_OPEN);
}

TEST(a_route_that_refuses_many_calls_is_probed_often)
{
    given("");
    break_route("search", "items");
    ballast_time longest = 0;
    for (int i = 0; i < 2000; i++, now += 10 * MS) {
        call("items", "success");
        ballast_result result = call("search", "lost");
        longest = result.retry_after > longest ? result.retry_after : longest;
    }
    ck_assert_uint_eq(open_routes(), 1);
    ck_assert_uint_le(longest, 200 * MS); /* about 15 refusals, 10 ms apart */
}

TEST(a_success_ends_a_route_s_streak_while_another_route_works)
{
    given("");
    for (int i = 0; i < 10; i++, now += 500 * MS) {
        call("items", "success");
        call("search", "lost");
        call("items", "success");
        assert_ends(call("search", "success"), "none", 1);
    }
    ck_assert_uint_eq(snapshot().route_openings, 0);
}

/* People keep ids in logs and dashboards. */
TEST(a_name_has_the_same_id_in_every_version)
{
    ck_assert_uint_eq(ballast_route_id("GET /stock"), 0x4c211405);
    ck_assert_uint_eq(ballast_route_id(""), 0x8570e254);
    ck_assert_uint_ne(route_id_of_hash(0), 0);
}

TEST(a_name_of_one_letter_is_a_route_and_outranks_a_key)
{
    given("");
    options.route_key.id = 7;
    break_route("a", "b");
    ballast_route_status status;
    ck_assert_uint_eq(ballast_guard_open_routes(guard, &status, 1), 1);
    ck_assert_uint_eq(status.id, ballast_route_id("a"));
    ck_assert_str_eq(status.name, "a");
}

TEST(a_route_that_takes_over_an_entry_does_not_take_over_its_name)
{
    given("");
    break_route("search", "items");
    ballast_guard_reset(guard);
    ck_assert_uint_eq(count_events(BALLAST_EVENT_ROUTE_CHANGED), 2);
    options.route_key.id = ballast_route_id("search") + ROUTE_SETS;
    break_route(NULL, "items");
    ballast_route_status statuses[2] = {[1] = {.id = 9}};
    break_route("other", "items");
    ck_assert_uint_eq(ballast_guard_open_routes(guard, statuses, 1), 2);
    ck_assert_uint_eq(statuses[1].id, 9);
    ballast_guard_open_routes(guard, statuses, 2);
    ck_assert_str_eq(statuses[statuses[1].id == options.route_key.id].name, "");
}

TEST(a_route_is_listed_until_a_minute_after_its_probe_was_due)
{
    given("");
    break_route("search", "items");
    now += 100 * MS + BALLAST_MINUTE;
    ck_assert_uint_eq(open_routes(), 1);
    now++;
    ck_assert_uint_eq(open_routes(), 0);
}

TEST(in_a_full_set_the_shortest_streak_gives_way_and_the_oldest_of_those)
{
    given("breaker_failures=3 breaker_silence=0s");
    static const uint32_t failing[] = {1, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10};
    for (size_t i = 0; i < COUNT_OF(failing); i++, now += MS) {
        call_member(failing[i] * ROUTE_SETS, 0, "lost");
        call("items", "success");
    }
    for (uint32_t id = 1; id <= 10; id++)
        ck_assert_int_eq(!route_table_find(guard->routes, id * ROUTE_SETS), id == 3 || id == 4);
}

TEST(a_retry_does_not_sleep_toward_a_route_that_will_still_be_cut_off)
{
    given("breaker_failures=2 breaker_silence=0s breaker_open=1s jitter=none");
    call("search", "lost");
    call("items", "success");
    now = 5 * SEC;
    ballast_result result = call("search", "transient");
    assert_ends(result, "breaker_open", 1);
    ck_assert(result.scope == BALLAST_SCOPE_ROUTE && result.elapsed == 0);
    ck_assert_uint_eq(result.retry_after, SEC);
}

TEST(a_retry_that_wakes_just_as_the_open_time_ends_is_the_route_s_probe)
{
    given("breaker_failures=2 breaker_silence=0s breaker_open=200ms jitter=none");
    call("search", "lost");
    call("items", "success");
    assert_ends(call("search", "transient success"), "none", 2);
    ck_assert(dependency.seen[1].probe);
}

TEST_ROUNDS(a_route_that_failed_over_a_second_ago_may_probe_an_open_dependency, 2)
{
    given("breaker_failures=2 breaker_silence=0s breaker_open=10s");
    call("items", "lost");
    call("search", "lost");
    now += SEC + _i;
    assert_refused(call("search", "success"), "dependency");
    ck_assert_uint_eq(call("items", "success").attempts, _i);
}

/* A small letter is a failure on that route and a capital a success. "x" fails to connect. */
static const struct {
    const char *calls, *cut_off; /* NULL for the dependency */
} rate_trips[] = {
    {"aWaaaa", "a"},
    {"aWaaa", NULL},
    {"aaaaaa", NULL},
    {"aAaaaa", NULL},
    {"aWaaaax", NULL},
    {"aWaaaaaaab", "a"},
    {"aWaaaaaab", NULL},
    {"aWaaaaaaaw", NULL},
    {"aWaaaaaaawVa", "a"},
    {"aWVaaaaaaav", "a"},
    {"aaaWbbbbb", "b"},
    {"aaaaWbbbbb", NULL},
    {"aaaaaaaaaaaaaaaaaaaaWbbbba", "a"},
    {"aaaaaaaaaaaaaaaaaaaaWbbbb", NULL},
};

TEST_EACH(a_rate_cuts_off_a_route_that_clearly_has_most_failures_while_another_works, rate_trips)
{
    const char *letters = rate_trips[_i].calls;
    char settings[100];
    snprintf(settings, sizeof settings,
             "breaker_failures=off breaker_failure_rate=1%% window_min_calls=%zu", strlen(letters));
    given(settings);
    for (; *letters; letters++) {
        dependency.cause = *letters == 'x' ? BALLAST_CAUSE_CONNECT : BALLAST_CAUSE_STATUS;
        call((char[]){ascii_lower(*letters), '\0'}, *letters < 'a' ? "success" : "lost");
    }
    const char *route = rate_trips[_i].cut_off;
    assert_breaker(route ? "closed" : "open");
    ballast_route_status status = {0};
    ck_assert_uint_eq(ballast_guard_open_routes(guard, &status, 1), route != NULL);
    if (!route)
        return;
    ck_assert_uint_eq(status.id, ballast_route_id(route));
    ck_assert_int_eq(status.breaker.trip, BALLAST_TRIP_FAILURE_RATE);
    call("z", "lost"); /* the rate has begun afresh */
    ck_assert_uint_eq(snapshot().route_openings + snapshot().breaker_openings, 1);
}

static ballast_result call_in_families(uint32_t id, uint32_t first, uint32_t second)
{
    call("items", "success");
    options.route_key = (ballast_route_key){.id = id, .families = {first, second}};
    return call(NULL, "lost");
}

#define TOP_BIT (UINT32_C(1) << 31)

/* Three routes fail, and each has the families 100 and 200 unless the row says 0. */
static const struct {
    uint32_t ids[3], families[2], cut_off;
} kinships[] = {
    {{1, 2, 3}, {100, 200}, 100},
    {{TOP_BIT + 1, TOP_BIT + 2, TOP_BIT + 3}, {100, 200}, 200},
    {{1, TOP_BIT + 2, TOP_BIT + 3}, {100, 200}, 100},
    {{TOP_BIT + 1, 2, 3}, {100, 200}, 200},
    {{1, 2, 3}, {0, 200}, 200},
    {{TOP_BIT + 1, TOP_BIT + 2, TOP_BIT + 3}, {100, 0}, 100},
};

TEST_EACH(of_two_families_a_route_goes_by_the_one_that_has_been_failing, kinships)
{
    given("breaker_failures=3 breaker_silence=0s");
    const uint32_t *families = kinships[_i].families;
    for (size_t i = 0; i < 3; i++)
        call_in_families(kinships[_i].ids[i], families[0], families[1]);
    call_in_families(kinships[_i].ids[2], families[0], families[1]);
    ballast_route_status status;
    ck_assert_uint_eq(ballast_guard_open_routes(guard, &status, 1), 1);
    ck_assert_uint_eq(status.id, kinships[_i].cut_off);
}

TEST(a_route_that_is_its_own_family_counts_each_failure_once)
{
    given("breaker_failures=3 breaker_silence=0s");
    for (size_t failures = 1; failures <= 3; failures++) {
        call_in_families(7, 7, 0);
        ck_assert_uint_eq(open_routes(), failures == 3);
    }
}

TEST(a_success_of_any_member_ends_its_family_s_streak)
{
    given("breaker_failures=3 breaker_silence=0s");
    for (uint32_t id = 1; id < 10; id++) {
        call_in_families(id, 100, 0);
        call_in_families(id + 10, 100, 0);
        call("items", "success");
        call_member(50, 100, "success");
    }
    ck_assert_uint_eq(snapshot().route_openings, 0);
}

TEST(targets_are_told_apart_64_at_a_time_and_a_call_with_none_waits_its_turn)
{
    given("");
    for (int i = 0; i < 5; i++) {
        now += 500 * MS;
        call("items", "success");
        call_target(i % 2 ? 63 : 64, "lost");
    }
    assert_refused(call_target(0, "success"), "route");
    assert_refused(call_target(127, "success"), "route");
    assert_refused(call_target(128, "success"), "route");
    static const uint32_t untried[] = {1, 31, 32, 62};
    for (size_t i = 0; i < COUNT_OF(untried); i++)
        assert_ends(call_target(untried[i], "local"), "local", 1);
}

TEST(a_route_that_is_cut_off_clears_only_the_endpoints_that_its_streak_met)
{
    given("breaker_failures=2 breaker_silence=0s");
    ballast_balancer *balancer = options.balancer =
        ballast_balancer_new(&(ballast_endpoint){.name = "a"}, 1, NULL, NULL);
    call("search", "lost");
    call("search", "success");
    const ballast_endpoint both[] = {{.name = "a", .backup = true}, {.name = "b"}};
    ck_assert(ballast_balancer_replace(balancer, both, 2, NULL));
    call("search", "lost");
    call("items", "success");
    call("search", "lost");
    ck_assert_uint_eq(open_routes(), 1);

    ballast_endpoint_status statuses[2];
    ballast_balancer_read(balancer, statuses, 2, now);
    ck_assert(statuses[0].failure_rate > 0 && statuses[1].failure_rate == 0);
    ballast_balancer_free(balancer);
}

TEST(an_attempt_that_begins_just_as_a_route_closes_counts_against_it)
{
    given("breaker_failures=2 breaker_silence=0s");
    for (unsigned openings = 1; openings <= 2; openings++) {
        call("search", "lost");
        call("items", "success");
        call("search", "lost");
        ck_assert_uint_eq(snapshot().route_openings, openings);
        now += SEC;
        assert_ends(call("search", "success"), "none", 1);
    }
}

TEST(a_route_s_probe_that_waits_past_its_timeout_for_a_token_still_has_its_turn)
{
    given("attempt_timeout=100ms rate_max_wait=2s");
    break_route("search", "items");
    update("rate_limit=1/s");
    call("items", "success");
    now += 100 * MS;
    ballast_call probe;
    options.route = "search";
    ck_assert_int_eq(begin(&probe), BALLAST_STEP_WAIT);
    now += 800 * MS;
    assert_refused(call("search", "success"), "route");
    ck_assert_int_eq(wake(&probe), BALLAST_STEP_ATTEMPT);
    ck_assert(ballast_call_attempt(&probe)->probe);
    report(&probe, BALLAST_SUCCESS);
}

TEST(a_route_s_probe_that_never_reports_loses_its_turn_at_its_deadline)
{
    given("attempt_timeout=100ms");
    break_route("search", "items");
    now += 100 * MS;
    ballast_call hung;
    begin(&hung);
    now += 111 * MS;
    ballast_call next;
    ck_assert_int_eq(begin(&next), BALLAST_STEP_ATTEMPT);
    ballast_call_attempt(&hung)->advanced = true;
    ballast_attempt_extend(ballast_call_attempt(&hung), SEC, now);
    report(&hung, BALLAST_SUCCESS);
    ck_assert_uint_eq(open_routes(), 1);
    report(&next, BALLAST_SUCCESS);
    ck_assert_uint_eq(open_routes(), 0);
}

TEST(more_probes_for_a_route_come_with_the_update_that_allows_them)
{
    given("");
    options.route_key.id = ROUTE_SETS;
    break_route(NULL, "items");
    now += 100 * MS;
    ballast_call probes[2];
    begin(&probes[0]);
    assert_refused(call(NULL, "success"), "route");
    update("breaker_probes=2");
    ck_assert_int_eq(begin(&probes[1]), BALLAST_STEP_ATTEMPT);
}

TEST(throttling_on_a_broken_route_still_pauses_everyone)
{
    given("max_retries=0 rate_pause_max=1s");
    break_route("search", "items");
    now += 100 * MS;
    dependency.retry_after = SEC;
    call("search", "throttled");
    ck_assert_uint_eq(snapshot().paused_until, now + SEC);
}

TEST(a_failing_route_keeps_one_copy_of_its_name)
{
    given("");
    call("search", "lost");
    size_t before = allocation_bytes();
    call("items", "success");
    for (int i = 0; i < 3; i++)
        call("search", "lost");
    ck_assert_uint_eq(allocation_bytes() - before, sizeof "search");
}

TEST(a_member_of_a_family_that_keeps_failing_does_not_probe_an_open_dependency)
{
    given("breaker_failures=2 breaker_silence=0s breaker_open=10s");
    call_member(1, 100, "lost");
    call_member(2, 100, "lost");
    assert_refused(call_member(3, 100, "success"), "dependency");
    now += 2 * SEC; /* it may have healed, so it gets an early probe that is spare */
    assert_ends(call_member(3, 100, "local"), "local", 1);
    assert_refused(call_member(4, 100, "success"), "dependency");
    assert_ends(call_member(5, 200, "success"), "none", 1);
}

TEST(a_member_of_a_family_that_has_failed_only_once_may_probe_it)
{
    given("breaker_failures=2 breaker_silence=0s breaker_open=10s");
    call_member(1, 100, "lost");
    call_member(2, 200, "lost");
    assert_ends(call_member(3, 100, "success"), "none", 1);
}

static void use_up_early_probes(void)
{
    for (uint32_t id = 1001; id <= 1005; id++)
        assert_ends(call_member(id, 0, "lost"), "not_repeatable", 1);
    assert_refused(call_member(1006, 0, "success"), "dependency");
}

TEST(a_family_that_has_worked_has_one_free_probe_for_any_of_its_members)
{
    given("breaker_failures=2 breaker_silence=0s breaker_open=10s");
    call("other", "lost");
    call_member(1, 100, "success");
    call("more", "lost");
    call_member(2, 101, "success");
    break_route("search", NULL);
    use_up_early_probes();
    assert_refused(call_member(3, 100 + ROUTES_KNOWN_GOOD, "success"), "dependency");
    assert_ends(call_member(3, 100, "local"), "local", 1);
    assert_refused(call_member(4, 100, "success"), "dependency");
    assert_ends(call_member(5, 101, "success"), "none", 1);
}

TEST(a_family_that_has_failed_since_it_worked_has_no_free_probe)
{
    given("breaker_failures=2 breaker_silence=0s breaker_open=10s");
    call("other", "lost");
    call_member(1, 100, "success");
    call_member(2, 100, "lost");
    call("search", "lost");
    use_up_early_probes();
    assert_refused(call_member(3, 100, "success"), "dependency");
}

TEST(the_route_that_failed_last_never_probes_out_of_turn_even_if_its_id_is_1)
{
    given("breaker_failures=1 breaker_silence=0s breaker_open=10s");
    call_member(1, 0, "lost");
    now += 5 * SEC;
    assert_refused(call_member(1, 0, "success"), "dependency");
    assert_ends(call_member(2, 0, "success"), "none", 1);
}

TEST(no_route_probes_out_of_turn_after_a_failure_to_connect)
{
    given("breaker_failures=2 breaker_silence=0s breaker_open=10s");
    call_member(7, 0, "lost");
    dependency.cause = BALLAST_CAUSE_CONNECT;
    call_member(7, 0, "lost");
    assert_refused(call_member(2, 0, "success"), "dependency");
}

TEST(a_failure_from_before_a_reset_counts_against_no_route)
{
    given("breaker_failures=2 breaker_silence=0s max_retries=0");
    ballast_call old[2];
    options.route = "search";
    begin(&old[0]);
    begin(&old[1]);
    ballast_guard_reset(guard);
    report(&old[0], BALLAST_TRANSIENT);
    ck_assert_ptr_null(guard->routes);
    call("search", "lost");
    call("items", "success");
    report(&old[1], BALLAST_TRANSIENT);
    ck_assert_uint_eq(open_routes(), 0);
}

TEST(a_route_that_times_out_does_not_wait_for_answers_in_flight)
{
    given("");
    ballast_call slow[6];
    for (size_t i = 0; i < COUNT_OF(slow); i++)
        begin(&slow[i]);
    dependency.cause = BALLAST_CAUSE_TIMEOUT;
    break_route("search", "items");
    ck_assert_uint_eq(open_routes(), 1);
}

TEST(a_route_that_is_open_has_no_extra_probe_however_long_ago_its_last_was)
{
    given("breaker_open=10s");
    break_route("search", "items");
    now += 5 * SEC;
    assert_refused(call("search", "success"), "route");
}

TEST(a_route_tells_of_each_change_of_state_once_and_by_name)
{
    given("");
    break_route("search", "items");
    now += 100 * MS;
    call("search", "lost");
    now += SEC;
    ballast_call probe;
    begin(&probe);
    ballast_event event = last_event(BALLAST_EVENT_ROUTE_CHANGED);
    ck_assert(event.breaker.from == BALLAST_BREAKER_OPEN && event.time == now && event.route);
    ck_assert(event.breaker.to == BALLAST_BREAKER_HALF_OPEN && event.scope == BALLAST_SCOPE_ROUTE);
    report(&probe, BALLAST_SUCCESS);
    ck_assert_uint_eq(count_events(BALLAST_EVENT_ROUTE_CHANGED), 5);
    ck_assert_uint_eq(snapshot().route_openings, 2);
}

TEST(an_early_probe_from_an_earlier_outage_of_a_route_closes_nothing)
{
    given("total_timeout=off attempt_timeout=off breaker_silence=0s breaker_failures=2");
    ballast_call early;
    for (int outage = 0; outage < 2; outage++) {
        call_target(1, "lost");
        call("items", "success");
        call_target(1, "lost");
        if (outage == 1)
            break;
        options.route_key.target = 2;
        ck_assert_int_eq(begin(&early), BALLAST_STEP_ATTEMPT);
        now += SEC;
        call_target(1, "success");
    }
    report(&early, BALLAST_SUCCESS);
    ck_assert_uint_eq(open_routes(), 1);
}

TEST(one_call_s_retries_add_one_route_to_its_family_s_streak)
{
    given("breaker_failures=2 breaker_silence=0s");
    ballast_call retried;
    options.route_key = (ballast_route_key){.id = 1, .families = {100}};
    begin(&retried);
    report(&retried, BALLAST_TRANSIENT);
    call_member(1, 0, "success");
    wake(&retried);
    report(&retried, BALLAST_BROKEN);
    ck_assert_uint_eq(route_streak(route_table_find(guard->routes, 100)), 1);
}

TEST(a_route_and_its_family_do_not_take_each_other_s_entry)
{
    given("breaker_failures=3 breaker_silence=0s");
    for (uint32_t i = 0; i < 2 * (ROUTES_PER_SET - 2); i++)
        call_in_families((1 + i / 2) * ROUTE_SETS, 0, 0);
    for (uint32_t member = 10; member < 13; member++, now += MS)
        call_in_families(member * ROUTE_SETS, 100 * ROUTE_SETS, 0);
    ck_assert(route_keeps_failing(route_table_find(guard->routes, 100 * ROUTE_SETS)));
    ck_assert_ptr_nonnull(route_table_find(guard->routes, 12 * ROUTE_SETS));
}

TEST(a_route_that_has_been_idle_gives_way_before_any_that_is_failing_now)
{
    given("breaker_failures=3 breaker_silence=0s");
    for (int i = 0; i < 2; i++)
        call_in_families(ROUTE_SETS, 0, 0);
    now += 2 * BALLAST_MINUTE;
    for (uint32_t id = 2; id <= ROUTES_PER_SET + 1; id++)
        call_in_families(id * ROUTE_SETS, 0, 0);
    ck_assert_ptr_null(route_table_find(guard->routes, ROUTE_SETS));
    ck_assert_uint_eq(route_streak(route_table_find(guard->routes, 9 * ROUTE_SETS)), 1);
}

TEST(a_route_s_alert_lasts_while_it_refuses_calls)
{
    given("breaker_open=1m");
    break_route("search", "items");
    for (int i = 0; i < 30; i++, now += SEC)
        call("search", "success");
    ck_assert_uint_eq(snapshot().alert.firing, 1U << BALLAST_RULE_ROUTE_OPEN);
}

TEST(a_read_whose_family_is_cut_off_meanwhile_is_not_hedged)
{
    given("hedge_after=10ms breaker_failures=2 breaker_silence=0s");
    ballast_call read;
    for (int i = 0; i < 20; i++) {
        begin(&read);
        ballast_call_plan_hedge(&read);
        report(&read, BALLAST_SUCCESS);
    }
    options.route_key = (ballast_route_key){.id = 1, .families = {100}};
    begin(&read);
    now = ballast_call_plan_hedge(&read);
    call_in_families(2, 100, 0);
    call_in_families(3, 100, 0);
    call_in_families(4, 100, 0);
    ballast_hedge hedge;
    ck_assert_ptr_null(ballast_call_hedge(&read, &hedge, now));
}
