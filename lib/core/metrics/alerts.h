/* The alert rules. They keep no lock and read no clock. */
#ifndef BALLAST_CORE_METRICS_ALERTS_H
#define BALLAST_CORE_METRICS_ALERTS_H

#include <ballast/metrics.h>
#include <ballast/policy.h>

enum {
    ALERT_RULE_COUNT = BALLAST_RULE_ROUTE_OPEN + 1
};

typedef struct ballast_symptoms {
    double retry_rate, error_rate;
    bool breaker_open, route_open, quota_trouble, shedding;
} ballast_symptoms;

/* All zeros is a valid, quiet start. */
typedef struct ballast_alerts {
    bool retrying;
    ballast_time retrying_since;
    ballast_time fires_until[ALERT_RULE_COUNT];
} ballast_alerts;

void ballast_alerts_observe(ballast_alerts *alerts, const ballast_policy *policy,
                            const ballast_symptoms *symptoms, ballast_time now);

/* For a window that has been shortened: what no longer holds clears by then. */
void ballast_alerts_expire_by(ballast_alerts *alerts, ballast_time when);

ballast_alert ballast_alerts_read(const ballast_alerts *alerts, ballast_time now);

#endif
