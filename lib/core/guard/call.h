/* What is inside a ballast_call: the state of the call, and that of an attempt at it. */
#ifndef BALLAST_CORE_GUARD_CALL_H
#define BALLAST_CORE_GUARD_CALL_H

#include "core/guard/guard.h"

/* A probe that times out reports just after its deadline, and must still hold its slot then. */
#define REPORT_GRACE (10 * BALLAST_MILLISECOND)

/* What an attempt may have from the gates, and must give back if it is not made. */
enum {
    HOLDS_PERMIT = 1,         /* the breaker's */
    HOLDS_TOKEN = 2,          /* the limiter's */
    HOLDS_GRANT = 4,          /* the quota's tokens */
    HOLDS_PENDING = 8,        /* a claim that the quota has yet to answer */
    HOLDS_PLACE = 16,         /* in the queue for slots, and then nothing else */
    HOLDS_SLOT = 32,          /* that the queue has given it */
    HOLDS_ROUTE = 64,         /* the turn to probe its route */
    HOLDS_TENANT_PLACE = 128, /* in its tenant's queue for slots, and then nothing shared */

    /* An attempt with one of these waits for news, and not only for time to pass. */
    HOLDS_WAKEABLE = HOLDS_PENDING | HOLDS_PLACE | HOLDS_TENANT_PLACE,
};

/* How far hedging has got. It concerns only a call's first attempt. */
typedef enum hedging_stage {
    HEDGING_NONE,
    HEDGING_PLANNED,
    HEDGING_REFUSED,
    HEDGING_BOTH, /* are in flight */
    HEDGING_FIRST_LEFT,
    HEDGING_HEDGE_LEFT,
} hedging_stage;

/* One attempt, from the first gate to its verdict. It need not be stored inside its call. */
typedef struct __attribute__((may_alias)) attempt_state {
    ballast_attempt public; /* first, so that the program's pointer leads here */
    struct call_state *call;

    /* When it was first held up at each gate; BALLAST_OFF until it is. */
    ballast_time at_breaker_since, at_limiter_since;
    ballast_permit permit;
    union { /* its tokens come from the limiter or from the quota, and it queues without any */
        ballast_reservation reservation;
        ballast_claim claim;
        struct {
            queue_place place;
            ballast_time since;
        } queued;
        injected_fault fault;   /* from its start to its end, if it is `injected` */
        struct {                /* once it has ended */
            uint8_t verdict;    /* a ballast_verdict */
            uint8_t cause;      /* a ballast_cause */
            ballast_time ended; /* only if the other of a hedged pair runs on */
        };
    };
    in_flight_entry in_flight;
    uint8_t holds;
    bool is_retry, is_hedge, injected;
} attempt_state;

typedef struct call_route {
    uint32_t id, family; /* the family is the one of its key's two that it goes by */
    uint64_t ticket;     /* while it is a probe of its route or family, and otherwise 0 */
    uint32_t refused_by; /* which of the two, once it has been refused */
    bool has_failed;     /* it has added to the route's streak */
    uint8_t target;      /* its bit in the entry's `targets`, counted from 1; 0 for none */
} call_route;

typedef struct __attribute__((may_alias)) call_state {
    attempt_state attempt;
    ballast_result result;

    ballast_guard *guard;
    ballast_balancer *balancer;
    ballast_cancel *cancel;
    ballast_fallback_fn *fallback;
    void *fallback_user;
    void *trace;
    void (*wake)(void *user);
    void *wake_user;
    uint32_t cost;

    int8_t priority;
    uint8_t step;    /* a ballast_step */
    bool has_failed; /* it has added to the breaker's streak */
    bool at_fault;   /* its last attempt counted against the dependency */
    bool excused;    /* its last attempt timed out through no fault of the dependency */
    uint8_t outage;  /* a ballast_outage, as its last attempt found it */
    bool stays;      /* its retry goes to the endpoint of its last attempt */
    uint8_t hedging; /* a hedging_stage */
    bool held_back;  /* its attempt has begun, and is waiting out an injected fault */
    uint8_t uses;    /* USES_ bits. The state of a feature is written only if the call uses it. */
    ballast_time began, deadline;
    union { /* a call does not wait while an attempt is in flight */
        ballast_time wake_at;
        attempt_state *hedge; /* from HEDGING_BOTH on */
    };

    ballast_rules rules;
    retry_history history; /* from its first failure on */

    call_observers *observers;
    tenant_state *tenant;
    tenant_hold from_tenant;
    shadow_call *shadow; /* NULL if there was no memory for one */
    call_route route;
} call_state;

static inline ballast_waits call_waits(const call_state *call)
{
    return ballast_rules_waits(&call->guard->rules, &call->rules);
}

static inline bool call_cancelled(const call_state *call)
{
    return cancel_requested(call->cancel) || cancel_requested(&call->guard->shutdown);
}

static inline ballast_time attempt_deadline(const call_state *call, ballast_time start)
{
    return time_min(call->deadline, time_add(start, call->rules.attempt_timeout));
}

static inline ballast_time longest_attempt(const call_state *call)
{
    return time_min(call->rules.attempt_timeout, call->rules.total_timeout);
}

static inline bool cause_is_connecting(ballast_cause cause)
{
    return cause == BALLAST_CAUSE_DNS || cause == BALLAST_CAUSE_CONNECT ||
           cause == BALLAST_CAUSE_TLS;
}

/* For one that has ended. A "no" is an answer too. */
static inline bool attempt_answered(const attempt_state *attempt)
{
    return attempt->verdict == BALLAST_SUCCESS || attempt->verdict == BALLAST_REJECTED;
}

/* How much of the attempt's time so far the dependency has had. */
static inline ballast_time attempt_time_given(const attempt_state *attempt, ballast_time now)
{
    return time_sub(time_sub(now, attempt->public.started), attempt->public.lost);
}

/* How long the dependency took to answer, or to begin to. */
static inline ballast_time attempt_latency(const attempt_state *attempt, ballast_time now)
{
    return attempt->public.latency ? attempt->public.latency : attempt_time_given(attempt, now);
}

#endif
