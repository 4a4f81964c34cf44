#include "core/base/tally.h"

#include <stdlib.h>

#define HITS (TALLY_PENDING - 1)

bool ballast_tally_init(ballast_tally *tally, ballast_time length, unsigned shards)
{
    ballast_mutex_init(&tally->mutex);
    ballast_window_init(&tally->window, length);
    atomic_init(&tally->slot_end, 0);
    tally->shard_mask = shards - 1;
    tally->shards = aligned_alloc(CACHE_LINE, shards * sizeof *tally->shards);
    if (!tally->shards)
        return false;
    for (unsigned i = 0; i < shards; i++)
        atomic_init(&tally->shards[i].word, 0);
    return true;
}

void ballast_tally_destroy(ballast_tally *tally)
{
    free(tally->shards);
    ballast_mutex_destroy(&tally->mutex);
}

ballast_window *ballast_tally_lock(ballast_tally *tally, ballast_time now)
{
    ballast_mutex_lock(&tally->mutex);
    for (unsigned i = 0; i <= tally->shard_mask; i++) {
        uint64_t hits = atomic_load(&tally->shards[i].word) & HITS;
        atomic_fetch_sub(&tally->shards[i].word, hits);
        ballast_window_current(&tally->window)[0] += hits;
    }
    ballast_window_advance(&tally->window, now);
    return &tally->window;
}

void ballast_tally_unlock(ballast_tally *tally)
{
    atomic_store_explicit(&tally->slot_end, tally->window.slot_end, memory_order_relaxed);
    ballast_mutex_unlock(&tally->mutex);
}

uint64_t ballast_tally_pending(ballast_tally *tally)
{
    uint64_t pending = 0;
    for (unsigned i = 0; i <= tally->shard_mask; i++)
        pending += atomic_load(&tally->shards[i].word) / TALLY_PENDING;
    return pending;
}

void ballast_tally_forget_pending(ballast_tally *tally)
{
    for (unsigned i = 0; i <= tally->shard_mask; i++)
        atomic_fetch_and(&tally->shards[i].word, HITS);
}
