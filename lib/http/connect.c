#include "http/connect.h"

#include <errno.h>
#include <limits.h>

#include "base/arith.h"
#include "http/judge.h"
#include "http/options.h"
#include "http/setopt.h"
#include "http/transfer.h"

/* Ballast's own timer must fire first, while it can still see how far the connection got. */
#define CONNECT_MARGIN (100 * BALLAST_MILLISECOND)

static int on_lookup(void *resolver, void *reserved, void *user)
{
    (void)resolver, (void)reserved;
    http_transfer *transfer = &((http_attempt *)user)->transfer;
    if (!ballast_transfer_bar_resend(user))
        transfer->phase = HTTP_RESOLVING;
    return 0;
}

static curl_socket_t on_open_socket(void *user, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    http_attempt *attempt = user;
    http_transfer *transfer = &attempt->transfer;
    if (ballast_transfer_bar_resend(attempt))
        return CURL_SOCKET_BAD;
    transfer->phase = HTTP_CONNECTING;
    int socket = ballast_lane_open_socket(attempt->lane, address);
    if (socket >= 0)
        transfer->socket = socket;
    else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS)
        ballast_attempt_stop_for_code(attempt, CURLE_OUT_OF_MEMORY);
    return socket;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the types. */
static int on_connected(void *user, char *remote_ip, char *local_ip, int remote_port,
                        int local_port)
{
    (void)remote_ip, (void)local_ip, (void)remote_port;
    http_attempt *attempt = user;
    http_transfer *transfer = &attempt->transfer;
    if (ballast_transfer_bar_resend(attempt) || attempt->stopped)
        return CURL_PREREQFUNC_ABORT;
    /* A pooled connection that the server has closed would look like a lost request. */
    if (transfer->socket < 0 && !attempt->fresh_connection &&
        ballast_lane_hung_up(attempt->lane, local_port)) {
        attempt->fresh_connection = transfer->redo = true;
        /* Or over HTTP/2, libcurl 8 would offer it to the next call too. */
        curl_easy_setopt(attempt->handle->easy, CURLOPT_FORBID_REUSE, 1L);
        return CURL_PREREQFUNC_ABORT;
    }
    transfer->phase = HTTP_SENT;
    transfer->local_port = local_port;
    attempt->sent = true;
    if (attempt->public->read_timeout != BALLAST_OFF)
        transfer->last_byte = ballast_now();
    return CURL_PREREQFUNC_OK;
}

CURLcode ballast_connect_set_lasting(http_attempt *attempt)
{
    const http_settings *settings = attempt->call->settings;
    CURL *easy = attempt->handle->easy;
    CURLcode code = ballast_certificates_trust(&settings->certificates, easy);
    if (code || attempt->route.foreign)
        return code;
    return ballast_certificates_present(&settings->certificates, easy);
}

CURLcode ballast_connect_set_callbacks(http_attempt *attempt)
{
    CURL *easy = attempt->handle->easy;
    CURLcode code = ballast_lane_track(attempt->lane, attempt->handle);
    SETOPT(code, easy, CURLOPT_QUICK_EXIT, 1L); /* a hung lookup must not outlast the timeout */
    SETOPT(code, easy, CURLOPT_RESOLVER_START_FUNCTION, on_lookup);
    SETOPT(code, easy, CURLOPT_OPENSOCKETFUNCTION, on_open_socket);
    SETOPT(code, easy, CURLOPT_PREREQFUNCTION, on_connected);
    return code;
}

CURLcode ballast_connect_set_particulars(http_attempt *attempt)
{
    const http_call *call = attempt->call;
    CURL *easy = attempt->handle->easy;
    const char *resolver = call->lookup_failed ? call->settings->options.dns_fallback : NULL;
    attempt->fresh_lookup = attempt->lane->lookup_failed;
    attempt->handle->spoilt |= attempt->fresh_lookup || resolver;

    CURLcode code = CURLE_OK;
    if (attempt->fresh_lookup) /* libcurl 8 would give the same failure again, unasked */
        SETOPT(code, easy, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    if (resolver)
        SETOPT(code, easy, ballast_dns_is_url(resolver) ? CURLOPT_DOH_URL : CURLOPT_DNS_SERVERS,
               resolver);
    return code;
}

CURLcode ballast_connect_set_request(http_attempt *attempt, ballast_time now)
{
    CURL *easy = attempt->handle->easy;
    /* libcurl shares this out among a host's addresses. */
    ballast_time to_connect = time_add(time_sub(attempt->transfer.connect_by, now), CONNECT_MARGIN);

    CURLcode code = CURLE_OK;
    SETOPT(code, easy, CURLOPT_FRESH_CONNECT, (long)attempt->fresh_connection);
    SETOPT(code, easy, CURLOPT_PIPEWAIT, (long)(attempt->transfer.queue_until != BALLAST_OFF));
    SETOPT(code, easy, CURLOPT_CONNECTTIMEOUT_MS,
           (long)time_min(to_connect / BALLAST_MILLISECOND, INT_MAX));
    SETOPT(code, easy, CURLOPT_RESOLVER_START_DATA, attempt);
    SETOPT(code, easy, CURLOPT_OPENSOCKETDATA, attempt);
    SETOPT(code, easy, CURLOPT_PREREQDATA, attempt);
    return code;
}

bool ballast_connection_is_new(const http_attempt *attempt)
{
    return attempt->transfer.socket >= 0;
}

int ballast_connection_socket(const http_attempt *attempt)
{
    const http_lane *lane = attempt->lane;
    for (size_t i = 0; i < lane->socket_count; i++)
        if (lane->sockets[i].local_port == attempt->transfer.local_port)
            return lane->sockets[i].descriptor;
    return attempt->transfer.socket;
}

void ballast_connection_retire(http_attempt *attempt)
{
    ballast_lane_suspect(attempt->lane, attempt->transfer.local_port);
}

void ballast_connection_answered(http_attempt *attempt)
{
    long version = 0;
    if (ballast_connection_is_new(attempt) &&
        curl_easy_getinfo(attempt->handle->easy, CURLINFO_HTTP_VERSION, &version) == CURLE_OK)
        atomic_store(&attempt->call->client->met_http1, version < CURL_HTTP_VERSION_2_0);
}

void ballast_connection_learn(http_attempt *attempt)
{
    bool lookup_failed = attempt->public->cause == BALLAST_CAUSE_DNS;
    attempt->call->lookup_failed |= lookup_failed;
    if (lookup_failed || attempt->fresh_lookup)
        attempt->lane->lookup_failed = lookup_failed;
}
