/* A client with several base URLs. With a `url` and a `backup_url`, the order of attempts is known.
 */
#include <stdio.h>

#include "http/client/stub_resolver.h"
#include "http/rig.h"

#define OK(text)                      \
    {                                 \
        .status = 200, .body = (text) \
    }

static rig *open_with(int round, const char *url, const char *backup_url, const char *settings)
{
    rig *self = rig_open(round, url, settings);
    self->options.backup_url = backup_url;
    ballast_error error;
    ck_assert_msg(ballast_http_update(self->client, &self->options, &error), "%s", error.message);
    return self;
}

typedef struct pair {
    rig *rig;
    fault_server *first, *backup;
} pair;

static pair open_pair(int round, fault_server *first, fault_server *backup, const char *settings)
{
    return (pair){open_with(round, text("%s/one?k=1", fault_server_url(first)),
                            text("%s/two/", fault_server_url(backup)), settings),
                  first, backup};
}

static void close_pair(pair *it)
{
    rig_close(it->rig);
    fault_server_stop(it->first);
    fault_server_stop(it->backup);
}

static const char *asked(fault_server *server, size_t index)
{
    const char *head = fault_server_request(server, index)->head;
    return text("%.*s", (int)(strstr(head, " HTTP/") - head), head);
}

static const char *refusing_url(void)
{
    return text("http://127.0.0.1:%d", free_port());
}

static ballast_endpoint_status status_of(const rig *self, size_t index)
{
    ballast_endpoint_status all[8];
    ck_assert_uint_gt(ballast_guard_endpoints(self->guard, all, COUNT_OF(all)), index);
    return all[index];
}

static void set_urls(rig *self, const char *url)
{
    ballast_error error;
    ck_assert_msg(ballast_http_set_urls(self->client, url, NULL, &error), "%s", error.message);
}

BOTH_WAYS(each_attempt_puts_the_path_under_its_own_base)
{
    pair it = open_pair(_i, FAULT_SERVER(OK("a"), {.status = 500}), FAULT_SERVER(OK("b")), NULL);
    ck_assert_str_eq(rig_get(it.rig, "/items?n=2")->reply.body, "a");
    ck_assert_uint_eq(fault_server_count(it.backup), 0);
    ck_assert_str_eq(rig_get(it.rig, "/items?n=2")->reply.body, "b");
    ck_assert_str_eq(asked(it.first, 1), "GET /one/items?k=1&n=2");
    ck_assert_str_eq(asked(it.backup, 0), "GET /two/items?n=2");
    ck_assert_uint_eq(it.rig->last_wait, 0);
    close_pair(&it);
}

BOTH_WAYS(every_replica_gets_calls_and_keeps_its_connection)
{
    fault_server *servers[8];
    const char *list = "";
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        servers[i] = FAULT_SERVER(OK(""));
        list = text("%s %s", list, fault_server_url(servers[i]));
    }
    rig *self = rig_open(_i, list, NULL);
    for (int i = 0; i < 300; i++)
        ck_assert_ending(rig_get(self, "/"), "ok");
    rig_close(self);
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        ck_assert_uint_eq(fault_server_connections(servers[i]), 1);
        fault_server_stop(servers[i]);
    }
}

BOTH_WAYS(a_write_that_never_left_goes_to_another_replica)
{
    fault_server *backup = FAULT_SERVER(OK(""));
    rig *self = open_with(_i, refusing_url(), fault_server_url(backup), NULL);
    self->server = backup;
    ballast_http_request request = request_for("POST", "/orders");
    ck_assert_ending(rig_send(self, &request), "ok");
    ck_assert_uint_eq(self->response->result.attempts, 2);
    ck_assert_uint_eq(fault_server_count(backup), 1);
    ck_assert_str_eq(fault_server_request(backup, 0)->body, "order=1");
    rig_close(self);
}

static const struct {
    fault_step step;
    const char *settings, *key;
    bool goes_on;
} writes[] = {
    {{.then = THEN_CLOSE}},
    {{.then = THEN_RESET}},
    {{.then = THEN_HANG}, "clock=real attempt_timeout=300ms"},
    {{.status = 500}},
    {{.status = 503}},
    {{.status = 503}, "unprocessed_statuses=503", .goes_on = true},
    {{.then = THEN_CLOSE}, .key = "Idempotency-Key: 7", .goes_on = true},
};

