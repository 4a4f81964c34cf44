/* What one endpoint's attempts have shown of it, and the weight that this earns it. */
#ifndef BALLAST_CORE_BALANCE_SCORE_H
#define BALLAST_CORE_BALANCE_SCORE_H

#include <ballast/balance.h>

/* All zeros is an endpoint of which nothing is known. */
typedef struct endpoint_score {
    double failure_rate, latency; /* averages, as of `updated`; no latency is 0 */
    ballast_time updated, last_success, last_latency;
    ballast_time silent_since; /* while it has attempts in flight */
    uint32_t in_flight;
    bool failing; /* its last attempt failed */
} endpoint_score;

void ballast_score_begin(endpoint_score *score, ballast_time now);

/* `fastest`, here and below, is the lowest latency of any endpoint, or 0 if none has one. */
void ballast_score_end(endpoint_score *score, ballast_endpoint_sign sign, ballast_time latency,
                       double fastest, ballast_time now);

double ballast_score_failure_rate(const endpoint_score *score, ballast_time now);
bool ballast_score_down(const endpoint_score *score, ballast_time now);

/* Over 0. It has a meaning only beside another endpoint's. */
double ballast_score_weight(const endpoint_score *score, double fastest, ballast_time now);

#endif
