#include "core/metrics/latency.h"

#include <string.h>

ballast_time ballast_latency_bound(size_t bucket)
{
    static const uint32_t microseconds[BALLAST_LATENCY_BUCKETS] = {
        250,    500,    1000,    2500,    5000,    10000,    25000,    50000,    100000,
        250000, 500000, 1000000, 2500000, 5000000, 10000000, 30000000, 60000000, 300000000,
    };
    return bucket < COUNT_OF(microseconds) ? microseconds[bucket] * BALLAST_MICROSECOND
                                           : BALLAST_OFF;
}

static ballast_time upper_edge(unsigned bin)
{
    if (bin == 0)
        return BALLAST_MICROSECOND;
    unsigned step = (bin - 1) % LATENCY_BINS_PER_DECADE + 1;
    ballast_time edge = 10 + step;
    if (step > 20)
        edge = step <= 30 ? 30 + (step - 20) * 2 : 50 + (step - 30) * 5;
    for (unsigned decade = (bin - 1) / LATENCY_BINS_PER_DECADE; decade > 0; decade--)
        edge *= 10;
    return edge * 100;
}

void ballast_inbox_spill(ballast_inbox *inbox)
{
    uint32_t spilt = (uint32_t)atomic_fetch_and(&inbox->instant, ~(uint64_t)UINT32_MAX);
    atomic_fetch_add(&inbox->total, spilt);
}

void ballast_histogram_add(ballast_histogram *histogram, unsigned bin, uint64_t count)
{
    ballast_time edge = upper_edge(bin);
    size_t bucket = 0;
    while (edge > ballast_latency_bound(bucket))
        bucket++;
    histogram->buckets[bucket] += count;
    histogram->recent[0][bin] += (float)count;
}

uint64_t ballast_inbox_drain(ballast_inbox *inbox, ballast_histogram *into, ballast_histogram *also)
{
    if (atomic_load(&inbox->used) == 0 && atomic_load(&inbox->instant) == 0 &&
        atomic_load(&inbox->total) == 0)
        return 0;
    uint64_t instant = atomic_exchange(&inbox->instant, 0);
    uint64_t drained = instant >> 32;
    ballast_histogram_add(into, 0, drained);
    if (also)
        ballast_histogram_add(also, 0, drained);
    for (uint32_t used = atomic_exchange(&inbox->used, 0); used; used &= used - 1) {
        unsigned first = (unsigned)__builtin_ctz(used) * LATENCY_GROUP;
        for (unsigned bin = first; bin < first + LATENCY_GROUP && bin < LATENCY_BINS; bin++) {
            if (atomic_load(&inbox->bins[bin]) == 0)
                continue;
            uint32_t count = atomic_exchange(&inbox->bins[bin], 0);
            drained += count;
            ballast_histogram_add(into, bin, count);
            if (also)
                ballast_histogram_add(also, bin, count);
        }
    }
    double seconds = (double)(atomic_exchange(&inbox->total, 0) + (uint32_t)instant) / 1e9;
    into->total_seconds += seconds;
    if (also)
        also->total_seconds += seconds;
    return drained;
}

static uint64_t growth(_Atomic uint64_t *counter, uint64_t *drained)
{
    uint64_t before = *drained;
    *drained = atomic_load(counter);
    return *drained - before;
}

uint64_t ballast_lane_drain(latency_lane *lane, ballast_histogram *into, ballast_histogram *also)
{
    uint64_t instants = growth(&lane->instants, &lane->instants_drained);
    double seconds = (double)growth(&lane->total, &lane->total_drained) / 1e9;
    ballast_histogram_add(into, 0, instants);
    ballast_histogram_add(also, 0, instants);
    into->total_seconds += seconds;
    also->total_seconds += seconds;
    return instants;
}

void ballast_histogram_rotate(ballast_histogram *histogram)
{
    memcpy(histogram->recent[1], histogram->recent[0], sizeof histogram->recent[0]);
    memset(histogram->recent[0], 0, sizeof histogram->recent[0]);
}

/* The harmonic mean of a bin's edges is off by the same share from both: under 4.8%. */
static ballast_time middle(unsigned bin)
{
    double high = (double)upper_edge(bin);
    double low = bin > 0 ? (double)upper_edge(bin - 1) : high;
    return time_from_double(2 * low * high / (low + high));
}

static double recent_count(const ballast_histogram *histogram, unsigned bin)
{
    return (double)histogram->recent[0][bin] + (double)histogram->recent[1][bin];
}

static ballast_time percentile(const ballast_histogram *histogram, double total, unsigned per_mille)
{
    double seen = 0;
    for (unsigned bin = 0; bin < LATENCY_BINS && total > 0; bin++) {
        seen += recent_count(histogram, bin);
        if (seen * 1000 >= total * per_mille)
            return middle(bin);
    }
    return 0;
}

void ballast_histogram_read(const ballast_histogram *histogram, ballast_latency *latency)
{
    *latency = (ballast_latency){.total_seconds = histogram->total_seconds};
    for (size_t i = 0; i < BALLAST_LATENCY_BUCKETS; i++)
        latency->buckets[i] = latency->count += histogram->buckets[i];
    latency->count += histogram->buckets[BALLAST_LATENCY_BUCKETS];

    double total = 0;
    for (unsigned bin = 0; bin < LATENCY_BINS; bin++)
        total += recent_count(histogram, bin);
    latency->p50 = percentile(histogram, total, 500);
    latency->p99 = percentile(histogram, total, 990);
    latency->p999 = percentile(histogram, total, 999);
}
