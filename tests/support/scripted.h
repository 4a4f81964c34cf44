/* One guard on a fake clock, and a dependency that follows a script. Each test has its own. */
#ifndef BALLAST_TESTS_SCRIPTED_H
#define BALLAST_TESTS_SCRIPTED_H

#include <ballast/ballast.h>

#include "support/fake_clock.h"
#include "support/property.h"

extern fake_time now;
extern ballast_guard *guard;
extern ballast_call_options options; /* for every call made below */

extern struct scripted_dependency {
    ballast_time latency, retry_after; /* of each attempt */
    ballast_cause cause;
    ballast_attempt seen[8]; /* the first attempts of the latest call */
} dependency;

/* Makes the guard, from settings such as "max_retries=2 jitter=none". It is freed at exit. */
void given(const char *settings);

/* Updates the guard to the settings so far, followed by these. */
void update(const char *settings);

/*
 * Makes a call whose attempts go as `script` says, its last word repeating. A word is a verdict's
 * name, or "lost" for a transient failure that is not repeatable. Attempt n leaves the code 500 +
 * n.
 */
ballast_result run(const char *script);
void run_many(unsigned calls, const char *script);

/* The state machine, at the present time. wake() first moves the clock to the end of the wait. */
ballast_step begin(ballast_call *call);
ballast_step report(ballast_call *call, ballast_verdict verdict);
ballast_step wake(ballast_call *call);

ballast_snapshot snapshot(void);

/* The names of the events since this was last called, with a space between them. */
const char *take_events(void);
unsigned count_events(ballast_event_kind kind);
ballast_event last_event(ballast_event_kind kind);

#define assert_ends(result, reason_name, attempt_count)                    \
    do {                                                                   \
        ballast_result ended_ = (result);                                  \
        ck_assert_str_eq(ballast_reason_name(ended_.reason), reason_name); \
        ck_assert_uint_eq(ended_.attempts, attempt_count);                 \
    } while (0)

#define assert_breaker(name) \
    ck_assert_str_eq(ballast_breaker_state_name(snapshot().breaker.state), name)

#endif
