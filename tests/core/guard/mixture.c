/*
 * As system.c, with every feature of the guard at once: replicas, hedges, routes, tenants,
 * observers, `observe` and injected faults. In some rounds the guard serves requests instead.
 */
#include <string.h>

#include "core/guard/call.h"
#include "support/scripted.h"

enum {
    NO_TENANT,
    TENANTS = 8,
    MOST_TOKENS_A_SECOND = 400,
    LARGEST_BURST = 20
};

static const char *const tenants[TENANTS] = {NULL, "a", "b", "c", "d", "e", "f", "g"};
static const char *const routes[] = {NULL, "cart", "stock", "search"};

typedef struct caller {
    ballast_call call;
    ballast_hedge hedge_storage;
    ballast_step step;
    ballast_policy policy; /* as the call began */
    ballast_time began, deadline, hedge_at;
    ballast_attempt *first, *hedge; /* while they are the driver's to make */
    size_t route, tenant;
    uint32_t cost;
    uint32_t tenant_ceiling; /* the highest since the call began */
    unsigned fallbacks;
    bool has_queued, is_woken, may_go_on;

    /* What the observer has heard. */
    bool is_open, in_flight[2]; /* the second is the hedge */
    unsigned attempts;
} caller;

static caller callers[24];
static caller *const callers_end = callers + COUNT_OF(callers);

static ballast_policy policy;
static ballast_balancer *balancer;
static uint32_t own_ceilings[TENANTS]; /* 0 where the settings apply */
static bool serves;
static struct {
    unsigned failures_in_ten;
    size_t route;
    char endpoint;
} trouble;

static struct {
    uint64_t calls_by[3][BALLAST_REASON_TOLD_NOT_TO_RETRY + 1],
        refusals_by[BALLAST_SCOPE_TENANT + 1];
    uint64_t attempts_ended, losers, hedges, hedges_won, injected;
    uint64_t tenant_waits, shared_waits, steps_adapting;
    int endpoints_unreleased;
    ballast_time bucket_full_at;
} seen;

static const call_state *state_of(const caller *self)
{
    return (const call_state *)&self->call;
}

static bool is_observed(const caller *self)
{
    return self->policy.observe == BALLAST_SWITCH_ON;
}

static unsigned in_flight(const caller *self)
{
    return self->in_flight[0] + self->in_flight[1];
}

static bool has_tenant(const caller *self)
{
    return self->is_open && state_of(self)->uses & USES_TENANT;
}

/* The observer. It also hears the attempts that an injected fault keeps from the driver. */

static void *call_began(const ballast_guard *of, const ballast_call_options *with,
                        ballast_time when, void *unused)
{
    (void)unused;
    caller *self = with->trace;
    expect(of == guard && when == now && !self->is_open);
    self->is_open = true;
    return self;
}

static void check_limits(const caller *self)
{
    unsigned of_all = 0;
    unsigned of_tenant = 0;
    for (caller *other = callers; other < callers_end; other++) {
        of_all += is_observed(other) ? 0 : in_flight(other);
        of_tenant += has_tenant(other) && other->tenant == self->tenant ? in_flight(other) : 0;
    }
    expect(of_all <= self->policy.max_concurrent || self->has_queued);
    expect(!has_tenant(self) || of_tenant <= self->tenant_ceiling);

    ballast_time interval = SEC / MOST_TOKENS_A_SECOND;
    seen.bucket_full_at = time_max(seen.bucket_full_at, now) + self->cost * interval;
    expect(seen.bucket_full_at - now <= LARGEST_BURST * interval);
}

static void attempt_began(const ballast_attempt *attempt, void *state, void *unused)
{
    (void)unused;
    caller *self = state;
    expect(self->is_open && self->may_go_on && now < self->deadline);
    expect(attempt->hedge ? self->in_flight[0] && !self->in_flight[1] : in_flight(self) == 0);
    self->in_flight[attempt->hedge] = true;
    self->attempts += !attempt->hedge;
    seen.hedges += attempt->hedge;
    expect(attempt->number == self->attempts && attempt->deadline <= self->deadline);
    expect(self->attempts <= (is_observed(self) ? 1 : self->policy.max_retries + 1));
    if (!is_observed(self) && policy.observe != BALLAST_SWITCH_ON)
        check_limits(self);
}

