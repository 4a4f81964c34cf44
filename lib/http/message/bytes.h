/* Bytes that grow, always followed by a 0. */
#ifndef BALLAST_HTTP_MESSAGE_BYTES_H
#define BALLAST_HTTP_MESSAGE_BYTES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct http_bytes {
    char *bytes; /* NULL until something is added; the owner frees it */
    size_t size, capacity;
} http_bytes;

/* False when out of memory, and then nothing has changed. */
bool ballast_bytes_add(http_bytes *buffer, const void *bytes, size_t size);
bool ballast_bytes_add_text(http_bytes *buffer, const char *text);

/* The same, but the caller writes the new bytes, at the place that it returns. NULL for false. */
char *ballast_bytes_extend(http_bytes *buffer, size_t size);

#endif
