/*
 * Latency histograms. Threads drop durations into an inbox with no lock; now and then one of them
 * empties it into the histogram under the metrics' lock.
 *
 * A bin is a duration's first two decimal digits, coarser from 30 up, so that it is never over 10%
 * wide and every round bound is exactly the edge of one.
 */
#ifndef BALLAST_CORE_METRICS_LATENCY_H
#define BALLAST_CORE_METRICS_LATENCY_H

#include <ballast/metrics.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "core/base/arith.h"
#include "core/base/lanes.h"
#include "core/base/platform.h"

enum {
    LATENCY_BINS_PER_DECADE = 40,
    LATENCY_DECADES = 10,                                         /* 1 us to 10,000 s */
    LATENCY_BINS = 1 + LATENCY_DECADES * LATENCY_BINS_PER_DECADE, /* bin 0 is up to 1 us */
    LATENCY_GROUP = 16,                                           /* bins to a bit of `used` */
};

typedef struct ballast_inbox {
    alignas(CACHE_LINE) _Atomic ballast_time total;
    _Atomic uint64_t
        instant;           /* bin 0: its count, above 32 bits of nanoseconds not yet in `total` */
    _Atomic uint32_t used; /* which groups of bins may hold something */
    _Atomic uint32_t bins[LATENCY_BINS];
} ballast_inbox;

/* The part of an inbox that is small enough to have in each lane. Its counts only grow. */
typedef struct latency_lane {
    alignas(CACHE_LINE) _Atomic ballast_time total;
    _Atomic uint64_t instants; /* bin 0 */
    uint64_t total_drained, instants_drained;
} latency_lane;

typedef struct ballast_histogram {
    double total_seconds;
    uint64_t buckets[BALLAST_LATENCY_BUCKETS + 1]; /* each counts its own range only */
    float recent[2][LATENCY_BINS]; /* this window and the last; a float cannot overflow */
} ballast_histogram;

/* Empties `inbox` into one histogram, or two if `also` is not NULL. Returns how many it held. */
uint64_t ballast_inbox_drain(ballast_inbox *inbox, ballast_histogram *into,
                             ballast_histogram *also);

/* The same for a lane. It returns the count of bin 0, as the other bins are in an inbox. */
uint64_t ballast_lane_drain(latency_lane *lane, ballast_histogram *into, ballast_histogram *also);

void ballast_histogram_add(ballast_histogram *histogram, unsigned bin, uint64_t count);

/* Starts a new window for percentiles, and forgets the one before last. */
void ballast_histogram_rotate(ballast_histogram *histogram);

void ballast_histogram_read(const ballast_histogram *histogram, ballast_latency *latency);

/* Moves the nanoseconds in `instant` to `total`, long before they could run into its count. */
void ballast_inbox_spill(ballast_inbox *inbox);

/* For a duration over 1 us. */
static inline unsigned latency_bin(ballast_time duration)
{
    uint64_t digits = (duration - 1) / 100; /* a bin includes its upper edge, as `le` does */
    unsigned first = 1;
    for (; digits >= 100; digits /= 10)
        first += LATENCY_BINS_PER_DECADE;
    if (first >= LATENCY_BINS)
        return LATENCY_BINS - 1;
    unsigned lead = (unsigned)digits;
    if (lead < 30)
        return first + lead - 10;
    return first + (lead < 50 ? 20 + (lead - 30) / 2 : 30 + (lead - 50) / 5);
}

/* Counts a duration over 1 us, and leaves the total to the caller. */
static inline void inbox_count(ballast_inbox *inbox, ballast_time duration)
{
    unsigned bin = latency_bin(duration);
    uint32_t group = UINT32_C(1) << bin / LATENCY_GROUP;
    /* In this order, and the drain in the other, so that a count is never left unmarked. */
    atomic_fetch_add(&inbox->bins[bin], 1);
    if (UNLIKELY(!(atomic_load(&inbox->used) & group)))
        atomic_fetch_or(&inbox->used, group);
}

static inline void ballast_inbox_add(ballast_inbox *inbox, ballast_time duration)
{
    /* One atomic step and not two, for the only calls that are short enough to notice. */
    if (duration <= BALLAST_MICROSECOND) {
        if (UNLIKELY(atomic_fetch_add(&inbox->instant, UINT64_C(1) << 32 | duration) >> 31 & 1))
            ballast_inbox_spill(inbox);
        return;
    }
    atomic_fetch_add_explicit(&inbox->total, duration, memory_order_relaxed);
    inbox_count(inbox, duration);
}

#endif
