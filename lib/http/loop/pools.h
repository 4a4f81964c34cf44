/*
 * A loop's pools and their sockets. libcurl's cost for each request grows with the transfers in
 * its multi handle, so they are spread over many.
 */
#ifndef BALLAST_HTTP_LOOP_POOLS_H
#define BALLAST_HTTP_LOOP_POOLS_H

#include "http/client/pool.h"
#include "http/client/spares.h"

typedef struct loop_ending {
    char *transfer; /* NULL once it has been forgotten */
    CURLcode code;
} loop_ending;

typedef struct loop_pools {
    spares_keeper keeper; /* first; pinned while the loop works */
    ballast_poller poller;
    http_pool **all; /* by number; NULL where one has been closed */
    uint32_t count;
    unsigned forks;
    ballast_time next_sweep;
    /* Runs for each transfer that has ended, with its CURLOPT_PRIVATE. */
    void (*transferred)(void *transfer, CURLcode code);
    /* Runs when libcurl has lost track of a pool's transfers, and must end them all. */
    void (*failed)(void *owner, const http_pool *pool);
    void *owner;
    loop_ending *endings; /* the batch that `transferred` is being run for */
    size_t ending_count;
} loop_pools;

/* Its owner sets the callbacks first. False when out of descriptors; close it even then. */
bool ballast_pools_open(loop_pools *pools);
void ballast_pools_close(loop_pools *pools);

/* For a forked child: stops sharing anything with the parent. Free the pools once they are idle. */
void ballast_pools_disown(loop_pools *pools);
void ballast_pools_free_all(loop_pools *pools);

/*
 * A pool with room for a transfer. NULL when out of memory or descriptors. Without `multiplex`, the
 * transfer has its connection to itself. `preferred` may be NULL, or have been closed.
 */
http_pool *ballast_pools_pick(loop_pools *pools, bool multiplex, const http_pool *preferred,
                              ballast_time now);

/* Serves a socket that the poller has found ready. */
void ballast_pools_serve(loop_pools *pools, ballast_poll_event event);

/* For a transfer that is given up from inside `transferred`, which then does not run for it. */
void ballast_pools_forget(loop_pools *pools, const void *transfer);

/* Serves libcurl's timers, and closes pools that have long been idle. */
void ballast_pools_tick(loop_pools *pools, ballast_time now);
ballast_time ballast_pools_due(const loop_pools *pools);

#endif
