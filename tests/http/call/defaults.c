/* Headers and hooks for a whole client, and how they join a request's own. */
#include <ballast/call.h>
#include <curl/curl.h>
#include <stdio.h>

#include "http/rig.h"

/* The hooks of the client or of the request. Each notes that it ran. */
typedef struct party {
    const char *name;
    const char *header, *value; /* for `prepare` to set */
    const char *url;
    bool fails, answers;
    ballast_verdict saw;
    atomic_int releases;
} party;

static const char *trail = "";

static party *note(void *user, const char *hook)
{
    party *self = user;
    trail = text("%s%s%s.%s", trail, *trail ? " " : "", self->name, hook);
    return self;
}

static bool prepare(ballast_http_draft *draft, const ballast_attempt *attempt, void *user)
{
    party *self = note(user, attempt->hedge ? "hedge" : "prepare");
    return (!self->header || ballast_http_draft_header(draft, self->header, self->value)) &&
           (!self->url || ballast_http_draft_url(draft, self->url)) && !self->fails;
}

static bool configure(void *curl, const ballast_attempt *attempt, void *user)
{
    (void)attempt;
    party *self = note(user, "configure");
    return curl_easy_setopt(curl, CURLOPT_COOKIE, self->name) == CURLE_OK && !self->fails;
}

/* To both parties, a 404 is worth another try. */
static ballast_verdict classify(const ballast_http_reply *reply, ballast_verdict usual,
                                ballast_attempt *attempt, void *user)
{
    (void)attempt;
    note(user, "classify")->saw = usual;
    return reply->status == 404 ? BALLAST_THROTTLED : usual;
}

static bool fallback(ballast_http_response *response, void *user)
{
    party *self = note(user, "fallback");
    return self->answers &&
           ballast_http_answer(response, 200, NULL, self->name, strlen(self->name));
}

static void progress(uint64_t done, uint64_t total, void *user)
{
    (void)done, (void)total;
    note(user, "progress");
}

static void release(void *user)
{
    ((party *)user)->releases++;
}

static const ballast_http_hooks all_hooks = {prepare, configure, classify, fallback, progress};

#define SET_DEFAULTS(test, ...) \
    ck_assert(                  \
        ballast_http_set_defaults((test)->client, &(ballast_http_defaults){__VA_ARGS__}, NULL))

#define ck_assert_lacks(head, part) ck_assert_msg(!strstr(head, part), "%s", head)

static const char *head_at(fault_server *server, size_t index)
{
    return fault_server_request(server, index)->head;
}

/* Joining. */

BOTH_WAYS(every_attempt_has_the_headers_but_for_those_that_the_request_replaces)
{
    rig *test = rig_serve(_i, FAULT_SERVER({503}, {200}), "");
    char key[] = "X-Key: secret";
    SET_DEFAULTS(test, HEADERS(key, "Accept: a", "Accept: b", "X-Empty:", "X-K: 1", "X-Both: 1"));
    memset(key, 0, sizeof key);
    ck_assert_ending(rig_get(test, "/"), "ok");
    for (size_t i = 0; i < 2; i++)
        ck_assert_contains(head_of(test, i), "X-Key: secret\r\nAccept: a\r\nAccept: b\r\nX-Empty:");

    ballast_http_request request = request_for("GET", "/");
    request.headers = HEADERS("accept: c", "ACCEPT: d", "X-Empty: e", "X-Key:", "X-Both-Ways: 2");
    ck_assert_ending(rig_send(test, &request), "ok");
    const char *head = head_of(test, 2);
    ck_assert_contains(head,
                       "X-K: 1\r\nX-Both: 1\r\naccept: c\r\nACCEPT: d\r\nX-Empty: e\r\nX-Key:\r");
    ck_assert(!strstr(head, "Accept:") && !strstr(head, "secret") && !strstr(head, "X-Empty:\r"));

    ck_assert(ballast_http_set_defaults(test->client, NULL, NULL));
    ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_lacks(head_of(test, 3), "X-");
    rig_close(test);
}

