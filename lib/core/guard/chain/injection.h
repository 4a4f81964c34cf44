/*
 * Injected faults. An attempt that gets one has begun, and holds all that a real one would, but the
 * driver sees only a wait. If the attempt is left any time, the driver then gets to make it.
 */
#ifndef BALLAST_CORE_GUARD_CHAIN_INJECTION_H
#define BALLAST_CORE_GUARD_CHAIN_INJECTION_H

#include "core/guard/call.h"

static bool hold_back(call_state *call, ballast_time now)
{
    attempt_state *attempt = &call->attempt;
    attempt->fault = injector_draw(&call->guard->injector, &call->guard->retrier.random);
    if (!attempt->fault.fails && attempt->fault.delay == 0)
        return false;
    if (attempt->fault.delay > 0)
        ballast_metrics_count(guard_metrics(call->guard, now), COUNTER_injected_delays);
    attempt->injected = call->result.injected = call->held_back = true;
    call->wake_at = time_min(time_add(now, attempt->fault.delay), attempt->public.deadline);
    return true;
}

/* Drivers count an attempt's time from `started`, so the delay is taken out until it ends. */
static void stop_holding_back(call_state *call, ballast_time now)
{
    attempt_state *attempt = &call->attempt;
    attempt->fault.delay = time_sub(now, attempt->public.started);
    attempt->public.started += attempt->fault.delay;
    call->held_back = false;
    call->step = BALLAST_STEP_ATTEMPT;
}

static void add_injected_delay(attempt_state *attempt)
{
    attempt->public.started -= attempt->fault.delay;
    attempt->public.latency += attempt->public.latency ? attempt->fault.delay : 0;
}

#endif
