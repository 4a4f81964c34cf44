/* A clock that moves only when a test moves it, or a call sleeps on it. */
#ifndef BALLAST_TESTS_FAKE_CLOCK_H
#define BALLAST_TESTS_FAKE_CLOCK_H

#include <ballast/guard.h>
#include <stdatomic.h>

typedef _Atomic ballast_time fake_time;

/* Options for a seeded guard that tells the time from `now`. */
ballast_guard_options fake_clock_options(fake_time *now);

/* The defaults, changed by `settings`, such as "max_retries=2 jitter=none". */
ballast_policy policy_from(const char *settings);

/* A guard named "test" with those settings, on that clock. */
ballast_guard *fake_clock_guard(fake_time *now, const char *settings);

#endif
