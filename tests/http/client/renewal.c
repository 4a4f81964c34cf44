/* Connections and lookups give way when they are old, failing or dead. */
#include "http/client/renewal.h"
#include "http/client/stub_resolver.h"
#include "http/rig.h"
#include "support/nginx.h"

enum {
    POOLED = 30
};

/* Its first POOLED requests wait for each other, so that each has a connection of its own. */
typedef struct site {
    fault_server *server;
    bool gathers;
    atomic_int gathered;
    _Atomic(const fault_step *) fault;
    atomic_bool heals_on_new_connections;
} site;

static fault_step serve(const fault_request *request, int socket, void *user)
{
    (void)socket;
    site *self = user;
    self->gathered++;
    AWAIT(!self->gathers || self->gathered >= POOLED);
    bool healed = self->heals_on_new_connections && request->connection >= POOLED;
    return self->fault && !healed ? *self->fault : (fault_step){.status = 200, .body = "old"};
}

static const fault_step unavailable = {.status = 503};
static site old;
static fault_server *moved;

static rig *rig_by_name(int round, const char *settings)
{
    old.server = fault_server_start_with(serve, &old);
    rig *test =
        rig_open(round, text("http://stock.test:%d", fault_server_port(old.server)), settings);
    ballast_http_request request = request_for("GET", "/");
    int count = old.gathers ? POOLED : 1;
    ck_assert_int_eq(rig_send_at_once(test, &request, count), count);
    return test;
}

static void move_name(void)
{
    moved = fault_server_start_at(2, fault_server_port(old.server),
                                  (fault_step[FAULT_SCRIPT_MAX]){{.status = 200, .body = "new"}});
    name_has_moved = true;
}

static void close_all(rig *test)
{
    rig_close(test);
    if (old.server)
        fault_server_stop(old.server);
    if (name_has_moved)
        fault_server_stop(moved);
}

BOTH_WAYS(when_the_old_address_refuses_the_next_retry_finds_the_new_one)
{
    rig *test = rig_by_name(_i, "max_retries=1");
    move_name();
    fault_server_stop(old.server);
    old.server = NULL;
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "new");
    close_all(test);
}

static const struct {
    const char *lifetime, *reply;
} lifetimes[] = {{"200ms", "new"}, {"1m", "old"}, {"off", "old"}};

BOTH_WAYS_EACH(an_address_that_goes_on_answering_is_left_after_the_lifetime, lifetimes)
{
    rig *test = rig_by_name(_i, text("connection_lifetime=%s", lifetimes[ROW].lifetime));
    move_name();
    sleep_for(200 * MS);
    ck_assert_str_eq(rig_get(test, "/")->reply.body, lifetimes[ROW].reply);
    ck_assert_uint_eq(test->response->result.attempts, 1);
    close_all(test);
}

BOTH_WAYS(two_errors_in_a_row_retire_a_connection)
{
    rig *test = rig_by_name(_i, "");
    move_name();
    old.fault = &unavailable;
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "new");
    ck_assert_uint_eq(test->response->result.attempts, 3);
    close_all(test);
}

BOTH_WAYS(errors_between_successes_retire_none)
{
    rig *test = rig_by_name(_i, "max_retries=0");
    for (int i = 0; i < 10; i++) {
        old.fault = i % 2 ? NULL : &unavailable;
        rig_get(test, "/");
    }
    ck_assert_uint_eq(fault_server_connections(old.server), 1);
    close_all(test);
}

BOTH_WAYS(a_probe_has_a_new_connection)
{
    rig *test = rig_by_name(_i, "max_retries=0 breaker_failures=1 breaker_silence=0s");
    old.fault = &unavailable;
    ck_assert_ending(rig_get(test, "/"), "failed retries_exhausted status");
    ck_assert_ending(rig_get(test, "/"), "failed breaker_open none");
    move_name();
    test->now += SEC;
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "new");
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "new");
    close_all(test);
}

BOTH_WAYS(the_whole_pool_follows_a_probe_to_a_new_address)
{
    old.gathers = true;
    rig *test = rig_by_name(_i, "max_retries=0 breaker_failures=1 breaker_silence=0s");
    old.fault = &unavailable;
    rig_get(test, "/");
    move_name();
    test->now += SEC;
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "new");
    ballast_http_request request = request_for("GET", "/");
    ck_assert_int_eq(rig_send_at_once(test, &request, POOLED), POOLED);
    close_all(test);
}

static const char *const shedding[] = {"breaker_failures=off",
                                       "breaker_failures=1 breaker_silence=0s"};

BOTH_WAYS_EACH(a_server_that_sheds_load_gets_few_handshakes, shedding)
{
    rig *test = rig_by_name(_i, text("max_retries=0 %s", shedding[ROW]));
    old.fault = &unavailable;
    ballast_time began = ballast_now();
    for (int i = 0; i < 200; i++) {
        test->now += BALLAST_MINUTE;
        ck_assert_int_eq(rig_get(test, "/")->reply.status, 503);
    }
    ck_assert_uint_le(fault_server_connections(old.server), 9 + 4 * (ballast_now() - began) / SEC);
    close_all(test);
}

