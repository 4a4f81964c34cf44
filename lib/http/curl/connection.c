#define _GNU_SOURCE
#include "http/curl/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* 0 unless it is a socket. It may be closed by now, which ThreadSanitizer's fstat() dies of. */
static ino_t inode_of(int descriptor)
{
    struct stat status;
    bool found = fstatat(descriptor, "", &status, AT_EMPTY_PATH) == 0;
    return found && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static bool is_open(const http_connection *connection)
{
    return connection->serial && inode_of(connection->descriptor) == connection->inode;
}

static http_connection *entry_for(http_connections *connections, int descriptor)
{
    for (uint32_t i = 0; i < connections->count; i++)
        if (connections->all[i].descriptor == descriptor && connections->all[i].serial)
            return &connections->all[i];
    return NULL;
}

static void note_draining(http_connections *connections)
{
    connections->draining = false;
    for (uint32_t i = 0; i < connections->count; i++) {
        const http_connection *one = &connections->all[i];
        connections->draining |= one->retired && one->shareable && one->users > 0;
    }
}

static void vacate(http_connections *connections, http_connection *entry)
{
    if (entry)
        *entry = (http_connection){0};
    if (connections->draining)
        note_draining(connections);
}

static http_connection *vacant_place(http_connections *connections)
{
    uint32_t count = connections->count;
    for (uint32_t i = 0; i < count; i++)
        if (!connections->all[i].serial)
            return &connections->all[i];
    for (uint32_t i = 0; i < count; i++)
        if (!connections->all[i].established && !is_open(&connections->all[i]))
            return &connections->all[i];

    uint32_t added = count / 2 + 1;
    http_connection *larger = realloc(connections->all, (count + added) * sizeof *larger);
    if (!larger)
        return NULL;
    connections->all = larger;
    connections->count += added;
    return memset(larger + count, 0, added * sizeof *larger);
}

int ballast_connections_open(http_connections *connections, const struct curl_sockaddr *address)
{
    http_connection *place = vacant_place(connections);
    if (!place) {
        errno = ENOMEM;
        return -1;
    }
    int descriptor = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (descriptor < 0)
        return -1;
    vacate(connections, entry_for(connections, descriptor));
    connections->last_serial = connections->last_serial % UINT32_MAX + 1;
    *place = (http_connection){.inode = inode_of(descriptor),
                               .serial = connections->last_serial,
                               .descriptor = descriptor};
    return descriptor;
}

int ballast_connections_close(void *connections, curl_socket_t descriptor)
{
    http_connections *self = connections;
    if (self->poller) /* closing is not enough while a child has a copy */
        ballast_poller_forget(self->poller, descriptor);
    vacate(self, entry_for(self, descriptor));
    return close(descriptor);
}

/* The numbers stay taken, so libcurl's goodbyes go nowhere and its closing harms nothing. */
void ballast_connections_disown(http_connections *connections)
{
    int nowhere = open("/dev/null", O_RDONLY | O_CLOEXEC);
    for (uint32_t i = 0; i < connections->count; i++)
        if (is_open(&connections->all[i]) && dup2(nowhere, connections->all[i].descriptor) < 0)
            close(connections->all[i].descriptor);
    if (nowhere >= 0)
        close(nowhere);
}

int ballast_local_port(int descriptor)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {0};
    socklen_t size = sizeof address;
    getsockname(descriptor, &address.any, &size);
    if (address.any.sa_family == AF_INET)
        return ntohs(address.v4.sin_port);
    return address.any.sa_family == AF_INET6 ? ntohs(address.v6.sin6_port) : -1;
}

static bool is_at(const http_connection *connection, int local_port, uint64_t address)
{
    return connection->established && connection->local_port == local_port &&
           connection->address == address;
}

/* libcurl names a connection only by its addresses, of which a Unix socket has none. */
http_connection *ballast_connections_at(http_connections *connections, int local_port,
                                        uint64_t address, connection_hold expected)
{
    http_connection *found = connection_held(connections, expected);
    if (found && is_at(found, local_port, address))
        return found;
    for (uint32_t i = 0; i < connections->count; i++)
        if (is_at(&connections->all[i], local_port, address))
            return &connections->all[i];

    for (uint32_t i = 0; i < connections->count && local_port > 0; i++) {
        found = &connections->all[i];
        if (found->serial && !found->established &&
            ballast_local_port(found->descriptor) == local_port && is_open(found)) {
            found->established = true;
            found->local_port = local_port;
            found->address = address;
            return found;
        }
    }
    return NULL;
}

http_connection *ballast_connections_on(http_connections *connections, int descriptor)
{
    http_connection *entry = entry_for(connections, descriptor);
    return entry && entry->established ? entry : NULL;
}

/* Over HTTP/1, anything that comes unasked is a goodbye, such as a 408 or the end of its TLS. */
bool ballast_connection_hung_up(const http_connection *connection)
{
    short events = connection->shareable ? POLLRDHUP : POLLRDHUP | POLLIN;
    return poll(&(struct pollfd){connection->descriptor, events, 0}, 1, 0) > 0;
}

/* Once shut for reading, a connection looks to libcurl as if its peer had closed it. */
static void drop_if_unused(http_connections *connections, const http_connection *connection)
{
    if (connection->users == 0)
        shutdown(connection->descriptor, SHUT_RD);
    if (connection->shareable || connections->draining)
        note_draining(connections);
}

void ballast_connections_hold(http_connections *connections, connection_hold *hold,
                              http_connection *connection)
{
    http_connection *former = connection_held(connections, *hold);
    *hold = (connection_hold){0};
    if (connection) {
        connection->users++;
        *hold = (connection_hold){(uint32_t)(connection - connections->all), connection->serial};
    }
    if (former)
        former->users--;
    if (former && former->retired)
        drop_if_unused(connections, former);
}

void ballast_connections_retire(http_connections *connections, http_connection *connection)
{
    connection->retired = true;
    drop_if_unused(connections, connection);
}
