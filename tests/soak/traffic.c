#include "soak/traffic.h"

#include <ballast/http_loop.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/process.h"

enum {
    BLOCKING_THREADS = 16,
    IN_THE_LOOP = 16,
    ONE_POST_IN = 3,
    ONE_CANCEL_IN = 50
};

typedef struct caller {
    soak_traffic *traffic;
    ballast_http_loop *loop;
    ballast_http_id id;
    uint64_t number;
    char path[24];
} caller;

static bool has_more(const soak_traffic *traffic)
{
    return traffic->ledger->requests < traffic->until;
}

/* The client is looked up for each call, so that lookups race with reloads too. */
static ballast_http *next_call(caller *self, ballast_http_request *request)
{
    self->number = self->traffic->started++;
    insist(self->number < self->traffic->ledger->room, "calls that reach the server");
    snprintf(self->path, sizeof self->path, "/%" PRIu64, self->number);
    bool post = self->number % ONE_POST_IN == 0;
    ballast_http_request_init(request, post ? "POST" : "GET", self->path);
    request->body = post ? "order" : NULL;
    request->body_size = post ? 5 : 0;
    request->user = self;
    return must(ballast_registry_http(self->traffic->registry, "upstream", NULL));
}

static void take(caller *self, const ballast_http_response *response)
{
    ballast_outcome outcome = response->result.outcome;
    self->traffic->outcomes[outcome]++;
    insist(outcome != BALLAST_OK || strtoull(response->reply.body, NULL, 10) == self->number,
           "each call getting its own reply");
    insist(response->delivery != BALLAST_NOT_SENT || !self->traffic->ledger->arrived[self->number],
           "`not_sent` being true");
    ballast_http_response_free(response);
}

static void *call_and_block(void *traffic)
{
    caller self = {.traffic = traffic};
    while (has_more(traffic)) {
        ballast_http_request request;
        ballast_http *client = next_call(&self, &request);
        take(&self, ballast_http_send(client, &request));
        ballast_http_free(client);
    }
    return NULL;
}

static _Thread_local caller in_loop[IN_THE_LOOP];

static void start_next(const ballast_http_response *response, void *user)
{
    caller *self = user;
    if (response)
        take(self, response);
    if (!has_more(self->traffic))
        return;
    ballast_http_request request;
    ballast_http *client = next_call(self, &request);
    self->id = ballast_http_start(self->loop, client, &request, start_next, NULL);
    insist(self->id != 0, "a call");
    ballast_http_free(client);
    if (self->number % ONE_CANCEL_IN == 0)
        ballast_http_cancel(self->loop, in_loop[self->number / ONE_CANCEL_IN % IN_THE_LOOP].id);
}

static void *call_in_a_loop(void *traffic)
{
    ballast_http_loop *loop = must(ballast_http_loop_new(NULL));
    for (size_t i = 0; i < IN_THE_LOOP; i++) {
        in_loop[i] = (caller){.traffic = traffic, .loop = loop};
        start_next(NULL, &in_loop[i]);
    }
    ballast_http_loop_run(loop);
    ballast_http_loop_free(loop);
    return NULL;
}

void traffic_run(soak_traffic *traffic, void (*meanwhile)(soak_traffic *traffic))
{
    pthread_t threads[BLOCKING_THREADS + 1];
    for (size_t i = 0; i <= BLOCKING_THREADS; i++)
        insist(pthread_create(&threads[i], NULL, i ? call_and_block : call_in_a_loop, traffic) == 0,
               "a thread");
    while (has_more(traffic)) {
        meanwhile(traffic);
        ballast_sleep_until(ballast_now() + 20 * BALLAST_MILLISECOND, NULL);
    }
    for (size_t i = 0; i <= BLOCKING_THREADS; i++)
        pthread_join(threads[i], NULL);
}
