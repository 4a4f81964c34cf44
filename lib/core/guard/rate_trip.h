/* The optional rules that open a breaker on a rate: breaker_failure_rate, breaker_retry_rate. */
#ifndef BALLAST_CORE_GUARD_RATE_TRIP_H
#define BALLAST_CORE_GUARD_RATE_TRIP_H

#include <ballast/policy.h>

#include "core/base/tally.h"

/* Its owner initialises and destroys the tally. */
typedef struct ballast_rate_trip {
    ballast_tally tally;
    double failure_rate, retry_rate; /* these under the tally's lock */
    uint32_t min_calls;
} ballast_rate_trip;

/* An attempt that showed something about the dependency; throttled ones do not. */
typedef struct ballast_rate_sample {
    bool failed;
    bool first;       /* of its call */
    bool after_fault; /* a retry, and not one that throttling asked for */
} ballast_rate_sample;

void ballast_rate_trip_configure(ballast_rate_trip *rule, const ballast_policy *policy);
void ballast_rate_trip_clear(ballast_rate_trip *rule);

/* Each returns the rule that should now open the breaker, or BALLAST_TRIP_NONE. */
ballast_trip ballast_rate_trip_attempt(ballast_rate_trip *rule, ballast_rate_sample sample,
                                       ballast_time now);
ballast_trip ballast_rate_trip_retry_refused(ballast_rate_trip *rule, ballast_time now);

#endif
