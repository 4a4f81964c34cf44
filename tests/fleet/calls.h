/* Guards and calls for the tests that need only one process. */
#ifndef BALLAST_TESTS_FLEET_CALLS_H
#define BALLAST_TESTS_FLEET_CALLS_H

#include "fleet/redis.h"
#include "support/fake_clock.h"
#include "support/suite.h"

static inline ballast_guard *guard_named(const char *name, const char *settings)
{
    ballast_policy policy = policy_from(settings);
    return must(ballast_guard_new(name, &policy, NULL));
}

/* A guard named "test" that is one of two on that store. */
static inline ballast_guard *guard_on(const char *url, const char *settings)
{
    ballast_guard *guard = guard_named("test", settings);
    join_store(guard, url, 2);
    return guard;
}

/* One with a limit of 100 a second, that reports its events. */
static inline ballast_guard *watched_guard(ballast_event_fn *on_event, void *user)
{
    ballast_policy policy = policy_from("rate_limit=100/s window=100ms");
    ballast_guard_options options;
    ballast_guard_options_init(&options);
    options.on_event = on_event;
    options.user = user;
    return must(ballast_guard_new_with("test", &policy, &options, NULL));
}

static inline void await_state(ballast_guard *guard, ballast_fleet_state state)
{
    AWAIT(status_of(guard).state == state);
}

static inline ballast_alert_rule alert_of(ballast_guard *guard)
{
    ballast_snapshot snapshot;
    ballast_guard_snapshot(guard, &snapshot);
    return snapshot.alert.rule;
}

static inline ballast_verdict succeed(ballast_attempt *attempt, void *user)
{
    (void)attempt, (void)user;
    return BALLAST_SUCCESS;
}

static inline bool call_passes(ballast_guard *guard)
{
    return ballast_guard_run(guard, succeed, NULL, NULL, NULL) == BALLAST_OK;
}

/* The guard must come to say that, without the tests' password, and go on with its own share. */
static inline void assert_complains(const char *url, ballast_fleet_problem problem,
                                    const char *complaint)
{
    ballast_guard *guard = guard_on(url, "rate_limit=100/s rate_max_wait=10s");
    ballast_fleet_status status = status_of(guard);
    for (ballast_time start = ballast_now();
         status.problem != problem || !strstr(status.message, complaint); status = status_of(guard))
        keep_waiting(start, status.message);
    ck_assert_int_eq(status.state, BALLAST_FLEET_ALONE);
    ck_assert_ptr_null(strstr(status.message, "s3cret"));
    ck_assert(call_passes(guard));
    ballast_guard_free(guard);
}

static inline unsigned count_passes(ballast_guard *guard, unsigned calls)
{
    unsigned passes = 0;
    while (calls-- > 0)
        passes += call_passes(guard);
    return passes;
}

#endif
