/*
 * What drivers call to take a call through the chain. Its steps are in chain/, and come in this
 * order: opening, gates, endpoint, attempt, retry and outcome. Hedging runs two attempts through
 * them. They are headers that only this file includes, so that the usual path is inlined whole.
 * A step that takes `uses` gets the call's own, or a constant on the path of a plain call.
 */
#include <assert.h>

#include "core/guard/chain/hedging.h"
#include "core/guard/chain/opening.h"
#include "core/guard/chain/sleeper.h"

static_assert(sizeof(call_state) <= sizeof(ballast_call), "the public size is fixed");
static_assert(sizeof(attempt_state) <= sizeof(ballast_hedge), "the public size is fixed");

static const ballast_call_options default_options = {.deadline = BALLAST_OFF, .cost = 1};

void ballast_call_options_init(ballast_call_options *options)
{
    *options = default_options;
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

/* For a call with a route and nothing else, as most HTTP calls are. */
static __attribute__((noinline)) ballast_step
begin_with_route(call_state *call, const ballast_call_options *options, ballast_time now)
{
    answer last = open_route(call, options);
    call->attempt.holds = 0; /* it is already, but the gates are shorter for knowing it */
    uint8_t uses = call->uses & USES_ROUTE;
    last = last.kind == PASS ? ask_gates(call, &call->attempt, uses, now) : last;
    return follow(call, last, uses, now);
}

/* For a call that has been opened, and given its waker. */
static HOT ballast_step begin(call_state *self, const ballast_call_options *options,
                              ballast_time now)
{
    start_clock(self, options, now);
    if (UNLIKELY(options->tenant || options->priority || self->cost == 0 || self->rules.uses))
        return begin_with_features(self, options, now);
    if (options->route || options->route_key.id)
        return begin_with_route(self, options, now);
    return follow(self, ask_gates(self, &self->attempt, 0, now), 0, now);
}

ballast_step ballast_call_begin_with(ballast_call *call, ballast_guard *guard,
                                     const ballast_call_options *options, void (*wake)(void *user),
                                     void *user, ballast_time now)
{
    options = options ? options : &default_options;
    call_state *self = open_call(call, guard, options);
    self->wake = wake;
    self->wake_user = user;
    return begin(self, options, now);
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
    call_state *self = open_call(call, guard, options);
    start_clock(self, options, now);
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
    write_success(call, now);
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

static HOT ballast_step report(call_state *self, ballast_verdict verdict, ballast_time now)
{
    if (UNLIKELY(self->step != BALLAST_STEP_ATTEMPT)) /* the attempt may have reported itself */
        return self->step;
    if (UNLIKELY(verdict != BALLAST_SUCCESS || self->hedging != HEDGING_NONE ||
                 self->uses & ~USES_ROUTE))
        return report_in_full(self, known(verdict), now);
    return report_success(self, self->uses & USES_ROUTE, now);
}

ballast_step ballast_call_report(ballast_call *call, ballast_verdict verdict, ballast_time now)
{
    return report((call_state *)call, verdict, now);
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

/* The blocking driver. It is here so that it has the usual path inline. */
ballast_outcome ballast_guard_run(ballast_guard *guard, ballast_attempt_fn *attempt, void *user,
                                  const ballast_call_options *options, ballast_result *result)
{
    sleeper self;
    atomic_init(&self.woken, false);
    atomic_init(&self.has_alarm, false);

    ballast_call call;
    options = options ? options : &default_options;
    /* Before the clock is read, so that its stores are on their way during that. */
    call_state *state = open_call(&call, guard, options);
    /* Nothing ends the program's own sleep. */
    state->wake = guard->options.clock.sleep_until ? NULL : wake_sleeper;
    state->wake_user = &self;
    ballast_step step = begin(state, options, guard_now(guard));
    while (step != BALLAST_STEP_DONE) {
        if (LIKELY(step == BALLAST_STEP_ATTEMPT)) {
            ballast_verdict verdict = attempt(&state->attempt.public, user);
            step = report(state, verdict, guard_now(guard));
        } else {
            sleep_until_woken(&self, state);
            step = ballast_call_resume(&call, guard_now(guard));
        }
    }
    if (UNLIKELY(atomic_load(&self.has_alarm)))
        ballast_alarm_destroy(&self.alarm);
    if (result)
        *result = state->result;
    return state->result.outcome;
}
