/* Eight processes and a healthy store, counted at an HTTP server. */
#include <stdio.h>

#include "fleet/crowd.h"
#include "support/suite.h"

static const struct {
    double rate;
    ballast_time length;
} quotas[] = {{10, 8 * SEC}, {1000, 5 * SEC}};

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
    /* Empty, so that no opening burst makes up for tokens that are wasted. */
    redis_set_bucket(&store, rate, plan.burst, 0);
    crowd_release(workers);
    crowd_run_until(workers, length);
    crowd_stop(workers);

    double quota = rate * (double)length / 1e9;
    double used = crowd_count(workers, EVERYONE, 0, length);
    printf("# %.0f of %.0f used, %.0f by the busiest\n", used, quota,
           crowd_count(workers, 0, 0, length));
    ck_assert_double_ge(used, 0.95 * quota);
    ck_assert_double_gt(crowd_count(workers, 0, 0, length), 2 * quota / WORKERS);
    ck_assert_double_gt(crowd_count(workers, 2, 0, length), 0);
    crowd_assert_bound(workers, plan.burst, rate);
    crowd_assert_total(workers, 0.25 * rate, rate);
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
