/*
 * The gates. After a wait an attempt starts again at the first, since the breaker may have opened
 * or a pause begun meanwhile. A gate knows what it has already given from `held`, which is what
 * the attempt held as it came to the first.
 */
#ifndef BALLAST_CORE_GUARD_CHAIN_GATES_H
#define BALLAST_CORE_GUARD_CHAIN_GATES_H

#include "core/guard/chain/holds.h"

static HOT answer deadline_gate(const call_state *call, ballast_time now)
{
    if (UNLIKELY(call_cancelled(call)))
        return refuse(BALLAST_REASON_CANCELLED, 0);
    return UNLIKELY(now >= call->deadline) ? refuse(BALLAST_REASON_DEADLINE, 0) : pass();
}

/* An attempt that the last gate has queued goes no further until it has a slot. */
static HOT answer queue_gate(const call_state *call, attempt_state *attempt, uint8_t held,
                             ballast_time now)
{
    if (LIKELY(!(held & HOLDS_PLACE)))
        return pass();
    look_at_queue(attempt, now < call->wake_at, now);
    if (attempt->holds & HOLDS_PLACE)
        return wait_until(call->wake_at);
    return attempt->holds ? pass() : refuse(BALLAST_REASON_TOO_BUSY, 0);
}

/* The breakers. The route's is first, so that one that is cut off wastes no probe of the other. */

static ballast_time probe_deadline(const call_state *call, ballast_time start)
{
    return time_add(attempt_deadline(call, start), REPORT_GRACE);
}

/* The last instant to which the breaker may hold an attempt that reached it at `since`. */
static ballast_time latest_permit(const call_state *call, ballast_time since)
{
    return time_min(time_add(since, call_waits(call).breaker_max_wait), call->deadline - 1);
}

static answer wait_for_breaker(attempt_state *attempt, ballast_time retry_at, ballast_time now)
{
    attempt->at_breaker_since = time_min(attempt->at_breaker_since, now);
    attempt->at_limiter_since = BALLAST_OFF; /* a wait here does not use up rate_max_wait */
    return hold_up(attempt, BALLAST_REASON_BREAKER_OPEN, retry_at,
                   latest_permit(attempt->call, attempt->at_breaker_since), now);
}

static __attribute__((noinline)) answer ask_route(call_state *call, attempt_state *attempt,
                                                  ballast_time now)
{
    ballast_time retry_at;
    bool admitted = ballast_route_admit(call, now, probe_deadline(call, now), &retry_at);
    attempt->holds |= call->route.ticket ? HOLDS_ROUTE : 0;
    if (admitted)
        return pass();
    answer given = wait_for_breaker(attempt, retry_at, now);
    if (given.kind == REFUSE)
        ballast_route_refused(call);
    return given;
}

/* A hedge has been asked for only if the route is closed. */
static HOT answer route_gate(call_state *call, attempt_state *attempt, uint8_t uses,
                             ballast_time now)
{
    bool asks = uses & USES_ROUTE && call_route_table(call) && !attempt->is_hedge;
    return asks ? ask_route(call, attempt, now) : pass();
}

static answer meet_open_breaker(attempt_state *attempt, ballast_time now)
{
    attempt->holds &= (uint8_t)~HOLDS_PERMIT;
    answer given = wait_for_breaker(attempt, attempt->permit.retry_at, now);
    if (given.kind == REFUSE)
        breaker_count_refusal(&attempt->call->guard->breaker);
    return given;
}

static HOT answer breaker_gate(const call_state *call, attempt_state *attempt, uint8_t held,
                               uint8_t uses, ballast_time now)
{
    ballast_breaker *breaker = &call->guard->breaker;
    ballast_permit *permit = &attempt->permit;
    bool admitted =
        UNLIKELY(held & HOLDS_PERMIT)
            ? ballast_breaker_renew(breaker, permit, now, probe_deadline(call, now))
            : breaker_admit_closed(breaker, permit, now) ||
                  ballast_breaker_admit_slowly(breaker, permit, now, probe_deadline(call, now));
    if (UNLIKELY(!admitted) && !(uses & USES_ROUTE && !attempt->is_hedge &&
                                 ballast_route_probes_dependency(call, permit, now)))
        return meet_open_breaker(attempt, now);
    attempt->holds |= HOLDS_PERMIT;
    return pass();
}

