/* Three replicas, one of them ill, behind Ballast, HAProxy and nginx. docs/benchmarks.md has more.
 */
#include <ballast/http_loop.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/fault_server.h"
#include "support/nginx.h"

enum {
    REPLICAS = 3,
    RATE = 125, /* calls a second */
    WORK_MS = 10,
    TAIL_MS = 400,
    WINDOW_SECONDS = 5, /* in which a healed replica's share is taken */
    QUICK_DIVISOR = 25
};

typedef enum fault {
    NONE,
    /* Of the first replica. */
    REFUSES,
    HANGS,
    ANSWERS_500,
    SLOW,
    FLAKY,
    /* Of all. */
    RESTARTS,
    SLOW_TAIL,
    OVERLOADED
} fault;

static const char *const fault_names[] = {
    "none", "refuses", "hangs", "answers 500", "30 times slower", "fails 30%", "rolling restart"};

typedef enum contender {
    BALLAST,
    HAPROXY,
    NGINX,
    CONTENDERS
} contender;

static const char *const contender_names[] = {"Ballast", "HAProxy", "nginx"};

typedef struct call {
    atomic_uint arrivals;
    atomic_int replica; /* that it last came to */
    bool ok;
    ballast_time took;
} call;

typedef struct replica {
    struct trial *trial;
    int index, port;
    fault_server *server; /* NULL while it is stopped */
    pthread_mutex_t mutex;
    unsigned seed;
    ballast_time free_at;
} replica;

/* One client and its own replicas. The fault lasts from one call to another, counted from 0. */
typedef struct trial {
    const char *method;
    contender contender;
    fault fault;
    bool hedged;
    pid_t proxy;
    size_t fault_from, fault_until, count;

    atomic_size_t begun;
    call *calls;
    uint64_t hedges; /* since the fault began */
    replica replicas[REPLICAS];
    ballast_http *client;
    pthread_t thread;
} trial;

static size_t calls_a_second = RATE; /* as a unit of length, which --quick shrinks */

static double uniform(unsigned *seed)
{
    return (rand_r(seed) + 1.0) / (RAND_MAX + 1.0);
}

/* The replicas. */

static fault fault_of(const replica *self)
{
    const trial *in = self->trial;
    size_t now = in->begun;
    if (now < in->fault_from || now >= in->fault_until)
        return NONE;
    if (in->fault != RESTARTS)
        return self->index == 0 || in->fault > RESTARTS ? in->fault : NONE;
    /* Each is down for the first half of its turn. It stalls first, so that requests are cut off.
     */
    size_t turn = (in->fault_until - in->fault_from) / REPLICAS;
    size_t start = in->fault_from + (size_t)self->index * turn;
    if (now < start || now >= start + turn / 2)
        return NONE;
    return now < start + turn / 30 ? HANGS : REFUSES;
}

/* One request at a time, and too slowly for all three together to keep up. */
static unsigned wait_in_queue(replica *self)
{
    ballast_time now = ballast_now();
    self->free_at = (self->free_at > now ? self->free_at : now) + BALLAST_MILLISECOND * 4 * WORK_MS;
    return (unsigned)((self->free_at - now) / BALLAST_MILLISECOND);
}

static fault_step serve(const fault_request *request, int socket, void *user)
{
    (void)socket;
    replica *self = user;
    const char *number = fault_request_header(request, "Call");
    if (number) { /* or it is a health check, which fares as a call does */
        call *one = &self->trial->calls[strtoul(number, NULL, 10)];
        one->arrivals++;
        one->replica = self->index;
    }
    fault has = fault_of(self);
    pthread_mutex_lock(&self->mutex);
    double luck = uniform(&self->seed);
    unsigned delay = has == OVERLOADED ? wait_in_queue(self) : WORK_MS;
    pthread_mutex_unlock(&self->mutex);

    if (has == HANGS)
        return (fault_step){.then = THEN_HANG};
    if (has == ANSWERS_500 || (has == FLAKY && luck < 0.3))
        return (fault_step){.status = 500};
    if (has == SLOW)
        delay *= 30;
    if (has == SLOW_TAIL && luck < 0.02)
        delay = TAIL_MS;
    return (fault_step){.status = 200, .body = "ok", .delay_ms = delay};
}

static void set_running(replica *self, bool running)
{
    if (running && !self->server)
        self->server = fault_server_start_on(self->port, serve, self);
    if (!running && self->server) {
        fault_server_stop(self->server);
        self->server = NULL;
    }
}

