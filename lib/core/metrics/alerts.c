#include "core/metrics/alerts.h"

#include <assert.h>

#include "core/base/arith.h"

static const struct {
    const char *name;
    ballast_alert_level level;
} rules[] = {
    [BALLAST_RULE_NONE] = {"none", BALLAST_ALERT_NONE},
    [BALLAST_RULE_BREAKER_OPEN] = {"breaker_open", BALLAST_ALERT_RED},
    [BALLAST_RULE_ERROR_RATE] = {"error_rate", BALLAST_ALERT_RED},
    [BALLAST_RULE_RETRY_RATE] = {"retry_rate", BALLAST_ALERT_RED},
    [BALLAST_RULE_LASTING_RETRY_RATE] = {"lasting_retry_rate", BALLAST_ALERT_YELLOW},
    [BALLAST_RULE_QUOTA_STORE] = {"quota_store", BALLAST_ALERT_YELLOW},
    [BALLAST_RULE_OVERLOAD] = {"overload", BALLAST_ALERT_YELLOW},
    [BALLAST_RULE_ROUTE_OPEN] = {"route_open", BALLAST_ALERT_YELLOW},
};
static_assert(COUNT_OF(rules) == ALERT_RULE_COUNT, "each rule needs a row, and to be counted");

const char *ballast_alert_rule_name(ballast_alert_rule rule)
{
    return (size_t)rule < COUNT_OF(rules) ? rules[rule].name : "unknown";
}

static bool firing(const ballast_alerts *alerts, unsigned rule, ballast_time now)
{
    return now < alerts->fires_until[rule];
}

void ballast_alerts_observe(ballast_alerts *alerts, const ballast_policy *policy,
                            const ballast_symptoms *symptoms, ballast_time now)
{
    bool retrying = symptoms->retry_rate > policy->alert_yellow_retry_rate;
    if (retrying && !alerts->retrying)
        alerts->retrying_since = now;
    alerts->retrying = retrying;
    bool lasted = time_sub(now, alerts->retrying_since) >= policy->alert_yellow_for ||
                  firing(alerts, BALLAST_RULE_LASTING_RETRY_RATE, now);

    const bool holds[ALERT_RULE_COUNT] = {
        [BALLAST_RULE_BREAKER_OPEN] = symptoms->breaker_open,
        [BALLAST_RULE_ERROR_RATE] = symptoms->error_rate > policy->alert_red_error_rate,
        [BALLAST_RULE_RETRY_RATE] = symptoms->retry_rate > policy->alert_red_retry_rate,
        [BALLAST_RULE_LASTING_RETRY_RATE] = retrying && lasted,
        [BALLAST_RULE_QUOTA_STORE] = symptoms->quota_trouble,
        [BALLAST_RULE_OVERLOAD] = symptoms->shedding,
        [BALLAST_RULE_ROUTE_OPEN] = symptoms->route_open,
    };
    /* A rule clears after a whole quiet window, so a rate that hovers at its limit cannot flap. */
    for (unsigned rule = 0; rule < ALERT_RULE_COUNT; rule++)
        if (holds[rule])
            alerts->fires_until[rule] = time_add(now, policy->window);
}

void ballast_alerts_expire_by(ballast_alerts *alerts, ballast_time when)
{
    for (unsigned rule = 0; rule < ALERT_RULE_COUNT; rule++)
        alerts->fires_until[rule] = time_min(alerts->fires_until[rule], when);
}

ballast_alert ballast_alerts_read(const ballast_alerts *alerts, ballast_time now)
{
    ballast_alert alert = {BALLAST_ALERT_NONE, BALLAST_RULE_NONE, 0};
    for (unsigned rule = 1; rule < ALERT_RULE_COUNT; rule++) {
        if (!firing(alerts, rule, now))
            continue;
        alert.firing |= 1U << rule;
        if (rules[rule].level > alert.level) { /* within a level, the first is the gravest */
            alert.rule = (ballast_alert_rule)rule;
            alert.level = rules[rule].level;
        }
    }
    return alert;
}
