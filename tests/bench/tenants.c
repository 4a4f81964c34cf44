/* The memory that a tenant takes, and what a call costs as their number grows. */
#include <ballast/ballast.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/process.h"

enum {
    FEW = 10000,
    MANY = 100000,
    NAME_SIZE = sizeof "customer-000000",
    TARGET_BYTES = 128,
    TARGET_RATIO = 2,
    MOST_ROUNDS = 31,
};

static size_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* High enough that both limits do all their work and never refuse. */
static ballast_guard *new_guard(void)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    policy.tenant_rate_limit = 1e9;
    policy.tenant_max_concurrent = 100;
    policy.max_tenants = MANY;
    return must(ballast_guard_new("tenants", &policy, NULL));
}

static ballast_verdict succeed(ballast_attempt *attempt, void *user)
{
    (void)attempt, (void)user;
    return BALLAST_SUCCESS;
}

/* The name is written afresh, as one from a request would be, so only the table misses the cache.
 */
static void call_as(ballast_guard *guard, uint32_t number)
{
    char name[NAME_SIZE] = "customer-000000";
    for (char *digit = name + NAME_SIZE - 2; number > 0; number /= 10)
        *digit-- = (char)('0' + number % 10);
    ballast_call_options options;
    ballast_call_options_init(&options);
    options.tenant = name;
    insist(ballast_guard_run(guard, succeed, NULL, &options, NULL) == BALLAST_OK, "a call");
}

/* The table grows in steps, so this is the most that a tenant took at any count from FEW / 2 on. */
static double fill(ballast_guard *guard, uint32_t tenants)
{
    size_t before = heap_in_use();
    double most = 0;
    for (uint32_t count = 1; count <= tenants; count++) {
        call_as(guard, count - 1);
        double each = count >= FEW / 2 ? (double)(heap_in_use() - before) / count : 0;
        most = each > most ? each : most;
    }
    return most - NAME_SIZE;
}

static double time_calls(ballast_guard *guard, uint32_t tenants, uint32_t calls)
{
    static uint64_t state = 1;
    clock_t began = clock();
    for (uint32_t i = 0; i < calls; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        call_as(guard, (uint32_t)((state >> 32) * tenants >> 32));
    }
    return (double)(clock() - began) * (1e9 / CLOCKS_PER_SEC) / calls;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

int main(int argc, char **argv)
{
    size_t rounds = argc > 1 && strcmp(argv[1], "--quick") == 0 ? 1 : MOST_ROUNDS;
    ballast_guard *few = new_guard();
    ballast_guard *many = new_guard();
    fill(few, FEW);
    double bytes = fill(many, MANY);
    printf("a tenant, beside its name: at most %.0f bytes; target %d: %s\n", bytes, TARGET_BYTES,
           bytes <= TARGET_BYTES ? "met" : "MISSED");

    double with_few[MOST_ROUNDS];
    double with_many[MOST_ROUNDS];
    double ratios[MOST_ROUNDS];
    for (size_t i = 0; i < rounds; i++) {
        with_few[i] = time_calls(few, FEW, 2 * MANY);
        with_many[i] = time_calls(many, MANY, 2 * MANY);
        ratios[i] = with_many[i] / with_few[i];
    }
    double ratio = median(ratios, rounds);
    printf("a call: %.0f ns with %d tenants, %.0f ns with %d; ratio %.2f; target %d: %s\n",
           median(with_few, rounds), FEW, median(with_many, rounds), MANY, ratio, TARGET_RATIO,
           ratio <= TARGET_RATIO ? "met" : "MISSED");
    ballast_guard_free(few);
    ballast_guard_free(many);
    return 0;
}