static const struct {
    const char *by_client_hook, *in_request;
    bool request_hooks;
    const char *by_request_hook, *sent;
} layers[] = {
    {"two", .sent = "two"},
    {NULL, .sent = NULL},
    {"two", "X-Who: three", .sent = "three"},
    {NULL, "X-Who: three", .sent = "three"},
    {"two", "X-Who: three", true, "four", "four"},
    {"two", NULL, true, NULL, NULL},
};

BOTH_WAYS_EACH(the_request_has_the_last_word_on_a_header, layers)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200}), "");
    party client = {"client", "X-Who", layers[ROW].by_client_hook};
    party own = {"own", "X-Who", layers[ROW].by_request_hook};
    SET_DEFAULTS(test, HEADERS("X-Who: one"), {prepare}, .user = &client);
    ballast_http_request request = request_for("GET", "/");
    request.headers = HEADERS(layers[ROW].in_request);
    request.hooks.prepare = layers[ROW].request_hooks ? prepare : NULL;
    request.user = &own;
    ck_assert_ending(rig_send(test, &request), "ok");
    const char *who = strstr(head_of(test, 0), "X-Who");
    ck_assert_str_eq(who ? who : "",
                     layers[ROW].sent ? text("X-Who: %s\r\n\r\n", layers[ROW].sent) : "");
    rig_close(test);
}

BOTH_WAYS(both_parties_hooks_run_with_their_own_user_and_the_client_first)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200, .body = "x"}, {404}), "max_retries=0");
    party client = {"client"};
    party own = {"own"};
    SET_DEFAULTS(test, .hooks = all_hooks, .user = &client);
    ballast_http_request request = request_for("GET", "/");
    request.hooks = all_hooks;
    request.user = &own;
    request.download = scratch("file");
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_str_eq(trail, "client.prepare own.prepare client.configure own.configure "
                            "client.classify own.classify client.progress own.progress");
    ck_assert_contains(head_of(test, 0), "Cookie: own\r\n");

    rig_send(test, &request);
    ck_assert(client.saw == BALLAST_REJECTED && own.saw == BALLAST_THROTTLED);
    rig_close(test);
}

BOTH_WAYS(the_clients_fallback_comes_between_the_requests_and_the_settings_and_only_for_reads)
{
    rig *test = rig_serve(_i, FAULT_SERVER({503}), "max_retries=0 fallback_body=fixed");
    party client = {"client", .answers = true};
    party own = {"own", .answers = true};
    SET_DEFAULTS(test, .hooks.fallback = fallback, .user = &client);
    ballast_http_request request = request_for("GET", "/");
    request.hooks.fallback = fallback;
    request.user = &own;
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "own");
    own.answers = false;
    ck_assert_str_eq(rig_send(test, &request)->reply.body, "client");
    ck_assert_int_eq(test->response->source, BALLAST_FROM_CALLBACK);
    request.method = "DELETE";
    ck_assert_int_eq(rig_send(test, &request)->result.outcome, BALLAST_FAILED);
    client.answers = false;
    ck_assert_str_eq(rig_get(test, "/")->reply.body, "fixed");
    rig_close(test);
}

static bool sign(ballast_http_draft *draft, const ballast_attempt *attempt, void *user)
{
    (void)attempt, (void)user;
    const ballast_http_request *request = ballast_http_draft_request(draft);
    return ballast_http_draft_header(draft, "X-Signed",
                                     text("%s %s", request->method, request->url));
}

BOTH_WAYS(a_hook_sees_the_request_and_a_form_keeps_its_type)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200}), "");
    SET_DEFAULTS(test, HEADERS("Content-Type: application/json"), {sign});
    ballast_http_request request;
    ballast_http_request_init(&request, "POST", "/a");
    request.form = (const ballast_http_part[]){{"a", "b"}, {0}};
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_contains(head_of(test, 0), "X-Signed: POST /a\r\nContent-Type: multipart/form-data");
    ck_assert_lacks(head_of(test, 0), "json");
    rig_close(test);
}

