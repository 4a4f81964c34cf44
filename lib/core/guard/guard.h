/* What all calls to one dependency share. */
#ifndef BALLAST_CORE_GUARD_GUARD_H
#define BALLAST_CORE_GUARD_GUARD_H

#include <ballast/call.h>
#include <ballast/quota.h>

#include "core/base/cancel.h"
#include "core/base/clock.h"
#include "core/base/name.h"
#include "core/breaker/breaker.h"
#include "core/concurrency/concurrency.h"
#include "core/guard/baseline.h"
#include "core/guard/hedger.h"
#include "core/guard/injector.h"
#include "core/guard/observers.h"
#include "core/guard/rate_trip.h"
#include "core/guard/route_table.h"
#include "core/guard/rules.h"
#include "core/guard/shadow.h"
#include "core/guard/tenant_table.h"
#include "core/limiter/limiter.h"
#include "core/metrics/metrics.h"
#include "core/retry/retrier.h"

typedef struct attached_balancer {
    ballast_balancer *balancer;
    struct attached_balancer *next;
} attached_balancer;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the padding is the point. */
struct ballast_guard {
    /* Read by every call and seldom written. */
    ballast_guard_options options;
    _Atomic(ballast_quota *) quota;
    _Atomic ballast_time paused_until;
    atomic_bool rate_limited;
    ballast_cancel shutdown;
    ballast_shared_rules rules;
    observer_list observers;
    tenant_table *tenants;            /* its own, or for a shadow those of the real guard */
    _Atomic(ballast_shadow *) shadow; /* from the first call under `observe` on */
    ballast_injector injector;
    _Atomic(route_table *) routes; /* NULL until a route fails */

    /* Each starts a cache line, so that writing to one does not slow the readers of another. */
    alignas(CACHE_LINE) ballast_breaker breaker;
    breaker_group breaker_group;
    _Atomic ballast_time slow_call; /* not in the rules, which every call would have to copy */
    alignas(CACHE_LINE) ballast_limiter limiter;
    alignas(CACHE_LINE) ballast_concurrency concurrency;
    alignas(CACHE_LINE) ballast_baseline baseline;
    alignas(CACHE_LINE) ballast_retrier retrier;
    alignas(CACHE_LINE) ballast_rate_trip rate_trip;
    alignas(CACHE_LINE) ballast_hedger hedger;
    alignas(CACHE_LINE) tenant_table own_tenants;
    ballast_metrics metrics;

    atomic_size_t owners;
    atomic_bool quota_trouble;
    char name[LONGEST_NAME + 1];

    ballast_mutex updating;
    ballast_policy policy;
    attached_balancer *balancers;
};

/* Brings the metrics' window and the alerts up to `now`. */
void ballast_guard_advance(ballast_guard *guard, ballast_time now);

/* Makes it if need be. NULL when out of memory. */
ballast_shadow *ballast_guard_shadow(ballast_guard *guard);

/* Makes the table of routes, if there is none yet. False when out of memory. */
bool ballast_guard_make_routes(ballast_guard *guard);

void ballast_guard_route_changed(ballast_guard *guard, const route_change *change);

static inline ballast_time guard_now(const ballast_guard *guard)
{
    const ballast_clock *clock = &guard->options.clock;
    return UNLIKELY(clock->now) ? clock->now(clock->user) : monotonic_now();
}

/* The metrics, ready to count something that happened at `now`. */
static inline ballast_metrics *guard_metrics(ballast_guard *guard, ballast_time now)
{
    if (UNLIKELY(ballast_metrics_due(&guard->metrics, now)))
        ballast_guard_advance(guard, now);
    return &guard->metrics;
}

#endif