/* The contenders. The proxies have the timeout and the attempts of the internal preset. */

static const char *list_replicas(const trial *self, const char *before, const char *after)
{
    const char *list = "";
    for (int i = 0; i < REPLICAS; i++) {
        const char *name = self->contender == HAPROXY ? text("r%d ", i) : "";
        list = text("%s%s%s127.0.0.1:%d%s", list, before, name, self->replicas[i].port, after);
    }
    return list;
}

static const char *start_haproxy(trial *self)
{
    int port = free_port();
    const char *config =
        text("global\n nbthread 1\n maxconn 500\n"
             "listen replicas\n bind 127.0.0.1:%d\n mode http\n balance leastconn\n"
             " timeout client 10s\n timeout connect 500ms\n timeout server 500ms\n"
             " retries 3\n option redispatch 1\n retry-on all-retryable-errors\n"
             " http-request disable-l7-retry if METH_POST\n"
             " option httpchk GET /\n timeout check 500ms\n"
             " default-server check inter 1s fall 2 rise 2 observe layer7 error-limit 3"
             " on-error mark-down\n%s",
             port, list_replicas(self, " server ", "\n"));
    const char *path = scratch(text("haproxy-%d.cfg", port));
    write_file(path, config, strlen(config));
    const char *const command[] = {"/usr/sbin/haproxy", "-f", path, NULL};
    self->proxy = process_serve(command, text("%s.log", path), port);
    return text("http://127.0.0.1:%d", port);
}

static const char *start_nginx(trial *self)
{
    nginx proxy = nginx_start((nginx_options){
        .http = text("upstream replicas { least_conn; %s keepalive 32; }",
                     list_replicas(self, "server ", " max_fails=3 fail_timeout=10s; ")),
        .server = "location / { proxy_pass http://replicas; proxy_http_version 1.1;"
                  " proxy_set_header Connection ''; proxy_connect_timeout 500ms;"
                  " proxy_read_timeout 500ms; proxy_next_upstream error timeout http_500;"
                  " proxy_next_upstream_tries 4; }",
    });
    self->proxy = proxy.process;
    return proxy.url;
}

static void set_up(trial *self)
{
    self->calls = must(calloc(self->count, sizeof *self->calls));
    for (int i = 0; i < REPLICAS; i++) {
        self->replicas[i] = (replica){self, i, free_port(), .mutex = PTHREAD_MUTEX_INITIALIZER,
                                      .seed = (unsigned)i + 2};
        set_running(&self->replicas[i], true);
    }
    ballast_policy policy;
    ballast_http_options options;
    ballast_http_options_init(&options);
    if (self->contender == BALLAST) {
        ballast_policy_init(&policy, BALLAST_PRESET_INTERNAL);
        policy.hedge_after = self->hedged ? BALLAST_AUTO : BALLAST_OFF;
        options.url = list_replicas(self, " http://", "") + 1;
    } else { /* a client that leaves everything to the proxy */
        ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
        policy.max_retries = 0;
        policy.breaker_failures = BALLAST_COUNT_OFF;
        policy.adaptive_concurrency = BALLAST_SWITCH_OFF;
        options.url = self->contender == HAPROXY ? start_haproxy(self) : start_nginx(self);
    }
    ballast_guard *guard = must(ballast_guard_new("replicas", &policy, NULL));
    self->client = must(ballast_http_new(guard, &options, NULL));
    ballast_guard_free(guard);
}

static void tear_down(trial *self)
{
    ballast_http_free(self->client);
    if (self->proxy)
        process_stop(self->proxy, SIGKILL);
    for (int i = 0; i < REPLICAS; i++)
        set_running(&self->replicas[i], false);
}

/* The calls. They come at random, and no slower for being unanswered. */

static void record(const ballast_http_response *response, void *user)
{
    call *one = user;
    one->ok = response->result.outcome == BALLAST_OK;
    one->took = response->result.elapsed;
    ballast_http_response_free(response);
}

static void start_call(trial *self, ballast_http_loop *loop, size_t number)
{
    char header[32];
    snprintf(header, sizeof header, "Call: %zu", number);
    const char *const headers[] = {header, NULL};
    ballast_http_request request;
    ballast_http_request_init(&request, self->method, "/");
    request.headers = headers;
    request.user = &self->calls[number];
    insist(ballast_http_start(loop, self->client, &request, record, NULL), "a call");
}

