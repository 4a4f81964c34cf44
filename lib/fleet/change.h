/* ballast_fleet_join() in two steps, so that a reload can change many guards or none. */
#ifndef BALLAST_FLEET_CHANGE_H
#define BALLAST_FLEET_CHANGE_H

#include <ballast/fleet.h>

typedef struct ballast_fleet_change ballast_fleet_change;

/*
 * Does all that can fail, and changes nothing that a call can see. `policy` is the one that the
 * guard will have by the commit. The guard must live until the change is committed or discarded.
 */
ballast_fleet_change *ballast_fleet_prepare(ballast_fleet *fleet, ballast_guard *guard,
                                            const ballast_fleet_options *options,
                                            const ballast_policy *policy, ballast_error *error);

/*
 * Each frees the change, and allows NULL. A guard that leaves a troubled store may emit
 * ALERT_CHANGED on this thread. Ending a store waits for its thread.
 */
void ballast_fleet_commit(ballast_fleet_change *change);
void ballast_fleet_discard(ballast_fleet_change *change);

#endif
