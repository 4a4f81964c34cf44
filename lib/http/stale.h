/* Last good replies, bounded in bytes; the least recently used goes first. Thread-safe. */
#ifndef BALLAST_HTTP_STALE_H
#define BALLAST_HTTP_STALE_H

#include <ballast/http.h>

#include "base/mutex.h"

typedef struct http_stale {
    ballast_mutex mutex;
    bool changing;
    void *tree; /* of entries, for tsearch() */
    struct stale_entry *newest, *oldest;
    uint64_t size;
} http_stale;

void ballast_stale_init(http_stale *cache);
void ballast_stale_destroy(http_stale *cache);

/* Replaces what `key` had. If the reply cannot be held, the key is left with nothing. */
void ballast_stale_put(http_stale *cache, const char *key, const ballast_http_reply *reply,
                       ballast_time now, uint64_t limit);

/* A copy of the reply for `key`, if there is one no older than `max_age`. */
bool ballast_stale_get(http_stale *cache, const char *key, ballast_time now, ballast_time max_age,
                       ballast_http_reply *reply, ballast_time *age);

void ballast_stale_forget(http_stale *cache, const char *key);

/* Drops entries until they hold at most `limit` bytes. */
void ballast_stale_trim(http_stale *cache, uint64_t limit);

#endif
