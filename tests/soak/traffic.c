#include "soak/traffic.h"

#include <ballast/curl.h>
#include <ballast/http_loop.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/base/arith.h"

enum {
    BLOCKING_THREADS = 8,
    PERFORMING_THREADS = 2,
    IN_THE_LOOP = 16
};

/* A call's number decides what it is. These are primes, so that every combination comes up. */
enum {
    ONE_POST_IN = 3,
    ONE_PLAIN_IN = 5,
    ONE_SPECIAL_BODY_IN = 7,
    ONE_GREEDY_IN = 11,
    ONE_NAMED_ROUTE_IN = 13,
    ONE_BROKEN_IN = 31,
    ONE_CANCEL_IN = 101
};

typedef struct caller {
    soak_traffic *traffic;
    ballast_http_loop *loop;
    ballast_http_id id;
    const char *way; /* of calling */

    /* Of its present call. */
    uint64_t number;
    char stamp[24], path[40], tenant[24];
    ballast_http_part form[2];
    size_t sent, received;
    bool post, plain, large;
    bool foreign; /* it has received a byte that is not of its stamp */
} caller;

/* It also stops if few calls reach the server. */
static bool has_more(const soak_traffic *traffic)
{
    return traffic->ledger->requests < traffic->until &&
           traffic->started < traffic->ledger->room / 2;
}

/* One tenant asks for more than its share. The others come and go, and must be forgotten. */
static void draw_call(caller *self)
{
    uint64_t number = self->number = self->traffic->started++;
    self->post = number % ONE_POST_IN == 0;
    self->plain = number % ONE_PLAIN_IN == 0;
    self->large = !self->post && number % ONE_SPECIAL_BODY_IN == 0;
    self->sent = self->received = 0;
    self->foreign = false;
    const char *route = self->large ? "large" : "items";
    snprintf(self->stamp, sizeof self->stamp, STAMP_FORMAT, number);
    snprintf(self->path, sizeof self->path, "/%s/%s", number % ONE_BROKEN_IN ? route : "broken",
             self->stamp);
    snprintf(self->tenant, sizeof self->tenant, "%" PRIu64, number % ONE_GREEDY_IN ? number : 0);
}

/* Under `observe`, only this ends an attempt that hangs. */
static ballast_time deadline(void)
{
    return ballast_now() + 3 * BALLAST_SECOND;
}

static void receive(caller *self, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        self->foreign |= bytes[i] != self->stamp[self->received++ % STAMP_SIZE];
}

static ballast_flow write_reply(const ballast_http_reply *head, const void *bytes, size_t size,
                                void *self)
{
    (void)head;
    receive(self, bytes, size);
    return BALLAST_FLOW_OK;
}

static bool discard_reply(void *user)
{
    caller *self = user;
    self->traffic->sink_resets++;
    self->received = 0;
    self->foreign = false;
    return true;
}

static ballast_flow read_stamp(void *buffer, size_t *size, void *user)
{
    caller *self = user;
    *size = time_min(*size, STAMP_SIZE - self->sent);
    memcpy(buffer, self->stamp + self->sent, *size);
    self->sent += *size;
    return BALLAST_FLOW_OK;
}

static void give_body(caller *self, ballast_http_request *request)
{
    if (self->number % ONE_SPECIAL_BODY_IN == 0) {
        request->reader = (ballast_http_reader){.read = read_stamp, .size = BALLAST_OFF};
    } else if (self->number % ONE_SPECIAL_BODY_IN == 1) {
        self->form[0] = (ballast_http_part){.name = "order", .text = self->stamp};
        request->form = self->form;
    } else {
        request->body = self->stamp;
        request->body_size = STAMP_SIZE;
    }
}

/* The client is looked up for each call, so that lookups race with reloads too. */
static ballast_http *next_call(caller *self, ballast_http_request *request)
{
    draw_call(self);
    ballast_http_request_init(request, self->post ? "POST" : "GET", self->path);
    request->user = self;
    request->trace = self->stamp;
    request->tenant = self->tenant;
    request->route = self->number % ONE_NAMED_ROUTE_IN ? NULL : "named";
    request->deadline = deadline();
    if (self->post)
        give_body(self, request);
    if (self->large)
        request->sink = (ballast_http_sink){write_reply, discard_reply};
    const char *name = self->plain ? "plain" : "replicas";
    return must(ballast_registry_http(self->traffic->registry, name, NULL));
}

/* A handle of the program's own follows no redirect, and is ok with one. */
static void count_ending(const caller *self, const ballast_result *result)
{
    size_t whole = self->large ? LARGE_STAMPS * STAMP_SIZE : STAMP_SIZE;
    self->traffic->outcomes[result->outcome]++;
    if (result->outcome != BALLAST_OK || result->code == 307 ||
        (!self->foreign && self->received == whole))
        return;
    self->traffic->wrong_replies++;
    fprintf(stderr, "%s %s, %s, %s: status %d after %u attempts, with %zu of %zu bytes%s\n",
            self->post ? "POST" : "GET", self->path, self->plain ? "plain" : "TLS", self->way,
            result->code, result->attempts, self->received, whole,
            self->foreign ? ", not its own" : "");
}

