#include "http/call/link.h"

#include <sys/socket.h>

http_connection *ballast_link_connection(const http_attempt *attempt)
{
    return attempt->pool ? connection_held(&attempt->pool->connections, attempt->link.hold) : NULL;
}

bool ballast_link_is_new(const http_attempt *attempt)
{
    return attempt->link.socket >= 0;
}

bool ballast_link_is_accepted(const http_attempt *attempt)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    return getpeername(attempt->link.socket, (struct sockaddr *)&peer, &size) == 0;
}

int ballast_link_socket(const http_attempt *attempt)
{
    const http_connection *connection = ballast_link_connection(attempt);
    return connection ? connection->descriptor : -1;
}

void ballast_link_retire(http_attempt *attempt)
{
    http_connection *connection = ballast_link_connection(attempt);
    if (connection)
        ballast_connections_retire(&attempt->pool->connections, connection);
}

void ballast_link_answered(http_attempt *attempt)
{
    http_connection *connection = ballast_link_connection(attempt);
    if (!connection)
        return;
    bool is_new = ballast_link_is_new(attempt);
    long version = 0;
    if (is_new && !curl_easy_getinfo(attempt->handle->easy, CURLINFO_HTTP_VERSION, &version)) {
        connection->shareable = version >= CURL_HTTP_VERSION_2_0;
        atomic_store(&attempt->call->client->met_http1, !connection->shareable);
    }
    int status = attempt->reply.status;
    if (!ballast_renewal_answered(&attempt->call->client->renewal, connection, status, is_new,
                                  ballast_now()))
        ballast_link_retire(attempt);
}
