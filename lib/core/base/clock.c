#include "core/base/clock.h"

#include <pthread.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/fields.h"

ballast_time ballast_now(void)
{
    return monotonic_now();
}

typedef struct sleeper {
    pthread_mutex_t lock;
    pthread_cond_t alarm;
    bool cancelled;
} sleeper;

static void wake(void *user)
{
    sleeper *self = user;
    pthread_mutex_lock(&self->lock);
    self->cancelled = true;
    pthread_cond_signal(&self->alarm);
    pthread_mutex_unlock(&self->lock);
}

static void doze(sleeper *self, ballast_time until)
{
    pthread_mutex_lock(&self->lock);
    for (ballast_time now; !self->cancelled && (now = monotonic_now()) < until;) {
        ballast_time end = time_min(until, now + BALLAST_DAY); /* fits any time_t */
        struct timespec limit = {.tv_sec = (time_t)(end / BALLAST_SECOND),
                                 .tv_nsec = (long)(end % BALLAST_SECOND)};
        pthread_cond_timedwait(&self->alarm, &self->lock, &limit);
    }
    pthread_mutex_unlock(&self->lock);
}

bool ballast_sleep_until_either(ballast_time until, ballast_cancel *one, ballast_cancel *other)
{
    sleeper self = {.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t monotonic; /* by default a timed wait follows the wall clock */
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self.alarm, &monotonic);
    pthread_condattr_destroy(&monotonic);

    ballast_cancel_watcher watchers[2];
    ballast_cancel_watch(one, &watchers[0], wake, &self);
    ballast_cancel_watch(other, &watchers[1], wake, &self);
    doze(&self, until);
    ballast_cancel_unwatch(&watchers[1]);
    ballast_cancel_unwatch(&watchers[0]);

    pthread_cond_destroy(&self.alarm);
    pthread_mutex_destroy(&self.lock);
    return !self.cancelled;
}

bool ballast_sleep_until(ballast_time until, ballast_cancel *cancel)
{
    return ballast_sleep_until_either(until, cancel, NULL);
}

bool ballast_duration_parse(const char *name, const char *text, ballast_time *duration,
                            ballast_error *error)
{
    ballast_field field = {
        .key = name, .kind = BALLAST_VALUE_DURATION, .max = (double)LONGEST_SETTING};
    return ballast_field_set(&field, duration, text, error);
}

ballast_duration_text ballast_duration_format(ballast_time duration)
{
    ballast_field field = {.kind = BALLAST_VALUE_DURATION};
    ballast_duration_text result;
    memcpy(result.text, ballast_field_get(&field, &duration).text, sizeof result.text);
    return result;
}
