#include "core/base/clock.h"

#include <string.h>

#include "core/base/fields.h"

ballast_time ballast_now(void)
{
    return monotonic_now();
}

bool ballast_sleep_on(ballast_alarm *alarm, ballast_time until, ballast_cancel *one,
                      ballast_cancel *other)
{
    ballast_cancel_watcher watchers[2];
    ballast_cancel_watch(one, &watchers[0], ballast_alarm_ring, alarm);
    ballast_cancel_watch(other, &watchers[1], ballast_alarm_ring, alarm);
    bool rung = ballast_alarm_wait(alarm, until);
    ballast_cancel_unwatch(&watchers[1]);
    ballast_cancel_unwatch(&watchers[0]);
    return rung;
}

bool ballast_sleep_until(ballast_time until, ballast_cancel *cancel)
{
    ballast_alarm alarm;
    ballast_alarm_init(&alarm);
    bool cancelled = ballast_sleep_on(&alarm, until, cancel, NULL);
    ballast_alarm_destroy(&alarm);
    return !cancelled;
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
