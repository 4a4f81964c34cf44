#include "core/base/heap.h"

#include "core/base/arith.h"
#include "core/base/random.h"
#include "support/suite.h"

enum {
    NODES = 50
};

static ballast_time below(ballast_random *random, ballast_time limit)
{
    return time_min(time_scale(limit, ballast_random_unit(random)), limit - 1);
}

TEST(every_entry_comes_back_in_order)
{
    ballast_random random;
    ballast_random_init(&random, 1);
    ballast_heap heap = {0};
    ballast_time now = 0;
    ballast_time owed = 0;
    for (int step = 0; step < 5000 || heap.count; step++) {
        if (step < 5000 && (heap.count == 0 || ballast_random_unit(&random) < 0.6)) {
            ballast_time at = now + time_scale(100, ballast_random_unit(&random));
            ck_assert(ballast_heap_add(&heap, NULL, at));
            owed += at;
        } else {
            ck_assert_uint_ge(heap_first(&heap).due, now);
            now = ballast_heap_take(&heap).due;
            owed -= now;
        }
    }
    ck_assert_uint_eq(owed, 0);
    ballast_heap_destroy(&heap);
}

TEST(the_earliest_stays_first_through_moves_and_removals)
{
    ballast_random random;
    ballast_random_init(&random, 2);
    ballast_heap heap = {0};
    heap_node nodes[NODES] = {0};
    ballast_time dues[NODES];
    for (size_t i = 0; i < NODES; i++)
        dues[i] = BALLAST_OFF;

    for (int step = 0; step < 20000; step++) {
        size_t chosen = (size_t)below(&random, NODES);
        ballast_time due = below(&random, 3) ? below(&random, 100) : BALLAST_OFF;
        if (due == BALLAST_OFF)
            ballast_heap_remove(&heap, &nodes[chosen]);
        else if (dues[chosen] == BALLAST_OFF)
            ck_assert(ballast_heap_add(&heap, &nodes[chosen], due));
        else
            ballast_heap_move(&heap, &nodes[chosen], due);
        dues[chosen] = due;

        ballast_time earliest = BALLAST_OFF;
        size_t count = 0;
        for (size_t i = 0; i < NODES; i++) {
            earliest = time_min(earliest, dues[i]);
            count += dues[i] != BALLAST_OFF;
        }
        heap_entry first = heap_first(&heap);
        ck_assert(heap.count == count && first.due == earliest &&
                  (count == 0 || dues[first.node - nodes] == earliest));
    }
    ballast_heap_destroy(&heap);
}

/* The simulator's figures for a seed depend on this. */
TEST(equal_times_always_come_out_in_the_same_order)
{
    ballast_heap heap = {0};
    heap_node nodes[7] = {0};
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        ck_assert(ballast_heap_add(&heap, &nodes[i], 5));
    ballast_heap_move(&heap, &nodes[0], 5);
    char order[COUNT_OF(nodes) + 1] = "";
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        order[i] = (char)('a' + (ballast_heap_take(&heap).node - nodes));
    ck_assert_str_eq(order, "abdgfec");
    ballast_heap_destroy(&heap);
}
