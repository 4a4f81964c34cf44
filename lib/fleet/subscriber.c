#include "fleet/subscriber.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"

void ballast_subscriber_set_policy(ballast_subscriber *subscriber, const ballast_policy *policy,
                                   nanos now)
{
    subscriber->policy_read_at = now;
    if (policy->rate_limit == subscriber->rate_limit &&
        policy->rate_burst == subscriber->rate_burst)
        return;
    subscriber->rate_limit = policy->rate_limit;
    subscriber->rate_burst = policy->rate_burst;
    if (policy->rate_limit == BALLAST_RATE_OFF)
        return;

    ballast_value burst;
    ballast_policy_get(policy, "rate_burst", &burst);
    subscriber->terms =
        (ballast_terms){(nanos)interval_of_rate(policy->rate_limit), (uint32_t)burst.number};
    ballast_binding *binding = subscriber->binding;
    if (binding)
        ballast_token_cache_set_terms(&binding->cache, subscriber->terms, now);
}

bool ballast_subscriber_announce(ballast_subscriber *subscriber)
{
    unsigned self = 1 + ballast_fork_count();
    bool told = false;
    /* One thread at a time tells a guard, and goes on until it is up to date. */
    while (subscriber->announcer != self) {
        const ballast_binding *binding = subscriber->binding;
        const char *problem = binding ? binding->trouble.error.message : "";
        if (strcmp(problem, subscriber->announced.message) == 0)
            break;
        subscriber->announced = binding ? binding->trouble.error : (ballast_error){0};
        subscriber->announcer = self;
        problem = *problem ? subscriber->announced.message : NULL;
        ballast_fleet_unlock(subscriber->fleet);
        ballast_guard_set_quota_problem(subscriber->guard, problem);
        ballast_fleet_lock(subscriber->fleet);
        subscriber->announcer = 0;
        pthread_cond_broadcast(&subscriber->fleet->changed);
        told = true;
    }
    return told;
}

ballast_store *ballast_subscriber_leave(ballast_subscriber *subscriber)
{
    ballast_binding *binding = atomic_exchange(&subscriber->binding, NULL);
    if (!binding)
        return NULL;
    ballast_store *store = binding->store;
    LIST_REMOVE(binding, siblings);
    binding->subscriber = NULL;
    if (!binding->in_flight)
        free(binding);
    return store;
}
