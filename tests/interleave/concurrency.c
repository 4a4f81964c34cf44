/* The real slots and queue, in every interleaving of two and of three threads. */
#include "core/concurrency/concurrency.h"

#include <string.h>

#include "interleave/explore.h"
#include "support/suite.h"

enum {
    EARLIER = MAX_THREADS, /* an attempt that is in flight as the scene opens */
    URGENT,                /* one that is queued then, with a higher priority */
    CALLERS
};

static struct {
    ballast_tally_shard shards[2];
    ballast_concurrency concurrency;
    queue_place places[CALLERS];
    struct caller {
        in_flight_entry entry;
        bool is_entering, is_queued, is_in_flight;
        bool raced; /* the limit was set as it entered, so that it may be counted late */
    } callers[CALLERS];
    bool is_limited; /* to 1, for certain */
    bool was_lifted, earlier_is_ending;
} world;

static ballast_tally tally = {.slot_end = BALLAST_OFF, .shards = world.shards};
static bool leavers_do_not_look; /* a bug to plant */

static void take_off(struct caller *self)
{
    for (struct caller *other = world.callers; other < world.callers + CALLERS; other++)
        claim(!world.is_limited || self->raced || other->raced || !other->is_in_flight,
              "over the limit");
    claim(world.was_lifted || self == &world.callers[URGENT] || !world.callers[URGENT].is_queued,
          "a higher priority was overtaken");
    self->is_in_flight = true;
}

static void wake(void *user)
{
    struct caller *self = user;
    claim(!self->is_in_flight && (self->is_queued || self->is_entering), "a needless wake-up");
    take_off(self);
    self->is_queued = false;
}

static ballast_concurrency_answer enter(unsigned who, bool may_wait)
{
    struct caller *self = &world.callers[who];
    world.places[who] = (queue_place){.wake = wake, .user = self};
    slot_request request = {.ceiling = BALLAST_COUNT_OFF,
                            .priority = (int8_t)(who == URGENT),
                            .may_wait_at_ceiling = may_wait};
    ballast_concurrency_answer answer = BALLAST_CONCURRENCY_GRANTED;
    self->is_entering = true;
    if (!concurrency_enter_freely(&world.concurrency, &self->entry, BALLAST_COUNT_OFF)) {
        explore_recap(1, NULL, 0);
        answer = ballast_concurrency_admit(&world.concurrency, &self->entry, &world.places[who],
                                           request, 0);
    }
    self->is_entering = false;
    self->is_queued = answer == BALLAST_CONCURRENCY_QUEUED && !self->is_in_flight;
    if (answer == BALLAST_CONCURRENCY_GRANTED)
        take_off(self);
    explore_recap(2, &answer, sizeof answer);
    return answer;
}

static void leave(unsigned who)
{
    struct caller *self = &world.callers[who];
    explore_recap(3, NULL, 0);
    explore_access(NULL, 0);
    explore_recap(4 + who, NULL, 0);
    self->is_in_flight = false;
    if (leavers_do_not_look)
        concurrency_leave_quietly(&world.concurrency, &self->entry, false, 0);
    else
        ballast_concurrency_give_back(&world.concurrency, &self->entry, 0);
}

static void come_and_go(unsigned thread)
{
    if (enter(thread, false) == BALLAST_CONCURRENCY_GRANTED)
        leave(thread);
}

static void queue_and_stay(unsigned thread)
{
    claim(enter(thread, true) != BALLAST_CONCURRENCY_TOO_BUSY, "a patient caller was refused");
}

static void queue_and_give_up(unsigned thread)
{
    struct caller *self = &world.callers[thread];
    if (enter(thread, true) == BALLAST_CONCURRENCY_QUEUED) {
        ballast_concurrency_answer answer = ballast_concurrency_poll(
            &world.concurrency, &self->entry, &world.places[thread], false, 0);
        claim(self->is_in_flight == (answer == BALLAST_CONCURRENCY_GRANTED),
              "the answer and the wake-up differ");
        self->is_queued = false;
    }
    if (self->is_in_flight)
        leave(thread);
}

/* Only one thread can end it. */
static void end_earlier(unsigned thread)
{
    (void)thread;
    if (!world.callers[EARLIER].is_in_flight || world.earlier_is_ending)
        return;
    world.earlier_is_ending = true;
    leave(EARLIER);
}

