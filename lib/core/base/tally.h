/*
 * A window that threads share. Column 0, for the usual good case, is counted per core with no
 * lock; the rarer columns are counted, and everything is read, under the lock.
 */
#ifndef BALLAST_CORE_BASE_TALLY_H
#define BALLAST_CORE_BASE_TALLY_H

#include <stdalign.h>

#include "core/base/arith.h"
#include "core/base/mutex.h"
#include "core/base/platform.h"
#include "core/base/window.h"

/* A core's word holds the hits not yet filed and, above them, the tries that may become one. */
#define TALLY_HIT UINT64_C(1)
#define TALLY_PENDING (UINT64_C(1) << 36)

typedef struct ballast_tally_shard {
    alignas(CACHE_LINE) _Atomic uint64_t word;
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

uint64_t ballast_tally_pending(ballast_tally *tally);
void ballast_tally_forget_pending(ballast_tally *tally);

/* Call it before adding a hit, so that the hit is filed under the slot that holds `now`. */
static inline void ballast_tally_catch_up(ballast_tally *tally, ballast_time now)
{
    /* Relaxed: a hit that races with the end of a slot may land on either side of it. */
    if (UNLIKELY(now >= atomic_load_explicit(&tally->slot_end, memory_order_relaxed))) {
        ballast_tally_lock(tally, now);
        ballast_tally_unlock(tally);
    }
}

/* A pending try must be taken off the core that it was added to. */
static inline void ballast_tally_add(ballast_tally *tally, unsigned core, uint64_t change)
{
    atomic_fetch_add(&tally->shards[core & tally->shard_mask].word, change);
}

static inline void ballast_tally_hit(ballast_tally *tally, ballast_time now)
{
    ballast_tally_catch_up(tally, now);
    ballast_tally_add(tally, ballast_current_core(), TALLY_HIT);
}

#endif
