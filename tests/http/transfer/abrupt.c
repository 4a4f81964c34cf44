/* Servers that refuse a stream, or answer before they have the whole request. */
#include <curl/curl.h>
#include <signal.h>

#include "http/perform/program.h"
#include "support/nginx.h"

static pid_t server;
static char large[16 << 20];

static rig *rig_for(int round, const char *protocol, const char *settings)
{
    bool secure = strcmp(protocol, "plain") != 0;
    int port = free_port();
    if (secure)
        make_certificate("server", NULL, "IP:127.0.0.1");
    const char *const command[] = {
        "/usr/bin/python3",
        text("%s/tests/http/transfer/abrupt_server.py", getenv("BALLAST_SOURCE")),
        text("%d", port),
        scratch("arrivals"),
        protocol,
        scratch("server.pem"),
        scratch("server.key"),
        NULL};
    server = process_serve(command, scratch("server.log"), port);
    return rig_open(round, text("%s://127.0.0.1:%d", secure ? "https" : "http", port),
                    secure ? text("ca_file=%s %s", scratch("server.pem"), settings) : settings);
}

static void close_all(rig *test)
{
    rig_close(test);
    process_stop(server, SIGKILL);
}

static unsigned logged(const char *part)
{
    char *log = must(read_file(scratch("arrivals"), NULL));
    unsigned count = 0;
    for (const char *at = log; (at = strstr(at, part)); at++)
        count++;
    free(log);
    return count;
}

static const ballast_http_response *send_zeros(rig *test, const char *method, const char *path,
                                               size_t size)
{
    ballast_http_request request = request_for(method, path);
    request.body = large;
    request.body_size = size;
    return rig_send(test, &request);
}

/* Refusals. */

#define LOST "failed not_repeatable connection_lost, maybe_sent"

static const struct {
    const char *path; /* a number says how many times the server does it */
    const char *ending;
    unsigned arrivals;
    unsigned attempts_if_new;
} refusals[] = {
    {"/refuse/1", "ok, answered", 2, 2},
    {"/leave-out/1", "ok, answered", 2, 2},
    {"/http1/1", "ok, answered", 2, 1},
    {"/reset/1", LOST, 1, 1},
    {"/drop/1", LOST, 1, 1},
    {"/leave/1", LOST, 1, 1},
    {"/reset-and-leave/1", LOST, 1, 1},
};

BOTH_WAYS_EACH(a_post_is_sent_again_only_if_the_server_says_that_it_did_nothing, refusals)
{
    rig *test = rig_for(_i, "h2", "breaker_force=closed");
    for (int variant = 0; variant < 4; variant++) {
        bool reused = variant % 2;
        size_t size = variant < 2 ? 7 : 200000;
        const char *path = text("%s/%d", refusals[ROW].path, variant);
        rig *caller = rig_open(_i, test->options.url, text("ca_file=%s", test->options.ca_file));
        if (reused)
            ck_assert_ending(send_zeros(caller, "POST", "/ok", 7), "ok");
        const ballast_http_response *response = send_zeros(caller, "POST", path, size);
        const char *got = text("%s: %s, %s, %u arrivals", path, ending_of(response),
                               ballast_delivery_name(response->delivery), logged(path));
        const char *wanted =
            text("%s: %s, %u arrivals", path, refusals[ROW].ending, refusals[ROW].arrivals);
        ck_assert_str_eq(got, wanted);
        ck_assert_uint_eq(response->result.attempts, reused ? 1 : refusals[ROW].attempts_if_new);
        if (response->result.outcome == BALLAST_OK)
            ck_assert_str_eq(response->reply.body, text("%zu", size));
        rig_close(caller);
    }
    close_all(test);
}

static program *program_posting_to(const rig *test, const char *settings)
{
    program *app = program_open(test->options.url, settings);
    curl_easy_setopt(app->easy, CURLOPT_CAINFO, test->options.ca_file);
    program_use_method(app, "POST");
    return app;
}

static CURLcode perform_at(program *app, const char *path)
{
    curl_easy_setopt(app->easy, CURLOPT_URL, text("%s%s", app->rig->options.url, path));
    return program_perform(app);
}

