/*
 * A window that threads share. Column 0, for the usual good case, is counted per core with no
 * lock; the rarer columns are counted, and everything is read, under the lock.
 */
#ifndef BALLAST_BASE_TALLY_H
#define BALLAST_BASE_TALLY_H

#include <stdalign.h>

#include "base/arith.h"
#include "base/mutex.h"
#include "base/platform.h"
#include "base/window.h"

typedef struct ballast_tally_shard {
    alignas(CACHE_LINE) _Atomic uint64_t hits;
} ballast_tally_shard;

typedef struct ballast_tally {
    _Atomic ballast_time slot_end; /* mirrors the window's */
    ballast_tally_shard *shards;
    unsigned shard_mask;

    ballast_mutex mutex;
    ballast_window window;
} ballast_tally;

/* False when out of memory; it must be destroyed even then. */
bool ballast_tally_init(ballast_tally *tally, ballast_time length, unsigned shards);
void ballast_tally_destroy(ballast_tally *tally);

/* The window, up to date at `now`. */
ballast_window *ballast_tally_lock(ballast_tally *tally, ballast_time now);
void ballast_tally_unlock(ballast_tally *tally);

static inline void ballast_tally_hit(ballast_tally *tally, unsigned core, ballast_time now)
{
    /* Relaxed: a hit that races with the end of a slot may land on either side of it. */
    if (UNLIKELY(now >= atomic_load_explicit(&tally->slot_end, memory_order_relaxed))) {
        ballast_tally_lock(tally, now);
        ballast_tally_unlock(tally);
    }
    atomic_fetch_add_explicit(&tally->shards[core & tally->shard_mask].hits, 1,
                              memory_order_relaxed);
}

#endif