BOTH_WAYS_EACH(a_write_that_may_have_arrived_goes_nowhere_else, writes)
{
    pair it =
        open_pair(_i, FAULT_SERVER(writes[ROW].step), FAULT_SERVER(OK("")), writes[ROW].settings);
    ballast_http_request request = request_for("POST", "/orders");
    request.headers = HEADERS(writes[ROW].key);
    ck_assert_int_eq(rig_send(it.rig, &request)->result.reason,
                     writes[ROW].goes_on ? BALLAST_REASON_NONE : BALLAST_REASON_NOT_REPEATABLE);
    ck_assert_uint_eq(fault_server_count(it.first), 1);
    ck_assert_uint_eq(fault_server_count(it.backup), writes[ROW].goes_on);
    close_pair(&it);
}

BOTH_WAYS(no_request_escapes_the_bases)
{
    pair it = open_pair(_i, FAULT_SERVER(OK("")), FAULT_SERVER(OK("")), NULL);
    const char *first = fault_server_url(it.first);
    const char *backup = fault_server_url(it.backup);
    const char *outside[] = {"/../x",
                             "/%2e%2e/x",
                             text("%s/two/x", first),
                             text("%s/one/x", backup),
                             text("%s/twofold", backup),
                             text("%s/two/../x", backup)};
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        ck_assert_ending(rig_get(it.rig, outside[i]), "failed local invalid");
    ck_assert_uint_eq(fault_server_count(it.first) + fault_server_count(it.backup), 0);
    close_pair(&it);
}

BOTH_WAYS(a_whole_url_goes_only_where_it_says)
{
    pair it = open_pair(_i, FAULT_SERVER(OK("a")), FAULT_SERVER({.status = 500}, OK("b")), NULL);
    const char *backup = fault_server_url(it.backup);
    ck_assert_str_eq(rig_get(it.rig, text("%s/two/jobs/7", backup))->reply.body, "b");
    ballast_http_request request = request_for("GET", text("%s/elsewhere", backup));
    request.anywhere = true;
    ck_assert_ending(rig_send(it.rig, &request), "ok");
    ck_assert_str_eq(asked(it.backup, 2), "GET /elsewhere");
    ck_assert_uint_eq(fault_server_count(it.first), 0);
    ck_assert_uint_eq(status_of(it.rig, 1).failures, 1);
    close_pair(&it);
}

BOTH_WAYS(whole_urls_of_one_dead_replica_do_not_open_the_breaker)
{
    pair it = open_pair(_i, FAULT_SERVER(OK("a")), FAULT_SERVER({.status = 500}), NULL);
    ck_assert_ending(rig_get(it.rig, "/"), "ok");
    for (int i = 0; i < 12; i++) {
        it.rig->now += 500 * MS;
        rig_get(it.rig, text("%s/two/jobs/7", fault_server_url(it.backup)));
        ck_assert_int_eq(it.rig->response->result.reason, BALLAST_REASON_RETRIES_EXHAUSTED);
    }
    ck_assert_ending(rig_get(it.rig, "/"), "ok");
    ck_assert_uint_eq(status_of(it.rig, 0).failures, 0);
    close_pair(&it);
}

BOTH_WAYS(a_whole_url_of_a_replica_that_refuses_has_only_its_retries)
{
    fault_server *well = FAULT_SERVER(OK("a"));
    const char *refusing = refusing_url();
    rig *test = open_with(_i, text("%s %s", fault_server_url(well), refusing), NULL, NULL);
    ck_assert_ending(rig_get(test, text("%s/jobs/7", refusing)),
                     "failed retries_exhausted connect");
    ck_assert_uint_eq(test->response->result.attempts, 5);
    rig_close(test);
    fault_server_stop(well);
}

static bool draft_url(ballast_http_draft *draft, const ballast_attempt *attempt, void *url)
{
    (void)attempt;
    return ballast_http_draft_url(draft, url);
}