static void drive_until(ballast_http_loop *loop, ballast_time until)
{
    struct pollfd ready = {ballast_http_loop_descriptor(loop), POLLIN, 0};
    for (ballast_time now = ballast_now(); now < until; now = ballast_now()) {
        int left = (int)((until - now) / BALLAST_MILLISECOND) + 1;
        int timeout = ballast_http_loop_timeout(loop);
        poll(&ready, 1, timeout >= 0 && timeout < left ? timeout : left);
        ballast_http_loop_step(loop);
    }
}

static uint64_t hedges_so_far(const trial *self)
{
    ballast_snapshot snapshot;
    ballast_guard_snapshot(ballast_http_guard(self->client), &snapshot);
    return snapshot.hedges;
}

static void *make_calls(void *user)
{
    trial *self = user;
    ballast_http_loop *loop = must(ballast_http_loop_new(NULL));
    unsigned seed = 1;
    uint64_t earlier_hedges = 0;
    ballast_time next = ballast_now();
    for (size_t number = 0; number < self->count; number++) {
        self->begun = number;
        if (number == self->fault_from)
            earlier_hedges = hedges_so_far(self);
        for (int i = 0; i < REPLICAS; i++)
            set_running(&self->replicas[i], fault_of(&self->replicas[i]) != REFUSES);
        start_call(self, loop, number);
        next += (ballast_time)(-log(uniform(&seed)) / RATE * BALLAST_SECOND);
        drive_until(loop, next);
    }
    ballast_http_loop_run(loop);
    ballast_http_loop_free(loop);
    self->hedges = hedges_so_far(self) - earlier_hedges;
    return NULL;
}

/* The lengths are in seconds: before the fault, of it, and after it. */
static trial plan(contender who, const char *method, fault what, size_t before, size_t during,
                  size_t after)
{
    return (trial){method,
                   who,
                   what,
                   .fault_from = before * calls_a_second,
                   .fault_until = (before + during) * calls_a_second,
                   .count = (before + during + after) * calls_a_second};
}

static void run_side_by_side(trial *trials, size_t count)
{
    for (size_t i = 0; i < count; i++)
        set_up(&trials[i]);
    for (size_t i = 0; i < count; i++)
        insist(pthread_create(&trials[i].thread, NULL, make_calls, &trials[i]) == 0, "a thread");
    for (size_t i = 0; i < count; i++)
        pthread_join(trials[i].thread, NULL);
    for (size_t i = 0; i < count; i++)
        tear_down(&trials[i]);
}

/* The figures, of the calls that began during the fault. */

typedef struct figures {
    double ok, requests; /* for every 100 calls */
    unsigned repeated;
    double p98, p995; /* ms */
} figures;

