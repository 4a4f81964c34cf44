#define _GNU_SOURCE
#include "http/perform/sends.h"

#include <sys/socket.h>

#include "http/message/headers.h"
#include "http/perform/info.h"

/* The connections. Only libcurl's socket callbacks would name them, and those are the program's. */

static nfds_t socket_count(const handle_cache *cache)
{
    return cache->sockets_seen < CONNECTIONS_PER_HANDLE ? cache->sockets_seen
                                                        : CONNECTIONS_PER_HANDLE;
}

static void note_last_socket(handle_cache *cache)
{
    curl_socket_t socket = info_socket(cache->easy);
    for (nfds_t i = 0; i < socket_count(cache); i++)
        if (cache->sockets[i].fd == socket)
            return;
    if (socket != CURL_SOCKET_BAD)
        cache->sockets[cache->sockets_seen++ % CONNECTIONS_PER_HANDLE] =
            (struct pollfd){socket, POLLIN | POLLRDHUP, 0};
}

/* The connection on that port, if its peer has closed it or has spoken unasked. */
static const struct pollfd *find_goodbye(handle_cache *cache, int local_port)
{
    if (poll(cache->sockets, socket_count(cache), 0) <= 0)
        return NULL;
    for (nfds_t i = 0; i < socket_count(cache); i++) {
        const struct pollfd *one = &cache->sockets[i];
        if ((one->revents & (POLLIN | POLLRDHUP)) &&
            ballast_local_port(one->fd) == (local_port > 0 ? local_port : -1))
            return one;
    }
    return NULL;
}

/* libcurl keeps an HTTP/2 connection whatever became of its transfer. */
static void drop_last_connection(handle_cache *cache)
{
    curl_socket_t socket = info_socket(cache->easy);
    if (socket == CURL_SOCKET_BAD)
        return;
    shutdown(socket, SHUT_RD);
#if CURL_AT_LEAST_VERSION(8, 16, 0) /* which may not look at one that it has just used */
    curl_multi_setopt(cache->pool->multi, CURLMOPT_NETWORK_CHANGED, CURLMNWC_CLEAR_CONNS);
#endif
}

/* The requests. */

/* CURLINFO_HEADER_SIZE would not do: it also grows when a proxy opens a tunnel for the repeat. */
static unsigned count_replies(const send_log *log)
{
    unsigned replies = 0;
    for (unsigned request = 0; request <= log->count; request++)
        replies += curl_easy_nextheader(log->cache->easy, CURLH_HEADER, (int)request, NULL) != NULL;
    return replies;
}

bool ballast_sends_unanswered(const send_log *log)
{
    return log->count > 0 && count_replies(log) == log->replies;
}

/* For each request but the first. False if it would repeat a write that may have arrived. */
static bool may_go_on(send_log *log)
{
    handle_cache *cache = log->cache;
    bool repeats = ballast_sends_unanswered(log);
    log->replies = count_replies(log);
    log->redirects = info_long(cache->easy, CURLINFO_REDIRECT_COUNT);
    note_last_socket(cache);
    if (!repeats || log->other_protocol)
        return true;
    /* On a new connection, libcurl repeats only what an HTTP/2 server has declined to process. */
    cache->may_hold_refusal |= log->reused;
    return log->may_repeat || !cache->may_hold_refusal;
}

/* A write on a connection that the server has already closed would look as if it had been lost. */
static bool is_connection_fit(send_log *log, bool reads)
{
    handle_cache *cache = log->cache;
    bool mends_itself = log->may_repeat && reads;
    const struct pollfd *goodbye = mends_itself ? NULL : find_goodbye(cache, log->local_port);
    bool suspect = log->local_port > 0 && log->local_port == cache->suspect_port;
    if (log->count == 0 && log->may_pass_over)
        return !goodbye && !suspect;
    /* It is too late to start over. With the socket shut nothing leaves, so libcurl may repeat. */
    if (goodbye && (goodbye->revents & POLLRDHUP) && log->local_port > 0) {
        shutdown(goodbye->fd, SHUT_WR);
        log->may_repeat = true;
    }
    return true;
}

int ballast_sends_admit(void *log, char *remote_ip, char *local_ip, int remote_port, int local_port)
{
    send_log *self = log;
    const ballast_curl_options *options = self->options;
    CURL *easy = self->cache->easy;
    self->held_back = self->count > 0 && !may_go_on(self);
    if (self->held_back)
        return CURL_PREREQFUNC_ABORT;

    const char *method = info_text(easy, CURLINFO_EFFECTIVE_METHOD);
    self->other_protocol = !curl_strnequal(info_text(easy, CURLINFO_SCHEME), "http", 4);
    bool idempotent =
        options->idempotent || (!self->other_protocol && ballast_method_is_idempotent(method));
    long connects = info_long(easy, CURLINFO_NUM_CONNECTS);
    self->reused = connects == self->connects;
    self->connects = connects;
    self->local_port = local_port;
    bool reads = !self->other_protocol && ballast_method_is_safe(method);
    self->may_repeat = (reads || options->idempotent) && !self->is_retry;
    self->passed_over = self->reused && !self->other_protocol && !is_connection_fit(self, reads);
    if (self->passed_over ||
        (options->prereq && options->prereq(options->prereq_data, remote_ip, local_ip, remote_port,
                                            local_port) != CURL_PREREQFUNC_OK))
        return CURL_PREREQFUNC_ABORT;

    self->all_idempotent = idempotent && (self->count == 0 || self->all_idempotent);
    if (self->count++ == 0)
        self->began_as_read = reads;
    return CURL_PREREQFUNC_OK;
}

void ballast_sends_close(send_log *log, CURLcode code)
{
    handle_cache *cache = log->cache;
    if (log->passed_over) {
        drop_last_connection(cache);
        cache->suspect_port = 0;
    } else if (log->connects > 0) {
        note_last_socket(cache);
    }
    if (code != CURLE_OK && log->count > 0)
        cache->may_hold_refusal |= log->reused;
}