TEST(a_programs_own_post_is_repeated_only_after_a_refusal_that_is_sure)
{
    rig *test = rig_for(0, "h2", "");
    program *app = program_posting_to(test, "");
    ck_assert_int_eq(perform_at(app, "/http1/1"), CURLE_OK);
    ck_assert_uint_eq(logged("/http1/1"), 2);
    program_close(app);

    /* On a reused connection it looks like a loss, and libcurl keeps its note for a later one. */
    app = program_posting_to(test, "breaker_force=closed");
    ck_assert_int_eq(perform_at(app, "/ok"), CURLE_OK);
    ck_assert_int_eq(perform_at(app, "/refuse/1"), CURLE_GOT_NOTHING);
    curl_easy_setopt(app->easy, CURLOPT_FRESH_CONNECT, 1L);
    ck_assert_int_ne(perform_at(app, "/drop/1"), CURLE_OK);
    ck_assert_uint_eq(logged("/drop/1"), 1);
    program_close(app);
    close_all(test);
}

TEST(a_programs_own_handle_leaves_a_connection_that_timed_out)
{
    rig *test = rig_for(0, "h2", "");
    program *app = program_posting_to(test, "read_timeout=300ms");
    ck_assert_int_eq(perform_at(app, "/hold"), CURLE_OPERATION_TIMEDOUT);
    ck_assert(ballast_guard_update(app->rig->guard, (ballast_policy[]){policy_from("")}, NULL));
    for (long connects = 1; connects >= 0; connects--) {
        ck_assert_int_eq(perform_at(app, "/ok"), CURLE_OK);
        ck_assert_int_eq(program_info(app, CURLINFO_NUM_CONNECTS), connects);
    }
    program_close(app);
    close_all(test);
}

BOTH_WAYS(a_server_that_refuses_everything_is_named_and_asked_once_an_attempt)
{
    rig *test = rig_for(_i, "h2", "");
    const ballast_http_response *response = send_zeros(test, "POST", "/refuse", 7);
    ck_assert_ending(response, "failed retries_exhausted connect");
    ck_assert_int_eq(response->delivery, BALLAST_NOT_SENT);
    ck_assert_contains(response->message, "REFUSED_STREAM");
    ck_assert_uint_eq(logged("/refuse"), response->result.attempts);
    close_all(test);
}

BOTH_WAYS(a_refusal_vouches_for_no_later_request)
{
    rig *test = rig_for(_i, "h2", "");
    ck_assert_ending(send_zeros(test, "POST", "/ok", 7), "ok");
    ck_assert_ending(send_zeros(test, "POST", "/refuse/1", 7), "ok");
    ck_assert_ending(send_zeros(test, "POST", "/drop/1", 7),
                     "failed not_repeatable connection_lost");
    ck_assert_uint_eq(logged("/drop"), 1);
    close_all(test);
}

static bool set_fields(void *curl, const ballast_attempt *attempt, void *user)
{
    (void)attempt, (void)user;
    return curl_easy_setopt(curl, CURLOPT_POSTFIELDS, "four") == CURLE_OK;
}

BOTH_WAYS(a_hooks_body_is_sent_again_after_a_refusal)
{
    rig *test = rig_for(_i, "h2", "");
    ballast_http_request request;
    ballast_http_request_init(&request, "POST", "/ok");
    request.hooks.configure = set_fields;
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "4");
    request.url = "/refuse/1";
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "4");
    request.url = "/http1";
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "4");
    close_all(test);
}

/* nginx retiring its connections. */

static rig *shared;
static unsigned posts_started, posts_wanted;

static void post_next(const ballast_http_response *response, void *user)
{
    (void)user;
    if (response)
        ck_assert_ending(response, "ok");
    ballast_http_response_free(response);
    if (posts_started == posts_wanted)
        return;
    ballast_http_request request = request_for("POST", text("/%u", ++posts_started));
    ck_assert(ballast_http_start(shared->loop, shared->client, &request, post_next, NULL));
}

