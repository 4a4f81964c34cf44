/*
 * A guard's settings. A field has the same name here, in a settings file and after `--set`;
 * docs/settings.md gives each one's meaning, range and default.
 */
#ifndef BALLAST_POLICY_H
#define BALLAST_POLICY_H

#include <ballast/breaker.h>
#include <ballast/retry.h>
#include <ballast/value.h>

BALLAST_BEGIN_DECLS

typedef enum ballast_preset {
    BALLAST_PRESET_DEFAULT,
    BALLAST_PRESET_INTERNAL,    /* a service nearby */
    BALLAST_PRESET_EXTERNAL,    /* a third party's API */
    BALLAST_PRESET_INTERACTIVE, /* a person is waiting */
    BALLAST_PRESET_TRANSFER,    /* large bodies */
    BALLAST_PRESET_BATCH,       /* finishing matters more than time */
} ballast_preset;

/* Plain data: copy it freely. Shares are fractions, so 1.0 is 100%. */
typedef struct ballast_policy {
    ballast_preset preset; /* where the other fields started from */

    uint32_t max_retries;
    ballast_time base_delay;
    ballast_time max_delay;
    double multiplier;
    double jitter_factor;
    ballast_time jitter_range;
    ballast_jitter jitter;
    uint32_t retry_reserve;
    double retry_budget;

    ballast_time connect_timeout;
    ballast_time read_timeout;
    ballast_time attempt_timeout;
    ballast_time total_timeout;
    uint32_t max_concurrent;

    uint32_t breaker_failures;
    ballast_time breaker_silence;
    ballast_time breaker_open;
    ballast_time breaker_open_max;
    uint32_t breaker_probes;
    uint32_t breaker_successes;
    ballast_time breaker_max_wait;
    double breaker_failure_rate;
    double breaker_retry_rate;
    ballast_force breaker_force;

    uint32_t window_min_calls;
    ballast_time window;

    double rate_limit; /* per second */
    ballast_time rate_max_wait;
    ballast_time rate_pause_max;
    uint32_t rate_burst;

    double alert_yellow_retry_rate;
    ballast_time alert_yellow_for;
    double alert_red_retry_rate;
    double alert_red_error_rate;

    ballast_time concurrency_max_wait;
    ballast_switch adaptive_concurrency;

    ballast_switch dns_balance; /* for the guard's HTTP clients */

    ballast_time breaker_slow_call;

    ballast_time hedge_after;

    double tenant_rate_limit; /* per second */
    uint32_t tenant_rate_burst;
    uint32_t tenant_max_concurrent;
    uint32_t max_tenants;

    ballast_switch send_deadline; /* for the guard's HTTP clients */

    ballast_time inject_delay;
    double inject_delay_rate;
    double inject_failure_rate;
    ballast_switch observe;

    uint64_t reserved[9];
} ballast_policy;

BALLAST_API void ballast_policy_init(ballast_policy *policy, ballast_preset preset);

/*
 * Sets a field from text such as "250ms", "20%", "600/min" or "off". On failure the policy is
 * unchanged. Setting "preset" changes only the fields that the program has not set itself.
 */
BALLAST_API bool ballast_policy_set(ballast_policy *policy, const char *key, const char *value,
                                    ballast_error *error);

/* The value in effect, with "auto" worked out. False for an unknown key. */
BALLAST_API bool ballast_policy_get(const ballast_policy *policy, const char *key,
                                    ballast_value *value);

/* The keys, counted from 0; NULL after the last. */
BALLAST_API const char *ballast_policy_key(size_t index);

/* True if a guard would accept it: each field in range, and none at odds with another. */
BALLAST_API bool ballast_policy_check(const ballast_policy *policy, ballast_error *error);

typedef struct ballast_wait_range {
    ballast_time shortest, longest;
} ballast_wait_range;

/* The bounds of the backoff before retry `retry`, counted from 0, under a valid policy. */
BALLAST_API ballast_wait_range ballast_policy_backoff(const ballast_policy *policy, uint32_t retry);

BALLAST_END_DECLS

#endif
