/* HTTP/2 connections, which calls share, against real nginx. */
#include "http/rig.h"
#include "support/nginx.h"

static nginx server;

/* A body is the number of the connection that carried it. */
static rig *rig_for_nginx(int round, const char *directives, const char *settings)
{
    make_certificate("server", NULL, "IP:127.0.0.1");
    server = nginx_start(
        (nginx_options){.certificate = "server",
                        .server = text("location / { return 200 $connection; } %s", directives)});
    return rig_open(round, server.url, text("ca_file=%s %s", scratch("server.pem"), settings));
}

static void close_all(rig *test)
{
    rig_close(test);
    nginx_stop(&server);
}

static long connection_of(const ballast_http_response *response)
{
    ck_assert_ending(response, "ok");
    return strtol(response->reply.body, NULL, 10);
}

BOTH_WAYS(a_connection_that_timed_out_is_not_used_again)
{
    fault_server *silent = FAULT_SERVER({.then = THEN_HANG});
    rig *test = rig_for_nginx(
        _i, text("location /hang { proxy_pass %s; }", fault_server_url(silent)), "max_retries=0");
    test->server = silent;
    long before = connection_of(rig_get(test, "/"));
    ballast_http_request request = request_for("GET", "/hang");
    request.deadline = test->now + 300 * MS;
    ck_assert_ending(rig_send(test, &request), "failed retries_exhausted timeout");

    long after = connection_of(rig_get(test, "/"));
    ck_assert_int_ne(after, before);
    ck_assert_int_eq(connection_of(rig_get(test, "/")), after);
    close_all(test);
}

static rig *shared;
static atomic_bool released;

static fault_step answer_when_released(const fault_request *request, int socket, void *user)
{
    (void)request, (void)socket, (void)user;
    AWAIT(released);
    return (fault_step){.status = 200};
}

static void note_connection(const ballast_http_response *response, void *connection)
{
    *(long *)connection = connection_of(response);
    ballast_http_response_free(response);
    released = true;
}

static void start_get(const char *path, ballast_time deadline, ballast_http_done_fn *done,
                      long *connection)
{
    ballast_http_request request = request_for("GET", path);
    request.deadline = deadline;
    request.user = connection;
    ck_assert(ballast_http_start(shared->loop, shared->client, &request, done, NULL));
}

static void ask_again(const ballast_http_response *response, void *connection)
{
    ck_assert_ending(response, "failed retries_exhausted timeout");
    ballast_http_response_free(response);
    start_get("/", BALLAST_OFF, note_connection, connection);
}

TEST(calls_on_that_connection_go_on_and_new_ones_avoid_it)
{
    fault_server *slow = fault_server_start_with(answer_when_released, NULL);
    shared = rig_for_nginx(1, text("location /slow { proxy_pass %s; }", fault_server_url(slow)),
                           "max_retries=0");
    shared->server = slow;
    long before = connection_of(rig_get(shared, "/"));
    long patient = -1;
    long after = before;
    start_get("/slow", BALLAST_OFF, note_connection, &patient);
    start_get("/slow", shared->now + 300 * MS, ask_again, &after);
    ballast_http_loop_run(shared->loop);
    ck_assert_int_eq(patient, 0);
    ck_assert_int_ne(after, before);
    ck_assert_int_ne(connection_of(rig_get(shared, "/")), before);
    close_all(shared);
}

TEST(a_burst_of_reads_makes_one_handshake)
{
    shared = rig_for_nginx(1, "", "");
    long connections[50] = {0};
    for (size_t i = 0; i < COUNT_OF(connections); i++)
        start_get("/", BALLAST_OFF, note_connection, &connections[i]);
    ballast_http_loop_run(shared->loop);
    for (size_t i = 0; i < COUNT_OF(connections); i++)
        ck_assert_int_eq(connections[i], connections[0]);
    close_all(shared);
}

static int posts_left = 300;

static void post_next(const ballast_http_response *response, void *user)
{
    (void)user;
    if (response)
        ck_assert_ending(response, "ok");
    ballast_http_response_free(response);
    ballast_http_request request = request_for("POST", "/");
    if (posts_left-- > 0)
        ck_assert(ballast_http_start(shared->loop, shared->client, &request, post_next, NULL));
}

TEST(no_write_is_lost_when_the_server_retires_its_connections)
{
    shared = rig_for_nginx(1, "keepalive_requests 7;", "");
    for (int i = 0; i < 20; i++)
        post_next(NULL, NULL);
    ballast_http_loop_run(shared->loop);
    ck_assert_int_lt(posts_left, 0);
    close_all(shared);
}

BOTH_WAYS(a_refusal_that_comes_before_the_whole_request_is_taken)
{
    static char large[3000000];
    rig *test = rig_for_nginx(_i, "location /denied { return 401; }", "");
    ballast_http_request request = request_for("POST", "/denied");
    request.body = large;
    request.body_size = sizeof large;
    ck_assert_ending(rig_send(test, &request), "failed rejected status");
    close_all(test);
}

static void expect_own_handshake(const ballast_http_response *response, void *user)
{
    (void)user;
    ck_assert_ending(response, "failed retries_exhausted tls");
    ballast_http_response_free(response);
}

TEST(a_call_does_not_spend_its_whole_time_behind_a_handshake_that_hangs)
{
    fault_server *deaf = FAULT_SERVER({.then = THEN_HANG});
    shared = rig_open(1, text("https://127.0.0.1:%d", fault_server_port(deaf)),
                      "connect_timeout=1s max_retries=0");
    shared->server = deaf;
    for (int i = 0; i < 4; i++)
        start_get("/", BALLAST_OFF, expect_own_handshake, NULL);
    ballast_http_loop_run(shared->loop);
    ck_assert_uint_ge(fault_server_connections(deaf), 4); /* a stall here makes another */
    rig_close(shared);
}
