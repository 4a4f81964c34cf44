#include "http/transfer/transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "http/call/classify.h"
#include "http/call/link.h"
#include "http/call/stop.h"
#include "http/curl/rinse.h"
#include "http/message/url.h"
#include "http/transfer/content.h"
#include "http/transfer/early.h"
#include "http/transfer/early_http2.h"
#include "http/transfer/refusal.h"

CURLcode ballast_transfer_unpause(http_attempt *attempt)
{
    http_transfer *transfer = &attempt->transfer;
    transfer->paused = 0;
    transfer->decoding = false;
    ballast_early_uncork(attempt);
    if (!ballast_content_flush(attempt))
        return CURLE_WRITE_ERROR;
    if (transfer->finished)
        return CURLE_OK;
    bool still_withheld = transfer->withheld && ballast_content_is_waiting(transfer);
    transfer->withheld = still_withheld;
    CURLcode code =
        curl_easy_pause(attempt->handle->easy, still_withheld ? CURLPAUSE_RECV : CURLPAUSE_CONT);
    return !code && transfer->early.nudged ? ballast_early_nudge(attempt) : code;
}

/* Failing. */

/* In TLS 1.3, that is all that a client may see of a server refusing its certificate. */
static bool fell_silent_after_handshake(const http_attempt *attempt, CURLcode code)
{
    const http_transfer *transfer = &attempt->transfer;
    return ballast_http_fault(code, transfer->phase).cause == BALLAST_CAUSE_CONNECTION_LOST &&
           code != CURLE_HTTP2_STREAM && ballast_link_is_new(attempt) && transfer->head_size == 0 &&
           ballast_url_is_secure(attempt->route.url);
}

/* libcurl 7 takes its own limit on a line for a lack of memory. */
static bool met_long_header(const http_transfer *transfer, CURLcode code)
{
    if (transfer->phase != HTTP_SENT || transfer->head_done)
        return false;
    if (code == CURLE_OUT_OF_MEMORY)
        return transfer->head_size > 0;
    return code != CURLE_FILESIZE_EXCEEDED &&
           ballast_http_fault(code, HTTP_SENT).cause == BALLAST_CAUSE_TOO_LARGE;
}

static void stop_if_proxy_refused(http_attempt *attempt, CURLcode code)
{
    long status = 0;
    long socks_error = 0;
    curl_easy_getinfo(attempt->handle->easy, CURLINFO_HTTP_CONNECTCODE, &status);
    curl_easy_getinfo(attempt->handle->easy, CURLINFO_PROXY_ERROR, &socks_error);
    if (status >= 300) {
        http_fault fault = ballast_tunnel_fault(status);
        ballast_stop(attempt, fault.verdict, fault.cause, "got status %ld: %s", status, fault.text);
    } else if (code == CURLE_PROXY) {
        http_fault fault = ballast_socks_fault(socks_error);
        ballast_stop(attempt, fault.verdict, fault.cause, "%s", fault.text);
    }
}

static void stop_for_failure(http_attempt *attempt, CURLcode code)
{
    http_phase phase = attempt->transfer.phase;
    long problem = 0;
    curl_easy_getinfo(attempt->handle->easy, CURLINFO_OS_ERRNO, &problem);
    if (phase == HTTP_RESOLVING && ballast_out_of_descriptors())
        code = CURLE_OUT_OF_MEMORY;
    if (phase != HTTP_SENT)
        stop_if_proxy_refused(attempt, code);
    if (met_long_header(&attempt->transfer, code))
        ballast_stop_too_large(attempt, "header has a line", CURL_MAX_HTTP_HEADER,
                               ", the most that libcurl takes");
    if (code == CURLE_COULDNT_CONNECT && phase != HTTP_SENT && problem != 0)
        ballast_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECT, "cannot connect: %s",
                     strerror((int)problem));
    if (attempt->transfer.stream.closed_well && attempt->transfer.head_size == 0)
        ballast_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECTION_LOST,
                     "the server answered before it had the whole body, and libcurl "
                     "dropped the answer (libcurl 8.1 keeps it)");
    if (fell_silent_after_handshake(attempt, code))
        ballast_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECTION_LOST,
                     "the connection was lost right after its TLS handshake (the server "
                     "may want a client_cert, or another one)");
    ballast_stop_for_code(attempt, code);
    attempt->handle->spoilt |= attempt->verdict == BALLAST_LOCAL;
}

