/* Calls that look a route up, with no lock, while others claim entries: every interleaving. */
#include "core/guard/route_table.h"
#include "interleave/explore.h"
#include "support/suite.h"

/* These all select the first set, which is full as the scene opens. */
enum {
    EVICTED = ROUTE_SETS, /* it has the shortest streak */
    LASTING = 2 * ROUTE_SETS,
    NEWCOMER = 100 * ROUTE_SETS
};

/* The world is as much of it as the first set reaches. */
static route_table *table;
static bool ids_are_swapped_first; /* a bug to plant */

static void claim_for_newcomer(unsigned thread)
{
    (void)thread;
    ballast_mutex_lock(&table->mutex);
    if (ids_are_swapped_first)
        atomic_store(&table->ids[0], NEWCOMER);
    claim(ballast_route_table_claim(table, NEWCOMER, NULL, 0) == table->entries,
          "another entry than the least needed");
    ballast_mutex_unlock(&table->mutex);
}

static void look_for_newcomer(unsigned thread)
{
    (void)thread;
    claim(route_streak(route_table_find(table, NEWCOMER)) == 0, "another route's streak");
}

static void look_for_lasting(unsigned thread)
{
    (void)thread;
    claim(route_streak(route_table_find(table, LASTING)) == 2, "a streak was lost");
}

static void check_ids(void)
{
    for (uint32_t i = 1; i < ROUTES_PER_SET; i++)
        claim(table->ids[i] == (i + 1) * ROUTE_SETS, "a second entry was taken");
}

static const char *explore_a_full_set(unsigned threads)
{
    static const role roles[] = {{"claim", claim_for_newcomer},
                                 {"look for the newcomer", look_for_newcomer},
                                 {"look for another", look_for_lasting}};
    ballast_breaker_options options;
    ballast_breaker_options_init(&options);
    table = ballast_route_table_new(&options);
    for (uint32_t i = 0; i < ROUTES_PER_SET; i++) {
        table->ids[i] = (i + 1) * ROUTE_SETS;
        table->entries[i].breaker.word += table->ids[i] == EVICTED ? 1 : 2;
    }
    scene all = {.world = table,
                 .size = offsetof(route_table, entries[ROUTES_PER_SET]),
                 .roles = roles,
                 .role_count = COUNT_OF(roles),
                 .after_each_step = check_ids,
                 .at_the_end = check_ids};
    return explore(&all, threads);
}

TEST(two_threads_break_no_claim)
{
    ck_assert_str_eq(explore_a_full_set(2), "");
}

TEST(three_threads_break_no_claim)
{
    ck_assert_str_eq(explore_a_full_set(3), "");
}

TEST(a_planted_entry_that_keeps_its_streak_is_found)
{
    ids_are_swapped_first = true;
    ck_assert_contains(explore_a_full_set(2), "another route's streak");
}
