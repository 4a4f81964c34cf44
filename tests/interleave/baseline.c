/* Successes that are sampled while timeouts are judged, in every interleaving. */
#include "core/guard/baseline.h"

#include "interleave/explore.h"
#include "support/suite.h"

#define USUAL (100 * BALLAST_MILLISECOND)
#define NOW BALLAST_SECOND

static struct {
    ballast_baseline baseline;
    uint64_t successes;
} world;

static void succeed(unsigned thread)
{
    (void)thread;
    world.successes++;
    ballast_baseline_sample(&world.baseline, USUAL, NOW);
}

static void time_out_in_a_hurry(unsigned thread)
{
    (void)thread;
    claim(!ballast_baseline_fits(&world.baseline, USUAL / 2, NOW), "a hurried timeout counted");
}

static void time_out_with_patience(unsigned thread)
{
    (void)thread;
    claim(ballast_baseline_fits(&world.baseline, 10 * USUAL, NOW), "a real timeout was excused");
}

static void check_step(void)
{
    claim(world.baseline.taken <= world.successes, "a success was sampled twice");
}

static void check_end(void)
{
    uint64_t kept = 0;
    for (unsigned i = 0; i < BASELINE_SAMPLES; i++)
        kept += world.baseline.samples[i] == USUAL;
    claim(kept == world.successes, "a sample was lost");
}

/* The dependency has answered once as the scene opens. */
static const char *explore_with(unsigned threads)
{
    static const role roles[] = {
        {"succeed", succeed},
        {"time out in a hurry", time_out_in_a_hurry},
        {"time out with patience", time_out_with_patience},
    };
    succeed(0);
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
