/* A registry on a file in the scratch folder, and a record of what it tells. */
#ifndef BALLAST_TESTS_CONFIG_LIVE_H
#define BALLAST_TESTS_CONFIG_LIVE_H

#include <ballast/registry.h>

#include "config/loading.h"
#include "support/fake_clock.h"
#include "support/process.h"

typedef struct live {
    ballast_registry *registry;
    const char *path;
    fake_time now;
    bool real_clock;
    ballast_event_fn *on_event; /* gets this struct as `user`; may be NULL */

    /* `problems` and `problem` are written before these count. */
    atomic_int applied, failed;
    told problems;
    char problem[512];
} live;

/* `it` starts zeroed, but for `real_clock`, `on_event`, and a `path` if it is already written. */
void live_open(live *it, const char *settings);

/* Replaces the file in one step. */
void live_write(live *it, const char *settings);

/* Writes the file, and insists that a reload applies it. */
void live_change(live *it, const char *settings);

ballast_guard *live_guard(live *it, const char *name);

/* One call, whose every attempt ends in `verdict`. */
ballast_result call_ending_in(ballast_guard *guard, ballast_verdict verdict);

ballast_policy policy_of(ballast_guard *guard);
ballast_snapshot snapshot_of(ballast_guard *guard);

/* Settings under which one failed call opens the breaker for a long time. */
#define BRITTLE \
    "  max_retries: 0\n  breaker_failures: 1\n  breaker_silence: 0s\n  breaker_open: 1h\n"

#endif
