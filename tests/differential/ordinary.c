/* Wherever bare libcurl gets the right answer from a real server, Ballast gets it too. */
#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "differential/cases.h"
#include "support/suite.h"

enum {
    LONG_KEEP_ALIVE_MS = 60000,
    SHORT_KEEP_ALIVE_MS = 200,
    MOST_IN_DOUBT = 2 /* of each kind of write, from one client, in one reload */
};

/* One client, and the calls that it makes together. */
typedef struct batch {
    const endpoint *to;
    client_kind kind;
    client *client;
    size_t count;
    const test_case *cases[MOST_CASES];
    call calls[MOST_CASES];
} batch;

static void batch_open(batch *self, const endpoint *to, client_kind kind)
{
    *self = (batch){to, kind, client_open(kind, to->url, to->http2 && !to->tls)};
}

static void batch_forget(batch *self)
{
    for (size_t i = 0; i < self->count; i++)
        answer_free(&self->calls[i].answer);
}

static void batch_send(batch *self, const test_case *const *cases, size_t count)
{
    batch_forget(self);
    self->count = count;
    for (size_t i = 0; i < count; i++) {
        self->cases[i] = cases[i];
        self->calls[i].request = &cases[i]->request;
    }
    client_send(self->client, self->calls, count);
}

static void batch_close(batch *self)
{
    batch_forget(self);
    client_close(self->client);
}

/* Judging. A test goes on after a fault, so that one run shows them all. */

static atomic_uint faults;

static void report(const batch *self, size_t index, const char *fault)
{
    const answer *got = &self->calls[index].answer;
    if (fault && ++faults <= 100)
        fprintf(stderr, "%s; %s; %s: %s (%s, status %d, %zu bytes: %s)\n", self->to->name,
                client_names[self->kind], self->cases[index]->name, fault, got->ending, got->status,
                got->body_size, got->message);
}

static void finish(void)
{
    deployment_stop();
    ck_assert_msg(faults == 0, "%u faults, listed on standard error", faults);
}

/* NULL if the answer is the right one. */
static const char *fault_in(const batch *self, size_t index)
{
    const test_case *right = self->cases[index];
    const answer *got = &self->calls[index].answer;
    if (got->status != right->status)
        return "the wrong status";
    if (self->kind != LIBCURL && (strcmp(got->ending, "ok") == 0) != (right->status < 400))
        return "the wrong outcome";
    if (!(right->traits & OWN_PAGE) &&
        (got->body_size != right->size ||
         memcmp(got->body, content + right->offset, right->size) != 0))
        return "the wrong body";
    if (right->traits & WRITES && deployment_arrivals(self->calls[index].number) != 1)
        return "a write that did not arrive exactly once";
    return NULL;
}

static bool has_header(const answer *got, const char *start, size_t length)
{
    for (const char *line = got->headers; *line; line = strchr(line, '\n') + 1)
        if (strncasecmp(line, start, length) == 0)
            return true;
    return false;
}

#define HAS_HEADER(got, start) has_header(got, start, strlen(start))
#define STARTS_WITH(line, start) (strncasecmp(line, start, strlen(start)) == 0)

/* Among the headers are the protocol that the server heard, and what the application saw. */
static bool has_headers_of(const answer *got, const answer *other, bool decoded)
{
    for (const char *line = other->headers; *line; line = strchr(line, '\n') + 1) {
        bool may_differ = STARTS_WITH(line, "Date:") || STARTS_WITH(line, "Transfer-Encoding:") ||
                          (decoded && (STARTS_WITH(line, "Content-Encoding:") ||
                                       STARTS_WITH(line, "Content-Length:")));
        if (!may_differ && !has_header(got, line, strcspn(line, "\n") + 1))
            return false;
    }
    return true;
}

static const char *difference(const answer *ballast, const answer *libcurl)
{
    bool decoded = HAS_HEADER(libcurl, "Content-Encoding:");
    if (!has_headers_of(ballast, libcurl, decoded) || !has_headers_of(libcurl, ballast, decoded))
        return "other headers than libcurl's";
    if (ballast->body_size != libcurl->body_size ||
        memcmp(ballast->body, libcurl->body, libcurl->body_size) != 0)
        return "another body than libcurl's";
    return NULL;
}

