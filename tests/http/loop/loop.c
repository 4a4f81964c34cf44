/* What only the non-blocking API does. */
#include <ballast/quota.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "http/loop/pools.h"
#include "http/rig.h"
#include "support/nginx.h"

enum {
    IN_A_LOOP = 1
};

typedef struct tally {
    rig *test;
    atomic_int ended;
    int by_reason[BALLAST_REASON_RETRY_BUDGET + 1];
    int more_to_start;
} tally;

static void count(const ballast_http_response *response, void *user);

static ballast_http_id start(tally *calls, const char *method)
{
    ballast_http_request request = request_for(method, "/");
    request.user = calls;
    return ballast_http_start(calls->test->loop, calls->test->client, &request, count, NULL);
}

static void count(const ballast_http_response *response, void *user)
{
    tally *calls = user;
    calls->by_reason[response->result.reason]++;
    ballast_http_response_free(response);
    if (calls->more_to_start-- > 0)
        start(calls, "GET");
    calls->ended++;
}

static size_t turn(ballast_http_loop *loop, int longest)
{
    int timeout = ballast_http_loop_timeout(loop);
    struct pollfd watched = {ballast_http_loop_descriptor(loop), POLLIN, 0};
    poll(&watched, 1, longest >= 0 && (timeout < 0 || timeout > longest) ? longest : timeout);
    return ballast_http_loop_step(loop);
}

TEST(a_programs_own_loop_drives_backoffs_and_limiter_waits)
{
    tally calls = {.more_to_start = 3};
    calls.test = rig_serve(IN_A_LOOP, FAULT_SERVER({.status = 503}, {.status = 200}),
                           "clock=real base_delay=20ms rate_limit=100/s rate_burst=1");
    ck_assert_int_eq(ballast_http_loop_timeout(calls.test->loop), -1);
    start(&calls, "GET");
    start(&calls, "GET");
    int turns = 1;
    while (turn(calls.test->loop, -1) > 0)
        turns++;
    ck_assert_int_eq(calls.by_reason[BALLAST_REASON_NONE], 5);
    ck_assert_int_lt(turns, 100); /* it sleeps, and does not spin */
    rig_close(calls.test);
}

TEST(the_request_and_the_client_need_not_outlive_start)
{
    tally calls = {.test = rig_serve(IN_A_LOOP, FAULT_SERVER({.status = 200}), "")};
    char *words = must(malloc(32));
    memcpy(words, "PUT\0/place\0X-Key: 1\0body", 25);
    ballast_http_request request = request_for(words, words + 4);
    request.headers = HEADERS(words + 11);
    request.body = words + 20;
    request.body_size = 4;
    request.user = &calls;
    ballast_http_start(calls.test->loop, calls.test->client, &request, count, NULL);
    memset(words, 0, 32);
    free(words);
    ballast_http_free(calls.test->client);
    calls.test->client = NULL;

    ballast_http_loop_run(calls.test->loop);
    ck_assert_contains(head_of(calls.test, 0), "PUT /place ");
    ck_assert_contains(head_of(calls.test, 0), "X-Key: 1");
    ck_assert_str_eq(fault_server_request(calls.test->server, 0)->body, "body");
    rig_close(calls.test);
}

TEST(a_call_cancelled_before_its_first_step_sends_nothing)
{
    tally calls = {.test = rig_serve(IN_A_LOOP, FAULT_SERVER({.status = 200}), "")};
    ballast_http_id first = start(&calls, "POST");
    ballast_http_cancel(calls.test->loop, first);
    ck_assert_int_eq(calls.ended, 0);
    ballast_http_loop_run(calls.test->loop);
    ck_assert_int_eq(calls.by_reason[BALLAST_REASON_CANCELLED], 1);

    start(&calls, "POST");
    ballast_http_cancel(calls.test->loop, first); /* its slot is the second call's now */
    ballast_http_loop_run(calls.test->loop);
    ck_assert_int_eq(calls.by_reason[BALLAST_REASON_NONE], 1);
    ck_assert_uint_eq(fault_server_count(calls.test->server), 1);
    rig_close(calls.test);
}

