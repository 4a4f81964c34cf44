/* What the core allocates, and what it does when it cannot. */
#include "support/allocation.h"
#include "support/scripted.h"

static void expect_made_or_refused(const void *made, const ballast_error *error)
{
    if (made)
        return;
    ck_assert(allocation_failed());
    ck_assert_int_eq(error->code, BALLAST_ERROR_NO_MEMORY);
    ck_assert_contains(error->message, "memory");
}

static void make_one_of_each(void *unused)
{
    (void)unused;
    ballast_error errors[5] = {0};
    ballast_limiter *limiter = ballast_limiter_new(10, 10, &errors[0]);
    ballast_breaker *breaker = ballast_breaker_new(NULL, &errors[1]);
    ballast_retrier *retrier = ballast_retrier_new(NULL, &errors[2]);
    ballast_cancel *cancel = ballast_cancel_new(&errors[3]);
    ballast_guard *stock = ballast_guard_new("stock", NULL, &errors[4]);

    const void *made[] = {limiter, breaker, retrier, cancel, stock};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        expect_made_or_refused(made[i], &errors[i]);

    ballast_limiter_free(limiter);
    ballast_breaker_free(breaker);
    ballast_retrier_free(retrier);
    ballast_cancel_free(cancel);
    ballast_guard_free(stock);
}

TEST(running_out_of_memory_is_an_error)
{
    ck_assert_uint_ge(fail_each_allocation(make_one_of_each, NULL), 5);
}

TEST(once_a_guard_is_made_nothing_allocates)
{
    given("rate_limit=10/s max_concurrent=4 breaker_failure_rate=50%");
    ballast_policy policy = policy_from("rate_limit=20/s window=1m");
    size_t before = allocation_count();
    ck_assert_uint_gt(before, 0);

    run_many(100, "success");
    run_many(100, "transient");
    ballast_guard_update(guard, &policy, NULL);
    ck_assert_uint_gt(snapshot().breaker_openings, 0);
    ck_assert_uint_eq(allocation_count(), before);
}
