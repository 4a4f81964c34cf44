#include "trace/layout.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "core/base/arith.h"

#define DIGITS "0123456789"

enum {
    MOST_FIELDS = 200,
    /* What the search for a fit may spend, in bytes looked at. */
    EFFORT_PER_BYTE = 64,
    LEAST_EFFORT = 4096,
};

/* The shapes. Each says how much of `text` a field could take, or NO_FIT. */

#define NO_FIT SIZE_MAX

typedef size_t shape(const char *text);

static size_t any_text(const char *text)
{
    return strlen(text);
}

static size_t escaped_text(const char *text)
{
    size_t length = strcspn(text, "\"\\");
    while (text[length] == '\\') {
        length += text[length + 1] ? 2 : 1;
        length += strcspn(text + length, "\"\\");
    }
    return length;
}

static size_t word(const char *text)
{
    return strcspn(text, " \t");
}

static size_t number(const char *text)
{
    return strspn(text, DIGITS ".+-");
}

/* The point tells a list of times from a list of statuses that follows it. */
static size_t seconds(const char *text)
{
    size_t whole = strspn(text, DIGITS);
    return text[whole] == '.' ? whole + 1 + strspn(text + whole + 1, DIGITS) : *text == '-';
}

/* nginx leaves the end blank if a redirect led to no upstream. */
static size_t list_of(shape *item, const char *text)
{
    size_t length = item(text);
    for (;;) {
        if (length && text[length - 1] == ',' && text[length] == ' ') /* a word took the comma */
            length--;
        if (strncmp(text + length, " : ", 3) == 0)
            length += 3;
        else if (strncmp(text + length, ", ", 2) == 0 && item(text + length + 2))
            length += 2;
        else
            return length;
        length += item(text + length);
    }
}

static size_t words(const char *text)
{
    return list_of(word, text);
}

static size_t numbers(const char *text)
{
    return list_of(number, text);
}

static size_t times(const char *text)
{
    return list_of(seconds, text);
}

/* In `model`, 9 stands for a digit, a for a letter and _ for anything. */
static bool looks_like(const char *text, const char *model)
{
    for (; *model; model++, text++) {
        int c = (unsigned char)*text;
        if (!c || !(*model == '9'   ? isdigit(c)
                    : *model == 'a' ? isalpha(c)
                                    : *model == '_' || c == *model))
            return false;
    }
    return true;
}

/* ISO 8601, or the common log format with or without its zone. */
static size_t date(const char *text)
{
    if (looks_like(text, "99/aaa/9999:99:99:99 _9999"))
        return strlen("99/aaa/9999:99:99:99 _9999");
    bool dated = looks_like(text, "9999-99-99T99:99") || looks_like(text, "99/aaa/9999:99:99");
    return dated ? word(text) : NO_FIT;
}

static size_t syslog_date(const char *text)
{
    static const char model[] = "aaa _9 99:99:99";
    return looks_like(text, model) ? strlen(model) + number(text + strlen(model)) : NO_FIT;
}

/* Each has its own name, and then those of the variables of nginx that have that shape. */
static const struct {
    shape *extent;
    const char *names;
} shapes[] = {
    {word, " word remote_addr host server_name proxy_host proxy_upstream_name "
           "proxy_alternative_upstream_name request_method request_id scheme "},
    {number, " number status msec request_time request_length bytes_sent body_bytes_sent "},
    {words, " words upstream_addr "},
    {numbers, " numbers upstream_status upstream_response_length upstream_bytes_received "
              "upstream_bytes_sent "},
    {times, " times upstream_response_time upstream_connect_time upstream_header_time "},
    {date, " date time_local time_iso8601 "},
    {syslog_date, " syslog_date "},
};

/* The layout. */

typedef struct field {
    char *name;
    shape *extent;
    bool is_text; /* so it takes as little as it can; the others take as much */
    char *then;   /* the literal text that follows it */
    size_t then_length;
    json_t *value; /* NULL if it has no name */
    const char *start;
    size_t length;
} field;

struct trace_layout {
    char *opening;
    size_t count;
    field fields[MOST_FIELDS];
    json_t *values;
    size_t effort; /* that is left for this line */
};

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

/* The length of the $name or ${name} that `text` begins with, or 0. */
static size_t variable_length(const char *text)
{
    if (*text != '$')
        return 0;
    const char *close = text[1] == '{' ? strchr(text, '}') : NULL;
    size_t length = close ? (size_t)(close - text) : name_length(text + 1);
    return length ? length + 1 : 0;
}

