/* The blocking driver. */
#include "support/fake_clock.h"
#include "support/suite.h"

static ballast_verdict note_start_and_fail(ballast_attempt *attempt, void *starts)
{
    ((ballast_time *)starts)[attempt->number - 1] = attempt->started;
    return BALLAST_TRANSIENT;
}

TEST(waits_double_from_the_base)
{
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(&now, "base_delay=100ms jitter=none max_retries=6");
    ballast_time starts[7];
    ballast_result result;
    ballast_guard_run(guard, note_start_and_fail, starts, NULL, &result);

    ck_assert_int_eq(result.reason, BALLAST_REASON_RETRIES_EXHAUSTED);
    ck_assert_uint_eq(result.attempts, 7);
    static const ballast_time waits[] = {100, 200, 400, 800, 1600, 3200};
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        ck_assert_uint_eq(starts[i + 1] - starts[i], waits[i] * MS);
    ballast_guard_free(guard);
}
