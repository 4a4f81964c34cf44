#include "http/body/coding.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "core/base/arith.h"

static void advance(coding_flow *flow, size_t taken, size_t given)
{
    flow->in += taken;
    flow->in_size -= taken;
    flow->out += given;
    flow->out_size -= given;
}

/* gzip and deflate. Servers mix up the names, so the first byte decides. */

enum {
    GZIP_MAGIC = 0x1f,
    GZIP_WRAPPER = 16, /* added to zlib's window bits */
    CHECKSUM_SIZE = 4
};

typedef struct inflater {
    z_stream stream;
    int window_bits;
    size_t surplus; /* bytes after the end */
    bool ended;
} inflater;

static inflater *new_inflater(int window_bits)
{
    inflater *self = calloc(1, sizeof *self);
    if (!self || inflateInit2(&self->stream, window_bits) != Z_OK) {
        free(self);
        return NULL;
    }
    self->window_bits = window_bits;
    return self;
}

/* gzip may go on with another member or with padding, and bare deflate with a stray checksum. */
static coding_result pass_the_end(inflater *self, coding_flow *flow)
{
    bool is_gzip = self->window_bits > MAX_WBITS;
    for (; flow->in_size > 0; advance(flow, 1, 0)) {
        if (is_gzip && *flow->in == GZIP_MAGIC) {
            self->ended = false;
            return inflateReset(&self->stream) == Z_OK ? CODING_GOES_ON : CODING_CORRUPT;
        }
        if (is_gzip ? *flow->in != 0 : self->window_bits > 0 || ++self->surplus > CHECKSUM_SIZE)
            return CODING_CORRUPT;
    }
    return CODING_ENDED;
}

static coding_result inflate_step(inflater *self, coding_flow *flow)
{
    z_stream *stream = &self->stream;
    uInt offered = (uInt)time_min(flow->in_size, UINT16_MAX);
    stream->next_in = flow->in;
    stream->avail_in = offered;
    stream->next_out = flow->out;
    stream->avail_out = (uInt)flow->out_size;
    int status = inflate(stream, Z_NO_FLUSH);
    advance(flow, offered - stream->avail_in, flow->out_size - stream->avail_out);
    self->ended = status == Z_STREAM_END;
    if (status == Z_OK || status == Z_BUF_ERROR)
        return CODING_GOES_ON;
    if (status == Z_MEM_ERROR)
        return CODING_NO_MEMORY;
    return self->ended ? CODING_ENDED : CODING_CORRUPT;
}

static coding_result zlib_step(void **state, coding_flow *flow, int otherwise)
{
    if (!*state && *flow->in == GZIP_MAGIC)
        *state = new_inflater(MAX_WBITS + GZIP_WRAPPER);
    else if (!*state)
        *state = new_inflater((*flow->in & 0x0f) == Z_DEFLATED ? MAX_WBITS : otherwise);
    inflater *self = *state;
    if (!self)
        return CODING_NO_MEMORY;
    return self->ended ? pass_the_end(self, flow) : inflate_step(self, flow);
}

static coding_result gzip_step(void **state, coding_flow *flow)
{
    return zlib_step(state, flow, MAX_WBITS + GZIP_WRAPPER);
}

static coding_result deflate_step(void **state, coding_flow *flow)
{
    return zlib_step(state, flow, -MAX_WBITS);
}

static void zlib_release(void *state)
{
    inflateEnd(&((inflater *)state)->stream);
    free(state);
}

/* Brotli, whose window is at most 16 MiB. */

static coding_result brotli_step(void **state, coding_flow *flow)
{
    *state = *state ? *state : BrotliDecoderCreateInstance(NULL, NULL, NULL);
    if (!*state)
        return CODING_NO_MEMORY;
    BrotliDecoderResult result = BrotliDecoderDecompressStream(*state, &flow->in_size, &flow->in,
                                                               &flow->out_size, &flow->out, NULL);
    if (result == BROTLI_DECODER_RESULT_SUCCESS)
        return flow->in_size == 0 ? CODING_ENDED : CODING_CORRUPT;
    if (result != BROTLI_DECODER_RESULT_ERROR)
        return CODING_GOES_ON;
    BrotliDecoderErrorCode error = BrotliDecoderGetErrorCode(*state);
    bool starved = error <= BROTLI_DECODER_ERROR_ALLOC_CONTEXT_MODES &&
                   error >= BROTLI_DECODER_ERROR_ALLOC_BLOCK_TYPE_TREES;
    return starved ? CODING_NO_MEMORY : CODING_CORRUPT;
}

static void brotli_release(void *state)
{
    BrotliDecoderDestroyInstance(state);
}

/* Zstandard, whose window RFC 9659 limits to 8 MiB. */

enum {
    ZSTD_WINDOW_BITS = 23
};

static coding_result zstd_step(void **state, coding_flow *flow)
{
    if (!*state) {
        *state = ZSTD_createDCtx();
        if (!*state)
            return CODING_NO_MEMORY;
        ZSTD_DCtx_setParameter(*state, ZSTD_d_windowLogMax, ZSTD_WINDOW_BITS);
    }
    ZSTD_inBuffer in = {flow->in, flow->in_size, 0};
    ZSTD_outBuffer out = {flow->out, flow->out_size, 0};
    size_t wanted = ZSTD_decompressStream(*state, &out, &in);
    advance(flow, in.pos, out.pos);
    switch (ZSTD_getErrorCode(wanted)) {
    case ZSTD_error_no_error:
        return wanted == 0 ? CODING_ENDED : CODING_GOES_ON;
    case ZSTD_error_memory_allocation:
        return CODING_NO_MEMORY;
    case ZSTD_error_frameParameter_windowTooLarge:
        return CODING_UNSUPPORTED;
    default:
        return CODING_CORRUPT;
    }
}

static void zstd_release(void *state)
{
    ZSTD_freeDCtx(state);
}

/* Names. */

static coding_result refuse(void **state, coding_flow *flow)
{
    (void)state, (void)flow;
    return CODING_UNSUPPORTED;
}

const http_coding ballast_coding_unsupported = {refuse, free};

static bool is_named(const char *name, size_t length, const char *known)
{
    return strlen(known) == length && strncasecmp(name, known, length) == 0;
}

const http_coding *ballast_coding_named(const char *name, size_t length)
{
    static const struct {
        const char *name;
        http_coding coding;
    } supported[] = {
        {"gzip", {gzip_step, zlib_release}},
        {"deflate", {deflate_step, zlib_release}},
        {"br", {brotli_step, brotli_release}},
        {"zstd", {zstd_step, zstd_release}},
    };
    /* The rest of IANA's registry, and what else is seen. */
    static const char *const unsupported[] = {
        "aes128gcm",     "compress", "dcb",  "dcz",  "exi",  "pack200-gzip", "brotli",
        "bzip2",         "lz4",      "lzma", "lzip", "sdch", "peerdist",     "snappy",
        "snappy-framed", "xpress",   "xz",   "zip",  "zlib",
    };
    if (length > 2 && strncasecmp(name, "x-", 2) == 0) {
        name += 2;
        length -= 2;
    }
    for (size_t i = 0; i < COUNT_OF(supported); i++)
        if (is_named(name, length, supported[i].name))
            return &supported[i].coding;
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (is_named(name, length, unsupported[i]))
            return &ballast_coding_unsupported;
    return NULL;
}
