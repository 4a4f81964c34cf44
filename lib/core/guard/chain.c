/*
 * The chain, in its own order: the gates (deadline, queue, tenant, route, breaker, pause, limiter,
 * concurrency), the endpoint, the attempt, the retry and the fallback; and then hedging, which runs
 * two attempts through those steps. The gates and the retry only give an answer; follow() is what
 * acts on it.
 */
#include <assert.h>

#include "core/balance/balancer.h"
#include "core/guard/blame.h"
#include "core/guard/record.h"
#include "core/guard/routes.h"

static_assert(sizeof(call_state) <= sizeof(ballast_call), "the public size is fixed");
static_assert(sizeof(attempt_state) <= sizeof(ballast_hedge), "the public size is fixed");

/* A probe that times out reports just after its deadline, and must still hold its slot then. */
#define REPORT_GRACE (10 * BALLAST_MILLISECOND)

/*
 * The usual call runs through these, and they are worth a copy in each caller. Those that take
 * `uses` get the call's own, or a constant 0 on the path of a call that uses nothing.
 */
#define HOT __attribute__((always_inline)) inline

typedef struct answer {
    enum {
        PASS,
        WAIT,
        REFUSE
    } kind;
    ballast_reason reason; /* of a refusal */
    ballast_time time;     /* when a wait ends, or how long after a refusal to try again */
} answer;

static HOT answer pass(void)
{
    return (answer){.kind = PASS};
}

static HOT answer wait_until(ballast_time when)
{
    return (answer){.kind = WAIT, .time = when};
}

static HOT answer refuse(ballast_reason reason, ballast_time retry_after)
{
    return (answer){.kind = REFUSE, .reason = reason, .time = retry_after};
}

static ballast_time attempt_deadline(const call_state *call, ballast_time start)
{
    return time_min(call->deadline, time_add(start, call->rules.attempt_timeout));
}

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

