/* Where Ballast differs from bare libcurl on purpose. docs/differences.md gives each row's reason.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "differential/client.h"
#include "support/fault_server.h"
#include "support/process.h"
#include "support/suite.h"

typedef struct result {
    const char *ending;
    int status;
    size_t requests; /* that the server got */
} result;

typedef struct difference {
    const char *situation; /* as the docs put it */
    request request;
    result libcurl, ballast;
    fault_step script[FAULT_SCRIPT_MAX];
    fault_handler *handler;        /* in place of a script */
    bool on_a_used_connection;     /* so the request is sent once before */
    const char *header_of_libcurl; /* that Ballast's request and reply both lack */
} difference;

static fault_server *other_origin;
static atomic_int ballast_calls_ended;
static char zeros[(64 << 20) + 1];

static fault_step redirect_elsewhere(const fault_request *asked, int socket, void *user)
{
    (void)asked, (void)socket, (void)user;
    return (fault_step){302, .headers = text("Location: %s\r\n", fault_server_url(other_origin))};
}

static fault_step redirect_eleven_times(const fault_request *asked, int socket, void *user)
{
    (void)socket, (void)user;
    return (fault_step){asked->index < 11 ? 302 : 200,
                        .headers = text("Location: /%zu\r\n", asked->index)};
}

static fault_step answer_once_ballast_has_given_up(const fault_request *asked, int socket,
                                                   void *user)
{
    (void)asked, (void)socket, (void)user;
    AWAIT(ballast_calls_ended == 2);
    return (fault_step){200};
}

/* "a", in a stored block. */
#define GZIP "\x1f\x8b\x08\0\0\0\0\0\0\x03\x01\x01\0\xfe\xff\x61\x43\xbe\xb7\xe8\x01\0\0\0"
#define GZIP_REPLY(size)                                                                \
    {                                                                                   \
        200, .headers = "Content-Encoding: gzip\r\n", .body = GZIP, .body_size = (size) \
    }

#define GET "GET", "/"
#define POST "POST", "/", .body = "order=1", .body_size = 7

/* clang-format off */
static const difference differences[] = {
    {"The reply is a 404.", {GET},
     {"ok", 404, 1}, {"rejected status", 404, 1}, {{404}}},
    {"A GET gets a 503, and the server then recovers.", {GET},
     {"ok", 503, 1}, {"ok", 200, 2}, {{503}, {200}}},
    {"The server takes over 5 s to answer.", {POST},
     {"ok", 200, 1}, {"not_repeatable timeout", 0, 1}, .handler = answer_once_ballast_has_given_up},
    {"A reused connection dies after a POST has gone out.", {POST},
     {"ok", 200, 3}, {"not_repeatable connection_lost", 0, 2},
     {{200}, {.then = THEN_CLOSE}, {200}}, .on_a_used_connection = true},

    {"A POST gets a 301 or 302.", {POST},
     {"ok", 200, 2}, {"rejected redirect", 302, 1}, {{302, .headers = "Location: /a\r\n"}, {200}}},
    {"A POST gets a second 307 or 308.", {POST},
     {"ok", 200, 3}, {"rejected redirect", 308, 2},
     {{307, .headers = "Location: /a\r\n"}, {308, .headers = "Location: /b\r\n"}, {200}}},
    {"A redirect leads to another origin.", {GET},
     {"ok", 200, 1}, {"rejected redirect", 302, 1}, .handler = redirect_elsewhere},
    {"There is an eleventh redirect.", {GET},
     {"ok", 200, 12}, {"broken redirect", 302, 11}, .handler = redirect_eleven_times},

    {"A path has a `..` segment.", {"GET", "/a/../b"},
     {"ok", 200, 1}, {"local invalid", 0, 0}, {{200}}},
    {"A body has no `Content-Type`.", {POST, .untyped = true},
     {"ok", 200, 1}, {"ok", 200, 1}, {{200}}, .header_of_libcurl = "Content-Type"},
    {"A body is over 1 MiB.", {"POST", "/", .body = zeros, .body_size = 2 << 20},
     {"ok", 200, 1}, {"ok", 200, 1}, {{200}}, .header_of_libcurl = "Expect"},

    {"The reply is compressed.", {GET},
     {"ok", 200, 1}, {"ok", 200, 1}, {GZIP_REPLY(24)}, .header_of_libcurl = "Content-Encoding"},
    {"Its compressed stream stops short.", {POST},
     {"ok", 200, 1}, {"not_repeatable connection_lost", 0, 1}, {GZIP_REPLY(16)}},
    {"Its headers stop short.", {POST},
     {"ok", 200, 1}, {"not_repeatable connection_lost", 0, 1},
     {{.raw = "HTTP/1.1 200 OK\r\nServer: a\r\n", .then = THEN_CLOSE}}},
    {"It says `Content-Encoding: UTF-8`.", {GET},
     {"error", 0, 1}, {"ok", 200, 1}, {{200, .headers = "Content-Encoding: UTF-8\r\n", .body = "a"}}},
    {"It is over 64 MiB.", {GET},
     {"ok", 200, 1}, {"local too_large", 0, 1}, {{200, .body = zeros, .body_size = sizeof zeros}}},
};
/* clang-format on */

