/* A libcurl multi handle, with its connections and its spare easy handles. One thread at a time. */
#ifndef BALLAST_HTTP_LANE_H
#define BALLAST_HTTP_LANE_H

#include <sys/types.h>

#include "base/platform.h"
#include "http/reply.h"
#include "http/settings.h"

typedef struct http_lane http_lane;

typedef struct http_handle {
    CURL *easy;
    http_settings *settings; /* that its lasting options were set from; NULL while it has none */
    bool spoilt;             /* it has options that another call must not inherit */
    http_head head;          /* room for a reply's header lines, kept from call to call */
    struct http_handle *next;
} http_handle;

/*
 * libcurl 7 closes a socket that never became a connection without saying so, and its number may
 * then be anybody's. So until it is `established`, only its inode shows that it is still there.
 */
typedef struct lane_socket {
    ino_t inode;
    int descriptor;
    int local_port; /* 0 until it has been looked up */
    bool established;
    bool suspect;
    int watched; /* the CURL_POLL_ value that the lane's poller has for it, or 0 */
    bool parked; /* libcurl is done with it for now, but the poller has not been told */
} lane_socket;

struct http_lane {
    CURLM *multi;
    unsigned busy; /* handles taken */
    http_handle *spares;
    lane_socket *sockets;
    size_t socket_count, socket_capacity;
    unsigned forks;
    bool draining;      /* it has a suspect connection, so it should be given no more transfers */
    bool lookup_failed; /* so its cache of names may hold the failure */

    /* For whoever keeps it. */
    ballast_poller *poller; /* NULL unless a loop watches its sockets */
    ballast_time idle_since;
    http_lane *next;
};

/* Most servers have closed a connection that has been idle for this long. */
#define LANE_IDLE_LIMIT (2 * BALLAST_MINUTE)
#define LANE_SWEEP_EVERY (LANE_IDLE_LIMIT / 4)

/* Keeps up to `connections` open. NULL when out of memory or descriptors. */
http_lane *ballast_lane_new(long connections);

/* Every handle must have been given back. In a forked child, the parent's peers hear nothing. */
void ballast_lane_free(http_lane *lane);

/* For a forked child: cuts the lane off from the connections that it shares with its parent. */
void ballast_lane_disown(http_lane *lane);

/* A spare that was set up for `settings`, or else a blank one. NULL when out of memory. */
http_handle *ballast_lane_take(http_lane *lane, const http_settings *settings);
void ballast_lane_give_back(http_lane *lane, http_handle *handle);

/* Has the handle tell the lane when a socket closes. One from _take does already. */
CURLcode ballast_lane_track(http_lane *lane, http_handle *handle);

/* A socket that the lane keeps track of, or -1 and errno. */
int ballast_lane_open_socket(http_lane *lane, const struct curl_sockaddr *address);

/* NULL unless that is an established connection. */
lane_socket *ballast_lane_connection(http_lane *lane, int descriptor);

/* Whether the peer has closed the connection that has this local port. */
bool ballast_lane_hung_up(http_lane *lane, int local_port);

/*
 * After a timeout. Over HTTP/2 libcurl would keep the connection, though it may be dead. It is
 * dropped once the lane is idle, since other transfers may be doing well on it.
 */
void ballast_lane_suspect(http_lane *lane, int local_port);

#endif