/* Apart from the rest, since an attempt keeps these in the queue for a shared slot. */
static void give_back_to_tenant(attempt_state *attempt)
{
    call_state *call = attempt->call;
    tenant_hold *hold = &call->from_tenant;
    if (call->uses & USES_TENANT && (hold->token || hold->place || hold->slot))
        ballast_tenants_give_back(call->guard->tenants, call->tenant, hold, call->cost,
                                  &attempt->queued.place);
    attempt->holds &= (uint8_t)~HOLDS_TENANT_PLACE;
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

/*
 * The gates. After a wait an attempt starts again at the first, since the breaker may have opened
 * or a pause begun meanwhile. A gate knows what it has already given from `held`, which is what
 * the attempt held as it came to the first.
 */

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

static HOT answer take_from_limiter(call_state *call, attempt_state *attempt, ballast_time now)
{
    if (!atomic_load(&call->guard->rate_limited))
        return pass();
    ballast_reservation *token = &attempt->reservation;
    ballast_limiter_answer got = limiter_reserve(&call->guard->limiter, call->cost, now,
                                                 latest_token(call, attempt, now), token);
    if (UNLIKELY(got == BALLAST_LIMITER_BAD_COST))
        return refuse_cost(call);
    if (UNLIKELY(got != BALLAST_LIMITER_GRANTED))
        return refuse(BALLAST_REASON_RATE_LIMITED, time_sub(token->ready_at, now));
    attempt->holds |= HOLDS_TOKEN;
    return UNLIKELY(token->ready_at > now) ? wait_with_permit(attempt, token->ready_at, now)
                                           : pass();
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

/* The endpoint. */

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

/* The attempt. */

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
    attempt->public = (ballast_attempt){
        .number = call->result.attempts = number,
        .started = now,
        .deadline = attempt_deadline(call, now),
        .connect_timeout = call->rules.connect_timeout,
        .read_timeout = call->rules.read_timeout,
        .repeatable = true,
        .probe = breaker_is_probe(&attempt->permit) || (uses & USES_ROUTE && call->route.ticket),
        .hedge = attempt->is_hedge,
    };
    if (UNLIKELY(call->balancer))
        choose_endpoint(call, attempt, last_endpoint, now);
    if (uses & USES_TENANT)
        call->from_tenant = (tenant_hold){.forks = call->from_tenant.forks};
    if (uses & USES_OBSERVERS)
        ballast_observers_attempt_began(call->observers, &attempt->public);
}

/*
 * Injected faults. An attempt that gets one has begun, and holds all that a real one would, but the
 * driver sees only a wait. If the attempt is left any time, the driver then gets to make it.
 */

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

static HOT void end_attempt(call_state *call, attempt_state *attempt, ballast_verdict verdict,
                            uint8_t uses, ballast_time now)
{
    ballast_guard *guard = call->guard;
    bool succeeded = verdict == BALLAST_SUCCESS;
    bool left_quietly =
        concurrency_leave_quietly(&guard->concurrency, &attempt->in_flight, succeeded, now);
    if (uses & USES_TENANT)
        ballast_tenants_free_slot(guard->tenants, call->tenant, call->from_tenant);
    if (UNLIKELY(attempt->is_retry) && !call->excused)
        ballast_metrics_count(guard_metrics(guard, now), COUNTER_retries);

    if (uses & USES_SHADOW && call->shadow)
        ballast_shadow_end(call->shadow, &attempt->public, verdict, now);
    if (uses & USES_INJECTOR && attempt->injected)
        add_injected_delay(attempt);
    attempt->verdict = (uint8_t)verdict;
    attempt->cause = succeeded ? BALLAST_CAUSE_NONE : (uint8_t)ballast_blame_cause(attempt, now);
    commit_attempt(call, attempt, !succeeded && ballast_blame_excused(attempt, now));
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

/* The retry. Its answer to a failed attempt is to wait for the next, or to refuse one. */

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

/* Why no retry could mend this failure, or NONE if one might. */
static ballast_reason final_reason(const call_state *call, const attempt_state *failed)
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
        return BALLAST_REASON_RETRIES_EXHAUSTED;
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
    ballast_reason reason = final_reason(call, failed);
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

/* The end: success, or the fallback. */

static HOT void close_call(call_state *call, uint8_t uses)
{
    if (uses & USES_OBSERVERS)
        ballast_observers_call_ended(call->observers, &call->result);
    if (uses & USES_TENANT)
        ballast_tenants_leave(call->guard->tenants, call->tenant);
}

static HOT void succeed(call_state *call, const attempt_state *attempt, uint8_t uses,
                        ballast_time now)
{
    ballast_baseline *baseline = &call->guard->baseline;
    call->step = BALLAST_STEP_DONE;
    call->result.outcome = BALLAST_OK;
    call->result.elapsed = time_sub(now, call->began);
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

static void count_failed_attempt(call_state *call, const attempt_state *failed, ballast_time now)
{
    count_attempt(call, failed, now);
    pause_everyone(call, failed, now);
}

/* Hedging. */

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

/* What drivers call. */

static const ballast_call_options default_options = {.deadline = BALLAST_OFF, .cost = 1};

void ballast_call_options_init(ballast_call_options *options)
{
    *options = default_options;
}

/* Field by field: most of a call's state is for trouble, and is written when that comes. */
static HOT call_state *open_call(ballast_call *call, ballast_guard *guard,
                                 const ballast_call_options *options, ballast_time now)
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
    self->began = now;
    self->deadline = time_min(options->deadline, time_add(now, self->rules.total_timeout));
    self->priority = 0;
    prepare_attempt(self, &self->attempt, false);
    return self;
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

/* Its route, tenant, cost and fallback concern only its shadow. */
static ballast_step begin_observed(call_state *call, const ballast_call_options *options,
                                   ballast_time now)
{
    call->uses |= USES_SHADOW;
    call->fallback = NULL;
    answer given = ask_gates(call, &call->attempt, USES_SHADOW, now);
    ballast_shadow *shadow = given.kind == PASS ? ballast_guard_shadow(call->guard) : NULL;
    call->shadow = shadow ? ballast_shadow_begin(shadow, options, now) : NULL;
    return follow(call, given, call->uses, now);
}

static answer open_route(call_state *call, const ballast_call_options *options)
{
    if (ballast_route_open(call, options))
        return pass();
    call->result.cause = BALLAST_CAUSE_INVALID;
    return refuse(BALLAST_REASON_LOCAL, 0);
}

/* For any call but the plainest. */
static __attribute__((noinline)) ballast_step
begin_with_features(call_state *call, const ballast_call_options *options, ballast_time now)
{
    call->priority = ballast_queue_priority(options->priority);
    open_observers(call, options);
    if (call->rules.uses & USES_SHADOW)
        return begin_observed(call, options, now);
    call->uses |= call->rules.uses & USES_INJECTOR;
    answer last = call->cost > 0 ? pass() : refuse_cost(call);
    last = last.kind == PASS ? open_route(call, options) : last;
    last = last.kind == PASS && options->tenant ? open_tenant(call, options->tenant, now) : last;
    last = last.kind == PASS ? ask_gates(call, &call->attempt, call->uses, now) : last;
    return follow(call, last, call->uses, now);
}

ballast_step ballast_call_begin_with(ballast_call *call, ballast_guard *guard,
                                     const ballast_call_options *options, void (*wake)(void *user),
                                     void *user, ballast_time now)
{
    options = options ? options : &default_options;
    call_state *self = open_call(call, guard, options, now);
    self->wake = wake;
    self->wake_user = user;
    uint64_t asked = (uintptr_t)options->route | options->route_key.id |
                     (uintptr_t)options->tenant | (uint64_t)options->priority;
    if (asked || UNLIKELY(self->cost == 0 || self->rules.uses))
        return begin_with_features(self, options, now);
    return follow(self, ask_gates(self, &self->attempt, 0, now), 0, now);
}

ballast_step ballast_call_begin(ballast_call *call, ballast_guard *guard,
                                const ballast_call_options *options, ballast_time now)
{
    return ballast_call_begin_with(call, guard, options, NULL, NULL, now);
}

void ballast_call_refuse(ballast_call *call, ballast_guard *guard,
                         const ballast_call_options *options, ballast_cause cause, ballast_time now)
{
    options = options ? options : &default_options;
    call_state *self = open_call(call, guard, options, now);
    bool cancelled = cause == BALLAST_CAUSE_CANCELLED;
    self->result.cause = cause;
    open_observers(self, options);
    follow(self, refuse(cancelled ? BALLAST_REASON_CANCELLED : BALLAST_REASON_LOCAL, 0), self->uses,
           now);
}

static ballast_step report_failure(call_state *call, ballast_verdict verdict, ballast_time now)
{
    end_attempt(call, &call->attempt, verdict, call->uses, now);
    count_failed_attempt(call, &call->attempt, now);
    return follow(call, retry(call, &call->attempt, now), call->uses, now);
}

static ballast_step end_injected_wait(call_state *call, ballast_time now)
{
    attempt_state *attempt = &call->attempt;
    stop_holding_back(call, now);
    if (call_cancelled(call))
        return report_failure(call, BALLAST_LOCAL, now);
    if (now >= attempt->public.deadline)
        return report_failure(call, BALLAST_TRANSIENT, now);
    if (!attempt->fault.fails)
        return BALLAST_STEP_ATTEMPT;
    ballast_metrics_count(guard_metrics(call->guard, now), COUNTER_injected_failures);
    attempt->public.cause = BALLAST_CAUSE_INJECTED;
    return report_failure(call, BALLAST_TRANSIENT, now);
}

ballast_step ballast_call_resume(ballast_call *call, ballast_time now)
{
    call_state *self = (call_state *)call;
    if (self->step != BALLAST_STEP_WAIT)
        return self->step;
    bool may_have_news = self->wake && self->attempt.holds & HOLDS_WAKEABLE;
    if (now < self->wake_at && !may_have_news && !call_cancelled(self))
        return BALLAST_STEP_WAIT;
    if (self->held_back)
        return end_injected_wait(self, now);
    return follow(self, ask_gates(self, &self->attempt, self->uses, now), self->uses, now);
}

static ballast_verdict known(ballast_verdict verdict)
{
    return (unsigned)verdict < VERDICT_COUNT ? verdict : BALLAST_LOCAL;
}

static HOT ballast_step report_success(call_state *call, uint8_t uses, ballast_time now)
{
    end_attempt(call, &call->attempt, BALLAST_SUCCESS, uses, now);
    succeed(call, &call->attempt, uses, now);
    return BALLAST_STEP_DONE;
}

/* For any report but the success of the plainest call. */
static __attribute__((noinline)) ballast_step
report_in_full(call_state *call, ballast_verdict verdict, ballast_time now)
{
    if (call->hedging == HEDGING_HEDGE_LEFT)
        return BALLAST_STEP_ATTEMPT;
    if (call->hedging != HEDGING_NONE)
        return report_read(call, &call->attempt, verdict, now);
    return verdict == BALLAST_SUCCESS ? report_success(call, call->uses, now)
                                      : report_failure(call, verdict, now);
}

ballast_step ballast_call_report(ballast_call *call, ballast_verdict verdict, ballast_time now)
{
    call_state *self = (call_state *)call;
    if (UNLIKELY(self->step != BALLAST_STEP_ATTEMPT))
        return self->step;
    if (UNLIKELY(verdict != BALLAST_SUCCESS || self->hedging != HEDGING_NONE || self->uses))
        return report_in_full(self, known(verdict), now);
    return report_success(self, 0, now);
}

ballast_time ballast_call_plan_hedge(ballast_call *call)
{
    call_state *self = (call_state *)call;
    ballast_hedger *hedger = &self->guard->hedger;
    if (LIKELY(atomic_load(&hedger->setting) == BALLAST_OFF) ||
        self->step != BALLAST_STEP_ATTEMPT || self->attempt.is_retry || self->uses & USES_SHADOW ||
        self->hedging > HEDGING_PLANNED)
        return BALLAST_OFF;
    self->hedging = HEDGING_PLANNED;
    ballast_time due = time_add(self->attempt.public.started, ballast_hedger_delay(hedger));
    return due < self->attempt.public.deadline ? due : BALLAST_OFF;
}

ballast_attempt *ballast_call_hedge(ballast_call *call, ballast_hedge *hedge, ballast_time now)
{
    call_state *self = (call_state *)call;
    attempt_state *attempt = (attempt_state *)hedge;
    if (self->hedging != HEDGING_PLANNED)
        return NULL;
    prepare_attempt(self, attempt, false);
    attempt->is_hedge = true;
    bool admitted = admit_hedge(self, attempt, now);
    ballast_metrics_count(guard_metrics(self->guard, now),
                          admitted ? COUNTER_hedges : COUNTER_hedges_refused);
    self->hedging = admitted ? HEDGING_BOTH : HEDGING_REFUSED;
    if (!admitted)
        return NULL;
    self->hedge = attempt;
    start_attempt(self, attempt, self->result.attempts, self->uses, now);
    return &attempt->public;
}

static bool hedge_in_flight(const call_state *call)
{
    return call->hedging == HEDGING_BOTH || call->hedging == HEDGING_HEDGE_LEFT;
}

ballast_step ballast_call_report_hedge(ballast_call *call, ballast_verdict verdict,
                                       ballast_time now)
{
    call_state *self = (call_state *)call;
    return hedge_in_flight(self) ? report_read(self, self->hedge, known(verdict), now) : self->step;
}

void ballast_call_cancel(ballast_call *call, ballast_time now)
{
    call_state *self = (call_state *)call;
    if (self->held_back)
        stop_holding_back(self, now);
    if (hedge_in_flight(self)) {
        self->hedge->public.cause = BALLAST_CAUSE_CANCELLED;
        ballast_call_report_hedge(call, BALLAST_LOCAL, now);
    }
    if (self->step == BALLAST_STEP_ATTEMPT) {
        self->attempt.public.cause = BALLAST_CAUSE_CANCELLED;
        ballast_call_report(call, BALLAST_LOCAL, now);
    } else if (self->step == BALLAST_STEP_WAIT) {
        follow(self, refuse(BALLAST_REASON_CANCELLED, 0), self->uses, now);
    }
}

ballast_attempt *ballast_call_attempt(ballast_call *call)
{
    return &((call_state *)call)->attempt.public;
}

const ballast_result *ballast_call_result(const ballast_call *call)
{
    return &((const call_state *)call)->result;
}

ballast_time ballast_call_wake_time(const ballast_call *call)
{
    const call_state *self = (const call_state *)call;
    return self->step == BALLAST_STEP_WAIT ? self->wake_at : BALLAST_OFF;
}

/* What an attempt in flight calls, and a quota. */

bool ballast_attempt_cancelled(const ballast_attempt *attempt)
{
    return call_cancelled(((const attempt_state *)attempt)->call);
}

void ballast_attempt_sending(const ballast_attempt *attempt, const ballast_outgoing *request)
{
    const call_state *call = ((const attempt_state *)attempt)->call;
    if (call->uses & USES_OBSERVERS)
        ballast_observers_attempt_sending(call->observers, attempt, request);
}

ballast_call *ballast_attempt_call(ballast_attempt *attempt)
{
    return (ballast_call *)((attempt_state *)attempt)->call;
}

/* A hedge may be turned down for being a repeat, so only the first attempt's "no" is an answer. */
bool ballast_attempt_wins(const ballast_attempt *attempt, ballast_verdict verdict)
{
    return verdict == BALLAST_SUCCESS || (verdict == BALLAST_REJECTED && !attempt->hedge);
}

ballast_time ballast_attempt_extend(ballast_attempt *attempt, ballast_time more, ballast_time now)
{
    attempt_state *self = (attempt_state *)attempt;
    ballast_breaker *breaker = &self->call->guard->breaker;
    if (self->call->step != BALLAST_STEP_ATTEMPT)
        return 0;
    if (self->call->uses & USES_SHADOW && self->call->shadow)
        ballast_shadow_progress(self->call->shadow, now);
    more = time_min(more, time_sub(self->call->deadline, attempt->deadline));
    attempt->deadline += more;

    /* A probe that is being served has its answer, and the others need not wait for its end. */
    ballast_time expiry = time_add(attempt->deadline, REPORT_GRACE);
    if (ballast_breaker_keep_slot(breaker, &self->permit, now, expiry) && attempt->advanced)
        ballast_breaker_report(breaker, &self->permit, BALLAST_HEALTH_GOOD, now);
    if (self->call->uses & USES_ROUTE && self->call->route.ticket &&
        ballast_route_keep_slot(self->call, now, expiry) && attempt->advanced)
        ballast_route_end_probe(self->call, BALLAST_HEALTH_GOOD, now);
    return more;
}

void ballast_claim_wake(ballast_claim *claim)
{
    const call_state *call = CONTAINER_OF(claim, attempt_state, claim)->call;
    if (call->wake)
        call->wake(call->wake_user);
}
