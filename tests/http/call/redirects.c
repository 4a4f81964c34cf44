/* Which redirects are followed, and what goes along. */
#include <unistd.h>

#include "http/rig.h"

#define OK            \
    {                 \
        .status = 200 \
    }
#define DROP               \
    {                      \
        .then = THEN_CLOSE \
    }
#define MOVE(code, place)                                      \
    {                                                          \
        .status = (code), .headers = "Location: " place "\r\n" \
    }

static const struct {
    const char *method;
    int status;
    const char *then;
} moves[] = {
    {"POST", 303, "GET"}, {"POST", 307, "POST"},  {"POST", 308, "POST"},     {"PUT", 301, "PUT"},
    {"PUT", 303, "GET"},  {"DELETE", 303, "GET"}, {"DELETE", 302, "DELETE"}, {"HEAD", 303, "HEAD"},
};

BOTH_WAYS_EACH(a_redirect_keeps_method_and_body_together, moves)
{
    rig *test = rig_serve(
        _i, FAULT_SERVER({.status = moves[ROW].status, .headers = "Location: /new place\r\n"}, OK),
        "");
    ballast_http_request request = request_for(moves[ROW].method, "/old");
    request.headers = HEADERS("X-Key: 1", "Content-Type: text/plain");
    ck_assert_ending(rig_send(test, &request), "ok");

    const fault_request *second = fault_server_request(test->server, 1);
    ck_assert_contains(second->head, text("%s /new%%20place ", moves[ROW].then));
    ck_assert_contains(second->head, "X-Key: 1");
    ck_assert_str_eq(second->body, moves[ROW].then[0] == 'P' ? "order=1" : "");
    ck_assert((strcmp(moves[ROW].then, "GET") == 0) ==
              !fault_request_header(second, "Content-Type"));
    rig_close(test);
}

static const struct {
    fault_step there;
    const char *ending;
} foreign_writes[] = {
    {OK, "ok"},
    {{.then = THEN_CLOSE}, "failed not_repeatable connection_lost"},
    {{.status = 307, .headers = "Location: /again\r\n"}, "failed rejected redirect"},
};

BOTH_WAYS_EACH(a_write_that_loses_its_key_reaches_another_origin_once, foreign_writes)
{
    fault_server *other = FAULT_SERVER(foreign_writes[ROW].there);
    const char *location = text("Location: %s\r\n", fault_server_url(other));
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 307, .headers = location}), "redirects=any");
    ballast_http_request request = request_for("POST", "/");
    request.headers = HEADERS("Idempotency-Key: 1");
    ck_assert_ending(rig_send(test, &request), foreign_writes[ROW].ending);
    ck_assert_uint_eq(fault_server_count(other), 1);
    rig_close(test);
    fault_server_stop(other);
}

/* Each kind of reference in RFC 3986, met at /shop/cart/7?page=2&from=/a/b. */
static const struct {
    const char *location, *asked;
} references[] = {
    {"8", "/shop/cart/8"},
    {"./8/", "/shop/cart/8/"},
    {"../list#top", "/shop/list"},
    {"../../../../list", "/list"},
    {".", "/shop/cart/"},
    {"..", "/shop/"},
    {"/a/./b/../c", "/a/c"},
    {"?page=3", "/shop/cart/7?page=3"},
    {"8?next=../x", "/shop/cart/8?next=../x"},
    {"#top", "/shop/cart/7?page=2&from=/a/b"},
    {"8#/../x", "/shop/cart/8"},
    {"8;v=1", "/shop/cart/8;v=1"},
    {"/a?sig=x%2By+z%3D", "/a?sig=x%2By+z%3D"},
};

BOTH_WAYS_EACH(a_location_is_resolved_against_the_url_that_gave_it, references)
{
    const char *location = text("Location: %s\r\n", references[ROW].location);
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 302, .headers = location}, OK), "");
    ck_assert_ending(rig_get(test, "/shop/cart/7?page=2&from=/a/b"), "ok");
    ck_assert_contains(head_of(test, 1), text("GET %s HTTP", references[ROW].asked));
    rig_close(test);
}

BOTH_WAYS(after_a_303_a_retry_asks_only_for_the_result)
{
    rig *test = rig_serve(
        _i, FAULT_SERVER({.status = 303, .headers = "Location: /result\r\n"}, {.status = 503}, OK),
        "");
    ballast_http_request request = request_for("POST", "/order");
    request.headers = HEADERS("Idempotency-Key: 1");
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_contains(head_of(test, 2), "GET /result ");
    rig_close(test);
}

BOTH_WAYS(redirects_share_the_attempts_deadline)
{
    fault_step slow = {.status = 302, .headers = "Location: /\r\n", .delay_ms = 100};
    rig *test = rig_serve(_i, FAULT_SERVER(slow), "attempt_timeout=450ms max_retries=0");
    ck_assert_ending(rig_get(test, "/"), "failed retries_exhausted timeout");
    ck_assert_uint_le(fault_server_count(test->server), 5);
    rig_close(test);
}

