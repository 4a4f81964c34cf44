/* The program's handle before, between and after guarded calls. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "http/client/stub_resolver.h"
#include "http/perform/caches.h"
#include "http/perform/program.h"
#include "support/allocation.h"
#include "support/nginx.h"

static const fault_step fine = {.status = 200, .body = "fine"};

/* Connections. */

TEST(a_connection_lasts_through_a_reset_and_until_cleanup)
{
    program *app = program_serve(FAULT_SERVER(fine), "");
    for (int call = 0; call < 4; call++) {
        ck_assert_int_eq(program_perform(app), CURLE_OK);
        if (call % 2) {
            curl_easy_reset(app->easy);
            program_set_up(app);
        }
    }
    ck_assert_uint_eq(fault_server_connections(app->rig->server), 1);
    ballast_curl_cleanup(app->easy);
    app->easy = NULL;
    fault_server_await_closed(app->rig->server);
    program_close(app);
}

static struct curl_slist *pin(program *app, int port, int host)
{
    struct curl_slist *pins = curl_slist_append(NULL, text("stock.test:%d:127.0.0.%d", port, host));
    curl_easy_setopt(app->easy, CURLOPT_RESOLVE, pins);
    return pins;
}

TEST(a_new_handle_gets_nothing_of_one_that_had_its_address)
{
    fault_server *first = FAULT_SERVER({.status = 200, .body = "1"});
    int port = fault_server_port(first);
    fault_server *second =
        fault_server_start_at(2, port, (fault_step[FAULT_SCRIPT_MAX]){{200, .body = "2"}});
    program *app = program_open(text("http://stock.test:%d", port), "");
    for (int round = 0; round < 8; round++) {
        struct curl_slist *pins = pin(app, port, round % 2 + 1);
        for (int call = 0; call < 2; call++) {
            ck_assert_int_eq(program_perform(app), CURLE_OK);
            ck_assert_str_eq(app->body, text("%d", round % 2 + 1));
        }
        curl_easy_cleanup(app->easy);
        app->easy = curl_easy_init();
        program_set_up(app);
        curl_slist_free_all(pins);
    }
    ck_assert_int_eq(lookups, 0);
    program_close(app);
    fault_server_stop(first);
    fault_server_stop(second);
}

TEST(a_handle_keeps_its_connection_and_addresses_whatever_it_does_between_calls)
{
    fault_server *server = FAULT_SERVER(fine);
    int port = fault_server_port(server);
    program *app = program_open(text("http://stock.test:%d", port), "");
    app->rig->server = server;
    struct curl_slist *pins = pin(app, port, 1);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    for (int round = 0; round < 2; round++) {
        curl_easy_setopt(app->easy, CURLOPT_URL, round ? "no url" : fault_server_url(server));
        ck_assert_int_eq(round ? program_perform(app) : curl_easy_perform(app->easy),
                         round ? CURLE_URL_MALFORMAT : CURLE_OK);
        program_set_up(app);
        ck_assert_int_eq(program_perform(app), CURLE_OK);
        ck_assert_int_eq(program_info(app, CURLINFO_NUM_CONNECTS), 0);
    }
    ck_assert_int_eq(lookups, 0);
    program_close(app);
    curl_slist_free_all(pins);
}

TEST(addresses_in_the_options_hold_in_any_multi_handle)
{
    fault_server *server = FAULT_SERVER(fine);
    int port = fault_server_port(server);
    program *app = program_open(text("http://stock.test:%d", port), "");
    app->rig->server = server;
    struct curl_slist *pins = program_options(app)->resolve = pin(app, port, 1);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_int_eq(curl_easy_perform(app->easy), CURLE_OK);
    ballast_cache_drop(app->easy); /* as a fork or a lack of room does */
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_int_eq(lookups, 0);
    program_close(app);
    curl_slist_free_all(pins);
}

TEST(a_failed_call_does_not_cost_a_handle_its_addresses)
{
    int port = free_port();
    program *app = program_open(text("http://stock.test:%d", port), "max_retries=0");
    struct curl_slist *pins = pin(app, port, 1);
    for (int call = 0; call < 2; call++)
        ck_assert_int_eq(program_perform(app), CURLE_COULDNT_CONNECT);
    ck_assert_int_eq(lookups, 0);
    program_close(app);
    curl_slist_free_all(pins);
}

