/* A write on a program's own handle is sent once, yet whatever libcurl would serve is served. */
#include <stdio.h>
#include <sys/socket.h>

#include "http/perform/program.h"
#include "support/nginx.h"

static const fault_step fine = {.status = 200, .body = "fine"};
static const fault_step sorry = {.status = 503, .body = "sorry"};
static const fault_step drop = {.then = THEN_CLOSE};
static const fault_step fine_then_close = {.status = 200, .body = "fine", .then = THEN_CLOSE};

/* The ways that a program gives libcurl a body. Each holds "order=1". */
typedef enum body_kind {
    FIELDS,
    FORM,
    READ_POST,
    FILE_PUT,
    BODY_KINDS
} body_kind;

static curl_mime *form;
static FILE *file;

/* Unlike its own default, libcurl cannot rewind this. */
static size_t read_from(char *bytes, size_t size, size_t count, void *stream)
{
    return fread(bytes, size, count, stream);
}

static void give_body(program *app, body_kind kind)
{
    write_file(scratch("order"), "--order=1", 9);
    file = must(fopen(scratch("order"), "r"));
    fseek(file, 2, SEEK_SET);
    form = curl_mime_init(app->easy);
    curl_mimepart *part = curl_mime_addpart(form);
    curl_mime_name(part, "file");
    curl_mime_filedata(part, scratch("order"));

    curl_easy_setopt(app->easy, CURLOPT_READDATA, file);
    curl_easy_setopt(app->easy, CURLOPT_EXPECT_100_TIMEOUT_MS, 1L);
    if (kind == READ_POST)
        curl_easy_setopt(app->easy, CURLOPT_READFUNCTION, read_from);
    if (kind == FIELDS)
        program_use_method(app, "POST");
    else if (kind == FORM)
        curl_easy_setopt(app->easy, CURLOPT_MIMEPOST, form);
    else
        curl_easy_setopt(app->easy, kind == FILE_PUT ? CURLOPT_UPLOAD : CURLOPT_POST, 1L);
}

static void close_all(program *app)
{
    program_close(app);
    curl_mime_free(form);
    if (file)
        fclose(file);
}

static void assert_body_arrived(const program *app, size_t request)
{
    ck_assert_contains(fault_server_request(app->rig->server, request)->body, "order=1");
}

TEST_ROUNDS(a_write_that_could_not_connect_is_retried_with_no_options, BODY_KINDS)
{
    int port = free_port();
    program *app = program_open(text("http://127.0.0.1:%d", port), "breaker_force=closed");
    give_body(app, (body_kind)_i);
    ck_assert_int_eq(program_perform(app), CURLE_COULDNT_CONNECT);
    ck_assert_str_eq(program_ending(app),
                     "failed retries_exhausted connect, 5 attempts, 0 requests");
    ck_assert_contains(app->error, "connect");

    app->rig->server = fault_server_start_at(1, port, (fault_step[FAULT_SCRIPT_MAX]){fine});
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    assert_body_arrived(app, 0);
    close_all(app);
}

TEST(bare_libcurl_does_repeat_a_post)
{
    program *app = program_serve(FAULT_SERVER(fine, drop, fine), "");
    program_use_method(app, "POST");
    for (int call = 0; call < 2; call++)
        ck_assert_int_eq(curl_easy_perform(app->easy), CURLE_OK);
    ck_assert_uint_eq(fault_server_count(app->rig->server), 3);
    close_all(app);
}

TEST_ROUNDS(a_write_that_is_lost_on_a_reused_connection_is_not_repeated, BODY_KINDS)
{
    program *app = program_serve(FAULT_SERVER(fine, drop, fine), "");
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    give_body(app, (body_kind)_i);
    CURLcode code = program_perform(app);
    ck_assert_str_eq(program_ending(app),
                     "failed not_repeatable connection_lost, 1 attempts, 2 requests");
    ck_assert_int_eq(code, CURLE_GOT_NOTHING);
    ck_assert_ptr_null(strstr(app->error, "pre-request"));

    fseek(file, 2, SEEK_SET);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    assert_body_arrived(app, 2);
    close_all(app);
}

