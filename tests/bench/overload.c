/* The calls that succeed when a server is offered twice what it can do, as a share of what it can.
 */
#include <ballast/http_loop.h>
#include <curl/curl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/fault_server.h"
#include "support/process.h"

enum {
    WORKERS = 4,
    MEAN_WORK_MS = 40,
    CAPACITY = WORKERS * 1000 / MEAN_WORK_MS, /* a second */
    OFFERED = 2 * CAPACITY,
    SECONDS = 20,
    QUICK_SECONDS = 2,
    TARGET_PERCENT = 75,
    SHEDDING_TARGET_PERCENT = 80
};

static double uniform(unsigned *seed)
{
    return (rand_r(seed) + 1.0) / (RAND_MAX + 1.0);
}

/* The server. A request keeps its turn with a worker, whether or not its client is still there. */

typedef struct workers {
    pthread_mutex_t mutex;
    ballast_time free_at[WORKERS];
    unsigned seed;
    ballast_cancel *closing;
    ballast_guard *shedder; /* in front of them, or NULL */
} workers;

static void work(const ballast_context *context, void *user)
{
    (void)context;
    workers *all = user;
    pthread_mutex_lock(&all->mutex);
    ballast_time *first = all->free_at;
    for (int i = 1; i < WORKERS; i++)
        first = all->free_at[i] < *first ? &all->free_at[i] : first;
    ballast_time now = ballast_now();
    ballast_time length =
        (ballast_time)((0.5 + uniform(&all->seed)) * MEAN_WORK_MS * BALLAST_MILLISECOND);
    ballast_time done = *first = (*first > now ? *first : now) + length;
    pthread_mutex_unlock(&all->mutex);
    ballast_sleep_until(done, all->closing);
}

static fault_step serve(const fault_request *request, int socket, void *user)
{
    (void)request, (void)socket;
    workers *all = user;
    ballast_context context;
    ballast_context_init(&context, BALLAST_OFF, ballast_now());
    ballast_failure refusal;
    if (!all->shedder)
        work(&context, all);
    else if (!ballast_guard_serve(all->shedder, &context, NULL, work, all, &refusal))
        return (fault_step){.status = refusal.status};
    return (fault_step){.status = 200, .body = "ok"};
}

/* The calls. They come at random, and no slower for being unanswered. */

typedef struct trial {
    const char *url;
    ballast_policy policy;
    ballast_time next_call, ends;
    unsigned seed, calls, ok;
} trial;

static bool call_is_due(trial *self)
{
    if (ballast_now() < self->next_call)
        return false;
    self->next_call += (ballast_time)(-log(uniform(&self->seed)) / OFFERED * BALLAST_SECOND);
    self->calls++;
    return true;
}

static int milliseconds_to_next_call(const trial *self)
{
    ballast_time now = ballast_now();
    return now < self->next_call ? (int)((self->next_call - now) / BALLAST_MILLISECOND) + 1 : 0;
}

static void count(const ballast_http_response *response, void *user)
{
    ((trial *)user)->ok += response->result.outcome == BALLAST_OK;
    ballast_http_response_free(response);
}

static void through_ballast(trial *self)
{
    ballast_guard *guard = must(ballast_guard_new("overload", &self->policy, NULL));
    ballast_http *client = must(ballast_http_new(guard, NULL, NULL));
    ballast_http_loop *loop = must(ballast_http_loop_new(NULL));
    ballast_http_request request;
    ballast_http_request_init(&request, "GET", self->url);
    request.user = self;
    while (ballast_now() < self->ends) {
        while (call_is_due(self))
            insist(ballast_http_start(loop, client, &request, count, NULL), "a call");
        struct pollfd ready = {ballast_http_loop_descriptor(loop), POLLIN, 0};
        int timeout = ballast_http_loop_timeout(loop);
        int next = milliseconds_to_next_call(self);
        poll(&ready, 1, timeout >= 0 && timeout < next ? timeout : next);
        ballast_http_loop_step(loop);
    }
    ballast_http_loop_free(loop);
    ballast_http_free(client);
    ballast_guard_free(guard);
}

static size_t discard(const char *bytes, size_t size, size_t count, void *user)
{
    (void)bytes, (void)user;
    return size * count;
}

static void add_transfer(CURLM *multi, const trial *self)
{
    CURL *easy = must(curl_easy_init());
    curl_easy_setopt(easy, CURLOPT_URL, self->url);
    curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
                     (long)(self->policy.attempt_timeout / BALLAST_MILLISECOND));
    curl_multi_add_handle(multi, easy);
}

static void through_libcurl(trial *self)
{
    CURLM *multi = must(curl_multi_init());
    for (int running = 0; ballast_now() < self->ends || running > 0;) {
        bool open = ballast_now() < self->ends;
        while (open && call_is_due(self))
            add_transfer(multi, self);
        curl_multi_perform(multi, &running);
        int left = 0;
        for (const CURLMsg *message; (message = curl_multi_info_read(multi, &left));) {
            CURL *easy = message->easy_handle;
            self->ok += open && message->data.result == CURLE_OK;
            curl_multi_remove_handle(multi, easy);
            curl_easy_cleanup(easy);
        }
        curl_multi_poll(multi, NULL, 0, open ? milliseconds_to_next_call(self) : 10, NULL);
    }
    curl_multi_cleanup(multi);
}

static double measure(const char *name, void (*call)(trial *), const char *adaptive,
                      ballast_guard *shedder, int seconds)
{
    workers all = {.mutex = PTHREAD_MUTEX_INITIALIZER,
                   .closing = must(ballast_cancel_new(NULL)),
                   .shedder = shedder};
    fault_server *server = fault_server_start_with(serve, &all);
    trial self = {.url = fault_server_url(server), .next_call = ballast_now(), .seed = 1};
    self.ends = self.next_call + (ballast_time)seconds * BALLAST_SECOND;
    ballast_policy_init(&self.policy, BALLAST_PRESET_INTERNAL);
    insist(ballast_policy_set(&self.policy, "adaptive_concurrency", adaptive, NULL), "a policy");
    call(&self);

    double goodput = 100.0 * self.ok / (CAPACITY * seconds);
    printf("%-30s goodput %5.1f%%: %u calls, %zu requests, %u ok\n", name, goodput, self.calls,
           fault_server_count(server), self.ok);
    ballast_cancel_request(all.closing);
    fault_server_stop(server);
    ballast_cancel_free(all.closing);
    return goodput;
}

int main(int argc, char **argv)
{
    int seconds = argc > 1 && strcmp(argv[1], "--quick") == 0 ? QUICK_SECONDS : SECONDS;
    allow_descriptors((size_t)OFFERED * SECONDS);
    double goodput = measure("Ballast", through_ballast, "on", NULL, seconds);
    measure("Ballast, no adaptive limit", through_ballast, "off", NULL, seconds);
    measure("libcurl", through_libcurl, "off", NULL, seconds);
    printf("target %d%%: %s\n", TARGET_PERCENT, goodput >= TARGET_PERCENT ? "met" : "MISSED");

    ballast_guard *shedder = must(ballast_guard_new("server", NULL, NULL));
    goodput = measure("libcurl, and the server sheds", through_libcurl, "off", shedder, seconds);
    ballast_guard_free(shedder);
    printf("target %d%%: %s\n", SHEDDING_TARGET_PERCENT,
           goodput >= SHEDDING_TARGET_PERCENT ? "met" : "MISSED");
    return 0;
}
