/* The retrier alone, in a loop of your own, around a job whose first three tries fail. */
#include <ballast/clock.h>
#include <ballast/retry.h>
#include <stdio.h>

static bool try_job(uint32_t tries_before)
{
    return tries_before >= 3;
}

static bool run_job(ballast_retrier *retrier, ballast_time deadline)
{
    ballast_retry retry;
    ballast_retry_init(&retry);
    while (!try_job(retry.retries)) {
        ballast_time now = ballast_now();
        if (ballast_retrier_next(retrier, &retry, now, deadline, 0) != BALLAST_RETRY_GRANTED)
            return false;
        printf("retry %u in %.0f ms\n", retry.retries, (double)retry.wait / 1e6);
        ballast_sleep_until(now + retry.wait, NULL);
    }
    ballast_retrier_succeeded(retrier, ballast_now()); /* successes pay for later retries */
    return true;
}

int main(void)
{
    ballast_retrier_options options;
    ballast_retrier_options_init(&options);
    options.base_delay = 20 * BALLAST_MILLISECOND;
    options.jitter = BALLAST_JITTER_EQUAL;

    ballast_error error;
    ballast_retrier *retrier = ballast_retrier_new(&options, &error);
    if (!retrier) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    bool done = run_job(retrier, ballast_now() + 10 * BALLAST_SECOND);
    puts(done ? "done" : "gave up");
    ballast_retrier_free(retrier);
    return !done;
}