TEST_ROUNDS(a_read_that_is_lost_on_a_reused_connection_is_served_with_no_retry, 2)
{
    program *app = program_serve(FAULT_SERVER(fine, drop, fine), "max_retries=0");
    if (_i) {
        program_use_method(app, "POST");
        program_options(app)->idempotent = true;
    }
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(program_ending(app), "ok, 1 attempts, 3 requests");
    close_all(app);
}

TEST_ROUNDS(a_connection_that_the_server_has_closed_costs_a_write_nothing, BODY_KINDS)
{
    program *app = program_serve(FAULT_SERVER(fine_then_close), "max_retries=0");
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    fault_server_await_closed(app->rig->server);
    give_body(app, (body_kind)_i);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(program_ending(app), "ok, 1 attempts, 2 requests");
    assert_body_arrived(app, 1);
    close_all(app);
}

TEST_ROUNDS(nor_does_a_restart_of_a_tls_server, 2)
{
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx server = nginx_start(
        (nginx_options){.server = "return 200 ok;", .certificate = "server", .without_http2 = _i});
    program *app = program_open(server.url, "max_retries=0");
    curl_easy_setopt(app->easy, CURLOPT_CAINFO, scratch("server.pem"));
    /* No body: nginx would reply before reading it, and then send what could be a goodbye. */
    curl_easy_setopt(app->easy, CURLOPT_CUSTOMREQUEST, "POST");
    for (int call = 0; call < 4; call++) {
        ck_assert_int_eq(program_perform(app), CURLE_OK);
        ck_assert_int_eq(program_info(app, CURLINFO_NUM_CONNECTS), call % 2 == 0);
        if (call == 1) {
            nginx_stop(&server);
            nginx_restart(&server);
        }
    }
    close_all(app);
    nginx_stop(&server);
}

#define DIGEST "WWW-Authenticate: Digest realm=\"r\", nonce=\"n\"\r\n"

static const struct {
    fault_step first;
    const char *second;
} detours[] = {
    {{307, .headers = "Location: /b\r\n"}, "POST /b"},
    {{303, .headers = "Location: /b\r\n"}, "GET /b"},
    {{401, .headers = DIGEST}, "Authorization: Digest"},
};

