#include "trace/load.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "trace/value.h"

enum {
    MOST_NAMES_SHOWN = 5,
    MOST_FIELDS_SHOWN = 60,
};

static const struct {
    const char *key, *why, *cure;
} skips[TRACE_SKIP_COUNT] = {
    [TRACE_UNMATCHED] = {"unmatched", "left out by --match", "check the field's value"},
    [TRACE_OTHER_EVENT] = {"other_event", "a hedge, or an event other than an attempt",
                           "record attempts, or name their fields with --field"},
    [TRACE_INJECTED] = {"injected", "a fault that was injected", "record with no injected faults"},
    [TRACE_NOT_SENT] = {"not_sent", "not answered by the dependency (served locally, or upgraded)",
                        "if nginx is itself the dependency, add --field duration=request_time"},
    [TRACE_UNKNOWN] = {"not_json", "not a JSON object, nor a line of a known log format",
                       "for nginx, give the --log-format that wrote it; for HAProxy, use \"option "
                       "httplog\"; JSON needs one object on each line"},
    [TRACE_CUT_SHORT] = {"cut_short", "cut short by the end of the file", "record for longer"},
    [TRACE_TOO_LONG] = {"too_long", "over 1 MiB long", "a trace has one request on each line"},
    [TRACE_UNTIMED] = {"untimed", "in the common or combined log format, which has no durations",
                       NULL},
    [TRACE_NO_DURATION] = {"no_duration", "no duration between 0 and 1 hour",
                           "give --format, or name the field like --field duration=took:ms"},
    [TRACE_NO_UNIT] = {"no_unit", "the unit of the duration is not known",
                       "add it like --field duration=took:ms"},
    [TRACE_NO_TIME] = {"no_time", "no time in Unix seconds or ISO 8601",
                       "name the field with --field time=NAME or --field end=NAME"},
    [TRACE_NO_STATUS] = {"no_status", "no HTTP status or verdict",
                         "name the field with --field status=NAME"},
};

/* The files. */

/* NULL after the last. */
static const char *path_at(const trace_options *options, const cli_arguments *arguments, size_t i)
{
    if (i < options->path_count)
        return options->paths[i];
    i -= options->path_count;
    return i < arguments->operand_count ? arguments->operands[i] : NULL;
}

static bool is_piped(const char *path)
{
    return strcmp(path, "-") == 0;
}

static const char *name_of(const char *path)
{
    return is_piped(path) ? "standard input" : path;
}

