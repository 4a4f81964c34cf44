#include "http/stale.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "http/reply.h"

enum {
    BOOKKEEPING = 96
}; /* a tree node, and what malloc adds to each of an entry's blocks */

typedef struct stale_entry {
    const char *key; /* follows the entry */
    struct stale_entry *newer, *older;
    ballast_http_reply reply;
    ballast_time stored;
    size_t size;
} stale_entry;

static int by_key(const void *a, const void *b)
{
    return strcmp(((const stale_entry *)a)->key, ((const stale_entry *)b)->key);
}

/* A thread that was changing it at a fork has left it half done in the child. */
static void lock(http_stale *cache)
{
    if (ballast_mutex_lock(&cache->mutex) && cache->changing) {
        cache->tree = NULL;
        cache->newest = cache->oldest = NULL;
        cache->size = 0;
    }
    cache->changing = true;
}

static void unlock(http_stale *cache)
{
    cache->changing = false;
    ballast_mutex_unlock(&cache->mutex);
}

static void unlist(http_stale *cache, stale_entry *entry)
{
    *(entry == cache->newest ? &cache->newest : &entry->newer->older) = entry->older;
    *(entry == cache->oldest ? &cache->oldest : &entry->older->newer) = entry->newer;
}

static void list_as_newest(http_stale *cache, stale_entry *entry)
{
    entry->newer = NULL;
    entry->older = cache->newest;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = entry;
    cache->newest = entry;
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
    tdelete(entry, &cache->tree, by_key);
    unlist(cache, entry);
    cache->size -= entry->size;
    free_entry(entry);
}

static stale_entry *find(http_stale *cache, const char *key)
{
    stale_entry *const *node = tfind(&(stale_entry){.key = key}, &cache->tree, by_key);
    return node ? *node : NULL;
}

static void trim(http_stale *cache, uint64_t limit)
{
    while (cache->size > limit)
        drop(cache, cache->oldest);
}

void ballast_stale_init(http_stale *cache)
{
    *cache = (http_stale){0};
    ballast_mutex_init(&cache->mutex);
}

void ballast_stale_destroy(http_stale *cache)
{
    ballast_stale_trim(cache, 0);
    ballast_mutex_destroy(&cache->mutex);
}

void ballast_stale_trim(http_stale *cache, uint64_t limit)
{
    lock(cache);
    trim(cache, limit);
    unlock(cache);
}

void ballast_stale_forget(http_stale *cache, const char *key)
{
    lock(cache);
    drop(cache, find(cache, key));
    unlock(cache);
}

static stale_entry *new_entry(const char *key, const ballast_http_reply *reply, uint64_t limit)
{
    size_t own_size = sizeof(stale_entry) + strlen(key) + 1;
    size_t size = own_size + ballast_reply_size(reply) + BOOKKEEPING;
    stale_entry *entry = size <= limit ? malloc(own_size) : NULL;
    if (!entry)
        return NULL;
    entry->key = memcpy(entry + 1, key, own_size - sizeof *entry);
    entry->size = size;
    if (!ballast_reply_copy(&entry->reply, reply)) {
        free(entry);
        return NULL;
    }
    ballast_reply_drop_header(&entry->reply, "Set-Cookie");
    ballast_reply_drop_header(&entry->reply, "Set-Cookie2");
    return entry;
}

void ballast_stale_put(http_stale *cache, const char *key, const ballast_http_reply *reply,
                       ballast_time now, uint64_t limit)
{
    stale_entry *entry = new_entry(key, reply, limit);
    lock(cache);
    drop(cache, find(cache, key));
    if (entry && tsearch(entry, &cache->tree, by_key)) {
        entry->stored = now;
        list_as_newest(cache, entry);
        cache->size += entry->size;
        trim(cache, limit);
    } else if (entry) {
        free_entry(entry);
    }
    unlock(cache);
}

bool ballast_stale_get(http_stale *cache, const char *key, ballast_time now, ballast_time max_age,
                       ballast_http_reply *reply, ballast_time *age)
{
    lock(cache);
    stale_entry *entry = find(cache, key);
    bool found = entry && time_sub(now, entry->stored) <= max_age &&
                 ballast_reply_copy(reply, &entry->reply);
    if (found) {
        *age = time_sub(now, entry->stored);
        unlist(cache, entry);
        list_as_newest(cache, entry);
    }
    unlock(cache);
    return found;
}
