#include "fleet/greeting.h"

#include <hiredis.h>

#include "fleet/bucket.h"
#include "fleet/reply.h"

/* These two greet any client. */
static bool is_turned_away(const redisReply *reply)
{
    return ballast_reply_is_error(reply, "ERR max number") ||
           ballast_reply_is_error(reply, "DENIED");
}

/* Other errors are never quoted, for some repeat the command. */
static bool check_login(ballast_store_link *link, const redisReply *reply)
{
    if (!ballast_reply_is_error(reply, ""))
        return true;
    if (ballast_reply_is_error(reply, "WRONGPASS") || ballast_reply_is_error(reply, "ERR invalid"))
        return LINK_TROUBLE(link, PASSWORD, "%s", "wrong password or user name");
    return LINK_TROUBLE(link, PASSWORD, "%s",
                        "it takes no password, or none with a user name (remove it from the URL)");
}

static bool check_kind(ballast_store_link *link, ballast_store_kind wanted,
                       ballast_store_kind found)
{
    static const char *const names[] = {[STORE_SERVER] = "a single server",
                                        [STORE_CLUSTER] = "a Cluster node",
                                        [STORE_SENTINEL] = "a Sentinel"};
    static const char *const forms[] = {[STORE_SERVER] = "://host:port",
                                        [STORE_CLUSTER] = "+cluster://host:port",
                                        [STORE_SENTINEL] = "+sentinel://host:port/master-name"};
    return found == wanted || (wanted == STORE_SERVER && found == STORE_CLUSTER) ||
           LINK_TROUBLE(link, REFUSED, "it is %s, not %s (write redis%s%s)", names[found],
                        names[wanted], link->tls ? "s" : "", forms[found]);
}

/* `*kind` is what is wanted, and becomes what is found. A server that hides INFO is believed. */
static bool introduce(ballast_store_link *link, const ballast_login *login,
                      ballast_store_kind *kind)
{
    bool logs_in = ballast_login_is_set(login);
    if (logs_in &&
        !(*login->user ? ballast_store_link_send(link, "AUTH %s %s", login->user, login->password)
                       : ballast_store_link_send(link, "AUTH %s", login->password)))
        return false;
    const redisReply *reply = ballast_store_link_ask(link, "INFO server");
    if (!reply || is_turned_away(reply))
        return ballast_store_link_check(link, reply);

    bool accepted = !logs_in || check_login(link, reply);
    reply = logs_in ? ballast_store_link_receive(link) : reply;
    /* The wrong kind of server is the better reason for a refused login. */
    ballast_store_kind wanted = *kind;
    if (!reply || (ballast_reply_kind(reply, kind) && !check_kind(link, wanted, *kind)))
        return false;
    return accepted &&
           (!ballast_reply_is_error(reply, "NOAUTH") || ballast_store_link_check(link, reply));
}

/* A Sentinel may name a master that has since been made a replica. */
static bool check_role(ballast_store_link *link)
{
    const redisReply *reply = ballast_store_link_ask(link, "ROLE");
    return ballast_store_link_check(link, reply) &&
           (ballast_reply_is_master(reply) ||
            LINK_TROUBLE(link, REFUSED, "%s", "a Sentinel calls it the master, but it is not"));
}

bool ballast_greet_server(ballast_store_link *link, bool *clustered)
{
    const ballast_address *address = link->peer.address;
    ballast_store_kind kind = address->kind == STORE_CLUSTER ? STORE_CLUSTER : STORE_SERVER;
    if (!introduce(link, &address->login, &kind))
        return false;
    if (address->kind == STORE_SENTINEL && !check_role(link))
        return false;
    *clustered |= kind == STORE_CLUSTER && address->kind != STORE_SENTINEL;
    return (address->database == 0 ||
            ballast_store_link_check(
                link, ballast_store_link_ask(link, "SELECT %u", address->database))) &&
           ballast_buckets_load(link);
}

bool ballast_greet_sentinel(ballast_store_link *link)
{
    const ballast_address *address = link->peer.address;
    ballast_store_kind kind = STORE_SENTINEL;
    link->peer.trouble.problem = BALLAST_FLEET_NO_PROBLEM;
    if (introduce(link, &address->sentinel_login, &kind))
        return true;
    if (link->peer.trouble.problem != BALLAST_FLEET_PASSWORD ||
        ballast_login_is_set(&address->sentinel_login))
        return false;
    /* Sentinels often have the same password as their servers. */
    if (ballast_login_is_set(&address->login) && introduce(link, &address->login, &kind))
        return true;
    return link->peer.trouble.problem == BALLAST_FLEET_PASSWORD &&
           LINK_TROUBLE(link, PASSWORD, "%s",
                        "it needs a password of its own (add sentinel_password= to the URL)");
}
