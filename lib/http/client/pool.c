#include "http/client/pool.h"

#include <stdlib.h>

#include "core/base/mutex.h"

enum {
    HEAD_ROOM_KEPT = 16 * 1024
};

http_lane *ballast_lane_new(long connections)
{
    http_lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return NULL;
    lane->forks = ballast_fork_count();
    lane->multi = curl_multi_init();
    /* Short of descriptors, libcurl 7 makes a handle that a cancellation could never wake. */
    if (!lane->multi || curl_multi_wakeup(lane->multi) != CURLM_OK) {
        ballast_lane_free(lane);
        return NULL;
    }
    curl_multi_setopt(lane->multi, CURLMOPT_MAXCONNECTS, connections);
#if CURL_AT_LEAST_VERSION(8, 20, 0)
    curl_multi_setopt(lane->multi, CURLMOPT_QUICK_EXIT, 1L);
#endif
    return lane;
}

static void free_handle(http_handle *handle)
{
    curl_easy_cleanup(handle->easy);
    ballast_http_settings_release(handle->settings);
    free(handle->head.text.bytes);
    free(handle);
}

void ballast_lane_disown(http_lane *lane)
{
    if (lane->forks == ballast_fork_count())
        return;
    lane->forks = ballast_fork_count();
    ballast_connections_disown(&lane->connections);
}

void ballast_lane_free(http_lane *lane)
{
    ballast_lane_disown(lane);
    for (http_handle *next; lane->spares; lane->spares = next) {
        next = lane->spares->next;
        free_handle(lane->spares);
    }
    if (lane->multi)
        curl_multi_cleanup(lane->multi);
    free(lane->connections.all);
    free(lane);
}

static http_handle *new_handle(void)
{
    http_handle *handle = calloc(1, sizeof *handle);
    if (!handle)
        return NULL;
    handle->easy = curl_easy_init();
    if (handle->easy)
        return handle;
    free_handle(handle);
    return NULL;
}

http_handle *ballast_lane_take(http_lane *lane, const http_settings *settings)
{
    http_handle **link = &lane->spares;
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
    lane->busy += handle != NULL;
    return handle;
}

void ballast_lane_give_back(http_lane *lane, http_handle *handle)
{
    lane->busy--;
    if (handle->spoilt || handle->head.text.capacity > HEAD_ROOM_KEPT) {
        free_handle(handle);
        return;
    }
    handle->next = lane->spares;
    lane->spares = handle;
}
