#include "http/transfer/early.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/arith.h"
#include "http/call/draft.h"
#include "http/call/link.h"
#include "http/curl/trust.h"
#include "http/message/raw_head.h"
#include "http/message/url.h"
#include "http/transfer/callbacks.h"
#include "http/transfer/content.h"
#include "http/transfer/early_http2.h"

/* Over TLS. */

/* What has been held back from libcurl, kept in the BIO's callback argument. */
enum {
    READ_PUT_OFF = 1,
    BROKEN = 2,
    ONE_WRITE = 4,
    ALL_WRITES = 512 * ONE_WRITE /* it reads between them, so it can empty the socket's buffer */
};

/*
 * Holds back a connection's failure until libcurl has taken in what came before it. Failed writes
 * pass for done. The first failed read is put off, as libcurl 8 would drop what it has just read.
 */
/* NOLINTBEGIN(readability-non-const-parameter, performance-no-int-to-ptr): OpenSSL's types. */
static long hold_back_failure(BIO *bio, int operation, const char *bytes, size_t size, int number,
                              long large_number, int result, size_t *done)
{
    (void)bytes, (void)number, (void)large_number;
    if (result > 0 || BIO_should_retry(bio))
        return result;
    uintptr_t held = (uintptr_t)BIO_get_callback_arg(bio);
    if (operation == (BIO_CB_WRITE | BIO_CB_RETURN) && held < ALL_WRITES) {
        BIO_set_callback_arg(bio, (char *)((held | BROKEN) + ONE_WRITE));
        *done = size;
        return 1;
    }
    if (operation != (BIO_CB_READ | BIO_CB_RETURN))
        return result;
    if (!(held & READ_PUT_OFF)) {
        BIO_set_callback_arg(bio, (char *)(held | READ_PUT_OFF | (result < 0 ? BROKEN : 0)));
        BIO_set_retry_read(bio);
        return -1;
    }
    if (!(held & BROKEN))
        return result;
    errno = ECONNRESET; /* the kernel says so only once, and then makes it look like a close */
    return -1;
}
/* NOLINTEND(readability-non-const-parameter, performance-no-int-to-ptr) */

static void watch_tls(CURL *easy)
{
    struct curl_tlssessioninfo *tls = NULL;
    if (curl_easy_getinfo(easy, CURLINFO_TLS_SSL_PTR, &tls) == CURLE_OK && tls && tls->internals &&
        ballast_curl_shares_openssl())
        BIO_set_callback_ex(SSL_get_wbio(tls->internals), hold_back_failure);
}

/* Without TLS. */

static uint64_t bytes_received(int socket)
{
    struct tcp_info info = {0};
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_bytes_received;
}

static void watch_socket(early_watch *early, int socket)
{
    early->copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    early->has_copy = early->copy >= 0;
    early->bytes_earlier = bytes_received(socket);
}

/* Not so if libcurl has kept some back, or if a proxy's TLS lies between. A close counts as one. */
static bool follows_on(const http_transfer *transfer, size_t size)
{
    uint64_t seen = transfer->early.bytes_earlier + transfer->head_size + transfer->received + size;
    return bytes_received(transfer->early.copy) - seen <= 1;
}

/* Returns where the body starts, or NULL. */
static char *read_head(http_attempt *attempt, raw_head head)
{
    while (!attempt->transfer.head_done) {
        char *line = head.next;
        size_t length = ballast_raw_head_take_line(&head);
        if (length == 0)
            return NULL;
        attempt->transfer.early.status = head.status;
        if (ballast_on_header(line, 1, length, attempt) != length)
            return NULL;
    }
    return head.next;
}

static void read_what_is_left(http_attempt *attempt)
{
    http_transfer *transfer = &attempt->transfer;
    http_bytes left = {0};
    char block[4096];
    ssize_t got = 0;
    while ((got = recv(transfer->early.copy, block, sizeof block, MSG_DONTWAIT)) > 0 &&
           ballast_bytes_add(&left, block, (size_t)got))
        continue;
    if (got <= 0 && left.size > 0 && follows_on(transfer, left.size)) {
        const char *end = left.bytes + left.size;
        const char *body = read_head(attempt, (raw_head){.next = left.bytes, .end = end});
        if (body)
            ballast_content_queue(
                attempt, body,
                (size_t)time_min((uint64_t)(end - body), transfer->length - transfer->received));
    }
    free(left.bytes);
}

void ballast_early_watch(http_attempt *attempt)
{
    early_watch *early = &attempt->transfer.early;
    early->watched = true;
    curl_easy_setopt(attempt->handle->easy, CURLOPT_HTTP_TRANSFER_DECODING, 0L);
    if (ballast_url_is_secure(attempt->route.url))
        watch_tls(attempt->handle->easy);
    else
        watch_socket(early, ballast_link_socket(attempt));
}

/* The end. */

static bool has_whole_reply(const http_attempt *attempt, CURLcode code)
{
    const http_transfer *transfer = &attempt->transfer;
    if (!transfer->head_done || transfer->withheld)
        return false;
    if (transfer->chunked || transfer->length != BALLAST_OFF)
        return ballast_content_has_ended(transfer);
    bool closed_well = transfer->early.nudged && transfer->stream.closed_well;
    /* Nothing else marks its end, but a refusal is still the answer. */
    bool refuses =
        transfer->early.watched && code != CURLE_OPERATION_TIMEDOUT && attempt->reply.status >= 300;
    return code == CURLE_OK || closed_well || refuses;
}

CURLcode ballast_early_salvage(http_attempt *attempt, CURLcode code)
{
    early_watch *early = &attempt->transfer.early;
    ballast_early_uncork(attempt);
    if (!early->watched && (code == CURLE_OK || !ballast_draft_has_body(attempt)))
        return code;
    if (early->has_copy && code == CURLE_SEND_ERROR && !attempt->stopped)
        read_what_is_left(attempt);
    if (early->has_copy)
        close(early->copy);
    early->has_copy = false;
    curl_easy_setopt(attempt->handle->easy, CURLOPT_HTTP_TRANSFER_DECODING, 1L);
    if (early->nudged)
        curl_easy_setopt(attempt->handle->easy, CURLOPT_IGNORE_CONTENT_LENGTH, 0L);
    if (has_whole_reply(attempt, code))
        return CURLE_OK;
    return code ? code : CURLE_PARTIAL_FILE;
}
