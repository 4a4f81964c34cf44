/* Where an answer leads: to an attempt, to a wait, or to the end of the call and its fallback. */
#ifndef BALLAST_CORE_GUARD_CHAIN_OUTCOME_H
#define BALLAST_CORE_GUARD_CHAIN_OUTCOME_H

#include "core/guard/chain/attempt.h"
#include "core/guard/chain/holds.h"

static HOT void close_call(call_state *call, uint8_t uses)
{
    if (uses & USES_OBSERVERS)
        ballast_observers_call_ended(call->observers, &call->result);
    if (uses & USES_TENANT)
        ballast_tenants_leave(call->guard->tenants, call->tenant);
}

static HOT void write_success(call_state *call, ballast_time now)
{
    call->result.outcome = BALLAST_OK;
    call->result.elapsed = time_sub(now, call->began);
}

/* After write_success(), and the end of the attempt. */
static HOT void succeed(call_state *call, const attempt_state *attempt, uint8_t uses,
                        ballast_time now)
{
    ballast_baseline *baseline = &call->guard->baseline;
    call->step = BALLAST_STEP_DONE;
    if (UNLIKELY(baseline_wants_sample(baseline, now)))
        ballast_baseline_sample(baseline, attempt_time_given(attempt, now), now);
    count_success(call, attempt, now);
    close_call(call, uses);
}

static bool may_fall_back(ballast_reason reason)
{
    return reason != BALLAST_REASON_REJECTED && reason != BALLAST_REASON_LOCAL &&
           reason != BALLAST_REASON_CANCELLED;
}

static void fail(call_state *call, answer refusal, ballast_time now)
{
    ballast_result *result = &call->result;
    give_back_to_tenant(&call->attempt);
    if (call->attempt.holds)
        give_back(&call->attempt, now);
    call->step = BALLAST_STEP_DONE;
    result->reason = refusal.reason;
    result->retry_after = refusal.time;
    result->elapsed = time_sub(now, call->began);
    emit(call, result->attempts ? BALLAST_EVENT_GAVE_UP : BALLAST_EVENT_REFUSED, result->elapsed,
         now);

    if (call->fallback && may_fall_back(result->reason) &&
        call->fallback(result, call->fallback_user)) {
        result->outcome = BALLAST_DEGRADED;
        emit(call, BALLAST_EVENT_FALLBACK_USED, result->elapsed, now);
    }
    count_failure(call, now);
    close_call(call, call->uses);
}

/* Turns an answer into the driver's next step. Every call that fails does so here. */
static HOT ballast_step follow(call_state *call, answer given, uint8_t uses, ballast_time now)
{
    if (LIKELY(given.kind == PASS)) {
        start_attempt(call, &call->attempt, call->result.attempts + 1, uses, now);
        if (uses & USES_INJECTOR && hold_back(call, now))
            return call->step = BALLAST_STEP_WAIT;
        return call->step = BALLAST_STEP_ATTEMPT;
    }
    if (given.kind == WAIT) {
        call->wake_at = given.time;
        return call->step = BALLAST_STEP_WAIT;
    }
    fail(call, given, now);
    return BALLAST_STEP_DONE;
}

#endif
