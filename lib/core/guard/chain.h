/* One call's state: what is inside a ballast_call. */
#ifndef BALLAST_CORE_GUARD_CHAIN_H
#define BALLAST_CORE_GUARD_CHAIN_H

#include "core/guard/guard.h"

typedef enum chain_stage {
    STAGE_BACKOFF, /* waiting, with nothing held, to start on the gates */
    STAGE_HELD_UP, /* waiting, with nothing held, for the breaker or a pause */
    STAGE_CLAIM,   /* waiting to ask the quota again */
    STAGE_TOKEN,   /* waiting for a token that is already reserved */
    STAGE_ATTEMPT,
    STAGE_DONE,
} chain_stage;

/* What a call may hold, and must give back if its attempt is not made. */
enum {
    HOLDS_PERMIT = 1,
    HOLDS_TOKEN = 2,
    HOLDS_CLAIM = 4
};

typedef struct __attribute__((may_alias)) chain {
    ballast_attempt attempt; /* first, so that an attempt leads to its call */
    ballast_result result;

    ballast_guard *guard;
    ballast_cancel *cancel;
    ballast_fallback_fn *fallback;
    void *fallback_user;
    void *trace;
    uint32_t cost;

    chain_stage stage;
    unsigned holds;
    ballast_seat seat;
    bool has_failed; /* it has added to the breaker's streak */
    bool at_fault;   /* its last attempt counted against the dependency */
    bool excused;    /* its last attempt timed out through no fault of the dependency */
    ballast_time began, deadline, wake_at;
    /* When this attempt was first held up at each gate; BALLAST_OFF until it is. */
    ballast_time at_breaker_since, at_limiter_since;

    ballast_rules_copy settings;
    ballast_permit permit;
    union { /* an attempt's tokens come from the limiter or from the quota */
        ballast_reservation reservation;
        ballast_claim claim;
    };
    ballast_retry retry;
} chain;

static inline bool chain_cancelled(const chain *call)
{
    return cancel_requested(call->cancel) || cancel_requested(&call->guard->shutdown);
}

/* How much of the attempt's time so far the dependency has had. */
static inline ballast_time chain_time_given(const chain *call, ballast_time now)
{
    return time_sub(time_sub(now, call->attempt.started), call->attempt.lost);
}

#endif
