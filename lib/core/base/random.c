#include "core/base/random.h"

#include <ballast/base.h>

#include "core/base/mutex.h"
#include "core/base/platform.h"

void ballast_random_init(ballast_random *random, uint64_t seed)
{
    random->seeded = seed != BALLAST_UNSEEDED;
    atomic_init(&random->counter, random->seeded ? seed : ballast_entropy());
    atomic_init(&random->forks, ballast_fork_count());
}

/* Otherwise forked workers would all retry at the same instants. */
static void reseed_after_fork(ballast_random *random)
{
    unsigned forks = ballast_fork_count();
    if (atomic_load(&random->forks) != forks) {
        atomic_store(&random->counter, ballast_entropy());
        atomic_store(&random->forks, forks);
    }
}

/* SplitMix64 (Steele, Lea and Flood): its state is a counter, so one atomic add advances it. */
double ballast_random_unit(ballast_random *random)
{
    if (!random->seeded)
        reseed_after_fork(random);
    const uint64_t step = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t bits = atomic_fetch_add(&random->counter, step) + step;
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}
