/* The ballast_quota that a guard's calls see. Call these without the fleet's lock. */
#ifndef BALLAST_FLEET_QUOTA_H
#define BALLAST_FLEET_QUOTA_H

#include "fleet/subscriber.h"

/* NULL if the guard has never joined a fleet. */
ballast_subscriber *ballast_shared_quota_of(ballast_guard *guard);

/* The same, but a guard that has no quota is given one in `fleet`. */
ballast_subscriber *ballast_shared_quota_attach(ballast_fleet *fleet, ballast_guard *guard,
                                                ballast_error *error);

#endif
