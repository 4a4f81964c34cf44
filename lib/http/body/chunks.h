/* HTTP/1.1's chunked framing, for when Ballast must see for itself where a body ends. */
#ifndef BALLAST_HTTP_BODY_CHUNKS_H
#define BALLAST_HTTP_BODY_CHUNKS_H

#include <stddef.h>
#include <stdint.h>

/* All zeros is the start of a body. */
typedef struct http_chunks {
    enum {
        CHUNK_START,
        CHUNK_SIZE,
        CHUNK_EXTENSION,
        CHUNK_DATA,
        CHUNK_DATA_END,
        CHUNK_TRAILER_START,
        CHUNK_TRAILER,
        CHUNKS_ENDED,
        CHUNKS_CORRUPT,
    } at;
    uint64_t left;
} http_chunks;

/* Moves `*bytes` past any framing. Returns how many bytes of the body then lie there. */
size_t ballast_chunks_next(http_chunks *chunks, const char **bytes, const char *end);

#endif
