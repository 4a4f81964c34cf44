/* How long the dependency normally needs, from a sample of its latest successes. */
#ifndef BALLAST_CORE_GUARD_BASELINE_H
#define BALLAST_CORE_GUARD_BASELINE_H

#include <ballast/base.h>
#include <stdatomic.h>

enum {
    BASELINE_SAMPLES = 64
};

/* All zeros is a valid start. It has no lock: a race can at worst misjudge one timeout. */
typedef struct ballast_baseline {
    _Atomic ballast_time next_sample;
    _Atomic ballast_time timeouts_since; /* the first since the latest sample, or 0 */
    _Atomic uint64_t taken;
    _Atomic ballast_time samples[BASELINE_SAMPLES];
} ballast_baseline;

/* Most successes are not sampled, so that busy threads only read. */
static inline bool baseline_wants_sample(ballast_baseline *baseline, ballast_time now)
{
    return now >= atomic_load_explicit(&baseline->next_sample, memory_order_relaxed);
}

void ballast_baseline_sample(ballast_baseline *baseline, ballast_time duration, ballast_time now);

/* Call it for a timeout: whether a healthy dependency would have answered within `allowed`. */
bool ballast_baseline_fits(ballast_baseline *baseline, ballast_time allowed, ballast_time now);

#endif
