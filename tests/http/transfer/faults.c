/* What servers do wrong, and how each call must end: one table, through every driver. */
#include "http/perform/program.h"

typedef struct fault_case {
    const char *name;
    const char *method;
    const char *settings;
    fault_step script[FAULT_SCRIPT_MAX];
    struct {
        const char *ending;
        unsigned attempts, requests;
        const char *delivery;
        int status;
        const char *body, *message; /* not checked if NULL */
    } expect;
    const char *header;
} fault_case;

#define OK                            \
    {                                 \
        .status = 200, .body = "fine" \
    }
#define STATUS(code)     \
    {                    \
        .status = (code) \
    }
#define DROP               \
    {                      \
        .then = THEN_CLOSE \
    }
#define RESET              \
    {                      \
        .then = THEN_RESET \
    }
#define HANG              \
    {                     \
        .then = THEN_HANG \
    }
#define RAW(bytes)                         \
    {                                      \
        .raw = (bytes), .then = THEN_CLOSE \
    }
#define STALL(bytes)                      \
    {                                     \
        .raw = (bytes), .then = THEN_HANG \
    }
#define MOVE(code, place)                                      \
    {                                                          \
        .status = (code), .headers = "Location: " place "\r\n" \
    }
#define WAIT(code, time)                                         \
    {                                                            \
        .status = (code), .headers = "Retry-After: " time "\r\n" \
    }
#define HALF "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf"
#define ONCE "max_retries=0 "