BOTH_WAYS(a_hook_gives_a_path_under_the_endpoint_or_a_url_under_any_base)
{
    pair it = open_pair(_i, FAULT_SERVER({.status = 500}), FAULT_SERVER(OK("")), NULL);
    ballast_http_request request = request_for("GET", "/plain");
    request.hooks.prepare = draft_url;
    request.user = (void *)text("%s/two/whole", fault_server_url(it.backup));
    ck_assert_ending(rig_send(it.rig, &request), "ok");
    ck_assert_uint_eq(status_of(it.rig, 1).attempts, 1);

    request.user = (void *)"/signed";
    ck_assert_ending(rig_send(it.rig, &request), "ok");
    ck_assert_str_eq(asked(it.first, 0), "GET /one/signed?k=1");
    ck_assert_str_eq(asked(it.backup, 1), "GET /two/signed");

    request.user = (void *)text("%s/one/x", fault_server_url(it.backup));
    ck_assert_ending(rig_send(it.rig, &request), "failed local invalid");
    close_pair(&it);
}

BOTH_WAYS(the_result_of_a_write_is_fetched_from_the_replica_that_did_it)
{
    pair it = open_pair(_i,
                        FAULT_SERVER({.status = 303, .headers = "Location: /one/7\r\n"},
                                     {.status = 503}, {.status = 503}, OK("done")),
                        FAULT_SERVER(OK("")), NULL);
    ballast_http_request request = request_for("POST", "/orders");
    ck_assert_str_eq(rig_send(it.rig, &request)->reply.body, "done");
    ck_assert_str_eq(asked(it.first, 3), "GET /one/7");
    ck_assert_uint_eq(fault_server_count(it.backup), 0);
    ck_assert_uint_eq(status_of(it.rig, 0).failures, 2);
    ck_assert_uint_eq(status_of(it.rig, 1).failures, 0);
    close_pair(&it);
}

BOTH_WAYS(a_read_that_was_redirected_starts_afresh_at_the_next_replica)
{
    pair it = open_pair(
        _i, FAULT_SERVER({.status = 302, .headers = "Location: /moved\r\n"}, {.status = 500}),
        FAULT_SERVER(OK("b")), NULL);
    ck_assert_str_eq(rig_get(it.rig, "/x")->reply.body, "b");
    ck_assert_str_eq(asked(it.backup, 0), "GET /two/x");
    close_pair(&it);
}

static const struct {
    fault_step backup;
    const char *file;
} downloads[] = {
    {{.status = 200, .headers = "ETag: \"1\"\r\n", .body = "abcdefghij"}, "abcdefghij"},
    {{.status = 503}, "0123456789"},
};

BOTH_WAYS_EACH(a_download_resumes_only_at_the_replica_that_began_it, downloads)
{
    pair it = open_pair(
        _i,
        FAULT_SERVER(
            {.raw = "HTTP/1.1 200 OK\r\nETag: \"1\"\r\nContent-Length: 10\r\n\r\n0123",
             .then = THEN_CLOSE},
            {.status = 206, .headers = "Content-Range: bytes 4-9/10\r\n", .body = "456789"}),
        FAULT_SERVER(downloads[ROW].backup), NULL);
    ballast_http_request request = request_for("GET", "/file");
    request.download = scratch("target");
    ck_assert_ending(rig_send(it.rig, &request), "ok");
    ck_assert_ptr_null(fault_request_header(fault_server_request(it.backup, 0), "Range"));
    char *file = must(read_file(request.download, NULL));
    ck_assert_str_eq(file, downloads[ROW].file);
    free(file);
    close_pair(&it);
}

BOTH_WAYS(a_download_stays_at_its_replica_while_it_gets_further)
{
    static char first[71000];
    static char second[71000];
    snprintf(first, sizeof first,
             "HTTP/1.1 200 OK\r\nETag: \"1\"\r\nContent-Length: 140003\r\n\r\n%70000s", "");
    snprintf(second, sizeof second,
             "HTTP/1.1 206 OK\r\nContent-Range: bytes 70000-140002/140003\r\nContent-Length: "
             "70003\r\n\r\n%70000s",
             "");
    pair it = open_pair(_i,
                        FAULT_SERVER({.raw = first, .then = THEN_CLOSE},
                                     {.raw = second, .then = THEN_CLOSE},
                                     {.status = 206,
                                      .headers = "Content-Range: bytes 140000-140002/140003\r\n",
                                      .body = "end"}),
                        FAULT_SERVER(OK("other")), NULL);
    ballast_http_request request = request_for("GET", "/file");
    request.download = scratch("target");
    ck_assert_ending(rig_send(it.rig, &request), "ok");
    ck_assert_uint_eq(fault_server_count(it.backup), 0);
    char *file = must(read_file(request.download, NULL));
    ck_assert_str_eq(file + 140000, "end");
    free(file);
    close_pair(&it);
}

