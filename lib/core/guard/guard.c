/* A guard's life: making it, changing it, reading it. chain.c has what a call does with it. */
#include "core/guard/guard.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/atomic_time.h"
#include "core/base/fail.h"
#include "core/guard/policy.h"

static void emit(ballast_guard *guard, ballast_event event)
{
    event.size = sizeof event;
    event.dependency = guard->name;
    if (guard->options.on_event)
        guard->options.on_event(&event, guard->options.user);
}

static void advance(ballast_guard *guard, const char *new_problem, ballast_time now)
{
    ballast_conditions conditions = {
        .breaker_open_until = ballast_breaker_open_until(&guard->breaker),
        .concurrency_limit = atomic_load(&guard->concurrency.limit),
        .quota_trouble = atomic_load(&guard->quota_trouble),
    };
    ballast_event event = {
        .kind = BALLAST_EVENT_ALERT_CHANGED, .time = now, .problem = new_problem};
    if (ballast_metrics_advance(&guard->metrics, conditions, now, &event.alert) || new_problem)
        emit(guard, event);
}

void ballast_guard_advance(ballast_guard *guard, ballast_time now)
{
    advance(guard, NULL, now);
}

static void breaker_changed(const ballast_breaker_change *change, void *user)
{
    ballast_guard *guard = user;
    bool opened = change->to == BALLAST_BREAKER_OPEN;
    /* Not only on closing: other threads are through by then, and would meet the old failures. */
    ballast_rate_trip_clear(&guard->rate_trip);
    if (opened)
        ballast_metrics_count(&guard->metrics, COUNTER_breaker_openings);
    emit(guard, (ballast_event){.kind = BALLAST_EVENT_BREAKER_CHANGED,
                                .time = change->time,
                                .breaker = *change});
    if (opened)
        ballast_guard_advance(guard, change->time);
}

void ballast_guard_route_changed(ballast_guard *guard, const route_change *change)
{
    bool opened = change->breaker.to == BALLAST_BREAKER_OPEN;
    if (opened)
        ballast_metrics_count(&guard->metrics, COUNTER_route_openings);
    emit(guard, (ballast_event){.kind = BALLAST_EVENT_ROUTE_CHANGED,
                                .time = change->breaker.time,
                                .breaker = change->breaker,
                                .scope = BALLAST_SCOPE_ROUTE,
                                .route_id = change->id,
                                .route = *change->name ? change->name : NULL});
    if (opened)
        ballast_guard_advance(guard, change->breaker.time);
}

/* Call it after the guard's own breaker has changed, which stops older attempts from counting. */
static void forget_routes(ballast_guard *guard, ballast_time now)
{
    route_table *table = atomic_load(&guard->routes);
    for (size_t i = 0; table && i < BALLAST_MAX_ROUTES; i++) {
        route_change change = ballast_route_table_forget(table, i, now);
        if (change.breaker.from != change.breaker.to)
            ballast_guard_route_changed(guard, &change);
    }
}

size_t ballast_guard_open_routes(ballast_guard *guard, ballast_route_status *statuses,
                                 size_t capacity)
{
    route_table *table = atomic_load(&guard->routes);
    return table ? ballast_route_table_list(table, statuses, capacity, guard_now(guard)) : 0;
}

static void limit_changed(ballast_concurrency_status status, ballast_time now, void *guard)
{
    emit(guard,
         (ballast_event){.kind = BALLAST_EVENT_LIMIT_CHANGED, .time = now, .concurrency = status});
}

/* Call it before a change, so that the alerts judge the time up to here by what held then. */
static ballast_time catch_up(ballast_guard *guard)
{
    ballast_time now = guard_now(guard);
    ballast_guard_advance(guard, now);
    return now;
}

void ballast_guard_options_init(ballast_guard_options *options)
{
    *options = (ballast_guard_options){.seed = BALLAST_UNSEEDED};
}

static bool check_policy(const char *name, const ballast_policy *policy, ballast_error *error)
{
    ballast_error problem;
    return ballast_policy_check(policy, &problem) ||
           FAIL(error, problem.code, "%s: %s", name, problem.message);
}

static bool check_clock(const ballast_clock *clock, ballast_error *error)
{
    return !clock->now == !clock->sleep_until ||
           FAIL_INVALID(error, "clock: set both now and sleep_until, or neither");
}

