/* Giving back what an attempt has from the gates, when it is not to be made yet or at all. */
#ifndef BALLAST_CORE_GUARD_CHAIN_HOLDS_H
#define BALLAST_CORE_GUARD_CHAIN_HOLDS_H

#include "core/guard/chain/answer.h"
#include "core/guard/record.h"
#include "core/guard/routes.h"

/* Unless it is still queued, it then holds a slot or nothing. */
static void look_at_queue(attempt_state *attempt, bool stays, ballast_time now)
{
    call_state *call = attempt->call;
    ballast_concurrency_answer got = ballast_concurrency_poll(
        &call->guard->concurrency, &attempt->in_flight, &attempt->queued.place, stays, now);
    if (got == BALLAST_CONCURRENCY_QUEUED)
        return;
    attempt->holds = got == BALLAST_CONCURRENCY_GRANTED ? HOLDS_SLOT : 0;
    count_queued(call, time_sub(now, attempt->queued.since), now);
}

static void give_back(attempt_state *attempt, ballast_time now)
{
    ballast_guard *guard = attempt->call->guard;
    if (attempt->holds & HOLDS_PLACE)
        look_at_queue(attempt, false, now);
    if (attempt->holds & HOLDS_SLOT)
        ballast_concurrency_give_back(&guard->concurrency, &attempt->in_flight, now);
    if (attempt->holds & HOLDS_TOKEN)
        ballast_limiter_refund(&guard->limiter, &attempt->reservation);
    if (attempt->holds & (HOLDS_GRANT | HOLDS_PENDING)) {
        ballast_quota *quota = atomic_load(&guard->quota);
        quota->abandon(quota, &attempt->claim, now);
    }
    if (attempt->holds & HOLDS_PERMIT)
        ballast_breaker_report(&guard->breaker, &attempt->permit, BALLAST_HEALTH_UNKNOWN, now);
    if (attempt->holds & HOLDS_ROUTE)
        ballast_route_end_probe(attempt->call, BALLAST_HEALTH_UNKNOWN, now);
    attempt->holds = 0;
}

/* Before give_back(), and apart from it: an attempt keeps these in the queue for a shared slot. */
static void give_back_to_tenant(attempt_state *attempt)
{
    call_state *call = attempt->call;
    tenant_hold *hold = &call->from_tenant;
    if (call->uses & USES_TENANT && (hold->token || hold->place || hold->slot))
        ballast_tenants_give_back(call->guard->tenants, call->tenant, hold, call->cost,
                                  &attempt->queued.place);
}

/* A gate is shut until `opens_at`: wait for it if that is allowed, holding nothing meanwhile. */
static answer hold_up(attempt_state *attempt, ballast_reason reason, ballast_time opens_at,
                      ballast_time limit, ballast_time now)
{
    if (opens_at > limit)
        return refuse(reason, time_sub(opens_at, now));
    give_back_to_tenant(attempt);
    give_back(attempt, now);
    return wait_until(opens_at);
}

#endif
