/* What a line of libcurl's log says of an HTTP/2 stream. */
#ifndef BALLAST_HTTP_CURL_LOG_LINE_H
#define BALLAST_HTTP_CURL_LOG_LINE_H

#include <stddef.h>
#include <stdint.h>

typedef struct log_line {
    enum {
        LINE_UNKNOWN,
        LINE_STREAM_ID,
        LINE_GOAWAY,
        LINE_REFUSED,
        LINE_WANTS_HTTP1,
        LINE_CLOSED_WELL,
        LINE_ANOTHER_REQUEST,
    } kind;
    uint32_t id; /* the stream's own, or the last that a GOAWAY lets through; otherwise 0 */
} log_line;

/* `bytes` need not end in a 0. */
log_line ballast_log_line_read(const char *bytes, size_t size);

#endif
