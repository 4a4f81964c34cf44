/*
 * Standard output. Its reader may stop for any time, as a pager does, and a write that waited for
 * it would use up the time of the calls in flight. So only with none in flight does a write wait.
 */
#ifndef BALLAST_COMMAND_FETCH_OUTPUT_H
#define BALLAST_COMMAND_FETCH_OUTPUT_H

#include <ballast/report.h>

#include "http/message/bytes.h"

typedef struct fetch_output {
    const uint64_t *in_flight;
    bool has_reader; /* it is a pipe, a socket or a terminal */
    http_bytes kept;
    size_t written; /* of `kept` */
    int stalled;    /* the descriptor that had no room, or -1 */
    int problem;    /* the errno of the first write that failed */
} fetch_output;

void output_open(fetch_output *output, const uint64_t *in_flight);

/* If a write has failed, it leaves the reason in errno. */
void output_close(fetch_output *output);

/* Call output_catch_up() before the next call starts. */
void output_write(fetch_output *output, const void *bytes, size_t size);
ballast_sink output_sink(fetch_output *output);

/* Writes what it has kept. False if it has stalled. */
bool output_catch_up(fetch_output *output);

/* Whether a few lines may be written to `descriptor` now. If not, it has stalled. */
bool output_has_room(fetch_output *output, int descriptor);

#endif
