#include "fleet/crowd.h"

#include <ballast/call.h>
#include <ballast/http.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/fault_server.h"
#include "support/suite.h"

enum {
    MOST_CALLS = 64,
    MOST_ARRIVALS = 20000
};

/* Mapped into every worker. */
struct crowd {
    crowd_plan plan;
    pid_t processes[WORKERS];
    atomic_int port;
    atomic_uint ready;
    atomic_bool stopping;
    _Atomic ballast_time start;
    atomic_int states[WORKERS];
    _Atomic ballast_time longest_call, longest_attempt;
    atomic_uint odd_endings;

    fault_server *server;
    pthread_mutex_t lock;
    size_t count;
    struct {
        ballast_time time;
        int worker;
    } arrivals[MOST_ARRIVALS];
};

typedef struct worker {
    crowd *crowd;
    const worker_plan *plan;
    ballast_guard *guard;
    ballast_http *client;
    char url[64];
    int number, socket;
} worker;

static void raise_to(_Atomic ballast_time *record, ballast_time time)
{
    ballast_time seen = *record;
    while (seen < time && !atomic_compare_exchange_weak(record, &seen, time))
        continue;
}

static void note_attempt(const ballast_event *event, void *user)
{
    if (event->kind == BALLAST_EVENT_ATTEMPT_ENDED)
        raise_to(&((crowd *)user)->longest_attempt, event->duration);
}

static void note_call(crowd *self, const ballast_result *result)
{
    raise_to(&self->longest_call, result->elapsed);
    self->odd_endings += result->outcome != BALLAST_OK &&
                         result->reason != BALLAST_REASON_RATE_LIMITED &&
                         result->reason != BALLAST_REASON_CANCELLED;
}

static ballast_time rest_after(const worker *self, const ballast_result *result)
{
    return self->plan->rest + (result->outcome == BALLAST_OK ? 0 : 20 * MS);
}

static void *call_and_block(void *argument)
{
    worker *self = argument;
    while (!self->crowd->stopping) {
        const ballast_http_response *response = ballast_http_get(self->client, self->url);
        note_call(self->crowd, &response->result);
        ballast_sleep_until(ballast_now() + rest_after(self, &response->result),
                            ballast_guard_shutdown_signal(self->guard));
        ballast_http_response_free(response);
    }
    return NULL;
}

typedef struct driven_call {
    ballast_call call;
    bool waiting;
    ballast_time wake_at;
} driven_call;

static void drive(worker *self, driven_call *driven)
{
    ballast_call *call = &driven->call;
    ballast_step step = driven->waiting
                            ? ballast_call_resume(call, ballast_now())
                            : ballast_call_begin(call, self->guard, NULL, ballast_now());
    if (step == BALLAST_STEP_ATTEMPT) {
        dprintf(self->socket, "GET /%d/%" PRIu64 " HTTP/1.1\r\nHost: test\r\n\r\n", self->number,
                ballast_call_attempt(call)->started);
        step = ballast_call_report(call, BALLAST_SUCCESS, ballast_now());
    }
    driven->waiting = step == BALLAST_STEP_WAIT;
    if (driven->waiting) {
        driven->wake_at = ballast_call_wake_time(call);
    } else {
        note_call(self->crowd, ballast_call_result(call));
        driven->wake_at = ballast_now() + rest_after(self, ballast_call_result(call));
    }
}

