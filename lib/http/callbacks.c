#include "http/callbacks.h"

#include <string.h>

#include "base/arith.h"
#include "base/fields.h"
#include "http/connect.h"
#include "http/draft.h"
#include "http/judge.h"

/* Headers have a cap of their own: `max_response`, kept within these. */
enum {
    HEAD_CAP_LEAST = 16 * 1024,
    HEAD_CAP_MOST = 256 * 1024
};

#define OFFER_AGAIN_AFTER BALLAST_MILLISECOND

static void note_bytes(http_attempt *attempt)
{
    if (attempt->public->read_timeout != BALLAST_OFF)
        attempt->transfer.last_byte = ballast_now();
}

/* A streamed body has moved. */
static void note_flow(http_attempt *attempt)
{
    attempt->transfer.last_byte = attempt->transfer.last_flow = ballast_now();
}

/* The request's body. */

static void note_pause(http_attempt *attempt, int direction, bool someone_will_resume)
{
    http_call *call = attempt->call;
    attempt->transfer.paused |= direction;
    if (someone_will_resume && call->hasten)
        return;
    attempt->transfer.offer_again_at = ballast_now() + OFFER_AGAIN_AFTER;
    if (call->hasten)
        call->hasten(call);
}

size_t ballast_on_upload(char *buffer, size_t size, size_t count, void *user)
{
    http_attempt *attempt = user;
    size_t length = size * count;
    ballast_error error;
    ballast_flow flow = ballast_upload_read(&attempt->call->upload, buffer, &length, &error);
    if (attempt->call->request->body)
        note_bytes(attempt);
    else
        note_flow(attempt);
    if (flow == BALLAST_FLOW_OK)
        return length;
    if (flow == BALLAST_FLOW_PAUSE) {
        note_pause(attempt, CURLPAUSE_SEND, !attempt->call->request->body_file);
        return CURL_READFUNC_PAUSE;
    }
    ballast_attempt_stop_for(attempt, &error);
    return CURL_READFUNC_ABORT;
}

/* The reply. */

static bool too_large(http_attempt *attempt, const char *part, uint64_t cap, const char *cure)
{
    ballast_field size = {.kind = BALLAST_VALUE_SIZE};
    return ballast_attempt_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_TOO_LARGE,
                                "the reply's %s over %s%s", part,
                                ballast_field_get(&size, &cap).text, cure);
}

/* A gateway that passed these on would describe bytes that it does not have. */
static void drop_encoding_headers(const http_attempt *attempt, ballast_http_reply *reply)
{
    bool decoded = !attempt->call->request->download && reply->status != 304 &&
                   ballast_http_header_value(reply, "Content-Encoding") &&
                   strcmp(ballast_draft_method(attempt), "HEAD") != 0;
    if (decoded) {
        ballast_reply_drop_header(reply, "Content-Encoding");
        ballast_reply_drop_header(reply, "Content-Length");
    }
}

/* Only a reply that will not be retried may reach the output. */
static bool choose_output(http_attempt *attempt, http_output *output, ballast_http_reply *reply)
{
    http_transfer *transfer = &attempt->transfer;
    transfer->redo = ballast_output_outdated(output, reply);
    if (transfer->redo || reply->status / 100 != 2)
        return !transfer->redo;
    ballast_judge_status(attempt);
    ballast_judge_by_caller(attempt);
    transfer->judged = true;
    transfer->streaming = attempt->verdict == BALLAST_SUCCESS;
    ballast_error error;
    return !transfer->streaming ||
           ballast_output_begin(output, attempt->route.url, reply, attempt->own_range, &error) ||
           ballast_attempt_stop_for_output(attempt, &error);
}

static bool end_head(http_attempt *attempt)
{
    http_handle *handle = attempt->handle;
    ballast_http_reply *reply = &attempt->call->response->public.last;
    long status = 0;
    curl_easy_getinfo(handle->easy, CURLINFO_RESPONSE_CODE, &status);
    bool interim = status / 100 == 1 && status != 101;
    bool held = interim || ballast_head_finish(&handle->head, reply);
    handle->head.text.size = handle->head.count = 0;
    if (!held)
        return ballast_attempt_stop_for_code(attempt, CURLE_OUT_OF_MEMORY);
    if (interim)
        return true;
    if (status < 200)
        return ballast_attempt_stop_for_code(attempt, CURLE_WEIRD_SERVER_REPLY);

    attempt->transfer.head_done = true;
    reply->status = (int)status;
    ballast_connection_answered(attempt);
    drop_encoding_headers(attempt, reply);
    return !attempt->call->output || choose_output(attempt, attempt->call->output, reply);
}

static bool take_header(http_attempt *attempt, const char *line, size_t length)
{
    http_transfer *transfer = &attempt->transfer;
    uint64_t cap = attempt->call->settings->options.max_response;
    cap = time_min(time_max(cap, HEAD_CAP_LEAST), HEAD_CAP_MOST);
    transfer->head_size += length;
    if (transfer->head_size > cap)
        return too_large(attempt, "headers are", cap, "");
    if (transfer->head_done) /* a trailer */
        return true;

    while (length > 0 && (line[length - 1] == '\n' || line[length - 1] == '\r'))
        length--;
    if (length == 0)
        return end_head(attempt);
    bool status_line = length > 5 && memcmp(line, "HTTP/", 5) == 0;
    return status_line || ballast_head_add_line(&attempt->handle->head, line, length) ||
           ballast_attempt_stop_for_code(attempt, CURLE_OUT_OF_MEMORY);
}

size_t ballast_on_header(char *line, size_t size, size_t count, void *user)
{
    note_bytes(user);
    return take_header(user, line, size * count) ? size * count : CURL_WRITEFUNC_ERROR;
}

static bool hold(http_attempt *attempt, const char *bytes, size_t length)
{
    http_buffer *body = &attempt->transfer.body;
    uint64_t cap = attempt->call->settings->options.max_response;
    if (body->size + length > cap)
        return too_large(attempt, "body is", cap, " (raise max_response, or stream it)");
    return ballast_buffer_add(body, bytes, length) ||
           ballast_attempt_stop_for_code(attempt, CURLE_OUT_OF_MEMORY);
}

size_t ballast_on_body(char *bytes, size_t size, size_t count, void *user)
{
    http_attempt *attempt = user;
    http_call *call = attempt->call;
    size_t length = size * count;
    if (attempt->stopped || attempt->transfer.redo)
        return CURL_WRITEFUNC_ERROR;
    if (!attempt->transfer.streaming || length == 0) {
        note_bytes(attempt);
        return hold(attempt, bytes, length) ? length : CURL_WRITEFUNC_ERROR;
    }

    ballast_error error;
    ballast_flow flow =
        ballast_output_write(call->output, &call->response->public.last, bytes, length, &error);
    note_flow(attempt); /* afterwards: a slow sink is not a silent server */
    if (flow == BALLAST_FLOW_OK)
        return length;
    if (flow == BALLAST_FLOW_PAUSE) {
        note_pause(attempt, CURLPAUSE_RECV, !call->request->download);
        return CURL_WRITEFUNC_PAUSE;
    }
    ballast_attempt_stop_for_output(attempt, &error);
    return CURL_WRITEFUNC_ERROR;
}