static int by_length(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static figures figures_of(const trial *self)
{
    size_t count = self->fault_until - self->fault_from;
    double *lengths = must(calloc(count, sizeof *lengths));
    figures got = {0};
    for (size_t i = 0; i < count; i++) {
        const call *one = &self->calls[self->fault_from + i];
        got.ok += one->ok;
        got.requests += one->arrivals;
        got.repeated += one->arrivals > 1;
        lengths[i] = (double)one->took / BALLAST_MILLISECOND;
    }
    qsort(lengths, count, sizeof *lengths, by_length);
    got.ok = 100 * got.ok / (double)count;
    got.requests = 100 * got.requests / (double)count;
    got.p98 = lengths[(count - 1) * 98 / 100];
    got.p995 = lengths[(count - 1) * 995 / 1000];
    free(lengths);
    return got;
}

/* That replica's part of those calls, where 1 is an even share. */
static double share(const trial *self, int index, size_t from, size_t until)
{
    double served = 0;
    for (size_t i = from; i < until; i++)
        served += self->calls[i].arrivals && self->calls[i].replica == index;
    return served * REPLICAS / (double)(until - from);
}

static void judge(bool met, const char *target)
{
    printf("target: %s: %s\n", target, met ? "met" : "MISSED");
}

static double unevenness(const trial *self)
{
    double worst = 0;
    for (int i = 0; i < REPLICAS; i++)
        worst = fmax(worst, fabs(share(self, i, self->fault_from, self->fault_until) - 1));
    return 100 * worst;
}

static void compare_with_proxies(void)
{
    figures gets[RESTARTS + 1];
    figures posts[RESTARTS + 1];
    double uneven = 0;
    printf("%-16s %-8s %8s %8s %8s %9s %11s\n", "fault", "", "GETs ok", "p98", "POSTs ok", "p98",
           "sent twice");
    for (fault what = NONE; what <= RESTARTS; what++) {
        trial trials[2 * CONTENDERS];
        for (contender who = 0; who < CONTENDERS; who++) {
            trials[who] = plan(who, "GET", what, 1, 8, 0);
            trials[CONTENDERS + who] = plan(who, "POST", what, 1, 8, 0);
        }
        run_side_by_side(trials, sizeof trials / sizeof *trials);
        gets[what] = figures_of(&trials[BALLAST]);
        posts[what] = figures_of(&trials[CONTENDERS + BALLAST]);
        if (what == NONE)
            uneven = fmax(unevenness(&trials[BALLAST]), unevenness(&trials[CONTENDERS + BALLAST]));
        for (contender who = 0; who < CONTENDERS; who++) {
            figures get = figures_of(&trials[who]);
            figures post = figures_of(&trials[CONTENDERS + who]);
            printf("%-16s %-8s %7.1f%% %6.0fms %7.1f%% %7.0fms %11u\n",
                   who ? "" : fault_names[what], contender_names[who], get.ok, get.p98, post.ok,
                   post.p98, post.repeated);
            free(trials[who].calls);
            free(trials[CONTENDERS + who].calls);
        }
        fflush(stdout);
    }
    for (fault what = REFUSES; what <= FLAKY; what++)
        judge(gets[what].ok == 100 && posts[what].ok >= 98 && !posts[what].repeated &&
                  fmax(gets[what].p98, posts[what].p98) < 100,
              text("%s: every GET and 98%% of POSTs ok, none twice, p98 under 100ms",
                   fault_names[what]));
    judge(gets[RESTARTS].ok == 100 && !posts[RESTARTS].repeated,
          "a rolling restart loses no GET and repeats no POST");
    printf("identical replicas are at most %.0f%% from even\n", uneven);
    judge(uneven <= 20, "within 20% of even");
}

/* The end of the first window in which it has 80% of an even share, or infinity. */
static double seconds_to_heal(const trial *self)
{
    size_t window = WINDOW_SECONDS * calls_a_second;
    for (size_t end = self->fault_until + window; end <= self->count; end += calls_a_second)
        if (share(self, 0, end - window, end) >= 0.8)
            return (double)(end - self->fault_until) / (double)calls_a_second;
    return INFINITY;
}

static void heal(void)
{
    trial trials[FLAKY];
    for (fault what = REFUSES; what <= FLAKY; what++)
        trials[what - REFUSES] = plan(BALLAST, "GET", what, 1, 8, 60);
    run_side_by_side(trials, FLAKY);
    double slowest = 0;
    for (trial *one = trials; one < trials + FLAKY; one++) {
        printf("healed after \"%s\": its share is back in %.0fs\n", fault_names[one->fault],
               seconds_to_heal(one));
        slowest = fmax(slowest, seconds_to_heal(one));
        free(one->calls);
    }
    judge(slowest <= 60, "a healed replica has its share back within a minute");
}

static void hedge(void)
{
    trial trials[] = {
        plan(BALLAST, "GET", SLOW_TAIL, 4, 32, 0), plan(BALLAST, "GET", SLOW_TAIL, 4, 32, 0),
        plan(BALLAST, "GET", OVERLOADED, 4, 32, 0), plan(BALLAST, "GET", NONE, 4, 32, 0)};
    trials[1].hedged = trials[2].hedged = true;
    run_side_by_side(trials, 4);
    figures plain = figures_of(&trials[0]);
    figures hedged = figures_of(&trials[1]);
    double extra = 100 * (hedged.requests / plain.requests - 1);
    printf("slow tail: p99.5 is %.0fms, and %.0fms with hedges, for %.1f%% more requests\n",
           plain.p995, hedged.p995, extra);
    printf("with no slow tail, p99.5 is %.0fms on this machine\n", figures_of(&trials[3]).p995);
    judge(hedged.p995 < 100 && extra <= 5, "p99.5 under 100ms for at most 5% more requests");

    const trial *busy = &trials[2];
    double requests = figures_of(busy).requests / 100 * (double)(busy->count - busy->fault_from);
    double added = 100 * (double)busy->hedges / (requests - (double)busy->hedges);
    printf("overload: hedges add %.2f%% to the requests\n", added);
    judge(added < 1, "under 1% more in an overload");
    for (size_t i = 0; i < 4; i++)
        free(trials[i].calls);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--quick") == 0)
        calls_a_second /= QUICK_DIVISOR;
    allow_descriptors(4096);
    compare_with_proxies();
    heal();
    hedge();
    return 0;
}
