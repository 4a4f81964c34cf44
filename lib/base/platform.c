#define _GNU_SOURCE
#include "base/platform.h"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_SHARDS = 16
};

unsigned ballast_shard_count(void)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    unsigned shards = 1;
    while (shards < cores && shards < MAX_SHARDS)
        shards *= 2;
    return shards;
}

unsigned ballast_current_core(void)
{
    return (unsigned)sched_getcpu();
}

uint64_t ballast_entropy(void)
{
    uint64_t bits;
    if (getentropy(&bits, sizeof bits) == 0)
        return bits;
    /* A sandbox may forbid that call, and jitter needs only to differ. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)getpid() << 32 ^ (uint64_t)now.tv_nsec;
}

int ballast_socket(int family, int type, int protocol)
{
    return socket(family, type | SOCK_CLOEXEC, protocol);
}

bool ballast_socket_hung_up(int socket)
{
    struct pollfd watch = {.fd = socket, .events = POLLRDHUP};
    return poll(&watch, 1, 0) > 0;
}
