/* The manual's way to renew a token, against a service and its issuer. */
#include <pthread.h>
#include <stdio.h>

#include "http/rig.h"

enum {
    TOKEN_SIZE = 64,
    BURST = 40
};

static struct {
    atomic_int issued, valid; /* tokens are numbered from 1 */
    atomic_bool issuer_is_down;
    atomic_int logins, refusals, served;
    atomic_int hold_until; /* no refusal is sent until there are this many */
    rig *issuer;
} world;

static bool log_in(char *token)
{
    const ballast_http_response *response = rig_get(world.issuer, "/token");
    if (response->result.outcome == BALLAST_OK)
        snprintf(token, TOKEN_SIZE, "Bearer %s", response->reply.body);
    return response->result.outcome == BALLAST_OK;
}

#include "http/call/token_session.h"

static fault_step issue(const fault_request *request, int socket, void *user)
{
    (void)request, (void)socket, (void)user;
    static const char *const tokens[] = {"1", "2", "3"};
    world.logins++;
    return world.issuer_is_down ? (fault_step){503}
                                : (fault_step){200, .body = tokens[world.issued++ % 3]};
}

static fault_step serve(const fault_request *request, int socket, void *user)
{
    (void)socket, (void)user;
    char expected[TOKEN_SIZE];
    snprintf(expected, sizeof expected, "Authorization: Bearer %d\r\n", world.valid);
    if (strstr(request->head, expected)) {
        world.served++;
        return (fault_step){200};
    }
    world.refusals++;
    AWAIT(world.refusals >= world.hold_until);
    return (fault_step){401, .headers = "X-Should-Retry: false\r\n"};
}

static session shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The retry budget is far smaller than a burst. */
static rig *open_service(int round)
{
    world.issuer = rig_serve(0, fault_server_start_with(issue, NULL), "max_retries=0");
    world.valid = 1;
    rig *test = rig_serve(round, fault_server_start_with(serve, NULL),
                          "clock=real base_delay=1ms retry_reserve=5");
    ballast_http_defaults defaults;
    ballast_http_defaults_init(&defaults);
    defaults.hooks.prepare = add_token;
    defaults.hooks.classify = renew_token;
    defaults.user = &shared;
    ck_assert(ballast_http_set_defaults(test->client, &defaults, NULL));
    return test;
}

static int send_burst(rig *test)
{
    ballast_http_request request = request_for("POST", "/orders");
    world.hold_until = world.refusals + BURST;
    return rig_send_at_once(test, &request, BURST);
}

static void close_service(rig *test)
{
    rig_close(test);
    rig_close(world.issuer);
}

BOTH_WAYS(a_burst_logs_in_once_when_cold_and_once_when_its_token_has_expired)
{
    rig *test = open_service(_i);
    for (long token = 1; token <= 2; token++) {
        world.valid = (int)token;
        shared.next_login = 0; /* as after a long time */
        ck_assert_int_eq(send_burst(test), BURST);
        ck_assert_int_eq(world.logins, token);
        ck_assert_int_eq(world.refusals, token * BURST);
        ck_assert_int_eq(world.served, token * BURST);
    }
    close_service(test);
}

BOTH_WAYS(a_new_token_that_is_refused_too_ends_the_calls)
{
    rig *test = open_service(_i);
    world.valid = 99;
    ck_assert_int_eq(send_burst(test), 0);
    ck_assert_int_eq(world.refusals, 2L * BURST);
    ck_assert_ending(rig_get(test, "/"), "failed rejected status");
    ck_assert_uint_eq(test->response->result.attempts, 1);
    ck_assert_int_eq(world.logins, 1);
    close_service(test);
}

BOTH_WAYS(an_issuer_that_is_down_is_asked_once_and_then_again_later)
{
    rig *test = open_service(_i);
    world.issuer_is_down = true;
    ck_assert_int_eq(send_burst(test), 0);
    ck_assert_int_eq(world.refusals, BURST);
    ck_assert_int_eq(world.logins, 1);

    world.issuer_is_down = false;
    shared.next_login = 0;
    ck_assert_ending(rig_get(test, "/"), "ok");
    close_service(test);
}

TEST(the_manual_shows_this_very_code)
{
    const char *source = must(getenv("BALLAST_SOURCE"));
    char *code = must(read_file(text("%s/tests/http/call/token_session.h", source), NULL));
    char *page = must(read_file(text("%s/docs/hooks.md", source), NULL));
    ck_assert(strstr(page, code));
    free(page);
    free(code);
}
