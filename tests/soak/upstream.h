/* The soak's server, in a process of its own so that its memory is not counted. */
#ifndef BALLAST_TESTS_SOAK_UPSTREAM_H
#define BALLAST_TESTS_SOAK_UPSTREAM_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    REPLICAS = 3,
    STAMP_SIZE = 12,    /* a call's number, padded with zeros */
    LARGE_STAMPS = 2000 /* the copies of it in a large reply */
};

#define STAMP_FORMAT "%012" PRIu64

/* Shared between the two processes. */
typedef struct soak_ledger {
    atomic_int port;
    _Atomic uint64_t requests, faults, posts, repeated_posts;
    _Atomic uint64_t garbled; /* requests with a header or a body that is not their own */
    _Atomic uint64_t forms, chunked, hooked, traced, over_http2, over_tls_http1, handshakes;
    _Atomic uint64_t by_replica[REPLICAS];
    uint64_t room;
    atomic_uchar arrived[]; /* for each call's number below `room`: whether it came */
} soak_ledger;

/*
 * A request's path is /ROUTE/STAMP, and a good reply's body is that stamp. The route "large"
 * repeats it, and the route "broken" always fails.
 */
soak_ledger *upstream_start(uint64_t room, pid_t *process);

#endif
