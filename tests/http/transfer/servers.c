/* Against real servers: nginx for TLS, HTTP/2 and restarts, and httpbin. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "http/rig.h"
#include "support/nginx.h"

#define TRUST text("ca_file=%s", scratch("ca.pem"))

static nginx secure_nginx(const char *names, const char *directives)
{
    make_certificate("ca", NULL, NULL);
    make_certificate("server", "ca", names);
    return nginx_start((nginx_options){.certificate = "server", .server = directives});
}

BOTH_WAYS(tls_with_a_private_authority_speaks_http2)
{
    nginx server =
        secure_nginx("IP:127.0.0.1", "return 200 '$server_protocol $connection_requests';");
    rig *test = rig_open(_i, server.url, TRUST);
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "HTTP/2.0 1");
    ballast_http_request request = request_for("PUT", "/");
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "HTTP/2.0 2");
    request.method = "POST";
    ck_assert_contains(rig_send(test, &request)->reply.body, "HTTP/2.0");
    rig_close(test);
    nginx_stop(&server);
}

static const struct {
    const char *names, *authority;
} impostors[] = {{"IP:127.0.0.1", NULL}, {"IP:127.0.0.1", "other"}, {"DNS:elsewhere.test", "ca"}};

BOTH_WAYS_EACH(a_bad_certificate_is_broken_and_raises_an_event, impostors)
{
    nginx server = secure_nginx(impostors[ROW].names, "return 200;");
    make_certificate("other", NULL, NULL);
    const char *authority = impostors[ROW].authority;
    rig *test =
        rig_open(_i, server.url, authority ? text("ca_file=%s.pem", scratch(authority)) : "");
    ck_assert_ending(rig_get(test, "/"), "failed broken certificate");
    ck_assert_int_eq(test->response->delivery, BALLAST_NOT_SENT);
    ck_assert_uint_eq(test->certificate_errors, 1);
    rig_close(test);
    nginx_stop(&server);
}

static const char *identity(const char *name)
{
    make_certificate(name, "ca", NULL);
    return text("%s client_cert=%s.pem client_key=%s.key", TRUST, scratch(name), scratch(name));
}

#define ASK_WHO "ssl_client_certificate ca.pem; ssl_verify_client optional; "
#define SAY_WHO "return 200 'from $ssl_client_s_dn';"

BOTH_WAYS(a_client_certificate_is_presented_and_can_be_changed)
{
    nginx server = secure_nginx("IP:127.0.0.1", ASK_WHO SAY_WHO);
    rig *test = rig_open(_i, server.url, identity("first"));
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "from CN=first");

    identity("second");
    test->options.client_cert = scratch("second.pem");
    ballast_error error;
    ck_assert(!ballast_http_update(test->client, &test->options, &error));
    ck_assert_contains(error.message, "not a matching PEM pair");
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "from CN=first");

    test->options.client_key = scratch("second.key");
    ck_assert(ballast_http_update(test->client, &test->options, NULL));
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "from CN=second");
    rig_close(test);
    nginx_stop(&server);
}

BOTH_WAYS(a_server_that_refuses_the_handshake_for_want_of_a_certificate_is_explained)
{
    make_certificate("server", NULL, "IP:127.0.0.1");
    int port = free_port();
    const char *const command[] = {"openssl",
                                   "s_server",
                                   "-www",
                                   "-Verify",
                                   "1",
                                   "-accept",
                                   text("127.0.0.1:%d", port),
                                   "-cert",
                                   scratch("server.pem"),
                                   "-key",
                                   scratch("server.key"),
                                   NULL};
    pid_t server = process_serve(command, scratch("log"), port);
    rig *test =
        rig_open(_i, text("https://127.0.0.1:%d", port), text("ca_file=%s", scratch("server.pem")));
    ck_assert_contains(rig_get(test, "/")->message, "client_cert");
    rig_close(test);
    process_stop(server, SIGKILL);
}

BOTH_WAYS(another_origin_is_not_shown_the_client_certificate)
{
    nginx other = secure_nginx("IP:127.0.0.1", ASK_WHO SAY_WHO);
    nginx first = nginx_start(
        (nginx_options){.certificate = "server", .server = text("return 302 %s;", other.url)});
    rig *test = rig_open(_i, NULL, text("redirects=any %s", identity("me")));
    ck_assert_str_eq(rig_get(test, other.url)->reply.body, "from CN=me");
    ck_assert_str_eq(rig_get(test, first.url)->reply.body, "from ");
    rig_close(test);
    nginx_stop(&first);
    nginx_stop(&other);
}

static const struct {
    const char *key, *file, *message;
} bad_files[] = {
    {"ca_file", "missing", "ca_file: cannot read"},
    {"ca_file", "", "Is a directory"},
    {"ca_file", "empty", "is empty"},
    {"ca_file", "half.pem", "not a whole PEM file"},
    {"client_cert", "half.pem", "not a matching PEM pair"},
    {"client_cert", "ca.pem", "not a matching PEM pair"},
    {"client_key", "ca.key", "set client_cert"},
};

TEST_EACH(a_bad_certificate_file_is_refused_at_once, bad_files)
{
    make_certificate("ca", NULL, NULL);
    char *whole = read_file(scratch("ca.pem"), NULL);
    write_file(scratch("half.pem"), whole, strlen(whole) / 2);
    write_file(scratch("empty"), "", 0);
    free(whole);

    rig *test = rig_open(0, NULL, "");
    ballast_error error;
    ck_assert(ballast_http_options_set(&test->options, bad_files[_i].key,
                                       scratch(bad_files[_i].file), NULL));
    ck_assert_ptr_null(ballast_http_new(test->guard, &test->options, &error));
    ck_assert_contains(error.message, bad_files[_i].message);
    rig_close(test);
}

BOTH_WAYS(redirects_go_up_to_https_and_never_down)
{
    fault_server *plain = FAULT_SERVER({.status = 200});
    nginx secure = secure_nginx("IP:127.0.0.1", text("location /down { return 302 %s; } "
                                                     "location /up { return 200 $http_x_key; }",
                                                     fault_server_url(plain)));
    rig *test = rig_serve(
        _i, FAULT_SERVER({.status = 301, .headers = text("Location: %s/up\r\n", secure.url)}),
        TRUST);
    ballast_http_request request = request_for("GET", "/");
    request.headers = HEADERS("X-Key: kept");
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "kept");
    rig_close(test);

    test = rig_open(_i, secure.url, text("redirects=any %s", TRUST));
    ck_assert_ending(rig_get(test, "/down"), "failed rejected redirect");
    ck_assert_uint_eq(fault_server_connections(plain), 0);
    rig_close(test);
    nginx_stop(&secure);
    fault_server_stop(plain);
}

BOTH_WAYS(a_child_that_frees_the_client_leaves_its_parents_tls_connection_whole)
{
    nginx server = secure_nginx("IP:127.0.0.1", "return 200 $connection_requests;");
    rig *test = rig_open(_i, server.url, TRUST);
    rig_get(test, "/");
    pid_t child = fork();
    if (child == 0) {
        rig_close(test);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "2");
    rig_close(test);
    nginx_stop(&server);
}

BOTH_WAYS(calls_degrade_while_nginx_is_down_and_recover_after)
{
    nginx server = secure_nginx("IP:127.0.0.1", "return 200 live;");
    rig *test = rig_open(
        _i, server.url,
        text("%s fallback_body=spare max_retries=1 breaker_open=1m breaker_silence=0s", TRUST));
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "live");

    nginx_stop(&server);
    for (int i = 0; i < 5; i++)
        ck_assert_str_eq(rig_get(test, "/")->reply.body, "spare");
    ck_assert_ending(rig_get(test, "/"), "degraded breaker_open none");

    nginx_restart(&server);
    test->now += BALLAST_MINUTE;
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "live");

    nginx_stop(&server);
    nginx_restart(&server);
    ballast_http_request request = request_for("POST", "/");
    ck_assert_ending(rig_send(test, &request), "ok");
    rig_close(test);
    nginx_stop(&server);
}

static const struct {
    const char *method, *path, *ending, *body;
} httpbin_cases[] = {
    {"GET", "/gzip", "ok", "\"gzipped\""},
    {"GET", "/deflate", "ok", "\"deflated\""},
    {"PATCH", "/patch", "ok", "order=1"},
    {"GET", "/stream/3", "ok", "\"id\": 2"},
    {"GET", "/redirect/10", "ok", "/get"},
    {"GET", "/absolute-redirect/2", "ok", "/get"},
    {"GET", "/redirect/11", "failed broken redirect", ""},
    {"PUT", "/redirect-to?url=/put&status_code=307", "ok", "order=1"},
    {"GET", "/cookies/set?id=1", "ok", "{}"},
    {"GET", "/status/418", "failed rejected status", "teapot"},
    {"GET", "/status/503", "failed retries_exhausted status", ""},
};

/* One test, because httpbin is slow to start. */
TEST(httpbin_answers_as_expected_both_ways)
{
    int port = free_port();
    const char *const command[] = {"/usr/bin/python3", "-m",     "httpbin.core",   "--host",
                                   "127.0.0.1",        "--port", text("%d", port), NULL};
    pid_t httpbin = process_serve(command, scratch("httpbin.log"), port);
    for (size_t round = 0; round < 2 * COUNT_OF(httpbin_cases); round++) {
        size_t row = round / 2;
        rig *test = rig_open((int)round, text("http://127.0.0.1:%d", port), "");
        ballast_http_request request =
            request_for(httpbin_cases[row].method, httpbin_cases[row].path);
        ck_assert_ending(rig_send(test, &request), httpbin_cases[row].ending);
        ck_assert_contains(test->response->reply.body, httpbin_cases[row].body);
        rig_close(test);
    }
    process_stop(httpbin, SIGKILL);
}
