#include "fleet/nodes.h"

#include <stdlib.h>
#include <string.h>

#include "fleet/greeting.h"
#include "fleet/lease.h"

/* A Cluster's other nodes go on, so the store's own backoff does not cover one that fails. */
#define NODE_REST MILLIS(400)
#define SERVING_WITHIN MILLIS(1500)
#define INDULGE_EVERY MILLIS(5000)

ballast_node *ballast_nodes_find(const ballast_nodes *nodes, uint32_t number)
{
    ballast_node *node = nodes->first;
    while (node && node->number != number)
        node = node->next;
    return node;
}

ballast_node *ballast_nodes_at(ballast_nodes *nodes, const ballast_place *place, bool is_sentinel,
                               ballast_trouble *trouble)
{
    for (ballast_node *node = nodes->first; node; node = node->next)
        if (node->is_sentinel == is_sentinel &&
            strcmp(node->link.peer.place.label, place->label) == 0)
            return node;
    ballast_node *node = calloc(1, sizeof *node);
    if (!node) {
        (void)TROUBLE(trouble, UNREACHABLE, place, "%s", "out of memory");
        return NULL;
    }
    node->number = ++nodes->last_number;
    node->is_sentinel = is_sentinel;
    node->used_at = fleet_now();
    node->link.peer = (ballast_store_peer){
        .address = nodes->address, .stopping = nodes->stopping, .place = *place};
    node->next = nodes->first;
    return nodes->first = node;
}

nanos ballast_nodes_short_patience(const ballast_nodes *nodes)
{
    return least(STORE_TIMEOUT, MILLIS(50) + 4 * nodes->round_trip);
}

/* While other nodes serve, a failed one gets a long wait only now and then, in case it is slow. */
static nanos patience_with_failed(const ballast_nodes *nodes, ballast_node *node, nanos now)
{
    if (now - nodes->served_at < SERVING_WITHIN && now - node->indulged_at < INDULGE_EVERY)
        return ballast_nodes_short_patience(nodes);
    node->indulged_at = now;
    return STORE_TIMEOUT;
}

/* Servers are often announced by address, with a certificate for the name that clients know. */
static const ballast_place *alias_of(const ballast_address *address, const ballast_place *place)
{
    for (size_t i = 0; i < address->seed_count; i++)
        if (strcmp(address->seeds[i].host, place->host) == 0)
            return NULL;
    return address->seeds;
}

bool ballast_node_open(ballast_nodes *nodes, ballast_node *node, nanos patience)
{
    ballast_store_link *link = &node->link;
    node->used_at = fleet_now();
    link->peer.patience = patience;
    if (node_is_open(node))
        return true;
    if (nodes->clustered && node->failed_at) {
        if (node->used_at < node->failed_at + NODE_REST)
            return false;
        link->peer.patience = patience_with_failed(nodes, node, node->used_at);
    }
    if (!ballast_store_link_open(link, alias_of(nodes->address, &link->peer.place)) ||
        !(node->is_sentinel ? ballast_greet_sentinel(link)
                            : ballast_greet_server(link, &nodes->clustered)))
        return ballast_node_fail(node);
    link->peer.patience = patience;
    node->failed_at = 0;
    return true;
}

bool ballast_node_fail(ballast_node *node)
{
    ballast_store_link_close(&node->link);
    node->proven = false;
    node->indulged_at = node->failed_at ? node->indulged_at : fleet_now();
    node->failed_at = fleet_now();
    return false;
}

void ballast_nodes_prune(ballast_nodes *nodes, nanos before)
{
    for (ballast_node **slot = &nodes->first; *slot;) {
        ballast_node *node = *slot;
        if (node->used_at >= before) {
            slot = &node->next;
            continue;
        }
        *slot = node->next;
        ballast_store_link_close(&node->link);
        ballast_store_lookup_drop(node->link.lookup);
        free(node);
    }
}
