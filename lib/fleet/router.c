#include "fleet/router.h"

#include <ballast/cancel.h>
#include <hiredis.h>

#include "fleet/reply.h"

/* Even an idle guard asks every second. */
#define UNUSED_AFTER MILLIS(10000)

/* Nodes disagree for a moment as a slot changes hands. After a few detours, each waits. */
#define DETOUR_WAIT MILLIS(10)
enum {
    QUICK_DETOURS = 3,
    MOST_DETOURS = 16
};

static void give_up(ballast_bucket_request *request, const ballast_trouble *trouble)
{
    request->trouble = *trouble;
    request->answered = true;
    request->route = (ballast_route){0};
}

static void detour(ballast_bucket_request *request, const ballast_trouble *reason)
{
    if (++request->route.detours > MOST_DETOURS)
        give_up(request, reason);
}

/* Opens the node that a request was sent on to. If that is down, another may know its heir. */
static void open_route(ballast_nodes *nodes, ballast_node *node, ballast_bucket_request *request)
{
    nanos failed_at = node->failed_at;
    if (ballast_node_open(nodes, node, STORE_TIMEOUT))
        return;
    request->route.owner = request->route.importer = 0;
    if (node->failed_at == failed_at)
        give_up(request, &node->link.peer.trouble);
    else
        detour(request, &node->link.peer.trouble);
}

/* `*ready` turns false if anything had to be opened. */
static bool choose_nodes(ballast_router *router, ballast_bucket_request *requests, bool *ready,
                         ballast_trouble *trouble)
{
    ballast_nodes *nodes = &router->nodes;
    for (ballast_bucket_request *request = requests; request; request = request->next) {
        ballast_route *route = &request->route;
        uint32_t known = route->importer ? route->importer : route->owner;
        ballast_node *node = nodes->clustered ? ballast_nodes_find(nodes, known) : NULL;
        if (node && !node_is_open(node)) {
            open_route(nodes, node, request);
            *ready = false;
            continue;
        }
        if (!node) {
            route->importer = 0;
            *ready &= node_is_open(ballast_nodes_find(nodes, router->discovery.entry));
            node = ballast_discover(&router->discovery, nodes, trouble);
            if (!node)
                return false;
        }
        node->used_at = fleet_now();
        route->chosen = node->number;
    }
    return true;
}

/*
 * True if the request is left for another try, or has given up. The script names one key, and only
 * a command with several is ever told TRYAGAIN.
 */
static bool follow(ballast_router *router, ballast_store_link *link, const redisReply *reply,
                   ballast_bucket_request *request)
{
    bool moved = ballast_reply_is_error(reply, "MOVED ");
    if (!moved && !ballast_reply_is_error(reply, "ASK "))
        return false;
    ballast_trouble trouble;
    (void)TROUBLE(&trouble, REFUSED, &link->peer.place,
                  "its redirects lead nowhere: it says \"%.160s\"", reply->str);
    ballast_place place;
    ballast_node *next = router->nodes.address->kind != STORE_SENTINEL &&
                                 ballast_reply_redirect(reply, &link->peer.place, &place)
                             ? ballast_nodes_at(&router->nodes, &place, false, &trouble)
                             : NULL;
    if (!next) {
        give_up(request, &trouble);
        return true;
    }
    router->nodes.clustered = true;
    *(moved ? &request->route.owner : &request->route.importer) = next->number;
    detour(request, &trouble);
    return true;
}

static bool receive(ballast_router *router, ballast_node *node, ballast_bucket_request *request)
{
    ballast_store_link *link = &node->link;
    ballast_route *route = &request->route;
    bool imported = route->importer;
    route->importer = 0;
    if (imported && !ballast_store_link_check(link, ballast_store_link_receive(link)))
        return false;
    const redisReply *reply = ballast_store_link_receive(link);
    if (follow(router, link, reply, request))
        return true;
    if (!ballast_bucket_read(link, reply, request))
        return false;
    request->answered = true;
    if (!request->trouble.problem)
        router->nodes.served_at = fleet_now();
    *route = (ballast_route){.owner = imported ? route->owner : node->number};
    if (ballast_reply_is_error(reply, "CLUSTERDOWN")) {
        route->owner = 0;
        ballast_discovery_move_on(&router->discovery);
    }
    return true;
}