/* A connection that was being retired is no sign of trouble. One that refuses its opener is. */
static void take_refusal(http_attempt *attempt)
{
    http_transfer *transfer = &attempt->transfer;
    http_wire *wire = &attempt->wire;
    bool wants_http1 = transfer->stream.wants_http1;
    attempt->sent = transfer->sent_before;
    bool worth_it =
        wants_http1 ? !wire->needs_http1 : !ballast_link_is_new(attempt) && wire->refusals++ < 2;
    wire->needs_http1 |= wants_http1;
    attempt->fresh_connection = wire->refusals > 1;
    transfer->redo =
        worth_it && (attempt->route.as_get || ballast_upload_can_rewind(&attempt->call->upload));
    if (!transfer->redo)
        ballast_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECT,
                     "the server refused the request without processing it (%s)",
                     wants_http1 ? "HTTP_1_1_REQUIRED" : "REFUSED_STREAM");
}

/* Ending. */

/* The reply had come, and only the rest of the request's body was waited for. */
static void excuse_timeout(http_attempt *attempt)
{
    attempt->stopped = false;
    attempt->remark.text[0] = '\0';
    ballast_classify_status(attempt);
    if (attempt->transfer.streaming) /* as it was classified before its body */
        attempt->verdict = BALLAST_SUCCESS;
}

static void finish(http_attempt *attempt, CURLcode code)
{
    http_transfer *transfer = &attempt->transfer;
    http_handle *handle = attempt->handle;
    transfer->finished = true;
    curl_multi_remove_handle(attempt->pool->multi, handle->easy);
    ballast_refusal_stop_listening(attempt);

    bool sent = transfer->phase == HTTP_SENT;
    CURLcode outcome = sent ? ballast_early_salvage(attempt, code) : code;
    if (outcome == CURLE_OK && code == CURLE_OPERATION_TIMEDOUT && transfer->early.watched &&
        attempt->verdict == BALLAST_TRANSIENT && transfer->classified == transfer->streaming)
        excuse_timeout(attempt);
    /* libcurl is content with a reply that ends inside its headers. */
    if (outcome == CURLE_OK && (!transfer->head_done || transfer->withheld))
        outcome = CURLE_PARTIAL_FILE;

    bool failed = outcome != CURLE_OK && !transfer->redo;
    bool unanswered = failed && sent && !attempt->stopped && transfer->head_size == 0;
    if (sent && (failed || code != CURLE_OK || transfer->withheld))
        handle->spoilt = attempt->wire.handle_is_spent = true;
    if (unanswered && ballast_refusal_is_proven(attempt))
        take_refusal(attempt);
    else if (failed)
        stop_for_failure(attempt, outcome);
    if (transfer->withheld && transfer->multiplexed && ballast_http2_is_old())
        ballast_rinse(handle->easy);
}

static bool came_whole(http_attempt *attempt)
{
    if (!ballast_content_decoded_whole(attempt))
        return ballast_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECTION_LOST,
                            "the reply's compressed body was cut short");
    return !attempt->transfer.streaming || ballast_output_whole(attempt->call->output) ||
           ballast_stop_for_code(attempt, CURLE_PARTIAL_FILE);
}

bool ballast_transfer_conclude(http_attempt *attempt, CURLcode code)
{
    http_transfer *transfer = &attempt->transfer;
    if (!transfer->finished)
        finish(attempt, code);
    if (attempt->stopped || transfer->redo)
        return true;
    if (!(transfer->paused & CURLPAUSE_RECV) && !ballast_content_flush(attempt))
        return true;
    if (ballast_content_is_waiting(transfer))
        return false;
    if (!came_whole(attempt))
        return true;

    if (attempt->reply.status == 407)
        snprintf(attempt->remark.text, sizeof attempt->remark.text, "got status 407: %s",
                 ballast_tunnel_fault(407).text);
    ballast_reply_take_body(&attempt->reply, &transfer->body);
    return true;
}

void ballast_transfer_release(http_transfer *transfer)
{
    ballast_decoder_free(transfer->decoder);
    free(transfer->body.bytes);
}
