/* Counts over the recent past. */
#include <string.h>

#include "core/base/window.h"
#include "support/suite.h"

static ballast_window window;

static void count_at(ballast_time now, uint64_t count)
{
    ballast_window_advance(&window, now);
    ballast_window_current(&window)[1] += count;
}

static uint64_t at_age(unsigned age)
{
    return ballast_window_sum(&window, age, 1).of[1];
}

TEST(taking_back_comes_from_the_newest_slot_that_has_any)
{
    ballast_window_init(&window, 10 * SEC);
    count_at(0, 2);
    count_at(17 * SEC, 1);
    count_at(19 * SEC, 0);

    ballast_window_take_back(&window, 1);
    ck_assert_uint_eq(at_age(0), 0);
    ck_assert_uint_eq(at_age(2), 0);
    ck_assert_uint_eq(at_age(19), 2);
    ballast_window_take_back(&window, 1);
    ck_assert_uint_eq(at_age(19), 1);

    count_at(19 * SEC, 1);
    for (int i = 0; i < 3; i++) /* one more than there are */
        ballast_window_take_back(&window, 1);
    ck_assert_uint_eq(ballast_window_sum(&window, 0, WINDOW_HISTORY).of[1], 0);
}

TEST(a_count_ages_at_each_multiple_of_a_slot_and_is_gone_after_two_windows)
{
    memset(&window, 0xff, sizeof window);
    ballast_window_init(&window, 10 * SEC);
    ck_assert_uint_eq(ballast_window_sum(&window, 0, WINDOW_HISTORY).of[1], 0);
    count_at(1500 * MS, 1);
    count_at(2 * SEC - 1, 1);
    count_at(0, 1); /* a stale time */
    ck_assert_uint_eq(at_age(0), 3);
    count_at(2 * SEC, 10);
    ck_assert_uint_eq(at_age(1), 3);
    count_at(21 * SEC - 1, 0);
    ck_assert_uint_eq(ballast_window_sum(&window, 18, 2).of[1], 13);
    count_at(21 * SEC, 100);
    ck_assert_uint_eq(ballast_window_sum(&window, 0, WINDOW_HISTORY).of[1], 110);
    count_at(BALLAST_OFF - 1, 0);
    ck_assert_uint_eq(ballast_window_sum(&window, 0, WINDOW_HISTORY).of[1], 0);
}
