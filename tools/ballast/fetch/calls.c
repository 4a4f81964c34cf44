#include "fetch/calls.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fetch/print.h"
#include "http/curl/wait.h"

/* While one slow call keeps this much from being printed, no more are started. */
enum {
    MOST_HELD = 64 << 20,
    RESPONSE_OVERHEAD = 1024
};

typedef struct fetch_call {
    fetch_calls *all;
    const char *file;
    ballast_time began;
    const ballast_http_response *response; /* once it has ended */
    struct fetch_call *next;
    uint64_t number; /* 0 if it is the only one */
} fetch_call;

uint64_t fetch_call_number(const void *trace)
{
    return trace ? ((const fetch_call *)trace)->number : 0;
}

static size_t weight(const ballast_http_response *response)
{
    return response->reply.body_size + RESPONSE_OVERHEAD;
}

/* The first call, once it has ended and nothing that it prints would have to wait. */
static fetch_call *next_to_print(fetch_calls *calls)
{
    fetch_call *call = calls->first;
    if (!output_catch_up(&calls->output) || !call || !call->response)
        return NULL;
    bool has_remark = call->file || call->response->result.outcome != BALLAST_OK;
    return !has_remark || output_has_room(&calls->output, STDERR_FILENO) ? call : NULL;
}

static void print_ended(fetch_calls *calls)
{
    for (fetch_call *call; (call = next_to_print(calls)); free(call)) {
        const ballast_http_response *response = call->response;
        progress_clear(&calls->progress);
        calls->troubled |=
            !print_call(&calls->output, response, call->number, call->file, calls->arguments->json);
        bool answered = call->file && response->result.outcome == BALLAST_OK;
        if (answered && response->reply.status / 100 != 2)
            cli_complain("%s is left as it was: got status %d", call->file, response->reply.status);
        else if (answered && calls->progress.on_terminal)
            fprintf(stderr, "%s: %s in %s\n", call->file,
                    rough_size((double)response->streamed).text,
                    rough_duration(response->result.elapsed).text);
        calls->held -= weight(response);
        ballast_http_response_free(response);
        calls->first = call->next;
    }
    if (!calls->first)
        calls->end = &calls->first;
}

static void start_due(fetch_calls *calls);

/* The next call starts from here, since from outside the loop it would have to wake the loop. */
static void ended(const ballast_http_response *response, void *user)
{
    fetch_call *call = user;
    fetch_calls *calls = call->all;
    call->response = response;
    calls->in_flight--;
    calls->held += weight(response);
    calls->outcomes[response->result.outcome]++;
    calls->misused |= response->result.cause == BALLAST_CAUSE_INVALID;
    print_ended(calls);
    start_due(calls);
}

static void moved(uint64_t done, uint64_t total, void *user)
{
    fetch_call *call = user;
    if (call == call->all->first) /* there is room for one bar */
        progress_bar(&call->all->progress, done, total, call->began);
}

static void start(fetch_calls *calls, ballast_time now)
{
    const cli_arguments *arguments = calls->arguments;
    const fetch_list *outputs = &calls->options->outputs;
    size_t which = arguments->operand_count ? calls->started % arguments->operand_count : 0;
    fetch_call *call = cli_must(calloc(1, sizeof *call));
    call->all = calls;
    call->began = now;
    if (which < outputs->count && strcmp(outputs->items[which], "-") != 0)
        call->file = outputs->items[which];
    call->number = calls->planned > 1 ? calls->started + 1 : 0;

    ballast_http_request request = calls->request;
    request.url = arguments->operand_count ? arguments->operands[which] : "";
    request.download = call->file;
    if (!call->file)
        request.deadline = time_add(now, calls->timeout_in_memory);
    request.hooks.progress = moved;
    request.user = request.trace = call;
    cli_must(ballast_http_start(calls->loop, calls->client, &request, ended, NULL) ? call : NULL);

    *calls->end = call;
    calls->end = &call->next;
    calls->started++;
    calls->in_flight++;
    calls->next_start = now + calls->options->interval;
}

static bool has_more(const fetch_calls *calls)
{
    return calls->started < calls->planned && !calls->misused && !*calls->interrupted &&
           !ferror(stdout);
}

static bool has_room(const fetch_calls *calls)
{
    return has_more(calls) && calls->in_flight < time_max(calls->options->parallel, 1) &&
           calls->held < MOST_HELD && calls->output.stalled < 0;
}

static void start_due(fetch_calls *calls)
{
    for (ballast_time now = ballast_now(); has_room(calls) && now >= calls->next_start;)
        start(calls, now);
}

/* False if it was interrupted. */
static bool wait_for_work(fetch_calls *calls, int interrupt)
{
    int timeout = ballast_http_loop_timeout(calls->loop);
    if (has_room(calls)) {
        int to_start = milliseconds_until(calls->next_start, ballast_now());
        timeout = timeout < 0 || to_start < timeout ? to_start : timeout;
    }
    if (timeout == 0)
        return !*calls->interrupted;
    fflush(stdout);
    struct pollfd watched[] = {{interrupt, POLLIN, 0},
                               {ballast_http_loop_descriptor(calls->loop), POLLIN, 0},
                               {calls->output.stalled, POLLOUT, 0}};
    poll(watched, COUNT_OF(watched), timeout);
    return !watched[0].revents;
}

static int sum_up(const fetch_calls *calls)
{
    const uint64_t *outcomes = calls->outcomes;
    if (calls->progress.on_terminal && calls->started > 1) {
        fflush(stdout);
        fprintf(stderr,
                "%" PRIu64 " calls: %" PRIu64 " ok, %" PRIu64 " degraded, %" PRIu64 " failed\n",
                calls->started, outcomes[BALLAST_OK], outcomes[BALLAST_DEGRADED],
                outcomes[BALLAST_FAILED]);
    }
    if (calls->misused)
        return EXIT_USAGE;
    if (outcomes[BALLAST_FAILED] > 0 || calls->troubled)
        return EXIT_FAILED;
    return outcomes[BALLAST_DEGRADED] > 0 ? EXIT_DEGRADED : EXIT_OK;
}

int fetch_calls_run(fetch_calls *calls, int interrupt)
{
    calls->loop = cli_must(ballast_http_loop_new(NULL));
    calls->end = &calls->first;
    calls->planned =
        time_max(calls->arguments->operand_count, 1) * time_max(calls->options->repeat, 1);
    while ((has_more(calls) || calls->in_flight > 0) && wait_for_work(calls, interrupt)) {
        start_due(calls);
        ballast_http_loop_step(calls->loop);
        print_ended(calls);
    }
    ballast_http_loop_free(calls->loop);
    return sum_up(calls);
}
