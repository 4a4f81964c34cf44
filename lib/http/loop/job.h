/* One call in a loop. */
#ifndef BALLAST_HTTP_LOOP_JOB_H
#define BALLAST_HTTP_LOOP_JOB_H

#include <ballast/call.h>
#include <ballast/http_loop.h>
#include <sys/queue.h>

#include "core/base/heap.h"
#include "http/call/call.h"

typedef struct loop_job {
    http_call call; /* first, so that a call leads to its job; the job retains its client */
    ballast_call chain;
    struct http_race *race; /* NULL between attempts */
    heap_node timer;
    ballast_cancel_watcher by_shutdown;

    ballast_http_loop *loop;
    ballast_http_done_fn *done;
    unsigned forks;
    bool begun;

    /* Under the mailbox's lock. */
    uint8_t news; /* it is in the queue while it has any */
    ballast_http_id id;
    TAILQ_ENTRY(loop_job) in_queue;

    ballast_http_request request;       /* what it points to follows the job */
    ballast_cancel_watcher by_caller[]; /* one, if the request has a `cancel` */
} loop_job;

/* Copies `request` and retains `client`. NULL when out of memory. */
loop_job *ballast_job_new(ballast_http *client, const ballast_http_request *request);
void ballast_job_free(loop_job *job);

#endif
