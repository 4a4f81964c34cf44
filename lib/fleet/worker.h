/* A store's thread: it sleeps until a binding has something to ask, and asks for all that do. */
#ifndef BALLAST_FLEET_WORKER_H
#define BALLAST_FLEET_WORKER_H

#include "fleet/fleet.h"

/* With the lock. Finds or makes the store, with its thread running, and adds a user. */
ballast_store *ballast_worker_acquire(ballast_fleet *fleet, const ballast_address *address,
                                      ballast_error *error);

/* Without the lock. Drops a user; the last one waits for the thread to end. NULL is allowed. */
void ballast_worker_release(ballast_store *store);

/* With the lock. Wakes the thread if it is needed. If it cannot help, the guard is alone: false. */
bool ballast_worker_notify(ballast_binding *binding, nanos now);

#endif
