/* Making calls that end as a test wants, and reading the reports on them. */
#ifndef BALLAST_TESTS_REPORTS_H
#define BALLAST_TESTS_REPORTS_H

#include <ballast/ballast.h>

#include "support/fake_clock.h"
#include "support/process.h"
#include "support/suite.h"

typedef bool report_fn(ballast_guard *const *guards, size_t count,
                       const ballast_reload_status *reload, ballast_sink sink,
                       ballast_error *error);

/* The whole text, to be freed. */
char *report_of(report_fn *report, ballast_guard *const *guards, size_t count,
                const ballast_reload_status *reload);

/* The sum of the samples whose line starts with `prefix`. There must be one. */
double sum_of(const char *metrics, const char *prefix);

size_t occurrences(const char *whole, const char *part);

/*
 * One call, with a letter for each attempt: s for 200, t for 503, h for 429, r for 404 and c for a
 * bad certificate. The last letter repeats. On a fake clock each attempt takes 20 ms.
 */
void play(ballast_guard *guard, const char *letters, const ballast_call_options *options,
          fake_time *now);

/* A guard on that clock that writes its events to `log`. */
ballast_guard *logging_guard(const char *name, const char *settings, fake_time *now,
                             ballast_event_log *log);

/* Guards named by their index, and the call that frees them. */
ballast_guard **numbered_guards(size_t count);
void free_guards(ballast_guard **guards, size_t count);

#endif
