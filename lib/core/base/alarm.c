#include "core/base/alarm.h"

#include <time.h>

#include "core/base/arith.h"

void ballast_alarm_init(ballast_alarm *alarm)
{
    *alarm = (ballast_alarm){.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t monotonic; /* by default a timed wait follows the wall clock */
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&alarm->bell, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

void ballast_alarm_destroy(ballast_alarm *alarm)
{
    pthread_cond_destroy(&alarm->bell);
    pthread_mutex_destroy(&alarm->lock);
}

void ballast_alarm_ring(void *alarm)
{
    ballast_alarm *self = alarm;
    pthread_mutex_lock(&self->lock);
    self->rung = true;
    pthread_cond_signal(&self->bell);
    pthread_mutex_unlock(&self->lock);
}

bool ballast_alarm_wait(ballast_alarm *alarm, ballast_time until)
{
    until = time_min(until, (ballast_time)INT32_MAX * BALLAST_SECOND); /* fits any time_t */
    struct timespec limit = {.tv_sec = (time_t)(until / BALLAST_SECOND),
                             .tv_nsec = (long)(until % BALLAST_SECOND)};
    pthread_mutex_lock(&alarm->lock);
    while (!alarm->rung && pthread_cond_timedwait(&alarm->bell, &alarm->lock, &limit) == 0)
        continue;
    bool rung = alarm->rung;
    alarm->rung = false;
    pthread_mutex_unlock(&alarm->lock);
    return rung;
}