/* For later gates. A probe keeps its slot as it waits, or every caller would queue behind it. */
static answer wait_with_permit(attempt_state *attempt, ballast_time until, ballast_time now)
{
    call_state *call = attempt->call;
    ballast_time expiry = breaker_probe_expiry(until, probe_deadline(call, until));
    if (attempt->holds & HOLDS_ROUTE && call->route.ticket)
        ballast_route_keep_slot(call, now, expiry);
    if (breaker_is_probe(&attempt->permit) &&
        !ballast_breaker_renew(&call->guard->breaker, &attempt->permit, now, expiry))
        return meet_open_breaker(attempt, now);
    return wait_until(until);
}

/* The rate: a pause that the dependency asked for, then tokens from the quota or the limiter. */

/*
 * Under overload the queue for tokens grows as long as it may. If that were up to the deadline,
 * every attempt would start with no time left, so a quarter of the time is kept for it.
 */
static HOT ballast_time latest_token(const call_state *call, attempt_state *attempt,
                                     ballast_time now)
{
    if (UNLIKELY(attempt->is_hedge))
        return now;
    const ballast_rules *rules = &call->rules;
    ballast_time since = attempt->at_limiter_since = time_min(attempt->at_limiter_since, now);
    ballast_time kept = time_min(rules->attempt_timeout, (call->deadline - since - 1) / 4 + 1);
    return time_max(now, time_min(time_add(since, rules->rate_max_wait), call->deadline - kept));
}

static HOT answer pause_gate(const call_state *call, attempt_state *attempt, ballast_time now)
{
    ballast_time until = atomic_load(&call->guard->paused_until);
    if (LIKELY(now >= until))
        return pass();
    return hold_up(attempt, BALLAST_REASON_RATE_LIMITED, until, latest_token(call, attempt, now),
                   now);
}

/* If the cost was met before, the call is not at fault: the bucket has shrunk under it. */
static answer refuse_cost(call_state *call)
{
    if (call->result.attempts > 0)
        return refuse(BALLAST_REASON_RATE_LIMITED, 0);
    call->result.cause = BALLAST_CAUSE_INVALID;
    return refuse(BALLAST_REASON_LOCAL, 0);
}

static __attribute__((noinline)) answer wait_for_token(call_state *call, attempt_state *attempt,
                                                       ballast_time now)
{
    ballast_reservation *token = &attempt->reservation;
    ballast_limiter_answer got = limiter_reserve(&call->guard->limiter, call->cost, now,
                                                 latest_token(call, attempt, now), token);
    if (got == BALLAST_LIMITER_BAD_COST)
        return refuse_cost(call);
    if (got != BALLAST_LIMITER_GRANTED)
        return refuse(BALLAST_REASON_RATE_LIMITED, time_sub(token->ready_at, now));
    attempt->holds |= HOLDS_TOKEN;
    return token->ready_at > now ? wait_with_permit(attempt, token->ready_at, now) : pass();
}

/* Most tokens are there already, so how long it may wait is worked out only for the others. */
static HOT answer take_from_limiter(call_state *call, attempt_state *attempt, ballast_time now)
{
    ballast_guard *guard = call->guard;
    if (!atomic_load(&guard->rate_limited))
        return pass();
    if (UNLIKELY(limiter_reserve(&guard->limiter, call->cost, now, now, &attempt->reservation) !=
                 BALLAST_LIMITER_GRANTED))
        return wait_for_token(call, attempt, now);
    attempt->holds |= HOLDS_TOKEN;
    return pass();
}

