/* The per-attempt hooks, the classifier and the fallback callback. */
#include <curl/curl.h>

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
} judgements[] = {
    {"GET", {.status = 404}, BALLAST_SUCCESS, "ok"},
    {"GET", OK, BALLAST_TRANSIENT, "failed retries_exhausted status"},
    {"POST", OK, BALLAST_TRANSIENT, "failed not_repeatable status"},
    {"GET", {.then = THEN_CLOSE}, BALLAST_BROKEN, "failed broken connection_lost"},
    {"GET", {.then = THEN_CLOSE}, BALLAST_SUCCESS, "failed retries_exhausted connection_lost"},
};

BOTH_WAYS_EACH(the_classifier_decides_but_cannot_invent_a_reply, judgements)
{
    rig *test = rig_serve(_i, FAULT_SERVER(judgements[ROW].reply), "");
    ballast_verdict verdict = judgements[ROW].verdict;
    ballast_http_request request = request_for(judgements[ROW].method, "/");
    request.hooks.classify = always;
    request.user = &verdict;
    ck_assert_ending(rig_send(test, &request), judgements[ROW].ending);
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
