#include "fleet/worker.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/condition.h"
#include "core/base/thread.h"
#include "fleet/refill.h"
#include "fleet/router.h"
#include "fleet/subscriber.h"

/* The thread's own timeouts do not cover a program's callback, and add up over several hosts. */
#define STUCK_AFTER (2 * STORE_TIMEOUT)

static void cut_off(ballast_binding *binding, const ballast_trouble *trouble, nanos since,
                    nanos now)
{
    binding->trouble = *trouble;
    ballast_refill_cut_off(&binding->cache, since, now);
}

static void unlock_for_io(ballast_store *store)
{
    store->busy_since = fleet_now();
    ballast_fleet_unlock(store->fleet);
}

static void lock_after_io(ballast_store *store)
{
    ballast_fleet_lock(store->fleet);
    store->busy_since = 0;
}

static ballast_bucket_request *gather_requests(ballast_store *store, nanos now)
{
    ballast_bucket_request *requests = NULL;
    ballast_binding *binding;
    LIST_FOREACH (binding, &store->bindings, siblings) {
        if (ballast_refill_due(&binding->cache, now) > now)
            continue;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a binding is unlisted before it is freed. */
        binding->in_flight = true;
        binding->request.next = requests;
        binding->request.key = binding->key;
        binding->request.ask = ballast_refill_ask(&binding->cache, now);
        requests = &binding->request;
    }
    return requests;
}

static void deliver(ballast_binding *binding, nanos now)
{
    const ballast_bucket_request *request = &binding->request;
    binding->round_trips++;
    if (request->trouble.problem) {
        cut_off(binding, &request->trouble, request->ask.sent_at, now);
        return;
    }
    binding->trouble = (ballast_trouble){0};
    if (request->grant.pause > 0)
        ballast_guard_pause(binding->subscriber->guard, (ballast_time)(now + request->grant.pause));
    ballast_refill_granted(&binding->cache, &request->ask, &request->grant,
                           ballast_random_unit(&binding->store->random), now);
    if (binding->cache.state == BALLAST_FLEET_ALONE)
        (void)TROUBLE(&binding->trouble, UNREACHABLE, binding->store->address.seeds,
                      "its answers take over %d ms (use a nearer or less busy store)",
                      (int)(ANSWER_WAIT / MILLIS(1)));
}

/* Tokens that were this long on the way would be spent too far from their time. */
static bool is_too_late(const ballast_bucket_request *request, nanos now)
{
    for (; request; request = request->next)
        if (request->answered && !request->trouble.problem &&
            now - request->ask.sent_at > STORE_TIMEOUT)
            return true;
    return false;
}

/* A request that gets no answer is still due, so the next visit follows at once. */
static void visit(ballast_store *store, ballast_router *router)
{
    nanos began = fleet_now();
    ballast_bucket_request *requests = gather_requests(store, began);
    ballast_trouble trouble;
    unlock_for_io(store);
    bool works = ballast_router_run(router, requests, &trouble);
    lock_after_io(store);

    nanos now = fleet_now();
    if (works && is_too_late(requests, now))
        works = TROUBLE(&trouble, UNREACHABLE, store->address.seeds, "%s", "it answers too slowly");
    while (requests) {
        ballast_binding *binding = (ballast_binding *)requests;
        requests = requests->next;
        binding->in_flight = false;
        if (!binding->subscriber) {
            free(binding); /* it was removed meanwhile */
        } else if (works && binding->request.answered) {
            store->backoff_step = 0;
            deliver(binding, now);
        }
    }
    if (works)
        return;
    ballast_store_back_off(store, now);
    ballast_binding *binding;
    LIST_FOREACH (binding, &store->bindings, siblings)
        cut_off(binding, &trouble, began, now);
}

static void announce(ballast_store *store)
{
    pthread_cond_broadcast(&store->fleet->changed);
    for (ballast_binding *binding = LIST_FIRST(&store->bindings); binding;) {
        store->busy_since = fleet_now();
        /* Bindings may come and go during a callback. */
        bool told = ballast_subscriber_announce(binding->subscriber);
        binding = told ? LIST_FIRST(&store->bindings) : LIST_NEXT(binding, siblings);
    }
    store->busy_since = 0;
}

