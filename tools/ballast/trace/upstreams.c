#include "trace/upstreams.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "core/base/name.h"
#include "trace/digest.h"
#include "trace/formats.h"

/* A label may be a header that any client can set, so there are bounds to what is kept. */
enum {
    MOST_UPSTREAMS = 100000,
    LONGEST_LABEL = 512,
    LONGEST_SLUG = 100,
};

/* Collecting. */

static trace_upstream *upstream_for(trace_upstreams *upstreams, trace_label label)
{
    if (!upstreams->places)
        upstreams->places = cli_must(json_object());
    const char *text = label.text ? label.text : "";
    size_t length = strnlen(text, LONGEST_LABEL);
    json_t *place = json_object_getn(upstreams->places, text, length);
    if (!place && upstreams->count >= MOST_UPSTREAMS) {
        length = 0;
        place = json_object_get(upstreams->places, "");
    }
    if (place)
        return &upstreams->all[json_integer_value(place)];

    if (upstreams->count == upstreams->capacity) {
        upstreams->capacity = 2 * upstreams->capacity + 1;
        upstreams->all =
            cli_must(realloc(upstreams->all, upstreams->capacity * sizeof *upstreams->all));
    }
    if (json_object_setn_new_nocheck(upstreams->places, text, length,
                                     json_integer((json_int_t)upstreams->count)) != 0)
        cli_must(NULL);
    trace_upstream *added = &upstreams->all[upstreams->count++];
    *added = (trace_upstream){.label = cli_must(strndup(text, length))};
    return added;
}

static void append(trace_upstream *upstream, const trace_attempt *attempts, size_t count)
{
    if (!upstream->attempts || upstream->count + count > upstream->capacity) {
        upstream->capacity = 2 * upstream->capacity + count;
        upstream->attempts =
            cli_must(realloc(upstream->attempts, upstream->capacity * sizeof *attempts));
    }
    memcpy(upstream->attempts + upstream->count, attempts, count * sizeof *attempts);
    upstream->count += count;
}

void trace_upstreams_add(trace_upstreams *upstreams, trace_label label,
                         const trace_attempt *attempts, size_t count, bool has_fractions)
{
    trace_upstream *upstream = upstream_for(upstreams, label);
    append(upstream, attempts, count);
    upstream->format = label.format;
    upstream->is_dependency |= label.is_dependency;
    upstreams->has_fractions |= has_fractions;
}

void trace_upstreams_end_file(trace_upstreams *upstreams)
{
    for (size_t i = 0; i < upstreams->count; i++)
        for (trace_upstream *next = &upstreams->all[i]; next->settled < next->count;)
            next->attempts[next->settled++].coarse = !upstreams->has_fractions;
    upstreams->has_fractions = false;
}

/* Naming. */

/* Letters, digits, and single marks between them. */
static short_text slug(const char *text, size_t length)
{
    short_text result = {""};
    size_t size = 0;
    char mark = '\0';
    for (size_t i = 0; i < length && size < LONGEST_SLUG; i++) {
        if (!isalnum((unsigned char)text[i])) {
            mark = (char)(strchr("._", text[i]) ? text[i] : '-');
            continue;
        }
        if (mark && size)
            result.text[size++] = mark;
        result.text[size++] = text[i];
        mark = '\0';
    }
    return size ? result : text_of("upstream");
}

/* Names that differ only in case or in marks would share their environment variables. */
static bool claim(json_t *taken, const char *name)
{
    short_text key = text_of("%s", name);
    for (unsigned char *at = (unsigned char *)key.text; *at; at++)
        *at = (unsigned char)(isalnum(*at) || *at >= 0x80 ? tolower(*at) : '_');
    return !json_object_get(taken, key.text) &&
           json_object_set_new_nocheck(taken, key.text, json_true()) == 0;
}

static short_text choose_name(json_t *taken, const trace_upstream *upstream, size_t rank)
{
    const char *label = upstream->label;
    size_t length = strlen(label);
    short_text whole = slug(label, length);
    if (trace_dialects[upstream->format].shorten)
        label = trace_dialects[upstream->format].shorten(label, &length);
    bool as_it_is = upstream->is_dependency && ballast_name_check(upstream->label, NULL);
    short_text brief = as_it_is ? text_tame(upstream->label) : slug(label, length);
    if (claim(taken, brief.text))
        return brief;
    short_text name = whole;
    while (!claim(taken, name.text))
        name = text_of("%s-%zu", whole.text, rank++);
    return name;
}

/* Ties are broken, so that the order of the files changes nothing. */
static int by_traffic(const void *left, const void *right)
{
    const trace_upstream *a = left;
    const trace_upstream *b = right;
    if (!*a->label || !*b->label)
        return !*a->label - !*b->label;
    return a->count == b->count ? strcmp(a->label, b->label) : a->count > b->count ? -1 : 1;
}

size_t trace_upstreams_name(trace_upstreams *upstreams)
{
    if (upstreams->count)
        qsort(upstreams->all, upstreams->count, sizeof *upstreams->all, by_traffic);
    json_t *taken = cli_must(json_object());
    claim(taken, "defaults"); /* `ballast check` would take it for a mistake */
    size_t named = 0;
    for (; named < upstreams->count && *upstreams->all[named].label; named++) {
        trace_upstream *next = &upstreams->all[named];
        next->name = cli_must(strdup(choose_name(taken, next, named + 1).text));
    }
    json_decref(taken);
    return named;
}

/* Handing over. */

trace *trace_upstreams_take(trace_upstream *first, size_t count)
{
    trace *recording = cli_must(calloc(1, sizeof *recording));
    for (trace_upstream *next = first + 1; next < first + count; next++) {
        append(first, next->attempts, next->count);
        free(next->attempts);
        next->attempts = NULL;
    }
    recording->attempts = first->attempts;
    recording->count = first->count;
    recording->format = trace_format_names[first->format];
    recording->dependency = first->is_dependency ? cli_must(strdup(first->label)) : NULL;
    first->attempts = NULL;
    trace_digest(recording);
    return recording;
}

void trace_free(trace *recording)
{
    if (!recording)
        return;
    free(recording->attempts);
    free(recording->dependency);
    free(recording);
}

void trace_upstreams_clear(trace_upstreams *upstreams)
{
    for (size_t i = 0; i < upstreams->count; i++) {
        free(upstreams->all[i].label);
        free(upstreams->all[i].name);
        free(upstreams->all[i].attempts);
    }
    free(upstreams->all);
    json_decref(upstreams->places);
    *upstreams = (trace_upstreams){0};
}
