#include "http/transfer/connect.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/hash.h"
#include "http/call/draft.h"
#include "http/call/link.h"
#include "http/call/stop.h"
#include "http/client/options.h"
#include "http/curl/setopt.h"
#include "http/message/url.h"
#include "http/transfer/address.h"
#include "http/transfer/early.h"
#include "http/transfer/early_http2.h"
#include "http/transfer/method.h"
#include "http/transfer/refusal.h"

/* Ballast's own timer must fire first, while it can still see how far the connection got. */
#define CONNECT_MARGIN (100 * BALLAST_MILLISECOND)

/* A shorter silence says more about the caller's patience than about the connection. */
#define TELLING_SILENCE (200 * BALLAST_MILLISECOND)

/* A connection that fails sooner than this after an answer did not die of idleness. */
#define IDLE_SPELL BALLAST_SECOND

static http_renewal *renewal_of(const http_attempt *attempt)
{
    return &attempt->call->client->renewal;
}

static http_handshakes *handshakes_of(const http_attempt *attempt)
{
    return &attempt->call->client->handshakes;
}

static bool is_fit(const http_attempt *attempt, const http_connection *connection)
{
    return ballast_renewal_keeps(renewal_of(attempt), connection,
                                 attempt->call->settings->options.connection_lifetime,
                                 attempt->link.began);
}

/* Getting one. */

/* Connections can pass only between the attempts of one driver that go to one origin. */
static uint64_t kind_of_connection(const http_attempt *attempt)
{
    return attempt->link.origin ^ (uintptr_t)attempt->driver.group;
}

void ballast_connect_begin(http_attempt *attempt, ballast_time now)
{
    http_link *link = &attempt->link;
    const char *url = attempt->route.url;
    size_t scheme = strcspn(url, "/") + 2;
    link->origin = hash_bytes(HASH_START, url, scheme + strcspn(url + scheme, "/?"));
    ballast_address_choose(attempt, now);
    if (attempt->aim.pinned)
        link->origin = hash_bytes(link->origin, &attempt->aim.peer, strlen(attempt->aim.peer.text));
    link->socket = -1;
    link->had_idled = false;
    link->began = now;
    link->ticket.wake = attempt->driver.wake;
    link->ticket.user = attempt->driver.user;
    link->ticket.wants = attempt->handle ? 0 : kind_of_connection(attempt);
}

/* libcurl will choose among the idle connections. This only counts one of them as taken. */
static bool claim_idle_connection(http_attempt *attempt)
{
    http_connections *connections = &attempt->pool->connections;
    for (uint32_t i = 0; i < connections->count; i++) {
        http_connection *one = &connections->all[i];
        if (one->users > 0 || one->origin != attempt->link.origin || one->retired)
            continue;
        if (is_fit(attempt, one) && !attempt->fresh_connection) {
            ballast_connections_hold(connections, &attempt->link.hold, one);
            return true;
        }
        ballast_connections_retire(connections, one);
        if (attempt->fresh_connection) /* which takes its place */
            break;
    }
    return false;
}

bool ballast_connect_admit(http_attempt *attempt, bool insists, ballast_time now)
{
    handshake_ticket *ticket = &attempt->link.ticket;
    if (ticket->state != TICKET_UNUSED &&
        !ballast_handshakes_ask(handshakes_of(attempt), ticket, insists))
        return false;
    attempt->link.began = now;
    if (!attempt->handle)
        attempt->pool = attempt->driver.pool_for(attempt, false);
    if (attempt->pool && claim_idle_connection(attempt)) {
        ballast_handshakes_leave(handshakes_of(attempt), ticket);
        return true;
    }
    if (!ballast_handshakes_ask(handshakes_of(attempt), ticket, insists)) {
        attempt->pool = attempt->handle ? attempt->pool : NULL;
        return false;
    }
    if (!attempt->pool)
        attempt->pool = attempt->driver.pool_for(attempt, true);
    return true;
}

/* libcurl's callbacks. When a reused connection dies, it sends the request again, even a POST. */

static bool is_resend(const http_attempt *attempt)
{
    return attempt->transfer.phase == HTTP_SENT;
}

static int on_lookup(void *resolver, void *reserved, void *user)
{
    (void)resolver, (void)reserved;
    http_attempt *attempt = user;
    if (!is_resend(attempt))
        attempt->transfer.phase = HTTP_RESOLVING;
    return 0;
}

