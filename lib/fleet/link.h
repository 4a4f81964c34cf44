/* A connection that carries commands and replies. It blocks, so only the store's thread uses it. */
#ifndef BALLAST_FLEET_LINK_H
#define BALLAST_FLEET_LINK_H

#include "fleet/dial.h"
#include "fleet/tls_session.h"

struct redisReply;

/* Give it a peer, and zero the rest, to begin. After any failure, the peer's trouble says why. */
typedef struct ballast_store_link {
    ballast_store_peer peer;
    ballast_store_lookup *lookup; /* outlasts a close; drop it at the end */
    struct redisReader *reader;   /* NULL while it is closed */
    int socket;
    ballast_tls_session *tls;
    struct redisReply *reply; /* the latest */
    char opening[5];          /* the first bytes that came, which tell what else it may be */
    nanos deadline;           /* for the replies to what was last sent */
    char script[41];          /* the SHA-1 of the script that it has loaded */
    size_t queued;
    char queue[8192];
} ballast_store_link;

#define LINK_TROUBLE(link, kind, ...) PEER_TROUBLE(&(link)->peer, kind, __VA_ARGS__)

/*
 * Connects, with TLS if the address says so. The certificate must be valid for the peer's host, or
 * for that of `alias` unless it is NULL. Close the link even if this fails.
 */
bool ballast_store_link_open(ballast_store_link *link, const ballast_place *alias);
void ballast_store_link_close(ballast_store_link *link);

/* Queues a command in hiredis's format. */
bool ballast_store_link_send(ballast_store_link *link, const char *format, ...);
bool ballast_store_link_flush(ballast_store_link *link);

/* Flushes, and gives the next reply or NULL. It lasts until the next call, or the close. */
const struct redisReply *ballast_store_link_receive(ballast_store_link *link);

#define ballast_store_link_ask(link, ...) \
    (ballast_store_link_send(link, __VA_ARGS__) ? ballast_store_link_receive(link) : NULL)

/* True if `reply` is there and is no error. */
bool ballast_store_link_check(ballast_store_link *link, const struct redisReply *reply);

/* For a reply of the wrong shape. It is false. */
bool ballast_store_link_refuse(ballast_store_link *link);

#endif
