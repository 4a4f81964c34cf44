/* Makes the calls of one `ballast fetch`, and prints them in the order that they began. */
#ifndef BALLAST_COMMAND_FETCH_CALLS_H
#define BALLAST_COMMAND_FETCH_CALLS_H

#include <ballast/http_loop.h>

#include "fetch/options.h"
#include "fetch/progress.h"

typedef struct fetch_calls {
    const fetch_options *options;
    const cli_arguments *arguments;
    ballast_http_request request;
    ballast_time timeout_in_memory; /* for each call that is not a download */
    fetch_progress progress;

    ballast_http_loop *loop;
    uint64_t planned, started, in_flight;
    ballast_time next_start;
    struct fetch_call *first, **end; /* started and not yet printed */
    size_t held;                     /* bytes of their bodies */
    uint64_t outcomes[BALLAST_FAILED + 1];
    bool misused, troubled;
} fetch_calls;

/* The label for a call's event, whose `trace` is the call. */
const char *fetch_call_label(const void *trace);

/* Stops early once `interrupt` is readable. Returns the exit status. */
int fetch_calls_run(fetch_calls *calls, ballast_http *client, int interrupt);

#endif
