#define _GNU_SOURCE
#include "core/base/platform.h"

#include <sched.h>
#include <stdlib.h>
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

const char *ballast_trusted_getenv(const char *name)
{
    return secure_getenv(name);
}
