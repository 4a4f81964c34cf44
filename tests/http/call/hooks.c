/* The per-attempt hooks, the classifier and the fallback callback. */
#include <curl/curl.h>
#include <stdio.h>

#include "http/rig.h"

#define OK                            \
    {                                 \
        .status = 200, .body = "fine" \
    }

static bool add_token(ballast_http_draft *draft, const ballast_attempt *attempt, void *token)
{
    (void)attempt;
    return ballast_http_draft_header(draft, "Authorization", text("Bearer %d", *(int *)token));
}

static ballast_verdict renew_token(const ballast_http_reply *reply, ballast_verdict usual,
                                   ballast_attempt *attempt, void *token)
{
    if (reply->status != 401)
        return usual;
    ++*(int *)token;
    attempt->repeatable = true;
    return BALLAST_THROTTLED;
}

BOTH_WAYS(a_hook_and_the_classifier_refresh_a_token)
{
    rig *test =
        rig_serve(_i, FAULT_SERVER({.status = 401}, OK), "breaker_failures=1 breaker_silence=0s");
    int token = 1;
    ballast_http_request request = request_for("POST", "/");
    request.headers = HEADERS("authorization: none");
    request.hooks = (ballast_http_hooks){.prepare = add_token, .classify = renew_token};
    request.user = &token;
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_contains(head_of(test, 0), "Authorization: Bearer 1\r\n");
    ck_assert_contains(head_of(test, 1), "Authorization: Bearer 2\r\n");
    ck_assert_ptr_null(strstr(head_of(test, 1), "none"));
    rig_close(test);
}

static ballast_verdict always(const ballast_http_reply *reply, ballast_verdict usual,
                              ballast_attempt *attempt, void *verdict)
{
    (void)reply, (void)usual, (void)attempt;
    return *(ballast_verdict *)verdict;
}

static const struct {
    const char *method;
    fault_step reply;
    ballast_verdict verdict;
    const char *ending;
} rulings[] = {
    {"GET", {.status = 404}, BALLAST_SUCCESS, "ok"},
    {"GET", OK, BALLAST_TRANSIENT, "failed retries_exhausted status"},
    {"POST", OK, BALLAST_TRANSIENT, "failed not_repeatable status"},
    {"GET", {.then = THEN_CLOSE}, BALLAST_BROKEN, "failed broken connection_lost"},
    {"GET", {.then = THEN_CLOSE}, BALLAST_SUCCESS, "failed retries_exhausted connection_lost"},
};

BOTH_WAYS_EACH(the_classifier_decides_but_cannot_invent_a_reply, rulings)
{
    rig *test = rig_serve(_i, FAULT_SERVER(rulings[ROW].reply), "");
    ballast_verdict verdict = rulings[ROW].verdict;
    ballast_http_request request = request_for(rulings[ROW].method, "/");
    request.hooks.classify = always;
    request.user = &verdict;
    ck_assert_ending(rig_send(test, &request), rulings[ROW].ending);
    rig_close(test);
}

static bool sign_url(ballast_http_draft *draft, const ballast_attempt *attempt, void *user)
{
    (void)user;
    return ballast_http_draft_url(draft, text("/file?signature=%u", attempt->number));
}

BOTH_WAYS(a_hook_can_change_the_url_of_each_attempt)
{
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 503}, OK), "");
    ballast_http_request request = request_for("GET", "/file");
    request.hooks.prepare = sign_url;
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_contains(head_of(test, 1), "GET /file?signature=2 ");
    rig_close(test);
}

static bool misbehave(ballast_http_draft *draft, const ballast_attempt *attempt, void *how)
{
    switch (*(int *)how) {
    case 0:
        ballast_http_draft_header(draft, "X-Token", "a\nEvil: 1");
        return true;
    case 1:
        ballast_http_draft_header(draft, "X: y\r\nZ", "a");
        return true;
    case 2:
        ballast_http_draft_url(draft, "/../x");
        return true;
    case 3:
        return false;
    default:
        return ballast_http_draft_header(draft, "Idempotency-Key", text("%u", attempt->number));
    }
}