static void destroy(ballast_store *store)
{
    pthread_cond_destroy(&store->wake);
    ballast_fleet_free(store->fleet);
    free(store);
}

static void *run(void *argument)
{
    ballast_store *store = argument;
    ballast_router router = {.nodes = {.address = &store->address, .stopping = &store->stopping}};
    ballast_fleet_lock(store->fleet);
    while (store->users > 0) {
        nanos now = fleet_now();
        nanos due = ballast_store_due(store, now);
        if (due > now) {
            store->wakes_at = due;
            ballast_fleet_sleep(store->fleet, &store->wake, due);
            store->wakes_at = 0;
        } else {
            visit(store, &router);
            announce(store);
        }
    }
    bool detached = store->detached;
    ballast_fleet_unlock(store->fleet);
    ballast_router_close(&router);
    if (detached)
        destroy(store);
    return NULL;
}

static bool start(ballast_store *store)
{
    store->running = store->running || thread_start(&store->thread, run, store);
    return store->running;
}

static ballast_store *create(ballast_fleet *fleet, const ballast_address *address)
{
    ballast_store *store = calloc(1, sizeof *store);
    if (!store)
        return NULL;
    atomic_fetch_add(&fleet->owners, 1);
    store->fleet = fleet;
    store->address = *address;
    ballast_condition_init(&store->wake);
    ballast_random_init(&store->random, BALLAST_UNSEEDED);
    if (!start(store)) {
        destroy(store); /* the caller owns the fleet too, so that lives on */
        return NULL;
    }
    LIST_INSERT_HEAD(&fleet->stores, store, siblings);
    return store;
}

ballast_store *ballast_worker_acquire(ballast_fleet *fleet, const ballast_address *address,
                                      ballast_error *error)
{
    ballast_store *store = LIST_FIRST(&fleet->stores);
    while (store && memcmp(&store->address, address, sizeof *address) != 0)
        store = LIST_NEXT(store, siblings);
    store = store ? store : create(fleet, address);
    if (!store) {
        ballast_error_set(error, BALLAST_ERROR_NO_MEMORY, "rate_store %s: out of memory or threads",
                          address->seeds->label);
        return NULL;
    }
    store->users++;
    return store;
}

void ballast_worker_release(ballast_store *store)
{
    if (!store)
        return;
    ballast_fleet *fleet = store->fleet;
    ballast_fleet_lock(fleet);
    bool ends_here = --store->users == 0;
    if (ends_here) {
        LIST_REMOVE(store, siblings);
        store->stopping = true;
        pthread_cond_signal(&store->wake);
        store->detached = store->running && pthread_equal(store->thread, pthread_self());
    }
    ballast_fleet_unlock(fleet);
    if (!ends_here)
        return;
    if (store->detached) {
        pthread_detach(store->thread);
        return;
    }
    if (store->running)
        pthread_join(store->thread, NULL);
    destroy(store);
}

bool ballast_worker_notify(ballast_binding *binding, nanos now)
{
    ballast_store *store = binding->store;
    bool stuck = store->busy_since && now - store->busy_since > STUCK_AFTER;
    if (start(store) && !stuck) {
        if (store->retry_at < store->wakes_at &&
            ballast_refill_due(&binding->cache, now) < store->wakes_at) {
            store->wakes_at = 0;
            pthread_cond_signal(&store->wake);
        }
        return true;
    }
    if (binding->cache.state != BALLAST_FLEET_ALONE) {
        ballast_trouble trouble;
        (void)TROUBLE(&trouble, UNREACHABLE, store->address.seeds, "%s",
                      stuck ? "its thread is held up by a name lookup, a slow store or a callback"
                            : "its thread could not be started");
        cut_off(binding, &trouble, now, now);
    }
    return false;
}