BOTH_WAYS(a_hedge_is_prepared_like_any_attempt)
{
    rig *test =
        rig_serve(_i, FAULT_SERVER({.then = THEN_HANG}, {200}), "clock=real hedge_after=1ms");
    for (int i = 0; i < 20; i++) { /* reads that succeed earn a hedge */
        ballast_call call;
        ballast_call_begin(&call, test->guard, NULL, ballast_now());
        ballast_call_plan_hedge(&call);
        ballast_call_report(&call, BALLAST_SUCCESS, ballast_now());
    }
    party client = {"client", "X-Token", "t"};
    SET_DEFAULTS(test, HEADERS("X-Key: k"), {prepare}, .user = &client);
    ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_str_eq(trail, "client.prepare client.hedge");
    for (size_t i = 0; i < 2; i++)
        ck_assert_contains(head_of(test, i), "X-Key: k\r\nX-Token: t\r\n");
    rig_close(test);
}

/* Bad input. */

static const struct {
    const char *header, *message;
} bad_headers[] = {
    {"X-Key: secret\r\nX: 1", "X-Key: the header's value has a line break"},
    {"secret", "is not \"Name: value\""},
    {"Transfer-Encoding: chunked", "Ballast frames the body"},
    {"content-length: 1", "content-length: it differs for each request"},
    {"Idempotency-Key: secret", "Idempotency-Key: it differs for each request"},
};

TEST_EACH(a_bad_header_changes_nothing_and_is_not_quoted, bad_headers)
{
    rig *test = rig_serve(0, FAULT_SERVER({200}), "");
    SET_DEFAULTS(test, HEADERS("X-Key: old"));
    party client = {"client"};
    ballast_http_defaults bad = {HEADERS("A: b", bad_headers[_i].header), .user = &client, release};
    ballast_error error;
    ck_assert(!ballast_http_set_defaults(test->client, &bad, &error));
    ck_assert_contains(error.message, bad_headers[_i].message);
    ck_assert_lacks(error.message, "secret");
    ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_contains(head_of(test, 0), "X-Key: old\r\n");
    rig_close(test);
    ck_assert_int_eq(client.releases, 0);
}

static const struct {
    ballast_http_hooks hooks;
    party client, own;
    const char *message;
} failures[] = {
    {{prepare}, {"c", .fails = true}, {"o"}, "the client's prepare hook failed"},
    {{prepare}, {"c"}, {"o", .fails = true}, "the prepare hook failed"},
    {{prepare}, {"c", "X-Key", "secret\n"}, {"o"}, "X-Key: the header's value has a line break"},
    {{prepare}, {"c"}, {"o", .url = "/../a"}, ".."},
    {{.configure = configure}, {"c", .fails = true}, {"o"}, "the client's configure hook failed"},
};

BOTH_WAYS_EACH(a_hook_that_fails_ends_the_call_as_local, failures)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200}), "");
    SET_DEFAULTS(test, HEADERS("A: b"), failures[ROW].hooks, .user = (void *)&failures[ROW].client);
    ballast_http_request request = request_for("GET", "/");
    request.hooks = failures[ROW].hooks;
    request.user = (void *)&failures[ROW].own;
    ck_assert_int_eq(rig_send(test, &request)->result.reason, BALLAST_REASON_LOCAL);
    ck_assert_contains(test->response->message, failures[ROW].message);
    ck_assert_lacks(test->response->message, "secret");
    ck_assert_uint_eq(fault_server_count(test->server), 0);
    rig_close(test);
}

/* Origins. */

static void give_secrets(rig *test, party *client)
{
    *client = (party){"secret", "X-Token", "secret"};
    SET_DEFAULTS(test, HEADERS("X-Key: secret", "User-Agent: shop"), all_hooks, .user = client);
}

static void expect_secrets(const char *head, bool sent)
{
    ck_assert_contains(head, "User-Agent: shop\r\n");
    if (sent)
        ck_assert(strstr(head, "X-Key") && strstr(head, "X-Token") && strstr(head, "Cookie"));
    else
        ck_assert_lacks(head, "secret");
}

