#include "trace/read.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/progress.h"
#include "common/text.h"
#include "core/base/hash.h"
#include "trace/formats.h"
#include "trace/line.h"
#include "trace/wrapper.h"

enum {
    LINES_FOR_PROGRESS = 50000,
    OPENING_LINES = 100,
    MOST_FIELDS_NOTED = 1000,
};

typedef struct file_reader {
    trace_log *log;
    trace_file file;
    gzFile stream;
    trace_unwrapper *unwrapper;
    trace_layout *layouts[TRACE_TEXT_FORMATS]; /* of trace_text_formats */
    bool after_return;                         /* so a line feed belongs to the last line */

    /* The present line. */
    size_t length; /* TRACE_LONGEST_LINE + 1 if the rest did not fit */
    bool ended;    /* by a line break */
    char text[TRACE_LONGEST_LINE + 2];
} file_reader;

/* Bytes. */

static bool next_line(file_reader *reader)
{
    gzFile stream = reader->stream;
    size_t length = 0;
    int c = gzgetc(stream);
    if (c == '\n' && reader->after_return)
        c = gzgetc(stream);
    for (; c != EOF && c != '\n' && c != '\r'; c = gzgetc(stream))
        if (length <= TRACE_LONGEST_LINE)
            reader->text[length++] = (char)c;
    reader->after_return = c == '\r';
    reader->text[length] = '\0';
    reader->length = length;
    reader->ended = c != EOF;
    return reader->ended || length > 0;
}

static trace_file_end end_of(gzFile stream)
{
    int code;
    gzerror(stream, &code);
    if (code == Z_MEM_ERROR)
        cli_must(NULL);
    if (code == Z_OK || code == Z_BUF_ERROR)
        return code == Z_OK ? FILE_WHOLE : FILE_CUT;
    return code == Z_ERRNO ? FILE_FAILED : FILE_DAMAGED;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *misfit(const char *text, size_t length)
{
    if (starts_with(text, "\x28\xb5\x2f\xfd") || starts_with(text, "\xfd\x37zXZ") ||
        starts_with(text, "BZh") || starts_with(text, "PK\3\4") || starts_with(text, "\x1f\x8b"))
        return "it is compressed, and not just by gzip (unpack it, or pipe it in as -)";
    if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff") ||
        (length > 1 && (!text[0] || !text[1])))
        return "it is UTF-16 or binary (save it as UTF-8)";
    if (text[0] == '[' && strchr("{ ", text[1]))
        return "it is one JSON array (put each object on a line: jq -c '.[]' FILE)";
    return NULL;
}

/* Lines. Each of these gives TRACE_UNKNOWN if the line is not of its kind. */

static trace_skip add_line(trace_log *log, json_t *line, trace_format format, bool is_text)
{
    trace_skip skip = trace_add_line(&log->upstreams, line, format, is_text, log->options);
    if (skip == TRACE_UNMATCHED && !log->upstreams.count &&
        json_object_size(log->fields) < MOST_FIELDS_NOTED) {
        log->fields = log->fields ? log->fields : cli_must(json_object());
        json_object_update_recursive(log->fields, line);
    }
    return skip;
}

static trace_skip take_fields(trace_log *log, trace_layout *layout, trace_format format)
{
    return add_line(log, trace_layout_fields(layout), format, true);
}

static trace_skip take_log_format(trace_log *log, const char *text)
{
    for (size_t i = 0; i < log->log_formats.count; i++)
        if (trace_layout_fits(log->log_formats.layouts[i], text))
            return take_fields(log, log->log_formats.layouts[i], FORMAT_NGINX);
    return TRACE_UNKNOWN;
}

static trace_skip take_json(trace_log *log, char *text, size_t length)
{
    json_t *value = trace_parse(text, length);
    if (!value)
        return TRACE_UNKNOWN;
    trace_format format = log->options->format;
    format = format == FORMAT_AUTO ? trace_recognise(value, log->options) : format;
    trace_skip skip = add_line(log, value, format, false);
    json_decref(value);
    return skip;
}

static trace_skip take_text(file_reader *reader, const char *text)
{
    trace_format wanted = reader->log->options->format;
    for (size_t i = 0; i < TRACE_TEXT_FORMATS; i++) {
        trace_format format = trace_text_formats[i].format;
        bool allowed = wanted == FORMAT_AUTO || format == FORMAT_AUTO || format == wanted;
        if (allowed && trace_layout_fits(reader->layouts[i], text))
            return format == FORMAT_AUTO ? TRACE_UNTIMED
                                         : take_fields(reader->log, reader->layouts[i], format);
    }
    return TRACE_UNKNOWN;
}