static curl_socket_t on_open_socket(void *user, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    http_attempt *attempt = user;
    if (is_resend(attempt))
        return CURL_SOCKET_BAD;
    attempt->transfer.phase = HTTP_CONNECTING;
    /* The connection that it claimed may have proved dead. */
    ballast_handshakes_ask(handshakes_of(attempt), &attempt->link.ticket, true);
    ballast_address_opening(attempt, &address->addr);
    int socket = ballast_connections_open(&attempt->pool->connections, address);
    if (socket >= 0)
        attempt->link.socket = socket;
    else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS)
        ballast_stop_no_memory(attempt);
    return socket;
}

static void note_connected(http_attempt *attempt, http_connection *connection, const char *ip,
                           int port)
{
    address_text address = {.port = port};
    snprintf(address.text, sizeof address.text, "%s", ip);
    ballast_address_connected(attempt, ip);
    connection->shareable = ballast_url_is_secure(attempt->route.url);
    ballast_renewal_connected(renewal_of(attempt), connection, &address, ballast_now());
}

/* A pooled connection that the server has closed would look like a lost request. */
static bool must_pass_over(http_attempt *attempt, http_connection *connection)
{
    if (ballast_link_is_new(attempt) || attempt->fresh_connection ||
        (is_fit(attempt, connection) && !ballast_connection_hung_up(connection)))
        return false;
    ballast_link_retire(attempt);
    attempt->transfer.redo = true;
    attempt->fresh_connection = connection->shareable; /* libcurl closes any other kind */
    /* Or over HTTP/2, libcurl 8 would offer it to the next call too. */
    curl_easy_setopt(attempt->handle->easy, CURLOPT_FORBID_REUSE, 1L);
    attempt->link.forbade_reuse = true;
    return true;
}

