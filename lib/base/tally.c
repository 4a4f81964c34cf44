#include "base/tally.h"

#include <stdlib.h>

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
        atomic_init(&tally->shards[i].hits, 0);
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
    for (unsigned i = 0; i <= tally->shard_mask; i++)
        ballast_window_current(&tally->window)[0] += atomic_exchange(&tally->shards[i].hits, 0);
    ballast_window_advance(&tally->window, now);
    return &tally->window;
}

void ballast_tally_unlock(ballast_tally *tally)
{
    atomic_store_explicit(&tally->slot_end, tally->window.slot_end, memory_order_relaxed);
    ballast_mutex_unlock(&tally->mutex);
}