static void set_limit(unsigned thread)
{
    (void)thread;
    ballast_concurrency_configure(&world.concurrency, 1, false, 0);
    for (unsigned i = 0; i < MAX_THREADS; i++)
        world.callers[i].raced |= !world.is_limited && world.callers[i].is_entering;
    world.is_limited = !world.was_lifted;
}

static void lift_limit(unsigned thread)
{
    (void)thread;
    explore_access(NULL, 0);
    explore_recap(0, NULL, 0);
    world.was_lifted = true;
    world.is_limited = false;
    ballast_concurrency_configure(&world.concurrency, BALLAST_COUNT_OFF, false, 0);
}

static void check_step(void)
{
    claim(world.concurrency.slots <= CALLERS, "a slot was given back twice");
}

static void check_end(void)
{
    unsigned in_flight = 0;
    unsigned queued = 0;
    for (unsigned i = 0; i < CALLERS; i++) {
        in_flight += world.callers[i].is_in_flight;
        queued += world.callers[i].is_queued;
    }
    claim(ballast_concurrency_count(&world.concurrency) == in_flight, "a slot was lost");
    claim(world.concurrency.queue.length == queued, "a waiter was lost");
    claim(queued == 0 || in_flight >= world.concurrency.limit, "a wake-up was lost");

    ballast_concurrency_configure(&world.concurrency, in_flight, false, 0);
    slot_request request = {.ceiling = BALLAST_COUNT_OFF};
    claim(ballast_concurrency_admit(&world.concurrency, &(in_flight_entry){0}, NULL, request, 0) ==
              BALLAST_CONCURRENCY_TOO_BUSY,
          "a later limit misses an attempt");
}

static const role roles[] = {
    {"queue and stay", queue_and_stay},
    {"come and go", come_and_go},
    {"queue and give up", queue_and_give_up},
    {"end the earlier attempt", end_earlier},
    {"set the limit", set_limit},
    {"lift the limit", lift_limit},
};

/* e: the earlier attempt enters. l: the limit is set. u: the urgent one queues. x: e leaves. */
static const char *const openings[] = {"", "l", "e", "ex", "el", "le", "leu"};

static const char *explore_from(const char *opening, unsigned threads)
{
    memset(&world, 0, sizeof world);
    ballast_concurrency_init(&world.concurrency, (concurrency_hooks){.successes = &tally});
    ballast_concurrency_configure(&world.concurrency, BALLAST_COUNT_OFF, false, 0);
    for (; *opening; opening++) {
        if (*opening == 'l')
            set_limit(0);
        else if (*opening == 'x')
            leave(EARLIER);
        else
            enter(*opening == 'e' ? EARLIER : URGENT, true);
    }
    const char *guarded = (const char *)&world.concurrency.ceiling;
    scene all = {.world = &world,
                 .size = sizeof world,
                 .guarded = guarded,
                 .guarded_size = (const char *)world.callers - guarded,
                 .roles = roles,
                 .role_count = COUNT_OF(roles),
                 .after_each_step = check_step,
                 .at_the_end = check_end};
    return explore(&all, threads);
}

TEST_EACH(two_threads_break_no_claim, openings)
{
    ck_assert_str_eq(explore_from(openings[_i], 2), "");
}

TEST_EACH(two_threads_break_no_claim_when_one_has_a_lane, openings)
{
    for (uint64_t owner = 1; owner <= 2; owner++) {
        tally.lanes = (ballast_lanes){.count = 1, .owners = {owner}};
        ck_assert_str_eq(explore_from(openings[_i], 2), "");
    }
}

TEST_EACH(three_threads_break_no_claim, openings)
{
    ck_assert_str_eq(explore_from(openings[_i], 3), "");
}

TEST(a_planted_swap_that_does_not_compare_is_found)
{
    planted_bug = SWAP_DOES_NOT_COMPARE;
    ck_assert_contains(explore_from("l", 2), "over the limit");
}

TEST(a_planted_leaver_that_wakes_nobody_is_found)
{
    leavers_do_not_look = true;
    ck_assert_contains(explore_from("le", 2), "a wake-up was lost");
}
