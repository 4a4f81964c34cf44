#include "core/base/alarm.h"

#include "core/base/condition.h"

void ballast_alarm_init(ballast_alarm *alarm)
{
    *alarm = (ballast_alarm){.lock = PTHREAD_MUTEX_INITIALIZER};
    ballast_condition_init(&alarm->bell);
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
    pthread_mutex_lock(&alarm->lock);
    while (!alarm->rung && ballast_condition_wait(&alarm->bell, &alarm->lock, until))
        continue;
    bool rung = alarm->rung;
    alarm->rung = false;
    pthread_mutex_unlock(&alarm->lock);
    return rung;
}