static const fault_step deaths[] = {
    {.then = THEN_RESET}, {.then = THEN_CLOSE}, {.then = THEN_HANG}};

BOTH_WAYS_EACH(one_dead_connection_condemns_the_idle_ones_beside_it, deaths)
{
    old.gathers = true;
    rig *test = rig_by_name(_i, "max_retries=1 read_timeout=1s");
    old.heals_on_new_connections = true;
    old.fault = &deaths[ROW];
    ck_assert_ending(rig_get(test, "/"), "ok");
    ballast_http_request request = request_for("POST", "/");
    ck_assert_int_eq(rig_send_at_once(test, &request, POOLED), POOLED);
    close_all(test);
}

static const struct {
    const char *method;
    bool resent;
} after_idling[] = {{"GET", true}, {"PUT", true}, {"POST", false}};

BOTH_WAYS_EACH(a_connection_that_died_while_idle_costs_no_retry, after_idling)
{
    static const fault_step reset = {.then = THEN_RESET};
    old.gathers = true;
    rig *test = rig_by_name(_i, "max_retries=0");
    old.heals_on_new_connections = true;
    old.fault = &reset;
    sleep_for(1100 * MS);
    ballast_http_request request = request_for(after_idling[ROW].method, "/");
    ck_assert(rig_send_at_once(test, &request, 1) == 1 || !after_idling[ROW].resent);
    ck_assert_uint_eq(fault_server_count(old.server), POOLED + 1 + after_idling[ROW].resent);
    close_all(test);
}

TEST(an_address_is_not_trusted_once_it_has_been_out_of_use_or_has_refused)
{
    http_renewal renewal;
    ballast_renewal_init(&renewal);
    http_connection connection = {.origin = 7};
    address_text address = {"127.0.0.1", 80};
    ballast_renewal_connected(&renewal, &connection, &address, BALLAST_MINUTE);
    ballast_renewal_lookup_failed(&renewal, 2 * BALLAST_MINUTE);
    ck_assert(ballast_renewal_last_address(&renewal, 7, &address, 2 * BALLAST_MINUTE));
    ballast_renewal_lookup_failed(&renewal, 6 * BALLAST_MINUTE);
    ck_assert(!ballast_renewal_last_address(&renewal, 7, &address, 6 * BALLAST_MINUTE));

    ballast_renewal_connected(&renewal, &connection, &address, 7 * BALLAST_MINUTE);
    ballast_renewal_connect_failed(&renewal, 7 * BALLAST_MINUTE);
    ballast_renewal_lookup_failed(&renewal, 7 * BALLAST_MINUTE);
    ck_assert(!ballast_renewal_last_address(&renewal, 7, &address, 7 * BALLAST_MINUTE));
    ballast_renewal_destroy(&renewal);
}

BOTH_WAYS(while_lookups_fail_a_retired_connection_is_replaced_at_its_address)
{
    rig *test = rig_by_name(_i, "connection_lifetime=1ms max_retries=0");
    failures_left = 1000;
    for (int i = 0; i < 5; i++) {
        sleep_for(2 * MS);
        ck_assert_ending(rig_get(test, "/"), "ok");
    }
    ck_assert_uint_eq(fault_server_connections(old.server), 6);
    ck_assert_int_le(lookups, 3);
    close_all(test);
}

/* HTTP/2, where a busy connection is never idle. */

static fault_step answer_when_released(const fault_request *request, int socket, void *released)
{
    (void)request, (void)socket;
    AWAIT(*(atomic_bool *)released);
    return (fault_step){.status = 200};
}

static void keep(const ballast_http_response *response, void *place)
{
    *(const ballast_http_response **)place = response;
}

TEST(a_shared_connection_takes_no_request_after_its_lifetime_and_finishes_those_it_has)
{
    atomic_bool released = false;
    fault_server *slow = fault_server_start_with(answer_when_released, &released);
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx server = nginx_start(
        (nginx_options){.certificate = "server",
                        .server = text("location / { return 200 $connection_requests; } "
                                       "location /slow { proxy_pass %s; }",
                                       fault_server_url(slow))});
    rig *test = rig_open(1, server.url,
                         text("ca_file=%s connection_lifetime=200ms", scratch("server.pem")));
    test->server = slow;

    const ballast_http_response *replies[2] = {0};
    ballast_http_request request = request_for("GET", "/slow");
    request.user = &replies[0];
    ballast_http_start(test->loop, test->client, &request, keep, NULL);
    AWAIT(ballast_http_loop_step(test->loop) && fault_server_count(slow) == 1);
    sleep_for(200 * MS);
    request.url = "/";
    request.user = &replies[1];
    ballast_http_start(test->loop, test->client, &request, keep, NULL);
    AWAIT(ballast_http_loop_step(test->loop) == 1);
    released = true;
    ballast_http_loop_run(test->loop);

    ck_assert_str_eq(replies[1]->reply.body, "1");
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        ck_assert_ending(replies[i], "ok");
        ck_assert_uint_eq(replies[i]->result.attempts, 1);
        ballast_http_response_free(replies[i]);
    }
    rig_close(test);
    nginx_stop(&server);
}
