/*
 * When a client's connections and name lookups give way to new ones. libcurl would keep a busy
 * connection for ever, and a lookup for a minute, wherever the dependency has gone. Thread-safe.
 */
#ifndef BALLAST_HTTP_CLIENT_RENEWAL_H
#define BALLAST_HTTP_CLIENT_RENEWAL_H

#include <netinet/in.h>

#include "core/base/mutex.h"
#include "http/curl/connection.h"

typedef struct address_text {
    char text[INET6_ADDRSTRLEN];
    int port;
} address_text;

typedef struct http_renewal {
    _Atomic ballast_time moved_at;          /* a connection from before then is not trusted */
    _Atomic ballast_time connections_since; /* nor is one that has not answered since this */
    _Atomic ballast_time lookups_since;     /* nor a lookup from before this */
    _Atomic ballast_time no_lookups_until;  /* after one has failed */

    ballast_mutex mutex;
    ballast_time handshakes_paid_at; /* when those made because of errors are paid off */
    ballast_time next_move;
    uint64_t failing_address; /* or 0 */
    uint64_t failing_origin;  /* another replica that works is no sign of a move */
    uint64_t last_origin;     /* that a connection was made to, at this address: */
    address_text last_address;
    ballast_time last_connected;
} http_renewal;

void ballast_renewal_init(http_renewal *renewal);
void ballast_renewal_destroy(http_renewal *renewal);

/* Whether it may take another request. */
bool ballast_renewal_keeps(http_renewal *renewal, const http_connection *connection,
                           ballast_time lifetime, ballast_time now);

/* Whether a probe may have a new connection. */
bool ballast_renewal_probe(http_renewal *renewal, ballast_time now);

/* The age in seconds from which a lookup is made again. */
long ballast_renewal_lookup_age(http_renewal *renewal, ballast_time lifetime, ballast_time now);

/* While lookups fail: the address that has lately worked for `origin`. False if there is none. */
bool ballast_renewal_last_address(http_renewal *renewal, uint64_t origin, address_text *address,
                                  ballast_time now);

/* What happened. */

void ballast_renewal_connected(http_renewal *renewal, http_connection *connection,
                               const address_text *address, ballast_time now);

/* False if the connection should be retired. */
bool ballast_renewal_answered(http_renewal *renewal, http_connection *connection, int status,
                              bool is_new, ballast_time now);

void ballast_renewal_lookup_failed(http_renewal *renewal, ballast_time now);
void ballast_renewal_connect_failed(http_renewal *renewal, ballast_time now);

/* A connection that had worked gave no reply to a request that set out at `began`. */
void ballast_renewal_found_dead(http_renewal *renewal, ballast_time began, ballast_time now);

#endif
