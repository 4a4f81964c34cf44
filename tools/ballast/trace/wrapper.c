#include "trace/wrapper.h"

#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "core/base/arith.h"
#include "trace/layout.h"
#include "trace/value.h"

enum {
    DOCKER_PIECE = 16 * 1024
};

typedef enum prefix_kind {
    PREFIX_PLAIN,
    PREFIX_DATE,
    PREFIX_AFTER_DATE, /* too common a shape to look for anywhere else */
    PREFIX_CRI,
} prefix_kind;

#define RFC_5424 "<${:number}>1 ${:word} ${:word} ${:word} ${:word} ${:word} "

/* The first that fits is taken off, and then the rest of the line is looked at again. */
static const struct {
    const char *pattern;
    prefix_kind kind;
} prefixes[] = {
    {"[pod/${:word}] ${}", PREFIX_PLAIN}, /* kubectl logs --prefix */
    {"${:date} std${stream:word} ${tag:word} ${}", PREFIX_CRI},
    {RFC_5424 "- ${}", PREFIX_PLAIN},
    {RFC_5424 "[${}] ${}", PREFIX_PLAIN},
    {"<${:number}>${}", PREFIX_PLAIN},
    {"${:syslog_date} ${}", PREFIX_DATE},
    {"${:date} ${}", PREFIX_DATE}, /* rsyslog's files, and --timestamps */
    {"${:word}: ${}", PREFIX_AFTER_DATE},
    {"${:word} ${:word}: ${}", PREFIX_AFTER_DATE},
};

/* A container's runtime cuts long lines into pieces, and mixes those of its two streams. */
typedef struct pieces {
    size_t length;
    bool waiting, too_long;
    char text[TRACE_LONGEST_LINE + 1];
} pieces;

struct trace_unwrapper {
    const char *own_field;
    trace_layout *layouts[COUNT_OF(prefixes)];
    pieces streams[2];
};

trace_unwrapper *trace_unwrapper_new(const char *own_field)
{
    trace_unwrapper *unwrapper = cli_must(calloc(1, sizeof *unwrapper));
    unwrapper->own_field = own_field;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        unwrapper->layouts[i] = trace_layout_new(prefixes[i].pattern, false);
    return unwrapper;
}

void trace_unwrapper_free(trace_unwrapper *unwrapper)
{
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        trace_layout_free(unwrapper->layouts[i]);
    free(unwrapper);
}

bool trace_unwrapper_is_waiting(const trace_unwrapper *unwrapper)
{
    return unwrapper->streams[0].waiting || unwrapper->streams[1].waiting;
}

static void add_layer(trace_layers *layers, char *start)
{
    start += strncmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    layers->starts[layers->count++] = start + strspn(start, " \t");
}

static trace_layers join(pieces *line, const char *piece, size_t length, bool goes_on)
{
    if (!line->waiting) {
        line->length = 0;
        line->too_long = false;
    }
    line->waiting = goes_on;
    line->too_long |= length > TRACE_LONGEST_LINE - line->length;
    if (!line->too_long) {
        memcpy(line->text + line->length, piece, length);
        line->length += length;
    }
    if (goes_on)
        return (trace_layers){0};
    while (line->length && strchr("\r\n", line->text[line->length - 1]))
        line->length--;
    line->text[line->length] = '\0';
    trace_layers layers = {.end = line->text + line->length, .too_long = line->too_long};
    if (!line->too_long)
        add_layer(&layers, line->text);
    return layers;
}

/* An object with more fields is a record in its own right, which a collector has filled in. */
static json_t *docker_message(json_t *object)
{
    size_t size = json_object_get(object, "attrs") ? 4 : 3;
    bool is_docker = json_object_size(object) == size && json_object_get(object, "stream");
    return is_docker ? json_object_get(object, "log") : NULL;
}

/* Docker's json-file, and journalctl -o json. */
static bool open_object(trace_unwrapper *unwrapper, trace_layers *layers, char *text)
{
    bool journal = strstr(text, "\"__CURSOR\"") != NULL;
    if (!journal && !(strstr(text, "\"log\"") && strstr(text, "\"stream\"")))
        return false;
    json_t *object = trace_parse(text, (size_t)(layers->end - text));
    json_t *message = journal ? json_object_get(object, "MESSAGE") : docker_message(object);
    bool opens = json_is_string(message) && !trace_field(object, unwrapper->own_field);
    if (opens) {
        const char *piece = json_string_value(message);
        size_t length = json_string_length(message);
        bool goes_on =
            journal ? trace_equals(json_object_get(object, "CONTAINER_PARTIAL_MESSAGE"), "true")
                    : length >= DOCKER_PIECE && piece[length - 1] != '\n';
        bool is_stderr = trace_equals(json_object_get(object, "stream"), "stderr");
        *layers = join(&unwrapper->streams[is_stderr], piece, length, goes_on);
    }
    json_decref(object);
    return opens;
}

static trace_layers open_cri(trace_unwrapper *unwrapper, trace_layout *layout, const char *end)
{
    json_t *fields = trace_layout_fields(layout);
    const char *piece = trace_layout_rest(layout);
    return join(&unwrapper->streams[trace_equals(json_object_get(fields, "stream"), "err")], piece,
                (size_t)(end - piece), *json_string_value(json_object_get(fields, "tag")) == 'P');
}

static size_t find_prefix(trace_unwrapper *unwrapper, const char *text, bool dated, bool opened)
{
    size_t i = 0;
    for (; i < COUNT_OF(prefixes); i++) {
        prefix_kind kind = prefixes[i].kind;
        bool allowed = kind == PREFIX_AFTER_DATE ? dated : kind != PREFIX_CRI || !opened;
        if (allowed && trace_layout_fits(unwrapper->layouts[i], text))
            break;
    }
    return i;
}

trace_layers trace_unwrap(trace_unwrapper *unwrapper, char *line, size_t length)
{
    trace_layers layers = {.end = line + length};
    add_layer(&layers, line);
    bool dated = false;
    bool opened = false; /* there is one container at most, as the line then lies in `streams` */
    while (layers.count > 0 && layers.count < TRACE_MOST_LAYERS) {
        char *text = layers.starts[layers.count - 1];
        if (*text == '{') {
            if (opened || !open_object(unwrapper, &layers, text))
                break;
            opened = true;
            continue;
        }
        size_t found = find_prefix(unwrapper, text, dated, opened);
        if (found == COUNT_OF(prefixes))
            break;
        trace_layout *layout = unwrapper->layouts[found];
        dated = prefixes[found].kind == PREFIX_DATE;
        opened |= prefixes[found].kind == PREFIX_CRI;
        if (prefixes[found].kind == PREFIX_CRI)
            layers = open_cri(unwrapper, layout, layers.end);
        else
            add_layer(&layers, text + (trace_layout_rest(layout) - text));
    }
    return layers;
}
