#include "fleet/store.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/base/condition.h"
#include "fleet/refill.h"

/* Neither wait is longer than this, so a store that has come back is tried within twice this. */
#define LONGEST_BACKOFF (250 * BALLAST_MILLISECOND)

static bool make_backoff(ballast_store *store)
{
    ballast_breaker_options breaker;
    ballast_breaker_options_init(&breaker);
    breaker.failures = 1;
    breaker.silence = 0;
    breaker.open_max = LONGEST_BACKOFF;
    store->breaker = ballast_breaker_new(&breaker, NULL);

    ballast_retrier_options retrier;
    ballast_retrier_options_init(&retrier);
    retrier.base_delay = LONGEST_BACKOFF / 4;
    retrier.max_delay = LONGEST_BACKOFF;
    retrier.retry_budget = BALLAST_RATE_OFF;
    store->retrier = ballast_retrier_new(&retrier, NULL);
    ballast_retry_init(&store->retry);
    return store->breaker && store->retrier;
}

ballast_store *ballast_store_new(ballast_fleet *fleet, const ballast_address *address)
{
    ballast_store *store = calloc(1, sizeof *store);
    if (!store)
        return NULL;
    store->fleet = fleet;
    store->address = *address;
    ballast_condition_init(&store->wake);
    ballast_random_init(&store->random, BALLAST_UNSEEDED);
    if (make_backoff(store))
        return store;
    ballast_store_free(store);
    return NULL;
}

void ballast_store_free(ballast_store *store)
{
    if (!store)
        return;
    ballast_breaker_free(store->breaker);
    ballast_retrier_free(store->retrier);
    pthread_cond_destroy(&store->wake);
    free(store);
}

static void reset(ballast_binding *binding, ballast_terms terms, uint32_t replicas)
{
    static _Atomic uint32_t generations;
    ballast_token_cache_open(&binding->cache, ++generations, terms, replicas);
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
    ballast_breaker_reset(store->breaker, ballast_now());
    for (ballast_binding *binding = store->bindings; binding; binding = binding->next)
        reset(binding, binding->cache.terms, binding->cache.replicas);
}

void ballast_store_add(ballast_binding *binding, ballast_terms terms, uint32_t replicas)
{
    reset(binding, terms, replicas);
    binding->next = binding->store->bindings;
    binding->store->bindings = binding;
}

void ballast_store_remove(ballast_binding *binding)
{
    ballast_binding **link = &binding->store->bindings;
    while (*link != binding)
        link = &(*link)->next;
    *link = binding->next;
    binding->subscriber = NULL;
    if (!binding->in_flight)
        free(binding);
}

bool ballast_store_take_back(ballast_binding *binding)
{
    binding->in_flight = false;
    if (binding->subscriber)
        return true;
    free(binding);
    return false;
}

nanos ballast_store_due(ballast_store *store, nanos now)
{
    nanos soonest = AGES;
    for (ballast_binding *binding = store->bindings; binding; binding = binding->next)
        soonest = least(soonest, ballast_refill_due(&binding->cache, now));
    return most(soonest, store->retry_at);
}

/* The breaker says when to try again, and the jitter keeps a fleet from doing so in step. */
void ballast_store_back_off(ballast_store *store, ballast_time now)
{
    if (ballast_retrier_next(store->retrier, &store->retry, now, BALLAST_OFF, 0) !=
        BALLAST_RETRY_GRANTED)
        store->retry.retries--; /* never give up */
    store->retry_at =
        (nanos)(ballast_breaker_read(store->breaker, now).next_probe + store->retry.wait);
}
