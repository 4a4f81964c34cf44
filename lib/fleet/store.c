#include "fleet/store.h"

#include <stdatomic.h>

#include "core/base/arith.h"
#include "core/base/condition.h"
#include "fleet/refill.h"

static void reset(ballast_binding *binding, ballast_terms terms, uint32_t replicas)
{
    static _Atomic uint32_t generations;
    ballast_token_cache_open(&binding->cache, ++generations, terms, replicas);
    binding->cache.wake = ballast_claim_wake;
    binding->in_flight = false;
    binding->trouble = (ballast_trouble){0};
    binding->round_trips = 0;
}

/*
 * The parent's threads did not come along, and its tokens are its own. Its sockets are left to
 * close on exec, because the program may have reused their numbers by now.
 */
void ballast_store_forget_parent(ballast_store *store)
{
    ballast_condition_init(&store->wake);
    store->running = false;
    store->wakes_at = store->busy_since = store->retry_at = 0;
    store->backoff_step = 0;
    for (ballast_binding **link = &store->bindings.lh_first; *link;
         link = &(*link)->siblings.le_next) {
        (*link)->siblings.le_prev = link;
        reset(*link, (*link)->cache.terms, (*link)->cache.replicas);
    }
}

void ballast_store_add(ballast_binding *binding, ballast_terms terms, uint32_t replicas)
{
    reset(binding, terms, replicas);
    LIST_INSERT_HEAD(&binding->store->bindings, binding, siblings);
}

nanos ballast_store_due(ballast_store *store, nanos now)
{
    nanos soonest = AGES;
    ballast_binding *binding;
    LIST_FOREACH (binding, &store->bindings, siblings)
        soonest = least(soonest, ballast_refill_due(&binding->cache, now));
    return most(soonest, store->retry_at);
}

/* A store that has come back is tried within 500 ms. The jitter keeps a fleet out of step. */
void ballast_store_back_off(ballast_store *store, nanos now)
{
    static const struct {
        double wait_ms, jitter_ms;
    } steps[] = {{100, 62.5}, {200, 125}, {250, 250}};
    unsigned step = store->backoff_step;
    double jitter_ms = steps[step].jitter_ms * ballast_random_unit(&store->random);
    store->retry_at = now + (nanos)((steps[step].wait_ms + jitter_ms) * 1e6);
    store->backoff_step += step + 1 < COUNT_OF(steps);
}
