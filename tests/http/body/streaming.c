/* Sinks, readers and bodies from files. */
#include <pthread.h>
#include <sys/stat.h>

#include "http/message/bytes.h"
#include "http/rig.h"
#include "support/nginx.h"

#define OK                             \
    {                                  \
        .status = 200, .body = "whole" \
    }
#define CUT                                                                            \
    {                                                                                  \
        .raw = "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf", .then = THEN_CLOSE \
    }

typedef struct stream {
    rig *test;
    http_bytes bytes;
    size_t read;
    unsigned calls, pause_every, resets;
    ballast_flow flow; /* for every call, unless it is OK */
} stream;

static ballast_flow next_flow(stream *self)
{
    if (!self->pause_every || ++self->calls % self->pause_every)
        return self->flow;
    if (self->test->loop)
        ballast_http_resume(self->test->loop, self->test->call);
    return BALLAST_FLOW_PAUSE;
}

static ballast_flow collect(const ballast_http_reply *head, const void *bytes, size_t size,
                            void *user)
{
    stream *self = user;
    ballast_flow flow = head->status == 200 ? next_flow(self) : BALLAST_FLOW_FAIL;
    if (flow == BALLAST_FLOW_OK)
        ballast_bytes_add(&self->bytes, bytes, size);
    return flow;
}

static bool forget(void *user)
{
    stream *self = user;
    self->resets++;
    self->bytes.size = 0;
    return true;
}

static ballast_flow supply(void *buffer, size_t *size, void *user)
{
    stream *self = user;
    ballast_flow flow = next_flow(self);
    if (flow == BALLAST_FLOW_OK) {
        *size = time_min(*size, self->bytes.size - self->read);
        memcpy(buffer, self->bytes.bytes + self->read, *size);
        self->read += *size;
    }
    return flow;
}

static bool start_over(void *user)
{
    ((stream *)user)->read = 0;
    return true;
}

static http_bytes numbered_lines(size_t count)
{
    http_bytes lines = {0};
    for (size_t i = 0; i < count; i++)
        ballast_bytes_add(&lines, &i, sizeof i);
    return lines;
}

static const struct {
    fault_step script[FAULT_SCRIPT_MAX];
    bool can_reset;
    const char *ending, *received, *in_memory;
} sinks[] = {
    {{{.status = 503, .body = "error"}, OK}, false, "ok", "whole", ""},
    {{{.status = 302, .headers = "Location: /b\r\n", .body = "moved"}, OK},
     false,
     "ok",
     "whole",
     ""},
    {{{.status = 404, .body = "gone"}}, false, "failed rejected status", "", "gone"},
    {{CUT, OK}, false, "failed not_repeatable connection_lost", "half", ""},
    {{CUT, OK}, true, "ok", "whole", ""},
    {{CUT}, true, "degraded retries_exhausted connection_lost", "", "spare"},
    {{{.then = THEN_CLOSE}, OK}, false, "ok", "whole", ""},
};

BOTH_WAYS_EACH(a_sink_gets_one_good_body_or_the_call_says_otherwise, sinks)
{
    stream sink = {.test =
                       rig_serve(_i, fault_server_start(sinks[ROW].script), "fallback_body=spare")};
    ballast_http_request request = request_for("GET", "/");
    request.sink = (ballast_http_sink){collect, sinks[ROW].can_reset ? forget : NULL};
    request.user = &sink;
    const ballast_http_response *response = rig_send(sink.test, &request);
    ck_assert_ending(response, sinks[ROW].ending);
    ballast_bytes_add(&sink.bytes, "", 0);
    ck_assert_str_eq(sink.bytes.bytes, sinks[ROW].received);
    ck_assert_uint_eq(response->streamed, sink.bytes.size);
    ck_assert_str_eq(response->reply.body, sinks[ROW].in_memory);
    rig_close(sink.test);
    free(sink.bytes.bytes);
}

static ballast_verdict distrust_flagged(const ballast_http_reply *reply, ballast_verdict usual,
                                        ballast_attempt *attempt, void *user)
{
    (void)attempt, (void)user;
    return ballast_http_header_value(reply, "X-Error") ? BALLAST_TRANSIENT : usual;
}

BOTH_WAYS(a_reply_that_the_classifier_refuses_never_reaches_the_sink)
{
    stream sink = {
        .test = rig_serve(
            _i, FAULT_SERVER({.status = 200, .headers = "X-Error: 1\r\n", .body = "bad"}, OK), "")};
    ballast_http_request request = request_for("GET", "/");
    request.sink.write = collect;
    request.hooks.classify = distrust_flagged;
    request.user = &sink;
    ck_assert_ending(rig_send(sink.test, &request), "ok");
    ck_assert_str_eq(sink.bytes.bytes, "whole");
    rig_close(sink.test);
    free(sink.bytes.bytes);
}

static const struct {
    bool secure, packed;
    unsigned lines, first_pause;
} pausings[] = {
    {false, false, 200000, 3}, {false, true, 200000, 3}, {true, false, 200000, 3},
    {true, true, 200000, 3},   {false, false, 10, 1},    {false, true, 10, 1},
    {true, false, 10, 1},      {true, true, 10, 1},
};