static answer take_from_quota(call_state *call, attempt_state *attempt, ballast_quota *quota,
                              ballast_time now)
{
    ballast_claim *claim = &attempt->claim;
    if (!(attempt->holds & HOLDS_PENDING))
        *claim = (ballast_claim){.cost = call->cost,
                                 .latest = latest_token(call, attempt, now),
                                 .deadline = call->deadline};
    attempt->holds &= (uint8_t)~HOLDS_PENDING;

    switch (quota->take(quota, claim, now)) {
    case BALLAST_QUOTA_GRANTED:
        attempt->holds |= HOLDS_GRANT;
        if (claim->when <= now)
            return pass();
        break;
    case BALLAST_QUOTA_PENDING:
        attempt->holds |= HOLDS_PENDING;
        break;
    case BALLAST_QUOTA_REFUSED:
        return refuse(BALLAST_REASON_RATE_LIMITED, time_sub(claim->when, now));
    case BALLAST_QUOTA_BAD_COST:
        return refuse_cost(call);
    default:
        return take_from_limiter(call, attempt, now);
    }
    /* The quota is the program's code, but the deadline is the chain's to keep. */
    return claim->when < call->deadline
               ? wait_with_permit(attempt, claim->when, now)
               : refuse(BALLAST_REASON_RATE_LIMITED, time_sub(claim->when, now));
}

static HOT answer limiter_gate(call_state *call, attempt_state *attempt, uint8_t held,
                               ballast_time now)
{
    if (UNLIKELY(held & (HOLDS_TOKEN | HOLDS_GRANT)))
        return pass();
    ballast_quota *quota = atomic_load(&call->guard->quota);
    return UNLIKELY(quota) ? take_from_quota(call, attempt, quota, now)
                           : take_from_limiter(call, attempt, now);
}

/* The attempts in flight. */

/* By default it keeps one attempt's time for the attempt. Only an urgent call waits for longer. */
static ballast_time latest_slot(const call_state *call, ballast_time now)
{
    const ballast_rules *rules = &call->rules;
    ballast_time left = call->deadline - now;
    ballast_time max_wait = call_waits(call).concurrency_max_wait;
    if (max_wait != BALLAST_AUTO)
        return now + time_min(max_wait, left - time_min(rules->attempt_timeout, left / 4 + 1));
    return now + time_min(call->priority > 0 ? BALLAST_OFF : rules->attempt_timeout,
                          time_max(time_sub(left, rules->attempt_timeout), left / 4));
}

/* Tokens that were held in the queue could be spent together, and so exceed the rate. */
static answer join_queue(const call_state *call, attempt_state *attempt, slot_request request,
                         ballast_time now)
{
    give_back(attempt, now);
    attempt->at_limiter_since = BALLAST_OFF;
    attempt->queued.place = (queue_place){.wake = call->wake, .user = call->wake_user};
    attempt->queued.since = now;
    request.may_wait_at_ceiling = call_waits(call).concurrency_max_wait != BALLAST_AUTO;
    request.may_wait_in_overload = true;
    switch (ballast_concurrency_admit(&call->guard->concurrency, &attempt->in_flight,
                                      &attempt->queued.place, request, now)) {
    case BALLAST_CONCURRENCY_QUEUED:
        attempt->holds = HOLDS_PLACE;
        return wait_until(latest_slot(call, now));
    case BALLAST_CONCURRENCY_GRANTED:
        attempt->holds = HOLDS_SLOT;
        return wait_until(now);
    default:
        return refuse(BALLAST_REASON_TOO_BUSY, 0);
    }
}

static __attribute__((noinline)) answer meet_limit(const call_state *call, attempt_state *attempt,
                                                   ballast_time now)
{
    slot_request request = {.ceiling = call->rules.max_concurrent,
                            .priority = call->priority,
                            .is_probe = breaker_is_probe(&attempt->permit)};
    if (ballast_concurrency_admit(&call->guard->concurrency, &attempt->in_flight, NULL, request,
                                  now) == BALLAST_CONCURRENCY_GRANTED)
        return pass();
    bool may_wait = call->wake && !attempt->is_hedge && latest_slot(call, now) > now;
    return may_wait ? join_queue(call, attempt, request, now) : refuse(BALLAST_REASON_TOO_BUSY, 0);
}

static HOT answer concurrency_gate(const call_state *call, attempt_state *attempt, uint8_t held,
                                   ballast_time now)
{
    /* A place that has passed the queue's gate has become a slot. */
    if (UNLIKELY(held & (HOLDS_SLOT | HOLDS_PLACE)) ||
        concurrency_enter_freely(&call->guard->concurrency, &attempt->in_flight,
                                 call->rules.max_concurrent))
        return pass();
    return meet_limit(call, attempt, now);
}

/*
 * The tenant. Its gate is asked before any that hands out something shared, so a call that its
 * tenant holds up or refuses has no probe, token or slot that another tenant could have used.
 */

