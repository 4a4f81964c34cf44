/* Makes the calls of one `ballast fetch`, and prints them in the order that they began. */
#ifndef BALLAST_COMMAND_FETCH_CALLS_H
#define BALLAST_COMMAND_FETCH_CALLS_H

#include <ballast/http_loop.h>
#include <signal.h>

#include "fetch/options.h"
#include "fetch/output.h"
#include "fetch/progress.h"

typedef struct fetch_calls {
    const fetch_options *options;
    const cli_arguments *arguments;
    ballast_http *client;
    ballast_http_request request;
    ballast_time timeout_in_memory; /* for each call that is not a download */
    fetch_output output;
    fetch_progress progress;
    const volatile sig_atomic_t *interrupted;

    ballast_http_loop *loop;
    uint64_t planned, started, in_flight;
    ballast_time next_start;
    struct fetch_call *first, **end; /* started and not yet printed */
    size_t held;                     /* bytes of their bodies */
    uint64_t outcomes[BALLAST_FAILED + 1];
    bool misused, troubled;
} fetch_calls;

/* The number of the call that is an event's `trace`, or 0. */
uint64_t fetch_call_number(const void *trace);

/* Stops early once `interrupt` is readable, which it is with `interrupted`. Returns the exit
 * status. */
int fetch_calls_run(fetch_calls *calls, int interrupt);

#endif