BOTH_WAYS(secrets_follow_a_redirect_only_within_the_origin)
{
    fault_server *other = FAULT_SERVER({503}, {200});
    const char *away = text("Location: %s/c\r\n", fault_server_url(other));
    rig *test =
        rig_serve(_i, FAULT_SERVER({307, .headers = "Location: /b\r\n"}, {303, .headers = away}),
                  "redirects=any");
    party client;
    give_secrets(test, &client);
    ballast_http_request request = request_for("PUT", "/a");
    ck_assert_ending(rig_send(test, &request), "ok");
    for (size_t i = 0; i < 2; i++) { /* the retry goes straight to the other origin */
        expect_secrets(head_of(test, i), true);
        expect_secrets(head_at(other, i), false);
    }
    rig_close(test);
    fault_server_stop(other);
}

BOTH_WAYS(a_whole_url_in_another_origin_gets_no_secret_and_no_hook_of_the_client)
{
    fault_server *other = FAULT_SERVER({307, .headers = "Location: /b\r\n"}, {200});
    rig *test = rig_serve(_i, FAULT_SERVER({200}), "");
    party client;
    give_secrets(test, &client);
    ballast_http_request request = request_for("GET", fault_server_url(other));
    request.anywhere = true;
    request.headers = HEADERS("X-Own: 1");
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert_str_eq(trail, "");

    party own = {"own", .url = request.url};
    request.url = "/";
    request.hooks.prepare = prepare;
    request.user = &own;
    ck_assert_ending(rig_send(test, &request), "ok");
    for (size_t i = 0; i < 3; i++) {
        expect_secrets(head_at(other, i), false);
        ck_assert_contains(head_at(other, i), "X-Own: 1\r\n");
    }
    rig_close(test);
    fault_server_stop(other);
}

BOTH_WAYS(every_replicas_origin_is_the_clients_and_so_is_any_if_it_has_no_url)
{
    fault_server *backup = FAULT_SERVER({200});
    rig *test = rig_open(_i, NULL, "");
    test->server = FAULT_SERVER({200});
    party client;
    give_secrets(test, &client);
    ballast_http_request request = request_for("GET", text("%s/b", fault_server_url(backup)));
    request.anywhere = true;
    ck_assert_ending(rig_send(test, &request), "ok");
    ck_assert(ballast_http_set_urls(test->client, fault_server_url(test->server),
                                    text("%s/api", fault_server_url(backup)), NULL));
    ck_assert_ending(rig_send(test, &request), "ok");
    expect_secrets(head_at(backup, 0), true);
    expect_secrets(head_at(backup, 1), true);
    rig_close(test);
    fault_server_stop(backup);
}

/* Stale replies. */

static party anyone = {"anyone"};

#define HOOKED .hooks.prepare = prepare, .user = &anyone
#define WITH(...) .headers = HEADERS(__VA_ARGS__)

static const struct {
    bool stale, replaced;
    ballast_http_defaults first, second;
    ballast_http_request own;
} filings[] = {
    {true, false, {WITH("X-Key: a")}},
    {true, true, {WITH("X-Key: a", "X-Request-Id: 1")}, {WITH("X-Key: a", "X-Request-Id: 2")}},
    {false, true, {WITH("X-Key: a")}, {WITH("X-Key: b")}},
    {false, true, {WITH("X-Key: a")}},
    {false, false, {HOOKED}},
    {false, false, {.hooks.configure = configure, .user = &anyone}},
    {true, false, {.hooks.classify = classify, .user = &anyone}},
    {true, true, {HOOKED, .stale_key = "a"}, {HOOKED, .stale_key = "a"}},
    {false, true, {HOOKED, .stale_key = "a"}, {HOOKED, .stale_key = "b"}},
    {false, false, {HOOKED, .stale_key = "a"}, .own = {HOOKED}},
    {true, false, {HOOKED}, .own = {.stale_key = "a"}},
    {false, true, {HOOKED}, {HOOKED}, {.stale_key = "a"}},
    {false, false, {WITH("Cache-Control: no-store")}},
    {false, false, {WITH("Cache-Control: stale-if-error=1")}},
    {true, false, {WITH("Cache-Control: no-store")}, .own = {WITH("Cache-Control: no-cache")}},
};

