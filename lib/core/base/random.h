/* Random numbers for jitter, safe to share between threads. Not for secrets. */
#ifndef BALLAST_CORE_BASE_RANDOM_H
#define BALLAST_CORE_BASE_RANDOM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct ballast_random {
    _Atomic uint64_t counter;
    atomic_uint forks; /* the fork count when it was last seeded */
    bool seeded;
} ballast_random;

/* `seed` may be BALLAST_UNSEEDED. */
void ballast_random_init(ballast_random *random, uint64_t seed);

/* Uniform in [0, 1). */
double ballast_random_unit(ballast_random *random);

#endif
