/* The soak's callers: blocking threads, a loop, and libcurl handles of their own. */
#ifndef BALLAST_TESTS_SOAK_TRAFFIC_H
#define BALLAST_TESTS_SOAK_TRAFFIC_H

#include <ballast/registry.h>

#include "soak/replicas.h"

typedef struct soak_traffic {
    ballast_registry *registry; /* it has the dependencies "plain" and "replicas" */
    const soak_ledger *ledger;
    const soak_replicas *replicas;
    uint64_t until; /* the server's count of requests at which to stop */
    _Atomic uint64_t started, outcomes[BALLAST_FAILED + 1];
    _Atomic uint64_t wrong_replies, falsely_unsent;
    _Atomic uint64_t streamed, sink_resets, performed, cancelled_blocking, cancelled_in_loop;
} soak_traffic;

/* Runs `meanwhile` every few milliseconds, and returns when every call has ended. */
void traffic_run(soak_traffic *traffic, void (*meanwhile)(soak_traffic *traffic));

#endif