/* clang-format off */
static const fault_case cases[] = {
    {"success", "GET", "", {OK}, {"ok", 1, 1, "answered", 200, "fine", ""}},
    {"not modified", "GET", "", {STATUS(304)}, {"ok", 1, 1, "answered", 304}},
    {"HEAD", "HEAD", "", {OK}, {"ok", 1, 1, "answered", 200, ""}},
    {"interim reply", "GET", "", {RAW("HTTP/1.1 103 Hint\r\nLink: x\r\n\r\nHTTP/1.1 200 OK\r\n\r\nfine")},
     {"ok", 1, 1, "answered", 200, "fine"}},
    {"bare line feeds", "GET", "", {RAW("HTTP/1.1 200 OK\nContent-Length: 4\n\nfine")},
     {"ok", 1, 1, "answered", 200, "fine"}},

    {"statuses that pass", "GET", "", {STATUS(408), STATUS(500), STATUS(503), STATUS(429), OK},
     {"ok", 5, 5, "answered", 200, "fine", ""}},
    {"giving up keeps the reply", "GET", "", {{.status = 500, .body = "disk full"}},
     {"failed retries_exhausted status", 5, 5, "answered", 500, "disk full", "status 500"}},
    {"404", "GET", "fallback_body=x", {STATUS(404)}, {"failed rejected status", 1, 1, "answered", 404}},
    {"501", "GET", "", {STATUS(501)}, {"failed rejected status", 1, 1, "answered", 501}},
    {"505", "GET", "", {STATUS(505)}, {"failed rejected status", 1, 1, "answered", 505}},
    {"502 leaves doubt", "PUT", "", {STATUS(502), STATUS(400)}, {"failed rejected status", 2, 2, "maybe_sent", 400}},
    {"504 leaves doubt", "POST", "", {STATUS(504)}, {"failed not_repeatable status", 1, 1, "maybe_sent", 504}},
    {"success ends doubt", "PUT", "", {STATUS(504), OK}, {"ok", 2, 2, "answered", 200}},
    {"the breaker ends retries", "GET", "breaker_failures=1 breaker_silence=0s breaker_open=1m", {STATUS(503)},
     {"failed breaker_open status", 1, 1, "answered", 503, NULL, "503; the breaker is open"}},
    {"forced open", "POST", "breaker_force=open", {OK}, {"failed breaker_open none", 0, 0, "not_sent", 0}},

    {"Retry-After past max_delay", "GET", "", {WAIT(429, "3600")}, {"failed rate_limited status", 1, 1, "answered", 429}},
    {"Retry-After past the deadline", "GET", "total_timeout=10s", {WAIT(503, "20")},
     {"failed rate_limited status", 1, 1, "answered", 503}},

    {"POST and 503", "POST", "", {STATUS(503), OK}, {"failed not_repeatable status", 1, 1, "answered", 503}},
    {"POST and 429", "POST", "", {WAIT(429, "1"), OK}, {"failed not_repeatable status", 1, 1, "answered", 429}},
    {"POST dropped", "POST", "", {DROP, OK}, {"failed not_repeatable connection_lost", 1, 1, "maybe_sent", 0}},
    {"PATCH reset", "PATCH", "", {RESET, OK}, {"failed not_repeatable connection_lost", 1, 1, "maybe_sent", 0}},
    {"POST hangs", "POST", "attempt_timeout=400ms", {HANG, OK}, {"failed not_repeatable timeout", 1, 1, "maybe_sent", 0}},
    {"POST with a key", "POST", "", {DROP, OK}, {"ok", 2, 2, "answered", 200}, "idempotency-key: 7"},
    {"POST with an empty key", "POST", "", {DROP, OK},
     {"failed not_repeatable connection_lost", 1, 1, "maybe_sent", 0}, "Idempotency-Key: "},
    {"DELETE dropped", "DELETE", "", {DROP, RESET, OK}, {"ok", 3, 3, "answered", 200}},

    {"cut in the headers", "GET", ONCE, {RAW("HTTP/1.1 200 OK\r\nServer: x\r\n")},
     {"failed retries_exhausted connection_lost", 1, 1, "maybe_sent", 0, ""}},
    {"cut in the body", "GET", "", {RAW(HALF), OK}, {"ok", 2, 2, "answered", 200, "fine"}},
    {"cut in a chunk", "GET", ONCE, {RAW("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n")},
     {"failed retries_exhausted connection_lost", 1, 1, "maybe_sent", 0, ""}},
    {"timeout in the body", "GET", ONCE "attempt_timeout=400ms", {STALL(HALF)},
     {"failed retries_exhausted timeout", 1, 1, "maybe_sent", 0, "", "timed out"}},
    {"silence before the reply", "GET", ONCE "read_timeout=100ms", {HANG},
     {"failed retries_exhausted timeout", 1, 1, "maybe_sent", 0, "", "read_timeout"}},
    {"silence in the body", "GET", ONCE "read_timeout=100ms", {STALL(HALF)},
     {"failed retries_exhausted timeout", 1, 1, "maybe_sent", 0, "", "read_timeout"}},
    {"the call's deadline", "GET", "clock=real total_timeout=400ms", {HANG}, {"failed deadline timeout", 1, 1, "maybe_sent", 0}},
    {"an old reply does not linger", "GET", "max_retries=1", {{.status = 500, .body = "old"}, DROP},
     {"failed retries_exhausted connection_lost", 2, 2, "maybe_sent", 0, ""}},

    {"not HTTP", "GET", "", {RAW("SSH-2.0-server\r\n\r\n")}, {"failed broken protocol", 1, 1, "maybe_sent", 0}},
    {"not gzip", "GET", "", {{.status = 200, .headers = "Content-Encoding: gzip\r\n", .body = "plain words, and enough of them"}},
     {"failed broken protocol", 1, 1, "maybe_sent", 0}},
    {"no such status", "GET", "", {STATUS(799)}, {"failed broken status", 1, 1, "answered", 799}},

    {"redirects", "GET", "", {MOVE(301, "/a"), MOVE(302, "b"), MOVE(307, "../c"), MOVE(308, "?d"), OK},
     {"ok", 1, 5, "answered", 200, "fine"}},
    {"redirect loop", "GET", "", {MOVE(302, "/again")}, {"failed broken redirect", 1, 11, "answered", 302}},
    {"redirects off", "GET", "redirects=off", {MOVE(302, "/a")}, {"ok", 1, 1, "answered", 302}},
    {"redirect to a file", "GET", "redirects=any", {MOVE(302, "file:///dev/null")},
     {"failed rejected redirect", 1, 1, "answered", 302}},
    {"redirect to an escaped control character", "GET", "redirects=any", {MOVE(302, "http://127.0.0.1%7F/")},
     {"failed rejected redirect", 1, 1, "answered", 302}},
};

