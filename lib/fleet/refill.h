/*
 * When a token cache asks the store for more, how much, and what it makes of the answer. Like the
 * cache, it reads no clock, does no I/O and takes no lock.
 */
#ifndef BALLAST_FLEET_REFILL_H
#define BALLAST_FLEET_REFILL_H

#include "fleet/token_cache.h"

/* No token is reserved further ahead than this. */
#define LEASE_HORIZON MILLIS(1000)

/* After an outage a process keeps to its share this long, by when the others are back too. */
#define SETTLING_TIME MILLIS(1200)

/* When to ask next, and what. */
nanos ballast_refill_due(ballast_token_cache *cache, nanos now);
ballast_ask ballast_refill_ask(ballast_token_cache *cache, nanos now);

/* `jitter` is in [0, 1). A cache that is alone afterwards finds the store too slow to be of use. */
void ballast_refill_granted(ballast_token_cache *cache, const ballast_ask *ask,
                            const ballast_grant *grant, double jitter, nanos now);

/* The store has not answered since `since`. */
void ballast_refill_cut_off(ballast_token_cache *cache, nanos since, nanos now);

#endif
