#include "http/client/spares.h"

#include "core/base/arith.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static ballast_mutex mutex;
static spares_keeper *first;
static _Atomic ballast_time next_sweep;

static void start(void)
{
    ballast_mutex_init(&mutex);
}

/* A fork may have caught a change half made. The forward links are whole at every step. */
static void lock(void)
{
    pthread_once(&once, start);
    if (ballast_mutex_lock(&mutex))
        for (spares_keeper **link = &first; *link; link = &(*link)->next)
            (*link)->link = link;
}

void ballast_spares_enlist(spares_keeper *keeper,
                           void (*close)(spares_keeper *keeper, ballast_time before))
{
    *keeper = (spares_keeper){.close = close, .link = &first};
    ballast_mutex_init(&keeper->mutex);
    lock();
    keeper->next = first;
    if (first)
        first->link = &keeper->next;
    first = keeper;
    ballast_mutex_unlock(&mutex);
}

void ballast_spares_withdraw(spares_keeper *keeper)
{
    lock();
    *keeper->link = keeper->next;
    if (keeper->next)
        keeper->next->link = keeper->link;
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
    for (spares_keeper *keeper = first; keeper; keeper = keeper->next) {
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
