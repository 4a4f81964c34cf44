/* What a guard does, as it happens. No event holds a URL, a header or a body. */
#ifndef BALLAST_EVENT_H
#define BALLAST_EVENT_H

#include <ballast/metrics.h>

BALLAST_BEGIN_DECLS

typedef enum ballast_event_kind {
    BALLAST_EVENT_ATTEMPT_ENDED,
    BALLAST_EVENT_RETRY_SCHEDULED,
    BALLAST_EVENT_GAVE_UP, /* a call that made an attempt did not succeed */
    BALLAST_EVENT_REFUSED, /* a call ended before its first attempt */
    BALLAST_EVENT_FALLBACK_USED,
    BALLAST_EVENT_BREAKER_CHANGED,
    BALLAST_EVENT_CERTIFICATE_ERROR,
    BALLAST_EVENT_ALERT_CHANGED,
    BALLAST_EVENT_RELOADED,
    BALLAST_EVENT_LIMIT_CHANGED, /* the adaptive limit has been engaged, or released */
    BALLAST_EVENT_OBSERVED,      /* under `observe`: something that would have been done */
    BALLAST_EVENT_ROUTE_CHANGED, /* as BREAKER_CHANGED, for one route's breaker */
} ballast_event_kind;

/* Valid only during the callback. Fields that do not concern its kind are zero. */
typedef struct ballast_event {
    ballast_event_kind kind;
    uint32_t size;          /* of this struct, which grows; 0 says that it ends with `problem` */
    const char *dependency; /* NULL for RELOADED, which concerns a whole registry */
    ballast_time time;      /* on the guard's clock */

    /* Events of a call. */
    void *trace;             /* the caller's own pointer, from the call's options */
    uint32_t attempt;        /* attempts made so far */
    ballast_verdict verdict; /* of the last attempt, as are `cause` and `code` */
    ballast_cause cause;
    int code;
    ballast_reason reason; /* GAVE_UP, REFUSED, FALLBACK_USED */
    ballast_time duration; /* of the attempt, of the coming wait, or of the call that ended */

    ballast_breaker_change breaker; /* BREAKER_CHANGED, ROUTE_CHANGED */
    ballast_alert alert;            /* ALERT_CHANGED */
    /* RELOADED: why nothing changed. ALERT_CHANGED: a new fault of the quota store. Or NULL. */
    const char *problem;

    ballast_concurrency_status concurrency; /* LIMIT_CHANGED */
    ballast_time queued_for;                /* events of a call: its waits for slots so far */
    bool hedge; /* ATTEMPT_ENDED, CERTIFICATE_ERROR: it was a hedge, which `attempt` leaves out */

    ballast_scope scope; /* what `reason` concerns */
    const char *tenant;  /* events of a call: its tenant, if the guard keeps limits for it */

    /* ATTEMPT_ENDED: it had a made-up fault. Other events of a call: one of its attempts did. */
    bool injected;
    ballast_would would; /* OBSERVED, whose other fields are as they would have been */

    uint32_t route_id; /* ROUTE_CHANGED, and the events of a call that has a route */
    const char *route; /* ROUTE_CHANGED: its name, if calls have given one */
} ballast_event;

/*
 * Runs with no lock held, on whichever thread caused the event, so perhaps on several at once.
 * It may use the guard, but not free it.
 */
typedef void ballast_event_fn(const ballast_event *event, void *user);

/* A static string, such as "retry_scheduled". */
BALLAST_API const char *ballast_event_name(ballast_event_kind kind);

BALLAST_END_DECLS

#endif
