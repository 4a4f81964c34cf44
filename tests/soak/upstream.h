/* The soak's server, in a process of its own so that its memory is not counted. */
#ifndef BALLAST_TESTS_SOAK_UPSTREAM_H
#define BALLAST_TESTS_SOAK_UPSTREAM_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

/* Shared between the two processes. */
typedef struct soak_ledger {
    atomic_int port;
    _Atomic uint64_t requests, faults, posts, repeated_posts;
    uint64_t room;
    atomic_uchar arrived[]; /* for each call's number below `room`: whether it came */
} soak_ledger;

/* A request's path is its call's number, and so is the body of a good reply. */
soak_ledger *upstream_start(uint64_t room, pid_t *process);

#endif
