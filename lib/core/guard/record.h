/* What a call tells the event callback, the observers and the metrics. It decides nothing. */
#ifndef BALLAST_CORE_GUARD_RECORD_H
#define BALLAST_CORE_GUARD_RECORD_H

#include "core/guard/call.h"

static inline uint32_t event_route(const call_state *call)
{
    if (call->result.scope == BALLAST_SCOPE_ROUTE)
        return call->route.refused_by;
    return call->uses & USES_ROUTE ? call->route.id : 0;
}

static inline ballast_event call_event(const call_state *call, ballast_event_kind kind,
                                       ballast_time duration, ballast_time now)
{
    return (ballast_event){
        .kind = kind,
        .size = sizeof(ballast_event),
        .dependency = call->guard->name,
        .time = now,
        .trace = call->trace,
        .attempt = call->result.attempts,
        .verdict = call->result.verdict,
        .cause = call->result.cause,
        .code = call->result.code,
        .reason = call->result.reason,
        .scope = call->result.scope,
        .route_id = event_route(call),
        .duration = duration,
        .queued_for = call->result.queued_for,
        .tenant = call->uses & USES_TENANT ? call->tenant->name : NULL,
        .injected = call->result.injected,
    };
}

static inline void emit(const call_state *call, ballast_event_kind kind, ballast_time duration,
                        ballast_time now)
{
    const ballast_guard_options *options = &call->guard->options;
    if (LIKELY(!options->on_event))
        return;
    ballast_event event = call_event(call, kind, duration, now);
    options->on_event(&event, options->user);
}

/* For a guard that has a callback. The attempt need not be the one that the call goes by. */
static inline void emit_attempt_ended(const call_state *call, const attempt_state *attempt,
                                      ballast_time now)
{
    const ballast_guard_options *options = &call->guard->options;
    ballast_event event =
        call_event(call, BALLAST_EVENT_ATTEMPT_ENDED, time_sub(now, attempt->public.started), now);
    event.verdict = attempt->verdict;
    event.cause = attempt->cause;
    event.code = attempt->public.code;
    event.injected = attempt->injected;
    event.hedge = attempt->is_hedge;
    options->on_event(&event, options->user);
    event.kind = BALLAST_EVENT_CERTIFICATE_ERROR;
    if (attempt->cause == BALLAST_CAUSE_CERTIFICATE)
        options->on_event(&event, options->user);
}

static inline void tell_attempt_ended(const attempt_state *attempt, ballast_time now)
{
    ballast_observers_attempt_ended(attempt->call->observers, &attempt->public, attempt->verdict,
                                    attempt->cause, now);
}

static inline void count_queued(call_state *call, ballast_time length, ballast_time now)
{
    ballast_metrics_queued(guard_metrics(call->guard, now), length);
    call->result.queued_for += length;
}

static inline void count_attempt(const call_state *call, const attempt_state *attempt,
                                 ballast_time now)
{
    ballast_metrics_attempt(guard_metrics(call->guard, now), &call->result, call->excused,
                            time_sub(now, attempt->public.started), now);
}

/* Counts both the call and the attempt that it succeeded with. */
static HOT void count_success(const call_state *call, const attempt_state *attempt,
                              ballast_time now)
{
    if (LIKELY(call->result.attempts == 1 && attempt->public.started == call->began)) {
        ballast_metrics_clean_call(guard_metrics(call->guard, now), call->result.elapsed);
    } else {
        count_attempt(call, attempt, now);
        ballast_metrics_call(&call->guard->metrics, &call->result, false);
        if (attempt->is_retry)
            ballast_metrics_count(&call->guard->metrics, COUNTER_recovered);
    }
}

static inline void count_failure(const call_state *call, ballast_time now)
{
    ballast_metrics_call(guard_metrics(call->guard, now), &call->result,
                         call->excused && !call->has_failed);
}

#endif
