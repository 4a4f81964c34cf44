/* The real breaker, in every interleaving of two and of three threads. */
#include "core/breaker/breaker.h"

#include <string.h>

#include "interleave/explore.h"
#include "support/suite.h"

#define OPEN_TIME SEC
#define OPEN_MAX (2 * SEC)
#define PROBE_TIME (10 * SEC)

static struct {
    ballast_breaker breaker;
    breaker_group group;
    ballast_time now;
    struct {
        uint64_t era; /* 0 unless that thread has a probe out */
        ballast_time deadline;
    } probes[MAX_THREADS];
    int64_t balance[3];        /* for each state, the events that entered less those that left it */
    uint32_t failures, others; /* reports of failure; and anything else that can move the streak */
} world;

static ballast_breaker_options options;

static void note_change(const ballast_breaker_change *change, void *unused)
{
    (void)unused;
    world.balance[change->from]--;
    world.balance[change->to]++;
}

static ballast_time read_clock(void)
{
    return atomic_load(&world.now);
}

static bool admit(unsigned thread, ballast_permit *permit, bool again)
{
    ballast_time now = read_clock();
    world.probes[thread].era = 0;
    if (!(again ? ballast_breaker_renew : ballast_breaker_admit)(&world.breaker, permit, now,
                                                                 now + PROBE_TIME)) {
        claim(permit->retry_at > now && permit->retry_at <= world.now + OPEN_MAX,
              "a refusal named the wrong time");
        return false;
    }
    if (breaker_is_probe(permit)) {
        world.probes[thread].era = permit->reserved[PERMIT_ERA];
        world.probes[thread].deadline = now + PROBE_TIME;
    }
    explore_recap(again, permit->reserved, 2 * sizeof *permit->reserved);
    return true;
}

static void report(unsigned thread, const ballast_permit *permit, ballast_health health)
{
    ballast_time now = read_clock();
    memset(&world.probes[thread], 0, sizeof *world.probes);
    world.failures += health == BALLAST_HEALTH_BAD;
    world.others |= health == BALLAST_HEALTH_GOOD;
    ballast_breaker_report(&world.breaker, permit, health, now);
}

static void succeed(unsigned thread)
{
    ballast_permit permit;
    if (admit(thread, &permit, false))
        report(thread, &permit, BALLAST_HEALTH_GOOD);
}

static void fail_once(unsigned thread)
{
    ballast_permit permit;
    if (admit(thread, &permit, false))
        report(thread, &permit, BALLAST_HEALTH_BAD);
}

static void wait_then_cancel(unsigned thread)
{
    ballast_permit permit;
    if (admit(thread, &permit, false) && admit(thread, &permit, true))
        report(thread, &permit, BALLAST_HEALTH_UNKNOWN);
}

static void hang(unsigned thread)
{
    ballast_permit permit;
    admit(thread, &permit, false);
}

static void pass_time(unsigned thread)
{
    (void)thread;
    atomic_store(&world.now, world.now + PROBE_TIME + 1);
}

static void force_and_lift(unsigned thread)
{
    (void)thread;
    ballast_breaker_force(&world.breaker, BALLAST_FORCE_OPEN, 0);
    explore_recap(0, NULL, 0);
    world.others = true;
    ballast_breaker_force(&world.breaker, BALLAST_FORCE_OFF, 0);
}

static void reset(unsigned thread)
{
    (void)thread;
    ballast_breaker_reset(&world.breaker, 0);
    world.others = true;
}

static void update(unsigned thread)
{
    (void)thread;
    ballast_breaker_update(&world.breaker, &options, NULL);
}

static unsigned probes_out(void)
{
    unsigned count = 0;
    for (size_t i = 0; i < MAX_THREADS; i++)
        count += world.probes[i].era != 0 && world.probes[i].era == world.breaker.word &&
                 world.now <= world.probes[i].deadline;
    return count;
}

static void check_step(void)
{
    claim(probes_out() <= options.probes, "too many probes");
}

static void check_end(void)
{
    ballast_breaker *breaker = &world.breaker;
    ballast_breaker_status status = ballast_breaker_read(breaker, 0);
    claim(world.balance[status.state] == 1, "the events do not lead to the state");
    if (status.state == BALLAST_BREAKER_CLOSED && !world.others)
        claim(status.streak == world.failures && status.streak < options.failures,
              "a failure was lost");

    ballast_permit permit;
    if (ballast_breaker_read(breaker, world.now).state == BALLAST_BREAKER_HALF_OPEN &&
        probes_out() < options.probes)
        claim(ballast_breaker_admit(breaker, &permit, world.now, world.now), "stuck half-open");
    world.now += PROBE_TIME + 1;
    for (unsigned i = 0; i < options.successes; i++)
        succeed(0);
    claim(ballast_breaker_read(breaker, world.now).state == BALLAST_BREAKER_CLOSED,
          "it never closes again");
}