TEST(few_connections_are_kept_until_the_handles_show_that_they_are_alive)
{
    enum {
        HANDLES = FEWEST_CACHES_KEPT * 3 / 2
    };
    allow_descriptors(1024);
    program *app = program_serve(FAULT_SERVER(fine), "");
    CURL *handles[HANDLES];
    size_t before = open_descriptors();
    for (int i = 0; i < HANDLES; i++) {
        handles[i] = curl_easy_duphandle(app->easy);
        ck_assert_int_eq(ballast_curl_perform(app->rig->guard, handles[i], NULL, NULL), CURLE_OK);
    }
    AWAIT(open_descriptors() <= before + 4 * (size_t)FEWEST_CACHES_KEPT); /* one is the server's */

    unsigned opened = 0;
    for (int round = 0; round < 3; round++) {
        opened = fault_server_connections(app->rig->server);
        for (int i = 0; i < HANDLES; i++)
            ballast_curl_perform(app->rig->guard, handles[i], NULL, NULL);
    }
    ck_assert_uint_eq(fault_server_connections(app->rig->server), opened);
    for (int i = 0; i < HANDLES; i++)
        ballast_curl_cleanup(handles[i]);
    program_close(app);
}

static void *call_repeatedly(void *guarded)
{
    const program *shared = guarded;
    program app = {.rig = shared->rig, .easy = curl_easy_init()};
    program_set_up(&app);
    for (int call = 0; call < 20; call++)
        insist(program_perform(&app) == CURLE_OK && strcmp(app.body, "fine") == 0, "a reply");
    ballast_curl_cleanup(app.easy);
    return NULL;
}

TEST(threads_share_a_guard_and_keep_a_connection_each)
{
    program *app = program_serve(FAULT_SERVER(fine), "");
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, call_repeatedly, app), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(fault_server_connections(app->rig->server), COUNT_OF(threads));
    program_close(app);
}

