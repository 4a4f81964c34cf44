#include "http/lane.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mutex.h"
#include "http/setopt.h"

enum {
    HEAD_ROOM_KEPT = 16 * 1024
};

http_lane *ballast_lane_new(long connections)
{
    http_lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return NULL;
    lane->forks = ballast_fork_count();
    lane->multi = curl_multi_init();
    /* Short of descriptors, libcurl 7 makes a handle that a cancellation could never wake. */
    if (!lane->multi || curl_multi_wakeup(lane->multi) != CURLM_OK) {
        ballast_lane_free(lane);
        return NULL;
    }
    curl_multi_setopt(lane->multi, CURLMOPT_MAXCONNECTS, connections);
#if CURL_AT_LEAST_VERSION(8, 20, 0)
    curl_multi_setopt(lane->multi, CURLMOPT_QUICK_EXIT, 1L);
#endif
    return lane;
}

static void free_handle(http_handle *handle)
{
    curl_easy_cleanup(handle->easy);
    ballast_http_settings_release(handle->settings);
    free(handle->head.text.bytes);
    free(handle);
}

/* 0 unless it is a socket. */
static ino_t inode_of(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static bool is_open(const lane_socket *socket)
{
    return inode_of(socket->descriptor) == socket->inode;
}

/* The numbers stay taken, so libcurl's goodbyes go nowhere and its closing harms nothing. */
void ballast_lane_disown(http_lane *lane)
{
    if (lane->forks == ballast_fork_count())
        return;
    lane->forks = ballast_fork_count();
    int nowhere = open("/dev/null", O_RDONLY | O_CLOEXEC);
    for (size_t i = 0; i < lane->socket_count; i++)
        if (is_open(&lane->sockets[i]) && dup2(nowhere, lane->sockets[i].descriptor) < 0)
            close(lane->sockets[i].descriptor);
    if (nowhere >= 0)
        close(nowhere);
}

void ballast_lane_free(http_lane *lane)
{
    ballast_lane_disown(lane);
    for (http_handle *next; lane->spares; lane->spares = next) {
        next = lane->spares->next;
        free_handle(lane->spares);
    }
    if (lane->multi)
        curl_multi_cleanup(lane->multi);
    free(lane->sockets);
    free(lane);
}

static lane_socket *entry_for(http_lane *lane, int descriptor)
{
    for (size_t i = 0; i < lane->socket_count; i++)
        if (lane->sockets[i].descriptor == descriptor)
            return &lane->sockets[i];
    return NULL;
}

static bool make_room(http_lane *lane)
{
    if (lane->socket_count < lane->socket_capacity)
        return true;
    for (size_t i = lane->socket_count; i-- > 0;)
        if (!is_open(&lane->sockets[i]))
            lane->sockets[i] = lane->sockets[--lane->socket_count];
    size_t capacity = 2 * lane->socket_count + 2;
    lane_socket *larger = realloc(lane->sockets, capacity * sizeof *larger);
    if (larger) {
        lane->sockets = larger;
        lane->socket_capacity = capacity;
    }
    return larger != NULL;
}

int ballast_lane_open_socket(http_lane *lane, const struct curl_sockaddr *address)
{
    if (!make_room(lane)) {
        errno = ENOMEM;
        return -1;
    }
    int descriptor = ballast_socket(address->family, address->socktype, address->protocol);
    if (descriptor < 0)
        return -1;
    lane_socket *entry = entry_for(lane, descriptor);
    entry = entry ? entry : &lane->sockets[lane->socket_count++];
    *entry = (lane_socket){.inode = inode_of(descriptor), .descriptor = descriptor};
    return descriptor;
}

lane_socket *ballast_lane_connection(http_lane *lane, int descriptor)
{
    lane_socket *entry = entry_for(lane, descriptor);
    return entry && entry->established ? entry : NULL;
}

static int close_socket(void *user, curl_socket_t descriptor)
{
    http_lane *lane = user;
    lane_socket *entry = entry_for(lane, descriptor);
    if (lane->poller) /* closing is not enough while a child has a copy */
        ballast_poller_forget(lane->poller, descriptor);
    if (entry)
        *entry = lane->sockets[--lane->socket_count];
    return close(descriptor);
}

static int local_port_of(int descriptor)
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

/* libcurl names the connection only by its addresses. Two peers may share a local port. */
static bool has_port(lane_socket *socket, int local_port)
{
    if (socket->local_port == 0)
        socket->local_port = local_port_of(socket->descriptor);
    if (local_port <= 0 || socket->local_port != local_port)
        return false;
    return socket->established = socket->established || is_open(socket);
}

bool ballast_lane_hung_up(http_lane *lane, int local_port)
{
    for (size_t i = 0; i < lane->socket_count; i++)
        if (has_port(&lane->sockets[i], local_port) &&
            ballast_socket_hung_up(lane->sockets[i].descriptor))
            return true;
    return false;
}

void ballast_lane_suspect(http_lane *lane, int local_port)
{
    for (size_t i = 0; i < lane->socket_count; i++)
        lane->sockets[i].suspect |= has_port(&lane->sockets[i], local_port);
    lane->draining = true;
}

/* Once shut for reading, a connection looks to libcurl as if its peer had closed it. */
static void drop_suspects(http_lane *lane)
{
    lane->draining = false;
    for (size_t i = 0; i < lane->socket_count; i++) {
        if (lane->sockets[i].suspect && lane->busy == 0)
            shutdown(lane->sockets[i].descriptor, SHUT_RD);
        else
            lane->draining |= lane->sockets[i].suspect;
    }
}

CURLcode ballast_lane_track(http_lane *lane, http_handle *handle)
{
    CURLcode code = CURLE_OK;
    SETOPT(code, handle->easy, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    SETOPT(code, handle->easy, CURLOPT_CLOSESOCKETDATA, lane);
    return code;
}

static http_handle *new_handle(http_lane *lane)
{
    http_handle *handle = calloc(1, sizeof *handle);
    if (!handle)
        return NULL;
    handle->easy = curl_easy_init();
    if (handle->easy && ballast_lane_track(lane, handle) == CURLE_OK)
        return handle;
    free_handle(handle);
    return NULL;
}

http_handle *ballast_lane_take(http_lane *lane, const http_settings *settings)
{
    http_handle **link = &lane->spares;
    http_handle **oldest = NULL;
    for (; *link && (*link)->settings != settings; link = &(*link)->next)
        oldest = link;
    http_handle *handle = *link;
    if (handle) {
        *link = handle->next;
    } else {
        if (oldest) { /* one for one, so that spares of old settings do not pile up */
            free_handle(*oldest);
            *oldest = NULL;
        }
        handle = new_handle(lane);
    }
    lane->busy += handle != NULL;
    return handle;
}

void ballast_lane_give_back(http_lane *lane, http_handle *handle)
{
    lane->busy--;
    if (lane->draining)
        drop_suspects(lane);
    if (handle->spoilt || handle->head.text.capacity > HEAD_ROOM_KEPT) {
        free_handle(handle);
        return;
    }
    handle->next = lane->spares;
    lane->spares = handle;
}