/* One client's call, to a server of its own. */
typedef struct trial {
    const difference *row;
    client_kind kind;
    fault_server *server;
    client *client;
    call call;
} trial;

static void trial_open(trial *self, const difference *row, client_kind kind)
{
    fault_server *server = row->handler ? fault_server_start_with(row->handler, NULL)
                                        : fault_server_start(row->script);
    *self = (trial){
        row, kind, server, client_open(kind, fault_server_url(server), false), {&row->request}};
}

static const answer *trial_send(trial *self)
{
    answer_free(&self->call.answer);
    client_send(self->client, &self->call, 1);
    return &self->call.answer;
}

static void trial_close(trial *self)
{
    answer_free(&self->call.answer);
    client_close(self->client);
    fault_server_stop(self->server);
}

static void *run_trial(void *item)
{
    trial *self = item;
    if (self->row->on_a_used_connection)
        trial_send(self);
    trial_send(self);
    ballast_calls_ended += self->kind != LIBCURL;
    return NULL;
}

static const char *describe(const trial *self, result what)
{
    return text("%s %s: %s, status %d, %zu requests", self->row->situation,
                client_names[self->kind], what.ending, what.status, what.requests);
}

static void check(const trial *self)
{
    const difference *row = self->row;
    const answer *got = &self->call.answer;
    result seen = {got->ending, got->status, fault_server_count(self->server)};
    ck_assert_str_eq(describe(self, seen),
                     describe(self, self->kind == LIBCURL ? row->libcurl : row->ballast));
    if (row->header_of_libcurl) {
        const char *both_heads =
            text("%s%s", fault_server_request(self->server, 0)->head, got->headers);
        ck_assert_int_eq(strstr(both_heads, row->header_of_libcurl) != NULL, self->kind == LIBCURL);
    }
}

TEST_EACH(each_side_does_as_listed, differences)
{
    other_origin = FAULT_SERVER({200});
    trial trials[CLIENT_KINDS];
    for (client_kind kind = 0; kind < CLIENT_KINDS; kind++)
        trial_open(&trials[kind], &differences[_i], kind);
    in_parallel(run_trial, trials, CLIENT_KINDS, sizeof *trials);
    for (client_kind kind = 0; kind < CLIENT_KINDS; kind++) {
        check(&trials[kind]);
        trial_close(&trials[kind]);
    }
    fault_server_stop(other_origin);
}

static const difference outage = {"Every call has failed for 2 s.", {POST}, .script = {{503}}};

TEST(only_libcurl_goes_on_calling_in_an_outage)
{
    trial trials[CLIENT_KINDS];
    for (client_kind kind = 0; kind < CLIENT_KINDS; kind++)
        trial_open(&trials[kind], &outage, kind);
    bool refused[CLIENT_KINDS] = {false};
    for (ballast_time start = ballast_now(); !refused[BLOCKING] || !refused[LOOP];) {
        for (client_kind kind = BLOCKING; kind <= LOOP; kind++)
            refused[kind] |= strcmp(trial_send(&trials[kind])->ending, "breaker_open none") == 0;
        ck_assert_int_eq(trial_send(&trials[LIBCURL])->status, 503);
        keep_waiting(start, "an open breaker");
    }
    for (client_kind kind = 0; kind < CLIENT_KINDS; kind++)
        trial_close(&trials[kind]);
}

static size_t occurrences(const char *whole, const char *part)
{
    size_t count = 0;
    for (const char *at = whole; (at = strstr(at, part)); at++)
        count++;
    return count;
}

TEST(the_docs_list_these_differences_and_no_others)
{
    const char *source = must(getenv("BALLAST_SOURCE"));
    char *page = must(read_file(text("%s/docs/differences.md", source), NULL));
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        ck_assert_contains(page, text("\n| %s |", differences[i].situation));
    ck_assert_contains(page, text("\n| %s |", outage.situation));
    size_t heading_lines = 2 * occurrences(page, "\n| --- |");
    ck_assert_uint_eq(occurrences(page, "\n|") - heading_lines, COUNT_OF(differences) + 1);
    free(page);
}
