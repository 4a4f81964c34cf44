/* Routes that are cut off together, as a family. */
#include "core/guard/guard.h"
#include "support/routed.h"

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
