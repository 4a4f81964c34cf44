/* What libcurl calls during a transfer. Each one's user data is the http_attempt. */
#ifndef BALLAST_HTTP_TRANSFER_CALLBACKS_H
#define BALLAST_HTTP_TRANSFER_CALLBACKS_H

#include <stddef.h>

size_t ballast_on_upload(char *buffer, size_t size, size_t count, void *user);
size_t ballast_on_header(char *line, size_t size, size_t count, void *user);
size_t ballast_on_body(char *bytes, size_t size, size_t count, void *user);

#endif
