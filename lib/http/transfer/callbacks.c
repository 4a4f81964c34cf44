#include "http/transfer/callbacks.h"

#include <string.h>

#include "core/base/arith.h"
#include "http/call/classify.h"
#include "http/call/link.h"
#include "http/call/stop.h"
#include "http/call/timeouts.h"
#include "http/transfer/content.h"
#include "http/transfer/early_http2.h"
#include "http/transfer/method.h"
#include "http/transfer/pause.h"

/* Headers have a cap of their own: `max_response`, kept within these. */
enum {
    HEAD_CAP_LEAST = 16 * 1024,
    HEAD_CAP_MOST = 256 * 1024
};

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

size_t ballast_on_upload(char *buffer, size_t size, size_t count, void *user)
{
    http_attempt *attempt = user;
    if (attempt->wire.hook == HOOK_SET_BODY) {
        ballast_method_refuse_reader(attempt);
        return CURL_READFUNC_ABORT;
    }
    size_t length = size * count;
    ballast_error error;
    ballast_flow flow = ballast_upload_read(&attempt->call->upload, attempt->call->request,
                                            &attempt->uploaded, buffer, &length, &error);
    if (attempt->call->upload.streamed)
        note_flow(attempt);
    else
        note_bytes(attempt);
    if (flow == BALLAST_FLOW_OK)
        return length;
    if (flow == BALLAST_FLOW_PAUSE) {
        ballast_transfer_pause(attempt, CURLPAUSE_SEND, !attempt->call->request->body_file);
        return CURL_READFUNC_PAUSE;
    }
    ballast_stop_for(attempt, &error);
    return CURL_READFUNC_ABORT;
}

/* The reply. */

/* Only a reply that will not be retried may reach the output. */
static bool choose_output(http_attempt *attempt, http_output *output, ballast_http_reply *reply)
{
    http_transfer *transfer = &attempt->transfer;
    transfer->redo = ballast_output_outdated(output, reply);
    if (transfer->redo || reply->status / 100 != 2)
        return !transfer->redo;
    ballast_timeouts_note_latency(attempt);
    ballast_classify_status(attempt);
    ballast_classify_by_caller(attempt);
    transfer->classified = true;
    transfer->streaming = attempt->verdict == BALLAST_SUCCESS;
    ballast_error error;
    return !transfer->streaming ||
           ballast_output_begin(output, attempt->route.url, reply, attempt->own_range, &error) ||
           ballast_stop_for_output(attempt, &error);
}

/* A download keeps its encoding, if the reply turns out to be the one that is saved. */
static bool start_body(http_attempt *attempt, ballast_http_reply *reply)
{
    const http_call *call = attempt->call;
    bool download = call->request->download;
    return ballast_content_expect(attempt) &&
           (download || ballast_content_decode(attempt, false)) &&
           (!call->output || choose_output(attempt, call->output, reply)) &&
           (!download || ballast_content_decode(attempt, attempt->transfer.streaming));
}

static bool end_head(http_attempt *attempt)
{
    http_handle *handle = attempt->handle;
    ballast_http_reply *reply = &attempt->reply;
    long status = attempt->transfer.early.status;
    if (status == 0)
        curl_easy_getinfo(handle->easy, CURLINFO_RESPONSE_CODE, &status);
    bool interim = status / 100 == 1 && status != 101;
    bool held = interim || ballast_head_finish(&handle->head, reply);
    handle->head.text.size = handle->head.count = 0;
    if (!held)
        return ballast_stop_no_memory(attempt);
    if (interim)
        return true;
    if (status < 200)
        return ballast_stop_for_code(attempt, CURLE_WEIRD_SERVER_REPLY);

    attempt->transfer.head_done = true;
    reply->status = (int)status;
    ballast_link_answered(attempt);
    return start_body(attempt, reply);
}

static void take_status_line(http_attempt *attempt, const char *line, size_t length)
{
    const char *space = memchr(line, ' ', length - 1);
    attempt->transfer.multiplexed = line[strlen("HTTP/")] >= '2';
    if (space && space[1] == '2')
        ballast_early_success(attempt);
}

static bool take_header(http_attempt *attempt, const char *line, size_t length)
{
    http_transfer *transfer = &attempt->transfer;
    uint64_t cap = attempt->call->settings->options.max_response;
    cap = time_min(time_max(cap, HEAD_CAP_LEAST), HEAD_CAP_MOST);
    transfer->head_size += length;
    if (transfer->head_size > cap)
        return ballast_stop_too_large(attempt, "headers are", cap, "");
    if (transfer->head_done) /* a trailer */
        return true;

    while (length > 0 && (line[length - 1] == '\n' || line[length - 1] == '\r'))
        length--;
    if (length == 0)
        return end_head(attempt);
    bool status_line = length > 5 && memcmp(line, "HTTP/", 5) == 0;
    if (status_line)
        take_status_line(attempt, line, length);
    return status_line || ballast_head_add_line(&attempt->handle->head, line, length) ||
           ballast_stop_no_memory(attempt);
}

size_t ballast_on_header(char *line, size_t size, size_t count, void *user)
{
    note_bytes(user);
    return take_header(user, line, size * count) ? size * count : CURL_WRITEFUNC_ERROR;
}

size_t ballast_on_body(char *bytes, size_t size, size_t count, void *user)
{
    http_attempt *attempt = user;
    if (attempt->stopped || attempt->transfer.redo)
        return CURL_WRITEFUNC_ERROR;
    ballast_flow flow = ballast_content_take(attempt, bytes, size * count);
    if (attempt->transfer.streaming) /* afterwards: a slow sink is not a silent server */
        note_flow(attempt);
    else
        note_bytes(attempt);
    if (flow == BALLAST_FLOW_OK)
        return size * count;
    attempt->transfer.withheld = flow == BALLAST_FLOW_PAUSE;
    return attempt->transfer.withheld ? CURL_WRITEFUNC_PAUSE : CURL_WRITEFUNC_ERROR;
}
