/* The real clock, inline because every call reads it twice. */
#ifndef BALLAST_CORE_BASE_CLOCK_H
#define BALLAST_CORE_BASE_CLOCK_H

#include <ballast/clock.h>
#include <time.h>

#include "core/base/alarm.h"

static inline ballast_time monotonic_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (ballast_time)now.tv_sec * BALLAST_SECOND + (ballast_time)now.tv_nsec;
}

/* ballast_alarm_wait(), with the alarm also rung by two flags, either of which may be NULL. */
bool ballast_sleep_on(ballast_alarm *alarm, ballast_time until, ballast_cancel *one,
                      ballast_cancel *other);

#endif
