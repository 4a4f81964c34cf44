#include "trace/read.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/progress.h"
#include "common/text.h"
#include "trace/digest.h"
#include "trace/line.h"

enum {
    LONGEST_LINE = 1 << 20,
    LINES_FOR_PROGRESS = 50000,
};

static const struct {
    const char *key, *why, *cure;
} skips[TRACE_SKIP_COUNT] = {
    [TRACE_UNMATCHED] = {"unmatched", "left out by --match", "check the field's name and value"},
    [TRACE_OTHER_EVENT] = {"other_event", "a hedge, or an event other than an attempt",
                           "record attempts, or name their fields with --field"},
    [TRACE_NOT_SENT] = {"not_sent", "not answered by the dependency (served locally, or upgraded)",
                        "if nginx is itself the dependency, add --field duration=request_time"},
    [TRACE_NOT_JSON] = {"not_json", "not a JSON object",
                        "a trace has one object on each line, as `jq -c` writes them"},
    [TRACE_CUT_SHORT] = {"cut_short", "cut short by the end of the file", "record for longer"},
    [TRACE_TOO_LONG] = {"too_long", "over 1 MiB long", "a trace has one object on each line"},
    [TRACE_NO_DURATION] = {"no_duration", "no duration between 0 and 1 hour",
                           "give --format, or name the field like --field duration=took:ms"},
    [TRACE_NO_UNIT] = {"no_unit", "the unit of the duration is not known",
                       "add it like --field duration=took:ms"},
    [TRACE_NO_TIME] = {"no_time", "no time in Unix seconds or ISO 8601",
                       "name the field with --field time=NAME or --field end=NAME"},
    [TRACE_NO_STATUS] = {"no_status", "no HTTP status or verdict",
                         "name the field with --field status=NAME"},
};

/* Reading. */

typedef struct line_buffer {
    size_t length; /* LONGEST_LINE + 1 if the rest did not fit */
    bool ended;    /* by a line break */
    char text[LONGEST_LINE + 2];
} line_buffer;

static bool next_line(FILE *stream, line_buffer *line)
{
    size_t length = 0;
    int c;
    while ((c = getc_unlocked(stream)) != EOF && c != '\n' && c != '\r')
        if (length <= LONGEST_LINE)
            line->text[length++] = (char)c;
    int next = c == '\r' ? getc_unlocked(stream) : '\n';
    if (next != '\n')
        ungetc(next, stream);
    line->text[length] = '\0';
    line->length = length;
    line->ended = c != EOF;
    return line->ended || length > 0;
}

/* nginx logs a header's bytes raw, or as \xFF. Neither is JSON, and neither matters here. */
static void mend(char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)text[i] >= 0x80 || (text[i] == '\\' && text[i + 1] == 'x'))
            text[i] = '?';
        else if (text[i] == '\\')
            i++;
    }
}

static json_t *parse(char *text, size_t length)
{
    const size_t flags = JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
    json_t *value = json_loadb(text, length, flags, NULL);
    if (value)
        return value;
    mend(text, length);
    length -= text[length - 1] == ','; /* cut out of an array */
    return json_loadb(text, length, flags, NULL);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *misfit(const line_buffer *first)
{
    const char *text = first->text;
    if (starts_with(text, "\x1f\x8b"))
        return "it is compressed (pipe it in: zcat FILE | ballast tune -)";
    if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff") ||
        (first->length > 1 && (!text[0] || !text[1])))
        return "it is UTF-16 or binary (save it as UTF-8)";
    if (text[0] == '[' && strchr("{ ", text[1]))
        return "it is one JSON array (put each object on a line: jq -c '.[]' FILE)";
    return NULL;
}

static trace_skip take_line(trace *recording, line_buffer *line, const trace_options *options)
{
    if (line->length > LONGEST_LINE)
        return TRACE_TOO_LONG;
    size_t mark = starts_with(line->text, "\xef\xbb\xbf") ? 3 : 0;
    if (mark + strspn(line->text + mark, " \t") == line->length)
        return TRACE_USED;
    json_t *value = parse(line->text + mark, line->length - mark);
    trace_skip skip = !line->ended && line->text[mark] == '{' ? TRACE_CUT_SHORT : TRACE_NOT_JSON;
    if (json_is_object(value))
        skip = trace_add_line(recording, value, options);
    json_decref(value);
    return skip;
}

