#include "http/loop/lanes.h"

#include <stdlib.h>

#include "base/arith.h"

enum {
    TRANSFERS_PER_LANE = 64
};

/* An event's tag holds the lane's number above the socket. */
enum {
    TAG_SHIFT = 32
};

static bool watch(const loop_lane *lane, curl_socket_t socket, int what, bool already_watched)
{
    ballast_poll_event wanted = {
        .tag = (uint64_t)lane->number << TAG_SHIFT | (uint32_t)socket,
        .readable = what & CURL_POLL_IN,
        .writable = what & CURL_POLL_OUT,
    };
    return ballast_poller_watch(lane->lane->poller, socket, wanted, already_watched);
}

/* A connection stays in the poller between its requests, which saves each two system calls. */
static void watch_connection(const loop_lane *lane, lane_socket *socket, int what)
{
    socket->parked = what == CURL_POLL_REMOVE;
    if (!socket->parked && what != socket->watched &&
        watch(lane, socket->descriptor, what, socket->watched != 0))
        socket->watched = what;
}

/* If watching fails the one transfer times out; an error from here would end all of them. */
static int on_socket(CURL *easy, curl_socket_t socket, int what, void *user, void *known)
{
    (void)easy;
    loop_lane *lane = user;
    lane_socket *connection = ballast_lane_socket(lane->lane, socket);
    if (connection)
        watch_connection(lane, connection, what);
    else if (what == CURL_POLL_REMOVE)
        ballast_poller_forget(lane->lane->poller, socket);
    else if (watch(lane, socket, what, known != NULL) && !known)
        curl_multi_assign(lane->lane->multi, socket, lane);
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

static void free_last(loop_lanes *lanes)
{
    loop_lane *last = lanes->all[--lanes->count];
    ballast_lane_free(last->lane);
    free(last);
}

void ballast_lanes_free_all(loop_lanes *lanes)
{
    while (lanes->count > 0)
        free_last(lanes);
}

void ballast_lanes_close(loop_lanes *lanes)
{
    ballast_lanes_free_all(lanes);
    free(lanes->all);
    ballast_poller_close(&lanes->poller);
}

void ballast_lanes_disown(loop_lanes *lanes)
{
    ballast_poller_renew(&lanes->poller);
    for (uint32_t i = 0; i < lanes->count; i++)
        ballast_lane_disown(lanes->all[i]->lane);
}

static loop_lane *add_lane(loop_lanes *lanes, bool multiplex)
{
    loop_lane **larger = realloc(lanes->all, (lanes->count + 1) * sizeof(loop_lane *));
    if (!larger)
        return NULL;
    lanes->all = larger;
    loop_lane *added = malloc(sizeof *added);
    http_lane *lane = added ? ballast_lane_new(2L * TRANSFERS_PER_LANE) : NULL;
    if (!lane) {
        free(added);
        return NULL;
    }
    lane->poller = &lanes->poller;
    *added = (loop_lane){lane, BALLAST_OFF, lanes->count, multiplex};
    curl_multi_setopt(lane->multi, CURLMOPT_PIPELINING,
                      (long)(multiplex ? CURLPIPE_MULTIPLEX : CURLPIPE_NOTHING));
    curl_multi_setopt(lane->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(lane->multi, CURLMOPT_SOCKETDATA, added);
    curl_multi_setopt(lane->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(lane->multi, CURLMOPT_TIMERDATA, added);
    lanes->all[lanes->count++] = added;
    return added;
}

static bool has_room(const loop_lane *lane, bool multiplex)
{
    return lane->lane->busy < TRANSFERS_PER_LANE && lane->multiplexes == multiplex &&
           !lane->lane->draining;
}

/* The first with room, so that its connections stay warm and the last lanes fall idle. */
http_lane *ballast_lanes_pick(loop_lanes *lanes, bool multiplex, ballast_time now)
{
    uint32_t i = 0;
    while (i < lanes->count && !has_room(lanes->all[i], multiplex))
        i++;
    loop_lane *picked = i < lanes->count ? lanes->all[i] : add_lane(lanes, multiplex);
    if (!picked)
        return NULL;
    picked->lane->idle_since = now;
    return picked->lane;
}

static void act(loop_lanes *lanes, loop_lane *lane, curl_socket_t socket, int readiness)
{
    CURLM *multi = lane->lane->multi;
    int unused = 0;
    if (curl_multi_socket_action(multi, socket, readiness, &unused) != CURLM_OK)
        lanes->failed(lanes->owner, lane->lane);
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &unused));) {
        char *transfer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        lanes->transferred(transfer, message->data.result);
    }
}

void ballast_lanes_serve(loop_lanes *lanes, ballast_poll_event event)
{
    uint64_t number = event.tag >> TAG_SHIFT;
    if (number >= lanes->count)
        return;
    curl_socket_t socket = (curl_socket_t)(uint32_t)event.tag;
    lane_socket *connection = ballast_lane_socket(lanes->all[number]->lane, socket);
    if (connection && connection->parked) { /* libcurl will read its news when it next uses it */
        ballast_poller_forget(&lanes->poller, socket);
        connection->watched = 0;
    } else {
        act(lanes, lanes->all[number], socket,
            (event.readable ? CURL_CSELECT_IN : 0) | (event.writable ? CURL_CSELECT_OUT : 0));
    }
}

static ballast_time last_lane_expiry(const loop_lanes *lanes)
{
    const http_lane *last = lanes->count > 0 ? lanes->all[lanes->count - 1]->lane : NULL;
    return last && last->busy == 0 ? last->idle_since + LANE_IDLE_LIMIT : BALLAST_OFF;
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
    while (last_lane_expiry(lanes) <= now)
        free_last(lanes);
}

ballast_time ballast_lanes_due(const loop_lanes *lanes)
{
    ballast_time due = last_lane_expiry(lanes);
    for (uint32_t i = 0; i < lanes->count; i++)
        due = time_min(due, lanes->all[i]->due);
    return due;
}
