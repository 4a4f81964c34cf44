#include "fleet/quota.h"

#include <stdlib.h>

#include "fleet/worker.h"

/* A guard does not say when it is updated, so its policy is read again this often. */
#define POLICY_LIFE MILLIS(10)

static ballast_quota_answer take_bound(ballast_subscriber *subscriber, ballast_claim *claim,
                                       nanos now)
{
    ballast_binding *binding = subscriber->binding;
    if (now - subscriber->policy_read_at >= POLICY_LIFE || claim->cost > subscriber->terms.burst) {
        ballast_policy policy;
        ballast_guard_policy(subscriber->guard, &policy);
        ballast_subscriber_set_policy(subscriber, &policy, now);
    }
    if (subscriber->rate_limit == BALLAST_RATE_OFF) {
        ballast_token_cache_abandon(&binding->cache, claim);
        return BALLAST_QUOTA_UNUSED;
    }
    ballast_quota_answer answer = ballast_token_cache_take(&binding->cache, claim, now);
    if (!ballast_worker_notify(binding, now))
        ballast_subscriber_announce(subscriber);
    return answer;
}

static ballast_quota_answer take(ballast_quota *quota, ballast_claim *claim, ballast_time now)
{
    ballast_subscriber *subscriber = (ballast_subscriber *)quota;
    if (!subscriber->binding)
        return BALLAST_QUOTA_UNUSED;
    ballast_fleet_lock(subscriber->fleet);
    ballast_quota_answer answer =
        subscriber->binding ? take_bound(subscriber, claim, (nanos)now) : BALLAST_QUOTA_UNUSED;
    ballast_fleet_unlock(subscriber->fleet);
    return answer;
}

static void abandon(ballast_quota *quota, ballast_claim *claim, ballast_time now)
{
    (void)now;
    ballast_subscriber *subscriber = (ballast_subscriber *)quota;
    ballast_fleet_lock(subscriber->fleet);
    ballast_binding *binding = subscriber->binding;
    if (binding)
        ballast_token_cache_abandon(&binding->cache, claim);
    ballast_fleet_unlock(subscriber->fleet);
}

static void paused(ballast_quota *quota, ballast_time until, ballast_time now)
{
    ballast_subscriber *subscriber = (ballast_subscriber *)quota;
    ballast_fleet_lock(subscriber->fleet);
    ballast_binding *binding = subscriber->binding;
    if (binding) {
        ballast_token_cache_pause(&binding->cache, (nanos)until);
        ballast_worker_notify(binding, (nanos)now);
    }
    ballast_fleet_unlock(subscriber->fleet);
}

/* A program that meets a Retry-After and exits must still pass it on. */
static void finish_pausing(ballast_subscriber *subscriber)
{
    const ballast_binding *binding = subscriber->binding;
    nanos limit = fleet_now() + STORE_TIMEOUT;
    while (binding && binding->cache.pause_told < binding->cache.pause_until &&
           binding->cache.state != BALLAST_FLEET_ALONE && fleet_now() < limit)
        ballast_fleet_sleep(subscriber->fleet, &subscriber->fleet->changed, limit);
}

static void release(ballast_quota *quota)
{
    ballast_subscriber *subscriber = (ballast_subscriber *)quota;
    ballast_fleet *fleet = subscriber->fleet;
    ballast_fleet_lock(fleet);
    finish_pausing(subscriber);
    while (subscriber->announcer == 1 + ballast_fork_count())
        ballast_fleet_sleep(fleet, &fleet->changed, AGES);
    ballast_store *store = ballast_subscriber_leave(subscriber);
    ballast_fleet_unlock(fleet);
    ballast_worker_release(store);
    free(subscriber);
    ballast_fleet_free(fleet);
}

ballast_subscriber *ballast_shared_quota_of(ballast_guard *guard)
{
    ballast_quota *quota = ballast_guard_quota(guard);
    return quota && quota->take == take ? (ballast_subscriber *)quota : NULL;
}

ballast_subscriber *ballast_shared_quota_attach(ballast_fleet *fleet, ballast_guard *guard,
                                                ballast_error *error)
{
    if (!ballast_guard_quota(guard)) {
        ballast_subscriber *subscriber = calloc(1, sizeof *subscriber);
        if (!subscriber)
            return ballast_out_of_memory(error);
        subscriber->quota =
            (ballast_quota){.take = take, .abandon = abandon, .paused = paused, .release = release};
        subscriber->fleet = fleet;
        subscriber->guard = guard;
        atomic_fetch_add(&fleet->owners, 1);
        if (!ballast_guard_attach_quota(guard, &subscriber->quota))
            release(&subscriber->quota); /* another thread came first */
    }
    ballast_subscriber *subscriber = ballast_shared_quota_of(guard);
    if (!subscriber)
        ballast_error_set(error, BALLAST_ERROR_INVALID,
                          "rate_store: the guard already has a quota of the program's own");
    return subscriber;
}
