/* Each allocation fails in turn, Ballast's and libcurl's. The address sanitizer finds leaks. */
#include <ballast/observer.h>
#include <curl/curl.h>

#include "http/rig.h"
#include "support/allocation.h"
#include "support/nginx.h"

typedef struct scene {
    nginx server;
    bool in_a_loop;
    ballast_http_request request;
    const ballast_http_defaults *defaults;
    const char *ending;
    bool has_observer;
} scene;

static bool add_header(ballast_http_draft *draft, const ballast_attempt *attempt, void *user)
{
    (void)attempt, (void)user;
    return ballast_http_draft_header(draft, "X-Hook", "1");
}

static void add_span(const ballast_attempt *attempt, const ballast_outgoing *request, void *state,
                     void *user)
{
    (void)attempt, (void)state, (void)user;
    request->add_header("X-Span", "1", request->carrier);
}

static void check_ending(const ballast_http_response *response, void *user)
{
    const scene *test = user;
    const ballast_result *result = &response->result;
    ck_assert(response->reply.body && response->message);
    if (!allocation_failed())
        ck_assert_ending(response, test->ending);
    else if (result->outcome == BALLAST_OK)
        ck_assert_uint_eq(response->reply.body_size + response->streamed, strlen("answer"));
    else
        ck_assert(*response->message);
    ballast_http_response_free(response);
}

static void make_a_call(void *user)
{
    scene *test = user;
    ballast_error error = {0};
    ballast_policy policy = {0};
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    policy.base_delay = 0;
    policy.max_retries = 1;
    policy.send_deadline = test->request.context ? BALLAST_SWITCH_ON : BALLAST_SWITCH_OFF;
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = test->server.url;
    options.fallback_stale = SEC;
    options.fallback_body = "spare";
    options.fallback_type = "text/plain";

    ballast_guard *guard = ballast_guard_new("test", &policy, &error);
    ballast_http *client = guard ? ballast_http_new(guard, &options, &error) : NULL;
    ballast_observer observer = {.attempt_sending = add_span};
    if (client && (!ballast_http_set_defaults(client, test->defaults, &error) ||
                   (test->has_observer && !ballast_guard_add_observer(guard, &observer, &error)))) {
        ballast_http_free(client);
        client = NULL;
    }
    ballast_http_loop *loop = client && test->in_a_loop ? ballast_http_loop_new(&error) : NULL;
    if (loop && ballast_http_start(loop, client, &test->request, check_ending, &error))
        ballast_http_loop_run(loop);
    else if (client && !test->in_a_loop)
        check_ending(ballast_http_send(client, &test->request), test);
    else
        ck_assert_msg(error.code == BALLAST_ERROR_NO_MEMORY, "%s", error.message);
    ballast_http_loop_free(loop);
    ballast_http_free(client);
    ballast_guard_free(guard);
}

static const struct {
    const char *method, *path;
    const char *ending;
    bool download, with_defaults, with_form, is_traced;
} calls[] = {
    {"GET", "/good", "ok"},
    {"GET", "/down", "degraded retries_exhausted status"},
    {"POST", "/moved", "ok"},
    {"GET", "/good", "ok", .download = true},
    {"GET", "/packed", "ok"},
    {"GET", "/own", "ok", .with_defaults = true},
    {"POST", "/good", "ok", .with_form = true},
    {"GET", "/traced", "ok", .is_traced = true},
};

BOTH_WAYS_EACH(no_failed_allocation_crashes_leaks_or_gives_a_wrong_reply, calls)
{
    ck_assert_int_eq(
        curl_global_init_mem(CURL_GLOBAL_DEFAULT, malloc, free, realloc, strdup, calloc), CURLE_OK);
    scene test = {.in_a_loop = _i % 2,
                  .request = request_for(calls[ROW].method, calls[ROW].path),
                  .ending = calls[ROW].ending};
    test.server = nginx_start((nginx_options){
        .server = "location /good { add_header ETag '\"1\"'; return 200 answer; }"
                  "location /packed { gzip on; gzip_min_length 1; gzip_types *;"
                  " return 200 answer; }"
                  "location /own { return 200 $http_x_a$http_x_b; }"
                  "location /traced { if ($http_grpc_timeout = '') { return 400; }"
                  " if ($http_tracestate != a=b) { return 400; } return 200 answer; }"
                  "location /down { return 503; }"
                  "location /moved { return 307 /see; }"
                  "location /see { return 303 /good; }"});
    test.request.headers = HEADERS("X-Key: 1", "X-Empty:");
    test.request.hooks.prepare = add_header;
    test.request.idempotent = true;
    test.request.stale_key = "me";
    test.request.download = calls[ROW].download ? scratch("target") : NULL;
    test.request.user = &test;
    ballast_http_defaults defaults = {HEADERS("X-A: ans", "X-B: wer", "X-Key: 2"), {add_header}};
    if (calls[ROW].with_defaults) {
        test.defaults = &defaults;
        test.request.anywhere = true;
    }
    ballast_http_part form[] = {{"a", "b"}, {"c", .file = scratch("part")}, {0}};
    if (calls[ROW].with_form) {
        write_file(scratch("part"), "d", 1);
        test.request.form = form;
        test.request.body = NULL;
        test.request.body_size = 0;
    }
    ballast_context context;
    ballast_context_init(&context, BALLAST_OFF, ballast_now());
    ballast_context_read(&context, "traceparent",
                         "00-11111111111111111111111111111111-2222222222222222-01");
    ballast_context_read(&context, "tracestate", "a=b");
    test.request.context = calls[ROW].is_traced ? &context : NULL;
    test.has_observer = calls[ROW].is_traced;
    size_t descriptors = open_descriptors();
    fail_each_allocation(make_a_call, &test);
    ck_assert_uint_eq(open_descriptors(), descriptors);
    nginx_stop(&test.server);
}

static void change_replicas(void *user)
{
    scene *test = user;
    ballast_error error = {0};
    ballast_http_options options;
    ballast_http_options_init(&options);
    char before[64];
    char after[96];
    snprintf(before, sizeof before, "%s/old", test->server.url);
    snprintf(after, sizeof after, "%s/a %s/b", test->server.url, test->server.url);
    options.url = before;
    options.backup_url = test->server.url;
    options.fallback_stale = SEC;

    ballast_guard *guard = ballast_guard_new("test", NULL, &error);
    ballast_http *client = guard ? ballast_http_new(guard, &options, &error) : NULL;
    if (client && ballast_http_set_urls(client, after, NULL, &error))
        check_ending(ballast_http_send(client, &test->request), test);
    else
        ck_assert_msg(error.code == BALLAST_ERROR_NO_MEMORY, "%s", error.message);
    ballast_http_free(client);
    ballast_guard_free(guard);
}

TEST(no_failed_allocation_sends_a_call_to_a_replica_that_was_removed)
{
    ck_assert_int_eq(
        curl_global_init_mem(CURL_GLOBAL_DEFAULT, malloc, free, realloc, strdup, calloc), CURLE_OK);
    scene test = {.request = request_for("GET", "/x"), .ending = "ok"};
    test.server = nginx_start((nginx_options){
        .server = "location ~ ^/[ab]/ { return 200 answer; } location / { return 200 removed; }"});
    fail_each_allocation(change_replicas, &test);
    nginx_stop(&test.server);
}
