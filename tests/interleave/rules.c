/* Calls that copy the settings while they are being changed, in every interleaving. */
#include "core/guard/rules.h"

#include "interleave/explore.h"
#include "support/suite.h"

static struct {
    ballast_rules_board board;
    uint64_t has_writer;
} world;

/* An early rule and a late one both carry the mark. */
static void post(uint32_t mark)
{
    ballast_policy policy = {.base_delay = mark, .max_concurrent = mark};
    ballast_rules_post(&world.board, &policy);
}

static void update_twice(unsigned thread)
{
    (void)thread;
    if (world.has_writer++) /* the guard's lock allows one at a time */
        return;
    post(2);
    post(3);
}

static void begin_a_call(unsigned thread)
{
    (void)thread;
    ballast_rules_copy copy;
    ballast_rules_read(&world.board, &copy);
    claim(copy.rules.backoff.base_delay == copy.rules.max_concurrent, "a mix of two policies");
}

static void check_version(void)
{
    claim(world.board.version <= 3, "a version that nobody posted");
}

TEST(two_threads_break_no_claim)
{
    static const role roles[] = {{"update twice", update_twice}, {"begin a call", begin_a_call}};
    post(1);
    scene all = {&world, sizeof world,    NULL,          0,
                 roles,  COUNT_OF(roles), check_version, check_version};
    ck_assert_str_eq(explore(&all, 2), "");
}
