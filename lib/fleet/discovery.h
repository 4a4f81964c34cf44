/* Finding the server to ask first: the only one, any node of a Cluster, or the Sentinels' master.
 */
#ifndef BALLAST_FLEET_DISCOVERY_H
#define BALLAST_FLEET_DISCOVERY_H

#include "fleet/nodes.h"

/* Zero it to begin. */
typedef struct ballast_discovery {
    uint32_t entry; /* the number of that server's node */
    size_t cursor;  /* among the seeds and then the members: the one that last worked */
    ballast_place members[SEEDS_MAX]; /* of a Cluster, for when the seeds are gone */
    size_t member_count;
    nanos next_review;
    nanos moved_on_at;
} ballast_discovery;

/* An open node, or NULL with `trouble`. */
ballast_node *ballast_discover(ballast_discovery *discovery, ballast_nodes *nodes,
                               ballast_trouble *trouble);

/*
 * Now and then, asks a Sentinel whether `node` is still the master, or `node` for its Cluster's
 * members. True if it did, and then `node` may have been closed.
 */
bool ballast_discovery_review(ballast_discovery *discovery, ballast_nodes *nodes,
                              ballast_node *node);

/* For when a node says that its Cluster is down: it may only be cut off from the rest. */
void ballast_discovery_move_on(ballast_discovery *discovery);

#endif