static void attempt_ended(const ballast_attempt *attempt, ballast_verdict verdict,
                          ballast_cause cause, ballast_time when, void *state, void *unused)
{
    (void)unused;
    caller *self = state;
    expect(self->is_open && self->in_flight[attempt->hedge] && when == now);
    self->in_flight[attempt->hedge] = false;
    seen.attempts_ended++;
    seen.hedges_won += attempt->hedge && verdict == BALLAST_SUCCESS;
    seen.injected += cause == BALLAST_CAUSE_INJECTED;
}

static void call_ended(const ballast_result *result, void *state, void *unused)
{
    (void)unused;
    caller *self = state;
    ballast_reason reason = result->reason;
    bool falls_back = reason != BALLAST_REASON_NONE && reason != BALLAST_REASON_REJECTED &&
                      reason != BALLAST_REASON_LOCAL && reason != BALLAST_REASON_CANCELLED;
    expect(self->is_open && in_flight(self) == 0);
    expect(self->fallbacks == (falls_back && !serves && !is_observed(self)));
    expect((result->outcome == BALLAST_OK) == (reason == BALLAST_REASON_NONE));
    expect(result->attempts == self->attempts && result->elapsed == now - self->began);
    expect(result->scope != BALLAST_SCOPE_TENANT || self->tenant != NO_TENANT);
    self->is_open = false;
    seen.calls_by[result->outcome][reason]++;
    seen.refusals_by[result->scope] += reason != BALLAST_REASON_LOCAL;
}

/* What an operator changes. */

static uint32_t ceiling_of(size_t tenant)
{
    return own_ceilings[tenant] ? own_ceilings[tenant] : policy.tenant_max_concurrent;
}

static void note_ceilings(void)
{
    for (caller *self = callers; self < callers_end; self++)
        self->tenant_ceiling = time_max(self->tenant_ceiling, ceiling_of(self->tenant));
}

static void choose_policy(void)
{
    if (policy.observe == BALLAST_SWITCH_ON) /* its limiter has been off */
        seen.bucket_full_at = 0;
    ballast_policy_init(&policy, random_between(0, BALLAST_PRESET_BATCH));
    policy.max_retries = random_between(0, 3);
    policy.base_delay = random_between(0, 50) * MS;
    policy.attempt_timeout = random_between(50, 500) * MS;
    policy.total_timeout = one_in(5) ? BALLAST_OFF : random_between(100, 3000) * MS;
    policy.hedge_after = one_in(4) ? BALLAST_AUTO : random_between(1, 30) * MS;
    policy.max_concurrent = one_in(2) ? BALLAST_COUNT_OFF : random_between(3, 20);
    policy.concurrency_max_wait = one_in(3) ? BALLAST_AUTO : random_between(0, 3) * 100 * MS;
    policy.breaker_failures = random_between(2, 6);
    policy.breaker_silence = random_between(0, 1) * 100 * MS;
    policy.breaker_probes = random_between(1, 3);
    policy.breaker_max_wait = one_in(2) ? 0 : random_between(1, 500) * MS;
    policy.breaker_slow_call = one_in(6) ? 300 * MS : BALLAST_OFF;
    policy.rate_limit = (double)random_between(50, MOST_TOKENS_A_SECOND);
    policy.rate_burst = random_between(2, LARGEST_BURST);
    policy.rate_max_wait = random_between(0, 3) * 100 * MS;
    policy.rate_pause_max = random_between(0, 1) * 100 * MS;
    policy.tenant_rate_limit = one_in(2) ? BALLAST_RATE_OFF : (double)random_between(10, 100);
    policy.tenant_rate_burst = random_between(1, 5);
    policy.tenant_max_concurrent = one_in(4) ? BALLAST_COUNT_OFF : random_between(1, 4);
    policy.max_tenants = one_in(4) ? 4 : 100;
    policy.inject_failure_rate = one_in(4) ? 0.2 : BALLAST_RATE_OFF;
    policy.inject_delay = one_in(4) ? random_between(1, 100) * MS : BALLAST_OFF;
    policy.inject_delay_rate = 0.5;
    policy.observe = one_in(6) ? BALLAST_SWITCH_ON : BALLAST_SWITCH_OFF;
    note_ceilings();
    expect(ballast_guard_update(guard, &policy, NULL));
}

static void choose_tenant_limits(void)
{
    size_t tenant = random_between(1, TENANTS - 1);
    ballast_tenant_limits limits;
    ballast_tenant_limits_init(&limits, guard);
    limits.max_concurrent = own_ceilings[tenant] = one_in(2) ? 0 : random_between(1, 6);
    note_ceilings();
    expect(ballast_guard_set_tenant_limits(guard, tenants[tenant],
                                           own_ceilings[tenant] ? &limits : NULL, NULL));
}

