#include "http/fallback/stale.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "http/message/reply.h"
#include "http/message/url.h"

enum {
    BOOKKEEPING = 96,    /* a tree node, and what malloc adds to each of an entry's blocks */
    WRITE_COUNTS = 1024, /* resources that share one void each other's tickets, which is safe */
};

typedef struct stale_entry {
    stale_key key; /* first; its text follows the entry */
    TAILQ_ENTRY(stale_entry) by_use;
    ballast_http_reply reply;
    ballast_time stored, expires;
    size_t size;
} stale_entry;

/* A key with no text matches any entry of its resource. */
static int by_key(const void *one, const void *other)
{
    const stale_key *a = one;
    const stale_key *b = other;
    if (a->resource != b->resource)
        return a->resource < b->resource ? -1 : 1;
    return a->text && b->text ? strcmp(a->text, b->text) : 0;
}

/* A thread that was changing it at a fork has left it half done in the child. */
static void lock(http_stale *cache)
{
    if (ballast_mutex_lock(&cache->mutex) && cache->changing) {
        cache->entries.root = NULL;
        TAILQ_INIT(&cache->by_use);
        cache->size = 0;
    }
    cache->changing = true;
}

static void unlock(http_stale *cache)
{
    cache->changing = false;
    ballast_mutex_unlock(&cache->mutex);
}

static void free_entry(stale_entry *entry)
{
    ballast_reply_clear(&entry->reply);
    free(entry);
}

static void drop(http_stale *cache, stale_entry *entry)
{
    if (!entry)
        return;
    ballast_map_remove(&cache->entries, entry);
    TAILQ_REMOVE(&cache->by_use, entry, by_use);
    cache->size -= entry->size;
    free_entry(entry);
}

static stale_entry *find(http_stale *cache, stale_key key)
{
    return ballast_map_find(&cache->entries, &key);
}

static void trim(http_stale *cache, uint64_t limit)
{
    while (cache->size > limit)
        drop(cache, TAILQ_FIRST(&cache->by_use));
}

void ballast_stale_init(http_stale *cache)
{
    *cache = (http_stale){.entries.compare = by_key};
    TAILQ_INIT(&cache->by_use);
    ballast_mutex_init(&cache->mutex);
}

void ballast_stale_destroy(http_stale *cache)
{
    ballast_stale_trim(cache, 0);
    free(cache->writes);
    ballast_mutex_destroy(&cache->mutex);
}

void ballast_stale_trim(http_stale *cache, uint64_t limit)
{
    lock(cache);
    trim(cache, limit);
    unlock(cache);
}

stale_ticket ballast_stale_ticket(http_stale *cache, uint64_t resource)
{
    if (!cache->writes) {
        lock(cache);
        if (!cache->writes)
            cache->writes = calloc(WRITE_COUNTS, sizeof(atomic_uint));
        unlock(cache);
    }
    if (!cache->writes || resource == URL_ANY_RESOURCE)
        return (stale_ticket){0};
    return (stale_ticket){resource, cache->writes[resource % WRITE_COUNTS]};
}

void ballast_stale_outdate(http_stale *cache, uint64_t resource)
{
    lock(cache);
    if (resource == URL_ANY_RESOURCE) {
        for (size_t i = 0; i < WRITE_COUNTS; i++)
            cache->writes[i]++;
        trim(cache, 0);
    } else {
        cache->writes[resource % WRITE_COUNTS]++;
        for (stale_entry *entry; (entry = find(cache, (stale_key){resource, NULL}));)
            drop(cache, entry);
    }
    unlock(cache);
}

void ballast_stale_forget(http_stale *cache, stale_key key)
{
    lock(cache);
    drop(cache, find(cache, key));
    unlock(cache);
}

static stale_entry *new_entry(stale_key key, const ballast_http_reply *reply, uint64_t limit)
{
    size_t own_size = sizeof(stale_entry) + strlen(key.text) + 1;
    size_t size = own_size + ballast_reply_size(reply) + BOOKKEEPING;
    stale_entry *entry = size <= limit ? malloc(own_size) : NULL;
    if (!entry)
        return NULL;
    entry->key = (stale_key){key.resource, memcpy(entry + 1, key.text, own_size - sizeof *entry)};
    entry->size = size;
    if (!ballast_reply_copy(&entry->reply, reply)) {
        free(entry);
        return NULL;
    }
    ballast_reply_drop_header(&entry->reply, "Set-Cookie");
    ballast_reply_drop_header(&entry->reply, "Set-Cookie2");
    return entry;
}

void ballast_stale_put(http_stale *cache, stale_ticket ticket, const char *text,
                       const ballast_http_reply *reply, ballast_time now, ballast_time expires,
                       uint64_t limit)
{
    stale_key key = {ticket.resource, text};
    stale_entry *entry = new_entry(key, reply, limit);
    lock(cache);
    bool current = cache->writes[ticket.resource % WRITE_COUNTS] == ticket.writes;
    if (current)
        drop(cache, find(cache, key));
    if (current && entry && ballast_map_add(&cache->entries, entry)) {
        entry->stored = now;
        entry->expires = expires;
        TAILQ_INSERT_TAIL(&cache->by_use, entry, by_use);
        cache->size += entry->size;
        trim(cache, limit);
    } else if (entry) {
        free_entry(entry);
    }
    unlock(cache);
}

bool ballast_stale_get(http_stale *cache, stale_key key, ballast_time now, ballast_time max_age,
                       ballast_http_reply *reply, ballast_time *age)
{
    lock(cache);
    stale_entry *entry = find(cache, key);
    bool found = entry && time_sub(now, entry->stored) <= max_age && now <= entry->expires &&
                 ballast_reply_copy(reply, &entry->reply);
    if (found) {
        *age = time_sub(now, entry->stored);
        TAILQ_REMOVE(&cache->by_use, entry, by_use);
        TAILQ_INSERT_TAIL(&cache->by_use, entry, by_use);
    }
    unlock(cache);
    return found;
}