static const struct {
    const char *message;
    size_t requests;
} misbehaviours[] = {{"line break", 0},
                     {"not one word", 0},
                     {"\"..\"", 0},
                     {"hook failed", 0},
                     {"Idempotency-Key", 1}};

BOTH_WAYS_EACH(an_unsafe_change_by_a_hook_is_not_sent, misbehaviours)
{
    rig *test = rig_serve(_i, FAULT_SERVER({.then = THEN_CLOSE}), "");
    int how = ROW;
    ballast_http_request request = request_for("POST", "/");
    request.hooks.prepare = misbehave;
    request.user = &how;
    const ballast_http_response *response = rig_send(test, &request);
    ck_assert_int_eq(response->result.reason, BALLAST_REASON_LOCAL);
    ck_assert_contains(response->message, misbehaviours[ROW].message);
    ck_assert_uint_eq(fault_server_count(test->server), misbehaviours[ROW].requests);
    rig_close(test);
}

static bool log_in(void *curl, const ballast_attempt *attempt, void *calls)
{
    (void)attempt;
    ++*(int *)calls;
    curl_easy_setopt(curl, CURLOPT_COOKIEFILE, "");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    return curl_easy_setopt(curl, CURLOPT_USERPWD, "me:secret") == CURLE_OK;
}

BOTH_WAYS(what_a_hook_sets_on_the_handle_ends_with_its_attempt)
{
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 200, .headers = "Set-Cookie: id=1\r\n"}), "");
    int calls = 0;
    ballast_http_request request = request_for("GET", "/");
    request.hooks.configure = log_in;
    request.user = &calls;
    rig_get(test, "/");
    rig_send(test, &request);
    rig_get(test, "/");
    ck_assert_contains(head_of(test, 1), "Authorization: Basic");
    ck_assert_str_eq(head_of(test, 2), head_of(test, 0));
    ck_assert_uint_eq(fault_server_connections(test->server), 1);
    rig_close(test);
}

BOTH_WAYS(another_origin_gets_nothing_of_the_callers)
{
    fault_server *other = FAULT_SERVER(OK);
    const char *location = text("Location: %s/there\r\n", fault_server_url(other));
    rig *test = rig_serve(_i,
                          FAULT_SERVER({.status = 302, .headers = "Location: /b\r\n"},
                                       {.status = 307, .headers = location}),
                          "redirects=any");
    int calls = 0;
    ballast_http_request request = request_for("GET", "/a");
    request.headers = HEADERS("X-Api-Key: secret");
    request.hooks.configure = log_in;
    request.user = &calls;
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "fine");

    ck_assert_int_eq(calls, 1);
    ck_assert_contains(head_of(test, 1), "X-Api-Key");
    const fault_request *got = fault_server_request(other, 0);
    ck_assert(!fault_request_header(got, "X-Api-Key") &&
              !fault_request_header(got, "Authorization"));
    rig_close(test);
    fault_server_stop(other);
}

typedef enum hook_body {
    NO_BODY,
    FIELDS,
    COPIED_FIELDS,
    MULTIPART,
    UPLOADED,
    READ_BY_CALLBACK,
    OTHER_METHOD,
} hook_body;

static curl_mime *form;

static bool set_body(void *curl, const ballast_attempt *attempt, void *kind)
{
    (void)attempt;
    switch (*(const hook_body *)kind) {
    case FIELDS:
        return curl_easy_setopt(curl, CURLOPT_POSTFIELDS, "from=hook") == CURLE_OK;
    case COPIED_FIELDS:
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, 9L);
        return curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, "from=hook, and no more") == CURLE_OK;
    case MULTIPART:
        curl_mime_free(form);
        form = curl_mime_init(curl);
        curl_mime_data(curl_mime_addpart(form), "from=hook", CURL_ZERO_TERMINATED);
        return curl_easy_setopt(curl, CURLOPT_MIMEPOST, form) == CURLE_OK;
    case UPLOADED:
        return curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L) == CURLE_OK;
    case READ_BY_CALLBACK:
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, 9L);
        return curl_easy_setopt(curl, CURLOPT_POST, 1L) == CURLE_OK;
    case OTHER_METHOD:
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
        return curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "DELETE") == CURLE_OK;
    default:
        return true;
    }
}

