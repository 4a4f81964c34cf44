/* Which endpoint an attempt goes to, and what the balancer learns from it. */
#ifndef BALLAST_CORE_GUARD_CHAIN_ENDPOINT_H
#define BALLAST_CORE_GUARD_CHAIN_ENDPOINT_H

#include "core/balance/balancer.h"
#include "core/guard/blame.h"

static bool has_id(const ballast_endpoint *endpoint, void *id)
{
    return endpoint->id == *(const uint32_t *)id;
}

/* What it gained would be lost at another endpoint. */
static bool keeps_endpoint(const attempt_state *failed)
{
    return failed->public.advanced || failed->public.resumable;
}

/* `last` is the id of the endpoint before, if any. It is avoided, unless the call stays there. */
static void choose_endpoint(const call_state *call, attempt_state *attempt, uint32_t last,
                            ballast_time now)
{
    ballast_time since = attempt->is_retry ? call->began : BALLAST_OFF;
    const ballast_endpoint *endpoint = NULL;
    if (attempt->is_retry && call->stays)
        endpoint = ballast_balancer_pick_matching(call->balancer, has_id, &last, now);
    if (!endpoint)
        endpoint = ballast_balancer_pick_since(call->balancer, last, since, now);
    attempt->public.endpoint = endpoint;
    attempt->public.endpoint_id = endpoint->id;
}

static void report_endpoint(call_state *call, attempt_state *attempt, ballast_time now)
{
    call->outage = (uint8_t)ballast_balancer_report(call->balancer, attempt->public.endpoint,
                                                    ballast_blame_endpoint(attempt),
                                                    attempt_latency(attempt, now), now);
    attempt->public.endpoint = NULL;
}

#endif
