/* What goes on the wire, and what is refused before anything does. */
#include "http/rig.h"

#define OK            \
    {                 \
        .status = 200 \
    }

static const struct {
    const char *method, *url, *header;
    const char *message;
} refusals[] = {
    {"GET / HTTP/1.1\r\nX:", "/", NULL, "the method has byte 0x20 after \"GET\""},
    {"", "/", NULL, "the method is empty"},
    {"CONNECT", "/", NULL, "CONNECT"},
    {"GET", "/a\r\nX: y", NULL, "a control character at byte 3"},
    {"GET", "/a b", NULL, "a space at byte 3 (write it as %20)"},
    {"GET", "/a/../../secret", NULL, "\"..\""},
    {"GET", "..", NULL, "\"..\""},
    {"GET", "/%2e%2E/secret", NULL, "\"..\""},
    {"GET", "/a%2f..%2f..%2fsecret", NULL, "\"..\""},
    {"GET", "/..\\secret", NULL, "\"..\""},
    {"GET", "/..;/secret", NULL, "\"..\""},
    {"GET", "file:///dev/null", NULL, "must start with http:// or https://"},
    {"GET", "http://127.0.0.1:1/api", NULL, "not under the dependency's url"},
    {"GET", "http://127.0.0.1:99999/", NULL, "malformed"},
    {"GET", "http:///api", NULL, "no host"},
    {"GET", "/", "X-Key: secret\r\nEvil: 1", "X-Key: the header's value has a line break"},
    {"GET", "/", "X Key: secret", "starts \"X\""},
    {"GET", "/", "secret-with-no-name", "is not \"Name: value\""},
    {"GET", "/", ": secret", "is not \"Name: value\""},
    {"POST", "/", "Content-Length: 3", "Content-Length"},
    {"POST", "/", "transfer-encoding: chunked", "Transfer-Encoding"},
};

BOTH_WAYS_EACH(what_cannot_be_sent_safely_is_refused, refusals)
{
    fault_server *server = FAULT_SERVER(OK);
    rig *test = rig_open(_i, text("%s/api", fault_server_url(server)),
                         "fallback_body=x breaker_force=open");
    test->server = server;
    ballast_http_request request = request_for(refusals[ROW].method, refusals[ROW].url);
    request.headers = HEADERS(refusals[ROW].header);
    const ballast_http_response *response = rig_send(test, &request);

    ck_assert_ending(response, "failed local invalid");
    ck_assert_contains(response->message, refusals[ROW].message);
    ck_assert_ptr_null(strstr(response->message, "secret"));
    ck_assert_int_eq(response->delivery, BALLAST_NOT_SENT);
    ck_assert_uint_eq(fault_server_connections(server), 0);
    ballast_snapshot counted;
    ballast_guard_snapshot(test->guard, &counted);
    ck_assert(counted.failed == 1 && counted.attempts == 0);
    rig_close(test);
}

static const struct {
    const char *base, *path, *target;
} joins[] = {
    {"", "", "/"},
    {"/api", "", "/api"},
    {"/api", "/items/7", "/api/items/7"},
    {"/api/", "items?a=1#top", "/api/items?a=1"},
    {"/api/", "?a=../..", "/api/?a=../.."},
    {"/api?key=1", "/items?a=2", "/api/items?key=1&a=2"},
    {"/api", "//127.0.0.1:1/x", "/api//127.0.0.1:1/x"},
    {"", "@127.0.0.1:1/x", "/@127.0.0.1:1/x"},
    {"/api", "/v1..2/...", "/api/v1..2/..."},
    {"/api", "go?to=http://elsewhere/", "/api/go?to=http://elsewhere/"},
};

BOTH_WAYS_EACH(a_path_goes_under_the_url, joins)
{
    fault_server *server = FAULT_SERVER(OK);
    rig *test = rig_open(_i, text("%s%s", fault_server_url(server), joins[ROW].base), "");
    test->server = server;
    ck_assert_ending(rig_get(test, joins[ROW].path), "ok");
    ck_assert_contains(head_of(test, 0), text("GET %s HTTP/1.1\r\n", joins[ROW].target));
    rig_close(test);
}

BOTH_WAYS(a_whole_url_leaves_the_base_only_when_allowed)
{
    fault_server *server = FAULT_SERVER(OK);
    const char *root = fault_server_url(server);
    rig *test = rig_open(_i, text("%s/api", root), "");
    test->server = server;
    ck_assert_ending(rig_get(test, text("%s/api/next?page=2", root)), "ok");
    ballast_http_request request = request_for("GET", text("%s/api-admin", root));
    ck_assert_ending(rig_send(test, &request), "failed local invalid");
    request.anywhere = true;
    ck_assert_ending(rig_send(test, &request), "ok");
    rig_close(test);
}

static const size_t body_sizes[] = {0, 1, 40000, 3000000};

