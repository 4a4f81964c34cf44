/* A breaker's options: their defaults and their check. */
#include <ballast/clock.h>

#include "core/base/fail.h"
#include "core/breaker/breaker.h"
#include "core/breaker/fields.h"

static const ballast_field fields[] = {BREAKER_FIELDS(ballast_breaker_options, ), {0}};

void ballast_breaker_options_init(ballast_breaker_options *options)
{
    *options = (ballast_breaker_options){0};
    ballast_fields_init(fields, options);
}

ballast_time ballast_breaker_open_max(const ballast_breaker_options *options)
{
    return options->open_max == BALLAST_AUTO ? time_max(2 * BALLAST_SECOND, options->open)
                                             : options->open_max;
}

bool ballast_breaker_check(const ballast_breaker_options *options, ballast_error *error)
{
    if (!ballast_fields_check(fields, options, error))
        return false;
    return ballast_breaker_open_max(options) >= options->open ||
           FAIL_INVALID(error,
                        "breaker_open_max: %s is shorter than breaker_open, %s (raise it, or "
                        "leave it out)",
                        ballast_duration_format(options->open_max).text,
                        ballast_duration_format(options->open).text);
}
