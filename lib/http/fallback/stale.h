/* Last good replies, bounded in bytes; the least recently used goes first. Thread-safe. */
#ifndef BALLAST_HTTP_FALLBACK_STALE_H
#define BALLAST_HTTP_FALLBACK_STALE_H

#include <ballast/http.h>
#include <sys/queue.h>

#include "core/base/map.h"
#include "core/base/mutex.h"

typedef struct http_stale {
    ballast_mutex mutex;
    bool changing;
    ballast_map entries;
    TAILQ_HEAD(, stale_entry) by_use; /* the least recently used first */
    uint64_t size;
    _Atomic(atomic_uint *) writes; /* counts them, by resource; NULL until a ticket is taken */
} http_stale;

/* Taken before a request goes out, so that its reply is not kept if a write has overtaken it. */
typedef struct stale_ticket {
    uint64_t resource; /* as ballast_url_resource() gives it; 0 if there is no ticket */
    unsigned writes;
} stale_ticket;

/* `text` tells apart the replies of one resource. */
typedef struct stale_key {
    uint64_t resource;
    const char *text;
} stale_key;

void ballast_stale_init(http_stale *cache);
void ballast_stale_destroy(http_stale *cache);

stale_ticket ballast_stale_ticket(http_stale *cache, uint64_t resource);

/*
 * Replaces what the key had, unless the ticket is void. If the reply cannot be held, the key is
 * left with nothing. It is not given out after `expires`.
 */
void ballast_stale_put(http_stale *cache, stale_ticket ticket, const char *text,
                       const ballast_http_reply *reply, ballast_time now, ballast_time expires,
                       uint64_t limit);

/* A copy of the reply for `key`, if there is one no older than `max_age`. */
bool ballast_stale_get(http_stale *cache, stale_key key, ballast_time now, ballast_time max_age,
                       ballast_http_reply *reply, ballast_time *age);

void ballast_stale_forget(http_stale *cache, stale_key key);

/* Once it counts `writes`: drops every reply of a resource, and voids its tickets. */
void ballast_stale_outdate(http_stale *cache, uint64_t resource);

/* Drops entries until they hold at most `limit` bytes. */
void ballast_stale_trim(http_stale *cache, uint64_t limit);

#endif
