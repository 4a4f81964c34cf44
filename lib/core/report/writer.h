/* Text on its way to a sink, in few large writes. After a failure the rest is dropped. */
#ifndef BALLAST_CORE_REPORT_WRITER_H
#define BALLAST_CORE_REPORT_WRITER_H

#include <ballast/report.h>
#include <string.h>

enum {
    WRITER_CAPACITY = 8192 /* text up to this long reaches the sink in one write */
};

typedef struct ballast_writer {
    ballast_sink sink;
    ballast_error error; /* its code is NONE while all is well */
    size_t used;
    char pending[WRITER_CAPACITY];
} ballast_writer;

bool ballast_sink_check(ballast_sink sink, ballast_error *error);

void ballast_writer_init(ballast_writer *writer, ballast_sink sink);

/* Sends what is pending and flushes the sink. False if anything was lost. */
bool ballast_writer_finish(ballast_writer *writer, ballast_error *error);

void ballast_put_bytes(ballast_writer *writer, const char *bytes, size_t size);

/* Numbers are written here because printf would use the locale's decimal point. */
void ballast_put_count(ballast_writer *writer, uint64_t count);

/* `value` divided by 10 to the power of `places`, exactly, with no zeros at the end. */
void ballast_put_decimal(ballast_writer *writer, uint64_t value, unsigned places);

/* To nine decimal places. `value` is not negative. */
void ballast_put_real(ballast_writer *writer, double value);

static inline void ballast_put(ballast_writer *writer, const char *text)
{
    ballast_put_bytes(writer, text, strlen(text));
}

static inline bool ballast_writer_failed(const ballast_writer *writer)
{
    return writer->error.code != BALLAST_ERROR_NONE;
}

#endif