static void release_endpoint(void *unused)
{
    (void)unused;
    seen.endpoints_unreleased--;
}

static void choose_endpoints(void)
{
    ballast_endpoint list[] = {
        {.name = "1"}, {.name = "2"}, {.name = "3"}, {.name = "4", .backup = true}};
    size_t first = random_between(0, 1);
    size_t count = random_between(1, COUNT_OF(list) - first);
    ballast_balancer_options with = {.release = release_endpoint, .seed = current_seed()};
    seen.endpoints_unreleased += (int)count;
    expect(balancer ? ballast_balancer_replace(balancer, list + first, count, NULL)
                    : !!(balancer = ballast_balancer_new(list + first, count, &with, NULL)));
}

static void operate(void)
{
    if (one_in(2))
        choose_policy();
    else if (one_in(2))
        choose_tenant_limits();
    else if (!one_in(4))
        choose_endpoints();
    else
        ballast_guard_reset(guard);
}

/* The driver. */

static void stepped(caller *self, ballast_step step)
{
    uint8_t holds = state_of(self)->attempt.holds;
    bool starts = step == BALLAST_STEP_ATTEMPT && self->step != BALLAST_STEP_ATTEMPT;
    self->step = step;
    self->has_queued |= (holds & (HOLDS_PLACE | HOLDS_SLOT)) != 0;
    seen.shared_waits += (holds & HOLDS_PLACE) != 0;
    seen.tenant_waits += (holds & HOLDS_TENANT_PLACE) != 0;
    expect(self->is_open == (step != BALLAST_STEP_DONE));
    expect(step != BALLAST_STEP_WAIT || !is_observed(self));
    expect(step != BALLAST_STEP_WAIT || ballast_call_wake_time(&self->call) <= self->deadline);
    if (step != BALLAST_STEP_ATTEMPT)
        self->first = self->hedge = NULL;
    if (starts)
        self->first = ballast_call_attempt(&self->call);
    if (starts)
        self->hedge_at = serves || one_in(4) ? BALLAST_OFF : ballast_call_plan_hedge(&self->call);
}

static bool maybe_answer(const ballast_result *result, void *self)
{
    (void)result;
    ((caller *)self)->fallbacks++;
    return one_in(2);
}

static void note_wake(void *user)
{
    caller *self = user;
    expect(self->is_open);
    self->is_woken = true;
}

static void resume(caller *self)
{
    self->is_woken = false;
    stepped(self, ballast_call_resume(&self->call, now));
}

static void start(caller *self)
{
    *self = (caller){
        .step = BALLAST_STEP_DONE,
        .policy = policy,
        .began = now,
        .route = random_between(0, COUNT_OF(routes) - 1),
        .tenant = one_in(3) ? 1 : random_between(0, TENANTS - 1),
        .cost = one_in(10) ? 2 : 1,
        .may_go_on = true,
    };
    self->tenant_ceiling = ceiling_of(self->tenant);
    ballast_call_options with = {
        .deadline = one_in(4) ? now + random_between(0, 400) * MS : BALLAST_OFF,
        .fallback = maybe_answer,
        .fallback_user = self,
        .trace = self,
        .cost = self->cost,
        .priority = (int)random_between(0, 2) - 1,
        .balancer = one_in(4) ? NULL : balancer,
        .route = routes[self->route],
        .tenant = tenants[self->tenant],
    };
    self->deadline = with.deadline;
    if (!is_observed(self))
        self->deadline = time_min(self->deadline, time_add(now, policy.total_timeout));
    void (*waker)(void *) = one_in(5) ? NULL : note_wake;
    if (!serves) {
        stepped(self, ballast_call_begin_with(&self->call, guard, &with, waker, self, now));
        return;
    }
    ballast_context context;
    ballast_context_init(&context, BALLAST_OFF, now);
    ballast_context_read(&context, "Grpc-Timeout", "300m");
    self->deadline = time_min(self->deadline, now + 300 * MS);
    stepped(self,
            ballast_call_begin_serving(&self->call, guard, &context, &with, waker, self, now));
}

