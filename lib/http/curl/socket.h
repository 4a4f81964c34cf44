/* What HTTP needs of sockets, and POSIX does not give. */
#ifndef BALLAST_HTTP_CURL_SOCKET_H
#define BALLAST_HTTP_CURL_SOCKET_H

#include <stdbool.h>

/*
 * True if the peer has closed or reset the connection; with `or_spoke`, also if it has sent
 * anything. It reads nothing and never blocks.
 */
bool ballast_socket_hung_up(int socket, bool or_spoke);

#endif
