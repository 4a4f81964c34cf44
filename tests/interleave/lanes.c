/* A tally with one lane, in every interleaving of the threads that take it, use it and read it. */
#include <string.h>

#include "core/base/tally.h"
#include "interleave/explore.h"
#include "support/suite.h"

static struct {
    ballast_tally_shard shards[2];
    ballast_tally tally;
    uint64_t staying, hits;
    uint64_t passing; /* the threads that have begun to add tries */
} world;

static uint64_t pending(void)
{
    return ballast_tally_pending_in_lanes(&world.tally) +
           ballast_tally_pending_on_cores(&world.tally);
}

static void stay(unsigned thread)
{
    (void)thread;
    unsigned shard;
    world.passing++;
    ballast_tally_begin(&world.tally, &shard);
    world.staying++;
}

static void come_and_go_twice(unsigned thread)
{
    (void)thread;
    world.passing++;
    for (unsigned round = 0; round < 2; round++) {
        unsigned shard;
        ballast_tally_begin(&world.tally, &shard);
        explore_recap(round, &shard, sizeof shard);
        ballast_tally_end(&world.tally, shard, true, 0);
        world.hits++;
    }
}

static void count(unsigned thread)
{
    (void)thread;
    uint64_t least = world.staying;
    explore_recap(2, &least, sizeof least);
    uint64_t counted = pending();
    claim(counted >= least, "a try was not counted");
    claim(counted <= world.passing, "more were counted than were ever pending at once");
}

static void file_hits(unsigned thread)
{
    (void)thread;
    ballast_tally_lock(&world.tally, 0);
    ballast_tally_unlock(&world.tally);
}

static void check_step(void)
{
    claim(world.shards[1].begun == 0, "a core's shard was used as a lane");
}

static void check_end(void)
{
    claim(pending() == world.staying, "a try was lost");
    ballast_window *window = ballast_tally_lock(&world.tally, 0);
    claim(ballast_window_current(window)[0] == world.hits, "a hit was lost");
}

static const char *explore_with(unsigned threads)
{
    static const role roles[] = {
        {"stay", stay},
        {"come and go twice", come_and_go_twice},
        {"count", count},
        {"file the hits", file_hits},
    };
    memset(&world, 0, sizeof world);
    world.tally = (ballast_tally){.shards = world.shards, .lanes.count = 1};
    ballast_window_init(&world.tally.window, BALLAST_SECOND);
    file_hits(0);
    scene all = {.world = &world,
                 .size = sizeof world,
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

TEST(a_planted_lane_with_two_owners_is_found)
{
    planted_bug = SWAP_DOES_NOT_COMPARE;
    ck_assert_contains(explore_with(2), "a try was");
}
