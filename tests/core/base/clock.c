/* Times and durations, the real clock, sleeping and cancelling. */
#include <ballast/clock.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "core/base/alarm.h"
#include "core/base/cancel.h"
#include "core/base/clock.h"
#include "core/base/condition.h"
#include "core/base/thread.h"
#include "support/property.h"

static ballast_cancel *cancel;

static void count_wake(void *count)
{
    ++*(atomic_uint *)count;
}

TEST(time_comes_from_the_monotonic_clock)
{
    ballast_time before = ballast_now();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    ballast_time between = now.tv_sec * SEC + now.tv_nsec;
    ck_assert_uint_le(before, between);
    ck_assert_uint_le(between, ballast_now());
}

static ballast_time processor_time(void)
{
    return (ballast_time)clock() * (SEC / CLOCKS_PER_SEC);
}

/* A timed wait on the wall clock would take a monotonic instant as long past, and so spin. */
TEST(a_sleep_blocks_on_the_monotonic_clock)
{
    ballast_time until = ballast_now() + 200 * MS;
    ballast_time used = processor_time();
    ck_assert(ballast_sleep_until(until, NULL));
    ck_assert_uint_ge(ballast_now(), until);
    ck_assert_uint_lt(processor_time() - used, 20 * MS);
}

static void sleep_or_cancel(unsigned index, void *unused)
{
    (void)unused;
    if (index == 0)
        ballast_cancel_request(cancel);
    else
        expect(!ballast_sleep_until(BALLAST_OFF, cancel));
}

TEST(cancelling_ends_every_sleep_however_they_race)
{
    for (int round = 0; round < 100; round++) {
        cancel = ballast_cancel_new(NULL);
        on_threads(4, sleep_or_cancel, NULL);
        ballast_cancel_free(cancel);
    }
}

TEST(each_watcher_is_woken_once_unless_it_has_left)
{
    cancel = ballast_cancel_new(NULL);
    ballast_cancel_watcher watchers[5];
    atomic_uint wakes[5] = {0};
    for (size_t i = 0; i < 3; i++)
        ballast_cancel_watch(cancel, &watchers[i], count_wake, &wakes[i]);
    ballast_cancel_unwatch(&watchers[1]);
    ck_assert(!ballast_cancel_requested(cancel));

    ballast_cancel_request(cancel);
    ballast_cancel_request(cancel);
    ballast_cancel_watch(cancel, &watchers[3], count_wake, &wakes[3]);
    ballast_cancel_watch(NULL, &watchers[4], count_wake, &wakes[4]);
    ck_assert(ballast_cancel_requested(cancel));
    ck_assert(!ballast_cancel_requested(NULL));

    static const unsigned expected[] = {1, 0, 1, 1, 0};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        ck_assert_uint_eq(wakes[i], expected[i]);
        if (i != 1)
            ballast_cancel_unwatch(&watchers[i]);
    }
}

static atomic_bool wake_began, wake_ended;

static void wake_slowly(void *unused)
{
    (void)unused;
    wake_began = true;
    ballast_cancel_request(cancel); /* no lock is held here */
    ballast_sleep_until(ballast_now() + 20 * MS, NULL);
    wake_ended = true;
}

static void cancel_or_leave(unsigned index, void *watcher)
{
    if (index == 0) {
        ballast_cancel_request(cancel);
        return;
    }
    wait_until(wake_began);
    ballast_cancel_unwatch(watcher);
    ck_assert(wake_ended);
}

TEST(leaving_waits_for_a_wake_that_is_running)
{
    cancel = ballast_cancel_new(NULL);
    ballast_cancel_watcher watcher;
    ballast_cancel_watch(cancel, &watcher, wake_slowly, NULL);
    on_threads(2, cancel_or_leave, &watcher);
}

TEST(every_duration_reads_back_from_its_text)
{
    seed_round(0);
    for (int i = 0; i < 50000; i++) {
        ballast_time duration = random_between(0, 30 * BALLAST_DAY >> random_between(0, 50));
        ballast_time read = 0;
        expect(ballast_duration_parse("wait", ballast_duration_format(duration).text, &read, NULL));
        expect(read == duration);
    }
    ballast_duration_text off = ballast_duration_format(BALLAST_OFF);
    ck_assert_str_eq(off.text, "off");
}

TEST(a_bad_duration_is_named_in_the_error)
{
    ballast_time duration = 7;
    ballast_error error = {0};
    ck_assert(!ballast_duration_parse("--interval", "250", &duration, &error));
    ck_assert_str_eq(error.message, "--interval: \"250\" has no unit (add ms, s, m or h)");
    ck_assert_uint_eq(duration, 7);
}

static pthread_mutex_t bell_lock = PTHREAD_MUTEX_INITIALIZER;