/* Its requests are pipelined and get no reply, so its demand holds up on a busy machine. */
static void *call_without_blocking(void *argument)
{
    worker *self = argument;
    static driven_call calls[MOST_CALLS];
    struct sockaddr_in server = {.sin_family = AF_INET,
                                 .sin_port = htons(self->crowd->port),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    self->socket = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(self->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    insist(connect(self->socket, (struct sockaddr *)&server, sizeof server) == 0, "the server");
    while (!self->crowd->stopping) {
        driven_call *next = calls;
        for (unsigned i = 1; i < self->plan->calls; i++)
            next = calls[i].wake_at < next->wake_at ? &calls[i] : next;
        if (ballast_sleep_until(next->wake_at, ballast_guard_shutdown_signal(self->guard)))
            drive(self, next);
    }
    for (unsigned i = 0; i < self->plan->calls; i++)
        if (calls[i].waiting)
            ballast_call_cancel(&calls[i].call, ballast_now());
    return NULL;
}

static int state_if_alert_agrees(ballast_guard *guard)
{
    ballast_snapshot snapshot;
    ballast_guard_snapshot(guard, &snapshot);
    bool alerted = snapshot.alert.firing & 1U << BALLAST_RULE_QUOTA_STORE;
    ballast_fleet_state state = status_of(guard).state;
    return alerted || state != BALLAST_FLEET_ALONE ? (int)state : -1;
}

static void equip(worker *self)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    policy.rate_limit = self->plan->rate ? self->plan->rate : self->crowd->plan.rate;
    policy.rate_burst = self->crowd->plan.burst;
    policy.max_retries = 0;
    policy.rate_max_wait = self->crowd->plan.never_waits ? 0 : SEC;
    ballast_guard_options options;
    ballast_guard_options_init(&options);
    options.on_event = note_attempt;
    options.user = self->crowd;
    self->guard = must(ballast_guard_new_with("test", &policy, &options, NULL));
    self->client = must(ballast_http_new(self->guard, NULL, NULL));
}

static void work(crowd *shared, int number)
{
    worker self = {.crowd = shared, .number = number, .plan = &shared->plan.workers[number]};
    equip(&self);
    shared->ready++;
    while (!shared->start)
        ballast_sleep_until(ballast_now() + 2 * MS, NULL);
    snprintf(self.url, sizeof self.url, "http://127.0.0.1:%d/%d", shared->port, number);
    join_store(self.guard, self.plan->url ? self.plan->url : shared->plan.url, WORKERS);

    pthread_t threads[MOST_CALLS];
    bool driven = self.plan->without_blocking;
    unsigned count = driven ? 1 : self.plan->calls;
    for (unsigned i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, driven ? call_without_blocking : call_and_block, &self);
    while (!shared->stopping) {
        shared->states[number] = state_if_alert_agrees(self.guard);
        ballast_sleep_until(ballast_now() + 25 * MS, NULL);
    }
    ballast_guard_shutdown(self.guard);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    ballast_http_free(self.client);
    ballast_guard_free(self.guard);
}

static fault_step note_arrival(const fault_request *request, int socket, void *user)
{
    (void)socket;
    crowd *self = user;
    pthread_mutex_lock(&self->lock);
    insist(self->count < MOST_ARRIVALS, "room for more requests");
    self->arrivals[self->count].time = crowd_time(self);
    self->arrivals[self->count++].worker = request->head[strlen("GET /")] - '0';
    pthread_mutex_unlock(&self->lock);

    const char *after_number = request->head + strlen("GET /0");
    if (*after_number != '/')
        return (fault_step){.status = 200};
    raise_to(&self->longest_attempt, ballast_now() - strtoull(after_number + 1, NULL, 10));
    return (fault_step){0};
}

crowd_plan hungry_crowd(const char *url, double rate, uint32_t burst)
{
    crowd_plan plan = {.url = url, .rate = rate, .burst = burst};
    for (int i = 0; i < WORKERS; i++)
        plan.workers[i] = (worker_plan){.calls = i == 0 ? 24 : 2, .without_blocking = i % 2 == 0};
    return plan;
}

crowd *crowd_gather(const crowd_plan *plan)
{
    int zero = open("/dev/zero", O_RDWR);
    crowd *self = mmap(NULL, sizeof *self, PROT_READ | PROT_WRITE, MAP_SHARED, zero, 0);
    ck_assert(self != MAP_FAILED); /* NOLINT(performance-no-int-to-ptr) */
    close(zero);
    self->plan = *plan;
    for (int i = 0; i < WORKERS; i++) {
        pid_t child = fork();
        ck_assert(child >= 0);
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            work(self, i);
            _exit(EXIT_SUCCESS);
        }
        self->processes[i] = child;
    }
    pthread_mutex_init(&self->lock, NULL);
    self->server = fault_server_start_with(note_arrival, self);
    self->port = fault_server_port(self->server);
    AWAIT(self->ready == WORKERS);
    return self;
}

void crowd_release(crowd *self)
{
    self->start = ballast_now();
}

ballast_time crowd_time(const crowd *self)
{
    return ballast_now() - self->start;
}

void crowd_run_until(const crowd *self, ballast_time time)
{
    ballast_sleep_until(self->start + time, NULL);
}

unsigned crowd_in_state(const crowd *self, ballast_fleet_state state)
{
    unsigned count = 0;
    for (int i = 0; i < WORKERS; i++)
        count += self->states[i] == (int)state;
    return count;
}

void crowd_stop(crowd *self)
{
    self->stopping = true;
    for (int i = 0; i < WORKERS; i++) {
        int status = -1;
        waitpid(self->processes[i], &status, 0);
        ck_assert_int_eq(status, 0);
    }
    fault_server_await_closed(self->server);
    fault_server_stop(self->server);
    ck_assert_uint_eq(self->odd_endings, 0);
    /* rate_max_wait is 1 s; the other second is for a busy machine. */
    ck_assert_uint_lt(self->longest_call, 2 * SEC + self->longest_attempt);
}

double crowd_count(const crowd *self, int number, ballast_time from, ballast_time to)
{
    double count = 0;
    for (size_t i = 0; i < self->count; i++)
        count += self->arrivals[i].time >= from && self->arrivals[i].time < to &&
                 (number == EVERYONE || self->arrivals[i].worker == number);
    return count;
}

/* The most by which any interval, or any from the start, has more than rate x length requests. */
static double greatest_excess(const crowd *self, double rate, bool from_start)
{
    double lowest = 0;
    double greatest = 0;
    for (size_t i = 0; i < self->count; i++) {
        double ahead = (double)i - rate * (double)self->arrivals[i].time / 1e9;
        lowest = from_start ? 0 : fmin(lowest, ahead);
        greatest = fmax(greatest, ahead + 1 - lowest);
    }
    return greatest;
}

void crowd_assert_bound(const crowd *self, double burst, double rate)
{
    double allowed = burst + rate * (0.25 + (double)self->longest_attempt / 1e9);
    double excess = greatest_excess(self, rate, false);
    printf("# most over the rate in any interval: %.1f, of %.1f allowed\n", excess, allowed);
    ck_assert_double_le(excess, allowed);
}

void crowd_assert_total(const crowd *self, double extra, double rate)
{
    double excess = greatest_excess(self, rate, true);
    printf("# most over the rate since the start: %.1f, of %.1f allowed\n", excess, extra);
    ck_assert_double_le(excess, extra);
}

void crowd_free(crowd *self)
{
    munmap(self, sizeof *self);
}
