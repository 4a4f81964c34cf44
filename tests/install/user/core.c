/* A user's program that needs only ballast-core. */
#include <ballast/ballast.h>
#include <stdio.h>

static ballast_verdict fail_once(ballast_attempt *attempt, void *user)
{
    (void)user;
    return attempt->number == 1 ? BALLAST_TRANSIENT : BALLAST_SUCCESS;
}

int main(void)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    policy.base_delay = BALLAST_MILLISECOND;
    ballast_guard *guard = ballast_guard_new("stock", &policy, NULL);
    ballast_result result;
    ballast_guard_run(guard, fail_once, NULL, NULL, &result);
    printf("%s after %u attempts\n", ballast_outcome_name(result.outcome), result.attempts);
    ballast_guard_free(guard);
    return 0;
}