BOTH_WAYS_EACH(a_stale_reply_goes_only_to_the_same_credentials, filings)
{
    rig *test = rig_serve(_i, FAULT_SERVER({200}, {503}), "fallback_stale=1m max_retries=0");
    ballast_http_request request = request_for("GET", "/");
    request.headers = filings[ROW].own.headers;
    request.hooks = filings[ROW].own.hooks;
    request.stale_key = filings[ROW].own.stale_key;
    request.user = &anyone;
    ck_assert(ballast_http_set_defaults(test->client, &filings[ROW].first, NULL));
    ck_assert_ending(rig_send(test, &request), "ok");
    if (filings[ROW].replaced)
        ck_assert(ballast_http_set_defaults(test->client, &filings[ROW].second, NULL));
    test->now += 2 * SEC;
    ck_assert_int_eq(rig_send(test, &request)->source == BALLAST_FROM_STALE, filings[ROW].stale);
    rig_close(test);
}

/* Replacing them. */

static rig *replacing;

static bool replace_defaults(ballast_http_draft *draft, const ballast_attempt *attempt, void *user)
{
    (void)draft, (void)attempt;
    SET_DEFAULTS(replacing, HEADERS("X-Key: new"));
    return ((party *)user)->releases == 0;
}

BOTH_WAYS(a_call_keeps_the_defaults_that_it_began_with_until_it_ends)
{
    rig *test = replacing = rig_serve(_i, FAULT_SERVER({503}, {200}), "");
    party old = {"old"};
    SET_DEFAULTS(test, HEADERS("X-Key: old"), {replace_defaults}, .user = &old, release);
    ck_assert(ballast_http_update(test->client, &test->options, NULL));
    ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_contains(head_of(test, 1), "X-Key: old\r\n");
    ck_assert_int_eq(old.releases, 1);
    ck_assert_ending(rig_get(test, "/"), "ok");
    ck_assert_contains(head_of(test, 2), "X-Key: new\r\n");

    party last = {"last"};
    SET_DEFAULTS(test, .user = &last, release);
    rig_close(test);
    ck_assert_int_eq(last.releases, 1);
}

static atomic_int alive;

static bool add_copy(ballast_http_draft *draft, const ballast_attempt *attempt, void *line)
{
    (void)attempt;
    return ballast_http_draft_header(draft, "B", (char *)line + strlen("A: "));
}

static void free_line(void *line)
{
    free(line);
    alive--;
}

/* Each request replaces the defaults, while the others are at every stage. */
static fault_step compare_and_replace(const fault_request *request, int socket, void *user)
{
    (void)socket, (void)user;
    char *line = must(malloc(32));
    snprintf(line, 32, "A: %zu", request->index);
    alive++;
    ballast_http_defaults next = {HEADERS(line), {add_copy}, .user = line, free_line};
    insist(ballast_http_set_defaults(replacing->client, &next, NULL), "new defaults");
    const char *a = fault_request_header(request, "A");
    const char *b = fault_request_header(request, "B");
    bool matched = a && b ? strtol(a, NULL, 10) == strtol(b, NULL, 10) : a == b;
    return (fault_step){matched ? 200 : 400};
}

BOTH_WAYS(no_call_mixes_two_sets_of_defaults_and_each_is_released_once)
{
    rig *test = replacing = rig_open(_i, NULL, "");
    test->server = fault_server_start_with(compare_and_replace, NULL);
    ballast_http_request request = request_for("GET", fault_server_url(test->server));
    for (int i = 0; i < 10; i++)
        ck_assert_int_eq(rig_send_at_once(test, &request, 16), 16);
    ck_assert_int_eq(alive, 1);
    rig_close(test);
    ck_assert_int_eq(alive, 0);
}
