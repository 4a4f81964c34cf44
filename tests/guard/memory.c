/* What the core allocates, and what it does when it cannot. */
#include "support/allocation.h"
#include "support/fake_clock.h"
#include "support/suite.h"

#include <ballast/ballast.h>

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
    ballast_guard *guard = ballast_guard_new("stock", NULL, &errors[4]);

    const void *made[] = {limiter, breaker, retrier, cancel, guard};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        expect_made_or_refused(made[i], &errors[i]);

    ballast_limiter_free(limiter);
    ballast_breaker_free(breaker);
    ballast_retrier_free(retrier);
    ballast_cancel_free(cancel);
    ballast_guard_free(guard);
}

TEST(running_out_of_memory_is_an_error)
{
    ck_assert_uint_ge(fail_each_allocation(make_one_of_each, NULL), 5);
}
