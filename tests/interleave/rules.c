/* Calls that copy the settings while they are being changed, in every interleaving. */
#include "core/guard/rules.h"

#include "interleave/explore.h"
#include "support/suite.h"

static struct {
    ballast_shared_rules rules;
    uint64_t has_writer;
} world;

/* An early rule, a late one and a wait all carry the mark. */
static void publish(uint32_t mark)
{
    ballast_policy policy = {.connect_timeout = mark, .max_concurrent = mark, .base_delay = mark};
    ballast_rules_publish(&world.rules, &policy, 0);
}

static void update_twice(unsigned thread)
{
    (void)thread;
    if (world.has_writer++) /* the guard's lock allows one at a time */
        return;
    publish(2);
    publish(3);
}

static void begin_a_call(unsigned thread)
{
    (void)thread;
    ballast_rules copy;
    ballast_rules_read(&world.rules, &copy);
    claim(copy.connect_timeout == copy.max_concurrent, "a mix of two policies");
    claim(ballast_rules_waits(&world.rules, &copy).backoff.base_delay == copy.max_concurrent,
          "the waits of another policy");
}

static void check_version(void)
{
    claim(world.rules.version <= 3, "a version that nobody published");
}

TEST(two_threads_break_no_claim)
{
    static const role roles[] = {{"update twice", update_twice}, {"begin a call", begin_a_call}};
    publish(1);
    scene all = {&world, sizeof world,    NULL,          0,
                 roles,  COUNT_OF(roles), check_version, check_version};
    ck_assert_str_eq(explore(&all, 2), "");
}
