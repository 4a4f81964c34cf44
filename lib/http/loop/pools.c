#include "http/loop/pools.h"

#include <stdlib.h>

#include "core/base/arith.h"

enum {
    TRANSFERS_PER_LANE = 64
};

/* An event's tag holds the lane's number above the socket. */
enum {
    TAG_SHIFT = 32
};

static bool watch(const loop_lane *lane, curl_socket_t socket, int what)
{
    ballast_poll_event wanted = {
        .tag = (uint64_t)lane->number << TAG_SHIFT | (uint32_t)socket,
        .readable = what & CURL_POLL_IN,
        .writable = what & CURL_POLL_OUT,
    };
    return ballast_poller_watch(lane->lane->connections.poller, socket, wanted);
}

/* A connection stays in the poller between its requests, which saves each two system calls. */
static void watch_connection(const loop_lane *lane, http_connection *socket, int what)
{
    socket->parked = what == CURL_POLL_REMOVE;
    if (!socket->parked && what != socket->watched && watch(lane, socket->descriptor, what))
        socket->watched = (uint8_t)what;
}

/* If watching fails the one transfer times out; an error from here would end all of them. */
static int on_socket(CURL *easy, curl_socket_t socket, int what, void *user, void *known)
{
    (void)easy, (void)known;
    loop_lane *lane = user;
    http_connection *connection = ballast_connections_on(&lane->lane->connections, socket);
    if (connection)
        watch_connection(lane, connection, what);
    else if (what == CURL_POLL_REMOVE)
        ballast_poller_forget(lane->lane->connections.poller, socket);
    else
        watch(lane, socket, what);
    return 0;
}

static int on_timer(CURLM *multi, long milliseconds, void *user)
{
    (void)multi;
    loop_lane *lane = user;
    if (milliseconds <= 0)
        lane->due = milliseconds == 0 ? 0 : BALLAST_OFF;
    else
        lane->due = ballast_now() + (ballast_time)milliseconds * BALLAST_MILLISECOND;
    return 0;
}

static void close_lane(loop_lane *lane)
{
    if (lane->lane)
        ballast_lane_free(lane->lane);
    *lane = (loop_lane){.due = BALLAST_OFF, .number = lane->number};
}

void ballast_lanes_free_all(loop_lanes *lanes)
{
    while (lanes->count > 0) {
        close_lane(lanes->all[--lanes->count]);
        free(lanes->all[lanes->count]);
    }
}

/* A forked child shares the poller with its parent, until it has noticed. */
static void close_idle_lanes(spares_keeper *keeper, ballast_time before)
{
    loop_lanes *lanes = (loop_lanes *)keeper;
    for (uint32_t i = 0; i < lanes->count && lanes->forks == ballast_fork_count(); i++) {
        const http_lane *lane = lanes->all[i]->lane;
        if (lane && lane->busy == 0 && lane->idle_since <= before)
            close_lane(lanes->all[i]);
    }
}

bool ballast_lanes_open(loop_lanes *lanes)
{
    lanes->next_sweep = BALLAST_OFF;
    lanes->forks = ballast_fork_count();
    ballast_spares_enlist(&lanes->keeper, close_idle_lanes);
    return ballast_poller_open(&lanes->poller);
}

void ballast_lanes_close(loop_lanes *lanes)
{
    ballast_spares_withdraw(&lanes->keeper);
    ballast_lanes_free_all(lanes);
    free(lanes->all);
    ballast_poller_close(&lanes->poller);
}

void ballast_lanes_disown(loop_lanes *lanes)
{
    lanes->forks = ballast_fork_count();
    ballast_poller_renew(&lanes->poller);
    for (uint32_t i = 0; i < lanes->count; i++)
        if (lanes->all[i]->lane)
            ballast_lane_disown(lanes->all[i]->lane);
}

/* A closed lane keeps its place, since the places of the others are in their events' tags. */
static loop_lane *vacant_place(loop_lanes *lanes)
{
    for (uint32_t i = 0; i < lanes->count; i++)
        if (!lanes->all[i]->lane)
            return lanes->all[i];
    loop_lane **larger = realloc(lanes->all, (lanes->count + 1) * sizeof(loop_lane *));
    if (!larger)
        return NULL;
    lanes->all = larger;
    loop_lane *added = malloc(sizeof *added);
    if (added) {
        *added = (loop_lane){.due = BALLAST_OFF, .number = lanes->count};
        lanes->all[lanes->count++] = added;
    }
    return added;
}