static ballast_verdict draw_verdict(const caller *self, ballast_attempt *attempt)
{
    if (serves)
        return BALLAST_SUCCESS;
    if (now >= attempt->deadline) {
        attempt->cause = BALLAST_CAUSE_TIMEOUT;
        return BALLAST_TRANSIENT;
    }
    attempt->cause = BALLAST_CAUSE_STATUS;
    if ((self->route == trouble.route && routes[self->route]) ||
        (attempt->endpoint && *attempt->endpoint->name == trouble.endpoint) ||
        random_between(1, 10) <= trouble.failures_in_ten)
        return BALLAST_TRANSIENT;
    return one_in(10) ? random_between(0, BALLAST_LOCAL) : BALLAST_SUCCESS;
}

static void answer(caller *self)
{
    bool is_hedge = self->hedge && (!self->first || !one_in(4));
    ballast_attempt **slot = is_hedge ? &self->hedge : &self->first;
    ballast_attempt *attempt = *slot;
    ballast_verdict verdict = draw_verdict(self, attempt);
    attempt->repeatable = is_hedge || !one_in(8);
    attempt->final = one_in(30);
    attempt->retry_after = one_in(30) ? random_between(1, 100) * MS : 0;
    self->may_go_on &= attempt->repeatable && !attempt->final;
    seen.losers += self->first && self->hedge && ballast_attempt_wins(attempt, verdict);
    *slot = NULL;
    self->hedge_at = BALLAST_OFF;
    stepped(self, is_hedge ? ballast_call_report_hedge(&self->call, verdict, now)
                           : report(&self->call, verdict));
    expect(self->step != BALLAST_STEP_ATTEMPT || self->first || self->hedge);
}

static void cancel(caller *self)
{
    if (self->step == BALLAST_STEP_DONE)
        return;
    ballast_call_cancel(&self->call, now);
    expect(ballast_call_result(&self->call)->reason == BALLAST_REASON_CANCELLED);
    stepped(self, BALLAST_STEP_DONE);
}

static ballast_time next_due(const caller *self)
{
    return self->step == BALLAST_STEP_ATTEMPT ? self->hedge_at
                                              : ballast_call_wake_time(&self->call);
}

/* Each wait ends on time, and so is each hedge sent. */
static void pass_time(ballast_time length)
{
    ballast_time until = now + length;
    for (;;) {
        caller *first = callers;
        for (caller *other = callers; other < callers_end; other++)
            first = next_due(other) < next_due(first) ? other : first;
        if (next_due(first) > until)
            break;
        now = time_max(now, next_due(first));
        if (first->step == BALLAST_STEP_WAIT) {
            resume(first);
        } else {
            first->hedge_at = BALLAST_OFF;
            first->hedge = ballast_call_hedge(&first->call, &first->hedge_storage, now);
        }
    }
    now = until;
}

static void take_a_step(void)
{
    caller *self = &RANDOM_OF(callers);
    if (one_in(400)) {
        trouble.failures_in_ten = one_in(6) ? random_between(0, 10) : 0;
        trouble.route = random_between(0, 2 * COUNT_OF(routes));
        trouble.endpoint = (char)random_between('1', '9');
    }
    if (one_in(100))
        operate();
    else if (one_in(40))
        cancel(self);
    else if (one_in(5))
        pass_time(random_between(0, one_in(300) ? 5 * SEC : 15 * MS));
    else if (self->step == BALLAST_STEP_DONE)
        start(self);
    else if (self->step == BALLAST_STEP_ATTEMPT)
        answer(self);
    else if (self->is_woken)
        resume(self);
}

/* What must hold after every step. */

static void check_slots(ballast_concurrency_status status)
{
    unsigned slots = 0;
    unsigned places = 0;
    for (caller *self = callers; self < callers_end; self++) {
        uint8_t holds = state_of(self)->attempt.holds;
        expect(self->step == BALLAST_STEP_WAIT || holds == 0);
        bool granted =
            holds & HOLDS_PLACE && state_of(self)->attempt.queued.place.state == PLACE_GRANTED;
        bool waits =
            holds & HOLDS_PLACE && state_of(self)->attempt.queued.place.state == PLACE_WAITING;
        expect(!granted || self->is_woken);
        places += waits;
        slots += in_flight(self) + (granted || holds & HOLDS_SLOT);
    }
    expect(status.in_flight == slots && status.queued == places);
    expect(places == 0 || slots >= status.limit);
    seen.steps_adapting += status.adapting;
}

