/* What the program may ask of an attempt in flight, and what a quota may of its claim. */
#include "core/guard/routes.h"

bool ballast_attempt_cancelled(const ballast_attempt *attempt)
{
    return call_cancelled(((const attempt_state *)attempt)->call);
}

void ballast_attempt_sending(const ballast_attempt *attempt, const ballast_outgoing *request)
{
    const call_state *call = ((const attempt_state *)attempt)->call;
    if (call->uses & USES_OBSERVERS)
        ballast_observers_attempt_sending(call->observers, attempt, request);
}

ballast_call *ballast_attempt_call(ballast_attempt *attempt)
{
    return (ballast_call *)((attempt_state *)attempt)->call;
}

/* A hedge may be turned down for being a repeat, so only the first attempt's "no" is an answer. */
bool ballast_attempt_wins(const ballast_attempt *attempt, ballast_verdict verdict)
{
    return verdict == BALLAST_SUCCESS || (verdict == BALLAST_REJECTED && !attempt->hedge);
}

ballast_time ballast_attempt_extend(ballast_attempt *attempt, ballast_time more, ballast_time now)
{
    attempt_state *self = (attempt_state *)attempt;
    ballast_breaker *breaker = &self->call->guard->breaker;
    if (self->call->step != BALLAST_STEP_ATTEMPT)
        return 0;
    if (self->call->uses & USES_SHADOW && self->call->shadow)
        ballast_shadow_progress(self->call->shadow, now);
    more = time_min(more, time_sub(self->call->deadline, attempt->deadline));
    attempt->deadline += more;

    /* A probe that is being served has its answer, and the others need not wait for its end. */
    ballast_time expiry = time_add(attempt->deadline, REPORT_GRACE);
    if (ballast_breaker_keep_slot(breaker, &self->permit, now, expiry) && attempt->advanced)
        ballast_breaker_report(breaker, &self->permit, BALLAST_HEALTH_GOOD, now);
    if (self->call->uses & USES_ROUTE && self->call->route.ticket &&
        ballast_route_keep_slot(self->call, now, expiry) && attempt->advanced)
        ballast_route_end_probe(self->call, BALLAST_HEALTH_GOOD, now);
    return more;
}

void ballast_claim_wake(ballast_claim *claim)
{
    const call_state *call = CONTAINER_OF(claim, attempt_state, claim)->call;
    if (call->wake)
        call->wake(call->wake_user);
}
