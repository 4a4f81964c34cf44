/* Undoes a body's compressions a block at a time, so that its reader can stop at any point. */
#ifndef BALLAST_HTTP_BODY_DECODER_H
#define BALLAST_HTTP_BODY_DECODER_H

#include <stdbool.h>

#include "http/body/coding.h"

typedef struct http_decoder http_decoder;

/* It gives back what it is fed, until a coding is added. NULL when out of memory. */
http_decoder *ballast_decoder_new(void);

/* NULL is allowed. */
void ballast_decoder_free(http_decoder *decoder);

/* In the order that they were applied, and before any bytes. These are false when out of memory. */
bool ballast_decoder_add(http_decoder *decoder, const http_coding *coding);
bool ballast_decoder_feed(http_decoder *decoder, const void *bytes, size_t size);

/* True while it has a block to give, or work to do. */
bool ballast_decoder_busy(const http_decoder *decoder);

/* The size of the block that is ready, which may be 0. It stays until _skip. */
size_t ballast_decoder_peek(const http_decoder *decoder, const char **block);
void ballast_decoder_skip(http_decoder *decoder);

/* A small amount of work towards the next block. Any result but CODING_GOES_ON is a failure. */
coding_result ballast_decoder_step(http_decoder *decoder);

/* Once it is not busy: whether every stream has come to its proper end. */
bool ballast_decoder_whole(const http_decoder *decoder);

#endif
