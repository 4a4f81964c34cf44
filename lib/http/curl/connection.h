/* What is known of the connections in one multi handle. libcurl tells little, and closes none. */
#ifndef BALLAST_HTTP_CURL_CONNECTION_H
#define BALLAST_HTTP_CURL_CONNECTION_H

#include <ballast/base.h>
#include <curl/curl.h>
#include <sys/types.h>

#include "http/curl/poller.h"

/* Where a transfer's state lies. These may outlast it, so they are only ever prefetched. */
typedef struct transfer_places {
    const void *easy, *attempt, *call, *response;
} transfer_places;

/*
 * libcurl 7 closes a socket that never became a connection without saying so, and its number may
 * then be anybody's. So until it is `established`, only its inode shows that it is still there.
 */
typedef struct http_connection {
    uint64_t origin;  /* a hash of the scheme, host and port that it last served */
    uint64_t address; /* and of its peer's address and port */
    ballast_time born, last_answer;
    ino_t inode;
    float longevity; /* the share of connection_lifetime that it gets */
    uint32_t serial; /* 0 in a vacant place */
    int descriptor;
    int local_port;
    uint16_t users;  /* transfers that it carries, or is expected to */
    uint8_t errors;  /* 5xx replies in a row */
    uint8_t watched; /* the CURL_POLL_ value that the poller has for it, or 0 */
    bool parked;     /* libcurl is done with it for now, but the poller has not been told */
    bool established, retired;
    bool shareable;         /* it speaks HTTP/2, or may */
    transfer_places latest; /* once it is `established` */
} http_connection;

typedef struct http_connections {
    http_connection *all;
    uint32_t count, last_serial;
    bool draining;          /* one is retired but still shared, so new transfers should keep away */
    ballast_poller *poller; /* NULL unless a loop watches them */
} http_connections;

/* A transfer's hold on a connection, which outlasts it harmlessly. All zeros is none. */
typedef struct connection_hold {
    uint32_t place, serial;
} connection_hold;

/* A socket that is kept track of, or -1 and errno. */
int ballast_connections_open(http_connections *connections, const struct curl_sockaddr *address);

/* libcurl's CLOSESOCKETFUNCTION. */
int ballast_connections_close(void *connections, curl_socket_t descriptor);

/* For a forked child: cuts them off from the peers that they share with the parent. */
void ballast_connections_disown(http_connections *connections);

/* These give NULL if there is no such connection. The first looks at `expected` before the rest. */
http_connection *ballast_connections_at(http_connections *connections, int local_port,
                                        uint64_t address, connection_hold expected);
http_connection *ballast_connections_on(http_connections *connections, int descriptor);

static inline http_connection *connection_held(const http_connections *connections,
                                               connection_hold hold)
{
    return hold.serial && connections->all[hold.place].serial == hold.serial
               ? &connections->all[hold.place]
               : NULL;
}

/* -1 unless it is an Internet socket. */
int ballast_local_port(int descriptor);

/* Whether the peer has closed or reset it. It reads nothing and never blocks. */
bool ballast_connection_hung_up(const http_connection *connection);

/* Moves `hold` to `connection`, which may be NULL. */
void ballast_connections_hold(http_connections *connections, connection_hold *hold,
                              http_connection *connection);

/* It is dropped as soon as no transfer holds it. */
void ballast_connections_retire(http_connections *connections, http_connection *connection);

#endif