BOTH_WAYS_EACH(a_sink_that_pauses_loses_nothing, pausings)
{
    http_bytes sent = numbered_lines(pausings[ROW].lines);
    write_file(scratch("data"), sent.bytes, sent.size);
    make_certificate("server", NULL, "IP:127.0.0.1");
    nginx server = nginx_start(
        (nginx_options){.certificate = pausings[ROW].secure ? "server" : NULL,
                        .server = pausings[ROW].packed ? "gzip on; gzip_types *;" : ""});
    stream sink = {.pause_every = 3, .calls = 3 - pausings[ROW].first_pause};
    sink.test = rig_open(_i, server.url,
                         text("max_retries=0 max_response=1KiB ca_file=%s", scratch("server.pem")));
    ballast_http_request request = request_for("GET", "/data");
    request.sink.write = collect;
    request.user = &sink;
    ck_assert_ending(rig_send(sink.test, &request), "ok");
    ck_assert_uint_eq(sink.bytes.size, sent.size);
    ck_assert(memcmp(sink.bytes.bytes, sent.bytes, sent.size) == 0);
    rig_close(sink.test);
    nginx_stop(&server);
    free(sink.bytes.bytes);
    free(sent.bytes);
}

static const struct {
    ballast_flow flow;
    const char *ending;
} stuck_sinks[] = {{BALLAST_FLOW_FAIL, "failed local io"},
                   {BALLAST_FLOW_PAUSE, "failed local timeout"}};

BOTH_WAYS_EACH(a_failed_or_stuck_sink_is_not_the_servers_fault, stuck_sinks)
{
    stream sink = {.test = rig_serve(_i, FAULT_SERVER(OK), "total_timeout=700ms"),
                   .flow = stuck_sinks[ROW].flow};
    ballast_http_request request = request_for("GET", "/");
    request.sink.write = collect;
    request.user = &sink;
    ck_assert_ending(rig_send(sink.test, &request), stuck_sinks[ROW].ending);
    ck_assert_str_eq(rig_get(sink.test, "/")->reply.body, "whole");
    rig_close(sink.test);
}

enum {
    UPLOAD_LINES = 50000,
    UPLOAD_SIZE = UPLOAD_LINES * sizeof(size_t)
};

static const struct {
    uint64_t size;
    bool can_rewind;
    ballast_flow flow;
    fault_step first;
    const char *ending;
} readers[] = {
    {UPLOAD_SIZE, true, BALLAST_FLOW_OK, {.status = 503}, "ok"},
    {BALLAST_OFF, true, BALLAST_FLOW_OK, {.then = THEN_RESET}, "ok"},
    {UPLOAD_SIZE, true, BALLAST_FLOW_OK, {.status = 307, .headers = "Location: /b\r\n"}, "ok"},
    {UPLOAD_SIZE, false, BALLAST_FLOW_OK, {.status = 503}, "failed not_repeatable status"},
    {BALLAST_OFF,
     false,
     BALLAST_FLOW_OK,
     {.status = 307, .headers = "Location: /b\r\n"},
     "failed rejected redirect"},
    {UPLOAD_SIZE + 1, true, BALLAST_FLOW_OK, OK, "failed local io"},
    {BALLAST_OFF, true, BALLAST_FLOW_FAIL, OK, "failed local io"},
};

BOTH_WAYS_EACH(a_reader_is_sent_again_only_if_it_rewinds, readers)
{
    stream source = {
        .bytes = numbered_lines(UPLOAD_LINES), .pause_every = 3, .flow = readers[ROW].flow};
    source.test = rig_serve(_i, FAULT_SERVER(readers[ROW].first, OK), "");
    ballast_http_request request;
    ballast_http_request_init(&request, "PUT", "/");
    request.reader = (ballast_http_reader){supply, readers[ROW].can_rewind ? start_over : NULL,
                                           readers[ROW].size};
    request.user = &source;
    ck_assert_ending(rig_send(source.test, &request), readers[ROW].ending);

    if (source.test->response->result.outcome == BALLAST_OK) {
        const fault_request *got = fault_server_request(source.test->server, 1);
        ck_assert(got->body_size == UPLOAD_SIZE &&
                  memcmp(got->body, source.bytes.bytes, UPLOAD_SIZE) == 0);
    } else {
        ck_assert_uint_le(fault_server_count(source.test->server), 1);
    }
    rig_close(source.test);
    free(source.bytes.bytes);
}

BOTH_WAYS(a_body_from_a_file_is_sent_whole_each_time)
{
    http_bytes sent = numbered_lines(UPLOAD_LINES);
    rig *test = rig_serve(_i, FAULT_SERVER({.status = 503}, OK), "");
    ballast_http_request request;
    ballast_http_request_init(&request, "PUT", "/");
    request.body_file = scratch("upload");
    ck_assert_ending(rig_send(test, &request), "failed local io");
    ck_assert_contains(test->response->message, "No such file");

    write_file(request.body_file, sent.bytes, sent.size);
    ck_assert_ending(rig_send(test, &request), "ok");
    const fault_request *got = fault_server_request(test->server, 1);
    ck_assert(got->body_size == sent.size && memcmp(got->body, sent.bytes, sent.size) == 0);
    rig_close(test);
    free(sent.bytes);
}

static void *write_once_asked(void *server)
{
    fault_server_await(server, 2);
    write_file(scratch("fifo"), "late", 4);
    return NULL;
}

BOTH_WAYS(a_fifo_is_waited_for_within_the_deadline)
{
    ck_assert_int_eq(mkfifo(scratch("fifo"), 0600), 0);
    rig *test = rig_serve(_i, FAULT_SERVER(OK), "");
    ballast_http_request request;
    ballast_http_request_init(&request, "PUT", "/");
    request.body_file = scratch("fifo");
    request.deadline = test->now + 500 * MS;
    ck_assert_ending(rig_send(test, &request), "failed local timeout");

    pthread_t writer;
    pthread_create(&writer, NULL, write_once_asked, test->server);
    request.deadline = BALLAST_OFF;
    ck_assert_ending(rig_send(test, &request), "ok");
    pthread_join(writer, NULL);
    ck_assert_str_eq(fault_server_request(test->server, 1)->body, "late");
    rig_close(test);
}