static program *post_by_detour(fault_server *server)
{
    program *app = program_serve(server, "");
    program_use_method(app, "POST");
    curl_easy_setopt(app->easy, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(app->easy, CURLOPT_HTTPAUTH, CURLAUTH_ANY);
    curl_easy_setopt(app->easy, CURLOPT_USERPWD, "me:secret");
    return app;
}

TEST_EACH(a_post_follows_redirects_and_rounds_of_authentication, detours)
{
    program *app = post_by_detour(FAULT_SERVER(detours[_i].first, fine));
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(program_ending(app), "ok, 1 attempts, 2 requests");
    ck_assert_contains(head_of(app->rig, 1), detours[_i].second);
    ck_assert_str_eq(app->body, "fine");
    close_all(app);
}

TEST_EACH(a_post_that_is_lost_after_one_of_those_is_not_repeated, detours)
{
    program *app = post_by_detour(FAULT_SERVER(detours[_i].first, drop, fine));
    program_give_callbacks(app)->fixed_body = true;
    program_perform(app);
    ck_assert_str_eq(program_ending(app),
                     detours[_i].first.status == 303
                         ? "ok, 1 attempts, 3 requests"
                         : "failed not_repeatable connection_lost, 1 attempts, 2 requests");
    close_all(app);
}

static size_t await_close(char *line, size_t size, size_t count, void *server)
{
    if (strncmp(line, "Location", 8) == 0)
        fault_server_await_closed(server);
    return size * count;
}

TEST(a_post_follows_a_redirect_whose_connection_was_closed_unannounced)
{
    fault_step moved = {307, THEN_CLOSE, "Location: /b\r\n"};
    program *app = post_by_detour(FAULT_SERVER(moved, fine));
    curl_easy_setopt(app->easy, CURLOPT_HEADERFUNCTION, await_close);
    curl_easy_setopt(app->easy, CURLOPT_HEADERDATA, app->rig->server);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(program_ending(app), "ok, 1 attempts, 2 requests");
    assert_body_arrived(app, 1);
    close_all(app);
}

TEST(a_post_is_not_repeated_for_a_failure_of_the_get_that_follows_it)
{
    program *app = post_by_detour(FAULT_SERVER(detours[1].first, {.status = 421}, fine));
    program_give_callbacks(app)->fixed_body = true;
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(program_ending(app), "failed not_repeatable status, 1 attempts, 2 requests");
    close_all(app);
}

TEST(a_proxys_new_tunnel_is_not_taken_for_a_reply)
{
    fault_step open = {.raw = "HTTP/1.1 200 Open\r\nVia: proxy\r\n\r\n"};
    program *app = program_serve(FAULT_SERVER(open, fine, drop, open, fine), "");
    curl_easy_setopt(app->easy, CURLOPT_PROXY, app->rig->options.url);
    curl_easy_setopt(app->easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
    program_use_method(app, "POST");
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_int_eq(program_perform(app), CURLE_GOT_NOTHING);
    ck_assert_uint_eq(fault_server_count(app->rig->server), 4);
    close_all(app);
}

static curl_socket_t open_once(void *opened, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    return (*(int *)opened)++ == 0 ? socket(address->family, address->socktype, address->protocol)
                                   : CURL_SOCKET_BAD;
}

TEST(a_post_that_was_sent_never_ends_as_if_it_could_not_connect)
{
    int opened = 0;
    program *app = program_serve(FAULT_SERVER(fine, drop), "");
    curl_easy_setopt(app->easy, CURLOPT_OPENSOCKETFUNCTION, open_once);
    curl_easy_setopt(app->easy, CURLOPT_OPENSOCKETDATA, &opened);
    program_use_method(app, "POST");
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_int_eq(program_perform(app), CURLE_GOT_NOTHING);
    ck_assert_str_eq(program_ending(app),
                     "failed not_repeatable connection_lost, 1 attempts, 2 requests");
    close_all(app);
}

/* Rewinding. */

static int seek_past_dashes(void *stream, curl_off_t offset, int origin)
{
    return fseeko(stream, offset + 2, origin) == 0 ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

TEST_ROUNDS(a_body_is_sent_again_whole_if_it_can_be_rewound, BODY_KINDS)
{
    program *app = program_serve(FAULT_SERVER(sorry, drop, fine), "");
    give_body(app, (body_kind)_i);
    ballast_curl_options *options = program_give_callbacks(app);
    options->idempotent = _i != FILE_PUT;
    options->fixed_body = _i < READ_POST;
    options->seek = _i == READ_POST ? seek_past_dashes : NULL;
    options->seek_data = _i < READ_POST ? NULL : file;
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(program_ending(app), "ok, 3 attempts, 3 requests");
    for (size_t request = 1; request < 3; request++)
        ck_assert_str_eq(fault_server_request(app->rig->server, request)->body,
                         fault_server_request(app->rig->server, 0)->body);
    assert_body_arrived(app, 2);
    close_all(app);
}

static int cannot_seek(void *stream, curl_off_t offset, int origin)
{
    (void)stream, (void)offset, (void)origin;
    return CURL_SEEKFUNC_CANTSEEK;
}

static const struct {
    const char *method;
    curl_seek_callback seek;
} unrewound[] = {{"PUT"}, {"PUT", cannot_seek}, {"DELETE"}, {"GET"}};

TEST_EACH(otherwise_it_is_sent_once_whatever_its_method, unrewound)
{
    program *app = program_serve(FAULT_SERVER(sorry, fine), "");
    give_body(app, FILE_PUT);
    curl_easy_setopt(app->easy, CURLOPT_CUSTOMREQUEST, unrewound[_i].method);
    program_give_callbacks(app)->seek = unrewound[_i].seek;
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(program_ending(app), "failed not_repeatable status, 1 attempts, 1 requests");
    ck_assert_str_eq(app->body, "sorry");

    ck_assert_int_eq(curl_easy_perform(app->easy), CURLE_OK);
    ck_assert_contains(head_of(app->rig, 1), text("%s /path", unrewound[_i].method));
    close_all(app);
}

TEST(a_retried_get_leaves_no_method_on_the_handle)
{
    program *app = program_serve(FAULT_SERVER(drop, fine), "");
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    program_use_method(app, "POST");
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_contains(head_of(app->rig, 2), "POST /path");
    close_all(app);
}
