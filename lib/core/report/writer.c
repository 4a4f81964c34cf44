#include "core/report/writer.h"

#include <errno.h>

#include "core/base/fail.h"

enum {
    MOST_DIGITS = 20, /* of a uint64_t */
    REAL_PLACES = 9,
};

bool ballast_sink_check(ballast_sink sink, ballast_error *error)
{
    return sink.write || FAIL_INVALID(error, "the sink needs a write function or an open file");
}

void ballast_writer_init(ballast_writer *writer, ballast_sink sink)
{
    writer->sink = sink;
    writer->error.code = BALLAST_ERROR_NONE;
    writer->used = 0;
}

static void note_failure(ballast_writer *writer)
{
    char why[128] = "the sink refused it";
    if (errno != 0)
        strerror_r(errno, why, sizeof why);
    ballast_error_set(&writer->error, BALLAST_ERROR_IO, "cannot write: %s", why);
}

static void send_pending(ballast_writer *writer)
{
    size_t size = writer->used;
    writer->used = 0;
    if (size == 0 || ballast_writer_failed(writer))
        return;
    errno = 0;
    if (!writer->sink.write(writer->pending, size, writer->sink.user))
        note_failure(writer);
}

static void flush_sink(ballast_writer *writer)
{
    if (!writer->sink.flush || ballast_writer_failed(writer))
        return;
    ballast_error problem = {0};
    errno = 0;
    if (writer->sink.flush(writer->sink.user, &problem))
        return;
    if (problem.code == BALLAST_ERROR_NONE)
        note_failure(writer);
    else
        writer->error = problem;
}

bool ballast_writer_finish(ballast_writer *writer, ballast_error *error)
{
    send_pending(writer);
    flush_sink(writer);
    return !ballast_writer_failed(writer) ||
           FAIL(error, writer->error.code, "%s", writer->error.message);
}

void ballast_put_bytes(ballast_writer *writer, const char *bytes, size_t size)
{
    while (size > 0) {
        if (writer->used == WRITER_CAPACITY)
            send_pending(writer);
        size_t room = WRITER_CAPACITY - writer->used;
        size_t part = size < room ? size : room;
        memcpy(writer->pending + writer->used, bytes, part);
        writer->used += part;
        bytes += part;
        size -= part;
    }
}

static void put_digits(ballast_writer *writer, uint64_t value, unsigned at_least)
{
    char digits[MOST_DIGITS];
    size_t count = 0;
    for (; value > 0 || count < at_least; value /= 10)
        digits[MOST_DIGITS - ++count] = (char)('0' + value % 10);
    ballast_put_bytes(writer, digits + MOST_DIGITS - count, count);
}

static void put_fraction(ballast_writer *writer, uint64_t fraction, unsigned places)
{
    if (fraction == 0)
        return;
    for (; fraction % 10 == 0; fraction /= 10)
        places--;
    ballast_put(writer, ".");
    put_digits(writer, fraction, places);
}

void ballast_put_count(ballast_writer *writer, uint64_t count)
{
    put_digits(writer, count, 1);
}

void ballast_put_decimal(ballast_writer *writer, uint64_t value, unsigned places)
{
    uint64_t unit = 1;
    for (unsigned i = 0; i < places; i++)
        unit *= 10;
    ballast_put_count(writer, value / unit);
    put_fraction(writer, value % unit, places);
}

void ballast_put_real(ballast_writer *writer, double value)
{
    value += 0.5e-9; /* so that cutting off the rest rounds it */
    if (!(value < 0x1p64)) {
        ballast_put_count(writer, UINT64_MAX);
        return;
    }
    uint64_t whole = (uint64_t)value;
    ballast_put_count(writer, whole);
    put_fraction(writer, (uint64_t)((value - (double)whole) * 1e9), REAL_PLACES);
}
