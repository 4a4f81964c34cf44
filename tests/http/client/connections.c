/* Pooled connections, cancellation, threads, descriptors and fork. */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "http/rig.h"

#define OK                            \
    {                                 \
        .status = 200, .body = "fine" \
    }

enum {
    POOLED = 8
};

/* Holds each GET until all have come, so that each has a connection of its own. Drops a POST. */
static fault_step gather_gets(const fault_request *request, int socket, void *gets)
{
    (void)socket;
    if (request->head[0] == 'P')
        return (fault_step){.then = THEN_CLOSE};
    ++*(atomic_int *)gets;
    AWAIT(*(atomic_int *)gets >= POOLED);
    return (fault_step)OK;
}

BOTH_WAYS(a_post_that_dies_on_a_reused_connection_is_not_sent_again)
{
    atomic_int gets = 0;
    rig *test = rig_serve(_i, fault_server_start_with(gather_gets, &gets), "");
    ballast_http_request get = request_for("GET", "/");
    rig_send_at_once(test, &get, POOLED);
    ck_assert_uint_eq(fault_server_connections(test->server), POOLED);

    ballast_http_request request = request_for("POST", "/");
    ck_assert_ending(rig_send(test, &request), "failed not_repeatable connection_lost");
    ck_assert_int_eq(test->response->delivery, BALLAST_MAYBE_SENT);
    ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_uint_eq(fault_server_count(test->server), POOLED + 2);
    rig_close(test);
}

BOTH_WAYS(a_connection_that_the_server_has_closed_costs_no_attempt)
{
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 200, .then = THEN_CLOSE}), "");
    ballast_http_request request = request_for("POST", "/");
    for (int i = 0; i < 20; i++) {
        ck_assert_ending(rig_send(test, &request), "ok");
        ck_assert_uint_eq(test->response->result.attempts, 1);
        fault_server_await_closed(test->server);
    }
    ck_assert_uint_eq(fault_server_count(test->server), 20);
    rig_close(test);
}

static fault_step say_goodbye_later(const fault_request *request, int socket, void *asked)
{
    static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
    static const char goodbye[] = "HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n";
    if (request->index > 0)
        return (fault_step)OK;
    fault_send(socket, reply, strlen(reply));
    AWAIT(*(atomic_bool *)asked);
    fault_send(socket, goodbye, strlen(goodbye));
    *(atomic_bool *)asked = false;
    return (fault_step){.then = THEN_HANG};
}

BOTH_WAYS(nor_does_one_on_which_it_has_only_said_goodbye)
{
    atomic_bool asked = false;
    rig *test = rig_serve(_i, fault_server_start_with(say_goodbye_later, &asked), "");
    ballast_http_request request = request_for("POST", "/");
    ck_assert_ending(rig_send(test, &request), "ok");
    asked = true;
    AWAIT(!atomic_load(&asked));
    ck_assert_ending(rig_send(test, &request), "ok");
    rig_close(test);
}

BOTH_WAYS(a_stalled_handshake_is_told_from_a_stalled_reply)
{
    int port = 0;
    int listener = bind_loopback(&port);
    listen(listener, 8);
    rig *test =
        rig_open(_i, text("https://127.0.0.1:%d", port), "connect_timeout=500ms max_retries=0");
    ck_assert_ending(rig_get(test, "/"), "failed retries_exhausted tls");
    ck_assert_int_eq(test->response->delivery, BALLAST_NOT_SENT);
    rig_close(test);
    close(listener);
}

/* libcurl 7 closes such a socket without saying so. */
static rig *rig_after_a_stalled_connect(int round)
{
    int port = 0;
    int listener = bind_loopback(&port);
    listen(listener, 0);
    ck_assert(port_is_open(port)); /* which fills its queue, so that the next one is ignored */
    rig *test = rig_open(round, NULL, "connect_timeout=1s attempt_timeout=5s max_retries=0");
    ballast_http_request request = request_for("GET", text("http://127.0.0.1:%d", port));
    ck_assert_ending(rig_send(test, &request), "failed retries_exhausted connect");
    return test;
}

