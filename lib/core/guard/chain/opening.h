/* A call's state at its start, and the features that it turns out to use. */
#ifndef BALLAST_CORE_GUARD_CHAIN_OPENING_H
#define BALLAST_CORE_GUARD_CHAIN_OPENING_H

#include "core/guard/chain/attempt.h"
#include "core/guard/chain/gates.h"

/* Field by field: most of a call's state is for trouble, and is written when that comes. */
static HOT call_state *open_call(ballast_call *call, ballast_guard *guard,
                                 const ballast_call_options *options)
{
    call_state *self = (call_state *)call;
    ballast_rules_read(&guard->rules, &self->rules);
    self->result = (ballast_result){.outcome = BALLAST_FAILED, .verdict = BALLAST_LOCAL};
    self->guard = guard;
    self->balancer = options->balancer;
    self->cancel = options->cancel;
    self->fallback = options->fallback;
    self->fallback_user = options->fallback_user;
    self->trace = options->trace;
    self->cost = options->cost;
    self->step = BALLAST_STEP_WAIT;
    self->has_failed = self->at_fault = self->excused = false;
    self->outage = BALLAST_OUTAGE_TOTAL;
    self->hedging = HEDGING_NONE;
    self->held_back = false;
    self->uses = 0;
    self->priority = 0;
    prepare_attempt(self, &self->attempt, false);
    return self;
}

static HOT void start_clock(call_state *call, const ballast_call_options *options, ballast_time now)
{
    call->began = now;
    call->deadline = time_min(options->deadline, time_add(now, call->rules.total_timeout));
}

/* Observers hear of every call, even one that is refused before it begins. */
static void open_observers(call_state *call, const ballast_call_options *options)
{
    ballast_guard *guard = call->guard;
    if (!(call->rules.uses & USES_OBSERVERS))
        return;
    call->observers = ballast_observers_call_began(&guard->observers, guard, options, call->began);
    call->uses |= call->observers ? USES_OBSERVERS : 0;
}

static answer open_tenant(call_state *call, const char *name, ballast_time now)
{
    call->from_tenant = (tenant_hold){0};
    tenant_entry entry = ballast_tenants_enter(call->guard->tenants, name, now);
    switch (entry.kind) {
    case TENANT_ENTERED:
        call->tenant = entry.tenant;
        call->uses |= USES_TENANT;
        return pass();
    case TENANT_UNLIMITED:
        return pass();
    case TENANT_NO_ROOM:
        ballast_metrics_count(guard_metrics(call->guard, now), COUNTER_tenant_overflows);
        return refuse_for_tenant(call, &call->attempt,
                                 refuse(BALLAST_REASON_TOO_BUSY, entry.retry_after), now);
    default:
        call->result.cause =
            entry.kind == TENANT_NO_MEMORY ? BALLAST_CAUSE_RESOURCES : BALLAST_CAUSE_INVALID;
        return refuse_for_tenant(call, &call->attempt, refuse(BALLAST_REASON_LOCAL, 0), now);
    }
}

static answer open_route(call_state *call, const ballast_call_options *options)
{
    if (ballast_route_open(call, options))
        return pass();
    call->result.cause = BALLAST_CAUSE_INVALID;
    return refuse(BALLAST_REASON_LOCAL, 0);
}

#endif
