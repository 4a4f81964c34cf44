#include "http/body/decoder.h"

#include <stdlib.h>

#include "http/message/bytes.h"

enum {
    MOST_CODINGS = 5,
    BLOCK_SIZE = 16 * 1024
};

typedef struct span {
    const uint8_t *bytes;
    size_t size;
} span;

typedef struct stage {
    const http_coding *coding;
    void *state;
    span input;
    bool has_more; /* output, perhaps, without more input */
    bool ended;
    uint8_t block[];
} stage;

struct http_decoder {
    http_bytes fed;
    stage *stages[MOST_CODINGS]; /* each one's output is the input of the one before it */
    size_t count;
    span output;
};

http_decoder *ballast_decoder_new(void)
{
    return calloc(1, sizeof(http_decoder));
}

void ballast_decoder_free(http_decoder *decoder)
{
    if (!decoder)
        return;
    for (size_t i = 0; i < decoder->count; i++) {
        stage *one = decoder->stages[i];
        if (one->state)
            one->coding->release(one->state);
        free(one);
    }
    free(decoder->fed.bytes);
    free(decoder);
}

bool ballast_decoder_add(http_decoder *decoder, const http_coding *coding)
{
    if (decoder->count == MOST_CODINGS) {
        decoder->stages[MOST_CODINGS - 1]->coding = &ballast_coding_unsupported;
        return true;
    }
    stage *added = malloc(sizeof *added + BLOCK_SIZE);
    if (added) {
        *added = (stage){.coding = coding};
        decoder->stages[decoder->count++] = added;
    }
    return added != NULL;
}

/* Where the stage of that index writes. One past the last is where bytes are fed. */
static span *output_of(http_decoder *decoder, size_t index)
{
    return index == 0 ? &decoder->output : &decoder->stages[index - 1]->input;
}

bool ballast_decoder_feed(http_decoder *decoder, const void *bytes, size_t size)
{
    span *waiting = output_of(decoder, decoder->count);
    http_bytes *fed = &decoder->fed;
    if (waiting->size == 0)
        fed->size = 0;
    size_t taken = fed->size - waiting->size;
    if (!ballast_bytes_add(fed, bytes, size))
        return false;
    *waiting = (span){(const uint8_t *)fed->bytes + taken, fed->size - taken};
    return true;
}

/* The one nearest to the output, whose block must therefore be free. */
static size_t first_with_work(const http_decoder *decoder)
{
    size_t i = 0;
    while (i < decoder->count && decoder->stages[i]->input.size == 0 &&
           !decoder->stages[i]->has_more)
        i++;
    return i;
}

bool ballast_decoder_busy(const http_decoder *decoder)
{
    return decoder->output.size > 0 || first_with_work(decoder) < decoder->count;
}

size_t ballast_decoder_peek(const http_decoder *decoder, const char **block)
{
    *block = (const char *)decoder->output.bytes;
    return decoder->output.size;
}

void ballast_decoder_skip(http_decoder *decoder)
{
    decoder->output.size = 0;
}

coding_result ballast_decoder_step(http_decoder *decoder)
{
    size_t index = first_with_work(decoder);
    if (decoder->output.size > 0 || index == decoder->count)
        return CODING_GOES_ON;
    stage *one = decoder->stages[index];
    coding_flow flow = {one->input.bytes, one->block, one->input.size, BLOCK_SIZE};
    coding_result result = one->coding->step(&one->state, &flow);
    one->input = (span){flow.in, flow.in_size};
    one->ended = result == CODING_ENDED;
    one->has_more = flow.out_size == 0 && !one->ended;
    *output_of(decoder, index) = (span){one->block, BLOCK_SIZE - flow.out_size};
    return one->ended ? CODING_GOES_ON : result;
}

bool ballast_decoder_whole(const http_decoder *decoder)
{
    for (size_t i = 0; i < decoder->count; i++)
        if (!decoder->stages[i]->ended)
            return false;
    return true;
}
