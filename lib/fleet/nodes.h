/* The servers and Sentinels that a store's thread has lately used, each with its connection. */
#ifndef BALLAST_FLEET_NODES_H
#define BALLAST_FLEET_NODES_H

#include "fleet/link.h"

typedef struct ballast_node {
    struct ballast_node *next;
    uint32_t number; /* never 0, and never used again: a node may go while others remember it */
    bool is_sentinel;
    bool proven; /* this connection has answered a request */
    nanos used_at;
    nanos failed_at;   /* 0 once it has connected again */
    nanos indulged_at; /* when it last had the whole timeout to connect in, since it failed */
    ballast_store_link link;
} ballast_node;

/* Give it the first two, and zero the rest, to begin. */
typedef struct ballast_nodes {
    const ballast_address *address;
    const atomic_bool *stopping;
    ballast_node *first;
    uint32_t last_number;
    bool clustered;
    nanos round_trip; /* of the latest requests */
    nanos served_at;  /* when any last granted a request */
} ballast_nodes;

static inline bool node_is_open(const ballast_node *node)
{
    return node && node->link.reader;
}

/* NULL if it has gone. */
ballast_node *ballast_nodes_find(const ballast_nodes *nodes, uint32_t number);

/* Finds or adds one, without connecting. NULL, with `trouble`, if memory runs out. */
ballast_node *ballast_nodes_at(ballast_nodes *nodes, const ballast_place *place, bool is_sentinel,
                               ballast_trouble *trouble);

/* For a step that holds up requests which could be served meanwhile. */
nanos ballast_nodes_short_patience(const ballast_nodes *nodes);

/* Connects and greets, unless it is open, or is a Cluster's node that has only just failed. */
bool ballast_node_open(ballast_nodes *nodes, ballast_node *node, nanos patience);

/* Closes it, and notes the time. It is false. */
bool ballast_node_fail(ballast_node *node);

/* Closes and forgets those that were last used before then. */
void ballast_nodes_prune(ballast_nodes *nodes, nanos before);

#endif