BOTH_WAYS_EACH(a_binary_body_arrives_with_no_headers_added, body_sizes)
{
    size_t size = body_sizes[ROW];
    char *body = must(malloc(size + 1));
    for (size_t i = 0; i < size; i++)
        body[i] = (char)(i % 251);
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 503}, OK), "");
    ballast_http_request request = request_for("POST", "/");
    request.body = size ? body : NULL;
    request.body_size = size;
    request.idempotent = true;
    request.headers = HEADERS("X-Empty:", text("Content-Length: %zu", size));
    ck_assert_ending(rig_send(test, &request), "ok");

    for (size_t i = 0; i < 2; i++) {
        const fault_request *got = fault_server_request(test->server, i);
        ck_assert(got->body_size == size && memcmp(got->body, body, size) == 0);
        ck_assert_contains(got->head, "POST / ");
        ck_assert_contains(got->head, "\r\nX-Empty:\r\n");
        ck_assert_contains(got->head, text("\r\nContent-Length: %zu\r\n", size));
        ck_assert(!fault_request_header(got, "Content-Type") &&
                  !fault_request_header(got, "Expect"));
    }
    rig_close(test);
    free(body);
}

BOTH_WAYS(reply_headers_are_kept_in_order_and_unfolded)
{
    fault_step reply = {.status = 200,
                        .headers = "A: 1\r\nFolded: x\r\n  y\r\na:2 \r\nEmpty:\r\n",
                        .body = "a\0b",
                        .body_size = 3};
    rig *test = rig_serve(_i, FAULT_SERVER(reply), "");
    const ballast_http_reply *got = &rig_get(test, "/")->reply;
    ck_assert_uint_eq(got->header_count, 5);
    ck_assert_str_eq(ballast_http_header_value(got, "a"), "1");
    ck_assert_str_eq(ballast_http_header_value(got, "folded"), "x y");
    ck_assert_str_eq(got->headers[2].value, "2");
    ck_assert_str_eq(ballast_http_header_value(got, "Empty"), "");
    ck_assert(got->body_size == 3 && memcmp(got->body, "a\0b", 4) == 0);
    rig_close(test);
}

BOTH_WAYS(a_pooled_handle_sends_what_a_new_one_would)
{
    static char large[50000];
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 200, .headers = "Set-Cookie: id=1\r\n"}), "");
    rig_get(test, "/");
    const char *const methods[] = {"POST", "HEAD", "PUT", "PURGE", "DELETE"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        ballast_http_request request = request_for(methods[i], "/other");
        request.headers = HEADERS("Authorization: secret");
        request.idempotent = true; /* so that a loop, too, uses one handle for all */
        request.body = i == 2 ? large : request.body;
        request.body_size = i == 2 ? sizeof large : request.body_size;
        ck_assert_ending(rig_send(test, &request), "ok");
        ck_assert_contains(head_of(test, 2 * i + 1), text("%s /other ", methods[i]));
        rig_get(test, "/");
        ck_assert_str_eq(head_of(test, 2 * i + 2), head_of(test, 0));
    }
    ck_assert_uint_eq(fault_server_connections(test->server), 1);
    rig_close(test);
}

/* Proxies. The fault server stands in for one, and sees the whole URL. */

static const struct {
    bool in_environment;
    const char *setting;
    bool proxied;
} proxyings[] = {{true, "", true}, {true, "proxy=none", false}, {false, NULL, true}};

BOTH_WAYS_EACH(the_proxy_setting_overrides_the_environment, proxyings)
{
    fault_server *proxy = FAULT_SERVER({.status = 200, .body = "proxy"});
    setenv(proxyings[ROW].in_environment ? "http_proxy" : "no_proxy",
           proxyings[ROW].in_environment ? fault_server_url(proxy) : "127.0.0.1", 1);
    const char *setting = proxyings[ROW].in_environment ? proxyings[ROW].setting
                                                        : text("proxy=%s", fault_server_url(proxy));
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 200, .body = "direct"}), setting);
    ck_assert_str_eq(rig_get(test, "/")->reply.body, proxyings[ROW].proxied ? "proxy" : "direct");
    rig_close(test);
    fault_server_stop(proxy);
}

static const struct {
    const char *key, *value, *message;
} bad_options[] = {
    {"url", "stock:8081", "url: the URL must start with http:// or https://"},
    {"url", "http://me:secret@host:port", "url: the URL is malformed"},
    {"proxy", "ftp://me:secret@host", "proxy: the URL must start with"},
    {"dns_fallback", "http://127.0.0.1/", "must start with https://"},
    {"dns_fallback", "resolver.local", "dns_fallback: give"},
    {"fallback_type", "a\r\nb", "fallback_type: the header's value has a line break"},
    {"fallback_status", "99", "fallback_status: 99 is out of range"},
    {"redirects", "all", "not one of same_origin, any, off"},
    {"retry_statuses", "429 5xx", "retry_statuses: \"5xx\" is not a status from 400 to 599"},
    {"retry_statuses", "200", "\"200\" is not a status"},
    {"retry_statuses", "none 503", "\"none\" is not a status"},
    {"unprocessed_statuses", "429,5030", "unprocessed_statuses: \"5030\" is not a status"},
    {"unprocessed_statuses", "429 504", "a gateway also sends 504 after the server has acted"},
    {"max_respons", "1MiB", "did you mean \"max_response\""},
};

TEST_EACH(a_bad_option_is_named, bad_options)
{
    ballast_http_options options;
    ballast_http_options_init(&options);
    ballast_error error;
    ck_assert(
        !ballast_http_options_set(&options, bad_options[_i].key, bad_options[_i].value, &error));
    ck_assert_contains(error.message, bad_options[_i].message);
    ck_assert_ptr_null(strstr(error.message, "secret"));
}
