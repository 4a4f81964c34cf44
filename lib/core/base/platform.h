/* The few things that the core needs and POSIX does not give. */
#ifndef BALLAST_CORE_BASE_PLATFORM_H
#define BALLAST_CORE_BASE_PLATFORM_H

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

#endif