trace *trace_read(FILE *stream, const trace_options *options)
{
    trace *recording = cli_must(calloc(1, sizeof *recording));
    line_buffer *line = cli_must(malloc(sizeof *line));
    while (next_line(stream, line)) {
        if (++recording->lines == 1)
            recording->misfit = misfit(line);
        trace_skip skip = take_line(recording, line, options);
        if (skip && recording->skipped[skip].count++ == 0)
            recording->skipped[skip].first = recording->lines;
        if (recording->lines % LINES_FOR_PROGRESS == 0)
            show_progress(text_of("Reading: %s lines", text_count(recording->lines).text).text);
    }
    free(line);
    if (recording->count)
        trace_digest(recording);
    if (recording->lines >= LINES_FOR_PROGRESS)
        show_progress("");
    return recording;
}

void trace_free(trace *recording)
{
    if (!recording)
        return;
    free(recording->attempts);
    free(recording->dependency);
    free(recording->another);
    free(recording);
}

/* Reporting. */

static void report_skips(const trace *recording, const char *path)
{
    for (trace_skip skip = TRACE_UNMATCHED; skip < TRACE_SKIP_COUNT; skip++) {
        uint64_t count = recording->skipped[skip].count;
        if (count)
            cli_complain("%s: skipped %s line%s %" PRIu64 "): %s", path, text_count(count).text,
                         count == 1 ? " (line" : "s (the first is line",
                         recording->skipped[skip].first, skips[skip].why);
    }
}

/* The lines that --match left out are not the trouble, unless they are all there is. */
static bool explain_emptiness(const trace *recording, const char *path)
{
    if (recording->misfit)
        return cli_complain("%s: no line can be used: %s", path, recording->misfit);
    trace_skip main = TRACE_USED;
    for (trace_skip skip = TRACE_OTHER_EVENT; skip < TRACE_SKIP_COUNT; skip++)
        if (recording->skipped[skip].count > recording->skipped[main].count)
            main = skip;
    bool unread = main == TRACE_USED || (main >= TRACE_NOT_JSON && main <= TRACE_TOO_LONG);
    if (unread && recording->skipped[TRACE_UNMATCHED].count)
        main = TRACE_UNMATCHED;
    if (main == TRACE_USED)
        return cli_complain("%s: it is empty", path);
    report_skips(recording, path);
    return cli_complain("%s: no line can be used (%s)", path, skips[main].cure);
}

static bool is_usable(const trace *recording, const char *path)
{
    if (recording->count == 0)
        return explain_emptiness(recording, path);
    if (recording->another)
        return cli_complain("%s: it holds several dependencies, among them \"%s\" and \"%s\" (pick "
                            "one with --match dependency=NAME)",
                            path, text_tame(recording->dependency).text,
                            text_tame(recording->another).text);
    report_skips(recording, path);
    return true;
}

trace *trace_load(const char *path, const trace_options *options)
{
    bool piped = strcmp(path, "-") == 0;
    FILE *stream = piped ? stdin : fopen(path, "r");
    trace *recording = stream ? trace_read(stream, options) : NULL;
    bool usable = stream && !ferror(stream)
                      ? is_usable(recording, piped ? "standard input" : path)
                      : cli_complain("cannot read %s: %s", path, strerror(errno));
    if (stream && !piped)
        fclose(stream);
    if (usable)
        return recording;
    trace_free(recording);
    return NULL;
}

bool trace_is_spared(const char *path, const char *output)
{
    struct stat in;
    struct stat out;
    bool same = path && output && stat(path, &in) == 0 && stat(output, &out) == 0 &&
                in.st_dev == out.st_dev && in.st_ino == out.st_ino;
    return !same || cli_complain("%s is the trace itself (write to another file)", output);
}

json_t *trace_json(const trace *recording)
{
    const trace_facts *facts = &recording->facts;
    json_t *skipped = json_object();
    for (trace_skip skip = TRACE_UNMATCHED; skip < TRACE_SKIP_COUNT; skip++)
        if (recording->skipped[skip].count)
            json_object_set_new(skipped, skips[skip].key,
                                json_integer((json_int_t)recording->skipped[skip].count));
    return json_pack("{ss sI sI sI sI sI sI so so so so}", "format", recording->format, "attempts",
                     (json_int_t)recording->count, "calls", (json_int_t)facts->calls, "answers",
                     (json_int_t)facts->answers.count, "failures", (json_int_t)facts->failures,
                     "timed_out", (json_int_t)facts->timeouts.count, "abandoned",
                     (json_int_t)facts->abandoned, "span_ms", cli_json_ms(facts->span), "p50_ms",
                     cli_json_ms(histogram_quantile(&facts->answers, 0.5)), "p99_ms",
                     cli_json_ms(histogram_quantile(&facts->answers, 0.99)), "skipped", skipped);
}
