#include "core/base/tally.h"

#include <stdlib.h>
#include <string.h>

#define HITS (TALLY_PENDING - 1)

static unsigned shard_count(const ballast_tally *tally)
{
    return tally->lanes.count + tally->shard_mask + 1;
}

bool ballast_tally_init(ballast_tally *tally, ballast_time length, unsigned shards, unsigned lanes)
{
    ballast_mutex_init(&tally->mutex);
    ballast_window_init(&tally->window, length);
    atomic_init(&tally->slot_end, 0);
    tally->shard_mask = shards - 1;
    tally->lanes = (ballast_lanes){.count = lanes};
    size_t size = shard_count(tally) * sizeof *tally->shards;
    tally->shards = aligned_alloc(CACHE_LINE, size);
    if (tally->shards)
        memset(tally->shards, 0, size);
    return tally->shards != NULL;
}

void ballast_tally_destroy(ballast_tally *tally)
{
    free(tally->shards);
    ballast_mutex_destroy(&tally->mutex);
}

ballast_window *ballast_tally_lock(ballast_tally *tally, ballast_time now)
{
    ballast_mutex_lock(&tally->mutex);
    for (unsigned i = 0; i < shard_count(tally); i++) {
        uint64_t hits = atomic_load(&tally->shards[i].word) & HITS;
        if (hits == 0)
            continue;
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

/*
 * A try that has ended had begun, so reading in this order never gives too few. Tries that came and
 * went between the two reads would give too many, so then it reads again.
 */
static uint64_t pending_in(ballast_tally_shard *lane)
{
    for (;;) {
        uint64_t word = atomic_load(&lane->word);
        uint64_t begun = atomic_load(&lane->begun);
        if (atomic_load(&lane->word) == word)
            return (begun + word) / TALLY_PENDING;
    }
}

uint64_t ballast_tally_pending_in_lanes(ballast_tally *tally)
{
    uint64_t pending = 0;
    for (unsigned i = 0; lane_is_taken(&tally->lanes, i); i++)
        pending += pending_in(&tally->shards[i]);
    return pending;
}

uint64_t ballast_tally_pending_on_cores(ballast_tally *tally)
{
    uint64_t pending = 0;
    for (unsigned i = tally->lanes.count; i < shard_count(tally); i++)
        pending += atomic_load(&tally->shards[i].word) / TALLY_PENDING;
    return pending;
}

void ballast_tally_forget_pending(ballast_tally *tally)
{
    for (unsigned i = 0; i < shard_count(tally); i++) {
        atomic_fetch_and(&tally->shards[i].word, HITS);
        atomic_store(&tally->shards[i].begun, 0);
    }
}
