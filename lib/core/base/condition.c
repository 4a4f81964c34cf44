#include "core/base/condition.h"

#include <time.h>

#include "core/base/arith.h"

void ballast_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

bool ballast_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, ballast_time until)
{
    until = time_min(until, (ballast_time)INT32_MAX * BALLAST_SECOND); /* fits any time_t */
    struct timespec limit = {.tv_sec = (time_t)(until / BALLAST_SECOND),
                             .tv_nsec = (long)(until % BALLAST_SECOND)};
    return pthread_cond_timedwait(condition, lock, &limit) == 0;
}
