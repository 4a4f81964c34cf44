#include "http/transfer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/platform.h"
#include "http/connect.h"
#include "http/draft.h"
#include "http/judge.h"
#include "http/range.h"
#include "http/url.h"

static ballast_http_reply *reply_of(const http_attempt *attempt)
{
    return &attempt->call->response->public.last;
}

bool ballast_transfer_bar_resend(http_attempt *attempt)
{
    return attempt->transfer.phase == HTTP_SENT;
}

CURLcode ballast_transfer_unpause(http_attempt *attempt)
{
    attempt->transfer.paused = 0;
    return curl_easy_pause(attempt->handle->easy, CURLPAUSE_CONT);
}

/* libcurl's resolver needs descriptors too, and reports a lack of them as an unknown name. */
static bool out_of_descriptors(void)
{
    int pair[2];
    if (!ballast_socket_pair(pair))
        return errno == EMFILE || errno == ENFILE;
    close(pair[0]);
    close(pair[1]);
    return false;
}

/* In TLS 1.3, that is all that a client may see of a server refusing its certificate. */
static bool fell_silent_after_handshake(const http_attempt *attempt, CURLcode code)
{
    const http_transfer *transfer = &attempt->transfer;
    return ballast_http_fault(code, transfer->phase).cause == BALLAST_CAUSE_CONNECTION_LOST &&
           ballast_connection_is_new(attempt) && transfer->head_size == 0 &&
           ballast_url_is_secure(attempt->route.url);
}

static void stop_for_failure(http_attempt *attempt, CURLcode code)
{
    http_phase phase = attempt->transfer.phase;
    long problem = 0;
    curl_easy_getinfo(attempt->handle->easy, CURLINFO_OS_ERRNO, &problem);
    if (phase == HTTP_RESOLVING && out_of_descriptors())
        code = CURLE_OUT_OF_MEMORY;
    if (code == CURLE_COULDNT_CONNECT && phase != HTTP_SENT && problem != 0)
        ballast_attempt_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECT,
                             "cannot connect: %s", strerror((int)problem));
    if (fell_silent_after_handshake(attempt, code))
        ballast_attempt_stop(attempt, BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECTION_LOST,
                             "the connection was lost right after its TLS handshake (the server "
                             "may want a client_cert, or another one)");
    ballast_attempt_stop_for_code(attempt, code);
    attempt->handle->spoilt |= attempt->verdict == BALLAST_LOCAL;
}

/* libcurl is content with a reply that ends inside its headers. */
static bool came_whole(const http_attempt *attempt)
{
    const http_transfer *transfer = &attempt->transfer;
    return transfer->head_done && !(transfer->paused & CURLPAUSE_RECV) &&
           (!transfer->streaming || ballast_output_whole(attempt->call->output));
}

/* Over HTTP/2 a server may answer, and then decline the rest of the body. libcurl 7 fails then. */
static bool declined_the_rest(const http_attempt *attempt, CURLcode code)
{
    const http_transfer *transfer = &attempt->transfer;
    const char *length = ballast_http_header_value(reply_of(attempt), "Content-Length");
    return code == CURLE_HTTP2_STREAM && ballast_draft_has_body(attempt) && transfer->head_done &&
           !transfer->streaming && ballast_length_parse(length) == transfer->body.size;
}

bool ballast_transfer_conclude(http_attempt *attempt, CURLcode code)
{
    http_transfer *done = &attempt->transfer;
    curl_multi_remove_handle(attempt->lane->multi, attempt->handle->easy);
    attempt->handle->spoilt |= done->paused != 0; /* libcurl may still hold bytes for it */
    if (done->redo && !attempt->stopped)
        return true;
    if (code == CURLE_OK ? !came_whole(attempt) : !declined_the_rest(attempt, code))
        stop_for_failure(attempt, code == CURLE_OK ? CURLE_PARTIAL_FILE : code);
    if (!attempt->stopped)
        ballast_reply_take_body(reply_of(attempt), &done->body);
    return true;
}

void ballast_transfer_release(http_transfer *transfer)
{
    free(transfer->body.bytes);
}
