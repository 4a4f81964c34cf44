/* The real clock, sleeping and cancelling. */
#include <ballast/clock.h>
#include <stdatomic.h>
#include <time.h>

#include "core/base/condition.h"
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
