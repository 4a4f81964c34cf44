/* The slots and the queue, as a program uses them with no guard. */
#include <ballast/concurrency.h>
#include <limits.h>
#include <stdatomic.h>

#include "core/concurrency/concurrency.h"
#include "support/allocation.h"
#include "support/property.h"

#define GRANTED BALLAST_CONCURRENCY_GRANTED
#define QUEUED BALLAST_CONCURRENCY_QUEUED
#define TOO_BUSY BALLAST_CONCURRENCY_TOO_BUSY

#define assert_counts(slots, places)                    \
    do {                                                \
        ck_assert_uint_eq(status().in_flight, (slots)); \
        ck_assert_uint_eq(status().queued, (places));   \
    } while (0)

typedef struct caller {
    ballast_slot slot;
    unsigned wakes;
} caller;

static ballast_concurrency *concurrency;
static caller callers[BALLAST_QUEUE_LIMIT + 4];
static size_t last_woken, wakes;

static void given(uint32_t ceiling)
{
    ballast_concurrency_options options;
    ballast_concurrency_options_init(&options);
    options.max_concurrent = ceiling;
    concurrency = ballast_concurrency_new(&options, NULL);
    ck_assert_ptr_nonnull(concurrency);
}

static void set_ceiling(uint32_t ceiling)
{
    ballast_concurrency_options options = {.max_concurrent = ceiling, .timeout = BALLAST_OFF};
    expect(ballast_concurrency_update(concurrency, &options, 0, NULL));
}

static void note_wake(void *user)
{
    caller *self = user;
    self->wakes++;
    wakes++;
    last_woken = self - callers;
}

static ballast_concurrency_answer enter(size_t who, int priority)
{
    return ballast_concurrency_enter(concurrency, &callers[who].slot, priority, note_wake,
                                     &callers[who], 0);
}

static ballast_concurrency_answer check(size_t who)
{
    return ballast_concurrency_check(concurrency, &callers[who].slot, 0);
}

static void leave(size_t who)
{
    ballast_concurrency_leave(concurrency, &callers[who].slot, BALLAST_LOAD_SUCCEEDED, 0);
}

static ballast_concurrency_status status(void)
{
    return ballast_concurrency_read(concurrency, 0);
}

TEST(by_default_there_is_no_limit)
{
    concurrency = ballast_concurrency_new(NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        expect(enter(i, 0) == GRANTED);
    assert_counts(COUNT_OF(callers), 0);
    ck_assert(status().limit == BALLAST_COUNT_OFF && !status().adapting);
}

TEST(with_no_waker_a_caller_is_refused_and_not_queued)
{
    given(1);
    enter(0, 0);
    ballast_slot *slot = &callers[1].slot;
    ck_assert_int_eq(ballast_concurrency_enter(concurrency, slot, 0, NULL, NULL, 0), TOO_BUSY);
    enter(2, 0);
    ck_assert_int_eq(ballast_concurrency_enter(concurrency, slot, 9, NULL, NULL, 0), TOO_BUSY);
    leave(1);
    assert_counts(1, 1);
}

TEST(waiters_are_served_by_priority_and_then_newest_first)
{
    static const int priorities[] = {0, 0, -10, 10, 0, INT_MIN, 1, INT_MAX, 10, -1};
    static const size_t order[] = {8, 7, 3, 6, 4, 1, 9, 5, 2};
    given(1);
    for (size_t i = 0; i < COUNT_OF(priorities); i++)
        ck_assert_int_eq(enter(i, priorities[i]), i ? QUEUED : GRANTED);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        leave(last_woken);
        ck_assert_uint_eq(wakes, i + 1);
        ck_assert_uint_eq(last_woken, order[i]);
        ck_assert_int_eq(check(last_woken), GRANTED);
    }
    assert_counts(1, 0);
}

TEST(a_waiter_is_woken_once_and_its_slot_is_kept_for_it)
{
    given(1);
    enter(0, 0);
    enter(1, 0);
    ck_assert_int_eq(check(1), QUEUED);
    ck_assert_uint_eq(wakes, 0);
    leave(0);
    ck_assert_uint_eq(callers[1].wakes, 1);
    ck_assert_int_eq(enter(2, 10), QUEUED);
    ck_assert_int_eq(check(1), GRANTED);
    ck_assert_int_eq(check(1), GRANTED);
    leave(1);
    ck_assert_uint_eq(callers[1].wakes, 1);
}

