/*
 * Every metric of a guard, in the order of the Prometheus text. A row is one of:
 *
 * COUNTER(name, field, status, help)
 *     Counted with ballast_metrics_count(metrics, COUNTER_field), and read into that field of the
 *     snapshot.
 * READING(name, kind, labels, value, status, help)
 *     Worked out from `snapshot` and `policy`. With labels, which are in report/reading.c, `i` is
 *     the series.
 *
 * `status` is where the JSON status shows a metric that has no labels, or NULL. It is a key in
 * the object "totals", "window", "breaker" or "concurrency", as in "totals.retries".
 */
#ifndef BALLAST_CORE_METRICS_TABLE_H
#define BALLAST_CORE_METRICS_TABLE_H

/* clang-format off */
#define METRIC_TABLE(COUNTER, READING)                                                            \
    READING(ballast_calls_total, counter, by_outcome_and_reason,                                  \
            snapshot->calls_by[i / REASON_COUNT][i % REASON_COUNT], NULL,                         \
            "Calls, by how they ended.")                                                          \
    COUNTER(ballast_calls_reached_total, reached, NULL,                                           \
            "Calls that reached the dependency.")                                                 \
    COUNTER(ballast_call_errors_total, errors, NULL,                                              \
            "Calls that the dependency finally failed.")                                          \
    COUNTER(ballast_calls_recovered_total, recovered, NULL,                                       \
            "Successful calls that needed a retry.")                                              \
    READING(ballast_attempts_total, counter, by_verdict_and_cause,                                \
            snapshot->attempts_by[i / CAUSE_COUNT][i % CAUSE_COUNT], NULL,                        \
            "Attempts, retries included, by how they ended.")                                     \
    COUNTER(ballast_retries_total, retries, "totals.retries",                                     \
            "Attempts after a call's first.")                                                     \
    COUNTER(ballast_retries_refused_total, retries_refused, "totals.retries_refused",             \
            "Retries that the retry budget refused.")                                             \
    COUNTER(ballast_hedges_total, hedges, "totals.hedges",                                        \
            "Second attempts sent beside a slow first one.")                                      \
    COUNTER(ballast_hedges_won_total, hedges_won, "totals.hedges_won",                            \
            "Hedges that gave their call its answer.")                                            \
    COUNTER(ballast_hedges_refused_total, hedges_refused, "totals.hedges_refused",                \
            "Hedges that were due, but that the budget or a limit held back.")                    \
    READING(ballast_call_duration_seconds, histogram, by_bucket,                                  \
            histogram_series(&snapshot->call_latency, i), NULL,                                   \
            "Whole calls, with their waits and retries.")                                         \
    READING(ballast_attempt_duration_seconds, histogram, by_bucket,                               \
            histogram_series(&snapshot->attempt_latency, i), NULL,                                \
            "Single attempts.")                                                                   \
    READING(ballast_breaker_state, gauge, by_state, snapshot->breaker.state == i, NULL,           \
            "1 for the state that the breaker is in.")                                            \
    READING(ballast_breaker_forced, gauge, unlabelled,                                            \
            snapshot->breaker.force != BALLAST_FORCE_OFF, NULL,                                   \
            "1 while the breaker is held open or closed by hand.")                                \
    COUNTER(ballast_breaker_openings_total, breaker_openings, "breaker.openings",                 \
            "Times that the breaker has opened.")                                                 \
    READING(ballast_routes_open, gauge, unlabelled, snapshot->routes_open, NULL,                  \
            "Routes whose breaker is open or half-open.")                                         \
    COUNTER(ballast_route_openings_total, route_openings, NULL,                                   \
            "Times that the breaker of a route has opened.")                                      \
    COUNTER(ballast_route_refusals_total, route_refusals, NULL,                                   \
            "Calls that the breaker of a route has ended.")                                       \
    READING(ballast_paused, gauge, unlabelled, snapshot->paused_until > snapshot->time, NULL,     \
            "1 while a Retry-After holds every caller.")                                          \
    READING(ballast_concurrency_limit, gauge, unlabelled, limit_of(&snapshot->concurrency), NULL, \
            "The most attempts that may now be in flight.")                                       \
    READING(ballast_concurrency_adapting, gauge, unlabelled, snapshot->concurrency.adapting,      \
            NULL, "1 while the adaptive limit is engaged.")                                       \
    READING(ballast_attempts_in_flight, gauge, unlabelled, snapshot->concurrency.in_flight,       \
            "concurrency.in_flight", "Attempts that have begun and not ended.")                   \
    READING(ballast_queue_length, gauge, unlabelled, snapshot->concurrency.queued,                \
            "concurrency.queued", "Calls that are waiting for a slot.")                           \
    COUNTER(ballast_queue_waits_total, queue_waits, "concurrency.waits",                          \
            "Waits for a slot that have ended.")                                                  \
    READING(ballast_queue_wait_seconds_total, counter, unlabelled, snapshot->queue_seconds, NULL, \
            "The total length of those waits.")                                                   \
    READING(ballast_tenants, gauge, unlabelled, snapshot->tenants, NULL,                          \
            "Tenants that the guard remembers.")                                                  \
    COUNTER(ballast_tenant_refusals_total, tenant_refusals, "totals.tenant_refusals",             \
            "Calls that a tenant's limit ended.")                                                 \
    COUNTER(ballast_tenant_overflows_total, tenant_overflows, NULL,                               \
            "Calls whose tenant found no room under max_tenants.")                                \
    READING(ballast_observing, gauge, unlabelled, policy->observe, NULL,                          \
            "1 while the guard only observes, and protects nothing.")                             \
    READING(ballast_observed_total, counter, by_would, snapshot->would[i], NULL,                  \
            "What the guard would have done, had it not been observing.")                         \
    READING(ballast_injecting, gauge, unlabelled, policy_injects(policy), NULL,                   \
            "1 while the guard makes up faults.")                                                 \
    COUNTER(ballast_injected_failures_total, injected_failures, "totals.injected_failures",       \
            "Attempts that were failed on purpose, with nothing sent.")                           \
    COUNTER(ballast_injected_delays_total, injected_delays, "totals.injected_delays",             \
            "Attempts that were delayed on purpose.")                                             \
    READING(ballast_alert_level, gauge, unlabelled, snapshot->alert.level, NULL,                  \
            "0 for no alert, 1 for yellow, 2 for red.")                                           \
    READING(ballast_alert_firing, gauge, by_rule, snapshot->alert.firing >> i & 1, NULL,          \
            "1 for each alert rule that is firing.")                                              \
    READING(ballast_alert_threshold_ratio, gauge, by_rate_rule, alert_threshold(policy, i), NULL, \
            "The rate above which an alert rule fires.")                                          \
    READING(ballast_alert_min_calls, gauge, unlabelled, policy->window_min_calls, NULL,           \
            "The fewest calls from which a rate counts.")

/* Each endpoint of a guard has these: METRIC(name, kind, value, help), read from `endpoint`. */
#define ENDPOINT_METRIC_TABLE(METRIC)                                                             \
    METRIC(ballast_endpoint_healthy, gauge, endpoint->healthy,                                    \
           "0 while most attempts at the endpoint fail.")                                         \
    METRIC(ballast_endpoint_share_ratio, gauge, endpoint->share,                                  \
           "The endpoint's part of the recent attempts.")                                         \
    METRIC(ballast_endpoint_latency_seconds, gauge, (double)endpoint->latency / 1e9,              \
           "The typical time of the endpoint's recent successes.")                                \
    METRIC(ballast_endpoint_attempts_total, counter, endpoint->attempts,                          \
           "Attempts sent to the endpoint.")                                                      \
    METRIC(ballast_endpoint_failures_total, counter, endpoint->failures,                          \
           "Attempts that the endpoint failed or throttled.")
/* clang-format on */

#define SKIP_ROW(...)

#endif
