/* A libcurl multi handle, with its connections and its spare easy handles. One thread at a time. */
#ifndef BALLAST_HTTP_CLIENT_POOL_H
#define BALLAST_HTTP_CLIENT_POOL_H

#include <sys/queue.h>

#include "http/client/settings.h"
#include "http/curl/connection.h"
#include "http/message/reply.h"

typedef struct http_handle {
    CURL *easy;
    http_settings *settings;   /* that its lasting options were set from; NULL while it has none */
    bool spoilt;               /* it has options that another call must not inherit */
    http_head head;            /* room for a reply's header lines, kept from call to call */
    struct curl_slist codings; /* the header that goes before the request's own */
    struct http_handle *next;
} http_handle;

typedef struct http_pool {
    CURLM *multi;
    unsigned busy; /* handles taken */
    unsigned forks;
    long room; /* for connections */
    http_handle *spares;
    LIST_HEAD(, http_stream) streams; /* that listen for a GOAWAY */
    http_connections connections;
    ballast_time idle_since; /* when its last attempt ended */
    struct http_pool *next;  /* among a client's idle ones */

    /* In a loop. */
    ballast_time due; /* libcurl's own timer */
    uint32_t number;
    bool multiplexes;
} http_pool;

/* Keeps up to `connections` open. NULL when out of memory or descriptors. */
http_pool *ballast_pool_new(long connections);

/* Raises the number that it keeps open to at least `connections`. */
void ballast_pool_widen(http_pool *pool, long connections);

/* Every handle must have been given back. In a forked child, the parent's peers hear nothing. */
void ballast_pool_free(http_pool *pool);

/* For a forked child: cuts the pool off from the connections that it shares with its parent. */
void ballast_pool_disown(http_pool *pool);

/* A spare that was set up for `settings`, or else a blank one. NULL when out of memory. */
http_handle *ballast_pool_take(http_pool *pool, const http_settings *settings);
void ballast_pool_give_back(http_pool *pool, http_handle *handle);

#endif
