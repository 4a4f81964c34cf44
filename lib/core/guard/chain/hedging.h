/* A second attempt beside a slow first one, and the choice between the two. */
#ifndef BALLAST_CORE_GUARD_CHAIN_HEDGING_H
#define BALLAST_CORE_GUARD_CHAIN_HEDGING_H

#include "core/guard/chain/outcome.h"
#include "core/guard/chain/retry.h"

/* The same gates, with no waiting, and only while the dependency shows no sign of trouble. */
static bool admit_hedge(call_state *call, attempt_state *hedge, ballast_time now)
{
    ballast_guard *guard = call->guard;
    if (!breaker_admit_closed(&guard->breaker, &hedge->permit, now) ||
        (call->uses & USES_ROUTE && !ballast_route_is_closed(call)) ||
        ballast_concurrency_read(&guard->concurrency, now).adapting ||
        !ballast_hedger_spend(&guard->hedger))
        return false;
    if (ask_gates(call, hedge, call->uses, now).kind == PASS)
        return true;
    give_back_to_tenant(hedge);
    give_back(hedge, now);
    ballast_hedger_refund(&guard->hedger);
    return false;
}

/* It was only slower than the other, so it is given back as if it had never been made. */
static void drop_loser(call_state *call, attempt_state *loser, ballast_time now)
{
    loser->verdict = BALLAST_LOCAL;
    loser->cause = BALLAST_CAUSE_CANCELLED;
    loser->holds = HOLDS_SLOT | HOLDS_PERMIT;
    give_back(loser, now);
    if (call->uses & USES_TENANT)
        ballast_tenants_free_slot(call->guard->tenants, call->tenant, call->from_tenant);
    if (call->uses & USES_OBSERVERS)
        tell_attempt_ended(loser, now);
    if (call->balancer)
        report_endpoint(call, loser, now);
    if (loser->is_hedge)
        ballast_hedger_wasted(&call->guard->hedger);
    if (call->guard->options.on_event)
        emit_attempt_ended(call, loser, now);
}

/* The retry goes by the later of two failures, but must heed what the earlier one asked for. */
static void inherit_limits(attempt_state *later, const attempt_state *earlier, ballast_time now)
{
    ballast_time asked = time_sub(time_add(earlier->ended, wait_asked_by(earlier)), now);
    later->public.retry_after = time_max(later->public.retry_after, asked);
    later->public.final |= earlier->public.final;
    later->public.repeatable &= earlier->is_hedge || earlier->public.repeatable;
}

/* For the first attempt of a read, or its hedge. */
static ballast_step report_read(call_state *call, attempt_state *attempt, ballast_verdict verdict,
                                ballast_time now)
{
    ballast_guard *guard = call->guard;
    hedging_stage stage = call->hedging;
    attempt_state *other = attempt->is_hedge || stage < HEDGING_BOTH ? &call->attempt : call->hedge;
    bool wins = ballast_attempt_wins(&attempt->public, verdict);
    end_attempt(call, attempt, verdict, call->uses, now);
    call->hedging = HEDGING_NONE;
    if (wins && stage == HEDGING_BOTH)
        drop_loser(call, other, now);
    if (verdict == BALLAST_SUCCESS) {
        ballast_hedger_succeeded(&guard->hedger, time_sub(now, call->attempt.public.started));
        if (attempt->is_hedge)
            ballast_metrics_count(guard_metrics(guard, now), COUNTER_hedges_won);
        write_success(call, now);
        succeed(call, attempt, call->uses, now);
        return BALLAST_STEP_DONE;
    }

    count_failed_attempt(call, attempt, now);
    if (attempt->is_hedge && verdict != BALLAST_LOCAL)
        ballast_hedger_wasted(&guard->hedger);
    if (!wins && stage == HEDGING_BOTH) {
        attempt->ended = now;
        call->hedging = attempt->is_hedge ? HEDGING_FIRST_LEFT : HEDGING_HEDGE_LEFT;
        return BALLAST_STEP_ATTEMPT;
    }
    if (stage > HEDGING_BOTH)
        inherit_limits(attempt, other, now);
    return follow(call, retry(call, attempt, now), call->uses, now);
}

#endif
