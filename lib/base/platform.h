/* The few things that POSIX does not give. platform.c is the only file that is not portable. */
#ifndef BALLAST_BASE_PLATFORM_H
#define BALLAST_BASE_PLATFORM_H

#include <stdbool.h>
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

/* A close-on-exec socket, with no moment at which a fork and exec could inherit it. */
int ballast_socket(int family, int type, int protocol);

/* True if the peer has closed or reset the connection. It reads nothing and never blocks. */
bool ballast_socket_hung_up(int socket);

#endif