static const role roles[] = {
    {"succeed", succeed}, {"fail", fail_once},      {"wait then cancel", wait_then_cancel},
    {"hang", hang},       {"pass time", pass_time}, {"force and lift", force_and_lift},
    {"reset", reset},     {"update", update},
};

static const struct opening {
    unsigned failures; /* so far; two open it */
    uint32_t probes;
    ballast_time now;
} openings[] = {{0, 1, 0}, {1, 1, 0}, {2, 1, 0}, {2, 1, OPEN_TIME}, {2, 2, OPEN_TIME}};

static const char *explore_with(const role *cast, size_t size, struct opening opening,
                                unsigned threads)
{
    options = (ballast_breaker_options){.failures = 2,
                                        .probes = opening.probes,
                                        .successes = opening.probes,
                                        .open = OPEN_TIME,
                                        .open_max = OPEN_MAX,
                                        .on_change = note_change};
    memset(&world, 0, sizeof world);
    ballast_breaker_group_init(&world.group, &options);
    ballast_breaker_init(&world.breaker, &world.group, NULL);
    world.balance[BALLAST_BREAKER_CLOSED] = 1;
    for (unsigned i = 0; i < opening.failures; i++)
        fail_once(0);
    world.now = opening.now;
    /* From the breaker's locked fields to the end of its group, whose other fields never change. */
    size_t unguarded = offsetof(ballast_breaker, open_for);
    scene all = {.world = &world,
                 .size = sizeof world,
                 .guarded = (char *)&world.breaker + unguarded,
                 .guarded_size = sizeof world.breaker - unguarded + sizeof world.group,
                 .roles = cast,
                 .role_count = size,
                 .after_each_step = check_step,
                 .at_the_end = check_end};
    return explore(&all, threads);
}

static const char *explore_from(struct opening opening, unsigned threads)
{
    return explore_with(roles, COUNT_OF(roles), opening, threads);
}

TEST_EACH(two_threads_break_no_claim, openings)
{
    ck_assert_str_eq(explore_from(openings[_i], 2), "");
}

TEST_EACH(three_threads_break_no_claim, openings)
{
    ck_assert_str_eq(explore_from(openings[_i], 3), "");
}

static void fill_the_slots(unsigned thread)
{
    pass_time(thread);
    hang(thread);
    ballast_breaker_admit(&world.breaker, &(ballast_permit){0}, world.now, 0);
}

TEST(a_slow_refusal_does_not_take_a_probes_deadline_for_the_open_time)
{
    static const role pair[] = {{"succeed", succeed}, {"fill the slots", fill_the_slots}};
    ck_assert_str_eq(explore_with(pair, COUNT_OF(pair), openings[2], 2), "");
}

static void refuse_up_to_the_most(unsigned thread)
{
    atomic_store(&world.breaker.refusals, BREAKER_MOST_REFUSALS - 1);
    hang(thread);
    claim(world.breaker.refusals <= BREAKER_MOST_REFUSALS, "it went on counting refusals");
}

TEST(refusals_that_race_are_counted_no_further_than_the_most)
{
    static const role one[] = {{"be refused", refuse_up_to_the_most}};
    ck_assert_str_eq(explore_with(one, COUNT_OF(one), openings[2], 3), "");
}

static void probe_early(unsigned thread)
{
    ballast_permit permit = {0};
    if (ballast_breaker_admit_early(&world.breaker, &permit, EARLY_CLAIM_FULL, read_clock()))
        report(thread, &permit, BALLAST_HEALTH_GOOD);
}

TEST_ROUNDS(early_probes_break_no_claim, 3)
{
    static const role cast[] = {{"probe early", probe_early},
                                {"fail", fail_once},
                                {"hang", hang},
                                {"force and lift", force_and_lift}};
    ck_assert_str_eq(explore_with(cast, COUNT_OF(cast), openings[2 + _i], 2), "");
}

static void take_the_spare_probe(unsigned thread)
{
    (void)thread;
    if (ballast_breaker_admit_early(&world.breaker, &(ballast_permit){0}, EARLY_CLAIM_SPARE, 0))
        world.others++;
    claim(world.others <= 1, "two had the one spare probe");
}

TEST(early_probes_that_race_are_not_overdrawn)
{
    static const role one[] = {{"take the spare probe", take_the_spare_probe}};
    ck_assert_str_eq(explore_with(one, COUNT_OF(one), openings[2], 3), "");
}

TEST(planted_bugs_are_found)
{
    planted_bug = SWAP_DOES_NOT_COMPARE;
    ck_assert_contains(explore_from(openings[0], 2), "a failure was lost: fail, fail");
    planted_bug = LOCK_DOES_NOT_EXCLUDE;
    ck_assert_contains(explore_from(openings[3], 2), "the events do not lead to the state");
}