static void open_clients(batch clients[CLIENT_KINDS], const endpoint *to)
{
    for (client_kind kind = 0; kind < CLIENT_KINDS; kind++)
        batch_open(&clients[kind], to, kind);
}

static void close_clients(batch clients[CLIENT_KINDS])
{
    for (client_kind kind = 0; kind < CLIENT_KINDS; kind++)
        batch_close(&clients[kind]);
}

/* Before 8.1, libcurl drops an HTTP/2 answer that it reads together with a reset of the stream. */
static bool was_dropped_by_libcurl(const batch *self, size_t index)
{
    const answer *got = &self->calls[index].answer;
    return curl_version_info(CURLVERSION_NOW)->version_num < CURL_VERSION_BITS(8, 1, 0) &&
           self->to->http2 && self->cases[index]->traits & HARD_FOR_LIBCURL &&
           strcmp(got->ending, "not_repeatable connection_lost") == 0 &&
           got->delivery == BALLAST_MAYBE_SENT;
}

/* Ballast must be right even where libcurl is not. */
static void send_and_compare(batch clients[CLIENT_KINDS], const test_case *const *cases,
                             size_t count)
{
    for (client_kind kind = 0; kind < CLIENT_KINDS; kind++)
        batch_send(&clients[kind], cases, count);
    for (size_t i = 0; i < count; i++) {
        const answer *bare =
            fault_in(&clients[LIBCURL], i) ? NULL : &clients[LIBCURL].calls[i].answer;
        for (const batch *own = &clients[BLOCKING]; own <= &clients[LOOP]; own++) {
            if (was_dropped_by_libcurl(own, i))
                continue;
            const char *fault = fault_in(own, i);
            report(own, i, fault || !bare ? fault : difference(&own->calls[i].answer, bare));
        }
    }
}

/* Cold, and then on connections that every other kind of request has used. */

/* Shows that the case tests what it claims to. */
static const char *fault_in_case(const batch *bare)
{
    const answer *got = &bare->calls[0].answer;
    if (bare->cases[0]->traits & HARD_FOR_LIBCURL)
        return NULL;
    if (HAS_HEADER(got, "X-Protocol: HTTP/2") != bare->to->http2)
        return "the wrong protocol";
    if (bare->cases[0]->traits & COMPRESSED && !HAS_HEADER(got, "Content-Encoding:"))
        return "no compression";
    return fault_in(bare, 0);
}

static void *send_one_by_one(void *item)
{
    const test_case *cases[MOST_CASES];
    size_t count = cases_for(item, 0, cases);
    batch clients[CLIENT_KINDS];
    open_clients(clients, item);
    for (size_t i = 0; i < count; i++) {
        send_and_compare(clients, &cases[i], 1);
        report(&clients[LIBCURL], 0, fault_in_case(&clients[LIBCURL]));
    }
    close_clients(clients);
    return NULL;
}

TEST(requests_one_by_one_from_a_new_client)
{
    deployment_start(LONG_KEEP_ALIVE_MS);
    in_parallel(send_one_by_one, endpoints, ENDPOINTS, sizeof *endpoints);
    finish();
}

/* In a burst. */

TEST_ROUNDS(all_requests_at_once_from_a_new_client, SERVER_KINDS)
{
    deployment_start(LONG_KEEP_ALIVE_MS);
    for (const endpoint *to = endpoints; to < endpoints + ENDPOINTS; to++) {
        if (to->server != (server_kind)_i)
            continue;
        const test_case *cases[MOST_CASES];
        size_t count = cases_for(to, 0, cases);
        batch clients[CLIENT_KINDS];
        open_clients(clients, to);
        send_and_compare(clients, cases, count);
        close_clients(clients);
    }
    finish();
}

/* After idling. Each case has its own clients, so that it is first to meet the closed connection.
 */

