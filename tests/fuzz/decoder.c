/* A line that names codings, and then a body. How the body is split must change nothing. */
#undef NDEBUG
#include "http/body/decoder.h"

#include <assert.h>
#include <string.h>

#include "http/body/chunks.h"

enum {
    MOST_STEPS = 4000
};

typedef struct outcome {
    uint64_t hash;
    unsigned steps;
    bool failed, whole;
} outcome;

static void drain(http_decoder *decoder, outcome *so_far)
{
    while (!so_far->failed && ballast_decoder_busy(decoder) && ++so_far->steps < MOST_STEPS) {
        so_far->failed = ballast_decoder_step(decoder) != CODING_GOES_ON;
        const char *block = NULL;
        size_t size = ballast_decoder_peek(decoder, &block);
        for (size_t i = 0; i < size; i++)
            so_far->hash = so_far->hash * 31 + (uint8_t)block[i] + 1;
        ballast_decoder_skip(decoder);
    }
}

static outcome decode(const char *names, const char *body, const char *end, size_t piece)
{
    http_decoder *decoder = ballast_decoder_new();
    bool chunked = strncmp(names, "chunked", (size_t)(body - names) - 1) == 0;
    for (const char *at = names, *name = names; at < body; at++) {
        if (*at != ',' && *at != '\n')
            continue;
        const http_coding *coding = ballast_coding_named(name, (size_t)(at - name));
        bool added = !coding || ballast_decoder_add(decoder, coding);
        assert(added);
        name = at + 1;
    }
    outcome result = {0};
    http_chunks chunks = {0};
    for (size_t size = 0; body < end; body += size) {
        size = (size_t)(end - body) < piece ? (size_t)(end - body) : piece;
        if (chunked)
            size = ballast_chunks_next(&chunks, &body, body + size);
        bool fed = ballast_decoder_feed(decoder, body, size);
        assert(fed);
        drain(decoder, &result);
    }
    result.whole =
        !result.failed && ballast_decoder_whole(decoder) && (!chunked || chunks.at == CHUNKS_ENDED);
    ballast_decoder_free(decoder);
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *start = (const char *)data;
    const char *line_end = memchr(start, '\n', size);
    if (!line_end)
        return 0;
    outcome at_once = decode(start, line_end + 1, start + size, size);
    outcome in_pieces = decode(start, line_end + 1, start + size, 1 + size % 7);
    if (at_once.steps < MOST_STEPS && in_pieces.steps < MOST_STEPS && at_once.whole &&
        in_pieces.whole)
        assert(at_once.hash == in_pieces.hash);
    return 0;
}
