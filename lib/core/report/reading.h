/* The value of each metric of one guard at one moment, and what the reports call them. */
#ifndef BALLAST_CORE_REPORT_READING_H
#define BALLAST_CORE_REPORT_READING_H

#include <ballast/guard.h>

#include "core/metrics/alerts.h"
#include "core/metrics/names.h"
#include "core/metrics/table.h"
#include "core/report/endpoint_list.h"

enum {
    MAX_LABELS = 2,
    HISTOGRAM_COUNT = BALLAST_LATENCY_BUCKETS, /* these two series follow the buckets */
    HISTOGRAM_SUM,
};

/* How many series each set of labels makes. */
enum {
    SERIES_unlabelled = 1,
    SERIES_by_outcome_and_reason = OUTCOME_COUNT * REASON_COUNT,
    SERIES_by_verdict_and_cause = VERDICT_COUNT * CAUSE_COUNT,
    SERIES_by_bucket = HISTOGRAM_SUM + 1,
    SERIES_by_state = BALLAST_BREAKER_HALF_OPEN + 1,
    SERIES_by_would = BALLAST_WOULD_KINDS,
    SERIES_by_rule = ALERT_RULE_COUNT,
    SERIES_by_rate_rule = ALERT_RULE_COUNT,
};

#define COUNTER_VALUE(name, ...) double name[1];
#define READING_VALUES(name, kind, labels, ...) double name[SERIES_##labels];
typedef struct ballast_reading {
    const char *dependency;
    endpoint_list endpoints; /* for a report to fill in */
    METRIC_TABLE(COUNTER_VALUE, READING_VALUES)
} ballast_reading;

typedef struct ballast_label {
    const char *key, *value;
} ballast_label;

typedef struct ballast_metric {
    const char *name, *kind, *status, *help;
    /* Fills in a series' labels. False if the series is left out while it is 0. */
    bool (*labels)(unsigned series, ballast_label labels[MAX_LABELS]);
    unsigned series;
    size_t offset; /* in a reading */
} ballast_metric;

/* It ends with a row that has no name. */
extern const ballast_metric ballast_metric_table[];

/* A metric with a series for each endpoint. Its row is in core/metrics/table.h too. */
typedef struct endpoint_metric {
    const char *name, *kind, *help;
    double (*value)(const ballast_endpoint_status *endpoint);
} endpoint_metric;

/* It ends with a row that has no name. */
extern const endpoint_metric ballast_endpoint_metric_table[];

/* Also fills in `snapshot`, with the one that the values are from. */
void ballast_reading_take(ballast_reading *reading, ballast_guard *guard,
                          ballast_snapshot *snapshot);

static inline const double *ballast_reading_values(const ballast_reading *reading,
                                                   const ballast_metric *metric)
{
    return (const double *)((const char *)reading + metric->offset);
}

#endif
