/* The limiter alone: 20 messages a second, in bursts of up to 3. */
#include <ballast/limiter.h>
#include <stdio.h>

int main(void)
{
    ballast_error error;
    ballast_limiter *limiter = ballast_limiter_new(20, 3, &error);
    if (!limiter) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    /* Shedding: what finds no token is dropped. */
    ballast_time start = ballast_now();
    for (int message = 1; message <= 5; message++)
        printf("message %d %s\n", message,
               ballast_limiter_try(limiter, 1, start) ? "sent" : "dropped");

    /* Pacing: each waits for its token, but no longer than a second. */
    for (int message = 6; message <= 9; message++)
        if (ballast_limiter_wait(limiter, 1, BALLAST_SECOND, NULL) == BALLAST_LIMITER_GRANTED)
            printf("message %d sent at %.0f ms\n", message, (double)(ballast_now() - start) / 1e6);

    ballast_limiter_free(limiter);
    return 0;
}
