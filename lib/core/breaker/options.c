/* Making a breaker, and its thresholds. */
#include <ballast/clock.h>
#include <stdlib.h>
#include <string.h>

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

void ballast_breaker_configure(ballast_breaker *breaker, const ballast_breaker_options *options)
{
    ballast_mutex_lock(&breaker->mutex);
    atomic_store(&breaker->failures, options->failures);
    atomic_store(&breaker->silence, options->silence);
    atomic_store(&breaker->first_open, options->open);
    breaker->open_max = ballast_breaker_open_max(options);
    breaker->max_probes = options->probes;
    breaker->successes_needed = options->successes;
    if (breaker_phase_of(atomic_load(&breaker->word)) == PHASE_HALF_OPEN)
        atomic_store(&breaker->refuse_until, 0); /* there may be more slots now */
    ballast_mutex_unlock(&breaker->mutex);
}

void ballast_breaker_init(ballast_breaker *breaker, const ballast_breaker_options *options)
{
    memset(breaker, 0, sizeof *breaker);
    breaker->on_change = options->on_change;
    breaker->user = options->user;
    ballast_mutex_init(&breaker->mutex);
    ballast_breaker_configure(breaker, options);
}

void ballast_breaker_destroy(ballast_breaker *breaker)
{
    ballast_mutex_destroy(&breaker->mutex);
}

ballast_breaker *ballast_breaker_new(const ballast_breaker_options *options, ballast_error *error)
{
    ballast_breaker_options defaults;
    ballast_breaker_options_init(&defaults);
    options = options ? options : &defaults;
    if (!ballast_breaker_check(options, error))
        return NULL;
    ballast_breaker *breaker = malloc(sizeof *breaker);
    if (!breaker)
        return ballast_out_of_memory(error);
    ballast_breaker_init(breaker, options);
    return breaker;
}

void ballast_breaker_free(ballast_breaker *breaker)
{
    if (breaker)
        ballast_breaker_destroy(breaker);
    free(breaker);
}

bool ballast_breaker_update(ballast_breaker *breaker, const ballast_breaker_options *options,
                            ballast_error *error)
{
    if (!ballast_breaker_check(options, error))
        return false;
    ballast_breaker_configure(breaker, options);
    return true;
}