/* Or refusals, which take no time, would be nearly all of the calls. */
static void rest_if_refused(const caller *self, const ballast_result *result)
{
    ballast_time rest = 20 * BALLAST_MILLISECOND / (self->loop ? IN_THE_LOOP : 1);
    if (result->reason == BALLAST_REASON_BREAKER_OPEN)
        ballast_sleep_until(ballast_now() + rest, NULL);
}

static void take(caller *self, const ballast_http_response *response)
{
    soak_traffic *traffic = self->traffic;
    receive(self, response->reply.body, response->reply.body_size);
    count_ending(self, &response->result);
    /* No path is asked for twice, so a stale reply would be another call's. */
    traffic->wrong_replies += response->source == BALLAST_FROM_STALE;
    traffic->falsely_unsent +=
        response->delivery == BALLAST_NOT_SENT && traffic->ledger->arrived[self->number];
    traffic->streamed += response->result.outcome == BALLAST_OK && response->streamed > 0;
    if (response->result.reason == BALLAST_REASON_CANCELLED)
        ++*(self->loop ? &traffic->cancelled_in_loop : &traffic->cancelled_blocking);
    rest_if_refused(self, &response->result);
    ballast_http_response_free(response);
}

/* Cancels the blocking call that last came here, and leaves `own` for the next to cancel. */
static void pass_cancel_on(ballast_cancel *own, bool has_ended)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static ballast_cancel *last;
    pthread_mutex_lock(&lock);
    if (!has_ended && last)
        ballast_cancel_request(last);
    if (!has_ended || last == own)
        last = has_ended ? NULL : own;
    pthread_mutex_unlock(&lock);
}

static void *call_and_block(void *traffic)
{
    caller self = {.traffic = traffic, .way = "blocking"};
    while (has_more(traffic)) {
        ballast_http_request request;
        ballast_http *client = next_call(&self, &request);
        if (self.number % ONE_CANCEL_IN < 2) {
            request.cancel = must(ballast_cancel_new(NULL));
            pass_cancel_on(request.cancel, false);
        }
        take(&self, ballast_http_send(client, &request));
        if (request.cancel)
            pass_cancel_on(request.cancel, true);
        ballast_cancel_free(request.cancel);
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
        in_loop[i] = (caller){.traffic = traffic, .loop = loop, .way = "in the loop"};
        start_next(NULL, &in_loop[i]);
    }
    ballast_http_loop_run(loop);
    ballast_http_loop_free(loop);
    return NULL;
}

static size_t write_from_curl(char *bytes, size_t size, size_t count, void *self)
{
    receive(self, bytes, size * count);
    return size * count;
}

static void perform(caller *self, CURL *easy, ballast_guard *guard)
{
    char url[80];
    if (self->plain)
        snprintf(url, sizeof url, "http://127.0.0.1:%d%s", self->traffic->ledger->port, self->path);
    else
        snprintf(url, sizeof url, "%s%s",
                 self->traffic->replicas->servers[self->number / ONE_POST_IN % REPLICAS].url,
                 self->path);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    if (self->post)
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, self->stamp);
    else
        curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);

    ballast_curl_options options;
    ballast_curl_options_init(&options);
    options.write = write_from_curl;
    options.write_data = self;
    options.reset = discard_reply;
    options.fixed_body = true;
    options.trace = self->stamp;
    options.tenant = self->tenant;
    options.deadline = deadline();
    ballast_result result;
    ballast_curl_perform(guard, easy, &options, &result);
    count_ending(self, &result);
    rest_if_refused(self, &result);
    self->traffic->performed += result.outcome == BALLAST_OK;
}

static void *call_with_own_handle(void *traffic)
{
    caller self = {.traffic = traffic, .way = "own handle"};
    ballast_guard *guard = must(ballast_registry_guard(self.traffic->registry, "plain", NULL));
    CURL *easy = must(curl_easy_init());
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_CAINFO, self.traffic->replicas->authority);
    while (has_more(traffic)) {
        draw_call(&self);
        perform(&self, easy, guard);
    }
    ballast_curl_cleanup(easy);
    ballast_guard_free(guard);
    return NULL;
}

void traffic_run(soak_traffic *traffic, void (*meanwhile)(soak_traffic *traffic))
{
    pthread_t threads[1 + PERFORMING_THREADS + BLOCKING_THREADS];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *(*work)(void *) = i <= PERFORMING_THREADS ? call_with_own_handle : call_and_block;
        insist(pthread_create(&threads[i], NULL, i ? work : call_in_a_loop, traffic) == 0,
               "a thread");
    }
    while (has_more(traffic)) {
        meanwhile(traffic);
        ballast_sleep_until(ballast_now() + 5 * BALLAST_MILLISECOND, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}