TEST(shutdown_cancels_every_stage_and_refuses_new_calls)
{
    tally calls = {.more_to_start = 100};
    calls.test = rig_serve(
        IN_A_LOOP, FAULT_SERVER({.status = 503}, {.then = THEN_HANG}),
        "clock=real base_delay=25s jitter=none rate_limit=1/min rate_burst=2 rate_max_wait=off");
    for (int i = 0; i < 3; i++)
        start(&calls, "GET");
    while (fault_server_count(calls.test->server) < 2 || !calls.test->last_wait)
        turn(calls.test->loop, 5);
    start(&calls, "GET");
    ballast_http_loop_shutdown(calls.test->loop);
    ck_assert_uint_eq(start(&calls, "GET"), 0);
    ck_assert_uint_eq(ballast_http_loop_step(calls.test->loop), 0);
    ck_assert(calls.ended == 4 && calls.by_reason[BALLAST_REASON_CANCELLED] == 4);
    ck_assert_uint_eq(fault_server_count(calls.test->server), 2);
    rig_close(calls.test);
}

TEST(a_forked_child_does_not_make_its_parents_calls)
{
    tally calls = {.test =
                       rig_serve(IN_A_LOOP, FAULT_SERVER({.status = 200, .delay_ms = 200}), "")};
    start(&calls, "POST");
    while (fault_server_count(calls.test->server) < 1)
        turn(calls.test->loop, 5);
    start(&calls, "POST");
    int unfinished = 2 - calls.ended;
    pid_t child = fork();
    if (child == 0) {
        ballast_http_loop_run(calls.test->loop);
        _exit(calls.by_reason[BALLAST_REASON_CANCELLED] != unfinished);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ballast_http_loop_run(calls.test->loop);
    ck_assert(status == 0 && calls.by_reason[BALLAST_REASON_NONE] == 2);
    ck_assert_uint_eq(fault_server_count(calls.test->server), 2);
    rig_close(calls.test);
}

enum {
    CROWD = 5000
};

TEST(one_thread_holds_five_thousand_calls_against_nginx)
{
    allow_descriptors(CROWD + 1000);
    nginx server = nginx_start((nginx_options){.server = "return 200 ok;"});
    tally calls = {.test = rig_open(IN_A_LOOP, server.url,
                                    "attempt_timeout=off connect_timeout=off max_retries=0")};
    size_t before = open_descriptors();
    kill(server.process, SIGSTOP); /* the kernel still takes connections and requests for it */
    for (int i = 0; i < CROWD; i++)
        start(&calls, "GET");
    ck_assert_uint_eq(ballast_http_loop_step(calls.test->loop), CROWD);
    while (open_descriptors() - before < CROWD)
        for (int i = 0; i < 100; i++)
            turn(calls.test->loop, 1);

    kill(server.process, SIGCONT);
    ballast_http_loop_run(calls.test->loop);
    ck_assert_int_eq(calls.by_reason[BALLAST_REASON_NONE], CROWD);
    rig_close(calls.test);
    nginx_stop(&server);
}

enum {
    RACES = 10000,
    RACERS = 4
};

/* Starts each call, and cancels it at about the time that it would end. */
static void *race(void *user)
{
    tally *calls = user;
    ballast_time delay = 0;
    for (int i = 0; i < RACES; i += RACERS) {
        ballast_http_id ids[RACERS];
        for (int j = 0; j < RACERS; j++)
            ids[j] = start(calls, "GET");
        ballast_sleep_until(ballast_now() + delay, NULL);
        bool too_late = calls->ended >= i + RACERS / 2;
        for (int j = 0; j < RACERS; j++)
            ballast_http_cancel(calls->test->loop, ids[j]);
        delay = too_late ? delay - delay / 8 : delay + delay / 8 + BALLAST_MICROSECOND;
        AWAIT(calls->ended == i + RACERS);
    }
    return NULL;
}

TEST(cancel_racing_completion_ends_each_call_once_and_gives_every_slot_back)
{
    nginx server = nginx_start((nginx_options){.server = "return 200 ok;"});
    tally calls = {.test = rig_open(IN_A_LOOP, server.url, text("max_concurrent=%d", RACERS))};
    pthread_t racer;
    pthread_create(&racer, NULL, race, &calls);
    while (calls.ended < RACES)
        turn(calls.test->loop, -1);
    pthread_join(racer, NULL);
    int won = calls.by_reason[BALLAST_REASON_NONE];
    ck_assert_int_eq(won + calls.by_reason[BALLAST_REASON_CANCELLED], RACES);
    ck_assert(won > 0 && won < RACES);

    for (int i = 0; i <= RACERS; i++)
        start(&calls, "GET");
    ballast_http_loop_run(calls.test->loop);
    ck_assert_int_eq(calls.by_reason[BALLAST_REASON_NONE], won + RACERS);
    ck_assert_int_eq(calls.by_reason[BALLAST_REASON_TOO_BUSY], 1);
    rig_close(calls.test);
    nginx_stop(&server);
}

TEST(an_idle_connection_that_the_server_closes_wakes_the_loop_only_once)
{
    rig *test = rig_serve(1, FAULT_SERVER({.status = 200}), "");
    ck_assert_ending(rig_get(test, "/"), "ok");
    fault_server_stop(test->server);
    test->server = NULL;
    ballast_http_loop_step(test->loop);
    struct pollfd ready = {ballast_http_loop_descriptor(test->loop), POLLIN, 0};
    ck_assert_int_eq(poll(&ready, 1, 0), 0);
    rig_close(test);
}

static atomic_int replies_sent;
static atomic_bool may_reply;

static fault_step reply_when_allowed(const fault_request *request, int socket, void *user)
{
    (void)request, (void)user;
    static const char reply[] = "HTTP/1.1 204 Done\r\n\r\n";
    AWAIT(may_reply);
    fault_send(socket, reply, sizeof reply - 1);
    replies_sent++;
    return (fault_step){.then = THEN_KEEP};
}

TEST_ROUNDS(replies_that_came_during_a_stall_are_all_read, 2)
{
    bool past_the_deadline = _i;
    tally calls = {.test = rig_serve(IN_A_LOOP, fault_server_start_with(reply_when_allowed, NULL),
                                     "attempt_timeout=3s")};
    for (int i = 0; i < 40; i++)
        start(&calls, "POST");
    while (fault_server_count(calls.test->server) < 40)
        turn(calls.test->loop, 1);
    may_reply = true;
    AWAIT(replies_sent == 40);
    ballast_sleep_until(ballast_now() + (past_the_deadline ? 3 * SEC : 0), NULL);

    /* As in an edge-triggered loop, which the descriptor wakes only once. */
    while (ballast_http_loop_step(calls.test->loop) > 0)
        ck_assert_int_eq(ballast_http_loop_timeout(calls.test->loop), 0);
    ck_assert_int_eq(calls.by_reason[BALLAST_REASON_NONE], 40);
    rig_close(calls.test);
}

TEST(an_idle_pool_is_closed_though_a_later_one_is_in_use)
{
    loop_pools pools = {0};
    ck_assert(ballast_pools_open(&pools));
    ballast_pools_pick(&pools, true, NULL, 0);
    const http_pool *in_use = ballast_pools_pick(&pools, false, NULL, BALLAST_MINUTE);
    ballast_pools_tick(&pools, SPARE_IDLE_LIMIT);
    ck_assert(!pools.all[0] && pools.all[1] == in_use);

    const http_pool *reopened = ballast_pools_pick(&pools, true, NULL, SPARE_IDLE_LIMIT);
    ck_assert(pools.count == 2 && pools.all[0] == reopened);
    ballast_pools_tick(&pools, 2 * SPARE_IDLE_LIMIT);
    ck_assert_uint_eq(ballast_pools_due(&pools), BALLAST_OFF);
    ballast_pools_close(&pools);
}

/* It has no answer at first, and says to ask again only when the call's time is nearly up. */
static ballast_quota_answer answer_on_waking(ballast_quota *quota, ballast_claim *claim,
                                             ballast_time now)
{
    (void)quota;
    bool asked_before = claim->notes[0]++ > 0;
    claim->when = asked_before ? now : claim->deadline - 1;
    if (!asked_before)
        ballast_claim_wake(claim);
    return asked_before ? BALLAST_QUOTA_GRANTED : BALLAST_QUOTA_PENDING;
}

static void release_nothing(ballast_quota *quota)
{
    (void)quota;
}

BOTH_WAYS(a_waiting_call_is_woken)
{
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 200}), "clock=real total_timeout=20s");
    ballast_quota quota = {.take = answer_on_waking, .release = release_nothing};
    ballast_guard_attach_quota(test->guard, &quota);
    ck_assert_ending(rig_get(test, "/"), "ok");
    rig_close(test);
}
