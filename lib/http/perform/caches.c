#include "http/perform/caches.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "core/base/mutex.h"
#include "http/perform/info.h"

enum {
    BUCKETS = 251,
    MARK = 0xba11a57,
    DESCRIPTORS_PER_CACHE = 8 /* more than it usually holds, so most stay the program's */
};

static ballast_mutex mutex = {.lock = PTHREAD_MUTEX_INITIALIZER};
static LIST_HEAD(, handle_cache) buckets[BUCKETS];
static TAILQ_HEAD(, handle_cache) idle = TAILQ_HEAD_INITIALIZER(idle);
static size_t idle_count;
static size_t room = FEWEST_CACHES_KEPT;

/* A child abandons its parent's caches: even closing a TLS connection would speak on it. */
static void lock(void)
{
    if (!ballast_mutex_lock(&mutex))
        return;
    memset(buckets, 0, sizeof buckets);
    TAILQ_INIT(&idle);
    idle_count = 0;
}

static void unlist(handle_cache *cache)
{
    LIST_REMOVE(cache, in_bucket);
    TAILQ_REMOVE(&idle, cache, by_age);
    idle_count--;
}

static handle_cache *take_at(const CURL *easy)
{
    lock();
    handle_cache *cache = LIST_FIRST(&buckets[(uintptr_t)easy % BUCKETS]);
    while (cache && cache->easy != easy)
        cache = LIST_NEXT(cache, in_bucket);
    if (cache)
        unlist(cache);
    ballast_mutex_unlock(&mutex);
    return cache;
}

static void free_cache(handle_cache *cache)
{
    if (cache)
        ballast_pool_free(cache->pool);
    free(cache);
}

/* Only a handle that comes back to find its cache gone shows that so many are alive. */
static void make_more_room(void)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    lock();
    if (idle_count >= room / 2 && room < descriptors.rlim_cur / DESCRIPTORS_PER_CACHE)
        room++;
    ballast_mutex_unlock(&mutex);
}

/*
 * libcurl does not say when a handle is freed, and the next one often has its address. So each gets
 * a mark, in a counter that libcurl keeps for RTSP but does not use. It lasts through a reset, and
 * a duplicate does not have it. False if libcurl was built without RTSP.
 */
static bool mark(CURL *easy)
{
    return curl_easy_setopt(easy, CURLOPT_RTSP_SERVER_CSEQ, (long)MARK) == CURLE_OK;
}

/* A new handle has no timings. Nor has one after a reset, but that still has its last headers. */
static bool has_been_used(CURL *easy, curl_off_t stamp)
{
    return stamp != 0 || curl_easy_nextheader(easy, CURLH_HEADER, -1, NULL);
}

handle_cache *ballast_cache_take(CURL *easy)
{
    handle_cache *former = take_at(easy);
    curl_off_t stamp = info_large(easy, CURLINFO_TOTAL_TIME_T);
    bool marked = info_long(easy, CURLINFO_RTSP_SERVER_CSEQ) == MARK;
    bool used = marked || has_been_used(easy, stamp);
    bool ran_elsewhere = former && stamp != 0 && stamp != former->stamp;
    if (former && (former->marked ? marked : used && !ran_elsewhere)) {
        former->may_hold_refusal |= ran_elsewhere;
        return former;
    }

    bool may_hold_refusal = used || (former && !former->marked && former->may_hold_refusal);
    if (used && !former)
        make_more_room();
    free_cache(former);
    handle_cache *cache = malloc(sizeof *cache);
    http_pool *pool = cache ? ballast_pool_new(CONNECTIONS_PER_HANDLE) : NULL;
    if (!pool) {
        free(cache);
        return NULL;
    }
    *cache = (handle_cache){
        .easy = easy, .pool = pool, .marked = mark(easy), .may_hold_refusal = may_hold_refusal};
    return cache;
}

void ballast_cache_put(handle_cache *cache)
{
    cache->stamp = info_large(cache->easy, CURLINFO_TOTAL_TIME_T);
    lock();
    LIST_INSERT_HEAD(&buckets[(uintptr_t)cache->easy % BUCKETS], cache, in_bucket);
    TAILQ_INSERT_TAIL(&idle, cache, by_age);
    handle_cache *oldest = ++idle_count > room ? TAILQ_FIRST(&idle) : NULL;
    if (oldest)
        unlist(oldest);
    ballast_mutex_unlock(&mutex);
    free_cache(oldest);
}

void ballast_cache_drop(CURL *easy)
{
    free_cache(take_at(easy));
}
