#include "core/guard/policy.h"

#include <assert.h>
#include <string.h>

#include "core/breaker/breaker.h"
#include "core/limiter/limiter.h"
#include "core/retry/retrier.h"

#define MS BALLAST_MILLISECOND
#define S BALLAST_SECOND

static const char *const preset_names[] = {"default",  "internal", "external", "interactive",
                                           "transfer", "batch",    NULL};
static const char *const force_names[] = {"off", "open", "closed", NULL};

#define SETTING(...) FIELD(ballast_policy, __VA_ARGS__)

static const ballast_field fields[] = {
    CHOICE_FIELD(ballast_policy, preset, preset_names),
    RETRY_FIELDS(ballast_policy),
    SETTING(connect_timeout, DURATION, MS, LONGEST_SETTING, MAY_BE_OFF),
    SETTING(read_timeout, DURATION, MS, LONGEST_SETTING, MAY_BE_OFF),
    SETTING(attempt_timeout, DURATION, MS, LONGEST_SETTING, MAY_BE_OFF),
    SETTING(total_timeout, DURATION, MS, LONGEST_SETTING, MAY_BE_OFF),
    SETTING(max_concurrent, COUNT, 1, 1000000000, MAY_BE_OFF),
    SETTING(breaker_failures, COUNT, 1, BREAKER_MAX_COUNT, MAY_BE_OFF),
    SETTING(breaker_silence, DURATION, 0, LONGEST_SETTING, 0),
    SETTING(breaker_open, DURATION, MS, LONGEST_SETTING, 0),
    SETTING(breaker_open_max, DURATION, MS, LONGEST_SETTING, MAY_BE_AUTO),
    SETTING(breaker_probes, COUNT, 1, BALLAST_BREAKER_MAX_PROBES, 0),
    SETTING(breaker_successes, COUNT, 1, BREAKER_MAX_COUNT, 0),
    SETTING(breaker_max_wait, DURATION, 0, LONGEST_SETTING, MAY_BE_OFF),
    CHOICE_FIELD(ballast_policy, breaker_force, force_names),
    SETTING(breaker_failure_rate, SHARE, 0.001, 1, MAY_BE_OFF),
    SETTING(breaker_retry_rate, SHARE, 0.001, 1, MAY_BE_OFF),
    SETTING(window, DURATION, 100 * MS, BALLAST_HOUR, 0),
    SETTING(window_min_calls, COUNT, 1, 1000000000, 0),
    SETTING(rate_limit, RATE, LIMITER_MIN_RATE, LIMITER_MAX_RATE, MAY_BE_OFF),
    SETTING(rate_burst, COUNT, 1, LIMITER_MAX_BURST, MAY_BE_AUTO),
    SETTING(rate_max_wait, DURATION, 0, LONGEST_SETTING, MAY_BE_OFF),
    SETTING(rate_pause_max, DURATION, 0, LONGEST_SETTING, 0),
    SETTING(alert_yellow_retry_rate, SHARE, 0, 1, MAY_BE_OFF),
    SETTING(alert_yellow_for, DURATION, 0, LONGEST_SETTING, 0),
    SETTING(alert_red_retry_rate, SHARE, 0, 1, MAY_BE_OFF),
    SETTING(alert_red_error_rate, SHARE, 0, 1, MAY_BE_OFF),
    {0},
};

enum {
    SET_BY_NAME
}; /* in `reserved`: a bit for each row of the table */
static_assert(COUNT_OF(fields) <= 64, "one word holds those bits");

static ballast_policy defaults(void)
{
    ballast_retrier_options retry;
    ballast_breaker_options breaker;
    ballast_retrier_options_init(&retry);
    ballast_breaker_options_init(&breaker);
    return (ballast_policy){
        .max_retries = retry.max_retries,
        .base_delay = retry.base_delay,
        .max_delay = retry.max_delay,
        .multiplier = retry.multiplier,
        .jitter = retry.jitter,
        .jitter_factor = retry.jitter_factor,
        .jitter_range = retry.jitter_range,
        .retry_budget = retry.retry_budget,
        .retry_reserve = retry.retry_reserve,
        .connect_timeout = 2 * S,
        .read_timeout = BALLAST_OFF,
        .attempt_timeout = 5 * S,
        .total_timeout = 30 * S,
        .max_concurrent = BALLAST_COUNT_OFF,
        .breaker_failures = breaker.failures,
        .breaker_silence = breaker.silence,
        .breaker_open = breaker.open,
        .breaker_open_max = breaker.open_max,
        .breaker_probes = breaker.probes,
        .breaker_successes = breaker.successes,
        .breaker_failure_rate = BALLAST_RATE_OFF,
        .breaker_retry_rate = BALLAST_RATE_OFF,
        .window = 10 * S,
        .window_min_calls = 20,
        .rate_limit = BALLAST_RATE_OFF,
        .rate_burst = BALLAST_COUNT_AUTO,
        .rate_max_wait = S,
        .alert_yellow_retry_rate = 0.10,
        .alert_yellow_for = 5 * BALLAST_MINUTE,
        .alert_red_retry_rate = 0.30,
        .alert_red_error_rate = 0.05,
    };
}

