#include "common/histogram.h"

#include "core/base/arith.h"

enum {
    STEPS = 1 << HISTOGRAM_STEP_BITS
};

static size_t bucket_of(ballast_time duration)
{
    uint64_t microseconds = duration / BALLAST_MICROSECOND;
    unsigned shift = (unsigned)(63 - __builtin_clzll(microseconds | STEPS)) - HISTOGRAM_STEP_BITS;
    size_t bucket = (size_t)shift * STEPS + (size_t)(microseconds >> shift);
    return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}

static ballast_time middle_of(size_t bucket)
{
    size_t shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    uint64_t low = (uint64_t)(bucket - shift * STEPS) << shift;
    return (low + (UINT64_C(1) << shift) / 2) * BALLAST_MICROSECOND;
}

void histogram_add(histogram *counts, ballast_time duration)
{
    counts->least = counts->count++ ? time_min(counts->least, duration) : duration;
    counts->most = time_max(counts->most, duration);
    counts->total += (double)duration;
    counts->buckets[bucket_of(duration)]++;
}

ballast_time histogram_quantile(const histogram *counts, double share)
{
    size_t last = bucket_of(counts->most);
    uint64_t seen = 0;
    for (size_t bucket = bucket_of(counts->least); bucket < last; bucket++) {
        seen += counts->buckets[bucket];
        if ((double)seen >= share * (double)counts->count)
            return time_max(middle_of(bucket), counts->least);
    }
    return counts->most; /* exact, so that calls which all time out show their timeout */
}

ballast_time histogram_mean(const histogram *counts)
{
    return counts->count ? time_from_double(counts->total / (double)counts->count) : 0;
}

double histogram_share_over(const histogram *counts, ballast_time duration)
{
    uint64_t over = 0;
    for (size_t bucket = bucket_of(duration) + 1; bucket < HISTOGRAM_BUCKETS; bucket++)
        over += counts->buckets[bucket];
    return over ? (double)over / (double)counts->count : 0;
}
