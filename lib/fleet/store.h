/* A store and the guards that use it, as this process knows them. The fleet's lock covers both. */
#ifndef BALLAST_FLEET_STORE_H
#define BALLAST_FLEET_STORE_H

#include <ballast/retry.h>
#include <pthread.h>

#include "core/base/random.h"
#include "fleet/bucket.h"
#include "fleet/options.h"
#include "fleet/token_cache.h"

typedef struct ballast_store ballast_store;

/* Ties one guard to one bucket of a store. */
typedef struct ballast_binding {
    ballast_bucket_request request; /* first, so that it leads back here */
    bool in_flight;                 /* the thread has the request */
    struct ballast_binding *next;
    ballast_store *store;
    struct ballast_subscriber *subscriber; /* NULL once it is removed */
    char key[RATE_KEY_MAX + 1];
    ballast_token_cache cache;
    ballast_trouble trouble;
    uint64_t round_trips;
} ballast_binding;

struct ballast_store {
    ballast_store *next;
    ballast_fleet *fleet;
    ballast_address address;
    size_t users; /* bindings, and changes that will become bindings */
    ballast_binding *bindings;

    pthread_t thread;
    bool running;
    bool detached; /* its own thread ended it, and so frees it */
    pthread_cond_t wake;
    nanos wakes_at;   /* while the thread sleeps; otherwise 0 */
    nanos busy_since; /* while it is in I/O or a callback; otherwise 0 */

    ballast_breaker *breaker;
    ballast_retrier *retrier;
    ballast_retry retry;
    nanos retry_at;
    ballast_random random;
};

/* With no thread yet. NULL when out of memory. */
ballast_store *ballast_store_new(ballast_fleet *fleet, const ballast_address *address);
void ballast_store_free(ballast_store *store);

/* Starts afresh in a forked child. */
void ballast_store_forget_parent(ballast_store *store);

/* Lists a binding with its store, with no tokens. */
void ballast_store_add(ballast_binding *binding, ballast_terms terms, uint32_t replicas);

/* Frees it, unless it is in flight. */
void ballast_store_remove(ballast_binding *binding);

/* Its request is no longer in flight. False if it was removed meanwhile: it is then freed. */
bool ballast_store_take_back(ballast_binding *binding);

/* When the thread next has something to ask, and may ask it. */
nanos ballast_store_due(ballast_store *store, nanos now);

/* Puts off the next try after one that failed. */
void ballast_store_back_off(ballast_store *store, ballast_time now);

#endif
