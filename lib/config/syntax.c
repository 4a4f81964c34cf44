#include "config/syntax.h"

#include <stdlib.h>
#include <string.h>

#include "config/keys.h"

enum {
    ESCAPE_LENGTH = 6,
    PAIR_LENGTH = 2 * ESCAPE_LENGTH
};

/* The ten bits in an escape whose code starts at `first`, or -1 if it is anything else. */
static long surrogate(const char *escape, long first)
{
    char digits[5] = "";
    if (strncmp(escape, "\\u", 2) != 0)
        return -1;
    memcpy(digits, escape + 2, strnlen(escape + 2, 4));
    long bits = strtol(digits, NULL, 16) - first;
    return bits >= 0 && bits < 0x400 ? bits : -1;
}

void ballast_join_surrogates(char *text, size_t *size)
{
    const char *in = text + strspn(text, "\xef\xbb\xbf \t\r\n");
    if (*in != '{')
        return;
    char *out = text + (in - text);
    /* A comment or a single quote shows that it is not JSON after all. */
    for (bool quoted = false; *in && (quoted || !strchr("#'", *in));) {
        long high = quoted ? surrogate(in, 0xd800) : -1;
        long low = high < 0 ? -1 : surrogate(in + ESCAPE_LENGTH, 0xdc00);
        if (low >= 0) {
            out += snprintf(out, PAIR_LENGTH, "\\U%08lx", 0x10000 + (high << 10) + low);
            in += PAIR_LENGTH;
            continue;
        }
        if (*in == '\\' && in[1])
            *out++ = *in++;
        else if (*in == '"')
            quoted = !quoted;
        *out++ = *in++;
    }
    memmove(out, in, *size - (size_t)(in - text) + 1);
    *size -= (size_t)(in - out);
}

size_t ballast_count_tag_directives(const char *text, size_t size)
{
    static const char directive[] = "%TAG";
    size_t count = 0;
    size_t matched = 0;
    for (size_t i = 0; i < size; i++) {
        if (text[i] != '\0') /* every other byte, in UTF-16 */
            matched = text[i] == directive[matched] ? matched + 1 : text[i] == directive[0];
        if (!directive[matched]) {
            count++;
            matched = 0;
        }
    }
    return count;
}

/* The usual causes are invisible, or came with a paste. libyaml may notice only a little later. */
static const char *likely_cure(const char *text, size_t problem_line)
{
    const char *cure = "check the indentation, and put quotes around a value that starts with "
                       "punctuation or holds \": \"";
    for (size_t line = 0; *text && line <= problem_line; line++) {
        const char *end = text + strcspn(text, "\n");
        const char *start = text + strspn(text, " \t");
        bool near = line + 1 >= problem_line;
        const char *no_break = near ? strstr(text, NO_BREAK_SPACE) : NULL;
        if (no_break && no_break < end)
            cure = NO_BREAK_CURE;
        else if (near && strncmp(start, "```", 3) == 0)
            cure = "remove the lines of ```, which belong to Markdown";
        else if (line + 2 >= problem_line &&
                 (strncmp(start, "//", 2) == 0 || strncmp(start, "/*", 2) == 0))
            cure = "start a comment with #";
        else if (line == problem_line && text[strspn(text, " ")] == '\t')
            cure = "indent with spaces, not tabs";
        text = end + (*end != '\0');
    }
    return cure;
}

/* YAML takes "key:value" for text, and objects only at the next key. Returns its line, or 0. */
static uint32_t unspaced_key_before(const char *text, size_t problem_line)
{
    uint32_t found = 0;
    for (uint32_t line = 1; *text && line <= problem_line; line++) {
        char key[32];
        text += strspn(text, " \t");
        snprintf(key, sizeof key, "%.*s", (int)strcspn(text, ":\n"), text);
        const char *colon = text + strlen(key);
        bool unspaced = *colon == ':' && !strchr(" \t\r\n" NO_BREAK_SPACE, colon[1]);
        if (!strchr("#\r\n", *text))
            found = unspaced && ballast_key_named(key).row ? line : 0;
        text += strcspn(text, "\n");
        text += *text != '\0';
    }
    return found;
}

bool ballast_refuse_syntax(const yaml_parser_t *parser, const char *text, size_t size,
                           ballast_problems *problems)
{
    if (parser->error == YAML_READER_ERROR) {
        ballast_place place = {.line = 1};
        for (size_t i = 0; i < parser->problem_offset && i < size; i++)
            place.line += text[i] == '\n';
        return REFUSE(problems, place, "%s (save the file as UTF-8 text)", parser->problem);
    }
    ballast_place unspaced = {.line = unspaced_key_before(text, parser->problem_mark.line)};
    if (unspaced.line)
        return REFUSE(problems, unspaced, "not valid YAML (put a space after the colon)");
    char context[96] = "";
    if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        snprintf(context, sizeof context, " %s from line %zu", parser->context,
                 parser->context_mark.line + 1);
    return REFUSE(problems, (ballast_place){.line = (uint32_t)parser->problem_mark.line + 1},
                  "not valid YAML: %s%s (%s)", parser->problem, context,
                  likely_cure(text, parser->problem_mark.line));
}