/* These need what only a client has: its caps, its own redirects and its fallbacks. */
static const fault_case client_cases[] = {
    {"at the cap", "GET", "max_response=4B", {OK}, {"ok", 1, 1, "answered", 200, "fine"}},
    {"over the cap", "GET", "max_response=3B fallback_body=x", {OK},
     {"failed local too_large", 1, 1, "maybe_sent", 0, "", "max_response"}},
    {"chunks over the cap", "GET", "max_response=5B",
     {RAW("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nfour\r\n4\r\nmore\r\n0\r\n\r\n")},
     {"failed local too_large", 1, 1, "maybe_sent", 0}},
    {"another origin", "GET", "", {MOVE(302, "http://127.0.0.1:1/")},
     {"failed rejected redirect", 1, 1, "answered", 302, NULL, "set redirects to any"}},
    {"redirect to nowhere", "GET", "", {STATUS(302)}, {"failed rejected redirect", 1, 1, "answered", 302}},
    {"POST sent back to itself", "POST", "", {MOVE(307, "/path#again")}, {"failed rejected redirect", 1, 1, "answered", 307}},
    {"a lost result does not undo delivery", "POST", "max_retries=1", {MOVE(303, "/result"), DROP},
     {"failed retries_exhausted connection_lost", 2, 3, "answered", 0}},
    {"fallback", "GET", "fallback_body=spare fallback_status=203", {STATUS(503)},
     {"degraded retries_exhausted status", 5, 5, "answered", 203, "spare"}},
    {"fallback for HEAD", "HEAD", ONCE "fallback_body=spare", {STATUS(503)},
     {"degraded retries_exhausted status", 1, 1, "answered", 200, ""}},
    {"no fallback for a write", "PUT", ONCE "fallback_body=spare", {STATUS(503)},
     {"failed retries_exhausted status", 1, 1, "answered", 503, ""}},
};
/* clang-format on */

TEST_ROUNDS(each_fault_ends_as_it_should, 2 * (COUNT_OF(cases) + COUNT_OF(client_cases)))
{
    size_t place = ROW;
    const fault_case *row =
        place < COUNT_OF(cases) ? &cases[place] : &client_cases[place - COUNT_OF(cases)];
    rig *test = rig_serve(_i, fault_server_start(row->script), row->settings);
    ballast_http_request request = request_for(row->method, "/path");
    request.headers = HEADERS(row->header);
    const ballast_http_response *response = rig_send(test, &request);
    fault_server_await(test->server, row->expect.requests);

    const char *got =
        text("%s: %s, %u attempts, %zu requests, %s, %d", row->name, ending_of(response),
             response->result.attempts, fault_server_count(test->server),
             ballast_delivery_name(response->delivery), response->reply.status);
    ck_assert_str_eq(got, text("%s: %s, %u attempts, %u requests, %s, %d", row->name,
                               row->expect.ending, row->expect.attempts, row->expect.requests,
                               row->expect.delivery, row->expect.status));
    if (row->expect.body)
        ck_assert_str_eq(response->reply.body, row->expect.body);
    if (row->expect.message)
        ck_assert_contains(response->message, row->expect.message);
    ck_assert((response->result.outcome == BALLAST_OK) == (response->message[0] == '\0'));
    ck_assert(!strstr(response->message, "127.0.0.1") && !strstr(response->message, "/path"));
    rig_close(test);
}