BOTH_WAYS(credentials_in_a_url_follow_a_redirect_within_the_origin)
{
    fault_server *server = FAULT_SERVER({.status = 302, .headers = "Location: /b%2Fc\r\n"}, OK);
    rig *test = rig_open(_i, text("http://me:p%%40ss@127.0.0.1:%d", fault_server_port(server)), "");
    test->server = server;
    ck_assert_ending(rig_get(test, "/a"), "ok");
    ck_assert_contains(head_of(test, 1), "GET /b%2Fc ");
    ck_assert_contains(head_of(test, 1), "Authorization: Basic bWU6cEBzcw==");
    rig_close(test);
}

/* clang-format off */
static const struct {
    const char *method, *header, *settings;
    fault_step script[FAULT_SCRIPT_MAX];
    const char *ending, *delivery;
    const char *asked; /* the method and path of each request */
} writes[] = {
    {"POST", NULL, "", {MOVE(301, "/a/"), OK}, "failed rejected redirect", "maybe_sent", "POST /a"},
    {"POST", NULL, "", {MOVE(302, "/login"), OK}, "failed rejected redirect", "maybe_sent", "POST /a"},
    {"POST", "Idempotency-Key: 1", "", {MOVE(302, "/b"), OK}, "failed rejected redirect", "maybe_sent", "POST /a"},
    {"POST", NULL, "", {MOVE(302, "http://127.0.0.1:1/")}, "failed rejected redirect", "maybe_sent", "POST /a"},
    {"POST", NULL, "", {{.status = 302}}, "failed rejected redirect", "maybe_sent", "POST /a"},
    {"PATCH", NULL, "", {MOVE(302, "/b"), OK}, "failed rejected redirect", "maybe_sent", "PATCH /a"},
    {"PATCH", "Idempotency-Key: 1", "", {MOVE(301, "/b"), OK}, "ok", "answered", "PATCH /a PATCH /b"},
    {"POST", NULL, "redirects=off", {MOVE(302, "/b")}, "ok", "answered", "POST /a"},

    {"POST", NULL, "", {MOVE(307, "/a/"), OK}, "ok", "answered", "POST /a POST /a/"},
    {"PATCH", NULL, "", {MOVE(308, "?v=2"), OK}, "ok", "answered", "PATCH /a PATCH /a?v=2"},
    {"POST", NULL, "", {MOVE(307, "./b/../a#again"), OK}, "failed rejected redirect", "answered", "POST /a"},
    {"POST", NULL, "", {MOVE(307, "/b"), MOVE(308, "/c"), OK}, "failed rejected redirect", "maybe_sent", "POST /a POST /b"},
    {"POST", NULL, "", {MOVE(307, "/b"), MOVE(302, "/c"), OK}, "failed rejected redirect", "maybe_sent", "POST /a POST /b"},
    {"POST", NULL, "", {MOVE(307, "/b"), {.status = 422}}, "failed rejected status", "maybe_sent", "POST /a POST /b"},
    {"POST", NULL, "", {MOVE(307, "/b"), {.status = 503}, OK}, "failed not_repeatable status", "maybe_sent", "POST /a POST /b"},
    {"POST", NULL, "", {MOVE(307, "/b"), DROP, OK}, "failed not_repeatable connection_lost", "maybe_sent", "POST /a POST /b"},
    {"POST", NULL, "", {MOVE(307, "/b"), {.status = 425}, OK}, "ok", "answered", "POST /a POST /b POST /b"},
    {"POST", NULL, "", {MOVE(307, "/b"), {.status = 425}, MOVE(307, "/a"), OK}, "failed rejected redirect", "maybe_sent",
     "POST /a POST /b POST /b"},
    {"POST", NULL, "", {MOVE(307, "/b"), MOVE(303, "/c"), DROP, OK}, "ok", "answered", "POST /a POST /b GET /c GET /c"},
    {"PUT", NULL, "", {MOVE(307, "/b"), DROP, OK}, "ok", "answered", "PUT /a PUT /b PUT /a"},
};
/* clang-format on */

static const char *requests_seen(rig *test)
{
    const char *seen = "";
    for (size_t i = 0; i < fault_server_count(test->server); i++) {
        const char *head = head_of(test, i);
        seen = text("%s%s%.*s", seen, i ? " " : "", (int)(strstr(head, " HTTP/") - head), head);
    }
    return seen;
}

BOTH_WAYS_EACH(a_redirected_write_is_never_lost_or_repeated, writes)
{
    rig *test = rig_serve(_i, fault_server_start(writes[ROW].script), writes[ROW].settings);
    ballast_http_request request = request_for(writes[ROW].method, "/a");
    request.headers = HEADERS(writes[ROW].header);
    const ballast_http_response *response = rig_send(test, &request);
    ck_assert_ending(response, writes[ROW].ending);
    ck_assert_str_eq(ballast_delivery_name(response->delivery), writes[ROW].delivery);
    ck_assert_str_eq(requests_seen(test), writes[ROW].asked);
    if (response->result.outcome != BALLAST_OK && response->last.status == 302)
        ck_assert_contains(response->message, "do not send it again");
    rig_close(test);
}