static void *signal_the_waiter(void *bell)
{
    pthread_mutex_lock(&bell_lock); /* which is free only once the wait has begun */
    pthread_cond_signal(bell);
    pthread_mutex_unlock(&bell_lock);
    return NULL;
}

TEST(a_wait_on_a_condition_tells_a_signal_from_its_time_limit)
{
    pthread_cond_t bell;
    ballast_condition_init(&bell);
    pthread_mutex_lock(&bell_lock);
    ck_assert(!ballast_condition_wait(&bell, &bell_lock, 0));
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, signal_the_waiter, &bell), 0);
    ck_assert(ballast_condition_wait(&bell, &bell_lock, ballast_now() + BALLAST_HOUR));
    pthread_mutex_unlock(&bell_lock);
    pthread_join(thread, NULL);
    pthread_cond_destroy(&bell);
}

TEST(a_ring_ends_one_wait_even_if_it_comes_first)
{
    ballast_alarm alarm;
    memset(&alarm, 0xff, sizeof alarm);
    ballast_alarm_init(&alarm);
    ck_assert(!ballast_alarm_wait(&alarm, 0));
    ballast_alarm_ring(&alarm);
    ck_assert(ballast_alarm_wait(&alarm, BALLAST_OFF));
    ck_assert(!ballast_alarm_wait(&alarm, 0));
    ballast_alarm_destroy(&alarm);
}

TEST(watchers_may_leave_in_any_order)
{
    cancel = ballast_cancel_new(NULL);
    ballast_cancel_watcher watchers[5];
    atomic_uint wakes[5] = {0};
    for (size_t i = 0; i < COUNT_OF(watchers); i++)
        ballast_cancel_watch(cancel, &watchers[i], count_wake, &wakes[i]);
    static const size_t leavers[] = {2, 1, 4, 4};
    for (size_t i = 0; i < COUNT_OF(leavers); i++)
        ballast_cancel_unwatch(&watchers[leavers[i]]);
    ballast_cancel_request(cancel);
    for (size_t i = 0; i < COUNT_OF(watchers); i++)
        ck_assert_uint_eq(wakes[i], i == 0 || i == 3);
}

TEST(a_sleep_that_has_ended_no_longer_watches_its_flags)
{
    ballast_cancel *flags[] = {ballast_cancel_new(NULL), ballast_cancel_new(NULL)};
    ballast_alarm alarm;
    ballast_alarm_init(&alarm);
    ck_assert(!ballast_sleep_on(&alarm, 0, flags[0], flags[1]));
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        ck_assert_ptr_null(flags[i]->first);
        ballast_cancel_free(flags[i]);
    }
    ballast_alarm_destroy(&alarm);
}

static bool blocks_signals(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    return sigismember(&blocked, SIGUSR1) && sigismember(&blocked, SIGPIPE);
}

static void *note_the_mask(void *blocks)
{
    *(bool *)blocks = blocks_signals();
    return NULL;
}

TEST(no_signal_interrupts_a_thread_of_the_library_and_the_program_s_mask_stays)
{
    pthread_t thread;
    bool blocks = false;
    ck_assert(thread_start(&thread, note_the_mask, &blocks));
    pthread_join(thread, NULL);
    ck_assert(blocks && !blocks_signals());
}

TEST(arithmetic_on_times_stops_at_off_and_rounds_to_the_nearest)
{
    ck_assert_uint_eq(time_add(SEC, 0), SEC);
    ck_assert_uint_eq(time_add(BALLAST_OFF - 1, 2), BALLAST_OFF);
    ck_assert_uint_eq(time_times(BALLAST_OFF, 0), 0);
    ck_assert_uint_eq(time_times(BALLAST_OFF / 2, 2), BALLAST_OFF - 1);
    ck_assert_uint_eq(time_times(BALLAST_OFF / 2 + 1, 2), BALLAST_OFF);
    ck_assert_uint_eq(time_from_double(1.49), 1);
    ck_assert_uint_eq(time_from_double(1.5), 2);
    ck_assert_uint_eq(time_from_double(0x1.8p62), UINT64_C(3) << 61);
    ck_assert_uint_eq(time_from_double(0x1p63), BALLAST_OFF);
}

TEST(the_time_between_tokens_is_rounded_up_but_not_for_an_error_of_binary)
{
    ck_assert_uint_eq(interval_of_rate(3), 333333334);
    ck_assert_uint_eq(interval_of_rate(6), 166666667);
    ck_assert_uint_eq(interval_of_rate(1 - 1e-14), SEC + 1);
    for (ballast_time seconds = 1; seconds < 200; seconds++)
        expect(interval_of_rate(1.0 / (double)seconds) == seconds * SEC);
}
