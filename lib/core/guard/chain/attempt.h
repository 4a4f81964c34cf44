/* The start of an attempt, and its end, which every part of the guard is told of. */
#ifndef BALLAST_CORE_GUARD_CHAIN_ATTEMPT_H
#define BALLAST_CORE_GUARD_CHAIN_ATTEMPT_H

#include <string.h>

#include "core/guard/chain/answer.h"
#include "core/guard/chain/endpoint.h"
#include "core/guard/chain/injection.h"
#include "core/guard/record.h"
#include "core/guard/routes.h"

/* Readies it for the gates. The rest of it is written as it is needed. */
static HOT void prepare_attempt(call_state *call, attempt_state *attempt, bool is_retry)
{
    attempt->call = call;
    attempt->at_breaker_since = attempt->at_limiter_since = BALLAST_OFF;
    attempt->holds = 0;
    attempt->is_retry = is_retry;
    attempt->is_hedge = attempt->injected = false;
}

static HOT void start_attempt(call_state *call, attempt_state *attempt, uint32_t number,
                              uint8_t uses, ballast_time now)
{
    uint32_t last_endpoint = call->result.attempts ? call->attempt.public.endpoint_id : 0;
    attempt->holds = 0; /* the token is spent; the permit will be reported */
    ballast_attempt *public = &attempt->public;
    /* In two parts: gcc clears a whole one with `rep stos`, which is slow to start. */
    size_t given = offsetof(ballast_attempt, repeatable);
    memset((char *)public + given, 0, sizeof *public - given);
    public->number = call->result.attempts = number;
    public->endpoint_id = 0;
    public->started = now;
    public->deadline = attempt_deadline(call, now);
    public->connect_timeout = call->rules.connect_timeout;
    public->read_timeout = call->rules.read_timeout;
    public->repeatable = true;
    public->probe = breaker_is_probe(&attempt->permit) || (uses & USES_ROUTE && call->route.ticket);
    public->hedge = attempt->is_hedge;
    if (UNLIKELY(call->balancer))
        choose_endpoint(call, attempt, last_endpoint, now);
    if (uses & USES_TENANT)
        call->from_tenant = (tenant_hold){.forks = call->from_tenant.forks};
    if (uses & USES_OBSERVERS)
        ballast_observers_attempt_began(call->observers, &attempt->public);
}

/* Makes an attempt that has ended the one that the call goes by. */
static HOT void commit_attempt(call_state *call, const attempt_state *attempt, bool excused)
{
    call->result.verdict = attempt->verdict;
    call->result.cause = attempt->cause;
    call->result.code = attempt->public.code;
    call->excused = excused;
}

static void report_load(const call_state *call, const attempt_state *attempt, ballast_time now)
{
    const ballast_attempt *public = &attempt->public;
    load_sample sample = {
        .started = public->started,
        .latency = attempt_latency(attempt, now),
        .allowed = time_sub(attempt_deadline(call, public->started), public->started),
    };
    if (attempt_answered(attempt))
        sample.sign = BALLAST_LOAD_SUCCEEDED;
    if (attempt->verdict == BALLAST_TRANSIENT && attempt->cause == BALLAST_CAUSE_TIMEOUT &&
        !call->excused && !public->advanced && call->outage != BALLAST_OUTAGE_ISOLATED &&
        !ballast_route_at_fault(attempt))
        sample.sign = BALLAST_LOAD_TIMED_OUT;
    ballast_concurrency_report(&call->guard->concurrency, &attempt->in_flight, &sample, now);
}

/* False if the concurrency limit needs a report too. */
static HOT bool free_slots(const call_state *call, const attempt_state *attempt, bool succeeded,
                           uint8_t uses, ballast_time now)
{
    ballast_guard *guard = call->guard;
    bool left_quietly =
        concurrency_leave_quietly(&guard->concurrency, &attempt->in_flight, succeeded, now);
    if (uses & USES_TENANT)
        ballast_tenants_free_slot(guard->tenants, call->tenant, call->from_tenant);
    return left_quietly;
}

/*
 * A failure leaves before it is judged, by what else is in flight. A success leaves once its result
 * is written: the locked instruction flushes those stores, which would stall the copy of it.
 */
static HOT void end_attempt(call_state *call, attempt_state *attempt, ballast_verdict verdict,
                            uint8_t uses, ballast_time now)
{
    ballast_guard *guard = call->guard;
    bool succeeded = verdict == BALLAST_SUCCESS;
    bool left_quietly = !succeeded && free_slots(call, attempt, false, uses, now);
    if (UNLIKELY(attempt->is_retry) && !call->excused)
        ballast_metrics_count(guard_metrics(guard, now), COUNTER_retries);

    if (uses & USES_SHADOW && call->shadow)
        ballast_shadow_end(call->shadow, &attempt->public, verdict, now);
    if (uses & USES_INJECTOR && attempt->injected)
        add_injected_delay(attempt);
    attempt->verdict = (uint8_t)verdict;
    attempt->cause = succeeded ? BALLAST_CAUSE_NONE : (uint8_t)ballast_blame_cause(attempt, now);
    commit_attempt(call, attempt, !succeeded && ballast_blame_excused(attempt, now));
    if (succeeded)
        left_quietly = free_slots(call, attempt, true, uses, now);
    if (uses & USES_OBSERVERS)
        tell_attempt_ended(attempt, now);
    if (UNLIKELY(call->balancer))
        report_endpoint(call, attempt, now);
    if (UNLIKELY(!left_quietly || attempt->cause == BALLAST_CAUSE_TIMEOUT))
        report_load(call, attempt, now);
    if (UNLIKELY(guard->options.on_event))
        emit_attempt_ended(call, attempt, now);

    if (UNLIKELY(!succeeded || call->rules.judges_successes)) {
        ballast_blame_assign(attempt, now);
        return;
    }
    if (uses & USES_ROUTE && call_route_table(call))
        ballast_route_answered(attempt, now);
    breaker_report(&guard->breaker, &attempt->permit, BALLAST_HEALTH_GOOD, now);
}

#endif
