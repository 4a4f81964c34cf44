/*
 * The multi handle that keeps a program's handle its connections and lookups between calls, as
 * curl_easy_perform() keeps one of its own. Handles never share one, since each may have its own
 * CURLOPT_RESOLVE or TLS callback. Thread-safe.
 */
#ifndef BALLAST_HTTP_PERFORM_CACHES_H
#define BALLAST_HTTP_PERFORM_CACHES_H

#include <poll.h>
#include <sys/queue.h>

#include "http/client/pool.h"

enum {
    CONNECTIONS_PER_HANDLE = 5, /* libcurl's default */
    FEWEST_CACHES_KEPT = 64
};

typedef struct handle_cache {
    CURL *easy; /* between calls only an address: the program may have freed it */
    http_pool *pool;
    curl_off_t stamp; /* how long the handle's last transfer took */
    bool marked;      /* otherwise it is known again only by that */

    /* Its latest sockets. libcurl may have closed any, and the number may be anybody's by now. */
    struct pollfd sockets[CONNECTIONS_PER_HANDLE];
    unsigned sockets_seen;
    int suspect_port;      /* the local one of a connection that is not to be used again, or 0 */
    bool may_hold_refusal; /* libcurl may have an old note that an HTTP/2 stream was refused */
    bool hides_url;        /* it has been seen to use CURLOPT_CURLU */

    LIST_ENTRY(handle_cache) in_bucket;
    TAILQ_ENTRY(handle_cache) by_age;
} handle_cache;

/* It is the caller's until _put. NULL when out of memory or descriptors. */
handle_cache *ballast_cache_take(CURL *easy);
void ballast_cache_put(handle_cache *cache);

/* Frees the one that `easy` has, if any. */
void ballast_cache_drop(CURL *easy);

#endif
