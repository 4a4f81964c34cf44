/* What one thread sleeps on, until another rings it or a time on the monotonic clock comes. */
#ifndef BALLAST_CORE_BASE_ALARM_H
#define BALLAST_CORE_BASE_ALARM_H

#include <ballast/base.h>
#include <pthread.h>

typedef struct ballast_alarm {
    pthread_mutex_t lock;
    pthread_cond_t bell;
    bool rung;
} ballast_alarm;

void ballast_alarm_init(ballast_alarm *alarm);
void ballast_alarm_destroy(ballast_alarm *alarm);

/* Ends the wait that is going on, or else the next. It takes a void * to serve as a `wake`. */
void ballast_alarm_ring(void *alarm);

/* True if it was rung, and false once `until` has come. */
bool ballast_alarm_wait(ballast_alarm *alarm, ballast_time until);

#endif
