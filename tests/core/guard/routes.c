/* When a route is cut off, and what follows. route_outages.c has these rules under traffic. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/units.h"
#include "core/guard/guard.h"
#include "support/allocation.h"
#include "support/routed.h"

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

TEST(under_observe_a_route_that_would_open_is_counted_and_still_called)
{
    given("observe=on");
    break_route("search", "items");
    assert_ends(call("search", "success"), "none", 1);
    ck_assert_uint_eq(snapshot().would[BALLAST_WOULD_OPEN], 1);
    ck_assert_int_eq(last_event(BALLAST_EVENT_OBSERVED).scope, BALLAST_SCOPE_ROUTE);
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

TEST(throttling_on_a_broken_route_still_pauses_everyone)
{
    given("max_retries=0 rate_pause_max=1s");
    break_route("search", "items");
    now += 100 * MS;
    dependency.retry_after = SEC;
    call("search", "throttled");
    ck_assert_uint_eq(snapshot().paused_until, now + SEC);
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

TEST(a_route_s_alert_lasts_while_it_refuses_calls)
{
    given("breaker_open=1m");
    break_route("search", "items");
    for (int i = 0; i < 30; i++, now += SEC)
        call("search", "success");
    ck_assert_uint_eq(snapshot().alert.firing, 1U << BALLAST_RULE_ROUTE_OPEN);
}
