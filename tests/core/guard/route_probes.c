/* Who may probe a route that is cut off, or an open dependency out of turn. */
#include "core/guard/guard.h"
#include "support/routed.h"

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

TEST(a_half_open_breaker_admits_its_next_probe_after_an_update_even_at_time_0)
{
    now = 0;
    given("breaker_failures=1 breaker_silence=0s breaker_successes=2");
    call("search", "lost");
    call("items", "success");
    assert_breaker("half_open");
    update("breaker_probes=2");
    assert_ends(call("search", "success"), "none", 1);
    ck_assert_uint_eq(now, 0);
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

TEST(a_failure_that_began_as_a_route_opened_does_not_count_once_it_has_closed)
{
    given("breaker_failures=2 breaker_silence=0s");
    ballast_call late[2];
    call("items", "success");
    call_target(1, "lost");
    for (size_t i = 0; i < COUNT_OF(late); i++)
        begin(&late[i]);
    call("items", "success");
    call_target(1, "lost");
    ck_assert_uint_eq(open_routes(), 1);
    now += MS;
    assert_ends(call_target(2, "success"), "none", 1);
    for (size_t i = 0; i < COUNT_OF(late); i++) {
        ballast_call_attempt(&late[i])->repeatable = false;
        call("items", "success");
        report(&late[i], BALLAST_TRANSIENT);
    }
    ck_assert_uint_eq(open_routes(), 0);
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

TEST(a_route_that_is_open_has_no_extra_probe_however_long_ago_its_last_was)
{
    given("breaker_open=10s");
    break_route("search", "items");
    now += 5 * SEC;
    assert_refused(call("search", "success"), "route");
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