/* Every part is initialised even if one runs out of memory, so that one path frees them. */
static bool init_parts(ballast_guard *guard, const ballast_policy *policy)
{
    ballast_breaker_options breaker = ballast_policy_breaker(policy);
    breaker.on_change = breaker_changed;
    ballast_retrier_options retrier;
    ballast_retrier_options_init(&retrier);
    retrier.seed = guard->options.seed;
    unsigned shards = ballast_shard_count();

    ballast_mutex_init(&guard->updating);
    ballast_cancel_init(&guard->shutdown);
    ballast_breaker_group_init(&guard->breaker_group, &breaker);
    ballast_breaker_init(&guard->breaker, &guard->breaker_group, guard);
    ballast_limiter_init(&guard->limiter, 1, 1);
    ballast_concurrency_init(&guard->concurrency,
                             (concurrency_hooks){&guard->retrier.budget, limit_changed, guard});
    ballast_hedger_init(&guard->hedger);
    guard->tenants = &guard->own_tenants;
    ballast_tenants_init(guard->tenants);
    bool whole = ballast_retrier_init(&guard->retrier, &retrier, shards, LANES);
    whole &= ballast_tally_init(&guard->rate_trip.tally, policy->window, shards, 0);
    whole &= ballast_metrics_init(&guard->metrics, policy, shards);
    return whole;
}

/* Under `observe`, the guard's own parts neither act nor learn. Those of its shadow do. */
static ballast_policy in_force(ballast_policy policy)
{
    if (!policy.observe)
        return policy;
    policy.connect_timeout = policy.read_timeout = policy.attempt_timeout = BALLAST_OFF;
    policy.hedge_after = BALLAST_OFF;
    policy.max_concurrent = policy.breaker_failures = BALLAST_COUNT_OFF;
    policy.adaptive_concurrency = policy.send_deadline = BALLAST_SWITCH_OFF;
    policy.breaker_failure_rate = policy.breaker_retry_rate = BALLAST_RATE_OFF;
    policy.rate_pause_max = 0;
    return policy;
}

/* Under the lock. */
static void publish_rules(ballast_guard *guard)
{
    ballast_policy policy = in_force(guard->policy);
    uint8_t uses = atomic_load(&guard->observers) ? USES_OBSERVERS : 0;
    if (policy.observe)
        uses |= USES_SHADOW;
    else if (policy_injects(&policy))
        uses |= USES_INJECTOR;
    uses |= atomic_load(&guard->routes) ? USES_ROUTE : 0;
    ballast_rules_publish(&guard->rules, &policy, uses);
}

bool ballast_guard_make_routes(ballast_guard *guard)
{
    ballast_mutex_lock(&guard->updating);
    ballast_breaker_options options = ballast_policy_breaker(&guard->policy);
    if (!atomic_load(&guard->routes)) {
        atomic_store(&guard->routes, ballast_route_table_new(&options));
        publish_rules(guard);
    }
    ballast_mutex_unlock(&guard->updating);
    return atomic_load(&guard->routes) != NULL;
}

