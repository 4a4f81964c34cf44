/* One server of a store, as each layer of a connection to it sees it. */
#ifndef BALLAST_FLEET_PEER_H
#define BALLAST_FLEET_PEER_H

#include <stdatomic.h>

#include "fleet/nanos.h"
#include "fleet/trouble.h"

typedef struct ballast_store_peer {
    const ballast_address *address;
    const atomic_bool *stopping;
    ballast_place place;
    nanos patience;          /* for each step */
    ballast_trouble trouble; /* why it last failed */
} ballast_store_peer;

#define PEER_TROUBLE(peer, kind, ...) TROUBLE(&(peer)->trouble, kind, &(peer)->place, __VA_ARGS__)

/* How long to sleep in one go, so that a stop is seen soon. 0 when the wait is over. */
static inline int peer_nap_ms(const ballast_store_peer *peer, nanos deadline)
{
    nanos left = *peer->stopping ? 0 : most(0, deadline - fleet_now());
    return (int)least(20, (left + MILLIS(1) - 1) / MILLIS(1));
}

#endif
