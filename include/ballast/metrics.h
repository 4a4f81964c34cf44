/* What a guard has counted. Read it with ballast_guard_snapshot(). */
#ifndef BALLAST_METRICS_H
#define BALLAST_METRICS_H

#include <ballast/breaker.h>
#include <ballast/concurrency.h>
#include <ballast/result.h>

BALLAST_BEGIN_DECLS

typedef enum ballast_alert_level {
    BALLAST_ALERT_NONE,
    BALLAST_ALERT_YELLOW,
    BALLAST_ALERT_RED,
} ballast_alert_level;

typedef enum ballast_alert_rule {
    BALLAST_RULE_NONE,
    BALLAST_RULE_BREAKER_OPEN,       /* red */
    BALLAST_RULE_ERROR_RATE,         /* red */
    BALLAST_RULE_RETRY_RATE,         /* red */
    BALLAST_RULE_LASTING_RETRY_RATE, /* yellow */
    BALLAST_RULE_QUOTA_STORE,        /* yellow: the shared quota cannot be reached */
    BALLAST_RULE_OVERLOAD,           /* yellow: the adaptive limit is turning calls away */
    BALLAST_RULE_ROUTE_OPEN,         /* yellow: a route is cut off, while others work */
} ballast_alert_rule;

typedef struct ballast_alert {
    ballast_alert_level level;
    ballast_alert_rule rule; /* the gravest rule that is firing */
    uint32_t firing;         /* bit (1 << rule) for each of them */
} ballast_alert;

/* What a guard under `observe` would have done, had it been enforcing its settings. */
typedef enum ballast_would {
    BALLAST_WOULD_REFUSE_BREAKER, /* end a call as `breaker_open` */
    BALLAST_WOULD_REFUSE_RATE,    /* as `rate_limited` */
    BALLAST_WOULD_REFUSE_BUSY,    /* as `too_busy` */
    BALLAST_WOULD_DELAY,          /* hold a call before its first attempt */
    BALLAST_WOULD_CUT_SHORT,      /* end a call's first attempt at `attempt_timeout` */
    BALLAST_WOULD_RETRY,
    BALLAST_WOULD_DEGRADE, /* turn to a call's fallback */
    BALLAST_WOULD_OPEN,    /* open a breaker */
} ballast_would;

#define BALLAST_WOULD_KINDS 8

#define BALLAST_LATENCY_BUCKETS 18

typedef struct ballast_latency {
    /* Since the guard was made. Bucket i counts all that took at most ballast_latency_bound(i). */
    uint64_t count;
    double total_seconds;
    uint64_t buckets[BALLAST_LATENCY_BUCKETS];
    /* Over the last one to two windows; within 5% from 1 us to 2 hours; 0 with no traffic. */
    ballast_time p50, p99, p999;
    uint64_t reserved[5];
} ballast_latency;

typedef struct ballast_snapshot {
    ballast_time time; /* on the guard's clock */

    /* Since the guard was made. Calls and attempts are counted when they end. */
    uint64_t calls, ok, degraded, failed;
    uint64_t attempts;
    uint64_t retries;
    uint64_t retries_refused; /* by the retry budget */
    uint64_t recovered;       /* ok calls that needed a retry */
    uint64_t reached;         /* calls that reached the dependency */
    uint64_t errors;          /* those of them that it finally failed */
    uint64_t breaker_openings;
    uint64_t calls_by[4][20];    /* [outcome][reason] */
    uint64_t attempts_by[8][24]; /* [verdict][cause] */

    /* Over `window`. The rates are 0 while `window_calls` is under `window_min_calls`. */
    uint64_t window_calls;
    double retry_rate, recovered_rate, error_rate;

    ballast_latency call_latency, attempt_latency;
    ballast_alert alert;
    ballast_breaker_status breaker;
    ballast_time paused_until; /* in the past unless a Retry-After is holding every caller */

    /* The last attempt that the dependency failed; the cause is NONE if there has been none. */
    ballast_cause last_failure_cause;
    int last_failure_code;
    ballast_time last_failure_time;

    ballast_concurrency_status concurrency;
    uint64_t queue_waits; /* waits for a slot that have ended, since the guard was made */
    double queue_seconds; /* their total length */

    /* Since the guard was made. A hedge is counted when it is sent, and is not a retry. */
    uint64_t hedges, hedges_won;
    uint64_t hedges_refused; /* they were due, but the budget or a gate held them back */

    uint64_t tenants;          /* that the guard remembers now */
    uint64_t tenant_refusals;  /* calls that a tenant's limit has ended, since the guard was made */
    uint64_t tenant_overflows; /* those of them whose tenant found no room under `max_tenants` */

    /* Since the guard was made. */
    uint64_t injected_failures, injected_delays;
    uint64_t would[BALLAST_WOULD_KINDS];

    uint64_t routes_open;    /* as ballast_guard_open_routes() counts them */
    uint64_t route_openings; /* since the guard was made */
    uint64_t route_refusals; /* calls that a route's breaker has ended, since the guard was made */

    uint64_t reserved[7];
} ballast_snapshot;

/* BALLAST_OFF from BALLAST_LATENCY_BUCKETS on. */
BALLAST_API ballast_time ballast_latency_bound(size_t bucket);

/* Static strings, such as "red" and "error_rate". */
BALLAST_API const char *ballast_alert_level_name(ballast_alert_level level);
BALLAST_API const char *ballast_alert_rule_name(ballast_alert_rule rule);
BALLAST_API const char *ballast_would_name(ballast_would would);

BALLAST_END_DECLS

#endif
