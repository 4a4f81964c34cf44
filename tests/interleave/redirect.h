/*
 * Forced into the top of the library's own sources, so that each atomic operation is a point where
 * the explorer may switch threads. They all run on one real thread, so plain access will do.
 */
#ifndef BALLAST_TESTS_INTERLEAVE_REDIRECT_H
#define BALLAST_TESTS_INTERLEAVE_REDIRECT_H

#include <stdatomic.h>

#include "interleave/explore.h"

#define pthread_self explore_self

#undef atomic_load
#undef atomic_load_explicit
#undef atomic_store
#undef atomic_store_explicit
#undef atomic_exchange
#undef atomic_fetch_add
#undef atomic_fetch_sub
#undef atomic_fetch_and
#undef atomic_compare_exchange_strong
#undef atomic_compare_exchange_weak

#ifdef __clang__
#define EXCHANGE(place, value) __c11_atomic_exchange(place, value, __ATOMIC_RELAXED)
#else
#define EXCHANGE(place, value) __atomic_exchange_n(place, value, __ATOMIC_RELAXED)
#endif

#define atomic_load(place) (explore_access((const void *)(place), sizeof *(place)), *(place))
#define atomic_load_explicit(place, order) atomic_load(place)
#define atomic_store(place, value) (explore_access(NULL, 0), (void)(*(place) = (value)))
#define atomic_store_explicit(place, value, order) atomic_store(place, value)
#define atomic_exchange(place, value) \
    (explore_access((const void *)(place), sizeof *(place)), EXCHANGE(place, value))
#define atomic_fetch_add(place, more) (explore_access(NULL, 0), (void)(*(place) += (more)))
#define atomic_fetch_sub(place, less) (explore_access(NULL, 0), (void)(*(place) -= (less)))
#define atomic_fetch_and(place, bits) (explore_access(NULL, 0), (void)(*(place) &= (bits)))
#define atomic_compare_exchange_strong explore_swap
#define atomic_compare_exchange_weak explore_swap

/* The rest would run unseen, so using one must not compile until it is redirected too. */
#undef atomic_exchange_explicit
#undef atomic_fetch_add_explicit
#undef atomic_fetch_sub_explicit
#undef atomic_fetch_or
#undef atomic_fetch_or_explicit
#undef atomic_compare_exchange_strong_explicit
#undef atomic_compare_exchange_weak_explicit

#endif
