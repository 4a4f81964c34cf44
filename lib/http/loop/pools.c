#include "http/loop/pools.h"

#include <stdlib.h>

#include "core/base/arith.h"
#include "http/loop/prefetch.h"

enum {
    TRANSFERS_PER_POOL = 64,
    TAG_SHIFT = 32 /* an event's tag holds the pool's number above the socket */
};

static bool watch(const http_pool *pool, curl_socket_t socket, int what)
{
    uint64_t tag = (uint64_t)pool->number << TAG_SHIFT | (uint32_t)socket;
    return ballast_poller_watch(pool->connections.poller, socket, what, tag);
}

/* A connection stays in the poller between its requests, which saves each two system calls. */
static void watch_connection(const http_pool *pool, http_connection *connection, int what)
{
    connection->parked = what == CURL_POLL_REMOVE;
    if (!connection->parked && what != connection->watched &&
        watch(pool, connection->descriptor, what))
        connection->watched = (uint8_t)what;
}

/* If watching fails the one transfer times out; an error from here would end all of them. */
static int on_socket(CURL *easy, curl_socket_t socket, int what, void *user, void *known)
{
    (void)easy, (void)known;
    http_pool *pool = user;
    http_connection *connection = ballast_connections_on(&pool->connections, socket);
    if (connection)
        watch_connection(pool, connection, what);
    else if (what == CURL_POLL_REMOVE)
        ballast_poller_forget(pool->connections.poller, socket);
    else
        watch(pool, socket, what);
    return 0;
}

static int on_timer(CURLM *multi, long milliseconds, void *user)
{
    (void)multi;
    http_pool *pool = user;
    if (milliseconds <= 0)
        pool->due = milliseconds == 0 ? 0 : BALLAST_OFF;
    else
        pool->due = ballast_now() + (ballast_time)milliseconds * BALLAST_MILLISECOND;
    return 0;
}

static void close_pool(loop_pools *pools, uint32_t number)
{
    if (pools->all[number])
        ballast_pool_free(pools->all[number]);
    pools->all[number] = NULL;
}

void ballast_pools_free_all(loop_pools *pools)
{
    while (pools->count > 0)
        close_pool(pools, --pools->count);
}

/* A forked child shares the poller with its parent, until it has noticed. */
static void close_idle_pools(spares_keeper *keeper, ballast_time before)
{
    loop_pools *pools = (loop_pools *)keeper;
    for (uint32_t i = 0; i < pools->count && pools->forks == ballast_fork_count(); i++) {
        const http_pool *pool = pools->all[i];
        if (pool && pool->busy == 0 && pool->idle_since <= before)
            close_pool(pools, i);
    }
}

bool ballast_pools_open(loop_pools *pools)
{
    pools->next_sweep = BALLAST_OFF;
    pools->forks = ballast_fork_count();
    ballast_spares_enlist(&pools->keeper, close_idle_pools);
    return ballast_poller_open(&pools->poller);
}

void ballast_pools_close(loop_pools *pools)
{
    ballast_spares_withdraw(&pools->keeper);
    ballast_pools_free_all(pools);
    free(pools->all);
    ballast_poller_close(&pools->poller);
}

void ballast_pools_disown(loop_pools *pools)
{
    pools->forks = ballast_fork_count();
    ballast_poller_renew(&pools->poller);
    for (uint32_t i = 0; i < pools->count; i++)
        if (pools->all[i])
            ballast_pool_disown(pools->all[i]);
}

/* A closed pool leaves a gap, since the numbers of the others are in their events' tags. */
static http_pool **vacant_place(loop_pools *pools)
{
    for (uint32_t i = 0; i < pools->count; i++)
        if (!pools->all[i])
            return &pools->all[i];
    http_pool **larger = realloc(pools->all, (pools->count + 1) * sizeof(http_pool *));
    if (!larger)
        return NULL;
    pools->all = larger;
    larger[pools->count] = NULL;
    return &larger[pools->count++];
}

static http_pool *open_pool(loop_pools *pools, bool multiplex)
{
    http_pool **place = vacant_place(pools);
    http_pool *pool = place ? ballast_pool_new(2L * TRANSFERS_PER_POOL) : NULL;
    if (!pool)
        return NULL;
    pool->connections.poller = &pools->poller;
    pool->due = BALLAST_OFF;
    pool->number = (uint32_t)(place - pools->all);
    pool->multiplexes = multiplex;
    curl_multi_setopt(pool->multi, CURLMOPT_PIPELINING,
                      (long)(multiplex ? CURLPIPE_MULTIPLEX : CURLPIPE_NOTHING));
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    return *place = pool;
}

