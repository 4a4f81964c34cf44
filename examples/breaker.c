/*
 * The breaker alone, before a dependency that is down from 2 s to 7 s. The breaker is told the
 * time, so this program need not wait for it: a real one passes ballast_now().
 */
#include <ballast/breaker.h>
#include <stdio.h>

static bool ask_dependency(ballast_time now)
{
    return now < 2 * BALLAST_SECOND || now >= 7 * BALLAST_SECOND;
}

static void show_change(const ballast_breaker_change *change, void *user)
{
    (void)user;
    printf("%4.1f s  %s\n", (double)change->time / 1e9, ballast_breaker_state_name(change->to));
}

int main(void)
{
    ballast_breaker_options options;
    ballast_breaker_options_init(&options);
    options.open = BALLAST_SECOND;
    options.silence = 500 * BALLAST_MILLISECOND;
    options.on_change = show_change;

    ballast_error error;
    ballast_breaker *breaker = ballast_breaker_new(&options, &error);
    if (!breaker) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    int spared = 0;
    for (ballast_time now = 0; now < 10 * BALLAST_SECOND; now += 100 * BALLAST_MILLISECOND) {
        ballast_permit permit;
        if (!ballast_breaker_admit(breaker, &permit, now, now + BALLAST_SECOND)) {
            spared++;
            continue;
        }
        ballast_health health = ask_dependency(now) ? BALLAST_HEALTH_GOOD : BALLAST_HEALTH_BAD;
        ballast_breaker_report(breaker, &permit, health, now);
    }
    printf("the dependency was spared %d of 100 calls\n", spared);
    ballast_breaker_free(breaker);
    return 0;
}
