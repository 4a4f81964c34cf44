/* Many sockets behind one descriptor, which is readable when any of them is ready. */
#ifndef BALLAST_HTTP_CURL_POLLER_H
#define BALLAST_HTTP_CURL_POLLER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ballast_poller {
    int descriptor;
    int waker;
} ballast_poller;

/* Few enough that what an ended call has used is still in the cache for the next one. */
enum {
    EVENTS_PER_BATCH = 8
};

typedef struct ballast_poll_event {
    uint64_t tag;
    int ready; /* CURL_CSELECT_ bits */
} ballast_poll_event;

/* False when out of descriptors; it must be closed even then. */
bool ballast_poller_open(ballast_poller *poller);
void ballast_poller_close(ballast_poller *poller);

/* For a forked child: an empty poller of its own, under the same descriptors. */
void ballast_poller_renew(ballast_poller *poller);

/* Starts to watch it, or changes for `what`: a CURL_POLL_ value. `tag` is not UINT64_MAX. */
bool ballast_poller_watch(ballast_poller *poller, int socket, int what, uint64_t tag);
void ballast_poller_forget(ballast_poller *poller, int socket);

/* Ends a wait, from any thread. */
void ballast_poller_wake(ballast_poller *poller);

/* `timeout` is as for poll(). A socket that has failed reads as ready both ways. */
size_t ballast_poller_wait(ballast_poller *poller, ballast_poll_event events[EVENTS_PER_BATCH],
                           int timeout);

#endif
