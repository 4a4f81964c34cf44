/*
 * Takes each request to the server that holds its bucket. A Cluster is never mapped: a request goes
 * to any node, and remembers where that one sends it.
 */
#ifndef BALLAST_FLEET_ROUTER_H
#define BALLAST_FLEET_ROUTER_H

#include "fleet/bucket.h"
#include "fleet/discovery.h"

typedef struct ballast_router {
    ballast_nodes nodes;
    ballast_discovery discovery;
} ballast_router;

/*
 * Runs a list of requests in one round trip. An ask goes stale, so those that first need a new
 * connection or another node are left unanswered. False, with `trouble`, if the whole store failed.
 */
bool ballast_router_run(ballast_router *router, ballast_bucket_request *requests,
                        ballast_trouble *trouble);

void ballast_router_close(ballast_router *router);

#endif
