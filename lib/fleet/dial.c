#include "fleet/dial.h"

#include <arpa/inet.h>
#include <ballast/cancel.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/base/thread.h"

/* getaddrinfo() cannot be interrupted, so it gets a thread that may be left behind. */
struct ballast_store_lookup {
    atomic_int owners;
    ballast_cancel *done;
    ballast_place place;
    struct addrinfo *found;
    int failure;
};

void ballast_store_lookup_drop(ballast_store_lookup *lookup)
{
    if (!lookup || atomic_fetch_sub(&lookup->owners, 1) > 1)
        return;
    if (lookup->found)
        freeaddrinfo(lookup->found);
    ballast_cancel_free(lookup->done);
    free(lookup);
}

static void look_up(ballast_store_lookup *lookup)
{
    char port[16];
    snprintf(port, sizeof port, "%u", lookup->place.port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    lookup->failure = getaddrinfo(lookup->place.host, port, &hints, &lookup->found);
    ballast_cancel_request(lookup->done);
}

static void *look_up_apart(void *lookup)
{
    pthread_detach(pthread_self());
    look_up(lookup);
    ballast_store_lookup_drop(lookup);
    return NULL;
}

static ballast_store_lookup *start_lookup(const ballast_place *place)
{
    ballast_store_lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return NULL;
    lookup->place = *place;
    lookup->done = ballast_cancel_new(NULL);
    struct in6_addr number;
    bool numeric = inet_pton(strchr(place->host, ':') ? AF_INET6 : AF_INET, place->host, &number);
    atomic_init(&lookup->owners, numeric ? 1 : 2);
    pthread_t thread;
    if (lookup->done && numeric) {
        look_up(lookup);
    } else if (!lookup->done || !thread_start(&thread, look_up_apart, lookup)) {
        ballast_cancel_free(lookup->done);
        free(lookup);
        return NULL;
    }
    return lookup;
}

static bool await_lookup(ballast_store_peer *peer, ballast_store_lookup *lookup)
{
    if (!lookup)
        return PEER_TROUBLE(peer, UNREACHABLE, "%s", "out of memory or threads");
    nanos deadline = fleet_now() + 2 * peer->patience;
    while (!ballast_cancel_requested(lookup->done)) {
        int nap = peer_nap_ms(peer, deadline);
        if (nap == 0)
            return PEER_TROUBLE(peer, UNREACHABLE, "%s", "the name lookup has not answered");
        ballast_sleep_until((ballast_time)(fleet_now() + MILLIS(nap)), lookup->done);
    }
    return true;
}

bool ballast_store_await(const ballast_store_peer *peer, int socket, short events, nanos deadline)
{
    for (int nap = 1; nap > 0;) {
        nap = peer_nap_ms(peer, deadline);
        if (poll(&(struct pollfd){.fd = socket, .events = events}, 1, nap) == 1)
            return nap > 0 || !*peer->stopping;
    }
    return false;
}

/* Returns 0 or an errno. */
static int connect_in_time(const ballast_store_peer *peer, int socket, const struct sockaddr *to,
                           socklen_t size)
{
    if (connect(socket, to, size) == 0)
        return 0;
    if (errno != EINPROGRESS)
        return errno;
    if (!ballast_store_await(peer, socket, POLLOUT, fleet_now() + peer->patience))
        return ETIMEDOUT;
    int failure = 0;
    socklen_t length = sizeof failure;
    return getsockopt(socket, SOL_SOCKET, SO_ERROR, &failure, &length) == 0 ? failure : errno;
}

static int dial(ballast_store_peer *peer, const struct sockaddr *to, socklen_t size)
{
    int descriptor = socket(to->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int failure = errno;
    if (descriptor >= 0) {
        failure = connect_in_time(peer, descriptor, to, size);
        if (failure == 0)
            return descriptor;
        close(descriptor);
    }
    char reason[128] = "";
    strerror_r(failure, reason, sizeof reason);
    (void)PEER_TROUBLE(peer, UNREACHABLE, "cannot connect: %s", reason);
    return -1;
}

static int dial_path(ballast_store_peer *peer)
{
    struct sockaddr_un to = {.sun_family = AF_UNIX};
    memcpy(to.sun_path, peer->place.label, SOCKET_PATH_SIZE);
    return dial(peer, (struct sockaddr *)&to, sizeof to);
}

static int dial_found(ballast_store_peer *peer, const ballast_store_lookup *lookup)
{
    if (lookup->failure) {
        (void)PEER_TROUBLE(peer, UNREACHABLE, "cannot find the host: %s",
                           gai_strerror(lookup->failure));
        return -1;
    }
    int socket = -1;
    for (const struct addrinfo *to = lookup->found; to && socket < 0; to = to->ai_next)
        socket = dial(peer, to->ai_addr, to->ai_addrlen);
    if (socket >= 0)
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return socket;
}

int ballast_store_dial(ballast_store_peer *peer, ballast_store_lookup **lookup)
{
    if (!*peer->place.host)
        return dial_path(peer);
    *lookup = *lookup ? *lookup : start_lookup(&peer->place);
    if (!await_lookup(peer, *lookup))
        return -1;
    int socket = dial_found(peer, *lookup);
    ballast_store_lookup_drop(*lookup);
    *lookup = NULL;
    return socket;
}
