/* The real clock, inline because every call reads it twice. */
#ifndef BALLAST_CORE_BASE_CLOCK_H
#define BALLAST_CORE_BASE_CLOCK_H

#include <ballast/clock.h>
#include <time.h>

static inline ballast_time monotonic_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (ballast_time)now.tv_sec * BALLAST_SECOND + (ballast_time)now.tv_nsec;
}

/* ballast_sleep_until() with two flags, either of which may be NULL. */
bool ballast_sleep_until_either(ballast_time until, ballast_cancel *one, ballast_cancel *other);

#endif
