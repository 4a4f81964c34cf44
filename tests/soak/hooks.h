/* The soak's client hooks and observer. Each stamps requests, and counts what it has yet to end. */
#ifndef BALLAST_TESTS_SOAK_HOOKS_H
#define BALLAST_TESTS_SOAK_HOOKS_H

#include <ballast/http.h>
#include <stdatomic.h>

typedef struct soak_hooks {
    _Atomic int64_t open_calls, open_attempts, unreleased;
    _Atomic uint64_t calls_heard;
} soak_hooks;

/* A call's `trace` must be its stamp. */
void hooks_observe(soak_hooks *hooks, ballast_guard *guard);

/* Gives the client new defaults, in place of those that calls in flight are using. */
void hooks_replace(soak_hooks *hooks, ballast_http *client);

#endif