static answer refuse_for_tenant(call_state *call, const attempt_state *attempt, answer refusal,
                                ballast_time now)
{
    if (attempt->is_hedge)
        return refusal;
    call->result.scope = BALLAST_SCOPE_TENANT;
    if (refusal.reason != BALLAST_REASON_LOCAL)
        ballast_metrics_count(guard_metrics(call->guard, now), COUNTER_tenant_refusals);
    if (call->from_tenant.retry)
        ballast_retrier_refund(&call->guard->retrier, now);
    return refusal;
}

/* The last instant to which it may wait for one of its tenant's slots. */
static ballast_time latest_tenant_slot(const call_state *call, const attempt_state *attempt,
                                       ballast_time now)
{
    if (call->from_tenant.place)
        return call->wake_at;
    bool may_wait =
        call->wake && !attempt->is_hedge && call_waits(call).concurrency_max_wait != BALLAST_AUTO;
    return may_wait ? latest_slot(call, now) : now;
}

static answer tenant_gate(call_state *call, attempt_state *attempt, ballast_time now)
{
    tenant_hold *hold = &call->from_tenant;
    if (hold->slot)
        return pass();
    if (hold->place) {
        call->result.queued_for += time_sub(now, attempt->queued.since);
    } else {
        attempt->queued.place.wake = call->wake;
        attempt->queued.place.user = call->wake_user;
    }
    attempt->queued.since = now;
    ballast_time queue_until = latest_tenant_slot(call, attempt, now);
    tenant_request request = {.cost = call->cost,
                              .priority = call->priority,
                              .may_queue = queue_until > now,
                              .place = &attempt->queued.place,
                              .latest_token = latest_token(call, attempt, now)};
    tenant_answer got =
        ballast_tenants_admit(call->guard->tenants, call->tenant, hold, &request, now);
    attempt->holds = hold->place ? HOLDS_TENANT_PLACE : 0;

    switch (got.kind) {
    case TENANT_ADMITTED:
        return pass();
    case TENANT_WAIT:
    case TENANT_QUEUED:
        attempt->at_limiter_since = BALLAST_OFF; /* the shared limiter has a wait of its own */
        return wait_until(hold->place ? queue_until : got.time);
    case TENANT_TOO_SOON:
        return refuse_for_tenant(call, attempt, refuse(BALLAST_REASON_RATE_LIMITED, got.time - now),
                                 now);
    case TENANT_BAD_COST:
        return refuse_for_tenant(call, attempt, refuse_cost(call), now);
    default:
        return refuse_for_tenant(call, attempt, refuse(BALLAST_REASON_TOO_BUSY, 0), now);
    }
}

/* Under `observe`. The attempt still needs a permit to report with, and to be counted in. */
static answer pass_unchecked(const call_state *call, attempt_state *attempt, ballast_time now)
{
    breaker_admit_closed(&call->guard->breaker, &attempt->permit, now);
    if (!concurrency_enter_freely(&call->guard->concurrency, &attempt->in_flight,
                                  BALLAST_COUNT_OFF))
        concurrency_count_in(&call->guard->concurrency, &attempt->in_flight);
    return pass();
}

/* The first answer that is not a pass. */
static HOT answer ask_gates(call_state *call, attempt_state *attempt, uint8_t uses,
                            ballast_time now)
{
    uint8_t held = attempt->holds; /* for a new call, the compiler knows that it is nothing */
    answer last = deadline_gate(call, now);
    if (uses & USES_SHADOW)
        return last.kind == PASS ? pass_unchecked(call, attempt, now) : last;
    last = last.kind == PASS ? queue_gate(call, attempt, held, now) : last;
    last = last.kind == PASS && uses & USES_TENANT ? tenant_gate(call, attempt, now) : last;
    last = last.kind == PASS ? route_gate(call, attempt, uses, now) : last;
    last = last.kind == PASS ? breaker_gate(call, attempt, held, uses, now) : last;
    last = last.kind == PASS ? pause_gate(call, attempt, now) : last;
    last = last.kind == PASS ? limiter_gate(call, attempt, held, now) : last;
    last = last.kind == PASS ? concurrency_gate(call, attempt, held, now) : last;
    return last;
}

#endif