#define STALE "fallback_stale=1h max_retries=1 breaker_force=closed"

BOTH_WAYS(a_stale_reply_lasts_until_every_base_is_replaced_at_once)
{
    rig *self = rig_serve(_i, FAULT_SERVER(OK("kept")), STALE);
    const char *down = text("%s/v2", refusing_url());
    ck_assert_ending(rig_get(self, "/x"), "ok");
    set_urls(self, text("%s %s", down, fault_server_url(self->server)));
    set_urls(self, down);
    ck_assert_str_eq(rig_get(self, "/x")->reply.body, "kept");
    set_urls(self, refusing_url());
    ck_assert_int_eq(rig_get(self, "/x")->result.outcome, BALLAST_FAILED);
    rig_close(self);
}

BOTH_WAYS(a_write_at_one_replica_outdates_what_another_gave)
{
    pair it = open_pair(
        _i, FAULT_SERVER(OK("7"), OK("8"), OK("9"), {.status = 500}),
        FAULT_SERVER({.status = 201, .headers = "Location: /two/8\r\n"}, {.status = 500}), STALE);
    const char *paths[] = {"/7", "/8", "/9"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        ck_assert_ending(rig_get(it.rig, paths[i]), "ok");
    ballast_http_request request =
        request_for("POST", text("%s/two/7", fault_server_url(it.backup)));
    ck_assert_ending(rig_send(it.rig, &request), "ok");
    ck_assert_int_eq(rig_get(it.rig, "/7")->result.outcome, BALLAST_FAILED);
    ck_assert_int_eq(rig_get(it.rig, "/8")->result.outcome, BALLAST_FAILED);
    ck_assert_str_eq(rig_get(it.rig, "/9")->reply.body, "9");
    close_pair(&it);
}

BOTH_WAYS(an_update_keeps_the_health_and_connections_of_those_that_stay)
{
    fault_server *good = FAULT_SERVER(OK(""));
    const char *down = refusing_url();
    rig *self = open_with(_i, down, fault_server_url(good), NULL);
    self->server = good;
    ck_assert_ending(rig_get(self, "/"), "ok");
    self->options.url = text("%s %s", refusing_url(), down);
    ck_assert(ballast_http_update(self->client, &self->options, NULL));
    ck_assert_uint_eq(status_of(self, 0).failures, 0);
    ck_assert_uint_eq(status_of(self, 1).failures, 1);
    ck_assert_uint_eq(status_of(self, 2).attempts, 1);
    set_urls(self, fault_server_url(good));
    ck_assert_ending(rig_get(self, "/"), "ok");
    ck_assert_uint_eq(fault_server_connections(good), 1);
    rig_close(self);
}

typedef struct removal {
    rig *rig;
    const char *remaining;
    int status;
} removal;

static fault_step answer_after_removal(const fault_request *request, int socket, void *user)
{
    (void)request, (void)socket;
    const removal *plan = user;
    insist(ballast_http_set_urls(plan->rig->client, plan->remaining, NULL, NULL), "a new list");
    return (fault_step){.status = plan->status, .body = "old"};
}

static const int last_words[] = {200, 500};

BOTH_WAYS_EACH(a_call_in_flight_finishes_at_a_removed_replica_but_retries_elsewhere, last_words)
{
    removal plan = {.status = last_words[ROW]};
    fault_server *leaving = fault_server_start_with(answer_after_removal, &plan);
    fault_server *joining = FAULT_SERVER(OK("new"));
    plan.remaining = fault_server_url(joining);
    plan.rig = open_with(_i, fault_server_url(leaving), refusing_url(), NULL);
    ck_assert_str_eq(rig_get(plan.rig, "/")->reply.body, plan.status == 200 ? "old" : "new");
    ck_assert_str_eq(rig_get(plan.rig, "/")->reply.body, "new");
    ck_assert_uint_eq(fault_server_count(leaving), 1);
    close_pair(&(pair){plan.rig, leaving, joining});
}

static const char *const bad_lists[][3] = {
    {"", NULL, "url: the list is empty"},
    {"  ", NULL, "url: the list is empty"},
    {NULL, "http://10.0.0.1", "backup_url: there is no url"},
    {"http://10.0.0.1 http://10.0.0.1/", NULL, "url: URL 2 repeats URL 1"},
    {"http://10.0.0.1", "http://10.0.0.1", "backup_url: URL 1 repeats URL 1 of url"},
    {"http://10.0.0.1\nhttp://10.0.0.2", NULL, "url: the URL has a control character"},
};

TEST_EACH(a_bad_list_changes_nothing, bad_lists)
{
    rig *self = rig_serve(0, FAULT_SERVER(OK("")), NULL);
    ballast_error error;
    ck_assert(!ballast_http_set_urls(self->client, bad_lists[_i][0], bad_lists[_i][1], &error));
    ck_assert_contains(error.message, bad_lists[_i][2]);
    ck_assert_ending(rig_get(self, "/"), "ok");
    rig_close(self);
}

TEST(a_name_shows_no_secret_and_stays_with_its_base)
{
    rig *self = rig_open(0,
                         "http://u:SECRET@10.0.0.1/SECRET http://10.0.0.1/b?k=SECRET "
                         "http://user:123/SECRET@10.0.0.2 https://[::1]:8443#SECRET",
                         NULL);
    ck_assert_str_eq(status_of(self, 0).name, "http://10.0.0.1");
    ck_assert_str_eq(status_of(self, 1).name, "http://10.0.0.1 #2");
    ck_assert_str_eq(status_of(self, 2).name, "http://***");
    ck_assert_str_eq(status_of(self, 3).name, "https://[::1]:8443");
    set_urls(self, "http://10.0.0.1/b?k=SECRET http://10.0.0.1/c");
    ck_assert_str_eq(status_of(self, 0).name, "http://10.0.0.1 #2");
    ck_assert_str_eq(status_of(self, 1).name, "http://10.0.0.1");
    rig_close(self);
}

static size_t count_endpoints(const rig *self)
{
    static ballast_endpoint_status all[BALLAST_MAX_ENDPOINTS];
    return ballast_guard_endpoints(self->guard, all, COUNT_OF(all));
}

BOTH_WAYS(a_new_policy_changes_whether_addresses_stand_by)
{
    fault_server *server = FAULT_SERVER(OK(""));
    name_leads_to = "127.0.0.1 127.0.0.2";
    rig *self = rig_open(_i, text("http://stock.test:%d", fault_server_port(server)), NULL);
    self->server = server;
    AWAIT(rig_get(self, "/") && count_endpoints(self) == 2);
    ck_assert_str_eq(status_of(self, 1).name, text("%s at 127.0.0.2", self->options.url));
    ck_assert(status_of(self, 1).standby);

    ballast_policy policy = policy_from("dns_balance=on");
    ck_assert(ballast_guard_update(self->guard, &policy, NULL));
    ck_assert_ending(rig_get(self, "/"), "ok");
    ck_assert(!status_of(self, 0).standby && !status_of(self, 1).standby);
    rig_close(self);
}

TEST(addresses_that_would_pass_the_limit_leave_room_for_every_base)
{
    fault_server *server = FAULT_SERVER(OK(""));
    name_leads_to = "127.0.0.1 127.0.0.2";
    const char *origin = text("http://stock.test:%d", fault_server_port(server));
    const char *list = "";
    for (int i = 0; i < 200; i++)
        list = text("%s %s/%d", list, origin, i);
    rig *self = open_with(0, list, fault_server_url(server), NULL);
    self->server = server;
    AWAIT(rig_get(self, "/") && count_endpoints(self) > 201);
    static ballast_endpoint_status all[BALLAST_MAX_ENDPOINTS];
    size_t count = ballast_guard_endpoints(self->guard, all, COUNT_OF(all));
    ck_assert_str_eq(all[count - 1].name, fault_server_url(server));
    ck_assert_ending(rig_get(self, "/"), "ok");
    rig_close(self);
}
