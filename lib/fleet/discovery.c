#include "fleet/discovery.h"

#include <hiredis.h>
#include <string.h>

#include "core/base/arith.h"
#include "fleet/lease.h"
#include "fleet/reply.h"

/* A master that has been replaced takes writes for seconds more, and so is a second bucket. */
#define MASTER_REVIEW MILLIS(250)
#define MEMBERS_REVIEW MILLIS(30000)

/* Between tries of a different node or Sentinel, while they only might help. */
#define MOVE_ON_EVERY MILLIS(1000)

static ballast_node *candidate(const ballast_discovery *discovery, ballast_nodes *nodes,
                               ballast_trouble *trouble)
{
    const ballast_address *address = nodes->address;
    size_t index = discovery->cursor % (address->seed_count + discovery->member_count);
    const ballast_place *place = index < address->seed_count
                                     ? &address->seeds[index]
                                     : &discovery->members[index - address->seed_count];
    return ballast_nodes_at(nodes, place, address->kind == STORE_SENTINEL, trouble);
}

static bool ask_sentinel(ballast_nodes *nodes, ballast_node *sentinel, nanos patience,
                         ballast_place *master)
{
    if (!ballast_node_open(nodes, sentinel, patience))
        return false;
    ballast_store_link *link = &sentinel->link;
    const char *name = nodes->address->master;
    const redisReply *reply =
        ballast_store_link_ask(link, "SENTINEL get-master-addr-by-name %s", name);
    if (ballast_reply_master(reply, master))
        return true;
    if (reply && reply->type == REDIS_REPLY_NIL)
        (void)LINK_TROUBLE(link, REFUSED, "this Sentinel knows no master named \"%.100s\"", name);
    else if (ballast_store_link_check(link, reply))
        ballast_store_link_refuse(link);
    return ballast_node_fail(sentinel);
}

static bool try_candidate(ballast_nodes *nodes, ballast_node *node, ballast_place *master)
{
    if (!node->is_sentinel)
        return ballast_node_open(nodes, node, STORE_TIMEOUT);
    /* An old connection may only have been dropped. */
    return (node_is_open(node) &&
            ask_sentinel(nodes, node, ballast_nodes_short_patience(nodes), master)) ||
           ask_sentinel(nodes, node, STORE_TIMEOUT, master);
}

/* A reason from a server that answers says more than one from a server that is down. */
static void keep_best_reason(ballast_trouble *kept, const ballast_trouble *next)
{
    if (!kept->problem ||
        (kept->problem == BALLAST_FLEET_UNREACHABLE && next->problem != kept->problem))
        *kept = *next;
}

/* Those that have lately failed are left for a second lap, since each may cost a timeout. */
static ballast_node *first_to_answer(ballast_discovery *discovery, ballast_nodes *nodes,
                                     ballast_place *master, ballast_trouble *trouble)
{
    nanos began = fleet_now();
    size_t count = nodes->address->seed_count + discovery->member_count;
    trouble->problem = BALLAST_FLEET_NO_PROBLEM;
    for (size_t i = 0; i < 2 * count; i++, discovery->cursor++) {
        ballast_node *node = candidate(discovery, nodes, trouble);
        if (!node)
            break;
        bool its_turn = i < count ? node->failed_at == 0 : node->failed_at < began;
        if (its_turn && try_candidate(nodes, node, master))
            return node;
        if (i >= count)
            keep_best_reason(trouble, &node->link.peer.trouble);
    }
    return NULL;
}

static ballast_node *open_master(ballast_discovery *discovery, ballast_nodes *nodes,
                                 const ballast_place *master, ballast_trouble *trouble)
{
    discovery->next_review = fleet_now() + MASTER_REVIEW;
    ballast_node *node = ballast_nodes_at(nodes, master, false, trouble);
    if (!node || ballast_node_open(nodes, node, STORE_TIMEOUT))
        return node;
    *trouble = node->link.peer.trouble;
    discovery->cursor++; /* the next Sentinel may know better */
    return NULL;
}

ballast_node *ballast_discover(ballast_discovery *discovery, ballast_nodes *nodes,
                               ballast_trouble *trouble)
{
    ballast_node *node = ballast_nodes_find(nodes, discovery->entry);
    if (node_is_open(node))
        return node;
    ballast_place master;
    node = first_to_answer(discovery, nodes, &master, trouble);
    if (node && node->is_sentinel)
        node = open_master(discovery, nodes, &master, trouble);
    discovery->entry = node ? node->number : 0;
    return node;
}

/* While the master serves, trouble with a Sentinel must not stop the sharing. */
static void review_master(ballast_discovery *discovery, ballast_nodes *nodes, ballast_node *node)
{
    ballast_trouble ignored;
    ballast_place master;
    ballast_node *sentinel = candidate(discovery, nodes, &ignored);
    nanos began = fleet_now();
    bool answered =
        sentinel && ask_sentinel(nodes, sentinel, ballast_nodes_short_patience(nodes), &master);
    /* Silent Sentinels may take a tenth of the thread's time. */
    nanos rest = answered ? 0 : least(MOVE_ON_EVERY, 10 * (fleet_now() - began));
    discovery->next_review = fleet_now() + most(MASTER_REVIEW, rest);
    if (!answered)
        discovery->cursor++;
    else if (strcmp(master.label, node->link.peer.place.label) != 0)
        ballast_node_fail(node);
}

/* A user without the right to this command still has the seeds. */
static void review_members(ballast_discovery *discovery, ballast_node *node)
{
    const redisReply *reply = ballast_store_link_ask(&node->link, "CLUSTER SLOTS");
    if (!reply) {
        ballast_node_fail(node);
        discovery->next_review = fleet_now() + MOVE_ON_EVERY;
        return;
    }
    discovery->member_count = ballast_reply_members(
        reply, &node->link.peer.place, discovery->members, COUNT_OF(discovery->members));
    /* A Cluster that is still forming lists none. */
    bool forming = discovery->member_count == 0 && reply->type == REDIS_REPLY_ARRAY;
    discovery->next_review = fleet_now() + (forming ? MOVE_ON_EVERY : MEMBERS_REVIEW);
}

bool ballast_discovery_review(ballast_discovery *discovery, ballast_nodes *nodes,
                              ballast_node *node)
{
    bool watched = nodes->address->kind == STORE_SENTINEL;
    if (!(watched || nodes->clustered) || fleet_now() < discovery->next_review)
        return false;
    if (watched)
        review_master(discovery, nodes, node);
    else
        review_members(discovery, node);
    return true;
}

void ballast_discovery_move_on(ballast_discovery *discovery)
{
    if (fleet_now() < discovery->moved_on_at + MOVE_ON_EVERY)
        return;
    discovery->moved_on_at = fleet_now();
    discovery->entry = 0;
    discovery->cursor++;
}
