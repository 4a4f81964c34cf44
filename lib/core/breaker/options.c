/* A breaker's options: their defaults and their check. */
#include <ballast/clock.h>

#include "core/base/fail.h"
#include "core/base/fields.h"
#include "core/breaker/breaker.h"

void ballast_breaker_options_init(ballast_breaker_options *options)
{
    *options = (ballast_breaker_options){
        .failures = 5,
        .probes = 1,
        .successes = 1,
        .silence = 2 * BALLAST_SECOND,
        .open = 100 * BALLAST_MILLISECOND,
        .open_max = BALLAST_AUTO,
    };
}

ballast_time ballast_breaker_open_max(const ballast_breaker_options *options)
{
    return options->open_max == BALLAST_AUTO ? time_max(2 * BALLAST_SECOND, options->open)
                                             : options->open_max;
}

bool ballast_breaker_check(const ballast_breaker_options *options, ballast_error *error)
{
    typedef ballast_breaker_options type;
    static const ballast_field fields[] = {
        FIELD(type, failures, COUNT, 1, BREAKER_MAX_COUNT, MAY_BE_OFF),
        FIELD(type, probes, COUNT, 1, BALLAST_BREAKER_MAX_PROBES, 0),
        FIELD(type, successes, COUNT, 1, BREAKER_MAX_COUNT, 0),
        FIELD(type, silence, DURATION, 0, LONGEST_SETTING, 0),
        FIELD(type, open, DURATION, BALLAST_MILLISECOND, LONGEST_SETTING, 0),
        FIELD(type, open_max, DURATION, BALLAST_MILLISECOND, LONGEST_SETTING, MAY_BE_AUTO),
        {0},
    };
    if (!ballast_fields_check(fields, options, error))
        return false;
    return ballast_breaker_open_max(options) >= options->open ||
           FAIL_INVALID(error,
                        "breaker_open_max: %s is shorter than breaker_open, %s (raise it, or "
                        "leave it out)",
                        ballast_duration_format(options->open_max).text,
                        ballast_duration_format(options->open).text);
}
