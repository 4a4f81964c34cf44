/* Time that passes on this side, or while a body flows, is no timeout. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "http/rig.h"
#include "support/nginx.h"

#define SHORT "connect_timeout=1s attempt_timeout=1s"
#define LONGER_THAN_SHORT (1500 * MS)

enum {
    CALLS = 20
};

static void count_ok(const ballast_http_response *response, void *ok)
{
    *(int *)ok += response->result.outcome == BALLAST_OK;
    ballast_http_response_free(response);
}

/* The round is how many steps the loop makes first, so that each phase of a call meets a stall. */
TEST_ROUNDS(a_stall_of_the_loops_thread_fails_no_call, 4)
{
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx server = nginx_start((nginx_options){.certificate = "server", .server = "return 200;"});
    rig *test = rig_open(1, server.url,
                         text("clock=real max_retries=0 ca_file=%s " SHORT, scratch("server.pem")));
    int ok = 0;
    for (int i = 0; i < CALLS; i++) {
        ballast_http_request request = request_for(i % 2 ? "POST" : "GET", "/");
        request.user = &ok;
        ballast_http_start(test->loop, test->client, &request, count_ok, NULL);
    }
    for (int i = 0; i <= _i; i++)
        ballast_http_loop_step(test->loop);
    sleep_for(LONGER_THAN_SHORT);
    ballast_http_loop_run(test->loop);
    ck_assert_int_eq(ok, CALLS);
    rig_close(test);
    nginx_stop(&server);
}

/* Each pause is longer than connect_timeout, and a handshake takes several turns. */
TEST(nor_does_a_loop_that_is_stalled_at_every_turn)
{
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx server = nginx_start((nginx_options){.certificate = "server", .server = "return 200;"});
    rig *test = rig_open(
        1, server.url,
        text("clock=real max_retries=0 connect_timeout=100ms ca_file=%s", scratch("server.pem")));
    int ok = 0;
    ballast_http_request request = request_for("POST", "/");
    request.user = &ok;
    ballast_http_start(test->loop, test->client, &request, count_ok, NULL);
    while (ballast_http_loop_step(test->loop) > 0)
        sleep_for(300 * MS);
    ck_assert_int_eq(ok, 1);
    rig_close(test);
    nginx_stop(&server);
}

static fault_step answer_once_stopped(const fault_request *request, int socket, void *stopped)
{
    (void)request, (void)socket;
    static char large[8 << 20]; /* more than a socket holds, so it cannot all come in the stall */
    AWAIT(*(atomic_bool *)stopped);
    return (fault_step){.status = 200, .body = large, .body_size = sizeof large};
}

BOTH_WAYS(nor_does_stopping_the_process)
{
    int port_pipe[2];
    ck_assert_int_eq(pipe(port_pipe), 0);
    int port = 0;
    pid_t child = fork(); /* before the server has threads */
    if (child == 0) {
        insist(read(port_pipe[0], &port, sizeof port) == sizeof port, "the server's port");
        rig *test = rig_open(_i, text("http://127.0.0.1:%d", port),
                             "clock=real max_retries=0 attempt_timeout=2s");
        ballast_http_request request = request_for("POST", "/");
        _exit(rig_send_at_once(test, &request, 2) != 2);
    }
    atomic_bool stopped = false;
    fault_server *server = fault_server_start_with(answer_once_stopped, &stopped);
    port = fault_server_port(server);
    ck_assert_int_eq(write(port_pipe[1], &port, sizeof port), sizeof port);
    fault_server_await(server, 2);
    kill(child, SIGSTOP);
    stopped = true;
    sleep_for(2500 * MS);
    kill(child, SIGCONT);
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    fault_server_stop(server);
}

/* Flowing bodies. */

enum {
    DRIPS = 15
};

static fault_step drip(const fault_request *request, int socket, void *then_hang)
{
    (void)request;
    const char *head = text("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", DRIPS);
    fault_send(socket, head, strlen(head));
    for (int i = 0; i < (then_hang ? 2 : DRIPS); i++) {
        sleep_for(LONGER_THAN_SHORT / DRIPS);
        fault_send(socket, "x", 1);
    }
    return (fault_step){.then = THEN_HANG};
}

static const struct {
    bool streamed, then_hang;
    const char *settings, *ending;
} drips[] = {
    {true, false, "", "ok"},
    {true, true, "", "failed retries_exhausted timeout"},
    {true, false, "total_timeout=1s", "failed deadline timeout"},
    {false, false, "attempt_timeout=300ms", "failed retries_exhausted timeout"},
};

BOTH_WAYS_EACH(once_a_download_flows_attempt_timeout_measures_silence, drips)
{
    rig *test = rig_serve(_i, fault_server_start_with(drip, drips[ROW].then_hang ? &_i : NULL),
                          text("clock=real max_retries=0 " SHORT " %s", drips[ROW].settings));
    ballast_http_request request = request_for("GET", "/");
    request.download = drips[ROW].streamed ? scratch("file") : NULL;
    ck_assert_ending(rig_send(test, &request), drips[ROW].ending);
    rig_close(test);
}

static ballast_flow read_slowly(void *buffer, size_t *size, void *user)
{
    (void)user;
    sleep_for(10 * MS); /* too short to count as a stall */
    *(char *)buffer = 'x';
    *size = 1;
    return BALLAST_FLOW_OK;
}

BOTH_WAYS(so_it_does_once_an_upload_flows)
{
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 200}), "clock=real " SHORT);
    ballast_http_request request;
    ballast_http_request_init(&request, "POST", "/");
    request.reader =
        (ballast_http_reader){.read = read_slowly, .size = LONGER_THAN_SHORT / (10 * MS)};
    ck_assert_ending(rig_send(test, &request), "ok");
    rig_close(test);
}