static trace_skip take_layer(file_reader *reader, char *text, const char *end)
{
    size_t length = (size_t)(end - text);
    /* The stump of a line may fit a layout, with part of a number for its last field. */
    bool sound = strlen(text) == length && (reader->ended || end_of(reader->stream) == FILE_WHOLE);
    trace_skip skip = sound ? take_log_format(reader->log, text) : TRACE_UNKNOWN;
    if (skip == TRACE_UNKNOWN && *text == '{')
        skip = take_json(reader->log, text, length);
    else if (skip == TRACE_UNKNOWN && sound)
        skip = take_text(reader, text);
    if (skip == TRACE_USED && reader->file.used++ < OPENING_LINES)
        reader->file.opening = hash_bytes(reader->file.opening, text, length);
    return skip;
}

static trace_skip take_line(file_reader *reader)
{
    if (reader->length > TRACE_LONGEST_LINE)
        return TRACE_TOO_LONG;
    trace_layers layers = trace_unwrap(reader->unwrapper, reader->text, reader->length);
    if (layers.too_long)
        return TRACE_TOO_LONG;
    if (layers.count == 0 || layers.starts[0] == layers.end)
        return TRACE_USED;
    trace_skip skip = TRACE_UNKNOWN;
    for (size_t i = layers.count; i > 0 && skip == TRACE_UNKNOWN; i--)
        skip = take_layer(reader, layers.starts[i - 1], layers.end);
    /* A stump may also look like the common log format, which others begin with. */
    bool unread = skip == TRACE_UNKNOWN || skip == TRACE_UNTIMED;
    bool was_promising = reader->file.used || *layers.starts[0] == '{';
    return unread && !reader->ended && was_promising ? TRACE_CUT_SHORT : skip;
}

static void count(file_reader *reader, trace_skip skip)
{
    trace_tally *tally = &reader->log->tally;
    if (skip && tally->skipped[skip].count++ == 0) {
        tally->skipped[skip].first = reader->file.lines;
        tally->skipped[skip].file = reader->file.name;
    }
}

static void take_lines(file_reader *reader)
{
    trace_tally *tally = &reader->log->tally;
    while (next_line(reader)) {
        if (++reader->file.lines == 1)
            reader->file.misfit = misfit(reader->text, reader->length);
        count(reader, take_line(reader));
        if (++tally->lines % LINES_FOR_PROGRESS == 0)
            show_progress(text_of("Reading: %s lines", text_count(tally->lines).text).text);
    }
    reader->file.error = errno;
    if (trace_unwrapper_is_waiting(reader->unwrapper))
        count(reader, TRACE_CUT_SHORT);
    if (tally->lines >= LINES_FOR_PROGRESS)
        show_progress("");
}

trace_file trace_read(trace_log *log, int descriptor, const char *name)
{
    file_reader *reader = cli_must(calloc(1, sizeof *reader));
    reader->log = log;
    reader->file = (trace_file){name, .opening = HASH_START};
    reader->stream = cli_must(gzdopen(descriptor, "r"));
    reader->unwrapper = trace_unwrapper_new(log->options->fields[ROLE_DURATION].name);
    for (size_t i = 0; i < TRACE_TEXT_FORMATS; i++)
        reader->layouts[i] =
            trace_layout_new(trace_text_formats[i].pattern, trace_text_formats[i].escaped);

    take_lines(reader);
    trace_upstreams_end_file(&log->upstreams);
    trace_file file = reader->file;
    file.end = end_of(reader->stream);
    file.bytes = (uint64_t)gztell(reader->stream);
    log->tally.cut_files += file.end == FILE_CUT;

    for (size_t i = 0; i < TRACE_TEXT_FORMATS; i++)
        trace_layout_free(reader->layouts[i]);
    trace_unwrapper_free(reader->unwrapper);
    gzclose(reader->stream);
    free(reader);
    return file;
}

void trace_log_clear(trace_log *log)
{
    trace_log_formats_clear(&log->log_formats);
    trace_upstreams_clear(&log->upstreams);
    json_decref(log->fields);
    log->fields = NULL;
}
