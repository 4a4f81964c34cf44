/* The rule of the adaptive limit, with a timeout of a second and a fastest answer of 200 ms. */
#include "core/concurrency/adaptive.h"

#include "support/suite.h"

#define FASTEST (200 * MS)
#define QUICK (399 * MS)
#define MIDDLING (599 * MS)
#define LATE (600 * MS)

static adaptive_limit rule;
static ballast_time now;

static void end(ballast_load_sign sign, ballast_time latency, bool was_busy)
{
    ballast_adaptive_learn(&rule, &(load_sample){sign, now - latency, latency, SEC}, was_busy, now);
}

/* An attempt that begins now. */
static void succeed(ballast_time latency)
{
    now += latency;
    end(BALLAST_LOAD_SUCCEEDED, latency, true);
}

static void grow_late(unsigned times)
{
    while (times-- > 0)
        succeed(LATE);
}

static void time_out(unsigned times)
{
    while (times-- > 0)
        end(BALLAST_LOAD_TIMED_OUT, SEC, true);
}

static void start(void)
{
    now = BALLAST_HOUR;
    ballast_adaptive_init(&rule);
    succeed(FASTEST);
}

static void engage_at(uint32_t limit)
{
    start();
    grow_late(4);
    time_out(10);
    for (uint32_t i = 1; i < limit; i++)
        succeed(QUICK);
    ck_assert_uint_eq(adaptive_limit_now(&rule), limit);
}

static const struct {
    unsigned late;
    ballast_time last_success;
    unsigned timeouts;
    uint32_t limit;
} evidence[] = {
    {2, LATE, 10, 1},
    {2, LATE, 9, BALLAST_COUNT_OFF},
    {1, LATE, 1000, BALLAST_COUNT_OFF},
    {9, MIDDLING, 1000, BALLAST_COUNT_OFF},
    {0, FASTEST, 1000, BALLAST_COUNT_OFF},
};

TEST_EACH(only_ten_timeouts_after_three_late_successes_engage_it, evidence)
{
    start();
    grow_late(evidence[_i].late);
    succeed(evidence[_i].last_success);
    time_out(evidence[_i].timeouts);
    ck_assert_uint_eq(adaptive_limit_now(&rule), evidence[_i].limit);
}

TEST(a_dependency_that_has_never_answered_does_not_engage_it)
{
    now = BALLAST_HOUR;
    ballast_adaptive_init(&rule);
    time_out(100);
    ck_assert(!rule.engaged);
}

TEST(a_success_ends_the_run_and_another_failure_does_not)
{
    start();
    time_out(9);
    grow_late(4);
    time_out(9);
    end(BALLAST_LOAD_UNKNOWN, MS, true);
    ck_assert(!rule.engaged);
    time_out(1);
    ck_assert(rule.engaged);
}

TEST(a_latency_that_has_lasted_two_minutes_is_not_late)
{
    start();
    for (ballast_time until = now + 121 * SEC; now < until;)
        succeed(LATE);
    time_out(10);
    ck_assert(!rule.engaged);
}

TEST(it_grows_only_while_it_is_in_use_and_slowly_when_answers_are_not_quick)
{
    engage_at(10);
    end(BALLAST_LOAD_SUCCEEDED, QUICK, false);
    for (int i = 0; i < 5; i++)
        succeed(MIDDLING);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 10);
    succeed(MIDDLING);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 11);
}

TEST(late_answers_cut_it_once_a_round)
{
    engage_at(101);
    succeed(LATE);
    end(BALLAST_LOAD_SUCCEEDED, LATE, true);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 70);
    succeed(LATE);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 49);
}

TEST(a_dear_request_that_was_overtaken_cuts_nothing)
{
    engage_at(10);
    end(BALLAST_LOAD_SUCCEEDED, LATE, true);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 10);
}

TEST(six_vain_cuts_release_it_and_make_that_latency_normal)
{
    engage_at(2);
    for (int i = 0; i < 5; i++)
        succeed(LATE);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 1);
    succeed(MIDDLING);
    for (int i = 0; i < 6; i++) {
        ck_assert(rule.engaged);
        succeed(LATE);
    }
    time_out(10);
    ck_assert(!rule.engaged);
}

TEST(a_new_backlog_starts_it_again_and_a_hang_leaves_it)
{
    engage_at(10);
    time_out(20);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 10);
    grow_late(4);
    time_out(10);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 1);
}

TEST(the_backlog_ends_after_two_timeouts_even_in_a_hang)
{
    engage_at(1);
    ballast_time engaged = now;
    now += 3 * SEC;
    time_out(20);
    ck_assert(ballast_adaptive_is_backlog(&rule, engaged - SEC));
    ck_assert(ballast_adaptive_is_backlog(&rule, engaged + 2 * SEC - 1));
    ck_assert(!ballast_adaptive_is_backlog(&rule, engaged + 2 * SEC));
}

