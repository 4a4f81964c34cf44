/* What a program's callbacks see of a guarded call, and how long the call may take. */
#include <pthread.h>
#include <stdio.h>

#include "http/perform/program.h"
#include "http/perform/relay.h"
#include "support/nginx.h"

static const fault_step fine = {.status = 200, .body = "fine"};
static const fault_step sorry = {.status = 503, .body = "sorry"};
static const fault_step hang = {.then = THEN_HANG};

#define FINE_HEAD "HTTP/1.1 200 Scripted\r\nContent-Length: 4\r\n\r\n"
#define SORRY_HEAD "HTTP/1.1 503 Scripted\r\nContent-Length: 5\r\n\r\n"

TEST(an_error_page_that_is_retried_reaches_neither_callback)
{
    program *app = program_serve(FAULT_SERVER(sorry, sorry, fine), "");
    program_give_callbacks(app);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(program_ending(app), "ok, 3 attempts, 3 requests");
    ck_assert_str_eq(app->head, FINE_HEAD);
    ck_assert_str_eq(app->body, "fine");
    ck_assert_int_eq(program_info(app, CURLINFO_RESPONSE_CODE), 200);
    program_close(app);
}

TEST_ROUNDS(the_last_error_page_is_handed_over_once, 2)
{
    program *app = program_serve(FAULT_SERVER(sorry), "");
    if (_i)
        program_give_callbacks(app);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_uint_eq(app->result.attempts, _i ? 5 : 1);
    ck_assert_str_eq(app->head, SORRY_HEAD);
    ck_assert_str_eq(app->body, "sorry");
    ck_assert_int_eq(program_info(app, CURLINFO_RESPONSE_CODE), 503);
    program_close(app);
}

TEST_ROUNDS(an_error_that_gave_the_program_no_body_is_retried_with_no_options, 3)
{
    program *app = program_serve(FAULT_SERVER(_i ? sorry : (fault_step){.status = 503}, fine), "");
    curl_easy_setopt(app->easy, CURLOPT_FAILONERROR, (long)(_i == 1));
    program_use_method(app, _i == 2 ? "HEAD" : "GET");
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(program_ending(app), "ok, 2 attempts, 2 requests");
    ck_assert_str_eq(app->body, _i == 2 ? "" : "fine");
    ck_assert_contains(app->head, "503 Scripted");
    ck_assert_contains(app->head, FINE_HEAD);
    program_close(app);
}

TEST(headers_that_go_to_the_write_callback_are_of_one_reply_too)
{
    program *app = program_serve(FAULT_SERVER(sorry, fine), "");
    curl_easy_setopt(app->easy, CURLOPT_HEADER, 1L);
    program_give_callbacks(app);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(app->body, FINE_HEAD "fine");
    program_close(app);
}

TEST(they_arrive_even_with_no_header_callback_and_no_body)
{
    program *app = program_serve(FAULT_SERVER(sorry, fine), "");
    curl_easy_setopt(app->easy, CURLOPT_HEADER, 1L);
    program_use_method(app, "HEAD");
    program_give_callbacks(app)->header = NULL;
    app->options->header_data = NULL;
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(app->body, FINE_HEAD);
    program_close(app);
}

TEST(files_take_the_place_of_callbacks_and_stay_on_the_handle)
{
    program *app = program_serve(FAULT_SERVER(sorry, fine), "");
    FILE *body = program_options(app)->write_data = must(fopen(scratch("body"), "w"));
    FILE *head = program_options(app)->header_data = must(fopen(scratch("head"), "w"));
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_int_eq(curl_easy_perform(app->easy), CURLE_OK);
    fclose(body);
    fclose(head);
    char *saved[] = {read_file(scratch("body"), NULL), read_file(scratch("head"), NULL)};
    ck_assert_str_eq(saved[0], "finefine");
    ck_assert_str_eq(saved[1], FINE_HEAD FINE_HEAD);
    free(saved[0]);
    free(saved[1]);
    program_close(app);
}

TEST(an_error_page_that_is_too_long_to_keep_is_passed_on_and_not_retried)
{
    static char page[2 * MOST_KEPT_BACK];
    program *app = program_serve(
        FAULT_SERVER({.status = 503, .body = page, .body_size = sizeof page}, fine), "");
    program_give_callbacks(app);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(program_ending(app), "failed not_repeatable status, 1 attempts, 1 requests");
    ck_assert_uint_eq(app->body_size, sizeof page);
    program_close(app);
}

static bool cannot_reset(void *user)
{
    (void)user;
    return false;
}

