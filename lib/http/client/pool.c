#include "http/client/pool.h"

#include <stdlib.h>

#include "core/base/mutex.h"

enum {
    HEAD_ROOM_KEPT = 16 * 1024
};

void ballast_pool_widen(http_pool *pool, long connections)
{
    if (connections <= pool->room)
        return;
    pool->room = connections;
    curl_multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS, connections);
}

http_pool *ballast_pool_new(long connections)
{
    http_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    pool->forks = ballast_fork_count();
    pool->multi = curl_multi_init();
    /* Short of descriptors, libcurl 7 makes a handle that a cancellation could never wake. */
    if (!pool->multi || curl_multi_wakeup(pool->multi) != CURLM_OK) {
        ballast_pool_free(pool);
        return NULL;
    }
    ballast_pool_widen(pool, connections);
#if CURL_AT_LEAST_VERSION(8, 20, 0)
    curl_multi_setopt(pool->multi, CURLMOPT_QUICK_EXIT, 1L);
#endif
    return pool;
}

static void free_handle(http_handle *handle)
{
    curl_easy_cleanup(handle->easy);
    ballast_http_settings_release(handle->settings);
    free(handle->head.text.bytes);
    free(handle);
}

void ballast_pool_disown(http_pool *pool)
{
    if (pool->forks == ballast_fork_count())
        return;
    pool->forks = ballast_fork_count();
    ballast_connections_disown(&pool->connections);
}

void ballast_pool_free(http_pool *pool)
{
    ballast_pool_disown(pool);
    for (http_handle *next; pool->spares; pool->spares = next) {
        next = pool->spares->next;
        free_handle(pool->spares);
    }
    curl_multi_cleanup(pool->multi);
    free(pool->connections.all);
    free(pool);
}

static http_handle *new_handle(void)
{
    http_handle *handle = calloc(1, sizeof *handle);
    if (handle && (handle->easy = curl_easy_init()))
        return handle;
    free(handle);
    return NULL;
}

http_handle *ballast_pool_take(http_pool *pool, const http_settings *settings)
{
    http_handle **link = &pool->spares;
    http_handle **oldest = NULL;
    for (; *link && (*link)->settings != settings; link = &(*link)->next)
        oldest = link;
    http_handle *handle = *link;
    if (handle) {
        *link = handle->next;
    } else {
        if (oldest) { /* one for one, so that spares of old settings do not pile up */
            free_handle(*oldest);
            *oldest = NULL;
        }
        handle = new_handle();
    }
    pool->busy += handle != NULL;
    return handle;
}

void ballast_pool_give_back(http_pool *pool, http_handle *handle)
{
    pool->busy--;
    if (handle->spoilt || handle->head.text.capacity > HEAD_ROOM_KEPT) {
        free_handle(handle);
        return;
    }
    handle->next = pool->spares;
    pool->spares = handle;
}
