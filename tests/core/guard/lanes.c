/* More threads than lanes, all alive at once: those with one and those without count the same. */
#include "core/base/lanes.h"

#include <unistd.h>

#include "core/base/platform.h"
#include "core/base/tally.h"
#include "support/scripted.h"

enum {
    THREADS = LANES + 4,
    CALLS = 2000
};

static ballast_call left_in_flight[THREADS];
static atomic_uint finished;

/* The machine seems to have this many cores, and to move a thread to another at every look. */
static long cores = 4;

/* ThreadSanitizer calls sysconf() before it can watch any code. */
#if __has_attribute(disable_sanitizer_instrumentation)
#define UNWATCHED __attribute__((disable_sanitizer_instrumentation))
#else
#define UNWATCHED
#endif

long real_sysconf(int name) __asm__("__real_sysconf");
long count_cores(int name) __asm__("__wrap_sysconf");
UNWATCHED long count_cores(int name)
{
    return name == _SC_NPROCESSORS_ONLN ? cores : real_sysconf(name);
}

int next_core(void) __asm__("__wrap_sched_getcpu");
int next_core(void)
{
    static _Thread_local int looks;
    return looks++ % 100 - 1; /* -1 is a failure */
}

static ballast_snapshot look(void)
{
    ballast_snapshot seen;
    ballast_guard_snapshot(guard, &seen);
    return seen;
}

/* Half of its calls take 1 us, and half 1 ms. It leaves one more for another thread to end. */
static void make_calls(unsigned index, void *began)
{
    ballast_time start = *(ballast_time *)began;
    for (unsigned i = 0; i < CALLS; i++) {
        ballast_call call;
        expect(ballast_call_begin(&call, guard, NULL, start) == BALLAST_STEP_ATTEMPT);
        ballast_call_report(&call, BALLAST_SUCCESS, start + (i % 2 ? MS : BALLAST_MICROSECOND));
        if (i % 500 == 0)
            look();
    }
    expect(ballast_call_begin(&left_in_flight[index], guard, NULL, start) == BALLAST_STEP_ATTEMPT);
    finished++;
    wait_until(finished == THREADS);
}

static ballast_time given_calls_on_every_thread(void)
{
    guard = fake_clock_guard(&now, ""); /* given() would note events, which takes one thread */
    ballast_call_options_init(&options);
    ballast_time start = ballast_guard_now(guard);
    on_threads(THREADS, make_calls, &start);
    return start;
}

TEST(every_call_and_all_of_its_time_is_counted_once)
{
    given_calls_on_every_thread();
    look();
    ballast_snapshot seen = look();
    uint64_t half = (uint64_t)THREADS * CALLS / 2;
    ck_assert_uint_eq(seen.ok, 2 * half);
    const ballast_latency *both[] = {&seen.call_latency, &seen.attempt_latency};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        ck_assert_uint_eq(both[i]->count, 2 * half);
        ck_assert_uint_eq(both[i]->buckets[0], half);
        ck_assert_double_eq_tol(both[i]->total_seconds, (double)half * 0.001001, 1e-8);
    }
}

TEST(a_later_limit_finds_each_attempt_until_any_thread_ends_it)
{
    ballast_time start = given_calls_on_every_thread();
    for (unsigned i = 0; i < THREADS; i++) {
        ballast_policy policy = policy_from("");
        policy.max_concurrent = THREADS - i;
        ck_assert(ballast_guard_update(guard, &policy, NULL));
        assert_ends(run("success"), "too_busy", 0);
        ballast_call_report(&left_in_flight[i], BALLAST_SUCCESS, start);
        ck_assert_int_eq(run("success").outcome, BALLAST_OK);
    }
}

TEST(it_finds_one_that_began_after_the_lanes_ran_out_and_all_others_ended)
{
    ballast_time start = given_calls_on_every_thread();
    for (unsigned i = 0; i < THREADS; i++)
        ballast_call_report(&left_in_flight[i], BALLAST_SUCCESS, start);
    ballast_policy limited = policy_from("max_concurrent=1");
    ck_assert(ballast_guard_update(guard, &limited, NULL));
    assert_ends(run("success"), "none", 1);

    ballast_policy unlimited = policy_from("");
    ck_assert(ballast_guard_update(guard, &unlimited, NULL));
    ballast_call late;
    ck_assert_int_eq(ballast_call_begin(&late, guard, NULL, start), BALLAST_STEP_ATTEMPT);
    ck_assert(ballast_guard_update(guard, &limited, NULL));
    assert_ends(run("success"), "too_busy", 0);
    ballast_call_report(&late, BALLAST_SUCCESS, start);
    ballast_guard_free(guard);
}

TEST(a_thread_takes_the_first_free_lane_and_keeps_it)
{
    ballast_lanes lanes = {.count = LANES, .owners = {this_thread() + 1}};
    for (int i = 0; i < 2; i++) {
        unsigned lane = 0;
        ck_assert(lanes_find_own(&lanes, &lane));
        ck_assert_uint_eq(lane, 1);
    }
}

TEST(there_is_a_shared_counter_for_each_core_up_to_sixteen)
{
    static const long counts[][2] = {{-1, 1}, {1, 1}, {2, 2}, {3, 4}, {16, 16}, {100, 16}};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        cores = counts[i][0];
        ck_assert_uint_eq(ballast_shard_count(), counts[i][1]);
    }
}

TEST(successes_on_every_lane_and_core_earn_their_retries)
{
    given_calls_on_every_thread();
    ballast_policy policy = policy_from("retry_budget=0.1% retry_reserve=0 max_retries=100 "
                                        "base_delay=0s breaker_failures=off");
    ck_assert(ballast_guard_update(guard, &policy, NULL));
    assert_ends(run("transient"), "retry_budget", 1 + THREADS * CALLS / 1000);
    ck_assert_uint_eq(look().concurrency.in_flight, THREADS);
}

TEST(threads_with_no_lane_spread_their_counts_over_all_the_cores)
{
    ballast_tally tally;
    ck_assert(ballast_tally_init(&tally, SEC, 4, 0));
    for (int i = 0; i < 8; i++)
        ballast_tally_hit(&tally, 0);
    for (size_t i = 0; i < 4; i++)
        ck_assert_uint_eq(tally.shards[i].word, 2);
    ballast_tally_destroy(&tally);
}
