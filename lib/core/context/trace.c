#include "core/context/trace.h"

#include <string.h>

#define LOWER_HEX "0123456789abcdef"

enum {
    TRACE_ID_AT = 3,
    PARENT_ID_AT = 36,
    FLAGS_AT = 53,

    MOST_MEMBERS = 32,
    LONGEST_KEY = 256,
    LONGEST_VALUE = 256,
    LONG_MEMBER = 128 /* one that is longer is the first to be left out */
};

/* traceparent. */

static bool is_id(const char *text, size_t length)
{
    return strspn(text, LOWER_HEX) == length && text[length] == '-' && strspn(text, "0") < length;
}

static bool has_known_fields(const char *parent)
{
    return strspn(parent, LOWER_HEX) == 2 && parent[2] == '-' && strncmp(parent, "ff", 2) != 0 &&
           is_id(parent + TRACE_ID_AT, 32) && is_id(parent + PARENT_ID_AT, 16) &&
           strspn(parent + FLAGS_AT, LOWER_HEX) == 2;
}

/* Of a later version's flags, only the lowest, "sampled", is sure to mean the same. */
static void downgrade(char *parent)
{
    parent[0] = parent[1] = parent[FLAGS_AT] = '0';
    parent[FLAGS_AT + 1] = strchr("13579bdf", parent[FLAGS_AT + 1]) ? '1' : '0';
}

void ballast_trace_read_parent(trace_headers *trace, header_text value)
{
    bool is_second = trace->has_met_parent; /* then neither can be believed */
    trace->has_met_parent = true;
    trace->parent[0] = '\0';
    if (is_second || value.size < TRACEPARENT_LENGTH)
        return;

    char parent[sizeof trace->parent] = "";
    memcpy(parent, value.bytes, TRACEPARENT_LENGTH);
    bool is_later = strncmp(parent, "00", 2) != 0;
    bool ends_well =
        value.size == TRACEPARENT_LENGTH || (is_later && value.bytes[TRACEPARENT_LENGTH] == '-');
    if (!ends_well || !has_known_fields(parent))
        return;
    if (is_later)
        downgrade(parent);
    memcpy(trace->parent, parent, sizeof parent);
}

/* tracestate. */

static bool fits_in_key(char letter, bool is_first)
{
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ||
           (!is_first && letter && strchr("_-*/@", letter));
}

/* The length of its key, or 0 if it is not a valid "key=value". */
static size_t check_member(header_text member)
{
    size_t key = 0;
    while (key < member.size && fits_in_key(member.bytes[key], key == 0))
        key++;
    if (key > LONGEST_KEY || key + 1 >= member.size || member.bytes[key] != '=' ||
        member.size - key - 1 > LONGEST_VALUE)
        return 0;
    for (size_t i = key + 1; i < member.size; i++)
        if (member.bytes[i] < ' ' || member.bytes[i] > '~' || member.bytes[i] == '=')
            return 0;
    return key;
}

static char *next_member(char *member)
{
    member += strcspn(member, ",");
    return member + (*member == ',');
}

static bool has_key(trace_headers *trace, const char *key, size_t length)
{
    for (char *member = trace->state; *member; member = next_member(member))
        if (strncmp(member, key, length + 1) == 0) /* with its "=" */
            return true;
    return false;
}

static bool drop_last_long_member(trace_headers *trace)
{
    char *last = NULL;
    for (char *member = trace->state; *member; member = next_member(member))
        last = strcspn(member, ",") > LONG_MEMBER ? member : last;
    if (!last)
        return false;
    const char *rest = next_member(last);
    if (!*rest && last > trace->state)
        last--; /* to the comma before it */
    memmove(last, rest, strlen(rest) + 1);
    return true;
}

static bool has_room(const trace_headers *trace, header_text member)
{
    return strlen(trace->state) + (trace->state[0] != '\0') + member.size <= LONGEST_TRACESTATE;
}

/* A list that is too long loses whole members: first the long ones, and then those at its end. */
static void keep_member(trace_headers *trace, header_text member)
{
    while (!has_room(trace, member)) {
        if (member.size > LONG_MEMBER)
            return;
        trace->state_is_full = !drop_last_long_member(trace);
        if (trace->state_is_full)
            return;
    }
    char *end = trace->state + strlen(trace->state);
    if (end > trace->state)
        *end++ = ',';
    memcpy(end, member.bytes, member.size);
    end[member.size] = '\0';
}

static void read_member(trace_headers *trace, header_text member)
{
    size_t key = check_member(member);
    trace->state_is_invalid = key == 0 || ++trace->members > MOST_MEMBERS;
    if (trace->state_is_invalid)
        trace->state[0] = '\0';
    else if (!trace->state_is_full && !has_key(trace, member.bytes, key)) /* the first is newest */
        keep_member(trace, member);
}

void ballast_trace_read_state(trace_headers *trace, header_text value)
{
    for (size_t at = 0; at < value.size && !trace->state_is_invalid;) {
        const char *start = value.bytes + at;
        const char *comma = memchr(start, ',', value.size - at);
        size_t length = comma ? (size_t)(comma - start) : value.size - at;
        header_text member = text_trimmed((header_text){start, length});
        if (member.size > 0)
            read_member(trace, member);
        at += length + 1;
    }
}
