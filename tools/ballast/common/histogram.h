/* Durations counted in buckets, each under 1% wide. Zero it to begin. */
#ifndef BALLAST_COMMAND_COMMON_HISTOGRAM_H
#define BALLAST_COMMAND_COMMON_HISTOGRAM_H

#include <ballast/base.h>

enum {
    HISTOGRAM_STEP_BITS = 7,
    HISTOGRAM_BUCKETS = 35 << HISTOGRAM_STEP_BITS, /* microseconds, up to 25 days */
};

typedef struct histogram {
    uint64_t count;
    double total;
    ballast_time least, most;
    uint32_t buckets[HISTOGRAM_BUCKETS];
} histogram;

void histogram_add(histogram *counts, ballast_time duration);

/* These are 0 for an empty histogram. */
ballast_time histogram_quantile(const histogram *counts, double share);
ballast_time histogram_mean(const histogram *counts);
double histogram_share_over(const histogram *counts, ballast_time duration);

#endif
