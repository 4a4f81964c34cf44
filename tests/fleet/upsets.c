/* Eight processes whose store loses its scripts, its keys, its clock or some of its clients. */
#include <unistd.h>

#include "fleet/crowd.h"
#include "support/suite.h"

#define RATE 200.0
#define BURST 600

/* The script sees the clock only as the time since `at`, so moving that is a step of the clock. */
#define STEP_FORWARD "HINCRBY ballast:quota:test at -3600000000"
#define STEP_BACK "HINCRBY ballast:quota:test at 3600000000"

TEST(flushes_and_clock_steps_neither_stop_sharing_nor_give_a_burst)
{
    /* Without INFO the store cannot tell that it is young: only the processes' memory helps. */
    redis store = redis_plan("user default on nopass ~* +@all -info");
    redis_start(&store);
    crowd_plan plan = hungry_crowd(store.url, RATE, BURST);
    crowd *workers = crowd_gather(&plan);
    redis_set_bucket(&store, RATE, BURST, 0);
    crowd_release(workers);
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_SHARING) == WORKERS);

    static const char *const upsets[] = {"SCRIPT FLUSH", STEP_FORWARD, "FLUSHALL", STEP_BACK};
    ballast_time times[COUNT_OF(upsets)];
    for (size_t i = 0; i < COUNT_OF(upsets); i++) {
        times[i] = crowd_time(workers);
        redis_say(&store, upsets[i]);
        crowd_run_until(workers, times[i] + 1500 * MS);
    }
    crowd_stop(workers);

    for (size_t i = 0; i < COUNT_OF(upsets); i++)
        ck_assert_double_gt(crowd_count(workers, 0, times[i], times[i] + 1500 * MS),
                            2 * RATE / WORKERS);
    crowd_assert_total(workers, 0.5 * RATE, RATE);
    crowd_free(workers);
    redis_kill(&store);
}

TEST(processes_that_are_cut_off_add_only_their_shares)
{
    enum {
        CUT_OFF = 3
    };
    redis store = redis_plan("");
    redis_start(&store);
    const char *route = scratch("route.sock");
    ck_assert_int_eq(symlink(store.socket, route), 0);
    crowd_plan plan = hungry_crowd(store.url, RATE, BURST);
    for (int i = 1; i <= CUT_OFF; i++)
        plan.workers[i] = (worker_plan){.url = text("unix://%s", route), .calls = 8};
    crowd *workers = crowd_gather(&plan);
    redis_set_bucket(&store, RATE, BURST, 0);
    crowd_release(workers);
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_SHARING) == WORKERS);

    unlink(route);
    redis_say(&store, "CLIENT KILL TYPE normal");
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_ALONE) == CUT_OFF);
    ballast_time from = crowd_time(workers) + 500 * MS;
    crowd_run_until(workers, from + 1500 * MS);
    ck_assert_uint_eq(crowd_in_state(workers, BALLAST_FLEET_SHARING), WORKERS - CUT_OFF);
    ck_assert_int_eq(symlink(store.socket, route), 0);
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_SHARING) == WORKERS);
    crowd_stop(workers);

    for (int i = 1; i <= CUT_OFF; i++)
        ck_assert_double_eq_tol(crowd_count(workers, i, from, from + 1500 * MS),
                                1.5 * RATE / WORKERS, 0.5 * RATE / WORKERS);
    ck_assert_double_gt(crowd_count(workers, 0, from, from + 1500 * MS), 2 * 1.5 * RATE / WORKERS);
    crowd_assert_total(workers, 0.25 * RATE, RATE * (1 + (double)CUT_OFF / WORKERS));
    crowd_free(workers);
    redis_kill(&store);
}

TEST(processes_that_start_while_the_store_is_down_get_no_burst)
{
    redis store = redis_plan("");
    crowd_plan plan = hungry_crowd(store.url, RATE, BURST);
    crowd *workers = crowd_gather(&plan);
    crowd_release(workers);
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_ALONE) == WORKERS);
    ballast_time up = crowd_time(workers) + SEC;
    crowd_run_until(workers, up);
    redis_start(&store);
    crowd_run_until(workers, crowd_time(workers) + 2500 * MS);
    ck_assert_uint_eq(crowd_in_state(workers, BALLAST_FLEET_SHARING), WORKERS);
    crowd_stop(workers);

    ck_assert_double_gt(crowd_count(workers, EVERYONE, 0, up), RATE / 2);
    crowd_assert_total(workers, 0.25 * RATE, RATE);
    crowd_free(workers);
    redis_kill(&store);
}