static const struct {
    const char *method;
    hook_body hook;
    const char *own_body;
    const char *sent; /* or NULL, and then the message */
    const char *header_or_message;
} bodies[] = {
    {"POST", FIELDS, NULL, "from=hook", "Content-Length: 9\r\n"},
    {"PUT", FIELDS, NULL, "from=hook", "application/x-www-form-urlencoded"},
    {"PATCH", COPIED_FIELDS, NULL, "from=hook", "Content-Length: 9\r\n"},
    {"POST", MULTIPART, NULL, "\r\nfrom=hook\r\n", "multipart/form-data; boundary="},
    {"PUT", MULTIPART, NULL, "\r\nfrom=hook\r\n", "multipart/form-data; boundary="},
    {"POST", NO_BODY, NULL, "", "Content-Length: 0\r\n"},
    {"POST", NO_BODY, "own", "own", "Content-Length: 3\r\n"},
    {"POST", UPLOADED, "own", "own", "Content-Length: 3\r\n"},
    {"POST", OTHER_METHOD, NULL, "", "Content-Length: 0\r\n"},
    {"GET", OTHER_METHOD, NULL, "", ""},
    {"HEAD", NO_BODY, NULL, "", ""},
    {"GET", FIELDS, NULL, NULL, "only a POST, PUT or PATCH"},
    {"DELETE", MULTIPART, NULL, NULL, "only a POST, PUT or PATCH"},
    {"HEAD", MULTIPART, NULL, NULL, "only a POST, PUT or PATCH"},
    {"POST", FIELDS, "own", NULL, "that has one"},
    {"PUT", MULTIPART, "own", NULL, "that has one"},
    {"PUT", UPLOADED, NULL, NULL, "use the request's reader"},
};

BOTH_WAYS_EACH(a_hooks_body_is_sent_or_refused_and_the_method_stays, bodies)
{
    fault_step moved = {.status = 307, .headers = "Location: /b\r\n"};
    rig *test = rig_serve(_i, FAULT_SERVER(OK, {.status = 503}, moved, OK), "");
    ballast_http_request request = request_for("POST", "/earlier");
    rig_send(test, &request);
    ballast_http_request_init(&request, bodies[ROW].method, "/a");
    request.body = bodies[ROW].own_body;
    request.body_size = request.body ? strlen(request.body) : 0;
    request.idempotent = true;
    request.hooks.configure = set_body;
    request.user = (void *)&bodies[ROW].hook;
    const ballast_http_response *response = rig_send(test, &request);

    ck_assert_ending(response, bodies[ROW].sent ? "ok" : "failed local invalid");
    ck_assert_uint_eq(fault_server_count(test->server), bodies[ROW].sent ? 4 : 1);
    for (size_t i = 1; bodies[ROW].sent && i < 4; i++) {
        const fault_request *got = fault_server_request(test->server, i);
        ck_assert_ptr_eq(strstr(got->head, text("%s /", bodies[ROW].method)), got->head);
        ck_assert_contains(got->head, bodies[ROW].header_or_message);
        ck_assert_contains(got->body, bodies[ROW].sent);
        ck_assert(bodies[ROW].hook == MULTIPART || got->body_size == strlen(bodies[ROW].sent));
    }
    if (!bodies[ROW].sent) {
        ck_assert_contains(response->message, bodies[ROW].header_or_message);
        ck_assert_int_eq(response->delivery, BALLAST_NOT_SENT);
    }
    rig_close(test);
    curl_mime_free(form);
}

