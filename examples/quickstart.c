/* Guards a function that is not HTTP: a lookup whose first two tries fail. */
#include <ballast/ballast.h>
#include <stdio.h>

static ballast_verdict look_up(ballast_attempt *attempt, void *user)
{
    int *in_stock = user;
    if (attempt->number < 3) /* real code talks to the dependency, until attempt->deadline */
        return BALLAST_TRANSIENT;
    *in_stock = 12;
    return BALLAST_SUCCESS;
}

int main(void)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_INTERNAL);
    policy.rate_limit = 200;

    ballast_error error;
    ballast_guard *stock = ballast_guard_new("stock", &policy, &error);
    if (!stock) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    int in_stock = 0;
    ballast_result result;
    if (ballast_guard_run(stock, look_up, &in_stock, NULL, &result) == BALLAST_OK)
        printf("%d in stock, after %u attempts\n", in_stock, result.attempts);
    else
        printf("no answer: %s\n", ballast_reason_name(result.reason));
    ballast_guard_free(stock);
    return result.outcome != BALLAST_OK;
}
