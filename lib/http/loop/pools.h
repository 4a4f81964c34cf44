/*
 * A loop's lanes and their sockets. libcurl's cost for each request grows with the transfers in
 * its multi handle, so they are spread over many.
 */
#ifndef BALLAST_HTTP_LOOP_POOLS_H
#define BALLAST_HTTP_LOOP_POOLS_H

#include "http/client/pool.h"
#include "http/client/spares.h"

typedef struct loop_lane {
    http_lane *lane;  /* NULL once it is closed */
    ballast_time due; /* libcurl's own timer */
    uint32_t number;
    bool multiplexes;
} loop_lane;

typedef struct loop_lanes {
    spares_keeper keeper; /* first; pinned while the loop works */
    ballast_poller poller;
    loop_lane **all;
    uint32_t count;
    unsigned forks;
    ballast_time next_sweep;
    /* Runs for each transfer that has ended, with its CURLOPT_PRIVATE. */
    void (*transferred)(void *transfer, CURLcode code);
    /* Runs when libcurl has lost track of a lane's transfers, and must end them all. */
    void (*failed)(void *owner, const http_lane *lane);
    void *owner;
} loop_lanes;

/* Its owner sets the callbacks first. False when out of descriptors; close it even then. */
bool ballast_lanes_open(loop_lanes *lanes);
void ballast_lanes_close(loop_lanes *lanes);

/* For a forked child: stops sharing anything with the parent. Free the lanes once they are idle. */
void ballast_lanes_disown(loop_lanes *lanes);
void ballast_lanes_free_all(loop_lanes *lanes);

/*
 * A lane with room for a transfer. NULL when out of memory or descriptors. Without `multiplex`, the
 * transfer has its connection to itself. `preferred` may be NULL, or have been closed.
 */
http_lane *ballast_lanes_pick(loop_lanes *lanes, bool multiplex, const http_lane *preferred,
                              ballast_time now);

/* Serves a socket that the poller has found ready. */
void ballast_lanes_serve(loop_lanes *lanes, ballast_poll_event event);

/* Serves libcurl's timers, and closes lanes that have long been idle. */
void ballast_lanes_tick(loop_lanes *lanes, ballast_time now);
ballast_time ballast_lanes_due(const loop_lanes *lanes);

#endif
