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
static int dial(const struct sockaddr *peer, socklen_t size, const ballast_address *address,
                ballast_trouble *trouble)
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
    (void)TROUBLE(trouble, UNREACHABLE, address, "cannot connect: %s", reason);
    return -1;
}

static int dial_path(const ballast_address *address, ballast_trouble *trouble)
{
    struct sockaddr_un peer = {.sun_family = AF_UNIX};
    snprintf(peer.sun_path, sizeof peer.sun_path, "%s", address->path);
    return dial((struct sockaddr *)&peer, sizeof peer, address, trouble);
}

static int dial_host(const ballast_address *address, ballast_trouble *trouble)
{
    char port[16];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(address->host, port, &hints, &found);
    if (failure) {
        (void)TROUBLE(trouble, UNREACHABLE, address, "cannot find the host: %s",
                      gai_strerror(failure));
        return -1;
    }
    int socket = -1;
    for (const struct addrinfo *peer = found; peer && socket < 0; peer = peer->ai_next)
        socket = dial(peer->ai_addr, peer->ai_addrlen, address, trouble);
    freeaddrinfo(found);
    if (socket >= 0)
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return socket;
}

bool ballast_link_error_is(const redisReply *reply, const char *prefix)
{
    return reply && reply->type == REDIS_REPLY_ERROR &&
           strncmp(reply->str, prefix, strlen(prefix)) == 0;
}

bool ballast_link_check(const redisContext *link, const redisReply *reply,
                        const ballast_address *address, ballast_trouble *trouble)
{
    if (!reply && link->err == REDIS_ERR_PROTOCOL)
        return TROUBLE(trouble, UNREACHABLE, address, "%s", "what answers there is not Redis");
    if (!reply && errno == EAGAIN)
        return TROUBLE(trouble, UNREACHABLE, address, "no answer in %d ms", TIMEOUT_MS);
    if (!reply)
        return TROUBLE(trouble, UNREACHABLE, address, "the connection was lost: %s", link->errstr);
    if (ballast_link_error_is(reply, "NOAUTH"))
        return TROUBLE(trouble, PASSWORD, address, "%s",
                       "it needs a password (write redis://user:password@host)");
    if (ballast_link_error_is(reply, "MOVED"))
        return TROUBLE(trouble, REFUSED, address, "%s",
                       "it is a Redis Cluster node, which is not supported (use a single primary)");
    return reply->type != REDIS_REPLY_ERROR ||
           TROUBLE(trouble, REFUSED, address, "it says \"%.160s\"", reply->str);
}

static bool log_in(redisContext *link, const ballast_address *address, ballast_trouble *trouble)
{
    if (!*address->user && !*address->password)
        return true;
    errno = 0;
    redisReply *reply = *address->user
                            ? redisCommand(link, "AUTH %s %s", address->user, address->password)
                            : redisCommand(link, "AUTH %s", address->password);
    /* These two greet any client. Other errors are never quoted, for some repeat the command. */
    bool turned_away =
        ballast_link_error_is(reply, "ERR max number") || ballast_link_error_is(reply, "DENIED");
    bool accepted;
    if (turned_away || !ballast_link_error_is(reply, ""))
        accepted = ballast_link_check(link, reply, address, trouble);
    else if (ballast_link_error_is(reply, "WRONGPASS") ||
             ballast_link_error_is(reply, "ERR invalid"))
        accepted = TROUBLE(trouble, PASSWORD, address, "%s", "wrong password or user name");
    else
        accepted =
            TROUBLE(trouble, PASSWORD, address, "%s",
                    "it takes no password, or none with a user name (remove it from the URL)");
    freeReplyObject(reply);
    return accepted;
}

static bool select_database(redisContext *link, const ballast_address *address,
                            ballast_trouble *trouble)
{
    if (address->database == 0)
        return true;
    errno = 0;
    redisReply *reply = redisCommand(link, "SELECT %u", address->database);
    bool selected = ballast_link_check(link, reply, address, trouble);
    freeReplyObject(reply);
    return selected;
}

static bool prepare(redisContext *link, const ballast_address *address, ballast_trouble *trouble)
{
    if (redisSetTimeout(link, (struct timeval){.tv_usec = STORE_TIMEOUT / 1000}) != REDIS_OK)
        return ballast_link_check(link, NULL, address, trouble);
#if WITH_HIREDIS_TLS
    if (address->tls && !ballast_tls_start(link, address, trouble))
        return false;
#endif
    return log_in(link, address, trouble) && select_database(link, address, trouble);
}

redisContext *ballast_link_open(const ballast_address *address, ballast_trouble *trouble)
{
    int socket = *address->path ? dial_path(address, trouble) : dial_host(address, trouble);
    if (socket < 0)
        return NULL;
    redisContext *link = redisConnectFd(socket);
    if (!link) {
        close(socket);
        (void)TROUBLE(trouble, UNREACHABLE, address, "%s", "out of memory");
        return NULL;
    }
    if (prepare(link, address, trouble))
        return link;
    ballast_link_close(link);
    return NULL;
}

void ballast_link_close(redisContext *link)
{
    if (!link)
        return;
    shutdown(link->fd, SHUT_RDWR); /* a forked child may hold the descriptor too */
    redisFree(link);
}
