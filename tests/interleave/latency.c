/* Calls that drop their durations in while a report drains them, in every interleaving. */
#include "core/metrics/latency.h"

#include "core/base/mutex.h"
#include "interleave/explore.h"
#include "support/suite.h"

static struct {
    ballast_inbox inbox;
    latency_lane lane;
    ballast_mutex mutex;
    uint64_t lane_has_owner;
    uint64_t added, added_time;
    uint64_t drained, drained_time;
} world;

static bool marks_before_it_counts; /* a bug to plant */

static void begin_to_add(ballast_time duration)
{
    world.added++;
    world.added_time += duration;
}

static void add_an_instant(unsigned thread)
{
    (void)thread;
    begin_to_add(300);
    ballast_inbox_add(&world.inbox, 300);
}

static void add_a_longer_one(unsigned thread)
{
    (void)thread;
    begin_to_add(1500);
    if (!marks_before_it_counts) {
        ballast_inbox_add(&world.inbox, 1500);
        return;
    }
    atomic_fetch_add(&world.inbox.total, 1500);
    atomic_fetch_or(&world.inbox.used, 1);
    atomic_fetch_add(&world.inbox.bins[latency_bin(1500)], 1);
}

static void add_to_a_lane(unsigned thread)
{
    (void)thread;
    if (world.lane_has_owner++)
        return;
    begin_to_add(700);
    lane_add(&world.lane.total, 700);
    lane_add(&world.lane.instants, 1);
}

static void drain(unsigned thread)
{
    (void)thread;
    static ballast_histogram unread;
    ballast_histogram into = {0};
    ballast_mutex_lock(&world.mutex);
    uint64_t count = ballast_inbox_drain(&world.inbox, &into, NULL);
    count += ballast_lane_drain(&world.lane, &into, &unread);
    claim(into.buckets[0] == count, "the histogram and the count disagree");
    world.drained += count;
    world.drained_time += (ballast_time)(into.total_seconds * 1e9 + 0.25);
    ballast_mutex_unlock(&world.mutex);
}

static void check_step(void)
{
    claim(world.drained <= world.added, "a call was counted twice");
    claim(world.drained_time <= world.added_time, "a duration was counted twice");
}

static void check_end(void)
{
    drain(0);
    claim(world.drained == world.added, "a call was lost");
    claim(world.drained_time == world.added_time, "a duration was lost");
}

static const char *explore_with(unsigned threads)
{
    static const role roles[] = {
        {"add an instant", add_an_instant},
        {"add a longer one", add_a_longer_one},
        {"add to a lane", add_to_a_lane},
        {"drain", drain},
    };
    /* So many nanoseconds that the next instant moves them to the total. */
    world.inbox.instant = world.added_time = UINT64_C(1) << 31;
    scene all = {.world = &world,
                 .size = sizeof world,
                 .guarded = &world.lane.total_drained,
                 .guarded_size = 2 * sizeof(uint64_t),
                 .roles = roles,
                 .role_count = COUNT_OF(roles),
                 .after_each_step = check_step,
                 .at_the_end = check_end};
    return explore(&all, threads);
}

TEST(two_threads_break_no_claim)
{
    ck_assert_str_eq(explore_with(2), "");
}

TEST(three_threads_break_no_claim)
{
    ck_assert_str_eq(explore_with(3), "");
}

TEST(a_planted_count_that_is_left_unmarked_is_found)
{
    marks_before_it_counts = true;
    ck_assert_contains(explore_with(2), "a call was lost");
}
