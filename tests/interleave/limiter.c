/* The real limiter, in every interleaving of two and of three threads. */
#include "core/limiter/limiter.h"

#include <string.h>

#include "interleave/explore.h"
#include "support/suite.h"

#define START (100 * SEC)

/* It starts at 1/s with a burst of 2. */
static struct {
    ballast_limiter limiter;
    ballast_time now;
    struct grant {
        ballast_time ready_at;
        uint64_t tokens;
    } grants[MAX_THREADS + 8]; /* one for each thread, then those of the last check */
    uint64_t in_hand;          /* at the start */
    uint32_t top_rate, top_burst;
} world;

static bool reserve(unsigned grant, uint32_t cost, ballast_time max_wait, ballast_reservation *made)
{
    ballast_limiter_answer answer =
        ballast_limiter_reserve(&world.limiter, cost, atomic_load(&world.now), max_wait, made);
    if (answer == BALLAST_LIMITER_GRANTED)
        world.grants[grant] = (struct grant){made->ready_at, cost};
    claim(answer != BALLAST_LIMITER_BAD_COST || cost > 1, "one token was called too many");
    return answer == BALLAST_LIMITER_GRANTED;
}

static void try_one(unsigned thread)
{
    reserve(thread, 1, 0, &(ballast_reservation){0});
}

static void queue_for_two(unsigned thread)
{
    reserve(thread, 2, BALLAST_OFF, &(ballast_reservation){0});
}

static void queue_then_refund(unsigned thread)
{
    ballast_reservation made;
    claim(reserve(thread, 1, BALLAST_OFF, &made), "a patient caller was refused");
    explore_recap(0, &made, sizeof made);
    if (ballast_limiter_refund(&world.limiter, &made))
        world.grants[thread] = (struct grant){0};
}

static void retune(uint32_t rate, uint32_t burst)
{
    ballast_time now = atomic_load(&world.now);
    world.top_rate = time_max(world.top_rate, rate);
    world.top_burst = time_max(world.top_burst, burst);
    ballast_limiter_update(&world.limiter, rate, burst, now, NULL);
}

/* The time to refill stays the same, so the state word can come back to what it was. */
static void speed_up_twice(unsigned thread)
{
    (void)thread;
    retune(2, 4);
    explore_recap(0, NULL, 0);
    retune(4, 8);
}

static void shrink_burst(unsigned thread)
{
    (void)thread;
    retune(1, 1);
}

static void pass_time(unsigned thread)
{
    (void)thread;
    atomic_store(&world.now, world.now + SEC);
}

static void check_interval(ballast_time from, ballast_time to, uint64_t burst)
{
    uint64_t tokens = 0;
    for (size_t i = 0; i < COUNT_OF(world.grants); i++)
        if (world.grants[i].ready_at >= from && world.grants[i].ready_at <= to)
            tokens += world.grants[i].tokens;
    claim(tokens * SEC <= burst * SEC + world.top_rate * (to - from), "over the bound");
}

static void check_bound(void)
{
    const struct grant *end = world.grants + COUNT_OF(world.grants);
    for (const struct grant *last = world.grants; last < end; last++) {
        if (last->tokens == 0)
            continue;
        check_interval(START, last->ready_at, world.in_hand); /* so no update adds tokens */
        for (const struct grant *first = world.grants; first < end; first++)
            if (first->tokens > 0 && first->ready_at <= last->ready_at)
                check_interval(first->ready_at, last->ready_at, world.top_burst);
    }
}

/* Tokens that were wrongly left in the bucket show only when somebody takes them. */
static void check_end(void)
{
    for (unsigned grant = MAX_THREADS; grant < COUNT_OF(world.grants); grant++)
        claim(reserve(grant, 1, BALLAST_OFF, &(ballast_reservation){0}), "the bucket is wedged");
    check_bound();
}

static const role roles[] = {
    {"try one", try_one},
    {"queue for two", queue_for_two},
    {"queue then refund", queue_then_refund},
    {"speed up twice", speed_up_twice},
    {"shrink the burst", shrink_burst},
    {"pass time", pass_time},
};

static void set_up(uint32_t in_hand)
{
    memset(&world, 0, sizeof world);
    world.now = START;
    world.in_hand = in_hand;
    world.top_rate = 1;
    world.top_burst = 2;
    ballast_limiter_init(&world.limiter, 1, 2);
    for (uint32_t left = 2; left > in_hand; left--)
        ballast_limiter_try(&world.limiter, 1, START);
}

static const char *explore_from(uint32_t in_hand, unsigned threads)
{
    set_up(in_hand);
    scene all = {.world = &world,
                 .size = sizeof world,
                 .roles = roles,
                 .role_count = COUNT_OF(roles),
                 .after_each_step = check_bound,
                 .at_the_end = check_end};
    return explore(&all, threads);
}

TEST_ROUNDS(two_threads_break_no_claim, 3)
{
    ck_assert_str_eq(explore_from(_i, 2), "");
}

TEST_ROUNDS(three_threads_break_no_claim, 3)
{
    ck_assert_str_eq(explore_from(_i, 3), "");
}

/* The second shape takes the place of the one in use, and is too small for one of its tokens. */
static void shrink_twice(unsigned thread)
{
    (void)thread;
    retune(2, 1);
    retune(4, 1);
}

TEST(no_caller_is_judged_by_halves_of_two_shapes)
{
    static const role pair[] = {{"try one", try_one}, {"shrink twice", shrink_twice}};
    set_up(2);
    scene torn = {&world, sizeof world, NULL, 0, pair, COUNT_OF(pair), check_bound, check_end};
    ck_assert_str_eq(explore(&torn, 2), "");
}

TEST(a_planted_bug_is_found)
{
    planted_bug = SWAP_DOES_NOT_COMPARE;
    ck_assert_contains(explore_from(1, 2), "over the bound: try one, try one");
}
