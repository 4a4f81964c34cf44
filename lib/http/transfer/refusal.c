#include "http/transfer/refusal.h"

#include "http/call/link.h"
#include "http/curl/log_line.h"
#include "http/curl/rinse.h"
#include "http/message/url.h"

bool ballast_http2_is_old(void)
{
    return curl_version_info(CURLVERSION_NOW)->version_num < CURL_VERSION_BITS(8, 1, 0);
}

/*
 * libcurl notes a refusal in the handle, where a rinse finds it. But on a new connection it uses
 * the note up, and the old libcurl makes none if the connection closes first, as it does after most
 * GOAWAYs. Only its log shows those cases. Words that are not known here prove nothing.
 */

static bool share_connection(const http_stream *a, const http_stream *b)
{
    return a->socket == b->socket && a->local_port == b->local_port;
}

static void note_goaway(http_pool *pool, const http_stream *reader, uint32_t last_processed)
{
    for (http_stream *one = LIST_FIRST(&pool->streams); one; one = LIST_NEXT(one, in_pool))
        if (share_connection(one, reader))
            one->refused_from = last_processed + 1;
}

static void leave(http_stream *stream)
{
    if (stream->listening)
        LIST_REMOVE(stream, in_pool);
    stream->listening = false;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the types. */
static int on_log(CURL *easy, curl_infotype kind, char *bytes, size_t size, void *user)
{
    (void)user;
    http_attempt *attempt = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &attempt);
    if (!attempt->wire.log_is_ours) /* a hook has turned it on, to read it */
        curl_easy_setopt(easy, CURLOPT_DEBUGFUNCTION, NULL);
    http_stream *stream = &attempt->transfer.stream;
    if (kind != CURLINFO_TEXT || !stream->listening)
        return 0;
    log_line line = ballast_log_line_read(bytes, size);
    if (line.kind == LINE_STREAM_ID)
        stream->id = line.id;
    else if (line.kind == LINE_GOAWAY)
        note_goaway(attempt->pool, stream, line.id);
    else if (line.kind == LINE_REFUSED)
        stream->refused = true;
    else if (line.kind == LINE_WANTS_HTTP1)
        stream->refused = stream->wants_http1 = true;
    else if (line.kind == LINE_CLOSED_WELL)
        stream->closed_well = true;
    else if (line.kind == LINE_ANOTHER_REQUEST) /* what follows is of other connections */
        leave(stream);
    return 0;
}

CURLcode ballast_refusal_prepare(http_attempt *attempt)
{
    attempt->wire.log_is_ours = false;
    return curl_easy_setopt(attempt->handle->easy, CURLOPT_DEBUGFUNCTION, on_log);
}

static bool may_be_http2(const http_attempt *attempt)
{
    return ballast_url_is_secure(attempt->route.url) || attempt->call->configured;
}

void ballast_refusal_listen(http_attempt *attempt)
{
    if (!may_be_http2(attempt))
        return;
    CURL *easy = attempt->handle->easy;
    long local_port = 0;
    curl_easy_getinfo(easy, CURLINFO_LOCAL_PORT, &local_port);
    http_stream *stream = &attempt->transfer.stream;
    *stream = (http_stream){.socket = ballast_link_socket(attempt), .local_port = (int)local_port};
    if (stream->socket < 0)
        return;
    const http_stream *other = LIST_FIRST(&attempt->pool->streams);
    for (; other && !stream->refused_from; other = LIST_NEXT(other, in_pool))
        if (share_connection(stream, other))
            stream->refused_from = other->refused_from;
    LIST_INSERT_HEAD(&attempt->pool->streams, stream, in_pool);
    stream->listening = true;
    attempt->wire.log_is_ours = true;
    curl_easy_setopt(easy, CURLOPT_VERBOSE, 1L);
}

void ballast_refusal_stop_listening(http_attempt *attempt)
{
    if (attempt->wire.log_is_ours && !attempt->call->configured)
        curl_easy_setopt(attempt->handle->easy, CURLOPT_VERBOSE, 0L);
    leave(&attempt->transfer.stream);
}

bool ballast_refusal_is_proven(http_attempt *attempt)
{
    const http_stream *stream = &attempt->transfer.stream;
    return stream->refused || (stream->refused_from > 0 && stream->id >= stream->refused_from) ||
           (may_be_http2(attempt) && ballast_rinse(attempt->handle->easy));
}