BOTH_WAYS(each_post_arrives_once_while_nginx_retires_its_connections)
{
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx retiring = nginx_start((nginx_options){
        .certificate = "server",
        .http = "log_format arrival 'posted $uri';",
        .server = "keepalive_requests 13; access_log arrivals arrival; return 200;"});
    shared = rig_open(_i, retiring.url, text("ca_file=%s", scratch("server.pem")));
    posts_wanted = shared->loop ? 400 : 40;
    for (int i = 0; shared->loop && i < 30; i++)
        post_next(NULL, NULL);
    if (shared->loop)
        ballast_http_loop_run(shared->loop);
    while (posts_started < posts_wanted)
        ck_assert_ending(send_zeros(shared, "POST", text("/%u", ++posts_started), 7), "ok");
    AWAIT(logged("posted") >= posts_wanted);
    for (unsigned i = 1; i <= posts_wanted; i++)
        ck_assert_uint_eq(logged(text("posted /%u\n", i)), 1);
    rig_close(shared);
    nginx_stop(&retiring);
}

/* Early answers. */

static const char *const protocols[] = {"plain", "tls", "h2"};

static void expect_answer(rig *test, int status, const char *how, unsigned times)
{
    const char *path = text("/early/%d/%s", status, how);
    for (unsigned i = 0; i < times; i++) {
        unsigned hang_ups = logged("hung up") + (strstr(how, "close") != NULL);
        const ballast_http_response *response = send_zeros(test, "PUT", path, sizeof large);
        ck_assert_msg(response->reply.status == status, "%s: %s", path, response->message);
        ck_assert_str_eq(response->reply.body, "the answer");
        AWAIT(logged("hung up") == hang_ups); /* or the next would race with the close */
    }
    ck_assert_uint_eq(logged(path), times);
}

BOTH_WAYS_EACH(an_answer_and_a_close_during_an_upload_is_the_result, protocols)
{
    rig *test = rig_for(_i, protocols[ROW], "max_retries=0");
    const unsigned times = 6;
    expect_answer(test, 413, "length/close", times);
    expect_answer(test, 200, "length/close", times);
    expect_answer(test, 413, "chunks/close", times);
    expect_answer(test, 413, "open/close", times);
    if (strcmp(protocols[ROW], "h2") != 0) {
        expect_answer(test, 200, "chunks/close", times);
    } else {
        expect_answer(test, 413, "length/decline", times);
        expect_answer(test, 200, "length/decline", times);
        expect_answer(test, 200, "open/decline", times);
    }
    close_all(test);
}

BOTH_WAYS_EACH(an_early_success_that_is_cut_is_no_answer, protocols)
{
    rig *test = rig_for(_i, protocols[ROW], "max_retries=0 breaker_force=closed");
    for (unsigned i = 1; i <= 6; i++) {
        ck_assert_ending(send_zeros(test, "PUT",
                                    i % 2 ? "/early/200/cut/close" : "/early/200/half/close",
                                    sizeof large),
                         "failed retries_exhausted connection_lost");
        AWAIT(logged("hung up") == i);
    }
    close_all(test);
}

BOTH_WAYS_EACH(a_server_that_answers_early_and_reads_on_gets_the_whole_body, protocols)
{
    rig *test = rig_for(_i, protocols[ROW], "");
    ck_assert_ending(send_zeros(test, "PUT", "/early/200/length/read", 4 << 20), "ok");
    AWAIT(logged("read it all") == 1);
    close_all(test);
}

BOTH_WAYS(an_answer_stands_if_the_server_then_only_stops_reading)
{
    rig *test = rig_for(_i, "h2", "max_retries=0 read_timeout=1s");
    expect_answer(test, 200, "length/ignore", 1);
    close_all(test);
}

BOTH_WAYS(nginx_may_accept_a_request_without_its_body)
{
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx hasty = nginx_start((nginx_options){
        .certificate = "server",
        .server =
            "location /ok { return 200 fine; } location /small { client_max_body_size 1k; }"});
    rig *test = rig_open(_i, hasty.url, text("max_retries=0 ca_file=%s", scratch("server.pem")));
    for (int i = 0; i < 5; i++) {
        ck_assert_str_eq(send_zeros(test, "PUT", "/ok", sizeof large)->reply.body, "fine");
        ck_assert_int_eq(send_zeros(test, "PUT", "/small", sizeof large)->reply.status, 413);
    }
    rig_close(test);
    nginx_stop(&hasty);
}

