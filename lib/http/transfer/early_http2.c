#include "http/transfer/early_http2.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "http/call/link.h"
#include "http/transfer/pause.h"
#include "http/transfer/refusal.h"

#define NUDGE_EVERY (10 * BALLAST_MILLISECOND)

static void set_cork(http_attempt *attempt, int on)
{
    attempt->transfer.early.corked = on;
    setsockopt(ballast_link_socket(attempt), IPPROTO_TCP, TCP_CORK, &on, sizeof on);
}

/*
 * A server that answers before it has the body resets the stream, and libcurl 7 drops an answer
 * that it reads together with a reset. So the body goes in the same packet as the headers.
 */
void ballast_early_cork(http_attempt *attempt)
{
    const http_connection *connection = ballast_link_connection(attempt);
    bool may_be_http2 = connection && (connection->shareable || attempt->call->configured);
    if (!may_be_http2 || !ballast_http2_is_old())
        return;
    set_cork(attempt, true);
    ballast_transfer_offer_again(attempt, 0);
}

void ballast_early_uncork(http_attempt *attempt)
{
    if (attempt->transfer.early.corked)
        set_cork(attempt, false);
}

static bool is_uploading(CURL *easy)
{
    curl_off_t sent = 0;
    curl_off_t size = 0;
    curl_easy_getinfo(easy, CURLINFO_SIZE_UPLOAD_T, &sent);
    curl_easy_getinfo(easy, CURLINFO_CONTENT_LENGTH_UPLOAD_T, &size);
    return size <= 0 || sent < size;
}

void ballast_early_success(http_attempt *attempt)
{
    http_transfer *transfer = &attempt->transfer;
    CURL *easy = attempt->handle->easy;
    if (!transfer->early.watched || !transfer->multiplexed || !ballast_http2_is_old() ||
        !is_uploading(easy))
        return;
    /* Or it would stop reading at that length, and never hear that it may send more. */
    curl_easy_setopt(easy, CURLOPT_IGNORE_CONTENT_LENGTH, 1L);
    transfer->early.nudged = true;
    ballast_transfer_offer_again(attempt, NUDGE_EVERY);
}

/* Ending a pause makes libcurl try to send, which fails if the stream has closed. */
CURLcode ballast_early_nudge(http_attempt *attempt)
{
    CURL *easy = attempt->handle->easy;
    if (attempt->transfer.paused || !is_uploading(easy))
        return CURLE_OK;
    ballast_transfer_offer_again(attempt, NUDGE_EVERY);
    CURLcode code = curl_easy_pause(easy, CURLPAUSE_SEND);
    return code ? code : curl_easy_pause(easy, CURLPAUSE_CONT);
}
