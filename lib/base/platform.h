/* The few things that POSIX does not give. platform.c is the only file that is not portable. */
#ifndef BALLAST_BASE_PLATFORM_H
#define BALLAST_BASE_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CACHE_LINE = 64
};

/* How many copies of a busy counter to keep, so that cores do not share one: a power of two. */
unsigned ballast_shard_count(void);

/* The core that this thread is on. Only a hint: any value is safe. */
unsigned ballast_current_core(void);

/* Bits that no other process has. */
uint64_t ballast_entropy(void);

/* A variable, or NULL in a program that runs with more rights than whoever set it. */
const char *ballast_trusted_getenv(const char *name);

/* A close-on-exec socket, with no moment at which a fork and exec could inherit it. */
int ballast_socket(int family, int type, int protocol);

/* Two connected local sockets, likewise. */
bool ballast_socket_pair(int pair[2]);

/*
 * True if the peer has closed or reset the connection; with `or_spoke`, also if it has sent
 * anything. It reads nothing and never blocks.
 */
bool ballast_socket_hung_up(int socket, bool or_spoke);

/* Many sockets behind one descriptor, which is readable when any of them is ready. */
typedef struct ballast_poller {
    int descriptor;
    int waker;
} ballast_poller;

typedef struct ballast_poll_event {
    uint64_t tag; /* the watcher's own; any value but UINT64_MAX */
    bool readable, writable;
} ballast_poll_event;

/* False when out of descriptors; it must be closed even then. */
bool ballast_poller_open(ballast_poller *poller);
void ballast_poller_close(ballast_poller *poller);

/* For a forked child: an empty poller of its own, under the same descriptors. */
void ballast_poller_renew(ballast_poller *poller);

/* Starts to watch it, or changes what for. */
bool ballast_poller_watch(ballast_poller *poller, int socket, ballast_poll_event wanted);
void ballast_poller_forget(ballast_poller *poller, int socket);

/* Ends a wait, from any thread. */
void ballast_poller_wake(ballast_poller *poller);

/* `timeout` is as for poll(). A socket that has failed reads as ready both ways. */
size_t ballast_poller_wait(ballast_poller *poller, ballast_poll_event *events, size_t room,
                           int timeout);

#endif