static char *take_literal(const char **at)
{
    const char *start = *at;
    while (**at && !variable_length(*at))
        ++*at;
    return cli_must(strndup(start, (size_t)(*at - start)));
}

static shape *shape_named(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (const char *at = shapes[i].names + 1; *at; at += word(at) + 1)
            if (word(at) == length && strncmp(at, name, length) == 0)
                return shapes[i].extent;
    return NULL;
}

static field take_field(const char **at, bool escaped)
{
    const char *name = *at + ((*at)[1] == '{' ? 2 : 1);
    size_t length = name_length(name);
    const char *kind = name[-1] == '{' && name[length] == ':' ? name + length + 1 : name;
    shape *extent = shape_named(kind, name_length(kind));
    /* Nothing tells where $host ends in $host$uri, so they are one field with no name. */
    for (*at += variable_length(*at); variable_length(*at); *at += variable_length(*at)) {
        length = 0;
        extent = NULL;
    }
    shape *text = escaped ? escaped_text : any_text;
    field taken = {cli_must(strndup(name, length)), extent ? extent : text, .is_text = !extent};
    taken.then = take_literal(at);
    taken.then_length = strlen(taken.then);
    return taken;
}

trace_layout *trace_layout_new(const char *pattern, bool escaped)
{
    trace_layout *layout = cli_must(calloc(1, sizeof *layout));
    layout->values = cli_must(json_object());
    layout->opening = take_literal(&pattern);
    while (*pattern && layout->count < MOST_FIELDS) {
        field *next = &layout->fields[layout->count++];
        *next = take_field(&pattern, escaped);
        if (*next->name && !trace_layout_has(layout, next->name)) {
            next->value = cli_must(json_string(""));
            json_object_set(layout->values, next->name, next->value);
        }
    }
    if (!*pattern)
        return layout;
    trace_layout_free(layout);
    return NULL;
}

void trace_layout_free(trace_layout *layout)
{
    if (!layout)
        return;
    for (size_t i = 0; i < layout->count; i++) {
        free(layout->fields[i].name);
        free(layout->fields[i].then);
        json_decref(layout->fields[i].value);
    }
    json_decref(layout->values);
    free(layout->opening);
    free(layout);
}

bool trace_layout_has(const trace_layout *layout, const char *name)
{
    return json_object_get(layout->values, name) != NULL;
}

/* Fitting. */

static bool spend(trace_layout *layout, size_t effort)
{
    layout->effort -= effort < layout->effort ? effort : layout->effort;
    return layout->effort > 0;
}

/* A field may hold the text that follows it, so a choice of its end may have to be taken back. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_FIELDS */
static bool fit_from(trace_layout *layout, size_t index, const char *text)
{
    if (index == layout->count) {
        size_t blanks = strspn(text, " \t");
        return spend(layout, blanks) && text[blanks] == '\0';
    }
    field *next = &layout->fields[index];
    size_t most = next->extent(text);
    if (most == NO_FIT || !spend(layout, most))
        return false;
    bool sparing = next->is_text && next->then_length;
    for (size_t tried = 0; tried <= most && layout->effort; tried++) {
        next->start = text;
        next->length = sparing ? tried : most - tried;
        const char *end = text + next->length;
        if (next->then_length && *end != *next->then)
            continue;
        if (spend(layout, next->then_length + 1) &&
            strncmp(end, next->then, next->then_length) == 0 &&
            fit_from(layout, index + 1, end + next->then_length))
            return true;
    }
    return false;
}

bool trace_layout_fits(trace_layout *layout, const char *line)
{
    size_t opening = strlen(layout->opening);
    if (strncmp(line, layout->opening, opening) != 0)
        return false;
    layout->effort = LEAST_EFFORT + EFFORT_PER_BYTE * strlen(line);
    return fit_from(layout, 0, line + opening);
}

const char *trace_layout_rest(const trace_layout *layout)
{
    return layout->fields[layout->count - 1].start;
}

json_t *trace_layout_fields(trace_layout *layout)
{
    for (const field *next = layout->fields; next < layout->fields + layout->count; next++)
        if (next->value && json_string_setn_nocheck(next->value, next->start, next->length) != 0)
            cli_must(NULL);
    return layout->values;
}