static ballast_verdict accept_302(const ballast_http_reply *reply, ballast_verdict usual,
                                  ballast_attempt *attempt, void *user)
{
    (void)attempt, (void)user;
    return reply->status == 302 ? BALLAST_SUCCESS : usual;
}

BOTH_WAYS(the_caller_can_accept_a_302_to_a_post)
{
    rig *test = rig_serve(_i, FAULT_SERVER(MOVE(302, "/orders/7")), "");
    ballast_http_request request = request_for("POST", "/orders");
    ck_assert_contains(rig_send(test, &request)->message, "classify, or set redirects to off)");
    request.hooks.classify = accept_302;
    const ballast_http_response *response = rig_send(test, &request);
    ck_assert_ending(response, "ok");
    ck_assert(response->delivery == BALLAST_ANSWERED && !*response->message);
    ck_assert_str_eq(ballast_http_header_value(&response->reply, "Location"), "/orders/7");
    ck_assert_uint_eq(fault_server_count(test->server), 2);
    rig_close(test);
}

BOTH_WAYS(a_write_that_could_not_reach_its_new_url_is_retried_only_there)
{
    int port = 0;
    int refuser = bind_loopback(&port);
    const char *location = text("Location: http://127.0.0.1:%d/\r\n", port);
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 307, .headers = location}), "redirects=any");
    ballast_http_request request = request_for("POST", "/");
    ck_assert_ending(rig_send(test, &request), "failed retries_exhausted connect");
    ck_assert_int_eq(test->response->delivery, BALLAST_MAYBE_SENT);
    ck_assert_uint_eq(fault_server_count(test->server), 1);
    rig_close(test);
    close(refuser);
}

BOTH_WAYS(another_origin_gets_the_requests_meaning_and_no_credential)
{
    fault_server *other = FAULT_SERVER(OK);
    const char *location = text("Location: %s\r\n", fault_server_url(other));
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 307, .headers = location}), "redirects=any");
    ballast_http_request request = request_for("PUT", "/");
    request.headers =
        HEADERS("if-match: \"1\"", "Authorization: secret", "Content-Type: text/csv",
                "Cookie: secret", "Range: bytes=1-2", "X-Api-Key: secret", "Accept: text/csv",
                "Accept-Token: secret", "Referer: secret", "Host: secret", "Content-Encoding: br");
    ck_assert_ending(rig_send(test, &request), "ok");
    const char *head = fault_server_request(other, 0)->head;
    for (const char *const *line = request.headers; *line; line++)
        ck_assert_msg(!strstr(head, *line) == !!strstr(*line, "secret"), "%s", *line);
    rig_close(test);
    fault_server_stop(other);
}

BOTH_WAYS(a_writes_condition_does_not_pass_to_the_get_of_its_result)
{
    rig *test = rig_serve(_i, FAULT_SERVER(MOVE(303, "/b"), OK), "");
    ballast_http_request request = request_for("PUT", "/a");
    request.headers = HEADERS("If-None-Match: *");
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_ptr_null(strstr(head_of(test, 1), "If-None-Match"));
    rig_close(test);
}

BOTH_WAYS(a_303_that_is_not_followed_says_that_the_write_is_done)
{
    rig *test = rig_serve(_i, FAULT_SERVER(MOVE(303, "http://127.0.0.1:1/")), "");
    ballast_http_request request = request_for("POST", "/");
    ck_assert_ending(rig_send(test, &request), "failed rejected redirect");
    ck_assert_contains(test->response->message, "the write is done");
    ck_assert(!strstr(rig_get(test, "/")->message, "write"));
    rig_close(test);
}

static const struct {
    const char *method, *header;
    int status;
    const char *type, *ending;
} arrivals[] = {
    {"PUT", NULL, 302, "Content-Type: text/html; charset=utf-8\r\n", "failed rejected redirect"},
    {"DELETE", NULL, 302, "Content-Type: TEXT/HTML\r\n", "failed rejected redirect"},
    {"PATCH", "Idempotency-Key: 1", 302, "Content-Type: text/html\r\n", "failed rejected redirect"},
    {"PUT", NULL, 302, "Content-Type: application/json\r\n", "ok"},
    {"PUT", NULL, 307, "Content-Type: text/html\r\n", "ok"},
    {"GET", NULL, 302, "Content-Type: text/html\r\n", "ok"},
};

BOTH_WAYS_EACH(a_login_page_does_not_pass_for_a_write_that_is_done, arrivals)
{
    fault_step page = {.status = 200, .headers = arrivals[ROW].type, .body = "Log in"};
    rig *test = rig_serve(_i, FAULT_SERVER(MOVE(arrivals[ROW].status, "/login"), page), "");
    ballast_http_request request = request_for(arrivals[ROW].method, "/item");
    request.headers = HEADERS(arrivals[ROW].header);
    ck_assert_ending(rig_send(test, &request), arrivals[ROW].ending);
    ck_assert_int_eq(test->response->delivery, test->response->result.outcome == BALLAST_OK
                                                   ? BALLAST_ANSWERED
                                                   : BALLAST_MAYBE_SENT);
    rig_close(test);
}
