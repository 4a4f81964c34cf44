/* Finding a server's addresses, and connecting a socket to one. */
#ifndef BALLAST_FLEET_DIAL_H
#define BALLAST_FLEET_DIAL_H

#include "fleet/peer.h"

typedef struct ballast_store_lookup ballast_store_lookup;

/*
 * Gives a socket that does not block and closes on exec, or -1. A lookup that is too slow goes on
 * in `*lookup`, which starts as NULL, and the next try takes it up.
 */
int ballast_store_dial(ballast_store_peer *peer, ballast_store_lookup **lookup);

/* Does not wait for it. NULL is allowed. */
void ballast_store_lookup_drop(ballast_store_lookup *lookup);

/* Waits for poll() events. False at the deadline, or when the store is stopping. */
bool ballast_store_await(const ballast_store_peer *peer, int socket, short events, nanos deadline);

#endif
