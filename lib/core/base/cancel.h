/* The cancel flag's layout, so that a guard can embed one and calls can poll it inline. */
#ifndef BALLAST_CORE_BASE_CANCEL_H
#define BALLAST_CORE_BASE_CANCEL_H

#include <ballast/cancel.h>

#include "core/base/mutex.h"

struct ballast_cancel {
    atomic_bool requested;

    ballast_mutex mutex;
    pthread_cond_t woken; /* a `wake` has returned */
    void *first;          /* the list of its watchers */
};

void ballast_cancel_init(ballast_cancel *cancel);
void ballast_cancel_destroy(ballast_cancel *cancel);

static inline bool cancel_requested(const ballast_cancel *cancel)
{
    return cancel && atomic_load(&cancel->requested);
}

#endif
