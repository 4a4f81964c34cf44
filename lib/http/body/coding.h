/* The compressions that Ballast can undo, behind one interface. */
#ifndef BALLAST_HTTP_BODY_CODING_H
#define BALLAST_HTTP_BODY_CODING_H

#include <stddef.h>
#include <stdint.h>

#define CODINGS_ACCEPTED "deflate, gzip, br, zstd"

/* A step takes from the front of `in`, and fills the front of `out`. */
typedef struct coding_flow {
    const uint8_t *in;
    uint8_t *out;
    size_t in_size, out_size;
} coding_flow;

typedef enum coding_result {
    CODING_GOES_ON,
    CODING_ENDED, /* the stream may end here, and all of its output has been given */
    CODING_CORRUPT,
    CODING_UNSUPPORTED,
    CODING_NO_MEMORY,
} coding_result;

typedef struct http_coding {
    coding_result (*step)(void **state, coding_flow *flow); /* the state starts as NULL */
    void (*release)(void *state);
} http_coding;

/* For any compression that cannot be undone. It fails at the first byte. */
extern const http_coding ballast_coding_unsupported;

/* NULL for a name that is no compression. */
const http_coding *ballast_coding_named(const char *name, size_t length);

#endif
