#include "core/report/reading.h"

#include "core/guard/injector.h"

/*
 * The sets of labels. rate() cannot see the step by which a series first appears, so those that
 * anyone would alert on are there from the start. The rest would mostly be zeros for ever.
 */

static bool unlabelled(unsigned series, ballast_label labels[MAX_LABELS])
{
    (void)series, (void)labels;
    return true;
}

static bool by_outcome_and_reason(unsigned series, ballast_label labels[MAX_LABELS])
{
    ballast_outcome outcome = series / REASON_COUNT;
    ballast_reason reason = series % REASON_COUNT;
    labels[0] = (ballast_label){"outcome", ballast_outcome_name(outcome)};
    labels[1] = (ballast_label){"reason", ballast_reason_name(reason)};
    if (outcome == BALLAST_OK || reason == BALLAST_REASON_NONE)
        return outcome == BALLAST_OK && reason == BALLAST_REASON_NONE;
    return outcome == BALLAST_FAILED ||
           (reason != BALLAST_REASON_REJECTED && reason != BALLAST_REASON_LOCAL &&
            reason != BALLAST_REASON_CANCELLED);
}

static bool by_verdict_and_cause(unsigned series, ballast_label labels[MAX_LABELS])
{
#define CAUSE(name) (1U << BALLAST_CAUSE_##name)
    static const uint32_t usual_causes[VERDICT_COUNT] = {
        [BALLAST_SUCCESS] = CAUSE(NONE),
        [BALLAST_TRANSIENT] = CAUSE(OTHER) | CAUSE(DNS) | CAUSE(CONNECT) | CAUSE(TLS) |
                              CAUSE(TIMEOUT) | CAUSE(CONNECTION_LOST) | CAUSE(STATUS),
        [BALLAST_THROTTLED] = CAUSE(STATUS),
        [BALLAST_REJECTED] = CAUSE(STATUS),
        [BALLAST_BROKEN] = CAUSE(CERTIFICATE) | CAUSE(PROTOCOL),
        [BALLAST_LOCAL] = CAUSE(RESOURCES),
    };
#undef CAUSE
    ballast_verdict verdict = series / CAUSE_COUNT;
    ballast_cause cause = series % CAUSE_COUNT;
    labels[0] = (ballast_label){"verdict", ballast_verdict_name(verdict)};
    labels[1] = (ballast_label){"cause", ballast_cause_name(cause)};
    return usual_causes[verdict] & 1U << cause;
}

#define by_bucket NULL /* the format has its own way to label a histogram */

static bool by_state(unsigned state, ballast_label labels[MAX_LABELS])
{
    labels[0] = (ballast_label){"state", ballast_breaker_state_name(state)};
    return true;
}

static bool by_would(unsigned would, ballast_label labels[MAX_LABELS])
{
    labels[0] = (ballast_label){"would", ballast_would_name(would)};
    return false;
}

static bool by_rule(unsigned rule, ballast_label labels[MAX_LABELS])
{
    labels[0] = (ballast_label){"rule", ballast_alert_rule_name(rule)};
    return rule != BALLAST_RULE_NONE;
}

static bool by_rate_rule(unsigned rule, ballast_label labels[MAX_LABELS])
{
    by_rule(rule, labels);
    return rule >= BALLAST_RULE_ERROR_RATE && rule <= BALLAST_RULE_LASTING_RETRY_RATE;
}

/* Values that are too long for their rows. */

static double histogram_series(const ballast_latency *latency, unsigned series)
{
    if (series == HISTOGRAM_SUM)
        return latency->total_seconds;
    return (double)(series == HISTOGRAM_COUNT ? latency->count : latency->buckets[series]);
}

static double limit_of(const ballast_concurrency_status *status)
{
    return status->limit == BALLAST_COUNT_OFF ? BALLAST_RATE_OFF : status->limit;
}

static double alert_threshold(const ballast_policy *policy, unsigned rule)
{
    const double thresholds[ALERT_RULE_COUNT] = {
        [BALLAST_RULE_ERROR_RATE] = policy->alert_red_error_rate,
        [BALLAST_RULE_RETRY_RATE] = policy->alert_red_retry_rate,
        [BALLAST_RULE_LASTING_RETRY_RATE] = policy->alert_yellow_retry_rate,
    };
    return thresholds[rule];
}

/* clang-format off */
#define DESCRIBE(name, kind, labels, value, status, help) \
    {#name, #kind, status, help, labels, SERIES_##labels, offsetof(ballast_reading, name)},
#define DESCRIBE_COUNTER(name, field, status, help) \
    DESCRIBE(name, counter, unlabelled, field, status, help)
/* clang-format on */

const ballast_metric ballast_metric_table[] = {METRIC_TABLE(DESCRIBE_COUNTER, DESCRIBE){0}};

/* clang-format off */
#define ENDPOINT_VALUE(name, kind, value, help) \
    static double read_##name(const ballast_endpoint_status *endpoint) { return (double)(value); }
#define DESCRIBE_ENDPOINT(name, kind, value, help) {#name, #kind, help, read_##name},
/* clang-format on */

ENDPOINT_METRIC_TABLE(ENDPOINT_VALUE)

const endpoint_metric ballast_endpoint_metric_table[] = {
    ENDPOINT_METRIC_TABLE(DESCRIBE_ENDPOINT){0}};

#define READ_COUNTER(name, field, ...) reading->name[0] = (double)snapshot->field;
#define READ(name, kind, labels, value, ...)       \
    for (unsigned i = 0; i < SERIES_##labels; i++) \
        reading->name[i] = (double)(value);

void ballast_reading_take(ballast_reading *reading, ballast_guard *guard,
                          ballast_snapshot *snapshot)
{
    ballast_policy policy[1];
    ballast_guard_snapshot(guard, snapshot);
    ballast_guard_policy(guard, policy);
    reading->dependency = ballast_guard_name(guard);
    METRIC_TABLE(READ_COUNTER, READ) /* NOLINT(bugprone-integer-division): in indexes */
}
