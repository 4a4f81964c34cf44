#include "http/loop/pools.h"

#include <stdlib.h>

#include "core/base/arith.h"

enum {
    TRANSFERS_PER_POOL = 64
};

/* An event's tag holds the pool's number above the socket. */
enum {
    TAG_SHIFT = 32
};

static bool watch(const loop_pool *pool, curl_socket_t socket, int what)
{
    ballast_poll_event wanted = {
        .tag = (uint64_t)pool->number << TAG_SHIFT | (uint32_t)socket,
        .readable = what & CURL_POLL_IN,
        .writable = what & CURL_POLL_OUT,
    };
    return ballast_poller_watch(pool->pool->connections.poller, socket, wanted);
}

/* A connection stays in the poller between its requests, which saves each two system calls. */
static void watch_connection(const loop_pool *pool, http_connection *socket, int what)
{
    socket->parked = what == CURL_POLL_REMOVE;
    if (!socket->parked && what != socket->watched && watch(pool, socket->descriptor, what))
        socket->watched = (uint8_t)what;
}

/* If watching fails the one transfer times out; an error from here would end all of them. */
static int on_socket(CURL *easy, curl_socket_t socket, int what, void *user, void *known)
{
    (void)easy, (void)known;
    loop_pool *pool = user;
    http_connection *connection = ballast_connections_on(&pool->pool->connections, socket);
    if (connection)
        watch_connection(pool, connection, what);
    else if (what == CURL_POLL_REMOVE)
        ballast_poller_forget(pool->pool->connections.poller, socket);
    else
        watch(pool, socket, what);
    return 0;
}

static int on_timer(CURLM *multi, long milliseconds, void *user)
{
    (void)multi;
    loop_pool *pool = user;
    if (milliseconds <= 0)
        pool->due = milliseconds == 0 ? 0 : BALLAST_OFF;
    else
        pool->due = ballast_now() + (ballast_time)milliseconds * BALLAST_MILLISECOND;
    return 0;
}

static void close_pool(loop_pool *pool)
{
    if (pool->pool)
        ballast_pool_free(pool->pool);
    *pool = (loop_pool){.due = BALLAST_OFF, .number = pool->number};
}

void ballast_pools_free_all(loop_pools *pools)
{
    while (pools->count > 0) {
        close_pool(pools->all[--pools->count]);
        free(pools->all[pools->count]);
    }
}

/* A forked child shares the poller with its parent, until it has noticed. */
static void close_idle_pools(spares_keeper *keeper, ballast_time before)
{
    loop_pools *pools = (loop_pools *)keeper;
    for (uint32_t i = 0; i < pools->count && pools->forks == ballast_fork_count(); i++) {
        const http_pool *pool = pools->all[i]->pool;
        if (pool && pool->busy == 0 && pool->idle_since <= before)
            close_pool(pools->all[i]);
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
        if (pools->all[i]->pool)
            ballast_pool_disown(pools->all[i]->pool);
}

/* A closed pool keeps its place, since the places of the others are in their events' tags. */
static loop_pool *vacant_place(loop_pools *pools)
{
    for (uint32_t i = 0; i < pools->count; i++)
        if (!pools->all[i]->pool)
            return pools->all[i];
    loop_pool **larger = realloc(pools->all, (pools->count + 1) * sizeof(loop_pool *));
    if (!larger)
        return NULL;
    pools->all = larger;
    loop_pool *added = malloc(sizeof *added);
    if (added) {
        *added = (loop_pool){.due = BALLAST_OFF, .number = pools->count};
        pools->all[pools->count++] = added;
    }
    return added;
}

static loop_pool *open_pool(loop_pools *pools, bool multiplex)
{
    loop_pool *place = vacant_place(pools);
    http_pool *pool = place ? ballast_pool_new(2L * TRANSFERS_PER_POOL) : NULL;
    if (!pool)
        return NULL;
    pool->connections.poller = &pools->poller;
    place->pool = pool;
    place->multiplexes = multiplex;
    curl_multi_setopt(pool->multi, CURLMOPT_PIPELINING,
                      (long)(multiplex ? CURLPIPE_MULTIPLEX : CURLPIPE_NOTHING));
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, place);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, place);
    return place;
}

static bool has_room(const loop_pool *pool, bool multiplex)
{
    return pool->pool && pool->pool->busy < TRANSFERS_PER_POOL && pool->multiplexes == multiplex &&
           !(multiplex && pool->pool->connections.draining);
}

static loop_pool *first_with_room(const loop_pools *pools, bool multiplex, const http_pool *only)
{
    for (uint32_t i = 0; i < pools->count; i++)
        if ((!only || pools->all[i]->pool == only) && has_room(pools->all[i], multiplex))
            return pools->all[i];
    return NULL;
}

/* The first with room, so that its connections stay warm and the last pools fall idle. */
http_pool *ballast_pools_pick(loop_pools *pools, bool multiplex, const http_pool *preferred,
                              ballast_time now)
{
    loop_pool *picked = preferred ? first_with_room(pools, multiplex, preferred) : NULL;
    picked = picked ? picked : first_with_room(pools, multiplex, NULL);
    picked = picked ? picked : open_pool(pools, multiplex);
    if (!picked)
        return NULL;
    picked->pool->idle_since = now;
    pools->next_sweep = time_min(pools->next_sweep, now + SPARE_SWEEP_EVERY);
    return picked->pool;
}

/* The endings are all read first, since the pool may be closed once the last is dealt with. */
static void act(loop_pools *pools, loop_pool *pool, curl_socket_t socket, int readiness)
{
    CURLM *multi = pool->pool->multi;
    int unused = 0;
    if (curl_multi_socket_action(multi, socket, readiness, &unused) != CURLM_OK) {
        pools->failed(pools->owner, pool->pool);
        return;
    }
    struct {
        char *transfer;
        CURLcode code;
    } ended[TRANSFERS_PER_POOL];
    size_t count = 0;
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &unused)); count++) {
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &ended[count].transfer);
        ended[count].code = message->data.result;
    }
    for (size_t i = 0; i < count; i++)
        pools->transferred(ended[i].transfer, ended[i].code);
}

void ballast_pools_serve(loop_pools *pools, ballast_poll_event event)
{
    uint64_t number = event.tag >> TAG_SHIFT;
    if (number >= pools->count || !pools->all[number]->pool)
        return;
    curl_socket_t socket = (curl_socket_t)(uint32_t)event.tag;
    http_connection *connection =
        ballast_connections_on(&pools->all[number]->pool->connections, socket);
    if (connection && connection->parked) { /* libcurl will read its news when it next uses it */
        ballast_poller_forget(&pools->poller, socket);
        connection->watched = 0;
    } else {
        act(pools, pools->all[number], socket,
            (event.readable ? CURL_CSELECT_IN : 0) | (event.writable ? CURL_CSELECT_OUT : 0));
    }
}

static void sweep(loop_pools *pools, ballast_time now)
{
    if (now >= SPARE_IDLE_LIMIT)
        close_idle_pools(&pools->keeper, now - SPARE_IDLE_LIMIT);
    pools->next_sweep = BALLAST_OFF;
    for (uint32_t i = 0; i < pools->count; i++)
        if (pools->all[i]->pool)
            pools->next_sweep = now + SPARE_SWEEP_EVERY;
}

void ballast_pools_tick(loop_pools *pools, ballast_time now)
{
    for (uint32_t i = 0; i < pools->count; i++) {
        loop_pool *pool = pools->all[i];
        if (pool->due <= now) {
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
        due = time_min(due, pools->all[i]->due);
    return due;
}
