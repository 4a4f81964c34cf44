/* The soak's callers: GETs and POSTs from blocking threads and from a loop, some cancelled. */
#ifndef BALLAST_TESTS_SOAK_TRAFFIC_H
#define BALLAST_TESTS_SOAK_TRAFFIC_H

#include <ballast/registry.h>

#include "soak/upstream.h"

typedef struct soak_traffic {
    ballast_registry *registry;
    const soak_ledger *ledger;
    uint64_t until; /* the server's count of requests at which to stop */
    _Atomic uint64_t started, outcomes[BALLAST_FAILED + 1];
} soak_traffic;

/* Runs `meanwhile` every few milliseconds, and returns when every call has ended. */
void traffic_run(soak_traffic *traffic, void (*meanwhile)(soak_traffic *traffic));

#endif