TEST(a_child_leaves_its_parents_connection_alone)
{
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx server = nginx_start((nginx_options){.server = "return 200;", .certificate = "server"});
    program *app = program_open(server.url, "max_retries=0");
    ck_assert_int_eq(program_perform(app), CURLE_PEER_FAILED_VERIFICATION);
    ck_assert_contains(program_ending(app), "failed broken certificate");
    curl_easy_setopt(app->easy, CURLOPT_CAINFO, scratch("server.pem"));
    ck_assert_int_eq(program_perform(app), CURLE_OK);

    pid_t child = fork();
    if (child == 0) {
        bool own = program_perform(app) == CURLE_OK && program_info(app, CURLINFO_NUM_CONNECTS);
        ballast_curl_cleanup(app->easy);
        _exit(!own);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_int_eq(program_info(app, CURLINFO_NUM_CONNECTS), 0);
    program_close(app);
    nginx_stop(&server);
}

/* What is borrowed. */

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the types. */
static int allow_two(void *seen, char *remote_ip, char *local_ip, int remote_port, int local_port)
{
    (void)remote_ip, (void)local_ip, (void)remote_port, (void)local_port;
    return ++*(int *)seen <= 2 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

TEST(the_programs_prereq_callback_runs_and_is_put_back)
{
    int seen = 0;
    program *app = program_serve(FAULT_SERVER(fine), "");
    program_options(app)->prereq = allow_two;
    app->options->prereq_data = &seen;
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_int_eq(curl_easy_perform(app->easy), CURLE_OK);
    ck_assert_int_eq(program_perform(app), CURLE_ABORTED_BY_CALLBACK);
    ck_assert_contains(program_ending(app), "cancelled, 1 attempts, 2 requests");
    program_close(app);
}

TEST_ROUNDS(the_handle_goes_back_to_plain_libcurl, 2)
{
    program *app = program_serve(FAULT_SERVER(fine), "");
    curl_easy_setopt(app->easy, CURLOPT_PRIVATE, app);
    if (_i)
        program_give_callbacks(app);
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    for (int call = 0; call < 2; call++)
        ck_assert_int_eq(curl_easy_perform(app->easy), CURLE_OK);
    ck_assert_str_eq(app->body, "finefinefine");
    char *private = NULL;
    curl_easy_getinfo(app->easy, CURLINFO_PRIVATE, &private);
    ck_assert_ptr_eq(private, app);
    program_close(app);
}

TEST(another_protocol_is_served)
{
    write_file(scratch("path"), "on disk", 7);
    program *app = program_serve(FAULT_SERVER(fine), "");
    program_give_callbacks(app);
    curl_easy_setopt(app->easy, CURLOPT_URL, text("file://%s", scratch("path")));
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(app->body, "on disk");
    unlink(scratch("path"));
    ck_assert_int_eq(program_perform(app), CURLE_FILE_COULDNT_READ_FILE);
    ck_assert_contains(program_ending(app), "failed local io, 1 attempts");
    program_close(app);
}

/* Calls that are not made. */

static const struct {
    const char *settings;
    ballast_time deadline;
    CURLcode code;
    const char *message;
} refusals[] = {
    {"breaker_force=open", BALLAST_OFF, CURLE_COULDNT_CONNECT, "the breaker is open"},
    {"rate_limit=1/h rate_burst=1", BALLAST_OFF, CURLE_COULDNT_CONNECT, "the rate limit"},
    {"", 0, CURLE_OPERATION_TIMEDOUT, "the deadline"},
};

TEST_EACH(a_refused_call_has_its_code_and_no_old_message, refusals)
{
    program *app = program_serve(FAULT_SERVER(fine), refusals[_i].settings);
    program_perform(app);
    size_t requests = fault_server_count(app->rig->server);
    program_options(app)->deadline = refusals[_i].deadline;
    strcpy(app->error, "an old error");
    ck_assert_int_eq(program_perform(app), refusals[_i].code);
    ck_assert_str_eq(app->error, "");
    app->options->error_buffer = app->error;
    ck_assert_int_eq(program_perform(app), refusals[_i].code);
    ck_assert_contains(app->error, refusals[_i].message);
    ck_assert_contains(program_ending(app), text("0 attempts, %zu requests", requests));
    program_close(app);
}

static fault_step fail_reports(const fault_request *request, int socket, void *user)
{
    (void)socket, (void)user;
    return (fault_step){.status = strstr(request->head, "/reports") ? 500 : 200};
}

TEST_ROUNDS(a_path_that_fails_is_cut_off_alone_if_the_url_can_be_known, 2)
{
    program *app =
        program_serve(fault_server_start_with(fail_reports, NULL), "breaker_open=1m max_retries=0");
    CURLU *url = curl_url();
    if (_i) {
        curl_easy_setopt(app->easy, CURLOPT_URL, NULL);
        curl_easy_setopt(app->easy, CURLOPT_CURLU, url);
    }
    bool cut_off = false;
    for (int call = 0; call < 120; call++) {
        bool healthy = call % 4 != 3;
        const char *address =
            text("%s/%s/%d", app->rig->options.url, healthy ? "stock" : "reports", call);
        if (_i)
            curl_url_set(url, CURLUPART_URL, address, 0);
        else
            curl_easy_setopt(app->easy, CURLOPT_URL, address);
        app->rig->now += 100 * MS;
        program_perform(app);
        ck_assert(!healthy || app->result.outcome == BALLAST_OK);
        cut_off |= app->result.scope == BALLAST_SCOPE_ROUTE;
    }
    ck_assert_int_eq(cut_off, !_i);
    program_close(app);
    curl_url_cleanup(url);
}

static void assert_invalid(program *app, ballast_guard *guard, CURL *easy, const char *message)
{
    app->options->error_buffer = app->error;
    ck_assert_int_eq(ballast_curl_perform(guard, easy, app->options, &app->result),
                     CURLE_BAD_FUNCTION_ARGUMENT);
    ck_assert_contains(program_ending(app), "failed local invalid");
    ck_assert_contains(app->error, message);
    ballast_curl_options_init(app->options);
}

TEST(bad_arguments_are_named)
{
    program *app = program_serve(FAULT_SERVER(fine), "");
    ballast_guard *guard = app->rig->guard;
    ballast_curl_options *options = program_options(app);
    assert_invalid(app, NULL, app->easy, "the guard is NULL");
    assert_invalid(app, guard, NULL, "the handle is NULL");
    options->reset = program_reset;
    assert_invalid(app, guard, app->easy, "no write");
    options->retry_statuses = "5xx";
    assert_invalid(app, guard, app->easy, "retry_statuses: \"5xx\"");
    options->unprocessed_statuses = "504";
    assert_invalid(app, guard, app->easy, "unprocessed_statuses");
    curl_easy_setopt(app->easy, CURLOPT_CONNECT_ONLY, 1L);
    assert_invalid(app, guard, app->easy, "CURLOPT_CONNECT_ONLY");
    ck_assert_uint_eq(fault_server_count(app->rig->server), 0);
    program_close(app);
}

TEST(a_handle_that_is_in_a_multi_handle_is_refused_as_libcurl_refuses_it)
{
    program *app = program_serve(FAULT_SERVER(fine), "");
    CURLM *multi = curl_multi_init();
    curl_multi_add_handle(multi, app->easy);
    ck_assert_int_eq(program_perform(app), CURLE_FAILED_INIT);
    ck_assert_int_eq(app->result.reason, BALLAST_REASON_LOCAL);
    curl_multi_remove_handle(multi, app->easy);
    curl_multi_cleanup(multi);
    program_close(app);
}

/* Trouble before the request. */

TEST(a_failed_lookup_is_retried_and_a_hung_one_does_not_outlast_the_timeout)
{
    ck_assert_ptr_null(curl_version_info(CURLVERSION_NOW)->ares); /* or it would pass the stub */
    fault_server *server = FAULT_SERVER(fine);
    int port = fault_server_port(server);
    program *app = program_open(text("http://stock.test:%d", port), "");
    app->rig->server = server;
    program_use_method(app, "POST");
    /* Or libcurl 8.16 would remember that there is no such name. */
    curl_easy_setopt(app->easy, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    failures_left = 2;
    ck_assert_int_eq(program_perform(app), CURLE_OK);
    ck_assert_str_eq(program_ending(app), "ok, 3 attempts, 1 requests");
    program_close(app);

    hang_until = ballast_cancel_new(NULL);
    app = program_open(text("http://stock.test:%d", port), "connect_timeout=100ms max_retries=0");
    ck_assert_int_eq(program_perform(app), CURLE_OPERATION_TIMEDOUT);
    ck_assert_contains(program_ending(app), "failed retries_exhausted dns");
    program_close(app);
    ballast_cancel_request(hang_until);
    AWAIT(hanging == 0);
}

TEST(a_handshake_that_hangs_ends_at_connect_timeout)
{
    int port = 0;
    int listener = bind_loopback(&port);
    ck_assert_int_eq(listen(listener, 8), 0);
    program *app =
        program_open(text("https://127.0.0.1:%d", port), "connect_timeout=100ms max_retries=1");
    program_use_method(app, "POST");
    ck_assert_int_eq(program_perform(app), CURLE_OPERATION_TIMEDOUT);
    ck_assert_uint_eq(app->result.attempts, 2);
    /* libcurl 7 does not say that it has connected until the handshake is done. */
    ck_assert(app->result.cause == BALLAST_CAUSE_TLS || app->result.cause == BALLAST_CAUSE_CONNECT);
    program_close(app);
    close(listener);
}

TEST(a_lack_of_descriptors_is_not_the_dependencys_fault)
{
    program *app = program_open(text("http://127.0.0.1:%d", free_port()), "max_retries=0");
    ck_assert_int_eq(program_perform(app), CURLE_COULDNT_CONNECT);
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, usual.rlim_max});
    CURLcode code = program_perform(app);
    setrlimit(RLIMIT_NOFILE, &usual);
    ck_assert_int_ne(code, CURLE_OK);
    ck_assert_contains(program_ending(app), "failed local resources");
    program_close(app);
}

static void call_short_of_memory(void *user)
{
    program *app = user;
    CURLcode code = program_perform(app);
    if (code == CURLE_OK)
        ck_assert_str_eq(app->body, "missing");
    else
        ck_assert_msg(code == CURLE_OUT_OF_MEMORY && app->result.cause == BALLAST_CAUSE_RESOURCES,
                      "code %d", code);
    ballast_cache_drop(app->easy);
}

TEST(a_lack_of_memory_is_a_clean_error)
{
    nginx server = nginx_start((nginx_options){.server = "return 404 missing;"});
    program *app = program_open(server.url, "");
    program_give_callbacks(app);
    fail_each_allocation(call_short_of_memory, app);
    program_close(app);
    nginx_stop(&server);
}
