/* Many calls at once from a client that has no connections yet. */
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "http/rig.h"
#include "support/nginx.h"

enum {
    BOUND = 64,
    BURST = 200
};

static const char *const methods[] = {"GET", "POST"};

BOTH_WAYS_EACH(all_succeed_at_their_first_attempt, methods)
{
    allow_descriptors((size_t)4 * BURST);
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx server = nginx_start((nginx_options){.certificate = "server", .server = "return 200;"});
    rig *test = rig_open(_i, server.url, text("ca_file=%s max_retries=0", scratch("server.pem")));
    ballast_http_request request = request_for(methods[ROW], "/");
    ck_assert_int_eq(rig_send_at_once(test, &request, BURST), BURST);
    rig_close(test);
    nginx_stop(&server);
}

/* A server that takes connections and never shakes hands. */
typedef struct deaf_server {
    rig *test;
    ballast_http_request request;
    int listener;
    pthread_t caller;
    int accepted[BURST];
    size_t count;
} deaf_server;

static void *send_burst(void *user)
{
    deaf_server *self = user;
    rig_send_at_once(self->test, &self->request, BURST);
    return NULL;
}

static void begin_burst(deaf_server *self, int round, const char *settings)
{
    allow_descriptors((size_t)5 * BURST);
    int port = 0;
    self->listener = bind_loopback(&port);
    listen(self->listener, BURST);
    self->test = rig_open(round, text("https://127.0.0.1:%d", port), settings);
    self->request = request_for("POST", "/");
    self->request.cancel = ballast_cancel_new(NULL);
    pthread_create(&self->caller, NULL, send_burst, self);
}

/* Returns when the last of them came. */
static ballast_time accept_up_to(deaf_server *self, size_t count)
{
    while (self->count < count)
        self->accepted[self->count++] = accept(self->listener, NULL, NULL);
    return ballast_now();
}

static ballast_snapshot end_burst(deaf_server *self)
{
    pthread_join(self->caller, NULL);
    ballast_snapshot snapshot;
    ballast_guard_snapshot(self->test->guard, &snapshot);
    while (self->count > 0)
        close(self->accepted[--self->count]);
    close(self->listener);
    ballast_cancel_free(self->request.cancel);
    rig_close(self->test);
    return snapshot;
}

BOTH_WAYS(handshakes_are_bounded_but_none_waits_for_ever_behind_those_that_hang)
{
    deaf_server server = {0};
    ballast_time began = ballast_now();
    begin_burst(&server, _i, "connect_timeout=off");
    ck_assert_uint_ge(accept_up_to(&server, BOUND + 1) - began, SEC);
    accept_up_to(&server, BURST);
    ballast_cancel_request(server.request.cancel);
    end_burst(&server);
}

BOTH_WAYS(a_queued_call_can_be_cancelled)
{
    deaf_server server = {0};
    begin_burst(&server, _i, "connect_timeout=off");
    accept_up_to(&server, BOUND);
    ballast_cancel_request(server.request.cancel);
    ck_assert_uint_eq(end_burst(&server).calls_by[BALLAST_FAILED][BALLAST_REASON_CANCELLED], BURST);
}

BOTH_WAYS(the_queue_is_not_counted_in_a_timeout_and_a_hang_still_opens_the_breaker)
{
    deaf_server server = {0};
    ballast_time began = ballast_now();
    begin_burst(&server, _i, "clock=real connect_timeout=600ms max_retries=0 breaker_silence=0s");
    ballast_snapshot snapshot = end_burst(&server);
    ck_assert_uint_ge(ballast_now() - began, 300 * MS + 600 * MS);
    ck_assert_uint_ge(snapshot.breaker_openings, 1);
}
