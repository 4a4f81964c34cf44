/* A guard that has joined a fleet. It lives as long as the guard, through any change of store. */
#ifndef BALLAST_FLEET_SUBSCRIBER_H
#define BALLAST_FLEET_SUBSCRIBER_H

#include "fleet/fleet.h"

typedef struct ballast_subscriber {
    ballast_quota quota; /* first, so that the quota leads back here */
    ballast_fleet *fleet;
    ballast_guard *guard;
    _Atomic(ballast_binding *) binding; /* written under the lock; calls need no lock to see NULL */

    /* The guard's policy, as last read. */
    double rate_limit;
    uint32_t rate_burst;
    ballast_terms terms;
    nanos policy_read_at;

    ballast_error announced; /* the trouble that the guard was last told of */
    unsigned announcer;      /* 1 + the fork count, while a thread is telling it */
} ballast_subscriber;

/* These need the fleet's lock. */

void ballast_subscriber_set_policy(ballast_subscriber *subscriber, const ballast_policy *policy,
                                   nanos now);

/* Gives up its binding, if any. Returns the store, which the caller must release. */
ballast_store *ballast_subscriber_leave(ballast_subscriber *subscriber);

/* Tells the guard of a change in its trouble. True if it did: the lock was dropped meanwhile. */
bool ballast_subscriber_announce(ballast_subscriber *subscriber);

#endif
