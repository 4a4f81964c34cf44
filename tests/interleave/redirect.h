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
#undef atomic_fetch_add_explicit
#undef atomic_fetch_sub
#undef atomic_fetch_and
#undef atomic_fetch_or
#undef atomic_compare_exchange_strong
#undef atomic_compare_exchange_weak

#ifdef __clang__
#define CHANGE(how, place, value) __c11_atomic_##how(place, value, __ATOMIC_RELAXED)
#define EXCHANGE(place, value) CHANGE(exchange, place, value)
#else
#define EXCHANGE(place, value) __atomic_exchange_n(place, value, __ATOMIC_RELAXED)
#define CHANGE(how, place, value) __atomic_##how(place, value, __ATOMIC_RELAXED)
#endif
#define READING(place) explore_access((const void *)(place), sizeof *(place))

#define atomic_load(place) (READING(place), *(place))
#define atomic_load_explicit(place, order) atomic_load(place)
#define atomic_store(place, value) (explore_access(NULL, 0), (void)(*(place) = (value)))
#define atomic_store_explicit(place, value, order) atomic_store(place, value)
#define atomic_exchange(place, value) (READING(place), EXCHANGE(place, value))

/* Most code ignores what these return, and then paths that differ only in that can merge. */
#ifdef USES_WHAT_IT_FETCHES
#define FETCH(how, place, value) (READING(place), CHANGE(how, place, value))
#else
#define FETCH(how, place, value) (explore_access(NULL, 0), (void)CHANGE(how, place, value))
#endif
#define atomic_fetch_add(place, more) FETCH(fetch_add, place, more)
#define atomic_fetch_add_explicit(place, more, order) atomic_fetch_add(place, more)
#define atomic_fetch_sub(place, less) FETCH(fetch_sub, place, less)
#define atomic_fetch_and(place, bits) FETCH(fetch_and, place, bits)
#define atomic_fetch_or(place, bits) FETCH(fetch_or, place, bits)
#define atomic_compare_exchange_strong explore_swap
#define atomic_compare_exchange_weak explore_swap

/* The rest would run unseen, so using one must not compile until it is redirected too. */
#undef atomic_exchange_explicit
#undef atomic_fetch_sub_explicit
#undef atomic_fetch_or_explicit
#undef atomic_compare_exchange_strong_explicit
#undef atomic_compare_exchange_weak_explicit

#endif