TEST(it_outlasts_an_open_breaker_but_not_a_long_silence)
{
    engage_at(1);
    now += 29 * SEC;
    ballast_adaptive_expire(&rule, now);
    succeed(QUICK);
    ballast_adaptive_expire(&rule, now + 3 * SEC);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 2);
    time_out(10);
    ballast_adaptive_expire(&rule, now + 30 * SEC - 1);
    ck_assert(rule.engaged);
    ballast_adaptive_expire(&rule, now + 30 * SEC);
    ck_assert(!rule.engaged);
}

TEST(it_expires_four_timeouts_after_it_was_last_needed)
{
    engage_at(2);
    now += 3 * SEC;
    time_out(1);
    ballast_adaptive_expire(&rule, now + 4 * SEC - 1);
    ck_assert(rule.engaged);
    ballast_adaptive_expire(&rule, now + 4 * SEC);
    ck_assert(!rule.engaged && !ballast_adaptive_is_backlog(&rule, 0));
}

TEST(it_makes_room_beside_attempts_that_outlive_their_timeout)
{
    engage_at(1);
    ballast_adaptive_unblock(&rule, 3, now + 2 * SEC - 1);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 1);
    ballast_adaptive_unblock(&rule, 3, now + 2 * SEC);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 6);
}

TEST(it_never_grows_into_the_value_that_means_off)
{
    engage_at(1);
    ballast_adaptive_unblock(&rule, UINT32_MAX, now + 2 * SEC);
    succeed(QUICK);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 1000000000);
}

TEST(no_answer_is_late_if_the_fastest_takes_the_whole_timeout)
{
    now = BALLAST_HOUR;
    ballast_adaptive_init(&rule);
    for (int i = 0; i < 5; i++)
        succeed(SEC);
    time_out(10);
    ck_assert_uint_eq(adaptive_limit_now(&rule), BALLAST_COUNT_OFF);
}

TEST(a_quarter_of_the_way_to_the_timeout_is_no_longer_quick)
{
    engage_at(10);
    succeed(QUICK + MS);
    ck_assert_double_eq_tol(rule.limit, 10.2, 1e-9);
    end(BALLAST_LOAD_SUCCEEDED, LATE, true); /* so nothing quick has overtaken this */
    ck_assert_uint_eq(adaptive_limit_now(&rule), 7);
}

TEST(a_late_answer_that_began_beside_a_quick_one_was_not_overtaken)
{
    engage_at(10);
    now += LATE - QUICK;
    end(BALLAST_LOAD_SUCCEEDED, LATE, true);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 7);
}

TEST(a_cut_may_leave_a_fraction_to_grow_from)
{
    engage_at(2);
    succeed(LATE);
    ck_assert_double_eq_tol(rule.limit, 1.4, 1e-9);
    succeed(LATE);
    ck_assert_double_eq(rule.limit, 1);
}

TEST_ROUNDS(the_fastest_answer_is_remembered_through_the_next_minute, 2)
{
    start();
    now += BALLAST_MINUTE - LATE;
    succeed(LATE);
    now += BALLAST_MINUTE - 3 * LATE - !_i;
    grow_late(3);
    grow_late(_i);
    time_out(10);
    ck_assert_int_eq(rule.engaged, !_i);
}

TEST(a_limit_that_was_released_starts_afresh_when_it_is_next_engaged)
{
    engage_at(1);
    grow_late(6);
    time_out(10);
    ck_assert(!rule.engaged);
    for (int i = 0; i < 3; i++)
        succeed(800 * MS); /* half way from the new normal to the timeout */
    time_out(10);
    for (int i = 0; i < 6; i++) {
        ck_assert_uint_eq(adaptive_limit_now(&rule), 1);
        succeed(800 * MS);
    }
    ck_assert(!rule.engaged);
}

TEST(a_released_limit_needs_three_more_late_successes)
{
    engage_at(1);
    grow_late(6);
    for (int i = 0; i < 2; i++)
        succeed(800 * MS);
    time_out(10);
    ck_assert(!rule.engaged);
}

TEST(room_is_made_again_only_two_timeouts_after_the_last_start_or_the_last_room)
{
    engage_at(1);
    now += 5 * SEC;
    end(BALLAST_LOAD_UNKNOWN, 0, true);
    end(BALLAST_LOAD_UNKNOWN, 5 * SEC, true);
    ballast_adaptive_unblock(&rule, 3, now + SEC);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 1);
    ballast_adaptive_unblock(&rule, 3, now + 2 * SEC);
    ballast_adaptive_unblock(&rule, 6, now + 3 * SEC);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 6);
    ballast_adaptive_unblock(&rule, 0, now + 4 * SEC);
    ck_assert_uint_eq(adaptive_limit_now(&rule), 1);
}
