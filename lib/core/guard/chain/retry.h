/* The retry. Its answer to a failed attempt is to wait for the next, or to refuse one. */
#ifndef BALLAST_CORE_GUARD_CHAIN_RETRY_H
#define BALLAST_CORE_GUARD_CHAIN_RETRY_H

#include "core/guard/chain/attempt.h"
#include "core/guard/chain/gates.h"

static ballast_time wait_asked_by(const attempt_state *failed)
{
    bool may_pass = failed->verdict == BALLAST_TRANSIENT || failed->verdict == BALLAST_THROTTLED;
    return may_pass ? failed->public.retry_after : 0;
}

static void pause_everyone(const call_state *call, const attempt_state *failed, ballast_time now)
{
    ballast_time length = time_min(wait_asked_by(failed), call_waits(call).rate_pause_max);
    if (length == 0 || (failed->verdict == BALLAST_TRANSIENT && ballast_route_at_fault(failed)))
        return;
    ballast_guard_pause(call->guard, time_add(now, length));
    ballast_quota *quota = atomic_load(&call->guard->quota);
    if (quota)
        quota->paused(quota, time_add(now, length), now);
}

static void count_failed_attempt(call_state *call, const attempt_state *failed, ballast_time now)
{
    count_attempt(call, failed, now);
    pause_everyone(call, failed, now);
}

/* Why no retry could mend this failure, or NONE if one might. */
static ballast_reason final_reason(const call_state *call, const attempt_state *failed,
                                   ballast_time now)
{
    if (failed->verdict == BALLAST_REJECTED)
        return BALLAST_REASON_REJECTED;
    if (call_cancelled(call) || failed->cause == BALLAST_CAUSE_CANCELLED)
        return BALLAST_REASON_CANCELLED;
    if (failed->verdict == BALLAST_BROKEN &&
        (keeps_endpoint(failed) || !ballast_blame_only_endpoint(failed)))
        return BALLAST_REASON_BROKEN;
    if (failed->verdict == BALLAST_LOCAL)
        return BALLAST_REASON_LOCAL;
    if (!failed->public.repeatable)
        return BALLAST_REASON_NOT_REPEATABLE;
    if (call->uses & USES_SHADOW && !failed->public.final)
        return now < call->deadline ? BALLAST_REASON_RETRIES_EXHAUSTED : BALLAST_REASON_DEADLINE;
    return failed->public.final ? BALLAST_REASON_TOLD_NOT_TO_RETRY : BALLAST_REASON_NONE;
}

/*
 * An attempt that found no server put no load on one, so moving on from it uses up no retry. That
 * ends when every endpoint has failed. The count is for those that other calls keep finding well.
 */
static bool fails_over_for_free(const call_state *call, const attempt_state *failed)
{
    return call->outage != BALLAST_OUTAGE_TOTAL && !keeps_endpoint(failed) &&
           call->result.attempts < BALLAST_MAX_ENDPOINTS &&
           (failed->cause == BALLAST_CAUSE_CONNECT || failed->cause == BALLAST_CAUSE_DNS);
}

/* A backoff lets a server recover. Another endpoint needs none, unless the server asked for it. */
static bool fails_over_at_once(const call_state *call, const attempt_state *failed)
{
    return call->outage != BALLAST_OUTAGE_TOTAL && !keeps_endpoint(failed) &&
           (!failed->is_retry || fails_over_for_free(call, failed)) &&
           failed->verdict != BALLAST_THROTTLED && failed->public.retry_after == 0;
}

/* After an attempt that advanced, the wait is that of a first retry, however many came before. */
static ballast_retry_answer plan_retry(call_state *call, const attempt_state *failed,
                                       ballast_time *wait, ballast_time now)
{
    ballast_backoff backoff = call_waits(call).backoff;
    retry_history none = {0};
    if (!failed->is_retry)
        call->history = none;
    if (fails_over_at_once(call, failed) && backoff.max_retries > 0)
        return now < call->deadline ? BALLAST_RETRY_GRANTED : BALLAST_RETRY_PAST_DEADLINE;
    if (failed->public.advanced)
        backoff.max_retries = BALLAST_COUNT_OFF;
    return ballast_retrier_plan(&call->guard->retrier, &backoff,
                                failed->public.advanced ? &none : &call->history,
                                time_sub(call->deadline, now), failed->public.retry_after, wait);
}

static bool pay_for_retry(call_state *call, const attempt_state *failed, ballast_time now)
{
    if (failed->public.advanced || fails_over_for_free(call, failed))
        return true;
    call->history.retries++;
    /* A broken route leaves half of the budget to the others. */
    double part = ballast_route_at_fault(failed) ? 0.5 : 1;
    /* The budget is for the dependency's faults, but even an excused call must end. */
    if (call->excused ||
        (call->outage == BALLAST_OUTAGE_ISOLATED && fails_over_at_once(call, failed)))
        return true;
    if (call->uses & USES_TENANT)
        call->from_tenant.retry = true;
    return ballast_retrier_spend(&call->guard->retrier, part, now);
}

static answer retry(call_state *call, const attempt_state *failed, ballast_time now)
{
    static const ballast_reason reasons[] = {
        [BALLAST_RETRY_GRANTED] = BALLAST_REASON_NONE,
        [BALLAST_RETRY_EXHAUSTED] = BALLAST_REASON_RETRIES_EXHAUSTED,
        [BALLAST_RETRY_TOLD_TO_WAIT] = BALLAST_REASON_RATE_LIMITED,
        [BALLAST_RETRY_PAST_DEADLINE] = BALLAST_REASON_DEADLINE,
    };
    ballast_time asked = failed->public.retry_after;
    ballast_time wait = 0;
    ballast_reason reason = final_reason(call, failed, now);
    if (reason == BALLAST_REASON_NONE)
        reason = reasons[plan_retry(call, failed, &wait, now)];
    if (reason != BALLAST_REASON_NONE)
        return refuse(reason, asked);

    /* Sleeping only to be refused would hold the caller, and the budget, for nothing. */
    ballast_time wake_at = now + wait;
    ballast_time open_until = ballast_breaker_open_until(&call->guard->breaker);
    bool forced = open_until == BALLAST_OFF;
    if (forced && call_waits(call).breaker_max_wait == 0)
        return refuse(BALLAST_REASON_BREAKER_OPEN, asked);
    if (!forced && open_until > latest_permit(call, wake_at))
        return refuse(BALLAST_REASON_BREAKER_OPEN, time_sub(open_until, now));
    open_until = call->uses & USES_ROUTE ? ballast_route_open_until(call) : 0;
    if (open_until > latest_permit(call, wake_at)) {
        ballast_route_refused(call);
        return refuse(BALLAST_REASON_BREAKER_OPEN, time_sub(open_until, now));
    }

    if (!pay_for_retry(call, failed, now)) {
        ballast_metrics_count(guard_metrics(call->guard, now), COUNTER_retries_refused);
        ballast_blame_retry_refused(failed, now);
        return refuse(BALLAST_REASON_RETRY_BUDGET, asked);
    }
    emit(call, BALLAST_EVENT_RETRY_SCHEDULED, wait, now);
    call->stays = keeps_endpoint(failed);
    if (call->stays) /* it may have been the hedge */
        call->attempt.public.endpoint_id = failed->public.endpoint_id;
    prepare_attempt(call, &call->attempt, true);
    return wait_until(wake_at);
}

#endif
