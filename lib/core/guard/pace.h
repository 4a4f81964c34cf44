/* How long the dependency normally needs, from a sample of its latest successes. */
#ifndef BALLAST_CORE_GUARD_PACE_H
#define BALLAST_CORE_GUARD_PACE_H

#include <ballast/base.h>
#include <stdatomic.h>

enum {
    PACE_SAMPLES = 64
};

/* All zeros is a valid start. It has no lock: a race can only swap one sample for another. */
typedef struct ballast_pace {
    _Atomic ballast_time next_sample;
    _Atomic uint64_t taken;
    _Atomic ballast_time samples[PACE_SAMPLES];
} ballast_pace;

/* Most successes are not sampled, so that busy threads only read. */
static inline bool pace_wants_sample(ballast_pace *pace, ballast_time now)
{
    return now >= atomic_load_explicit(&pace->next_sample, memory_order_relaxed);
}

void ballast_pace_sample(ballast_pace *pace, ballast_time duration, ballast_time now);

/* Whether a healthy dependency would have answered within `allowed`. */
bool ballast_pace_fits(ballast_pace *pace, ballast_time allowed, ballast_time now);

#endif
