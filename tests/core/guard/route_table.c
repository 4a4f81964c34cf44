/* Which routes the table keeps, and what it costs. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/guard/guard.h"
#include "support/allocation.h"
#include "support/routed.h"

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
