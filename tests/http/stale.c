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
