/* A store and the guards that use it, as this process knows them. The fleet's lock covers both. */
#ifndef BALLAST_FLEET_STORE_H
#define BALLAST_FLEET_STORE_H

#include <pthread.h>
#include <sys/queue.h>

#include "core/base/random.h"
#include "fleet/bucket.h"
#include "fleet/options.h"
#include "fleet/token_cache.h"

typedef struct ballast_store ballast_store;

/* Ties one guard to one bucket of a store. */
typedef struct ballast_binding {
    ballast_bucket_request request; /* first, so that it leads back here */
    bool in_flight;                 /* the thread has the request, so only it may free this */
    LIST_ENTRY(ballast_binding) siblings;
    ballast_store *store;
    struct ballast_subscriber *subscriber; /* NULL once it is removed */
    char key[RATE_KEY_MAX + 1];
    ballast_token_cache cache;
    ballast_trouble trouble;
    uint64_t round_trips;
} ballast_binding;

struct ballast_store {
    LIST_ENTRY(ballast_store) siblings;
    ballast_fleet *fleet;
    ballast_address address;
    size_t users; /* bindings, and changes that will become bindings */
    LIST_HEAD(, ballast_binding) bindings;

    pthread_t thread;
    bool running;
    bool detached;        /* its own thread ended it, and so frees it */
    atomic_bool stopping; /* ends the thread's waits for the network */
    pthread_cond_t wake;
    nanos wakes_at;   /* while the thread sleeps; otherwise 0 */
    nanos busy_since; /* while it is in I/O or a callback; otherwise 0 */

    unsigned backoff_step; /* 0 until a try fails */
    nanos retry_at;
    ballast_random random;
};

/* Starts afresh in a forked child. */
void ballast_store_forget_parent(ballast_store *store);

/* Lists a binding with its store, with no tokens. */
void ballast_store_add(ballast_binding *binding, ballast_terms terms, uint32_t replicas);

/* When the thread next has something to ask, and may ask it. */
nanos ballast_store_due(ballast_store *store, nanos now);

/* Puts off the next try after one that failed. */
void ballast_store_back_off(ballast_store *store, nanos now);

#endif