static loop_lane *open_lane(loop_lanes *lanes, bool multiplex)
{
    loop_lane *place = vacant_place(lanes);
    http_lane *lane = place ? ballast_lane_new(2L * TRANSFERS_PER_LANE) : NULL;
    if (!lane)
        return NULL;
    lane->connections.poller = &lanes->poller;
    place->lane = lane;
    place->multiplexes = multiplex;
    curl_multi_setopt(lane->multi, CURLMOPT_PIPELINING,
                      (long)(multiplex ? CURLPIPE_MULTIPLEX : CURLPIPE_NOTHING));
    curl_multi_setopt(lane->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(lane->multi, CURLMOPT_SOCKETDATA, place);
    curl_multi_setopt(lane->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(lane->multi, CURLMOPT_TIMERDATA, place);
    return place;
}

static bool has_room(const loop_lane *lane, bool multiplex)
{
    return lane->lane && lane->lane->busy < TRANSFERS_PER_LANE && lane->multiplexes == multiplex &&
           !(multiplex && lane->lane->connections.draining);
}

static loop_lane *first_with_room(const loop_lanes *lanes, bool multiplex, const http_lane *only)
{
    for (uint32_t i = 0; i < lanes->count; i++)
        if ((!only || lanes->all[i]->lane == only) && has_room(lanes->all[i], multiplex))
            return lanes->all[i];
    return NULL;
}

/* The first with room, so that its connections stay warm and the last lanes fall idle. */
http_lane *ballast_lanes_pick(loop_lanes *lanes, bool multiplex, const http_lane *preferred,
                              ballast_time now)
{
    loop_lane *picked = preferred ? first_with_room(lanes, multiplex, preferred) : NULL;
    picked = picked ? picked : first_with_room(lanes, multiplex, NULL);
    picked = picked ? picked : open_lane(lanes, multiplex);
    if (!picked)
        return NULL;
    picked->lane->idle_since = now;
    lanes->next_sweep = time_min(lanes->next_sweep, now + SPARE_SWEEP_EVERY);
    return picked->lane;
}

/* The endings are all read first, since the lane may be closed once the last is dealt with. */
static void act(loop_lanes *lanes, loop_lane *lane, curl_socket_t socket, int readiness)
{
    CURLM *multi = lane->lane->multi;
    int unused = 0;
    if (curl_multi_socket_action(multi, socket, readiness, &unused) != CURLM_OK) {
        lanes->failed(lanes->owner, lane->lane);
        return;
    }
    struct {
        char *transfer;
        CURLcode code;
    } ended[TRANSFERS_PER_LANE];
    size_t count = 0;
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &unused)); count++) {
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &ended[count].transfer);
        ended[count].code = message->data.result;
    }
    for (size_t i = 0; i < count; i++)
        lanes->transferred(ended[i].transfer, ended[i].code);
}

void ballast_lanes_serve(loop_lanes *lanes, ballast_poll_event event)
{
    uint64_t number = event.tag >> TAG_SHIFT;
    if (number >= lanes->count || !lanes->all[number]->lane)
        return;
    curl_socket_t socket = (curl_socket_t)(uint32_t)event.tag;
    http_connection *connection =
        ballast_connections_on(&lanes->all[number]->lane->connections, socket);
    if (connection && connection->parked) { /* libcurl will read its news when it next uses it */
        ballast_poller_forget(&lanes->poller, socket);
        connection->watched = 0;
    } else {
        act(lanes, lanes->all[number], socket,
            (event.readable ? CURL_CSELECT_IN : 0) | (event.writable ? CURL_CSELECT_OUT : 0));
    }
}

static void sweep(loop_lanes *lanes, ballast_time now)
{
    if (now >= SPARE_IDLE_LIMIT)
        close_idle_lanes(&lanes->keeper, now - SPARE_IDLE_LIMIT);
    lanes->next_sweep = BALLAST_OFF;
    for (uint32_t i = 0; i < lanes->count; i++)
        if (lanes->all[i]->lane)
            lanes->next_sweep = now + SPARE_SWEEP_EVERY;
}

void ballast_lanes_tick(loop_lanes *lanes, ballast_time now)
{
    for (uint32_t i = 0; i < lanes->count; i++) {
        loop_lane *lane = lanes->all[i];
        if (lane->due <= now) {
            lane->due = BALLAST_OFF;
            act(lanes, lane, CURL_SOCKET_TIMEOUT, 0);
        }
    }
    if (lanes->next_sweep <= now)
        sweep(lanes, now);
}

ballast_time ballast_lanes_due(const loop_lanes *lanes)
{
    ballast_time due = lanes->next_sweep;
    for (uint32_t i = 0; i < lanes->count; i++)
        due = time_min(due, lanes->all[i]->due);
    return due;
}
