#include "trace/value.h"

#include <ballast/clock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/base/arith.h"
#include "core/base/units.h"

#define LAST_SECOND 4.2e9 /* in 2103 */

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

json_t *trace_parse(char *text, size_t length)
{
    const size_t flags = JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
    json_t *value = json_loadb(text, length, flags, NULL);
    if (value)
        return value;
    mend(text, length);
    length -= text[length - 1] == ','; /* cut out of an array */
    return json_loadb(text, length, flags, NULL);
}

json_t *trace_field(json_t *line, const char *name)
{
    json_t *value;
    const char *dot;
    while (!(value = json_object_get(line, name)) && (dot = strchr(name, '.'))) {
        line = json_object_getn(line, name, (size_t)(dot - name));
        name = dot + 1;
    }
    return value;
}

bool trace_is_blank(const json_t *value)
{
    const char *text = json_string_value(value);
    return text ? text[strspn(text, " -")] == '\0' : !value || json_is_null(value);
}

/* Moves `*at` past a number and the blanks around it. strtod alone would take "inf" and "0x1". */
static bool take_number(const char **at, double *number)
{
    const char *start = *at + strspn(*at, " \t");
    char *end;
    *number = strtod(start, &end);
    *at = end + strspn(end, " \t");
    return end > start && strspn(start, "0123456789.eE+-") >= (size_t)(end - start) &&
           isfinite(*number) && *number >= 0;
}

static bool number_from(const char *text, double *number)
{
    return take_number(&text, number) && *text == '\0';
}

static bool scalar_equals(const json_t *value, const char *text)
{
    double number;
    if (json_is_number(value))
        return number_from(text, &number) && number == json_number_value(value);
    if (json_is_boolean(value))
        return strcmp(text, json_is_true(value) ? "true" : "false") == 0;
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

bool trace_equals(const json_t *value, const char *text)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (scalar_equals(json_array_get(value, i), text))
            return true;
    return scalar_equals(value, text);
}

static bool take_item(const char **at, double *number)
{
    const char *start = *at + strspn(*at, " ");
    if (*start != '-')
        return take_number(at, number);
    *number = NAN;
    *at = start + 1 + strspn(start + 1, " ");
    return true;
}

bool trace_numbers(const json_t *value, trace_list *list)
{
    list->count = 1;
    list->redirects = 0;
    list->items[0] = json_is_number(value) ? json_number_value(value) : NAN;
    const char *at = json_string_value(value);
    if (!at || trace_is_blank(value))
        return trace_is_blank(value) || list->items[0] >= 0;

    for (list->count = 0; list->count < TRACE_LONGEST_LIST; at++) {
        if (!take_item(&at, &list->items[list->count++]))
            return false;
        /* With no space after it, a comma could be a decimal mark. */
        if ((*at != ',' && *at != ':') || at[1] != ' ')
            return *at == '\0';
        if (*at == ':' && at[2] == '\0') /* a redirect that led to no upstream */
            return true;
        list->redirects |= (uint32_t)((uint64_t)(*at == ':') << list->count);
    }
    return false;
}

double trace_number_in(json_t *line, const char *name)
{
    trace_list list;
    return trace_numbers(json_object_get(line, name), &list) ? list.items[0] : NAN;
}

const char *trace_text_in(json_t *line, const char *name)
{
    json_t *value = json_object_get(line, name);
    return json_is_string(value) && !trace_is_blank(value) ? json_string_value(value) : NULL;
}

/* Counting years from March puts the leap day last. */
static double days_since_1970(const struct tm *date)
{
    int year = date->tm_year + 1900 - (date->tm_mon < 2);
    int month = (date->tm_mon + 10) % 12;
    int days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    return days + date->tm_mday - 719469;
}

/* Seconds east of UTC. With no zone it is UTC: only the gaps between times matter. */
static bool zone_from(const char *text, double *offset)
{
    *offset = 0;
    text += strspn(text, " ");
    if (*text != '+' && *text != '-')
        return *text == '\0' || ballast_is_word(text, "z") || ballast_is_word(text, "utc") ||
               ballast_is_word(text, "gmt");
    static const char *const layouts[] = {"%H:%M", "%H%M", "%H"};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        struct tm zone = {0};
        const char *rest = strptime(text + 1, layouts[i], &zone);
        *offset = (*text == '-' ? -60 : 60) * (zone.tm_hour * 60 + zone.tm_min);
        if (rest && *rest == '\0')
            return true;
    }
    return false;
}

static bool date_from(const char *text, double *seconds)
{
    static const char *const layouts[] = {
        "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S",     "%Y/%m/%d %H:%M:%S",
        "%d/%b/%Y:%H:%M:%S", "%a, %d %b %Y %H:%M:%S",
    };
    struct tm date = {0};
    const char *rest = NULL;
    for (size_t i = 0; i < COUNT_OF(layouts) && !rest; i++)
        rest = strptime(text, layouts[i], &date);
    double fraction = 0;
    double offset;
    if (!rest || (*rest == '.' && !take_number(&rest, &fraction)) || !zone_from(rest, &offset))
        return false;
    int clock = (date.tm_hour * 60 + date.tm_min) * 60 + date.tm_sec;
    *seconds = days_since_1970(&date) * 86400 + clock - offset + fraction;
    return true;
}

bool trace_instant(const json_t *value, double unit, ballast_time *instant)
{
    const char *text = json_string_value(value);
    double seconds = json_number_value(value);
    if (json_is_number(value) || (text && number_from(text, &seconds))) {
        seconds = unit > 0 ? seconds / (1e9 / unit) : seconds;
        for (int finer = 0; unit == 0 && finer < 3 && seconds > 1e11; finer++)
            seconds /= 1000;
    } else if (!text || !date_from(text, &seconds)) {
        return false;
    }
    if (seconds < 0 || seconds > LAST_SECOND)
        return false;
    *instant = time_from_double(seconds * 1e6) * BALLAST_MICROSECOND;
    return true;
}

double trace_unit(const char *name)
{
    char one[32];
    ballast_time unit;
    snprintf(one, sizeof one, "1 %s", name);
    return *name && ballast_duration_parse("unit", one, &unit, NULL) ? (double)unit : 0;
}
