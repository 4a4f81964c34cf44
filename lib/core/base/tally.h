/*
 * A window that threads share. Column 0, for the usual good case, is counted per core with no
 * lock; the rarer columns are counted, and everything is read, under the lock.
 */
#ifndef BALLAST_CORE_BASE_TALLY_H
#define BALLAST_CORE_BASE_TALLY_H

#include <stdalign.h>

#include "core/base/arith.h"
#include "core/base/lanes.h"
#include "core/base/mutex.h"
#include "core/base/platform.h"
#include "core/base/window.h"

/* A shard's word holds the hits not yet filed and, above them, the tries that may become one. */
#define TALLY_HIT UINT64_C(1)
#define TALLY_PENDING (UINT64_C(1) << 36)

typedef struct ballast_tally_shard {
    alignas(CACHE_LINE) _Atomic uint64_t word;
    _Atomic uint64_t begun; /* a lane's tries, which `word` then counts down as they end */
} ballast_tally_shard;

typedef struct ballast_tally {
    _Atomic ballast_time slot_end; /* mirrors the window's */
    ballast_tally_shard *shards;   /* one for each lane, and then those of the cores */
    unsigned shard_mask;
    ballast_lanes lanes;

    ballast_mutex mutex;
    ballast_window window;
} ballast_tally;

/* False when out of memory; it must be destroyed even then. */
bool ballast_tally_init(ballast_tally *tally, ballast_time length, unsigned shards, unsigned lanes);
void ballast_tally_destroy(ballast_tally *tally);

/* The window, up to date at `now`. */
ballast_window *ballast_tally_lock(ballast_tally *tally, ballast_time now);
void ballast_tally_unlock(ballast_tally *tally);

uint64_t ballast_tally_pending_in_lanes(ballast_tally *tally);
uint64_t ballast_tally_pending_on_cores(ballast_tally *tally);

/* No try may begin meanwhile. */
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

static inline unsigned tally_shard_of_core(const ballast_tally *tally)
{
    return tally->lanes.count + (ballast_current_core() & tally->shard_mask);
}

/* Adds a pending try, and says to which shard. True if that is a lane. */
static inline bool ballast_tally_begin(ballast_tally *tally, unsigned *shard)
{
    if (LIKELY(lanes_find_own(&tally->lanes, shard))) {
        lane_add(&tally->shards[*shard].begun, TALLY_PENDING);
        return true;
    }
    *shard = tally_shard_of_core(tally);
    atomic_fetch_add(&tally->shards[*shard].word, TALLY_PENDING);
    return false;
}

/* From any thread. One atomic step both ends the try and counts its hit. */
static inline void ballast_tally_end(ballast_tally *tally, unsigned shard, bool hit,
                                     ballast_time now)
{
    ballast_tally_catch_up(tally, now);
    atomic_fetch_add(&tally->shards[shard].word, (hit ? TALLY_HIT : 0) - TALLY_PENDING);
}

static inline void ballast_tally_hit(ballast_tally *tally, ballast_time now)
{
    ballast_tally_catch_up(tally, now);
    atomic_fetch_add(&tally->shards[tally_shard_of_core(tally)].word, TALLY_HIT);
}

#endif
