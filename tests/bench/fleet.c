/* Round trips to Redis while processes make 10,000 calls a second between them, as Redis counts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/arith.h"
#include "fleet/redis.h"

enum {
    CALLS_A_SECOND = 10000,
    TARGET = 50 /* calls for each round trip, at least */
};

typedef struct scene {
    const char *name;
    unsigned processes;
    double rate_limit;
    bool paced; /* or else each process calls as fast as the quota lets it */
} scene;

static ballast_verdict succeed(ballast_attempt *attempt, void *user)
{
    (void)attempt, (void)user;
    return BALLAST_SUCCESS;
}

static uint64_t make_calls(const scene *plan, const char *url, ballast_time start, ballast_time end)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    policy.rate_limit = plan->rate_limit;
    ballast_guard *guard = must(ballast_guard_new(plan->name, &policy, NULL));
    join_store(guard, url, plan->processes);

    ballast_time gap = plan->paced ? BALLAST_SECOND * plan->processes / CALLS_A_SECOND : 0;
    uint64_t passed = 0;
    for (ballast_time next = start; ballast_now() < end; next += gap) {
        ballast_sleep_until(next, NULL);
        passed += ballast_guard_run(guard, succeed, NULL, NULL, NULL) == BALLAST_OK;
    }
    ballast_guard_free(guard);
    return passed;
}

static double measure(const scene *plan, ballast_time length)
{
    redis store = redis_plan("");
    redis_start(&store);
    int counts[2];
    insist(pipe(counts) == 0, "a pipe");
    uint64_t trips = redis_figure(&store, "total_reads_processed");
    ballast_time start = ballast_now();
    for (unsigned i = 0; i < plan->processes; i++) {
        if (fork() == 0) {
            uint64_t passed = make_calls(plan, store.url, start, start + length);
            _exit(write(counts[1], &passed, sizeof passed) != sizeof passed);
        }
    }
    close(counts[1]);
    uint64_t calls = 0;
    for (unsigned i = 0; i < plan->processes; i++) {
        uint64_t passed = 0;
        insist(read(counts[0], &passed, sizeof passed) == sizeof passed, "each worker's count");
        wait(NULL);
        calls += passed;
    }
    close(counts[0]);
    trips = redis_figure(&store, "total_reads_processed") - trips;
    const char *cost = must(strstr(
        must(strstr(redis_say(&store, "INFO commandstats"), "cmdstat_evalsha")), "usec_per_call="));
    redis_kill(&store);

    printf("%s, calls a second: %.0f\n", plan->name, (double)calls * 1e9 / (double)length);
    printf("%s, calls per round trip: %.1f\n", plan->name, (double)calls / (double)trips);
    printf("%s, Redis microseconds per script: %.1f\n", plan->name,
           strtod(strchr(cost, '=') + 1, NULL));
    return (double)calls / (double)trips;
}

int main(int argc, char **argv)
{
    static const scene scenes[] = {
        {"1 process under the quota", 1, 2 * CALLS_A_SECOND, true},
        {"8 processes under the quota", 8, 2 * CALLS_A_SECOND, true},
        {"8 processes at the quota", 8, CALLS_A_SECOND, false},
    };
    bool quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    bool met = true;
    for (size_t i = 0; i < COUNT_OF(scenes); i++)
        met &= measure(&scenes[i], quick ? BALLAST_SECOND / 3 : 10 * BALLAST_SECOND) >= TARGET;
    /* A quick run is all start-up, when leases are still growing. */
    return met || quick ? EXIT_SUCCESS : EXIT_FAILURE;
}