BOTH_WAYS(a_stalled_connect_is_not_sent)
{
    rig *test = rig_after_a_stalled_connect(_i);
    ck_assert_contains(test->response->message, "timed out");
    ck_assert_int_eq(test->response->delivery, BALLAST_NOT_SENT);
    rig_close(test);
}

/* Each of these would wait for longer than the test is allowed. */
static const struct {
    const char *settings;
    fault_step reply;
    int calls_before;
} waits[] = {
    {"attempt_timeout=off", {.then = THEN_HANG}, 0},
    {"base_delay=1h max_delay=1h jitter=none", {.status = 503}, 0},
    {"rate_limit=1/h rate_max_wait=off", OK, 1},
};

typedef struct canceller {
    rig *test;
    ballast_cancel *flag; /* NULL to shut the guard down */
} canceller;

static void *cancel_soon(void *user)
{
    canceller *self = user;
    fault_server_await(self->test->server, 1);
    ballast_sleep_until(ballast_now() + 50 * MS, NULL);
    if (self->flag)
        ballast_cancel_request(self->flag);
    else
        ballast_guard_shutdown(self->test->guard);
    return NULL;
}

TEST_ROUNDS(cancelling_or_shutting_down_ends_every_kind_of_wait, 4 * COUNT_OF(waits))
{
    size_t row = ROW / 2;
    rig *test =
        rig_serve(_i, FAULT_SERVER(waits[row].reply),
                  text("clock=real total_timeout=off fallback_body=x %s", waits[row].settings));
    for (int i = 0; i < waits[row].calls_before; i++)
        rig_get(test, "/");
    canceller other = {test, ROW % 2 ? ballast_cancel_new(NULL) : NULL};
    pthread_t thread;
    pthread_create(&thread, NULL, cancel_soon, &other);
    ballast_http_request request = request_for("GET", "/");
    request.cancel = other.flag;
    const ballast_http_response *response = rig_send(test, &request);
    pthread_join(thread, NULL);

    ck_assert_contains(ending_of(response), "failed cancelled");
    ck_assert_contains(ending_of(rig_send(test, &request)), "failed cancelled");
    ck_assert_uint_eq(fault_server_count(test->server), 1);
    ballast_cancel_free(other.flag);
    rig_close(test);
}

static fault_step echo_target(const fault_request *request, int socket, void *user)
{
    (void)socket, (void)user;
    const char *target = strchr(request->head, ' ') + 1;
    return (fault_step){.status = 200, .body = target, .body_size = strcspn(target, " ")};
}

static bool gets_its_own_replies(rig *test, int who, int rounds)
{
    bool right = true;
    for (int i = 0; i < rounds; i++) {
        const char *path = text("/%d/%d", who, i);
        right &= strcmp(rig_get(test, path)->reply.body, path) == 0 &&
                 test->response->result.attempts == 1;
    }
    return right;
}

static void *call_and_update(void *shared)
{
    static atomic_int threads;
    rig mine = {.client = ((rig *)shared)->client};
    int who = threads++;
    bool right = true;
    for (int i = 0; i < 5; i++) {
        right &= gets_its_own_replies(&mine, who, 40);
        right &= ballast_http_update(mine.client, &((rig *)shared)->options, NULL);
    }
    ballast_http_response_free(mine.response);
    return right ? shared : NULL;
}

TEST(threads_share_a_client_and_its_connections)
{
    rig *test = rig_serve(0, fault_server_start_with(echo_target, NULL), "");
    pthread_t threads[POOLED];
    for (int i = 0; i < POOLED; i++)
        pthread_create(&threads[i], NULL, call_and_update, test);
    for (int i = 0; i < POOLED; i++) {
        void *right = NULL;
        pthread_join(threads[i], &right);
        ck_assert_ptr_nonnull(right);
    }
    ck_assert_uint_le(fault_server_connections(test->server), POOLED);
    rig_close(test);
}

