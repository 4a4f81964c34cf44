#include "http/body/chunks.h"

#include "core/base/arith.h"

static int hex_value(char c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

static void read_size_line(http_chunks *chunks, char c)
{
    int digit = chunks->at == CHUNK_EXTENSION ? -1 : hex_value(c);
    if (digit >= 0) {
        chunks->at = chunks->left > UINT64_MAX / 16 ? CHUNKS_CORRUPT : CHUNK_SIZE;
        chunks->left = chunks->left * 16 + (uint64_t)digit;
    } else if (chunks->at == CHUNK_START) {
        chunks->at = CHUNKS_CORRUPT;
    } else if (c != '\n') {
        chunks->at = CHUNK_EXTENSION;
    } else {
        chunks->at = chunks->left > 0 ? CHUNK_DATA : CHUNK_TRAILER_START;
    }
}

static void read_framing(http_chunks *chunks, char c)
{
    if (chunks->at < CHUNK_DATA)
        read_size_line(chunks, c);
    else if (chunks->at == CHUNK_DATA_END && c != '\r')
        chunks->at = c == '\n' ? CHUNK_START : CHUNKS_CORRUPT;
    else if (chunks->at == CHUNK_TRAILER_START && c != '\r')
        chunks->at = c == '\n' ? CHUNKS_ENDED : CHUNK_TRAILER;
    else if (chunks->at == CHUNK_TRAILER && c == '\n')
        chunks->at = CHUNK_TRAILER_START;
}

size_t ballast_chunks_next(http_chunks *chunks, const char **bytes, const char *end)
{
    while (*bytes < end && chunks->at != CHUNK_DATA)
        read_framing(chunks, *(*bytes)++);
    size_t size = (size_t)time_min(chunks->left, (uint64_t)(end - *bytes));
    chunks->left -= size;
    if (size > 0 && chunks->left == 0)
        chunks->at = CHUNK_DATA_END;
    return size;
}