void ballast_policy_init(ballast_policy *policy, ballast_preset preset)
{
    static const struct {
        uint32_t max_retries;
        ballast_time base_delay, max_delay, attempt_timeout, total_timeout;
    } presets[] = {
        [BALLAST_PRESET_INTERNAL] = {3, 50 * MS, 10 * S, 500 * MS, 2 * S},
        [BALLAST_PRESET_EXTERNAL] = {4, 200 * MS, 30 * S, 5 * S, 10 * S},
        [BALLAST_PRESET_INTERACTIVE] = {3, 100 * MS, 10 * S, 300 * MS, S},
        [BALLAST_PRESET_TRANSFER] = {3, S, 30 * S, BALLAST_OFF, 30 * S},
        [BALLAST_PRESET_BATCH] = {6, 500 * MS, 120 * S, 30 * S, 300 * S},
    };
    *policy = defaults();
    policy->preset = preset; /* if it is not one of them, the check says so */
    if (preset == BALLAST_PRESET_DEFAULT || (size_t)preset >= COUNT_OF(presets))
        return;

    policy->max_retries = presets[preset].max_retries;
    policy->base_delay = presets[preset].base_delay;
    policy->max_delay = presets[preset].max_delay;
    policy->attempt_timeout = presets[preset].attempt_timeout;
    policy->total_timeout = presets[preset].total_timeout;
    if (preset == BALLAST_PRESET_TRANSFER)
        policy->read_timeout = 10 * S;
    if (preset == BALLAST_PRESET_BATCH)
        policy->breaker_max_wait = policy->rate_max_wait = BALLAST_OFF;
}

static uint64_t bit_for(const ballast_field *field)
{
    return UINT64_C(1) << (field - fields);
}

/* Moves to `policy->preset` every field that is still as the `former` preset left it. */
static void change_preset(ballast_policy *policy, ballast_preset former)
{
    ballast_policy before;
    ballast_policy after;
    ballast_policy_init(&before, former);
    ballast_policy_init(&after, policy->preset);
    for (const ballast_field *field = fields; field->key; field++) {
        char *place = (char *)policy + field->offset;
        size_t size = ballast_field_size(field);
        if (!(policy->reserved[SET_BY_NAME] & bit_for(field)) &&
            memcmp(place, (char *)&before + field->offset, size) == 0)
            memcpy(place, (char *)&after + field->offset, size);
    }
}

bool ballast_policy_set(ballast_policy *policy, const char *key, const char *value,
                        ballast_error *error)
{
    ballast_preset former = policy->preset;
    const ballast_field *field = ballast_fields_find(fields, key, error);
    if (!field || !ballast_field_set(field, policy, value, error))
        return false;
    policy->reserved[SET_BY_NAME] |= bit_for(field);
    if (policy->preset != former)
        change_preset(policy, former);
    return true;
}

bool ballast_policy_get(const ballast_policy *policy, const char *key, ballast_value *value)
{
    const ballast_field *field = ballast_fields_find(fields, key, NULL);
    if (!field)
        return false;
    ballast_breaker_options breaker = ballast_policy_breaker(policy);
    ballast_policy effective = *policy;
    effective.breaker_open_max = ballast_breaker_open_max(&breaker);
    effective.rate_burst = ballast_policy_burst(policy);
    *value = ballast_field_get(field, &effective);
    return true;
}

const char *ballast_policy_key(size_t index)
{
    return index < COUNT_OF(fields) ? fields[index].key : NULL;
}

bool ballast_policy_check(const ballast_policy *policy, ballast_error *error)
{
    ballast_breaker_options breaker = ballast_policy_breaker(policy);
    return ballast_fields_check(fields, policy, error) && ballast_breaker_check(&breaker, error) &&
           (policy->rate_limit == BALLAST_RATE_OFF ||
            ballast_limiter_check(policy->rate_limit, ballast_policy_burst(policy), error));
}

ballast_wait_range ballast_policy_backoff(const ballast_policy *policy, uint32_t retry)
{
    ballast_span span = ballast_backoff_extremes(&BACKOFF_FROM(policy), retry);
    return (ballast_wait_range){span.low, span.high};
}

uint32_t ballast_policy_burst(const ballast_policy *policy)
{
    if (policy->rate_burst != BALLAST_COUNT_AUTO)
        return policy->rate_burst;
    double rate = policy->rate_limit;
    return rate >= 1 && rate <= LIMITER_MAX_RATE ? (uint32_t)rate : 1;
}

ballast_breaker_options ballast_policy_breaker(const ballast_policy *policy)
{
    return (ballast_breaker_options){
        .failures = policy->breaker_failures,
        .probes = policy->breaker_probes,
        .successes = policy->breaker_successes,
        .silence = policy->breaker_silence,
        .open = policy->breaker_open,
        .open_max = policy->breaker_open_max,
    };
}

ballast_alert_settings ballast_policy_alerts(const ballast_policy *policy)
{
    return (ballast_alert_settings){
        .window = policy->window,
        .min_calls = policy->window_min_calls,
        .yellow_for = policy->alert_yellow_for,
        .yellow_retry_rate = policy->alert_yellow_retry_rate,
        .red_retry_rate = policy->alert_red_retry_rate,
        .red_error_rate = policy->alert_red_error_rate,
    };
}