TEST(a_full_queue_drops_its_last_waiter_only_for_a_higher_priority)
{
    given(1);
    for (size_t i = 0; i <= BALLAST_QUEUE_LIMIT; i++)
        expect(enter(i, i == 5 || i == 6 ? -1 : 0) == (i ? QUEUED : GRANTED));
    size_t next = BALLAST_QUEUE_LIMIT + 1;
    ck_assert_int_eq(enter(next, -1), TOO_BUSY);
    ck_assert_uint_eq(wakes, 0);
    for (size_t dropped = 5; dropped <= 6; dropped++) {
        ck_assert_int_eq(enter(next++, 0), QUEUED);
        ck_assert_uint_eq(last_woken, dropped);
    }
    ck_assert_int_eq(enter(next, 0), TOO_BUSY);
    ck_assert_int_eq(check(5), TOO_BUSY);
    leave(5);
    leave(6); /* which has not looked */
    ck_assert_uint_eq(wakes, 2);
    assert_counts(1, BALLAST_QUEUE_LIMIT);
}

TEST(leaving_gives_up_just_what_is_held)
{
    given(1);
    for (size_t i = 0; i < 4; i++)
        enter(i, 0);
    leave(2); /* a place */
    leave(2);
    assert_counts(1, 2);
    leave(0); /* a slot */
    leave(0);
    assert_counts(1, 1);
    leave(3); /* a slot that it has not learned of */
    ck_assert_uint_eq(last_woken, 1);
    leave(1);
    assert_counts(0, 0);
    ck_assert_uint_eq(callers[2].wakes, 0);
}

TEST(a_higher_ceiling_serves_waiters_and_a_lower_one_counts_those_in_flight)
{
    given(1);
    for (size_t i = 0; i < 4; i++)
        enter(i, 0);
    set_ceiling(3);
    ck_assert_uint_eq(wakes, 2);
    set_ceiling(2);
    leave(0);
    assert_counts(2, 1);
    set_ceiling(BALLAST_COUNT_OFF);
    ck_assert_uint_eq(wakes, 3);
    assert_counts(3, 0);
}

static ballast_time attempt(ballast_time start, ballast_time length, ballast_load_sign sign)
{
    ballast_slot slot;
    expect(ballast_concurrency_enter(concurrency, &slot, 0, NULL, NULL, start) == GRANTED);
    ballast_concurrency_leave(concurrency, &slot, sign, start + length);
    return start + length;
}

TEST(the_adaptive_limit_queues_as_a_ceiling_does)
{
    given(BALLAST_COUNT_OFF);
    ballast_time now = attempt(0, 10 * MS, BALLAST_LOAD_SUCCEEDED);
    for (int i = 0; i < 4; i++)
        now = attempt(now, 4500 * MS, BALLAST_LOAD_SUCCEEDED);
    attempt(now - 5 * SEC, 5 * SEC, BALLAST_LOAD_TIMED_OUT); /* just as a success has ended */
    for (int i = 0; i < 50 && !status().adapting; i++)
        now = attempt(now, 5 * SEC, BALLAST_LOAD_TIMED_OUT);
    for (size_t i = 0; i < 2; i++)
        ballast_concurrency_enter(concurrency, &callers[i].slot, 0, note_wake, &callers[i], now);
    assert_counts(1, 1);
    ballast_concurrency_leave(concurrency, &callers[0].slot, BALLAST_LOAD_UNKNOWN, now);
    ck_assert_uint_eq(callers[1].wakes, 1);
}

static const struct {
    ballast_time after_the_sample;
    bool times_out, heard;
} samplings[] = {{10 * MS - 1, false, false}, {10 * MS, false, true}, {1, true, true}};

TEST_EACH(one_success_in_ten_milliseconds_is_heard_until_there_is_trouble, samplings)
{
    given(BALLAST_COUNT_OFF);
    ballast_time now = attempt(BALLAST_HOUR, 0, BALLAST_LOAD_SUCCEEDED);
    now += samplings[_i].after_the_sample;
    if (samplings[_i].times_out)
        attempt(now - 5 * SEC, 5 * SEC, BALLAST_LOAD_TIMED_OUT);
    for (int i = 0; i < 3; i++)
        attempt(now - 4500 * MS, 4500 * MS, BALLAST_LOAD_SUCCEEDED);
    for (int i = 0; i < 10; i++)
        now = attempt(now, 5 * SEC, BALLAST_LOAD_TIMED_OUT);
    ck_assert_int_eq(status().adapting, samplings[_i].heard);
}

static const struct {
    ballast_concurrency_options options;
    const char *message;
} mistakes[] = {
    {{.max_concurrent = 0, .timeout = SEC}, "max_concurrent: 0 is not"},
    {{.max_concurrent = 1000000001, .timeout = SEC}, "max_concurrent: 1000000001 is not"},
    {{.max_concurrent = 5, .timeout = 0}, "timeout: 0"},
};

