/* How attempts and calls end. Each enum and its names come from one list, which only grows. */
#ifndef BALLAST_RESULT_H
#define BALLAST_RESULT_H

#include <ballast/base.h>

BALLAST_BEGIN_DECLS

/* How one attempt ended. */
#define BALLAST_VERDICTS(X)                                                         \
    X(BALLAST_SUCCESS, "success")                                                   \
    X(BALLAST_TRANSIENT, "transient") /* a fault that may pass: retried */          \
    X(BALLAST_THROTTLED, "throttled") /* "try again", and no fault: retried */      \
    X(BALLAST_REJECTED, "rejected")   /* a healthy dependency said no */            \
    X(BALLAST_BROKEN, "broken")       /* a fault that trying again will not mend */ \
    X(BALLAST_LOCAL, "local")         /* this program's trouble, not the dependency's */

/* How a call ended. */
#define BALLAST_OUTCOMES(X)                                   \
    X(BALLAST_OK, "ok")                                       \
    X(BALLAST_DEGRADED, "degraded") /* a fallback answered */ \
    X(BALLAST_FAILED, "failed")

/* Why a call was not ok. */
#define BALLAST_REASONS(X)                                   \
    X(BALLAST_REASON_NONE, "none")                           \
    X(BALLAST_REASON_REJECTED, "rejected")                   \
    X(BALLAST_REASON_BROKEN, "broken")                       \
    X(BALLAST_REASON_LOCAL, "local")                         \
    X(BALLAST_REASON_CANCELLED, "cancelled")                 \
    X(BALLAST_REASON_BREAKER_OPEN, "breaker_open")           \
    X(BALLAST_REASON_RATE_LIMITED, "rate_limited")           \
    X(BALLAST_REASON_TOO_BUSY, "too_busy")                   \
    X(BALLAST_REASON_NOT_REPEATABLE, "not_repeatable")       \
    X(BALLAST_REASON_RETRIES_EXHAUSTED, "retries_exhausted") \
    X(BALLAST_REASON_DEADLINE, "deadline")                   \
    X(BALLAST_REASON_RETRY_BUDGET, "retry_budget")           \
    X(BALLAST_REASON_TOLD_NOT_TO_RETRY, "told_not_to_retry")

/* What went wrong with an attempt. */
#define BALLAST_CAUSES(X)                                                              \
    X(BALLAST_CAUSE_NONE, "none")                                                      \
    X(BALLAST_CAUSE_OTHER, "other")                                                    \
    X(BALLAST_CAUSE_DNS, "dns")                                                        \
    X(BALLAST_CAUSE_CONNECT, "connect")                                                \
    X(BALLAST_CAUSE_TLS, "tls")                                                        \
    X(BALLAST_CAUSE_CERTIFICATE, "certificate")                                        \
    X(BALLAST_CAUSE_TIMEOUT, "timeout")                                                \
    X(BALLAST_CAUSE_CONNECTION_LOST, "connection_lost")                                \
    X(BALLAST_CAUSE_STATUS, "status") /* the dependency answered with an error code */ \
    X(BALLAST_CAUSE_PROTOCOL, "protocol")                                              \
    X(BALLAST_CAUSE_REDIRECT, "redirect")                                              \
    X(BALLAST_CAUSE_TOO_LARGE, "too_large")                                            \
    X(BALLAST_CAUSE_INVALID, "invalid")     /* the request cannot be sent */           \
    X(BALLAST_CAUSE_RESOURCES, "resources") /* out of memory or descriptors */         \
    X(BALLAST_CAUSE_IO, "io")               /* a local file, reader or sink failed */  \
    X(BALLAST_CAUSE_CANCELLED, "cancelled")                                            \
    X(BALLAST_CAUSE_INJECTED, "injected") /* made up, as inject_failure_rate asks */

/* Whose breaker or limit refused a call. */
#define BALLAST_SCOPES(X)                                                   \
    X(BALLAST_SCOPE_DEPENDENCY, "dependency") /* also if none refused it */ \
    X(BALLAST_SCOPE_ROUTE, "route")                                         \
    X(BALLAST_SCOPE_TENANT, "tenant")

#define BALLAST_ENUMERATOR(constant, name) constant,
typedef enum ballast_verdict {
    BALLAST_VERDICTS(BALLAST_ENUMERATOR)
} ballast_verdict;
typedef enum ballast_outcome {
    BALLAST_OUTCOMES(BALLAST_ENUMERATOR)
} ballast_outcome;
typedef enum ballast_reason {
    BALLAST_REASONS(BALLAST_ENUMERATOR)
} ballast_reason;
typedef enum ballast_cause {
    BALLAST_CAUSES(BALLAST_ENUMERATOR)
} ballast_cause;
typedef enum ballast_scope {
    BALLAST_SCOPES(BALLAST_ENUMERATOR)
} ballast_scope;

typedef struct ballast_result {
    ballast_outcome outcome;
    ballast_reason reason; /* a degraded call keeps the reason that it failed for */
    uint32_t attempts;
    /* The last attempt. With none: BALLAST_LOCAL, no cause unless the fault was local, and 0. */
    ballast_verdict verdict;
    ballast_cause cause;
    int code;
    ballast_time elapsed;     /* up to the fallback, which is not counted */
    ballast_time retry_after; /* how long until trying again makes sense; 0 if not known */
    ballast_time queued_for;  /* how long its attempts waited for slots */
    ballast_scope scope;      /* what `reason` concerns */
    bool injected;            /* one of its attempts had a made-up failure or delay */
    uint64_t reserved[1];
} ballast_result;

/* Static strings, as they appear in JSON and metrics. A value out of range gives "unknown". */
BALLAST_API const char *ballast_verdict_name(ballast_verdict verdict);
BALLAST_API const char *ballast_outcome_name(ballast_outcome outcome);
BALLAST_API const char *ballast_reason_name(ballast_reason reason);
BALLAST_API const char *ballast_cause_name(ballast_cause cause);
BALLAST_API const char *ballast_scope_name(ballast_scope scope);

BALLAST_END_DECLS

#endif
