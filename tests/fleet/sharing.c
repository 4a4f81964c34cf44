/* Eight processes and a healthy store, counted at an HTTP server. */
#include <stdio.h>
#include <stdlib.h>

#include "fleet/crowd.h"
#include "support/suite.h"

static const struct {
    double rate;
    ballast_time length;
    bool never_waits;
} quotas[] = {{10, 8 * SEC, false}, {1000, 5 * SEC, false}, {1000, 3 * SEC, true}};

/* Up to the best moment of the last second, because the machine may stall at the end. */
static double share_used(const crowd *workers, double rate, ballast_time from, ballast_time length)
{
    double best = 0;
    for (ballast_time part = length - SEC; part <= length; part += 100 * MS)
        best = fmax(best, crowd_count(workers, EVERYONE, from, from + part) /
                              (rate * (double)part / 1e9));
    return best;
}

static bool is_drained(const redis *store, ballast_time interval)
{
    return strtod(redis_say(store, "HGET ballast:quota:test credit"), NULL) < (double)interval;
}

TEST_EACH(uneven_demand_uses_the_quota_and_keeps_the_bound, quotas)
{
    double rate = quotas[_i].rate;
    ballast_time length = quotas[_i].length;
    ballast_time interval = time_from_double(1e9 / rate);
    redis store = redis_plan("");
    redis_start(&store);
    crowd_plan plan = {
        .url = store.url,
        .rate = rate,
        .burst = (uint32_t)rate,
        .never_waits = quotas[_i].never_waits,
        .workers = {{.calls = 32, .without_blocking = true},
                    {.calls = 4},
                    {.calls = 1, .rest = 10 * interval},
                    {.calls = 1, .rest = 20 * interval, .without_blocking = true},
                    {.calls = 1, .rest = 50 * interval},
                    {.calls = 1, .rest = 300 * interval},
                    {.calls = 3, .rest = 2 * SEC},
                    {.calls = 1, .rest = BALLAST_HOUR}},
    };
    crowd *workers = crowd_gather(&plan);
    redis_set_bucket(&store, rate, plan.burst, plan.burst);
    crowd_release(workers);
    /* Counted from when the burst is spent, so that it cannot make up for wasted tokens. */
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_SHARING) == WORKERS &&
          is_drained(&store, interval));
    ballast_time from = crowd_time(workers) + 250 * MS;
    crowd_run_until(workers, from + length);
    crowd_stop(workers);

    double quota = rate * (double)length / 1e9;
    double busiest = crowd_count(workers, 0, from, from + length);
    printf("# %.0f of %.0f used, %.0f by the busiest\n",
           crowd_count(workers, EVERYONE, from, from + length), quota, busiest);
    ck_assert_double_ge(share_used(workers, rate, from, length), 0.95);
    ck_assert_double_gt(busiest, 1.5 * quota / WORKERS);
    ck_assert_double_gt(crowd_count(workers, 2, from, from + length), 0);
    crowd_assert_bound(workers, plan.burst, rate);
    crowd_assert_total(workers, plan.burst, rate);
    crowd_free(workers);
    redis_kill(&store);
}

TEST(processes_that_start_at_once_share_one_burst)
{
    redis store = redis_plan("");
    redis_start(&store);
    crowd_plan plan = hungry_crowd(store.url, 20, 100);
    crowd *workers = crowd_gather(&plan);
    redis_set_bucket(&store, plan.rate, plan.burst, plan.burst);
    crowd_release(workers);
    crowd_run_until(workers, 1500 * MS);
    crowd_stop(workers);

    ck_assert_double_ge(crowd_count(workers, EVERYONE, 0, BALLAST_OFF), plan.burst);
    crowd_assert_total(workers, plan.burst, plan.rate);
    crowd_free(workers);
    redis_kill(&store);
}

TEST(processes_that_disagree_keep_to_the_lowest_rate)
{
    redis store = redis_plan("");
    redis_start(&store);
    crowd_plan plan = hungry_crowd(store.url, 400, 20);
    plan.workers[3].rate = 100;
    crowd *workers = crowd_gather(&plan);
    crowd_release(workers);
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_SHARING) == WORKERS);
    ballast_time from = crowd_time(workers) + 500 * MS;
    crowd_run_until(workers, from + 2500 * MS); /* longer than terms last unless renewed */
    crowd_stop(workers);

    double used = crowd_count(workers, EVERYONE, from, from + 2500 * MS);
    ck_assert_double_le(used, plan.burst + 100 * (2.5 + 0.5));
    ck_assert_double_gt(used, 100);
    crowd_free(workers);
    redis_kill(&store);
}