static const ballast_http_response *send_hooks_body(rig *test, const char *method, hook_body kind)
{
    ballast_http_request request;
    ballast_http_request_init(&request, method, "/");
    request.hooks.configure = set_body;
    request.user = &kind;
    return rig_send(test, &request);
}

BOTH_WAYS(a_hooks_body_is_not_replaced_by_an_empty_one)
{
    fault_server *other = FAULT_SERVER(OK);
    const char *location = text("Location: %s/there\r\n", fault_server_url(other));
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 307, .headers = location}), "redirects=any");
    ck_assert_ending(send_hooks_body(test, "PUT", FIELDS), "failed local invalid");
    ck_assert_contains(test->response->message, "another origin");
    ck_assert_uint_eq(fault_server_count(other), 0);
    ck_assert_ending(send_hooks_body(test, "POST", READ_BY_CALLBACK), "failed local invalid");
    ck_assert_contains(test->response->message, "use the request's reader");
    rig_close(test);
    fault_server_stop(other);
}

BOTH_WAYS(the_result_of_a_hooks_post_is_fetched_without_its_body)
{
    fault_step see_other = {.status = 303, .headers = "Location: /result\r\n"};
    rig *test = rig_serve(_i, FAULT_SERVER(see_other, {.status = 503}, OK), "");
    ck_assert_ending(send_hooks_body(test, "POST", FIELDS), "ok");
    for (size_t i = 1; i < 3; i++) {
        ck_assert_contains(head_of(test, i), "GET /result ");
        ck_assert_uint_eq(fault_server_request(test->server, i)->body_size, 0);
    }
    rig_close(test);
}

static bool log_to_file(void *curl, const ballast_attempt *attempt, void *file)
{
    (void)attempt;
    curl_easy_setopt(curl, CURLOPT_STDERR, file);
    return curl_easy_setopt(curl, CURLOPT_VERBOSE, 1L) == CURLE_OK;
}

BOTH_WAYS(a_hook_may_read_libcurls_log)
{
    rig *test = rig_serve(_i, FAULT_SERVER(OK), "");
    ballast_http_request request = request_for("GET", "/logged");
    request.hooks.configure = log_to_file;
    request.user = must(fopen(scratch("log"), "w"));
    ck_assert_ending(rig_send(test, &request), "ok");
    rig_close(test);
    fclose(request.user);
    char *log = read_file(scratch("log"), NULL);
    ck_assert_contains(log, "> GET /logged");
    free(log);
}

static bool answer_then_decide(ballast_http_response *response, void *keep)
{
    const char *body =
        text("%d: %s", response->reply.status, ballast_reason_name(response->result.reason));
    return ballast_http_answer(response, 200, "text/plain", body, strlen(body)) && *(bool *)keep;
}

BOTH_WAYS(a_fallback_callback_sees_the_failure_and_may_decline)
{
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 500, .body = "why"}),
                          "max_retries=0 fallback_body=spare");
    bool keep = true;
    ballast_http_request request = request_for("POST", "/");
    request.hooks.fallback = answer_then_decide;
    request.user = &keep;
    const ballast_http_response *response = rig_send(test, &request);
    ck_assert_ending(response, "degraded not_repeatable status");
    ck_assert_str_eq(response->reply.body, "500: not_repeatable");
    ck_assert_str_eq(ballast_http_header_value(&response->reply, "Content-Type"), "text/plain");
    ck_assert_str_eq(response->last.body, "why");
    ck_assert_int_eq(response->source, BALLAST_FROM_CALLBACK);

    keep = false;
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "why");
    request = request_for("GET", "/");
    request.hooks.fallback = answer_then_decide;
    request.user = &keep;
    ck_assert_int_eq(rig_send(test, &request)->source, BALLAST_FROM_SETTINGS);
    rig_close(test);
}
