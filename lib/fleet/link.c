#include "fleet/link.h"

#include <errno.h>
#include <fcntl.h>
#include <hiredis.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "fleet/lease.h"
#include "fleet/tls.h"
#include "fleet/with.h"

#define TIMEOUT_MS ((int)(STORE_TIMEOUT / MILLIS(1)))

/* Returns 0 or an errno. */
static int connect_in_time(int socket, const struct sockaddr *peer, socklen_t size)
{
    if (connect(socket, peer, size) == 0)
        return 0;
    if (errno != EINPROGRESS)
        return errno;
    if (poll(&(struct pollfd){.fd = socket, .events = POLLOUT}, 1, TIMEOUT_MS) != 1)
        return ETIMEDOUT;
    int failure = 0;
    socklen_t length = sizeof failure;
    return getsockopt(socket, SOL_SOCKET, SO_ERROR, &failure, &length) == 0 ? failure : errno;
}

/* hiredis could connect, but a program that runs another would hand that socket on. */
static int dial(const struct sockaddr *peer, socklen_t size, ballast_store_link *link)
{
    int descriptor = socket(peer->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int failure = errno;
    if (descriptor >= 0) {
        fcntl(descriptor, F_SETFL, O_NONBLOCK);
        failure = connect_in_time(descriptor, peer, size);
        if (failure == 0 && fcntl(descriptor, F_SETFL, 0) == 0)
            return descriptor;
        close(descriptor);
    }
    char reason[128] = "";
    strerror_r(failure, reason, sizeof reason);
    (void)LINK_TROUBLE(link, UNREACHABLE, "cannot connect: %s", reason);
    return -1;
}

static int dial_path(ballast_store_link *link)
{
    struct sockaddr_un peer = {.sun_family = AF_UNIX};
    snprintf(peer.sun_path, sizeof peer.sun_path, "%s", link->address->path);
    return dial((struct sockaddr *)&peer, sizeof peer, link);
}

static int dial_host(ballast_store_link *link)
{
    char port[16];
    snprintf(port, sizeof port, "%u", link->address->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(link->address->host, port, &hints, &found);
    if (failure) {
        (void)LINK_TROUBLE(link, UNREACHABLE, "cannot find the host: %s", gai_strerror(failure));
        return -1;
    }
    int socket = -1;
    for (const struct addrinfo *peer = found; peer && socket < 0; peer = peer->ai_next)
        socket = dial(peer->ai_addr, peer->ai_addrlen, link);
    freeaddrinfo(found);
    if (socket >= 0)
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return socket;
}

bool ballast_store_link_error_is(const redisReply *reply, const char *prefix)
{
    return reply && reply->type == REDIS_REPLY_ERROR &&
           strncmp(reply->str, prefix, strlen(prefix)) == 0;
}

bool ballast_store_link_check(ballast_store_link *link, const redisReply *reply)
{
    if (!reply && link->redis->err == REDIS_ERR_PROTOCOL)
        return LINK_TROUBLE(link, UNREACHABLE, "%s", "what answers there is not Redis");
    if (!reply && errno == EAGAIN)
        return LINK_TROUBLE(link, UNREACHABLE, "no answer in %d ms", TIMEOUT_MS);
    if (!reply)
        return LINK_TROUBLE(link, UNREACHABLE, "the connection was lost: %s", link->redis->errstr);
    if (ballast_store_link_error_is(reply, "NOAUTH"))
        return LINK_TROUBLE(link, PASSWORD, "%s",
                            "it needs a password (write redis://user:password@host)");
    if (ballast_store_link_error_is(reply, "MOVED"))
        return LINK_TROUBLE(
            link, REFUSED, "%s",
            "it is a Redis Cluster node, which is not supported (use a single primary)");
    return reply->type != REDIS_REPLY_ERROR ||
           LINK_TROUBLE(link, REFUSED, "it says \"%.160s\"", reply->str);
}

static bool log_in(ballast_store_link *link)
{
    const char *user = link->address->user;
    const char *password = link->address->password;
    if (!*user && !*password)
        return true;
    errno = 0;
    redisReply *reply = *user ? redisCommand(link->redis, "AUTH %s %s", user, password)
                              : redisCommand(link->redis, "AUTH %s", password);
    /* These two greet any client. Other errors are never quoted, for some repeat the command. */
    bool turned_away = ballast_store_link_error_is(reply, "ERR max number") ||
                       ballast_store_link_error_is(reply, "DENIED");
    bool accepted;
    if (turned_away || !ballast_store_link_error_is(reply, ""))
        accepted = ballast_store_link_check(link, reply);
    else if (ballast_store_link_error_is(reply, "WRONGPASS") ||
             ballast_store_link_error_is(reply, "ERR invalid"))
        accepted = LINK_TROUBLE(link, PASSWORD, "%s", "wrong password or user name");
    else
        accepted =
            LINK_TROUBLE(link, PASSWORD, "%s",
                         "it takes no password, or none with a user name (remove it from the URL)");
    freeReplyObject(reply);
    return accepted;
}

static bool select_database(ballast_store_link *link)
{
    if (link->address->database == 0)
        return true;
    errno = 0;
    redisReply *reply = redisCommand(link->redis, "SELECT %u", link->address->database);
    bool selected = ballast_store_link_check(link, reply);
    freeReplyObject(reply);
    return selected;
}

bool ballast_store_link_open(ballast_store_link *link)
{
    int socket = *link->address->path ? dial_path(link) : dial_host(link);
    if (socket < 0)
        return false;
    link->redis = redisConnectFd(socket);
    if (!link->redis) {
        close(socket);
        return LINK_TROUBLE(link, UNREACHABLE, "%s", "out of memory");
    }
    if (redisSetTimeout(link->redis, (struct timeval){.tv_usec = STORE_TIMEOUT / 1000}) != REDIS_OK)
        return ballast_store_link_check(link, NULL);
#if WITH_HIREDIS_TLS
    if (link->address->tls && !ballast_tls_start(link->redis, link->address, &link->trouble))
        return false;
#endif
    return log_in(link) && select_database(link);
}

void ballast_store_link_close(ballast_store_link *link)
{
    if (!link->redis)
        return;
    shutdown(link->redis->fd, SHUT_RDWR); /* a forked child may hold the descriptor too */
    redisFree(link->redis);
    link->redis = NULL;
}