static program *program_for(const fault_case *row)
{
    program *app = program_serve(fault_server_start(row->script), row->settings);
    program_use_method(app, row->method);
    curl_easy_setopt(app->easy, CURLOPT_FOLLOWLOCATION,
                     (long)!strstr(row->settings, "redirects=off"));
    curl_easy_setopt(app->easy, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(app->easy, CURLOPT_ACCEPT_ENCODING, "");
    return app;
}

TEST_EACH(each_fault_ends_the_same_on_a_programs_own_handle, cases)
{
    const fault_case *row = &cases[_i];
    program *app = program_for(row);
    ballast_curl_options *options = program_give_callbacks(app);
    options->reset = program_reset;
    options->fixed_body = true;
    options->idempotent = row->header && strcmp(row->header, "Idempotency-Key: ") != 0;
    CURLcode code = program_perform(app);
    fault_server_await(app->rig->server, row->expect.requests);

    ck_assert_str_eq(text("%s: %s, %d", row->name, program_ending(app), app->result.code),
                     text("%s: %s, %u attempts, %u requests, %d", row->name, row->expect.ending,
                          row->expect.attempts, row->expect.requests, row->expect.status));
    bool whole = row->expect.status != 0 && app->result.cause != BALLAST_CAUSE_REDIRECT;
    ck_assert_msg((code == CURLE_OK) == whole, "%s: code %d", row->name, code);
    if (whole && row->expect.body)
        ck_assert_str_eq(app->body, row->expect.body);
    program_close(app);
}

/* With no options, nothing is retried once a body has come or gone out, or a reply has broken off.
 */
TEST_EACH(each_fault_is_safe_on_a_programs_own_handle_with_no_options, cases)
{
    const fault_case *row = &cases[_i];
    program *app = program_for(row);
    program_perform(app);
    bool stops = row->script[0].body || row->script[0].raw || row->method[0] == 'P';
    if (stops && row->expect.attempts > 1) {
        ck_assert_contains(program_ending(app), "failed not_repeatable");
        ck_assert_contains(program_ending(app), "1 attempts, 1 requests");
    } else {
        fault_server_await(app->rig->server, row->expect.requests);
        ck_assert_contains(program_ending(app), text("%u attempts, %u requests",
                                                     row->expect.attempts, row->expect.requests));
        /* Only a header callback can see that a reply has ended inside its headers. */
        const char *cause = strrchr(row->expect.ending, ' ');
        if (strcmp(row->name, "cut in the headers") != 0)
            ck_assert_contains(program_ending(app), text("%s,", cause ? cause : "ok"));
    }
    program_close(app);
}

static const struct {
    const char *headers;
    ballast_time wait;
} retry_afters[] = {
    {"Retry-After: 7\r\n", 7 * SEC},
    {"retry-after:  1.5 \r\n", 2 * SEC},
    {"Date: Sun, 06 Nov 1994 08:49:37 GMT\r\nRetry-After: Sun, 06 Nov 1994 08:49:46 GMT\r\n",
     9 * SEC},
    {"Retry-After: Sun, 06 Nov 1994 08:49:46 GMT\r\n", 0},
    {"Retry-After: -5\r\n", 0},
    {"Retry-After: soon\r\n", 0},
    {"Retry-After: 86400\r\n", BALLAST_DAY},
    {"Retry-After: 99999999999999999999999999\r\n", UINT32_MAX *SEC},
};

BOTH_WAYS_EACH(retry_after_is_waited_for_or_handed_back, retry_afters)
{
    ballast_time wait = retry_afters[ROW].wait;
    rig *test = rig_serve(
        _i, FAULT_SERVER({.status = 503, .headers = retry_afters[ROW].headers}, OK), "jitter=none");
    const ballast_http_response *response = rig_get(test, "/");
    if (wait < 30 * SEC)
        ck_assert_uint_eq(test->last_wait, wait + 200 * MS);
    else
        ck_assert_uint_eq(response->result.retry_after, wait);
    rig_close(test);
}

TEST_EACH(retry_after_holds_on_a_programs_own_handle, retry_afters)
{
    ballast_time wait = retry_afters[_i].wait;
    program *app = program_serve(
        FAULT_SERVER({.status = 503, .headers = retry_afters[_i].headers}, OK), "jitter=none");
    program_give_callbacks(app);
    program_perform(app);
    if (wait < 30 * SEC)
        ck_assert_uint_eq(app->rig->last_wait, wait + 200 * MS);
    else
        ck_assert_uint_eq(app->result.retry_after, wait);
    program_close(app);
}

BOTH_WAYS(retry_after_on_a_redirect_is_not_carried_over)
{
    fault_step moved = {.status = 302, .headers = "Location: /b\r\nRetry-After: 20\r\n"};
    rig *test = rig_serve(_i, FAULT_SERVER(moved, STATUS(503), OK), "jitter=none");
    ck_assert_ending(rig_get(test, "/a"), "ok");
    ck_assert_uint_eq(test->last_wait, 200 * MS);
    rig_close(test);
}

BOTH_WAYS(a_refused_post_was_never_sent_and_is_retried)
{
    rig *test = rig_open(_i, text("http://127.0.0.1:%d", free_port()), "");
    ballast_http_request request = request_for("POST", "/");
    const ballast_http_response *response = rig_send(test, &request);
    ck_assert_ending(response, "failed retries_exhausted connect");
    ck_assert_uint_eq(response->result.attempts, 5);
    ck_assert_int_eq(response->delivery, BALLAST_NOT_SENT);
    ck_assert_contains(response->message, "refused");
    rig_close(test);
}

static fault_step send_endless_headers(const fault_request *request, int socket, void *start)
{
    (void)request;
    static const char line[] =
        "X-More: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\r\n";
    fault_send(socket, start, strlen(start));
    for (int i = 0; i < 100000 && fault_send(socket, line, sizeof line - 1); i++)
        continue;
    return (fault_step)HANG;
}

BOTH_WAYS(endless_headers_meet_a_cap)
{
    static char start[] = "HTTP/1.1 200 OK\r\n";
    rig *test = rig_serve(_i, fault_server_start_with(send_endless_headers, start), "");
    ck_assert_ending(rig_get(test, "/"), "failed local too_large");
    rig_close(test);
}

BOTH_WAYS(one_header_that_is_too_long_is_named)
{
    static char header[110001] = "X-Long: ";
    memset(header + strlen(header), 'a', sizeof header - 3 - strlen(header));
    memcpy(header + sizeof header - 3, "\r\n", 3);
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 200, .headers = header}), "");
    ck_assert_ending(rig_get(test, "/"), "failed local too_large");
    ck_assert_contains(test->response->message, "header has a line over 100KiB");
    rig_close(test);
}