static void expect_acceptance(const ballast_http_response *response, void *user)
{
    (void)user;
    ck_assert_ending(response, "ok");
    ballast_http_response_free(response);
}

TEST(nginx_may_accept_a_burst_of_small_posts_without_their_bodies)
{
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx hasty = nginx_start((nginx_options){
        .certificate = "server",
        .server = "location /words { return 200 fine; } location / { return 200; }"});
    rig *test = rig_open(1, hasty.url, text("ca_file=%s", scratch("server.pem")));
    for (int i = 0; i < 200; i++) {
        ballast_http_request request = request_for("POST", i % 2 ? "/" : "/words");
        ck_assert(ballast_http_start(test->loop, test->client, &request, expect_acceptance, NULL));
    }
    ballast_http_loop_run(test->loop);
    rig_close(test);
    nginx_stop(&hasty);
}

/* Paused streams. */

static atomic_long blocks_held; /* by libcurl */

static void *count_block(void *block)
{
    blocks_held += block != NULL;
    return block;
}

static void *counted_malloc(size_t size)
{
    return count_block(malloc(size));
}

static void *counted_calloc(size_t count, size_t size)
{
    return count_block(calloc(count, size));
}

static char *counted_strdup(const char *original)
{
    return count_block(strdup(original));
}

static void *counted_realloc(void *block, size_t size)
{
    return block ? realloc(block, size) : counted_malloc(size);
}

static void counted_free(void *block)
{
    blocks_held -= block != NULL;
    free(block);
}

static ballast_flow pause_for_ever(const ballast_http_reply *head, const void *bytes, size_t size,
                                   void *cancel)
{
    (void)head, (void)bytes, (void)size;
    if (cancel)
        ballast_cancel_request(cancel);
    return BALLAST_FLOW_PAUSE;
}

static unsigned calls_left;
static ballast_cancel *holding;

static void count_down(const ballast_http_response *response, void *user)
{
    (void)user;
    ck_assert_int_ne(response->result.outcome, BALLAST_OK);
    ballast_http_response_free(response);
    if (--calls_left == 1)
        ballast_cancel_request(holding);
}

static const struct {
    const char *path;
    bool cancelled;
} pauses[] = {{"/flood", true}, {"/flood", false}, {"/flood/reset", false}};

/* libcurl 7 forgets what it buffered for a stream, if another is using the connection. */
BOTH_WAYS_EACH(a_stream_that_ends_while_paused_leaks_nothing, pauses)
{
    ck_assert_int_eq(curl_global_init_mem(CURL_GLOBAL_DEFAULT, counted_malloc, counted_free,
                                          counted_realloc, counted_strdup, counted_calloc),
                     CURLE_OK);
    long before = blocks_held;
    rig *test = rig_for(_i, "h2", "max_retries=0 breaker_force=closed");
    ck_assert_ending(rig_get(test, "/ok"), "ok");
    ballast_cancel *cancels[9];
    for (size_t i = 0; i < COUNT_OF(cancels); i++) {
        ballast_http_request request = request_for("GET", i == 0 ? "/hold" : pauses[ROW].path);
        request.cancel = cancels[i] = must(ballast_cancel_new(NULL));
        request.sink.write = pause_for_ever;
        request.user = pauses[ROW].cancelled ? cancels[i] : NULL;
        request.deadline = i == 0 || pauses[ROW].cancelled ? BALLAST_OFF : test->now + 500 * MS;
        if (test->loop)
            calls_left +=
                ballast_http_start(test->loop, test->client, &request, count_down, NULL) != 0;
        else if (i > 0 && i < 4)
            ck_assert_int_eq(rig_send(test, &request)->result.outcome, BALLAST_FAILED);
    }
    holding = cancels[0];
    ck_assert_uint_eq(calls_left, test->loop ? COUNT_OF(cancels) : 0);
    if (test->loop)
        ballast_http_loop_run(test->loop);
    close_all(test);
    for (size_t i = 0; i < COUNT_OF(cancels); i++)
        ballast_cancel_free(cancels[i]);
    ck_assert_int_eq(blocks_held, before);
}
