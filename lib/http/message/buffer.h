/* Bytes that grow, always followed by a 0. */
#ifndef BALLAST_HTTP_MESSAGE_BUFFER_H
#define BALLAST_HTTP_MESSAGE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct http_buffer {
    char *bytes; /* NULL until something is added; the owner frees it */
    size_t size, capacity;
} http_buffer;

/* False when out of memory, and then nothing has changed. */
bool ballast_buffer_add(http_buffer *buffer, const void *bytes, size_t size);
bool ballast_buffer_add_text(http_buffer *buffer, const char *text);

#endif