static bool send_to(ballast_node *node, ballast_bucket_request *requests)
{
    for (ballast_bucket_request *request = requests; request; request = request->next) {
        if (request->route.chosen == node->number &&
            !((!request->route.importer || ballast_store_link_send(&node->link, "ASKING")) &&
              ballast_bucket_send(&node->link, request)))
            return false;
    }
    return ballast_store_link_flush(&node->link);
}

static bool receive_from(ballast_router *router, ballast_node *node,
                         ballast_bucket_request *requests)
{
    bool heard = false;
    for (ballast_bucket_request *request = requests; request; request = request->next) {
        if (request->route.chosen != node->number)
            continue;
        if (!receive(router, node, request))
            return false;
        heard = true;
    }
    node->proven |= heard;
    return true;
}

/* False if the whole store has failed with this node. */
static bool lose(ballast_router *router, ballast_node *node, ballast_bucket_request *requests,
                 ballast_trouble *trouble)
{
    /* An old connection that fails at once was dropped, or lost its script: a new one may do. */
    bool dropped = node->proven && fleet_now() - requests->ask.sent_at <= STORE_TIMEOUT / 2;
    ballast_node_fail(node);
    node->failed_at = dropped ? 0 : node->failed_at;
    *trouble = node->link.peer.trouble;
    for (ballast_bucket_request *request = requests; request; request = request->next) {
        if (request->route.chosen == node->number && router->nodes.clustered) {
            request->route.owner = dropped ? node->number : 0;
            request->route.importer = 0;
            detour(request, trouble);
        }
    }
    return dropped || router->nodes.clustered;
}

/* Every node has its requests before any is waited for. */
static bool exchange(ballast_router *router, ballast_bucket_request *requests,
                     ballast_trouble *trouble)
{
    nanos began = fleet_now();
    bool works = true;
    bool whole = true;
    for (int receiving = 0; receiving <= 1; receiving++)
        for (ballast_node *node = router->nodes.first; node; node = node->next) {
            if (!node_is_open(node) ||
                (receiving ? receive_from(router, node, requests) : send_to(node, requests)))
                continue;
            works &= lose(router, node, requests, trouble);
            whole = false;
        }
    if (whole)
        router->nodes.round_trip = fleet_now() - began;

    /* Grants that waited for a silent node are too old, through no fault of their own nodes. */
    bool stale = !whole && fleet_now() - requests->ask.sent_at > STORE_TIMEOUT / 2;
    bool circling = false;
    for (ballast_bucket_request *request = requests; request; request = request->next) {
        request->answered &= !stale || request->trouble.problem;
        circling |= request->route.detours > QUICK_DETOURS;
    }
    if (circling)
        ballast_sleep_until((ballast_time)(fleet_now() + DETOUR_WAIT), NULL);
    return works;
}

bool ballast_router_run(ballast_router *router, ballast_bucket_request *requests,
                        ballast_trouble *trouble)
{
    ballast_nodes *nodes = &router->nodes;
    ballast_nodes_prune(nodes, fleet_now() - UNUSED_AFTER);
    for (ballast_bucket_request *request = requests; request; request = request->next)
        request->answered = false;
    bool ready = requests;
    if (!choose_nodes(router, requests, &ready, trouble))
        return false;
    if (!ready)
        return true;
    return ballast_discovery_review(&router->discovery, nodes,
                                    ballast_nodes_find(nodes, requests->route.chosen)) ||
           exchange(router, requests, trouble);
}

void ballast_router_close(ballast_router *router)
{
    ballast_nodes_prune(&router->nodes, INT64_MAX);
}
