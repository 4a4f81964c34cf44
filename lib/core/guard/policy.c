#include "core/guard/policy.h"

#include <string.h>

#include "core/breaker/breaker.h"
#include "core/guard/fields.h"
#include "core/limiter/limiter.h"
#include "core/retry/retrier.h"

#define MS BALLAST_MILLISECOND
#define S BALLAST_SECOND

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
    *policy = (ballast_policy){0};
    ballast_fields_init(ballast_policy_fields, policy);
    policy->preset = preset; /* if it is not one of them, the check says so */
    if (preset == BALLAST_PRESET_DEFAULT || (size_t)preset >= COUNT_OF(presets))
        return;

    if (preset == BALLAST_PRESET_INTERNAL)
        policy->dns_balance = policy->send_deadline = BALLAST_SWITCH_ON;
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

/* `reserved` has a bit for each row of the table, which says that it was set by name. */
static uint64_t *word_for(ballast_policy *policy, const ballast_field *field)
{
    return &policy->reserved[(field - ballast_policy_fields) / 64];
}

static uint64_t bit_for(const ballast_field *field)
{
    return UINT64_C(1) << (field - ballast_policy_fields) % 64;
}

/* Moves to `policy->preset` every field that is still as the `former` preset left it. */
static void change_preset(ballast_policy *policy, ballast_preset former)
{
    ballast_policy before;
    ballast_policy after;
    ballast_policy_init(&before, former);
    ballast_policy_init(&after, policy->preset);
    for (const ballast_field *field = ballast_policy_fields; field->key; field++) {
        char *place = (char *)policy + field->offset;
        size_t size = ballast_field_size(field);
        if (!(*word_for(policy, field) & bit_for(field)) &&
            memcmp(place, (char *)&before + field->offset, size) == 0)
            memcpy(place, (char *)&after + field->offset, size);
    }
}

bool ballast_policy_set(ballast_policy *policy, const char *key, const char *value,
                        ballast_error *error)
{
    ballast_preset former = policy->preset;
    const ballast_field *field = ballast_fields_find(ballast_policy_fields, key, error);
    if (!field || !ballast_field_set(field, policy, value, error))
        return false;
    *word_for(policy, field) |= bit_for(field);
    if (policy->preset != former)
        change_preset(policy, former);
    return true;
}

static uint32_t burst_in_effect(double rate, uint32_t burst)
{
    if (burst != BALLAST_COUNT_AUTO)
        return burst;
    return rate >= 1 && rate <= LIMITER_MAX_RATE ? (uint32_t)rate : 1;
}

bool ballast_policy_get(const ballast_policy *policy, const char *key, ballast_value *value)
{
    const ballast_field *field = ballast_fields_find(ballast_policy_fields, key, NULL);
    if (!field)
        return false;
    ballast_breaker_options breaker = ballast_policy_breaker(policy);
    ballast_policy effective = *policy;
    effective.breaker_open_max = ballast_breaker_open_max(&breaker);
    effective.rate_burst = ballast_policy_burst(policy);
    effective.tenant_rate_burst = ballast_policy_tenant_burst(policy);
    *value = ballast_field_get(field, &effective);
    return true;
}

const char *ballast_policy_key(size_t index)
{
    return ballast_fields_key(ballast_policy_fields, index);
}

static bool check_bucket(const char *key, double rate, uint32_t burst, ballast_error *error)
{
    return rate == BALLAST_RATE_OFF ||
           ballast_limiter_check_refill(key, rate, burst_in_effect(rate, burst), error);
}

bool ballast_policy_check(const ballast_policy *policy, ballast_error *error)
{
    ballast_breaker_options breaker = ballast_policy_breaker(policy);
    return ballast_fields_check(ballast_policy_fields, policy, error) &&
           ballast_breaker_check(&breaker, error) &&
           check_bucket("rate_burst", policy->rate_limit, policy->rate_burst, error) &&
           check_bucket("tenant_rate_burst", policy->tenant_rate_limit, policy->tenant_rate_burst,
                        error);
}

ballast_wait_range ballast_policy_backoff(const ballast_policy *policy, uint32_t retry)
{
    ballast_span span = ballast_backoff_extremes(&BACKOFF_FROM(policy), retry);
    return (ballast_wait_range){span.low, span.high};
}

uint32_t ballast_policy_burst(const ballast_policy *policy)
{
    return burst_in_effect(policy->rate_limit, policy->rate_burst);
}

uint32_t ballast_policy_tenant_burst(const ballast_policy *policy)
{
    return burst_in_effect(policy->tenant_rate_limit, policy->tenant_rate_burst);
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
