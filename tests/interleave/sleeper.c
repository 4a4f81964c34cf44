/* A blocking call's first wait, and the threads that wake it, in every interleaving. */
#include "core/guard/call.h"
#include "interleave/explore.h"
#include "support/suite.h"

static void make_alarm(ballast_alarm *alarm);
static void ring(ballast_alarm *alarm);
static void fall_asleep(void);

/* The real alarm would put the explorer's one thread to sleep. */
#define ballast_alarm_init make_alarm
#define ballast_alarm_ring ring
#define ballast_sleep_on(...) fall_asleep()
#include "core/guard/chain/sleeper.h"

static struct {
    sleeper sleeper;
    bool has_caller, has_waker;
    bool alarm_is_made, is_asleep;
} world;

static bool looks_before_it_marks; /* a bug to plant */

static void make_alarm(ballast_alarm *alarm)
{
    explore_access(NULL, 0);
    alarm->rung = false;
    world.alarm_is_made = true;
}

static void ring(ballast_alarm *alarm)
{
    explore_access(NULL, 0);
    claim(world.alarm_is_made, "an alarm was rung before it was made");
    alarm->rung = true;
}

static void fall_asleep(void)
{
    world.is_asleep = true;
}

static void wait_for_a_slot(unsigned thread)
{
    (void)thread;
    static ballast_guard guard;
    static const call_state call = {.guard = &guard};
    if (world.has_caller)
        return;
    world.has_caller = true;
    sleep_until_woken(&world.sleeper, &call);
}

static void wake(unsigned thread)
{
    (void)thread;
    world.has_waker = true;
    if (!looks_before_it_marks)
        wake_sleeper(&world.sleeper);
    else if (atomic_load(&world.sleeper.has_alarm))
        ring(&world.sleeper.alarm);
    else
        atomic_store(&world.sleeper.woken, true);
}

static void check_step(void)
{
    claim(world.alarm_is_made || !world.is_asleep, "a call slept with no alarm");
}

static void check_end(void)
{
    bool sleeps_on = world.is_asleep && !world.sleeper.alarm.rung;
    claim(!(sleeps_on && world.has_waker), "a wake was lost");
    claim(sleeps_on || world.has_waker, "a call woke for nothing");
}

static const char *explore_with(unsigned threads)
{
    static const role roles[] = {{"wait for a slot", wait_for_a_slot}, {"wake", wake}};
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

TEST(a_planted_wake_that_is_lost_is_found)
{
    looks_before_it_marks = true;
    ck_assert_contains(explore_with(2), "a wake was lost");
}
