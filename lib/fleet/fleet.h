/*
 * A fleet has stores, and a store has a binding for each guard that uses it. One lock, the
 * fleet's, covers them all, and is never held over I/O or a callback.
 */
#ifndef BALLAST_FLEET_FLEET_H
#define BALLAST_FLEET_FLEET_H

#include "core/base/mutex.h"
#include "fleet/store.h"

struct ballast_fleet {
    atomic_size_t owners; /* the program, each subscriber and each store */
    ballast_mutex mutex;
    pthread_cond_t changed; /* a store has answered or failed, or a callback has returned */
    LIST_HEAD(, ballast_store) stores;
};

void ballast_fleet_lock(ballast_fleet *fleet);
void ballast_fleet_unlock(ballast_fleet *fleet);

/* Drops the lock and sleeps on `condition`, until it is signalled or until then. */
void ballast_fleet_sleep(ballast_fleet *fleet, pthread_cond_t *condition, nanos until);

#endif
