/* One call's state: what is inside a ballast_call. */
#ifndef BALLAST_GUARD_CHAIN_H
#define BALLAST_GUARD_CHAIN_H

#include "guard/guard.h"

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
    HOLDS_CLAIM = 4,
    HOLDS_SLOT = 8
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
    unsigned slot_forks; /* the fork count when it took its slot */
    bool has_failed;     /* it has added to the breaker's streak */
    ballast_time began, deadline, callers_deadline, wake_at;
    /* When this attempt was first held up at each gate; BALLAST_OFF until it is. */
    ballast_time at_breaker_since, at_limiter_since;

    ballast_rules_copy settings;
    ballast_permit permit;
    ballast_reservation reservation;
    ballast_claim claim;
    ballast_retry retry;
} chain;

static inline bool chain_cancelled(const chain *call)
{
    return cancel_requested(call->cancel) || cancel_requested(&call->guard->shutdown);
}

#endif
