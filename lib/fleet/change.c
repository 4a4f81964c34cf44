#include "fleet/change.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "fleet/quota.h"
#include "fleet/tls_session.h"
#include "fleet/worker.h"

struct ballast_fleet_change {
    ballast_guard *guard;
    ballast_binding *binding; /* NULL to leave */
    uint32_t replicas;
    ballast_policy policy;
};

static bool on_real_clock(const ballast_guard *guard, ballast_error *error)
{
    ballast_time before = time_sub(ballast_now(), BALLAST_SECOND);
    ballast_time told = ballast_guard_now(guard);
    return (told >= before && told <= ballast_now() + BALLAST_SECOND) ||
           FAIL_INVALID(error, "rate_store needs a guard on the real clock");
}

static ballast_binding *reserve_binding(ballast_fleet *fleet, ballast_guard *guard,
                                        const ballast_fleet_options *options, ballast_error *error)
{
    ballast_address address;
    if (!on_real_clock(guard, error) ||
        !ballast_address_parse(options->rate_store, &address, error))
        return NULL;
    if (address.tls && !ballast_tls_prepare())
        return ballast_out_of_memory(error);
    ballast_subscriber *subscriber = ballast_shared_quota_attach(fleet, guard, error);
    if (!subscriber)
        return NULL;
    ballast_binding *binding = calloc(1, sizeof *binding);
    if (!binding)
        return ballast_out_of_memory(error);
    bool named = options->rate_key && *options->rate_key;
    snprintf(binding->key, sizeof binding->key, "%s",
             named ? options->rate_key : ballast_guard_name(guard));
    binding->subscriber = subscriber;

    ballast_fleet_lock(subscriber->fleet);
    binding->store = ballast_worker_acquire(subscriber->fleet, &address, error);
    ballast_fleet_unlock(subscriber->fleet);
    if (binding->store)
        return binding;
    free(binding);
    return NULL;
}

ballast_fleet_change *ballast_fleet_prepare(ballast_fleet *fleet, ballast_guard *guard,
                                            const ballast_fleet_options *options,
                                            const ballast_policy *policy, ballast_error *error)
{
    if (options && !ballast_fleet_options_check(options, policy, error))
        return NULL;
    ballast_fleet_change *change = malloc(sizeof *change);
    if (!change)
        return ballast_out_of_memory(error);
    *change = (ballast_fleet_change){.guard = guard, .policy = *policy};
    if (!options || !ballast_fleet_options_shared(options))
        return change;

    change->replicas = options->rate_replicas;
    change->binding = reserve_binding(fleet, guard, options, error);
    if (change->binding)
        return change;
    free(change);
    return NULL;
}

void ballast_fleet_discard(ballast_fleet_change *change)
{
    if (change && change->binding) {
        ballast_worker_release(change->binding->store);
        free(change->binding);
    }
    free(change);
}

/* Returns the store that it left, if any. A binding that is not needed stays in `change`. */
static ballast_store *move(ballast_subscriber *subscriber, ballast_fleet_change *change)
{
    ballast_binding *former = subscriber->binding;
    ballast_binding *binding = change->binding;
    if (!binding)
        return ballast_subscriber_leave(subscriber);

    nanos now = fleet_now();
    ballast_subscriber_set_policy(subscriber, &change->policy, now);
    if (former && former->store == binding->store && strcmp(former->key, binding->key) == 0) {
        former->cache.replicas = change->replicas;
        return NULL;
    }
    ballast_store *left = ballast_subscriber_leave(subscriber);
    ballast_store_add(binding, subscriber->terms, change->replicas);
    subscriber->binding = binding;
    change->binding = NULL;
    ballast_worker_notify(binding, now);
    return left;
}

void ballast_fleet_commit(ballast_fleet_change *change)
{
    ballast_subscriber *subscriber = change ? ballast_shared_quota_of(change->guard) : NULL;
    if (subscriber) {
        ballast_fleet_lock(subscriber->fleet);
        ballast_store *left = move(subscriber, change);
        ballast_subscriber_announce(subscriber);
        pthread_cond_broadcast(&subscriber->fleet->changed);
        ballast_fleet_unlock(subscriber->fleet);
        ballast_worker_release(left);
    }
    ballast_fleet_discard(change);
}

bool ballast_fleet_join(ballast_fleet *fleet, ballast_guard *guard,
                        const ballast_fleet_options *options, ballast_error *error)
{
    ballast_policy policy;
    ballast_guard_policy(guard, &policy);
    ballast_error problem;
    ballast_fleet_change *change = ballast_fleet_prepare(fleet, guard, options, &policy, &problem);
    if (!change)
        return FAIL(error, problem.code, "%s: %s", ballast_guard_name(guard), problem.message);
    ballast_fleet_commit(change);
    return true;
}
