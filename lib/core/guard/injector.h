/* Made-up faults, for rehearsing: which attempts get one. */
#ifndef BALLAST_CORE_GUARD_INJECTOR_H
#define BALLAST_CORE_GUARD_INJECTOR_H

#include <ballast/policy.h>

#include "core/base/random.h"

/* Not in the rules: switching it off must also spare the retries of calls in flight. */
typedef struct ballast_injector {
    _Atomic double failure_rate, delay_rate;
    _Atomic ballast_time delay;
} ballast_injector;

typedef struct injected_fault {
    ballast_time delay;
    bool fails;
} injected_fault;

static inline bool policy_injects_failures(const ballast_policy *policy)
{
    return policy->inject_failure_rate != BALLAST_RATE_OFF && policy->inject_failure_rate > 0;
}

static inline bool policy_injects_delays(const ballast_policy *policy)
{
    return policy->inject_delay != BALLAST_OFF && policy->inject_delay > 0 &&
           policy->inject_delay_rate > 0;
}

static inline bool policy_injects(const ballast_policy *policy)
{
    return policy_injects_failures(policy) || policy_injects_delays(policy);
}

static inline void injector_configure(ballast_injector *injector, const ballast_policy *policy)
{
    atomic_store(&injector->failure_rate,
                 policy_injects_failures(policy) ? policy->inject_failure_rate : 0);
    atomic_store(&injector->delay_rate, policy->inject_delay_rate);
    atomic_store(&injector->delay, policy_injects_delays(policy) ? policy->inject_delay : 0);
}

static inline injected_fault injector_draw(ballast_injector *injector, ballast_random *random)
{
    bool delayed = ballast_random_unit(random) < atomic_load(&injector->delay_rate);
    return (injected_fault){
        .delay = delayed ? atomic_load(&injector->delay) : 0,
        .fails = ballast_random_unit(random) < atomic_load(&injector->failure_rate),
    };
}

#endif
