/*
 * A lane is a copy of a busy counter that only one thread adds to, and so with no locked
 * instruction. The first few threads to ask each get one, and the others count per core. A lane is
 * never given up: it passes to whichever later thread is given the same pthread_t.
 */
#ifndef BALLAST_CORE_BASE_LANES_H
#define BALLAST_CORE_BASE_LANES_H

#include <pthread.h>
#include <stdatomic.h>

#include "core/base/arith.h"

enum {
    LANES = 8
};

/* Who has which. They are taken in order, and 0 marks a free one. */
typedef struct ballast_lanes {
    unsigned count; /* up to LANES */
    _Atomic uint64_t owners[LANES];
} ballast_lanes;

static inline uint64_t this_thread(void)
{
    /* Volatile, or the compiler may keep the answer while a coroutine moves to another thread. */
    static pthread_t (*const volatile ask)(void) = pthread_self;
    return (uintptr_t)ask();
}

/* False if other threads have them all. */
static inline bool lanes_find_own(ballast_lanes *lanes, unsigned *lane)
{
    uint64_t self = this_thread();
    for (*lane = 0; LIKELY(*lane < lanes->count); ++*lane) {
        _Atomic uint64_t *place = &lanes->owners[*lane];
        uint64_t owner = atomic_load(place);
        if (LIKELY(owner == self) ||
            (UNLIKELY(owner == 0) && atomic_compare_exchange_strong(place, &owner, self)))
            return true;
    }
    return false;
}

static inline bool lane_is_taken(ballast_lanes *lanes, unsigned lane)
{
    return lane < lanes->count && atomic_load(&lanes->owners[lane]) != 0;
}

/* For the lane's owner. Relaxed: no other thread writes it, and it publishes nothing else. */
static inline void lane_add(_Atomic uint64_t *counter, uint64_t more)
{
    uint64_t sum = atomic_load_explicit(counter, memory_order_relaxed) + more;
    atomic_store_explicit(counter, sum, memory_order_relaxed);
}

#endif
