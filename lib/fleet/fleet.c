#include "fleet/fleet.h"

#include <stdlib.h>

#include "core/base/condition.h"

void ballast_fleet_lock(ballast_fleet *fleet)
{
    if (!ballast_mutex_lock(&fleet->mutex))
        return;
    ballast_condition_init(&fleet->changed);
    /* The fork may have caught a change half made. The forward links are whole at every step. */
    for (ballast_store **link = &fleet->stores.lh_first; *link; link = &(*link)->siblings.le_next) {
        (*link)->siblings.le_prev = link;
        ballast_store_forget_parent(*link);
    }
}

void ballast_fleet_unlock(ballast_fleet *fleet)
{
    ballast_mutex_unlock(&fleet->mutex);
}

void ballast_fleet_sleep(ballast_fleet *fleet, pthread_cond_t *condition, nanos until)
{
    ballast_condition_wait(condition, &fleet->mutex.lock, (ballast_time)until);
}

ballast_fleet *ballast_fleet_new(ballast_error *error)
{
    ballast_fleet *fleet = calloc(1, sizeof *fleet);
    if (!fleet)
        return ballast_out_of_memory(error);
    atomic_init(&fleet->owners, 1);
    ballast_mutex_init(&fleet->mutex);
    ballast_condition_init(&fleet->changed);
    return fleet;
}

void ballast_fleet_free(ballast_fleet *fleet)
{
    if (!fleet || atomic_fetch_sub(&fleet->owners, 1) > 1)
        return;
    ballast_fleet_lock(fleet); /* in a child, this remakes the condition */
    pthread_cond_destroy(&fleet->changed);
    ballast_fleet_unlock(fleet);
    ballast_mutex_destroy(&fleet->mutex);
    free(fleet);
}