/* `given` has passed its check, so no part can refuse it. */
static void apply(ballast_guard *guard, const ballast_policy *given)
{
    const ballast_policy policy[] = {in_force(*given)};
    ballast_breaker_options breaker = ballast_policy_breaker(policy);
    ballast_time now = catch_up(guard);

    ballast_mutex_lock(&guard->updating);
    ballast_breaker_update(&guard->breaker, &breaker, NULL);
    route_table *routes = atomic_load(&guard->routes);
    if (routes) /* they share their thresholds */
        ballast_breaker_update(&routes->entries[0].breaker, &breaker, NULL);
    atomic_store(&guard->slow_call, policy->breaker_slow_call);
    if (policy->rate_limit != BALLAST_RATE_OFF) {
        ballast_limiter_update(&guard->limiter, policy->rate_limit, ballast_policy_burst(policy),
                               now, NULL);
        if (guard->policy.rate_limit == BALLAST_RATE_OFF)
            ballast_limiter_fill(&guard->limiter);
    }
    atomic_store(&guard->rate_limited, policy->rate_limit != BALLAST_RATE_OFF);
    ballast_tenants_configure(guard->tenants, policy, now);
    ballast_retrier_set_budget(&guard->retrier, policy->retry_budget, policy->retry_reserve);
    atomic_store(&guard->hedger.setting, policy->hedge_after);
    ballast_rate_trip_configure(&guard->rate_trip, policy);
    ballast_metrics_configure(&guard->metrics, policy);
    injector_configure(&guard->injector, policy);

    /* An unrelated change must not undo what an operator forced by hand. */
    ballast_breaker_change change = {0};
    bool forces = policy->breaker_force != guard->policy.breaker_force;
    if (forces)
        change = ballast_breaker_force_quietly(&guard->breaker, policy->breaker_force, now);
    bool released = ballast_concurrency_configure(&guard->concurrency, policy->max_concurrent,
                                                  policy->adaptive_concurrency, now);
    bool begins_to_observe = given->observe && !guard->policy.observe;
    guard->policy = *given;
    publish_rules(guard);
    ballast_shadow *shadow = atomic_load(&guard->shadow);
    if (shadow)
        ballast_shadow_update(shadow, given);
    ballast_mutex_unlock(&guard->updating);

    if (shadow)
        ballast_shadow_catch_up(shadow, now);
    if (begins_to_observe) /* it would get no probe, and so stay open */
        ballast_guard_reset(guard);
    if (change.to != change.from)
        breaker_changed(&change, guard);
    if (forces && policy->breaker_force != BALLAST_FORCE_OFF)
        forget_routes(guard, now);
    if (released)
        limit_changed(ballast_concurrency_read(&guard->concurrency, now), now, guard);
}

ballast_guard *ballast_guard_new_with(const char *name, const ballast_policy *policy,
                                      const ballast_guard_options *options, ballast_error *error)
{
    ballast_policy default_policy;
    ballast_guard_options default_options;
    ballast_policy_init(&default_policy, BALLAST_PRESET_DEFAULT);
    ballast_guard_options_init(&default_options);
    policy = policy ? policy : &default_policy;
    options = options ? options : &default_options;
    if (!ballast_name_check(name, error) || !check_policy(name, policy, error) ||
        !check_clock(&options->clock, error))
        return NULL;

    ballast_guard *guard = aligned_alloc(CACHE_LINE, sizeof *guard);
    if (!guard)
        return ballast_out_of_memory(error);
    memset(guard, 0, sizeof *guard);
    memcpy(guard->name, name, strlen(name) + 1);
    guard->options = *options;
    guard->policy = default_policy;
    atomic_init(&guard->owners, 1);
    if (!init_parts(guard, policy)) {
        ballast_guard_free(guard);
        return ballast_out_of_memory(error);
    }
    guard->options.on_event = NULL; /* the program does not have the guard yet */
    apply(guard, policy);
    guard->options.on_event = options->on_event;
    return guard;
}

ballast_guard *ballast_guard_new(const char *name, const ballast_policy *policy,
                                 ballast_error *error)
{
    return ballast_guard_new_with(name, policy, NULL, error);
}

ballast_guard *ballast_guard_retain(ballast_guard *guard)
{
    atomic_fetch_add(&guard->owners, 1);
    return guard;
}

size_t ballast_guard_owners(const ballast_guard *guard)
{
    return atomic_load(&guard->owners);
}

void ballast_guard_free(ballast_guard *guard)
{
    if (!guard || atomic_fetch_sub(&guard->owners, 1) > 1)
        return;
    ballast_quota *quota = atomic_load(&guard->quota);
    if (quota)
        quota->release(quota);
    while (guard->balancers)
        ballast_guard_detach_balancer(guard, guard->balancers->balancer);
    ballast_shadow_free(atomic_load(&guard->shadow));
    ballast_observers_release(&guard->observers);
    ballast_route_table_free(atomic_load(&guard->routes));
    ballast_metrics_destroy(&guard->metrics);
    ballast_tally_destroy(&guard->rate_trip.tally);
    ballast_tenants_destroy(&guard->own_tenants);
    ballast_hedger_destroy(&guard->hedger);
    ballast_retrier_destroy(&guard->retrier);
    ballast_concurrency_destroy(&guard->concurrency);
    ballast_limiter_destroy(&guard->limiter);
    ballast_breaker_group_destroy(&guard->breaker_group);
    ballast_cancel_destroy(&guard->shutdown);
    ballast_mutex_destroy(&guard->updating);
    free(guard);
}

bool ballast_guard_update(ballast_guard *guard, const ballast_policy *policy, ballast_error *error)
{
    if (!check_policy(guard->name, policy, error))
        return false;
    apply(guard, policy);
    return true;
}

