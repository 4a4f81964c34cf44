/* SipHash-1-3 (Aumasson and Bernstein). Without the key, nobody can choose input that collides. */
#ifndef BALLAST_CORE_BASE_SIPHASH_H
#define BALLAST_CORE_BASE_SIPHASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct siphash_key {
    uint64_t low, high;
} siphash_key;

uint64_t ballast_siphash(siphash_key key, const void *bytes, size_t size);

#endif
