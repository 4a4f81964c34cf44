/* An instant that threads share, and only ever move later. */
#ifndef BALLAST_CORE_BASE_ATOMIC_TIME_H
#define BALLAST_CORE_BASE_ATOMIC_TIME_H

#include <ballast/base.h>
#include <stdatomic.h>

static inline void raise_to(_Atomic ballast_time *time, ballast_time least)
{
    ballast_time seen = atomic_load(time);
    while (seen < least && !atomic_compare_exchange_weak(time, &seen, least))
        continue;
}

#endif