bool ballast_guard_add_observer(ballast_guard *guard, const ballast_observer *observer,
                                ballast_error *error)
{
    ballast_mutex_lock(&guard->updating);
    bool added = ballast_observers_add(&guard->observers, observer);
    publish_rules(guard);
    ballast_mutex_unlock(&guard->updating);
    return added || ballast_out_of_memory(error);
}

ballast_shadow *ballast_guard_shadow(ballast_guard *guard)
{
    ballast_shadow *shadow = atomic_load(&guard->shadow);
    if (shadow)
        return shadow;
    ballast_mutex_lock(&guard->updating);
    shadow = atomic_load(&guard->shadow);
    if (!shadow) {
        shadow = ballast_shadow_new(guard->name, &guard->policy, &guard->options);
        if (shadow) {
            ballast_guard *twin = ballast_shadow_guard(shadow);
            twin->tenants = guard->tenants;
            atomic_store(&twin->concurrency.serves, atomic_load(&guard->concurrency.serves));
            ballast_guard_force(twin, ballast_breaker_read(&guard->breaker, 0).force);
        }
        atomic_store(&guard->shadow, shadow);
    }
    ballast_mutex_unlock(&guard->updating);
    return shadow;
}

/* The guard that enforces in this one's place under `observe`, or NULL. It has none itself. */
static ballast_guard *twin_of(ballast_guard *guard)
{
    ballast_shadow *shadow = atomic_load(&guard->shadow);
    return shadow ? ballast_shadow_guard(shadow) : NULL;
}

void ballast_guard_force(ballast_guard *guard, ballast_force force)
{
    for (; guard; guard = twin_of(guard)) {
        ballast_time now = catch_up(guard);
        ballast_breaker_force(&guard->breaker, force, now);
        if (force != BALLAST_FORCE_OFF)
            forget_routes(guard, now);
    }
}

void ballast_guard_reset(ballast_guard *guard)
{
    for (; guard; guard = twin_of(guard)) {
        ballast_rate_trip_clear(&guard->rate_trip);
        ballast_time now = catch_up(guard);
        ballast_breaker_reset(&guard->breaker, now);
        forget_routes(guard, now);
    }
}

void ballast_guard_shutdown(ballast_guard *guard)
{
    ballast_cancel_request(&guard->shutdown);
}

ballast_cancel *ballast_guard_shutdown_signal(ballast_guard *guard)
{
    return &guard->shutdown;
}

void ballast_guard_snapshot(ballast_guard *guard, ballast_snapshot *snapshot)
{
    ballast_time now = catch_up(guard);
    ballast_metrics_read(&guard->metrics, snapshot);
    snapshot->time = now;
    snapshot->breaker = ballast_breaker_read(&guard->breaker, now);
    snapshot->routes_open = ballast_guard_open_routes(guard, NULL, 0);
    snapshot->concurrency = ballast_concurrency_read(&guard->concurrency, now);
    snapshot->tenants = ballast_tenants_count(guard->tenants);
    snapshot->paused_until = atomic_load(&guard->paused_until);
    if (atomic_load(&guard->shadow))
        ballast_shadow_read(atomic_load(&guard->shadow), snapshot);
}

void ballast_guard_policy(ballast_guard *guard, ballast_policy *policy)
{
    ballast_mutex_lock(&guard->updating);
    *policy = guard->policy;
    ballast_mutex_unlock(&guard->updating);
}

const char *ballast_guard_name(const ballast_guard *guard)
{
    return guard->name;
}

ballast_time ballast_guard_now(const ballast_guard *guard)
{
    return guard_now(guard);
}

bool ballast_guard_attach_quota(ballast_guard *guard, ballast_quota *quota)
{
    ballast_quota *none = NULL;
    return atomic_compare_exchange_strong(&guard->quota, &none, quota);
}

ballast_quota *ballast_guard_quota(ballast_guard *guard)
{
    return atomic_load(&guard->quota);
}

void ballast_guard_pause(ballast_guard *guard, ballast_time until)
{
    raise_to(&guard->paused_until, until);
}

void ballast_guard_set_quota_problem(ballast_guard *guard, const char *problem)
{
    ballast_time now = catch_up(guard);
    atomic_store(&guard->quota_trouble, problem != NULL);
    advance(guard, problem, now);
}