TEST(requests_after_the_server_has_closed_an_idle_connection)
{
    deployment_start(SHORT_KEEP_ALIVE_MS);
    static batch clients[ENDPOINTS * 8][CLIENT_KINDS];
    size_t opened = 0;
    for (const endpoint *to = endpoints; to < endpoints + ENDPOINTS; to++) {
        const test_case *cases[MOST_CASES];
        size_t count = cases_for(to, ALSO_IDLE, cases);
        ck_assert_uint_le(opened + count, COUNT_OF(clients));
        for (size_t i = 0; i < count; i++, opened++) {
            open_clients(clients[opened], to);
            send_and_compare(clients[opened], &cases[i], 1);
        }
    }
    AWAIT(!deployment_is_connected());
    for (size_t i = 0; i < opened; i++) {
        send_and_compare(clients[i], clients[i]->cases, 1);
        close_clients(clients[i]);
    }
    finish();
}

/* Across a reload. */

typedef struct traffic {
    batch batch;
    pthread_t thread;
    atomic_uint rounds, rounds_on_new_server;
    atomic_bool stop;
    unsigned in_doubt[MOST_CASES];
} traffic;

/*
 * A server may close a connection just as a write goes out on it, and may yet act on the write.
 * libcurl then sends it again. Ballast does so only with a PUT, and reports a POST as perhaps sent.
 */
static bool was_in_doubt(const call *made)
{
    const answer *got = &made->answer;
    size_t arrivals = deployment_arrivals(made->number);
    if (strcmp(made->request->method, "PUT") == 0)
        return strcmp(got->ending, "ok") == 0 && arrivals > 1 && arrivals <= got->attempts;
    return strcmp(made->request->method, "POST") == 0 && arrivals <= 1 &&
           strcmp(got->ending, "not_repeatable connection_lost") == 0 &&
           got->delivery == BALLAST_MAYBE_SENT;
}

static void *send_until_reloaded(void *item)
{
    traffic *self = item;
    batch *own = &self->batch;
    const test_case *cases[MOST_CASES];
    size_t count = cases_for(own->to, ALSO_RELOAD, cases);
    for (; !self->stop; self->rounds++) {
        batch_send(own, cases, count);
        bool all_new = true;
        for (size_t i = 0; i < own->count; i++) {
            all_new &= !HAS_HEADER(&own->calls[i].answer, "X-Generation: 1");
            bool excused = own->kind == LIBCURL ||
                           (was_in_doubt(&own->calls[i]) && ++self->in_doubt[i] <= MOST_IN_DOUBT);
            report(own, i, excused ? NULL : fault_in(own, i));
        }
        self->rounds_on_new_server += all_new;
    }
    return NULL;
}

/* Caddy does not end a cleartext HTTP/2 connection when it reloads. */
static bool keeps_old_connections(const endpoint *to)
{
    return to->server == CADDY && to->http2 && !to->tls;
}

static void reload_under_traffic(server_kind server)
{
    static traffic flows[ENDPOINTS * CLIENT_KINDS];
    size_t opened = 0;
    for (const endpoint *to = endpoints; to < endpoints + ENDPOINTS; to++) {
        for (client_kind kind = 0; to->server == server && kind < CLIENT_KINDS; kind++) {
            traffic *flow = memset(&flows[opened++], 0, sizeof *flow);
            batch_open(&flow->batch, to, kind);
            ck_assert_int_eq(pthread_create(&flow->thread, NULL, send_until_reloaded, flow), 0);
        }
    }
    for (size_t i = 0; i < opened; i++)
        AWAIT(flows[i].rounds > 0);
    deployment_reload(server);
    for (size_t i = 0; i < opened; i++)
        AWAIT(flows[i].rounds_on_new_server >= 2 || keeps_old_connections(flows[i].batch.to));
    for (size_t i = 0; i < opened; i++)
        flows[i].stop = true;
    for (size_t i = 0; i < opened; i++) {
        pthread_join(flows[i].thread, NULL);
        batch_close(&flows[i].batch);
    }
}

TEST(requests_across_a_graceful_reload)
{
    deployment_start(LONG_KEEP_ALIVE_MS);
    for (server_kind server = 0; server < SERVER_KINDS; server++)
        reload_under_traffic(server);
    finish();
}
