/* What libcurl calls during a transfer. Each one's user data is the http_attempt. */
#ifndef BALLAST_HTTP_CALLBACKS_H
#define BALLAST_HTTP_CALLBACKS_H

#include <curl/curl.h>

int ballast_on_lookup(void *resolver, void *reserved, void *user);
curl_socket_t ballast_on_open_socket(void *user, curlsocktype purpose,
                                     struct curl_sockaddr *address);
int ballast_on_connected(void *user, char *remote_ip, char *local_ip, int remote_port,
                         int local_port);
size_t ballast_on_upload(char *buffer, size_t size, size_t count, void *user);
size_t ballast_on_header(char *line, size_t size, size_t count, void *user);
size_t ballast_on_body(char *bytes, size_t size, size_t count, void *user);

#endif