BOTH_WAYS(the_cap_counts_decoded_bytes)
{
    const char *packed = scratch("zeros.gz");
    process_run((const char *const[]){"sh", "-c", "head -c 4000000 /dev/zero | gzip >\"$0\"",
                                      packed, NULL});
    fault_step reply = {.status = 200, .headers = "Content-Encoding: gzip\r\n"};
    char *bytes = read_file(packed, &reply.body_size);
    reply.body = bytes;
    ck_assert_uint_lt(reply.body_size, 10000);

    rig *test = rig_serve(_i, FAULT_SERVER(reply), "max_response=1MiB");
    ck_assert_ending(rig_get(test, "/"), "failed local too_large");
    test->options.max_response = 4000000;
    ck_assert(ballast_http_update(test->client, &test->options, NULL));
    const ballast_http_reply *whole = &rig_get(test, "/")->reply;
    ck_assert_uint_eq(whole->body_size, 4000000);
    ck_assert_ptr_null(ballast_http_header_value(whole, "Content-Encoding"));
    ck_assert_ptr_null(ballast_http_header_value(whole, "Content-Length"));
    rig_close(test);
    free(bytes);
}

static fault_step trickle(const fault_request *request, int socket, void *user)
{
    (void)request, (void)user;
    static const char head[] = "HTTP/1.1 200 OK\r\nContent-Length: 30\r\n\r\n";
    fault_send(socket, head, sizeof head - 1);
    for (int i = 0; i < 30 && fault_send(socket, "x", 1); i++)
        ballast_sleep_until(ballast_now() + 40 * MS, NULL);
    return (fault_step){0};
}

BOTH_WAYS(read_timeout_measures_silence_and_not_length)
{
    rig *test = rig_serve(_i, fault_server_start_with(trickle, NULL), ONCE "read_timeout=1s");
    ck_assert_uint_eq(rig_get(test, "/")->reply.body_size, 30);
    rig_close(test);
}
