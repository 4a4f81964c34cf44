/* The other side of a simulated call: a server with workers and a queue, or a trace of one. */
#ifndef BALLAST_COMMAND_SIM_SERVER_H
#define BALLAST_COMMAND_SIM_SERVER_H

#include "common/agenda.h"
#include "core/base/random.h"
#include "sim/scenario.h"

typedef struct sim_server {
    const sim_scenario *scenario;
    ballast_random random;
    ballast_heap working; /* when each busy worker will have finished all that it was given */
    ballast_heap
        waiting; /* when each queued request gets a worker; kept only if the queue has a limit */
} sim_server;

typedef struct sim_reply {
    ballast_time at; /* BALLAST_OFF for never */
    ballast_time queued_for;
    ballast_time streams_for; /* a trace does not tell a slow answer from a long download */
    ballast_verdict verdict;
} sim_reply;

/*
 * Takes a request. The queue is served in order, so its fate is known at once; and the work is
 * done whether or not the caller stays for the reply.
 */
sim_reply sim_server_request(sim_server *server, ballast_time now);

void sim_server_free(sim_server *server);

/* What the attempt at `index`, which wraps around, would have met had it been made at `now`. */
sim_reply sim_replay_request(const trace *recording, size_t index, ballast_time now);

#endif
