/* The ready-made sinks. Threads that share one never interleave their writes. */
#include <ballast/report.h>
#include <string.h>

#include "core/base/fail.h"

static bool write_file(const char *text, size_t size, void *file)
{
    return fwrite(text, 1, size, file) == size;
}

static bool flush_file(void *file, ballast_error *error)
{
    (void)error; /* errno says it */
    return fflush(file) == 0;
}

ballast_sink ballast_file_sink(FILE *file)
{
    return (ballast_sink){.write = file ? write_file : NULL, .flush = flush_file, .user = file};
}

static bool write_buffer(const char *text, size_t size, void *user)
{
    ballast_buffer *buffer = user;
    /* A builtin, as a public struct shows no _Atomic. Relaxed: it only shares out the bytes. */
    size_t start = __atomic_fetch_add(&buffer->length, size, __ATOMIC_RELAXED);
    if (start + 1 < buffer->size) {
        size_t room = buffer->size - 1 - start;
        memcpy(buffer->text + start, text, size < room ? size : room);
    }
    return true; /* carry on, to learn the whole length */
}

static bool flush_buffer(void *user, ballast_error *error)
{
    ballast_buffer *buffer = user;
    size_t length = __atomic_load_n(&buffer->length, __ATOMIC_RELAXED);
    return length < buffer->size ||
           FAIL(error, BALLAST_ERROR_IO, "the text needs %zu bytes, but the buffer has %zu",
                length + 1, buffer->size);
}

ballast_sink ballast_buffer_sink(ballast_buffer *buffer, char *text, size_t size)
{
    *buffer = (ballast_buffer){.text = text, .size = text ? size : 0};
    if (text)
        memset(text, 0, size); /* so that writers need not agree on who ends the text */
    return (ballast_sink){.write = write_buffer, .flush = flush_buffer, .user = buffer};
}
