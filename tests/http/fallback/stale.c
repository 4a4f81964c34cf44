/* fallback_stale: answering with the last good reply. */
#include "http/rig.h"

#define SETTINGS "fallback_stale=1m max_retries=0 breaker_failures=off "
#define GOOD                                                                          \
    {                                                                                 \
        .status = 200, .headers = "Set-Cookie: id=1\r\nX-Kept: 1\r\n", .body = "good" \
    }
#define DOWN          \
    {                 \
        .status = 503 \
    }

BOTH_WAYS(the_last_good_reply_answers_until_it_is_too_old)
{
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 200, .body = "older"}, GOOD, DOWN),
                          SETTINGS "fallback_body=spare");
    rig_get(test, "/");
    ck_assert_ptr_nonnull(ballast_http_header_value(&rig_get(test, "/")->reply, "Set-Cookie"));

    test->now += 60 * SEC;
    const ballast_http_response *response = rig_get(test, "/");
    ck_assert_ending(response, "degraded retries_exhausted status");
    ck_assert(response->source == BALLAST_FROM_STALE && response->age == 60 * SEC);
    ck_assert(response->reply.status == 200 && response->last.status == 503);
    ck_assert_str_eq(response->reply.body, "good");
    ck_assert_ptr_nonnull(ballast_http_header_value(&response->reply, "X-Kept"));
    ck_assert_ptr_null(ballast_http_header_value(&response->reply, "Set-Cookie"));

    test->now += 1;
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "spare");
    rig_close(test);
}

static bool change_nothing(ballast_http_draft *draft, const ballast_attempt *attempt, void *user)
{
    (void)draft, (void)attempt, (void)user;
    return true;
}

typedef struct asking {
    const char *url, *header, *stale_key;
    bool hooked;
    const char *method;
} asking;

static const struct {
    asking first, second;
    bool served;
} pairs[] = {
    {{"/a", "Authorization: ann"}, {"/a", "Authorization: ann"}, true},
    {{"/a", "Authorization: ann"}, {"/a", "Authorization: bob"}, false},
    {{"/a", "Cookie: ann"}, {"/a"}, false},
    {{"/a", "X-Tenant: 1"}, {"/a", "X-Tenant: 2"}, false},
    {{"/a", "traceparent: 1"}, {"/a", "X-Request-ID: 2"}, true},
    {{"/a?q=1"}, {"/a?q=2"}, false},
    {{"/a", "Cache-Control: max-age=0, No-Store"},
     {"/a", "Cache-Control: max-age=0, No-Store"},
     false},
    {{"/a", .method = "POST"}, {"/a"}, false},
    {{"/a"}, {"/a", .method = "DELETE"}, false},
    {{"/a", .hooked = true}, {"/a", .hooked = true}, false},
    {{"/a", .hooked = true}, {"/a"}, false},
    {{"/a"}, {"/a", .hooked = true}, false},
    {{"/a", NULL, "ann", true}, {"/a", NULL, "ann", true}, true},
    {{"/a", NULL, "ann", true}, {"/a", NULL, "bob", true}, false},
    {{"/a", NULL, "User: ann", true}, {"/a", "User: ann"}, false},
};

static const ballast_http_response *ask(rig *test, const asking *how)
{
    ballast_http_request request = request_for(how->method ? how->method : "GET", how->url);
    request.headers = HEADERS(how->header);
    request.stale_key = how->stale_key;
    request.hooks.prepare = how->hooked ? change_nothing : NULL;
    return rig_send(test, &request);
}

BOTH_WAYS_EACH(a_stale_reply_goes_only_to_the_same_request, pairs)
{
    rig *test = rig_serve(_i, FAULT_SERVER(GOOD, DOWN), SETTINGS);
    ck_assert_ending(ask(test, &pairs[ROW].first), "ok");
    ck_assert_str_eq(ask(test, &pairs[ROW].second)->reply.body, pairs[ROW].served ? "good" : "");
    rig_close(test);
}

static const struct {
    fault_step reply;
    bool still_served;
} later_replies[] = {
    {{.status = 200, .headers = "Cache-Control: private\r\ncache-control: max-age=1,no-store\r\n"},
     false},
    {{.status = 200, .headers = "Vary: *\r\n"}, false},
    {{.status = 403}, false},
    {{.status = 404}, false},
    {{.status = 500}, true},
    {{.status = 429}, true},
    {{.status = 403, .headers = "Retry-After: 0\r\n"}, true},
};

BOTH_WAYS_EACH(a_later_reply_can_withdraw_what_was_kept, later_replies)
{
    rig *test = rig_serve(_i, FAULT_SERVER(GOOD, later_replies[ROW].reply, DOWN), SETTINGS);
    rig_get(test, "/");
    rig_get(test, "/");
    ck_assert_int_eq(rig_get(test, "/")->result.outcome,
                     later_replies[ROW].still_served ? BALLAST_DEGRADED : BALLAST_FAILED);
    rig_close(test);
}

static bool is_kept(rig *test, const char *url)
{
    ballast_guard_force(test->guard, BALLAST_FORCE_OPEN);
    bool kept = rig_get(test, url)->source == BALLAST_FROM_STALE;
    ballast_guard_force(test->guard, BALLAST_FORCE_OFF);
    return kept;
}

