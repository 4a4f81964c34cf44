/* Traces from lines in a test, in which ' stands for ". */
#ifndef BALLAST_TESTS_READING_H
#define BALLAST_TESTS_READING_H

#include <stdlib.h>
#include <unistd.h>

#include "support/suite.h"
#include "trace/read.h"

static inline char *with_quotes(const char *text)
{
    char *copy = strdup(text);
    for (char *quote = strchr(copy, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    return copy;
}

static inline void read_into(trace_log *log, const char *text)
{
    char *copy = with_quotes(text);
    FILE *file = tmpfile();
    ck_assert(fputs(copy, file) >= 0 && fseek(file, 0, SEEK_SET) == 0);
    ck_assert_int_eq(trace_read(log, dup(fileno(file)), "test").end, FILE_WHOLE);
    fclose(file);
    free(copy);
}

/* All its upstreams as one, of which there must be some. It clears the log. */
static inline trace *take_all(trace_log *log)
{
    ck_assert_msg(log->upstreams.count > 0, "no line was used");
    trace *recording = trace_upstreams_take(log->upstreams.all, log->upstreams.count);
    recording->tally = log->tally;
    trace_log_clear(log);
    return recording;
}

/* `flag` may be 0. */
static inline trace *read_with(const char *text, int flag, const char *value)
{
    trace_options options = {0};
    trace_log log = {.options = &options};
    ck_assert(!flag || trace_take_flag(&options, flag, value));
    ck_assert(trace_log_formats_load(&log.log_formats, &options));
    read_into(&log, text);
    return take_all(&log);
}

/* Like "success 20, retry timed_out 5000 at 20", in milliseconds. It frees the trace. */
static inline const char *summary(trace *recording)
{
    static const char *const endings[] = {NULL, "timed_out", "abandoned"};
    static char text[400];
    FILE *out = fmemopen(text, sizeof text, "w");
    text[0] = '\0';
    for (size_t i = 0; i < recording->count; i++) {
        const trace_attempt *attempt = &recording->attempts[i];
        fprintf(out, "%s%s%s %g", i ? ", " : "", attempt->retry ? "retry " : "",
                attempt->ending ? endings[attempt->ending] : ballast_verdict_name(attempt->verdict),
                attempt->microseconds / 1e3);
        if (i)
            fprintf(out, " at %g", (double)attempt->start / MS);
    }
    fclose(out);
    trace_free(recording);
    return text;
}

#endif