/* Shadow calls hold slots of the same tenants, so there may be more than the callers have. */
static void check_tenants(void)
{
    unsigned slots[TENANTS] = {0};
    for (caller *self = callers; self < callers_end; self++)
        if (has_tenant(self))
            slots[self->tenant] += in_flight(self) + state_of(self)->from_tenant.slot;
    for (caller *self = callers; self < callers_end; self++) {
        if (!has_tenant(self))
            continue;
        const tenant_state *tenant = state_of(self)->tenant;
        expect(!strcmp(tenant->name, tenants[self->tenant]));
        expect(tenant->slots >= slots[self->tenant]);
        expect(!tenant->waiters || tenant->slots >= ceiling_of(self->tenant));
    }
}

static void check_counters(void)
{
    ballast_snapshot state = snapshot();
    check_slots(state.concurrency);
    check_tenants();
    for (size_t outcome = 0; outcome < COUNT_OF(seen.calls_by); outcome++)
        expect(!memcmp(state.calls_by[outcome], seen.calls_by[outcome], sizeof *seen.calls_by));
    expect(state.call_latency.count == state.calls);
    expect(state.attempts == seen.attempts_ended - seen.losers);
    expect(state.hedges == seen.hedges && state.hedges_won == seen.hedges_won);
    expect(state.injected_failures == seen.injected);
    expect(state.route_refusals == seen.refusals_by[BALLAST_SCOPE_ROUTE]);
    expect(state.tenant_refusals == seen.refusals_by[BALLAST_SCOPE_TENANT]);
}

static void check_variety(void)
{
    ballast_snapshot state = snapshot();
    expect(seen.tenant_waits > 0 && seen.shared_waits > 0 && state.tenant_overflows > 0);
    expect(state.injected_failures > 0 && state.injected_delays > 0);
    expect(state.would[BALLAST_WOULD_REFUSE_BUSY] + state.would[BALLAST_WOULD_REFUSE_RATE] > 0);
    expect(serves || (state.hedges_won > 0 && state.hedges > state.hedges_won && seen.losers > 0));
    expect(serves || (state.route_refusals > 0 && state.breaker_openings > 0));
}

static void check_nothing_is_held(void)
{
    ballast_concurrency_status status = snapshot().concurrency;
    expect(status.in_flight == 0 && status.queued == 0);
    size_t cursor = 0;
    for (tenant_state *tenant;
         (tenant = ballast_tenant_index_next(&guard->tenants->index, &cursor));)
        expect(tenant->calls == 0 && tenant->slots == 0 && !tenant->waiters);

    ballast_endpoint_status endpoints[4];
    size_t count = ballast_balancer_read(balancer, endpoints, COUNT_OF(endpoints), now);
    expect(seen.endpoints_unreleased == (int)count);
    for (size_t i = 0; i < count; i++)
        expect(endpoints[i].in_flight == 0);
}

/* Once every call has ended and the dependency is well, every route and tenant is served. */
static void check_recovery(void)
{
    for (caller *self = callers; self < callers_end; self++)
        cancel(self);
    policy = policy_from("max_concurrent=1 tenant_max_concurrent=1");
    expect(ballast_guard_update(guard, &policy, NULL));
    now += 10 * SEC;
    check_nothing_is_held();

    caller *self = callers;
    for (size_t i = 0; i < TENANTS * COUNT_OF(routes); i++, now += SEC) {
        *self = (caller){.policy = policy,
                         .began = now,
                         .deadline = BALLAST_OFF,
                         .tenant_ceiling = 1,
                         .may_go_on = true};
        options.trace = self;
        options.route = routes[i % COUNT_OF(routes)];
        options.tenant = tenants[i % TENANTS];
        expect(run("success").outcome == BALLAST_OK);
    }
    expect(snapshot().breaker.state == BALLAST_BREAKER_CLOSED && snapshot().routes_open == 0);
    ballast_balancer_free(balancer);
    expect(seen.endpoints_unreleased == 0);
}

TEST_ROUNDS(the_invariants_hold_with_every_feature_at_once, 4)
{
    seed_round(_i);
    serves = _i == 0;
    now = random_between(0, 1000) * BALLAST_DAY;
    given("");
    ballast_observer observer = {.call_began = call_began,
                                 .attempt_began = attempt_began,
                                 .attempt_ended = attempt_ended,
                                 .call_ended = call_ended};
    expect(ballast_guard_add_observer(guard, &observer, NULL));
    choose_policy();
    choose_endpoints();
    for (caller *self = callers; self < callers_end; self++)
        self->step = BALLAST_STEP_DONE;
    for (caller *self = callers; self < callers_end; self++)
        start(self);

    for (int step = 0; step < 25000; step++) {
        take_a_step();
        check_counters();
    }
    check_variety();
    check_recovery();
}