BOTH_WAYS(a_forked_child_and_its_parent_get_their_own_replies)
{
    rig *test = rig_serve(_i, fault_server_start_with(echo_target, NULL), "");
    ck_assert(gets_its_own_replies(test, 0, 1));
    pid_t child = fork();
    if (child == 0)
        _exit(!gets_its_own_replies(test, 1, 30));
    ck_assert(gets_its_own_replies(test, 2, 30));
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    ck_assert(gets_its_own_replies(test, 3, 1));
    ck_assert_uint_eq(fault_server_connections(test->server), 2);
    rig_close(test);
}

static bool is_connected_to(int descriptor, int port)
{
    struct sockaddr_in peer = {0};
    socklen_t size = sizeof peer;
    return getpeername(descriptor, (struct sockaddr *)&peer, &size) == 0 &&
           peer.sin_family == AF_INET && ntohs(peer.sin_port) == port;
}

static void ignore_signal(int number)
{
    (void)number;
}

BOTH_WAYS(sockets_close_on_exec_and_signals_are_left_alone)
{
    struct sigaction mine = {.sa_handler = ignore_signal};
    sigaction(SIGPIPE, &mine, NULL);
    rig *test = rig_serve(_i, FAULT_SERVER(OK), "");
    rig_get(test, "/");
    int found = 0;
    for (int descriptor = 0; descriptor < 64; descriptor++)
        if (is_connected_to(descriptor, fault_server_port(test->server)))
            found += fcntl(descriptor, F_GETFD) == FD_CLOEXEC ? 1 : 100;
    ck_assert_int_eq(found, 1);
    rig_close(test);
    sigaction(SIGPIPE, NULL, &mine);
    ck_assert(mine.sa_handler == ignore_signal);
}

static const int descriptors_left[] = {0, 1, 2};

BOTH_WAYS_EACH(running_out_of_descriptors_is_not_the_servers_fault, descriptors_left)
{
    rig *test = rig_open(_i, text("http://127.0.0.1:%d", free_port()),
                         "breaker_failures=1 breaker_silence=0s max_retries=0");
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    int lowest_free = dup(0);
    close(lowest_free);
    /* libcurl 8 needs one descriptor for a multi handle, and libcurl 7 two; a socket is one more.
     */
    int left = descriptors_left[ROW];
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest_free + left, before.rlim_max});
    const ballast_http_response *response = rig_get(test, "/");
    setrlimit(RLIMIT_NOFILE, &before);

    if (left < 2 || !strstr(response->message, "refused")) {
        ck_assert_ending(response, "failed local resources");
        ck_assert_ending(rig_get(test, "/"), "failed retries_exhausted connect");
    }
    rig_close(test);
}

BOTH_WAYS(a_freed_client_leaves_no_descriptor)
{
    fault_server *server = FAULT_SERVER({.status = 503}, {.then = THEN_RESET}, OK);
    size_t before = open_descriptors();
    rig *test = rig_open(_i, fault_server_url(server), "");
    ck_assert_ending(rig_get(test, "/"), "ok");
    rig_close(test);
    fault_server_await_closed(server);
    ck_assert_uint_eq(open_descriptors(), before);
    fault_server_stop(server);
}

BOTH_WAYS(the_next_connection_may_have_the_number_of_one_that_never_opened)
{
    fault_server *healthy =
        FAULT_SERVER({.status = 200, .delay_ms = 1500}); /* past libcurl's timers */
    rig *test = rig_after_a_stalled_connect(_i);
    ck_assert_ending(rig_get(test, fault_server_url(healthy)), "ok");
    rig_close(test);
    fault_server_stop(healthy);
}

BOTH_WAYS(a_child_keeps_the_programs_descriptors_that_have_such_a_number)
{
    rig *test = rig_after_a_stalled_connect(_i);
    int ends[4][2];
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        ck_assert_int_eq(pipe(ends[i]), 0);
    pid_t child = fork();
    if (child == 0) {
        rig_close(test);
        char byte = 0;
        for (size_t i = 0; i < COUNT_OF(ends); i++)
            if (write(ends[i][1], "x", 1) != 1 || read(ends[i][0], &byte, 1) != 1)
                _exit(1);
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    rig_close(test);
}
