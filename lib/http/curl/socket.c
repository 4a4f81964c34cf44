#define _GNU_SOURCE
#include "http/curl/socket.h"

#include <poll.h>

bool ballast_socket_hung_up(int socket, bool or_spoke)
{
    struct pollfd watch = {.fd = socket, .events = or_spoke ? POLLRDHUP | POLLIN : POLLRDHUP};
    return poll(&watch, 1, 0) > 0;
}