TEST_EACH(bad_options_are_named_and_change_nothing, mistakes)
{
    ballast_error error = {0};
    ck_assert_ptr_null(ballast_concurrency_new(&mistakes[_i].options, &error));
    ck_assert_contains(error.message, mistakes[_i].message);
    given(2);
    ck_assert(!ballast_concurrency_update(concurrency, &mistakes[_i].options, 0, NULL));
    ck_assert_uint_eq(status().limit, 2);
}

static void make_and_free(void *unused)
{
    (void)unused;
    ballast_error error = {0};
    ballast_concurrency *made = ballast_concurrency_new(NULL, &error);
    ck_assert(made || error.code == BALLAST_ERROR_NO_MEMORY);
    ballast_concurrency_free(made);
}

TEST(only_making_one_allocates)
{
    ck_assert_uint_eq(fail_each_allocation(make_and_free, NULL), 1);
    given(1);
    size_t before = allocation_count();
    enter(0, 0);
    enter(1, 0);
    ck_assert_int_eq(ballast_concurrency_wait(concurrency, &callers[2].slot, 0, MS, NULL),
                     TOO_BUSY);
    leave(0);
    set_ceiling(2);
    assert_counts(1, 0);
    ck_assert_uint_eq(allocation_count(), before);
}

TEST(the_highest_ceiling_is_allowed_and_by_default_an_attempt_has_five_seconds)
{
    given(1000000000);
    ck_assert_uint_eq(status().limit, 1000000000);
    ballast_concurrency_options options;
    ballast_concurrency_options_init(&options);
    ck_assert_uint_eq(options.timeout, 5 * SEC);
}

/* Three late answers and nine timeouts, after which one more timeout would engage the limit. */
static ballast_time nearly_overload(void)
{
    ballast_time now = attempt(BALLAST_HOUR, 0, BALLAST_LOAD_SUCCEEDED);
    for (int i = 0; i < 3; i++)
        now = attempt(now, 4 * SEC, BALLAST_LOAD_SUCCEEDED);
    for (int i = 0; i < 9; i++)
        now = attempt(now, 5 * SEC, BALLAST_LOAD_TIMED_OUT);
    return now;
}

TEST_ROUNDS(a_caller_that_never_learned_of_its_slot_says_nothing_of_the_load, 2)
{
    given(1);
    ballast_time now = nearly_overload();
    enter(0, 0);
    enter(1, 0);
    ballast_concurrency_leave(concurrency, &callers[0].slot, BALLAST_LOAD_UNKNOWN, now);
    if (_i)
        check(1);
    ballast_concurrency_leave(concurrency, &callers[1].slot, BALLAST_LOAD_TIMED_OUT, now);
    ck_assert_int_eq(status().adapting, _i);
}

TEST_ROUNDS(an_update_keeps_the_adaptive_limit_unless_it_takes_the_timeout_away, 2)
{
    given(BALLAST_COUNT_OFF);
    ballast_time now = attempt(nearly_overload(), 5 * SEC, BALLAST_LOAD_TIMED_OUT);
    ballast_concurrency_options options = {.max_concurrent = 9, .timeout = _i ? BALLAST_OFF : 1};
    ck_assert(ballast_concurrency_update(concurrency, &options, now, NULL));
    ck_assert_uint_eq(status().limit, _i ? 9 : 1);
}

TEST(one_late_success_makes_the_next_ones_heard_however_soon_they_come)
{
    given(BALLAST_COUNT_OFF);
    ballast_time now = attempt(BALLAST_HOUR, 0, BALLAST_LOAD_SUCCEEDED);
    for (int i = 0; i < 3; i++)
        attempt(now, 4 * SEC, BALLAST_LOAD_SUCCEEDED);
    for (int i = 0; i < 10; i++)
        attempt(now, 5 * SEC, BALLAST_LOAD_TIMED_OUT);
    ck_assert(status().adapting);
}

/* It would wait for ever if it wanted the lock. */
TEST_ROUNDS(with_no_trouble_in_sight_slots_are_taken_refused_and_freed_with_no_lock, 2)
{
    given(1);
    if (_i)
        set_ceiling(1); /* with no timeout */
    else
        attempt(SEC, 0, BALLAST_LOAD_SUCCEEDED);
    ballast_mutex_lock(&concurrency->mutex);
    ballast_slot *slot = &callers[1].slot;
    ck_assert_int_eq(enter(0, 0), GRANTED);
    ck_assert_int_eq(ballast_concurrency_enter(concurrency, slot, 0, NULL, NULL, SEC), TOO_BUSY);
    ballast_concurrency_leave(concurrency, &callers[0].slot, BALLAST_LOAD_SUCCEEDED,
                              _i ? BALLAST_DAY : SEC);
    ballast_mutex_unlock(&concurrency->mutex);
}