/* The same for every path to one file; "" if there is none. */
static short_text identity(const char *path)
{
    struct stat status;
    if ((is_piped(path) ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return (short_text){""};
    return text_of("%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

bool trace_is_spared(const trace_options *options, const cli_arguments *arguments,
                     const char *output)
{
    short_text written = output && !is_piped(output) ? identity(output) : (short_text){""};
    const char *path;
    for (size_t i = 0; *written.text && (path = path_at(options, arguments, i)); i++)
        if (strcmp(identity(path).text, written.text) == 0)
            return cli_complain("%s is the trace itself (write to another file)", output);
    return true;
}

/* Before any is read, as that may take long. Patterns that overlap would double the traffic. */
static bool check_paths(const trace_options *options, const cli_arguments *arguments)
{
    json_t *seen = cli_must(json_object());
    bool sound = true;
    const char *path;
    for (size_t i = 0; sound && (path = path_at(options, arguments, i)); i++) {
        short_text file = identity(path);
        if (!*file.text)
            sound = cli_complain("cannot read %s: %s", name_of(path), strerror(errno));
        else if (json_object_get(seen, file.text))
            sound = cli_complain("%s is given twice (give each file once)", name_of(path));
        json_object_set_new(seen, file.text, json_true());
    }
    json_decref(seen);
    return sound;
}

static bool read_file(trace_log *log, const char *path, trace_file *file)
{
    int descriptor = is_piped(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    *file = descriptor < 0 ? (trace_file){name_of(path), FILE_FAILED, .error = errno}
                           : trace_read(log, descriptor, name_of(path));
    short_text amount = text_of("%s line%s (%s bytes unpacked)", text_count(file->lines).text,
                                file->lines == 1 ? "" : "s", text_count(file->bytes).text);
    if (file->end == FILE_FAILED)
        return cli_complain("cannot read %s: %s", file->name, strerror(file->error));
    if (file->end == FILE_DAMAGED)
        return cli_complain("%s: its gzip data proved to be damaged after %s, which may be wrong "
                            "too (fetch it again, or leave it out)",
                            file->name, amount.text);
    if (file->end == FILE_CUT)
        cli_complain("warning: %s: its gzip data is cut short; read %s", file->name, amount.text);
    return true;
}

/* A log and its compressed or older copy would double the traffic too. */
static bool is_original(json_t *openings, const trace_file *file)
{
    short_text key = text_of("%" PRIu64, file->opening);
    const char *other = json_string_value(json_object_get(openings, key.text));
    if (other && file->used)
        return cli_complain("%s begins with the same requests as %s (give only one of them)",
                            file->name, other);
    json_object_set_new(openings, key.text, json_string_nocheck(file->name));
    return true;
}

/* Reporting. */

/* `source` is the file's name, or says how many there were. */
static void report_skips(const trace_tally *tally, const char *source, bool several)
{
    for (trace_skip skip = TRACE_UNMATCHED; skip < TRACE_SKIP_COUNT; skip++) {
        uint64_t count = tally->skipped[skip].count;
        if (count)
            cli_complain("%s: skipped %s line%s %" PRIu64 "%s%s): %s", source,
                         text_count(count).text, count == 1 ? " (line" : "s (the first is line",
                         tally->skipped[skip].first, several ? " of " : "",
                         several ? tally->skipped[skip].file : "", skips[skip].why);
    }
}

/* The lines that --match left out are not the trouble, unless they are all there is. */
static trace_skip main_trouble(const trace_tally *tally)
{
    trace_skip main = TRACE_USED;
    for (trace_skip skip = TRACE_OTHER_EVENT; skip < TRACE_SKIP_COUNT; skip++)
        if (tally->skipped[skip].count > tally->skipped[main].count)
            main = skip;
    bool unread = main == TRACE_USED || (main >= TRACE_UNKNOWN && main <= TRACE_UNTIMED);
    if (unread && tally->skipped[TRACE_UNMATCHED].count)
        return TRACE_UNMATCHED;
    /* A container's log has nginx's notices too, and there may be more of them. */
    return unread && tally->skipped[TRACE_UNTIMED].count ? TRACE_UNTIMED : main;
}

/* Those of a nested object have dots, as --match takes them. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the JSON parser goes */
static void list_fields(FILE *out, json_t *object, const char *prefix, size_t *count)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        short_text name = text_of("%s%s", prefix, key);
        if (json_is_object(value))
            list_fields(out, value, text_of("%s.", name.text).text, count);
        else if (++*count <= MOST_FIELDS_SHOWN)
            fprintf(out, "%s%s", *count > 1 ? ", " : "", text_tame(name.text).text);
    }
}

static bool check_matches(const trace_log *log, const char *source)
{
    for (size_t i = 0; i < log->options->match_count; i++) {
        const char *name = log->options->matches[i].name;
        if (trace_field(log->fields, name))
            continue;
        char *names = NULL;
        size_t size;
        size_t count = 0;
        FILE *out = cli_must(open_memstream(&names, &size));
        list_fields(out, log->fields, "", &count);
        fclose(out);
        cli_complain("%s: no line has the field \"%s\" that --match names (the fields are %s%s)",
                     source, name, (char *)cli_must(names),
                     count > MOST_FIELDS_SHOWN ? ", ..." : "");
        free(names);
        return false;
    }
    return true;
}

static bool explain_emptiness(const trace_log *log, const char *source)
{
    trace_skip main = main_trouble(&log->tally);
    if (main == TRACE_UNMATCHED && !check_matches(log, source))
        return false;
    if (main == TRACE_USED)
        return cli_complain("%s: it is empty", source);
    if (main == TRACE_UNTIMED)
        return cli_complain("%s: this log does not say how long requests took.\n%s", source,
                            TRACE_NGINX_ADVICE);
    return cli_complain("%s: no line can be used (%s)", source, skips[main].cure);
}

bool trace_log_load(trace_log *log, const trace_options *options, const cli_arguments *arguments)
{
    *log = (trace_log){.options = options};
    if (!trace_log_formats_load(&log->log_formats, options) || !check_paths(options, arguments))
        return false;
    size_t count = options->path_count + arguments->operand_count;
    trace_file file = {0};
    json_t *openings = cli_must(json_object());
    bool sound = true;
    for (size_t i = 0; sound && i < count; i++) {
        sound =
            read_file(log, path_at(options, arguments, i), &file) && is_original(openings, &file);
        if (sound && file.misfit && !file.used) {
            cli_complain("%s: no line can be used: %s", file.name, file.misfit);
            sound = count > 1;
        }
    }
    json_decref(openings);
    if (!sound)
        return false;
    short_text files = text_of("%s files", text_count(count).text);
    const char *source = count > 1 ? files.text : file.name;
    report_skips(&log->tally, source, count > 1);
    log->named = trace_upstreams_name(&log->upstreams);
    return log->upstreams.count || explain_emptiness(log, source);
}

/* Choosing. */

static trace *take(trace_log *log, size_t first, size_t count)
{
    trace *recording = trace_upstreams_take(&log->upstreams.all[first], count);
    recording->tally = log->tally;
    return recording;
}

trace *trace_log_take(trace_log *log, size_t index)
{
    return take(log, index, 1);
}

static short_text busiest_names(const trace_log *log)
{
    short_text names = {""};
    for (size_t i = 0; i < log->named && i < MOST_NAMES_SHOWN; i++)
        names = text_of("%s%s%.50s", names.text, i ? ", " : "", log->upstreams.all[i].name);
    return text_tame(
        text_of("%s%s", names.text, log->named > MOST_NAMES_SHOWN ? ", ..." : "").text);
}

trace *trace_log_choose(trace_log *log, const char *dep)
{
    const trace_upstream *all = log->upstreams.all;
    if (log->named <= 1)
        return take(log, 0, log->upstreams.count);
    for (size_t i = 0; dep && i < log->named; i++)
        if (strcmp(dep, all[i].name) == 0 || strcmp(dep, all[i].label) == 0)
            return take(log, i, 1);
    /* A proxy's upstreams may be parts of one dependency, but Ballast's own names never are. */
    if (all[0].is_dependency) {
        cli_complain("the trace holds %s dependencies: %s (pick one with --dep NAME or --match "
                     "dependency=NAME)",
                     text_count(log->named).text, busiest_names(log).text);
        return NULL;
    }
    cli_complain("warning: taking %s upstreams as one: %s (pick one with --dep NAME or --match)",
                 text_count(log->named).text, busiest_names(log).text);
    return take(log, 0, log->upstreams.count);
}

trace *trace_load(const trace_options *options, const cli_arguments *arguments)
{
    trace_log log;
    bool loaded = trace_log_load(&log, options, arguments);
    trace *recording = loaded ? trace_log_choose(&log, arguments->dep) : NULL;
    trace_log_clear(&log);
    return recording;
}

json_t *trace_json(const trace *recording)
{
    const trace_facts *facts = &recording->facts;
    json_t *skipped = json_object();
    for (trace_skip skip = TRACE_UNMATCHED; skip < TRACE_SKIP_COUNT; skip++)
        if (recording->tally.skipped[skip].count)
            json_object_set_new(skipped, skips[skip].key,
                                json_integer((json_int_t)recording->tally.skipped[skip].count));
    json_t *object = json_pack(
        "{ss sI sI sI sI sI sI so so so so}", "format", recording->format, "attempts",
        (json_int_t)recording->count, "calls", (json_int_t)facts->calls, "answers",
        (json_int_t)facts->answers.count, "failures", (json_int_t)facts->failures, "timed_out",
        (json_int_t)facts->timeouts.count, "abandoned", (json_int_t)facts->abandoned, "span_ms",
        cli_json_ms(facts->span), "p50_ms", cli_json_ms(histogram_quantile(&facts->answers, 0.5)),
        "p99_ms", cli_json_ms(histogram_quantile(&facts->answers, 0.99)), "skipped", skipped);
    if (recording->tally.cut_files)
        json_object_set_new(object, "cut_files",
                            json_integer((json_int_t)recording->tally.cut_files));
    return object;
}
