#include "http/client/spares.h"

#include "core/base/arith.h"

static ballast_mutex mutex = {.lock = PTHREAD_MUTEX_INITIALIZER};
static LIST_HEAD(, spares_keeper) keepers;
static _Atomic ballast_time next_sweep;

/* A fork may have caught a change half made. The forward links are whole at every step. */
static void lock(void)
{
    if (ballast_mutex_lock(&mutex))
        for (spares_keeper **link = &keepers.lh_first; *link; link = &(*link)->in_list.le_next)
            (*link)->in_list.le_prev = link;
}

void ballast_spares_enlist(spares_keeper *keeper,
                           void (*close)(spares_keeper *keeper, ballast_time before))
{
    *keeper = (spares_keeper){.close = close};
    ballast_mutex_init(&keeper->mutex);
    lock();
    LIST_INSERT_HEAD(&keepers, keeper, in_list);
    ballast_mutex_unlock(&mutex);
}

void ballast_spares_withdraw(spares_keeper *keeper)
{
    lock();
    LIST_REMOVE(keeper, in_list);
    ballast_mutex_unlock(&mutex);
    ballast_mutex_destroy(&keeper->mutex);
}

void ballast_spares_pin(spares_keeper *keeper)
{
    ballast_mutex_lock(&keeper->mutex);
    keeper->pins++;
    keeper->pinned_by = pthread_self();
    ballast_mutex_unlock(&keeper->mutex);
}

void ballast_spares_unpin(spares_keeper *keeper)
{
    ballast_mutex_lock(&keeper->mutex);
    keeper->pins--;
    ballast_mutex_unlock(&keeper->mutex);
}

static void close_everywhere(ballast_time before)
{
    lock();
    for (spares_keeper *keeper = LIST_FIRST(&keepers); keeper;
         keeper = LIST_NEXT(keeper, in_list)) {
        ballast_mutex_lock(&keeper->mutex);
        if (keeper->pins == 0 || pthread_equal(keeper->pinned_by, pthread_self()))
            keeper->close(keeper, before);
        ballast_mutex_unlock(&keeper->mutex);
    }
    ballast_mutex_unlock(&mutex);
}

void ballast_spares_sweep(ballast_time now)
{
    ballast_time due = atomic_load(&next_sweep);
    if (now >= due && atomic_compare_exchange_strong(&next_sweep, &due, now + SPARE_SWEEP_EVERY))
        close_everywhere(time_sub(now, SPARE_IDLE_LIMIT));
}

void ballast_spares_close_all(void)
{
    close_everywhere(BALLAST_OFF);
}