/* Blocking. */

TEST_ROUNDS(a_wait_ends_at_max_wait, 2)
{
    given(1);
    enter(0, 0);
    ballast_time max_wait = 20 * MS * _i;
    ballast_time began = ballast_now();
    ck_assert_int_eq(ballast_concurrency_wait(concurrency, &callers[1].slot, 0, max_wait, NULL),
                     TOO_BUSY);
    ck_assert_uint_ge(ballast_now() - began, max_wait);
    assert_counts(1, 0);
}

static void wait_or_end_the_wait(unsigned thread, void *cancel)
{
    if (thread == 0) {
        expect(ballast_concurrency_wait(concurrency, &callers[1].slot, 0, BALLAST_OFF, cancel) ==
               (cancel ? BALLAST_CONCURRENCY_CANCELLED : GRANTED));
        return;
    }
    wait_until(status().queued == 1);
    if (cancel)
        ballast_cancel_request(cancel);
    else
        leave(0);
}

TEST_ROUNDS(a_wait_with_no_end_is_ended_by_a_slot_or_a_cancel, 2)
{
    given(1);
    enter(0, 0);
    ballast_cancel *cancel = _i ? ballast_cancel_new(NULL) : NULL;
    on_threads(2, wait_or_end_the_wait, cancel);
    assert_counts(1, 0);
    ballast_cancel_free(cancel);
}

TEST(a_cancelled_caller_keeps_no_slot)
{
    given(1);
    ballast_cancel *cancel = ballast_cancel_new(NULL);
    ballast_cancel_request(cancel);
    ck_assert_int_eq(ballast_concurrency_wait(concurrency, &callers[0].slot, 0, SEC, cancel),
                     BALLAST_CONCURRENCY_CANCELLED);
    assert_counts(0, 0);
    ballast_cancel_free(cancel);
}

/* A lost wake-up would leave a patient thread asleep for ever. */
static void take_turns(unsigned thread, void *inside)
{
    ballast_time max_wait = thread % 2 ? BALLAST_OFF : MS / 20;
    for (int turn = 0; turn < 1000; turn++) {
        ballast_slot slot;
        if (ballast_concurrency_wait(concurrency, &slot, turn % 3, max_wait, NULL) != GRANTED) {
            expect(max_wait != BALLAST_OFF);
            continue;
        }
        expect(atomic_fetch_add((atomic_uint *)inside, 1) < 2);
        if (turn % 100 == 0)
            wait_a_moment();
        atomic_fetch_sub((atomic_uint *)inside, 1);
        ballast_concurrency_leave(concurrency, &slot, BALLAST_LOAD_SUCCEEDED, ballast_now());
    }
}

TEST(threads_never_pass_the_ceiling_and_all_finish)
{
    given(2);
    atomic_uint inside = 0;
    on_threads(6, take_turns, &inside);
    assert_counts(0, 0);
}

static ballast_time freed_at;

static void wait_or_free_the_slot(unsigned thread, void *unused)
{
    (void)unused;
    if (thread == 0) {
        expect(ballast_concurrency_wait(concurrency, &callers[1].slot, 0, BALLAST_OFF, NULL) ==
               GRANTED);
        return;
    }
    wait_until(status().queued == 1);
    wait_a_moment();
    freed_at = ballast_now();
    ballast_concurrency_leave(concurrency, &callers[0].slot, BALLAST_LOAD_UNKNOWN, freed_at);
}

/* The limit needs three late successes. The third takes just under half the timeout, or over. */
TEST_ROUNDS(time_in_the_queue_does_not_make_an_answer_late, 2)
{
    ballast_concurrency_options one;
    ballast_concurrency_options_init(&one);
    one.max_concurrent = 1;
    one.timeout = SEC;
    concurrency = ballast_concurrency_new(&one, NULL);
    ballast_time now = attempt(1, 0, BALLAST_LOAD_SUCCEEDED);
    for (int i = 0; i < 2; i++)
        now = attempt(now, 900 * MS, BALLAST_LOAD_SUCCEEDED);

    enter(0, 0);
    on_threads(2, wait_or_free_the_slot, NULL);
    now = _i ? ballast_now() + 500 * MS : freed_at + 500 * MS - 1;
    ballast_concurrency_leave(concurrency, &callers[1].slot, BALLAST_LOAD_SUCCEEDED, now);
    for (int i = 0; i < 10; i++)
        now = attempt(now, SEC, BALLAST_LOAD_TIMED_OUT);
    ck_assert_int_eq(status().adapting, _i);
}