BOTH_WAYS(the_least_recently_used_goes_first)
{
    static const char body[40000];
    fault_step third = {.status = 200, .body = body, .body_size = 10000};
    fault_step too_large = {.status = 200, .body = body, .body_size = sizeof body};
    rig *test = rig_serve(_i, FAULT_SERVER(third, third, third, third, too_large),
                          SETTINGS "fallback_stale_size=32KiB");
    rig_get(test, "/a");
    rig_get(test, "/b");
    rig_get(test, "/c");
    ck_assert(is_kept(test, "/a"));
    rig_get(test, "/d");
    rig_get(test, "/c");
    ck_assert(is_kept(test, "/a") && is_kept(test, "/d"));
    ck_assert(!is_kept(test, "/b") && !is_kept(test, "/c"));

    test->options.fallback_stale_size = 12000;
    ck_assert(ballast_http_update(test->client, &test->options, NULL));
    ck_assert(!is_kept(test, "/a") && is_kept(test, "/d"));
    rig_close(test);
}

/* clang-format off */
static const struct {
    const char *method, *url;
    fault_step reply;
    bool outdates;
} writes[] = {
    {"DELETE", "/item", {.status = 204}, true},
    {"PUT", "/%69tem/?force=1", {.status = 200}, true},
    {"POST", "/item", {.then = THEN_CLOSE}, true},
    {"PATCH", "/item", {.status = 500}, true},
    {"PURGE", "/item", {.status = 302, .headers = "Location: /\r\n"}, true},
    {"DELETE", "/item", {.status = 404}, true},
    {"POST", "/other", {.status = 201, .headers = "Location: item\r\n"}, true},
    {"POST", "/other", {.status = 200, .headers = "Content-Location: /item\r\n"}, true},
    {"POST", "/other", {.status = 303, .headers = "Location: /item\r\n"}, true},
    {"PUT", "/other", {.status = 308, .headers = "Location: /item\r\n"}, true},

    {"DELETE", "/item2", {.status = 204}, false},
    {"POST", "/other", {.status = 201, .headers = "Location: http://127.0.0.1:1/item\r\n"}, false},
    {"DELETE", "/item", {.status = 403}, false},
    {"POST", "/item", {.status = 425}, false},
    {"OPTIONS", "/item", {.status = 200}, false},
};
/* clang-format on */

BOTH_WAYS_EACH(a_write_that_may_have_happened_outdates_every_users_reply, writes)
{
    static const asking readers[] = {{"/item", "Authorization: ann"},
                                     {"/item?fields=all", "Authorization: bob"},
                                     {"/item", NULL, "eve", true}};
    rig *test = rig_serve(_i, FAULT_SERVER(GOOD, GOOD, GOOD, writes[ROW].reply, DOWN), SETTINGS);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        ask(test, &readers[i]);
    ask(test, &(asking){writes[ROW].url, .method = writes[ROW].method});
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        ck_assert_str_eq(ask(test, &readers[i])->reply.body, writes[ROW].outdates ? "" : "good");
    rig_close(test);
}

BOTH_WAYS(a_write_that_never_left_outdates_nothing)
{
    rig *test = rig_serve(_i, FAULT_SERVER(GOOD), SETTINGS);
    rig_get(test, "/item");
    ballast_guard_force(test->guard, BALLAST_FORCE_OPEN);
    ask(test, &(asking){"/item", .method = "DELETE"});
    ck_assert(is_kept(test, "/item"));
    rig_close(test);
}

/* While the first GET's reply is on its way, another caller deletes the item. */
static fault_step delete_meanwhile(const fault_request *request, int socket, void *test)
{
    (void)socket;
    if (request->index == 0) {
        ballast_http_request deletion = request_for("DELETE", "/item");
        ballast_http_response_free(ballast_http_send((*(rig * _Atomic *)test)->client, &deletion));
    }
    return (fault_step)GOOD;
}

BOTH_WAYS(a_reply_that_a_write_has_overtaken_is_not_kept)
{
    rig *_Atomic test = NULL;
    test = rig_serve(_i, fault_server_start_with(delete_meanwhile, (void *)&test), SETTINGS);
    ck_assert_ending(rig_get(test, "/item"), "ok");
    ck_assert(!is_kept(test, "/item"));
    rig_get(test, "/item");
    ck_assert(is_kept(test, "/item"));
    rig_close(test);
}

static const struct {
    const char *reply_headers, *request_header;
    ballast_time oldest;
} age_limits[] = {
    {"Cache-Control: public, Stale-If-Error=10\r\n", NULL, 10 * SEC},
    {"Cache-Control: max-age=5\r\nCache-Control: stale-if-error=\"10\"\r\nAge: 2\r\n", NULL,
     13 * SEC},
    {"Cache-Control: stale-if-error=10\r\n", "Cache-Control: stale-if-error=3", 3 * SEC},
    {"Cache-Control: stale-if-error=99999999999999999999999\r\n", NULL, 60 * SEC},
    {"Cache-Control: max-age=0, no-cache, must-revalidate\r\nAge: 100\r\n", NULL, 60 * SEC},
};

BOTH_WAYS_EACH(stale_if_error_caps_a_replys_age, age_limits)
{
    fault_step good = {.status = 200, .headers = age_limits[ROW].reply_headers, .body = "good"};
    rig *test = rig_serve(_i, FAULT_SERVER(good, DOWN), SETTINGS);
    asking reader = {"/", age_limits[ROW].request_header};
    ask(test, &reader);
    test->now += age_limits[ROW].oldest;
    ck_assert_str_eq(ask(test, &reader)->reply.body, "good");
    test->now += 1;
    ck_assert_str_eq(ask(test, &reader)->reply.body, "");
    rig_close(test);
}