static bool has_room(const http_pool *pool, bool multiplex)
{
    return pool && pool->busy < TRANSFERS_PER_POOL && pool->multiplexes == multiplex &&
           !(multiplex && pool->connections.draining);
}

static http_pool *first_with_room(const loop_pools *pools, bool multiplex, const http_pool *only)
{
    for (uint32_t i = 0; i < pools->count; i++)
        if ((!only || pools->all[i] == only) && has_room(pools->all[i], multiplex))
            return pools->all[i];
    return NULL;
}

/* The first with room, so that its connections stay warm and the last pools fall idle. */
http_pool *ballast_pools_pick(loop_pools *pools, bool multiplex, const http_pool *preferred,
                              ballast_time now)
{
    http_pool *picked = preferred ? first_with_room(pools, multiplex, preferred) : NULL;
    picked = picked ? picked : first_with_room(pools, multiplex, NULL);
    picked = picked ? picked : open_pool(pools, multiplex);
    if (!picked)
        return NULL;
    picked->idle_since = now;
    pools->next_sweep = time_min(pools->next_sweep, now + SPARE_SWEEP_EVERY);
    return picked;
}

/* The endings are all read first, since the pool may be closed once the last is dealt with. */
static void act(loop_pools *pools, http_pool *pool, curl_socket_t socket, int readiness)
{
    CURLM *multi = pool->multi;
    int unused = 0;
    if (curl_multi_socket_action(multi, socket, readiness, &unused) != CURLM_OK) {
        pools->failed(pools->owner, pool);
        return;
    }
    loop_ending ended[TRANSFERS_PER_POOL];
    size_t count = 0;
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &unused)); count++) {
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &ended[count].transfer);
        ended[count].code = message->data.result;
    }
    pools->endings = ended;
    pools->ending_count = count;
    for (size_t i = 0; i < count; i++)
        if (ended[i].transfer)
            pools->transferred(ended[i].transfer, ended[i].code);
    pools->endings = NULL;
    pools->ending_count = 0;
}

void ballast_pools_forget(loop_pools *pools, const void *transfer)
{
    for (size_t i = 0; i < pools->ending_count; i++)
        if (pools->endings[i].transfer == transfer)
            pools->endings[i].transfer = NULL;
}

void ballast_pools_serve(loop_pools *pools, ballast_poll_event event)
{
    uint64_t number = event.tag >> TAG_SHIFT;
    if (number >= pools->count || !pools->all[number])
        return;
    curl_socket_t socket = (curl_socket_t)(uint32_t)event.tag;
    http_connection *connection = ballast_connections_on(&pools->all[number]->connections, socket);
    if (connection && connection->parked) { /* libcurl will read its news when it next uses it */
        ballast_poller_forget(&pools->poller, socket);
        connection->watched = 0;
        return;
    }
    if (connection && pools->all[number]->busy > 1)
        ballast_prefetch_transfer(&connection->latest);
    act(pools, pools->all[number], socket, event.ready);
}

static void sweep(loop_pools *pools, ballast_time now)
{
    if (now >= SPARE_IDLE_LIMIT)
        close_idle_pools(&pools->keeper, now - SPARE_IDLE_LIMIT);
    pools->next_sweep = BALLAST_OFF;
    for (uint32_t i = 0; i < pools->count; i++)
        if (pools->all[i])
            pools->next_sweep = now + SPARE_SWEEP_EVERY;
}

void ballast_pools_tick(loop_pools *pools, ballast_time now)
{
    for (uint32_t i = 0; i < pools->count; i++) {
        http_pool *pool = pools->all[i];
        if (pool && pool->due <= now) {
            pool->due = BALLAST_OFF;
            act(pools, pool, CURL_SOCKET_TIMEOUT, 0);
        }
    }
    if (pools->next_sweep <= now)
        sweep(pools, now);
}

ballast_time ballast_pools_due(const loop_pools *pools)
{
    ballast_time due = pools->next_sweep;
    for (uint32_t i = 0; i < pools->count; i++)
        if (pools->all[i])
            due = time_min(due, pools->all[i]->due);
    return due;
}
