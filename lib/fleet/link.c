#include "fleet/link.h"

#include <errno.h>
#include <hiredis.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fleet/lease.h"
#include "fleet/reply.h"

enum {
    TLS_ALERT = 21 /* the first byte of such a record */
};

static bool connect_as(ballast_store_link *link, const ballast_place *name, bool *distrusted)
{
    link->socket = ballast_store_dial(&link->peer, &link->lookup);
    if (link->socket < 0)
        return false;
    link->reader = redisReaderCreate();
    if (!link->reader) {
        close(link->socket);
        return LINK_TROUBLE(link, UNREACHABLE, "%s", "out of memory");
    }
    if (link->peer.address->tls)
        link->tls = ballast_tls_open(&link->peer, link->socket, name, distrusted);
    return link->tls || !link->peer.address->tls;
}

bool ballast_store_link_open(ballast_store_link *link, const ballast_place *alias)
{
    bool distrusted = false;
    if (connect_as(link, &link->peer.place, &distrusted))
        return true;
    if (!distrusted || !alias)
        return false;
    ballast_trouble first = link->peer.trouble;
    ballast_store_link_close(link);
    bool connected = connect_as(link, alias, &distrusted);
    link->peer.trouble = first;
    return connected;
}

void ballast_store_link_close(ballast_store_link *link)
{
    if (!link->reader)
        return;
    ballast_tls_close(link->tls);
    shutdown(link->socket, SHUT_RDWR); /* a forked child may hold the descriptor too */
    close(link->socket);
    redisReaderFree(link->reader);
    freeReplyObject(link->reply);
    link->tls = NULL;
    link->reader = NULL;
    link->reply = NULL;
    link->queued = 0;
    memset(link->opening, 0, sizeof link->opening);
}

/* A server that hangs up before its first word most likely wants another kind of client. */
static bool report_loss(ballast_store_link *link, int failure)
{
    char reason[128] = "it was closed";
    if (failure)
        strerror_r(failure, reason, sizeof reason);
    if (*link->opening || !*link->peer.place.host)
        return LINK_TROUBLE(link, UNREACHABLE, "the connection was lost: %s", reason);
    if (!link->tls)
        return LINK_TROUBLE(link, UNREACHABLE, "%s",
                            "it hung up without an answer (if it uses TLS, write rediss://)");
    const char *complaint = ballast_tls_complaint(link->tls);
    return LINK_TROUBLE(link, TLS, "it hung up after the TLS handshake (it may %s client_cert): %s",
                        *link->peer.address->client_cert ? "not trust" : "need",
                        *complaint ? complaint : reason);
}

static bool report_stranger(ballast_store_link *link)
{
    if (*link->opening == TLS_ALERT)
        return LINK_TROUBLE(link, TLS, "%s", "it uses TLS (write rediss://)");
    bool http = memcmp(link->opening, "HTTP/", sizeof link->opening) == 0;
    return LINK_TROUBLE(link, UNREACHABLE, "what answers there is %snot Redis",
                        http ? "HTTP, " : "");
}

/* After a send or a receive that moved nothing: true if it is worth another try. */
static bool await(ballast_store_link *link, ssize_t result, short events)
{
    if (result == 0 || errno != EAGAIN)
        return report_loss(link, result == 0 ? 0 : errno);
    return ballast_store_await(&link->peer, link->socket, events, link->deadline) ||
           LINK_TROUBLE(link, UNREACHABLE, "no answer in %d ms", (int)(STORE_TIMEOUT / MILLIS(1)));
}

bool ballast_store_link_flush(ballast_store_link *link)
{
    if (link->queued > 0)
        link->deadline = fleet_now() + link->peer.patience;
    const char *next = link->queue;
    while (link->queued > 0) {
        ssize_t sent = link->tls ? ballast_tls_send(link->tls, next, link->queued)
                                 : send(link->socket, next, link->queued, MSG_NOSIGNAL);
        if (sent > 0) {
            next += sent;
            link->queued -= (size_t)sent;
        } else if (!await(link, sent, POLLOUT)) {
            return false;
        }
    }
    return true;
}

bool ballast_store_link_send(ballast_store_link *link, const char *format, ...)
{
    char *command = NULL;
    va_list values;
    va_start(values, format);
    int length = redisvFormatCommand(&command, format, values);
    va_end(values);
    if (length < 0)
        return LINK_TROUBLE(link, UNREACHABLE, "%s", "out of memory");
    /* The longest commands, the script and a login, take under half of the queue. */
    size_t size = (size_t)length;
    bool has_room = size <= sizeof link->queue - link->queued ||
                    (ballast_store_link_flush(link) && size <= sizeof link->queue);
    if (has_room) {
        memcpy(link->queue + link->queued, command, size);
        link->queued += size;
    }
    redisFreeCommand(command);
    return has_room;
}

static bool read_more(ballast_store_link *link, size_t *total)
{
    char bytes[16384];
    ssize_t got = link->tls ? ballast_tls_receive(link->tls, bytes, sizeof bytes)
                            : recv(link->socket, bytes, sizeof bytes, 0);
    if (got <= 0)
        return await(link, got, POLLIN);
    if (!*link->opening)
        memcpy(link->opening, bytes, (size_t)least(got, sizeof link->opening));
    *total += (size_t)got;
    /* The longest true reply lists 16,384 slots one by one. */
    if (*total > 16 << 20)
        return ballast_store_link_refuse(link);
    return redisReaderFeed(link->reader, bytes, (size_t)got) == REDIS_OK ||
           LINK_TROUBLE(link, UNREACHABLE, "%s", "out of memory");
}

const redisReply *ballast_store_link_receive(ballast_store_link *link)
{
    freeReplyObject(link->reply);
    link->reply = NULL;
    void *reply = NULL;
    size_t total = 0;
    bool works = ballast_store_link_flush(link);
    while (works && !reply)
        works = (redisReaderGetReply(link->reader, &reply) == REDIS_OK || report_stranger(link)) &&
                (reply || read_more(link, &total));
    return link->reply = reply;
}

bool ballast_store_link_check(ballast_store_link *link, const redisReply *reply)
{
    if (ballast_reply_is_error(reply, "NOAUTH"))
        return LINK_TROUBLE(link, PASSWORD, "%s",
                            "it needs a password (put user:password@ after the URL's //)");
    /* Before Redis 7, a script's error has other words in front. */
    if (ballast_reply_is_error(reply, "") && strstr(reply->str, "READONLY"))
        return LINK_TROUBLE(link, REFUSED, "%s", "it is a replica (use its master)");
    return reply && (reply->type != REDIS_REPLY_ERROR ||
                     LINK_TROUBLE(link, REFUSED, "it says \"%.160s\"", reply->str));
}

bool ballast_store_link_refuse(ballast_store_link *link)
{
    return LINK_TROUBLE(link, REFUSED, "%s", "its answer is not one that Redis would give");
}
