/* Eight processes whose store fails in mid-run, counted at an HTTP server. */
#include <signal.h>
#include <stdio.h>

#include "fleet/crowd.h"
#include "support/suite.h"

#define RATE 200.0
#define BURST 600 /* so large that a fresh one could not be missed */

static void freeze(redis *store)
{
    kill(store->process, SIGSTOP);
}

static void thaw(redis *store)
{
    kill(store->process, SIGCONT);
}

static crowd *start_crowd(redis *store)
{
    *store = redis_plan("");
    redis_start(store);
    crowd_plan plan = hungry_crowd(store->url, RATE, BURST);
    crowd *workers = crowd_gather(&plan);
    redis_set_bucket(store, RATE, BURST, 0);
    crowd_release(workers);
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_SHARING) == WORKERS);
    crowd_run_until(workers, 500 * MS);
    return workers;
}

/* Sharing has resumed when the hungriest worker gets more than its eighth again. */
static void assert_sharing_resumes(crowd *workers)
{
    ballast_time limit = crowd_time(workers) + 3 * SEC;
    crowd_run_until(workers, limit);
    ck_assert_uint_eq(crowd_in_state(workers, BALLAST_FLEET_SHARING), WORKERS);
    crowd_stop(workers);
    ck_assert_double_gt(crowd_count(workers, 0, limit - SEC, limit), 1.5 * RATE / WORKERS);
}

static const struct {
    void (*befall)(redis *), (*mend)(redis *);
} outages[] = {{redis_kill, redis_start}, {freeze, thaw}};

TEST_EACH(each_keeps_to_its_share_until_the_store_is_back, outages)
{
    redis store;
    crowd *workers = start_crowd(&store);
    outages[_i].befall(&store);
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_ALONE) == WORKERS);
    ballast_time from = crowd_time(workers) + 500 * MS; /* the leases are spent by then */
    crowd_run_until(workers, from + 1500 * MS);
    outages[_i].mend(&store);
    assert_sharing_resumes(workers);

    for (int i = 0; i < WORKERS; i++) {
        double used = crowd_count(workers, i, from, from + 1500 * MS);
        ck_assert_double_le(used, RATE / WORKERS * (1.5 + 0.5));
        ck_assert_double_ge(used, RATE / WORKERS * (1.5 - 0.5));
    }
    crowd_assert_total(workers, 0.35 * RATE, RATE);
    crowd_free(workers);
    redis_kill(&store);
}

TEST(a_store_that_restarts_empty_at_once_gives_no_fresh_burst)
{
    redis store;
    crowd *workers = start_crowd(&store);
    redis_kill(&store);
    redis_start(&store);
    assert_sharing_resumes(workers);
    crowd_assert_total(workers, 0.35 * RATE, RATE);
    crowd_free(workers);
    redis_kill(&store);
}