/* It has its connection, and is about to be sent. False if the attempt has been stopped. */
static bool begin_request(http_attempt *attempt)
{
    attempt->transfer.sent_before = attempt->sent;
    if (!ballast_method_settle(attempt))
        return false;
    ballast_refusal_listen(attempt);
    if (ballast_method_sends_much(attempt))
        ballast_early_watch(attempt);
    else if (ballast_draft_has_body(attempt))
        ballast_early_cork(attempt);
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the types. */
static int on_connected(void *user, char *remote_ip, char *local_ip, int remote_port,
                        int local_port)
{
    (void)local_ip;
    http_attempt *attempt = user;
    http_link *link = &attempt->link;
    if (is_resend(attempt) || attempt->stopped)
        return CURL_PREREQFUNC_ABORT;
    if (link->ticket.state != TICKET_UNUSED) {
        handshakes_of(attempt)->last_progress = ballast_now();
        ballast_handshakes_leave(handshakes_of(attempt), &link->ticket);
    }

    http_connections *connections = &attempt->pool->connections;
    uint64_t address = hash_bytes((uint64_t)remote_port, remote_ip, strlen(remote_ip));
    http_connection *connection =
        ballast_connections_at(connections, local_port, address, link->hold);
    ballast_connections_hold(connections, &link->hold, connection);
    if (connection) {
        connection->origin = link->origin;
        connection->latest = (transfer_places){attempt->handle->easy, attempt, attempt->call,
                                               attempt->call->response};
        if (connection->born == 0)
            note_connected(attempt, connection, remote_ip, remote_port);
        else if (must_pass_over(attempt, connection))
            return CURL_PREREQFUNC_ABORT;
        link->had_idled = link->began >= connection->last_answer + IDLE_SPELL;
    }
    attempt->transfer.phase = HTTP_SENT;
    if (!begin_request(attempt))
        return CURL_PREREQFUNC_ABORT;
    attempt->sent = true;
    if (attempt->public->read_timeout != BALLAST_OFF)
        attempt->transfer.last_byte = ballast_now();
    return CURL_PREREQFUNC_OK;
}

/* libcurl's options. */

CURLcode ballast_connect_set_callbacks(http_attempt *attempt)
{
    CURL *easy = attempt->handle->easy;
    CURLcode code = CURLE_OK;
    SETOPT(code, easy, CURLOPT_QUICK_EXIT, 1L); /* a hung lookup must not outlast the timeout */
    SETOPT(code, easy, CURLOPT_RESOLVER_START_FUNCTION, on_lookup);
    SETOPT(code, easy, CURLOPT_OPENSOCKETFUNCTION, on_open_socket);
    SETOPT(code, easy, CURLOPT_PREREQFUNCTION, on_connected);
    SETOPT(code, easy, CURLOPT_CLOSESOCKETFUNCTION, ballast_connections_close);
    SETOPT(code, easy, CURLOPT_CLOSESOCKETDATA, &attempt->pool->connections);
    return code;
}

/* Otherwise a connection that had to be replaced would be lost to a fault of the resolver's. */
static CURLcode set_last_address(http_attempt *attempt, const address_text *address)
{
    CURLU *url = curl_url();
    char *host = NULL;
    if (url && !curl_url_set(url, CURLUPART_URL, attempt->route.url, 0))
        curl_url_get(url, CURLUPART_HOST, &host, 0);
    char entry[400];
    snprintf(entry, sizeof entry, strchr(address->text, ':') ? "+%s:%d:[%s]" : "+%s:%d:%s",
             host ? host : "", address->port, address->text);
    curl_slist_free_all(attempt->link.addresses);
    attempt->link.addresses = host ? curl_slist_append(NULL, entry) : NULL;
    curl_free(host);
    curl_url_cleanup(url);

    attempt->handle->spoilt = true;
    CURLcode code = attempt->link.addresses ? CURLE_OK : CURLE_OUT_OF_MEMORY;
    SETOPT(code, attempt->handle->easy, CURLOPT_RESOLVE, attempt->link.addresses);
    return SETOPT(code, attempt->handle->easy, CURLOPT_DNS_CACHE_TIMEOUT, 60L);
}

static bool find_last_address(const http_attempt *attempt, address_text *address, ballast_time now)
{
    const http_call *call = attempt->call;
    return !attempt->aim.pinned && !call->settings->options.dns_fallback && !call->configured &&
           ballast_renewal_last_address(renewal_of(attempt), attempt->link.origin, address, now);
}

CURLcode ballast_connect_set_particulars(http_attempt *attempt)
{
    const http_call *call = attempt->call;
    const ballast_http_options *options = &call->settings->options;
    CURL *easy = attempt->handle->easy;
    const char *resolver = call->lookup_failed ? options->dns_fallback : NULL;
    attempt->handle->spoilt |= resolver != NULL;

    CURLcode code = CURLE_OK;
    if (call->configured && !attempt->route.foreign)
        code = ballast_trust_lend(&call->settings->certificates.trust, easy);
    SETOPT(code, easy, CURLOPT_DNS_CACHE_TIMEOUT,
           ballast_renewal_lookup_age(renewal_of(attempt), options->connection_lifetime,
                                      attempt->link.began));
    if (resolver)
        SETOPT(code, easy, ballast_dns_is_url(resolver) ? CURLOPT_DOH_URL : CURLOPT_DNS_SERVERS,
               resolver);
    return code;
}

/*
 * libcurl shares this out among a host's addresses. But its timer knows nothing of stalls, and
 * would throw away every handshake of a starved process, so after one it gets its default of
 * minutes.
 */
static long time_to_connect(const http_attempt *attempt, ballast_time now)
{
    ballast_time connect_by = time_min(attempt->timers.connect_by, attempt->timers.deadline);
    ballast_time allowed = time_add(time_sub(connect_by, now), CONNECT_MARGIN);
    return attempt->timers.stalled ? 0 : (long)time_min(allowed / BALLAST_MILLISECOND, INT_MAX);
}

CURLcode ballast_connect_set_request(http_attempt *attempt, ballast_time now)
{
    http_link *link = &attempt->link;
    CURL *easy = attempt->handle->easy;
    address_text address;
    CURLcode code = find_last_address(attempt, &address, now) ? set_last_address(attempt, &address)
                                                              : ballast_address_set(attempt);
    if (link->forbade_reuse)
        SETOPT(code, easy, CURLOPT_FORBID_REUSE, 0L);
    link->forbade_reuse = false;
    SETOPT(code, easy, CURLOPT_FRESH_CONNECT, (long)attempt->fresh_connection);
    SETOPT(code, easy, CURLOPT_PIPEWAIT, (long)(attempt->timers.share_by != BALLAST_OFF));
    SETOPT(code, easy, CURLOPT_CONNECTTIMEOUT_MS, time_to_connect(attempt, now));
    SETOPT(code, easy, CURLOPT_RESOLVER_START_DATA, attempt);
    SETOPT(code, easy, CURLOPT_OPENSOCKETDATA, attempt);
    SETOPT(code, easy, CURLOPT_PREREQDATA, attempt);
    return code;
}

/* Afterwards. */

/* Over HTTP/2 libcurl keeps a connection that timed out, though it may be dead. */
static void review_silence(http_attempt *attempt, ballast_time now)
{
    const http_link *link = &attempt->link;
    const http_connection *connection = ballast_link_connection(attempt);
    bool timed_out = attempt->public->cause == BALLAST_CAUSE_TIMEOUT;
    if (connection && !ballast_link_is_new(attempt) && !attempt->transfer.head_done &&
        connection->last_answer > link->began)
        return; /* it has answered another request since */
    if (timed_out)
        ballast_link_retire(attempt);
    if (!ballast_link_is_new(attempt) && attempt->transfer.head_size == 0 &&
        (!timed_out || now - link->began >= TELLING_SILENCE))
        ballast_renewal_found_dead(renewal_of(attempt), link->began, now);
}

void ballast_connect_review(http_attempt *attempt, ballast_time now)
{
    if (!attempt->stopped || attempt->verdict == BALLAST_LOCAL)
        return;
    if (attempt->public->cause == BALLAST_CAUSE_DNS) {
        attempt->call->lookup_failed = true;
        ballast_renewal_lookup_failed(renewal_of(attempt), now);
    } else if (attempt->transfer.phase != HTTP_SENT) {
        ballast_link_retire(attempt); /* the one that it claimed may be to blame */
        ballast_renewal_connect_failed(renewal_of(attempt), now);
    } else if (attempt->public->cause == BALLAST_CAUSE_TIMEOUT ||
               attempt->public->cause == BALLAST_CAUSE_CONNECTION_LOST) {
        review_silence(attempt, now);
    }
}

static void give_back_handle(http_attempt *attempt)
{
    ballast_connect_end(attempt);
    if (attempt->handle)
        ballast_pool_give_back(attempt->pool, attempt->handle);
    attempt->handle = NULL;
    attempt->pool = NULL;
}

/* A whole pool can die unannounced, and the retry budget would not pay for all of it. */
static bool replace_idled_connection(http_attempt *attempt)
{
    http_call *call = attempt->call;
    if (!attempt->link.had_idled || attempt->public->cause != BALLAST_CAUSE_CONNECTION_LOST ||
        attempt->transfer.head_size > 0 || !attempt->safe_to_repeat ||
        !ballast_upload_can_rewind(&call->upload))
        return false;
    attempt->delivery = BALLAST_MAYBE_SENT;
    ballast_http_call_outdate(call, &attempt->route, &attempt->reply);
    attempt->fresh_connection = true;
    return true;
}

bool ballast_connect_has_remedy(http_attempt *attempt, ballast_time now)
{
    address_text address;
    if (attempt->transfer.phase == HTTP_SENT)
        return replace_idled_connection(attempt);
    if (attempt->public->cause == BALLAST_CAUSE_DNS)
        return ballast_address_fall_back(attempt) ||
               (!attempt->link.addresses && find_last_address(attempt, &address, now));
    if (attempt->public->cause == BALLAST_CAUSE_CONNECT)
        return now < attempt->timers.connect_by && ballast_address_detour(attempt);
    if (attempt->public->cause != BALLAST_CAUSE_RESOURCES || attempt->link.shortages++ == 2)
        return false;
    give_back_handle(attempt); /* so that its own pool counts as idle */
    ballast_spares_close_all();
    return true;
}

void ballast_connect_end(http_attempt *attempt)
{
    http_link *link = &attempt->link;
    ballast_handshakes_leave(handshakes_of(attempt), &link->ticket);
    ballast_address_unset(attempt);
    const http_connection *connection = ballast_link_connection(attempt);
    link->left_idle = connection && !connection->retired && connection->users == 1;
    if (attempt->pool)
        ballast_connections_hold(&attempt->pool->connections, &link->hold, NULL);
}

bool ballast_connect_hand_on(http_attempt *attempt, http_pool *pool)
{
    return attempt->link.left_idle &&
           ballast_handshakes_offer(handshakes_of(attempt), kind_of_connection(attempt), pool,
                                    pool->idle_since);
}
