/*
 * Idle connections, over the whole process. Ballast has no thread to close them, so any call closes
 * those of every client and loop. Thread-safe.
 */
#ifndef BALLAST_HTTP_CLIENT_SPARES_H
#define BALLAST_HTTP_CLIENT_SPARES_H

#include <ballast/base.h>
#include <sys/queue.h>

#include "core/base/mutex.h"

/* Most servers have closed a connection that has been idle for this long. */
#define SPARE_IDLE_LIMIT (2 * BALLAST_MINUTE)
#define SPARE_SWEEP_EVERY (SPARE_IDLE_LIMIT / 4)

/* Something that keeps idle connections. */
typedef struct spares_keeper {
    /* Closes those that have been idle since `before` or longer. */
    void (*close)(struct spares_keeper *keeper, ballast_time before);

    ballast_mutex mutex;
    unsigned pins;
    pthread_t pinned_by;

    LIST_ENTRY(spares_keeper) in_list; /* under the list's lock */
} spares_keeper;

void ballast_spares_enlist(spares_keeper *keeper,
                           void (*close)(spares_keeper *keeper, ballast_time before));

/* Once it returns, `close` is not running and will not run. */
void ballast_spares_withdraw(spares_keeper *keeper);

/* For a keeper that has no lock of its own: between these, `close` runs on no other thread. */
void ballast_spares_pin(spares_keeper *keeper);
void ballast_spares_unpin(spares_keeper *keeper);

/* Now and then, closes those past SPARE_IDLE_LIMIT. */
void ballast_spares_sweep(ballast_time now);

/* For when descriptors have run out. */
void ballast_spares_close_all(void);

#endif