TEST_ROUNDS(half_a_body_is_not_followed_by_another_unless_it_is_discarded, 2)
{
    fault_step half = {.raw = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf",
                       .then = THEN_CLOSE};
    program *app = program_serve(FAULT_SERVER(half, fine), "");
    program_give_callbacks(app)->reset = _i ? cannot_reset : NULL;
    ck_assert_int_eq(program_perform(app), _i ? CURLE_WRITE_ERROR : CURLE_PARTIAL_FILE);
    ck_assert_str_eq(app->body, "half");
    ck_assert_uint_eq(fault_server_count(app->rig->server), 1);
    program_close(app);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the types. */
static size_t refuse(char *bytes, size_t size, size_t count, void *user)
{
    (void)bytes, (void)size, (void)count, (void)user;
    return 0;
}

TEST_ROUNDS(a_callback_that_refuses_is_the_programs_own_error, 2)
{
    program *app = program_serve(FAULT_SERVER({.status = _i ? 404 : 200, .body = "text"}), "");
    program_give_callbacks(app)->write = refuse;
    ck_assert_int_eq(program_perform(app), CURLE_WRITE_ERROR);
    ck_assert_str_eq(program_ending(app), _i ? "failed rejected status, 1 attempts, 1 requests"
                                             : "failed local io, 1 attempts, 1 requests");
    program_close(app);
}

static curl_write_callback after_pause;
static int pauses;

static size_t pause_once(char *bytes, size_t size, size_t count, void *user)
{
    return pauses++ == 0 ? CURL_WRITEFUNC_PAUSE : after_pause(bytes, size, count, user);
}

static int resume(void *easy, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return pauses == 1 ? (int)curl_easy_pause(easy, CURLPAUSE_CONT) : 0;
}

static fault_step send_in_two(const fault_request *request, int socket, void *user)
{
    (void)request, (void)user;
    fault_send(socket, FINE_HEAD "fi", strlen(FINE_HEAD "fi"));
    return (fault_step){.raw = "ne", .delay_ms = 50};
}

TEST(a_callback_may_pause_the_body)
{
    program *app = program_serve(fault_server_start_with(send_in_two, NULL), "");
    after_pause = program_give_callbacks(app)->write;
    app->options->write = pause_once;
    curl_easy_setopt(app->easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(app->easy, CURLOPT_XFERINFOFUNCTION, resume);
    curl_easy_setopt(app->easy, CURLOPT_XFERINFODATA, app->easy);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(app->body, "fine");
    program_close(app);
}

TEST(fail_on_error_is_judged_by_the_status)
{
    program *app = program_serve(FAULT_SERVER(sorry, {.status = 404}), "");
    curl_easy_setopt(app->easy, CURLOPT_FAILONERROR, 1L);
    program_give_callbacks(app);
    ck_assert_int_eq(program_perform(app), CURLE_HTTP_RETURNED_ERROR);
    ck_assert_str_eq(program_ending(app), "failed rejected status, 2 attempts, 2 requests");
    ck_assert_contains(app->error, "404");
    program_close(app);
}

static const struct {
    const char *method;
    fault_step first;
    const char *retried, *unprocessed, *ending;
} advice[] = {
    {"GET", {503, .headers = "X-Should-Retry: false\r\n"}, NULL, NULL, "told_not_to_retry"},
    {"GET", {400, .headers = "X-Should-Retry: true\r\n"}, NULL, NULL, "ok, 2 attempts"},
    {"GET", {403, .headers = "Retry-After: 1\r\n"}, NULL, NULL, "ok, 2 attempts"},
    {"GET", {404}, "404", NULL, "ok, 2 attempts"},
    {"GET", {503}, "404", NULL, "not_repeatable"},
    {"POST", {503}, NULL, "503", "ok, 2 attempts"},
    {"POST", {503, .headers = "Ballast-Unprocessed: true\r\n"}, NULL, NULL, "not_repeatable"},
    {"POST", {421}, NULL, NULL, "ok, 2 attempts"},
};

TEST_EACH(statuses_and_a_servers_advice_mean_what_they_do_to_a_client, advice)
{
    program *app = program_serve(FAULT_SERVER(advice[_i].first, fine), "");
    program_use_method(app, advice[_i].method);
    ballast_curl_options *options = program_give_callbacks(app);
    options->fixed_body = true;
    options->retry_statuses = advice[_i].retried;
    options->unprocessed_statuses = advice[_i].unprocessed;
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_contains(program_ending(app), advice[_i].ending);
    ck_assert_uint_eq(fault_server_connections(app->rig->server),
                      advice[_i].first.status == 421 ? 2 : 1);
    program_close(app);
}

/* Time. */

TEST(the_programs_own_timeout_holds_on_every_call_and_is_not_retried)
{
    program *app = program_serve(FAULT_SERVER(hang), "");
    curl_easy_setopt(app->easy, CURLOPT_TIMEOUT_MS, 100L);
    for (int call = 0; call < 2; call++) {
        ck_assert_int_eq(program_perform(app), CURLE_OPERATION_TIMEDOUT);
        ck_assert_contains(program_ending(app), "failed not_repeatable");
        ck_assert_contains(app->error, "milliseconds");
    }
    ck_assert_int_eq(curl_easy_perform(app->easy), CURLE_OPERATION_TIMEDOUT);
    program_close(app);
}

TEST(the_guards_timeout_is_retried_and_explained)
{
    program *app = program_serve(FAULT_SERVER(hang), "read_timeout=100ms max_retries=1");
    program_options(app)->error_buffer = app->error;
    ck_assert_int_eq(program_perform(app), CURLE_OPERATION_TIMEDOUT);
    ck_assert_uint_eq(app->result.attempts, 2);
    ck_assert_str_eq(app->error, "the server was silent for read_timeout; no retries are left");
    program_close(app);
}

static fault_step trickle(const fault_request *request, int socket, void *user)
{
    (void)request, (void)user;
    static const char head[] = "HTTP/1.1 200 OK\r\nContent-Length: 30\r\n\r\n";
    fault_send(socket, head, sizeof head - 1);
    for (int i = 0; i < 30 && fault_send(socket, "x", 1); i++)
        sleep_for(30 * MS);
    return (fault_step){0};
}

TEST(a_body_that_flows_outlasts_attempt_timeout)
{
    program *app =
        program_serve(fault_server_start_with(trickle, NULL), "clock=real attempt_timeout=700ms");
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_uint_eq(app->body_size, 30);
    program_close(app);
}

TEST(a_body_that_flows_does_not_outlast_the_deadline)
{
    program *app = program_serve(fault_server_start_with(trickle, NULL), "clock=real");
    program_options(app)->deadline = ballast_now() + 200 * MS;
    ck_assert_int_eq(program_perform(app), CURLE_OPERATION_TIMEDOUT);
    ck_assert_uint_lt(app->body_size, 30);
    program_close(app);
}

static void *interrupt(void *user)
{
    program *app = user;
    fault_server_await(app->rig->server, 1);
    if (app->options)
        ballast_cancel_request(app->options->cancel);
    else
        ballast_guard_shutdown(app->rig->guard);
    return NULL;
}

TEST_ROUNDS(a_cancel_or_a_shutdown_ends_the_transfer, 2)
{
    program *app = program_serve(FAULT_SERVER(hang), "attempt_timeout=off total_timeout=off");
    ballast_cancel *cancel = ballast_cancel_new(NULL);
    if (_i)
        program_options(app)->cancel = cancel;
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, interrupt, app), 0);
    ck_assert_int_eq(program_perform(app), CURLE_ABORTED_BY_CALLBACK);
    ck_assert_str_eq(program_ending(app), "failed cancelled cancelled, 1 attempts, 1 requests");
    pthread_join(thread, NULL);
    ballast_cancel_free(cancel);
    program_close(app);
}

TEST(a_status_under_100_is_no_success)
{
    fault_server *origin = FAULT_SERVER({.raw = "220 this is not HTTP\r\n", .then = THEN_CLOSE});
    make_certificate("proxy", NULL, "IP:127.0.0.1");
    nginx proxy = nginx_start(
        (nginx_options){.server = text("location / { proxy_pass %s; }", fault_server_url(origin)),
                        .certificate = "proxy"});
    program *app = program_open(proxy.url, "max_retries=0");
    curl_easy_setopt(app->easy, CURLOPT_CAINFO, scratch("proxy.pem"));
    program_perform(app);
    ck_assert_uint_eq(fault_server_count(origin), 1);
    ck_assert_int_eq(app->result.outcome, BALLAST_FAILED);
    program_close(app);
    nginx_stop(&proxy);
    fault_server_stop(origin);
}

TEST(a_program_may_accept_a_reply_with_no_head)
{
    program *app = program_serve(FAULT_SERVER({.raw = "only a body\r\n", .then = THEN_CLOSE}), "");
    curl_easy_setopt(app->easy, CURLOPT_HTTP09_ALLOWED, 1L);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_int_eq(app->result.outcome, BALLAST_OK);
    program_close(app);
}
