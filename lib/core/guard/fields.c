#include "core/guard/fields.h"

#include <assert.h>
#include <ballast/policy.h>
#include <limits.h>

#include "core/breaker/fields.h"
#include "core/concurrency/concurrency.h"
#include "core/limiter/limiter.h"
#include "core/retry/fields.h"

#define MS BALLAST_MILLISECOND
#define S BALLAST_SECOND
#define LONGEST LONGEST_SETTING

/* Its name, kind, least and most, flags, and then any other members of a ballast_field. */
#define SETTING(...) FIELD(ballast_policy, __VA_ARGS__)

const ballast_field ballast_policy_fields[] = {
    CHOICE_FIELD(ballast_policy, preset,
                 WORDS("default", "internal", "external", "interactive", "transfer", "batch")),
    RETRY_FIELDS(ballast_policy),
    SETTING(connect_timeout, DURATION, MS, LONGEST, MAY_BE_OFF, .initial = 2 * S),
    SETTING(read_timeout, DURATION, MS, LONGEST, MAY_BE_OFF, .initial = FIELD_OFF),
    SETTING(attempt_timeout, DURATION, MS, LONGEST, MAY_BE_OFF, .initial = 5 * S),
    SETTING(total_timeout, DURATION, MS, LONGEST, MAY_BE_OFF, .initial = 30 * S),
    SETTING(hedge_after, DURATION, MS, LONGEST, MAY_BE_OFF | MAY_BE_AUTO, .initial = FIELD_OFF),
    SETTING(max_concurrent, COUNT, 1, CONCURRENCY_HIGHEST_CEILING, MAY_BE_OFF,
            .initial = FIELD_OFF),
    SWITCH_FIELD(ballast_policy, adaptive_concurrency, .initial = BALLAST_SWITCH_ON),
    SETTING(concurrency_max_wait, DURATION, 0, LONGEST, MAY_BE_OFF | MAY_BE_AUTO,
            .initial = FIELD_AUTO),
    BREAKER_FIELDS(ballast_policy, breaker_),
    SETTING(breaker_slow_call, DURATION, MS, LONGEST, MAY_BE_OFF, .initial = FIELD_OFF),
    SETTING(breaker_max_wait, DURATION, 0, LONGEST, MAY_BE_OFF, .initial = 0),
    CHOICE_FIELD(ballast_policy, breaker_force, WORDS("off", "open", "closed")),
    SETTING(breaker_failure_rate, SHARE, 0.001, 1, MAY_BE_OFF, .initial = FIELD_OFF),
    SETTING(breaker_retry_rate, SHARE, 0.001, 1, MAY_BE_OFF, .initial = FIELD_OFF),
    SETTING(window, DURATION, 100 * MS, BALLAST_HOUR, 0, .initial = 10 * S),
    SETTING(window_min_calls, COUNT, 1, 1000000000, 0, .initial = 20),
    SETTING(rate_limit, RATE, LIMITER_MIN_RATE, LIMITER_MAX_RATE, MAY_BE_OFF, .initial = FIELD_OFF),
    SETTING(rate_burst, COUNT, 1, LIMITER_MAX_BURST, MAY_BE_AUTO, .initial = FIELD_AUTO,
            .needs = "rate_limit", .checked_against = WORDS("rate_limit")),
    SETTING(rate_max_wait, DURATION, 0, LONGEST, MAY_BE_OFF, .initial = S),
    SETTING(rate_pause_max, DURATION, 0, LONGEST, 0, .initial = 0),
    SETTING(tenant_rate_limit, RATE, LIMITER_MIN_RATE, LIMITER_MAX_RATE, MAY_BE_OFF,
            .initial = FIELD_OFF),
    SETTING(tenant_rate_burst, COUNT, 1, LIMITER_MAX_BURST, MAY_BE_AUTO, .initial = FIELD_AUTO,
            .needs = "tenant_rate_limit", .checked_against = WORDS("tenant_rate_limit")),
    SETTING(tenant_max_concurrent, COUNT, 1, CONCURRENCY_HIGHEST_CEILING, MAY_BE_OFF,
            .initial = FIELD_OFF),
    SETTING(max_tenants, COUNT, 1, 100000000, 0, .initial = 10000),
    SETTING(alert_yellow_retry_rate, SHARE, 0, 1, MAY_BE_OFF, .initial = 0.10),
    SETTING(alert_yellow_for, DURATION, 0, LONGEST, 0, .initial = 5 * BALLAST_MINUTE),
    SETTING(alert_red_retry_rate, SHARE, 0, 1, MAY_BE_OFF, .initial = 0.30),
    SETTING(alert_red_error_rate, SHARE, 0, 1, MAY_BE_OFF, .initial = 0.05),
    SWITCH_FIELD(ballast_policy, dns_balance, .initial = BALLAST_SWITCH_OFF),
    SWITCH_FIELD(ballast_policy, send_deadline, .initial = BALLAST_SWITCH_OFF),
    SWITCH_FIELD(ballast_policy, observe, .initial = BALLAST_SWITCH_OFF),
    SETTING(inject_failure_rate, SHARE, 0, 1, MAY_BE_OFF, .initial = FIELD_OFF),
    SETTING(inject_delay, DURATION, 0, LONGEST, MAY_BE_OFF, .initial = FIELD_OFF),
    SETTING(inject_delay_rate, SHARE, 0, 1, 0, .initial = 1, .needs = "inject_delay"),
    {0},
};

static_assert(COUNT_OF(ballast_policy_fields) <= CHAR_BIT * sizeof(ballast_policy){0}.reserved,
              "policy.c keeps a bit in `reserved` for each row");
