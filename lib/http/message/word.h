/* Names in HTTP, whose letter case means nothing. libcurl's comparisons take several times as long.
 */
#ifndef BALLAST_HTTP_MESSAGE_WORD_H
#define BALLAST_HTTP_MESSAGE_WORD_H

#include <stdbool.h>
#include <stddef.h>

static inline bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool is_alphanumeric(char c)
{
    return is_letter(c) || (c >= '0' && c <= '9');
}

/* What follows `word` at the start of `text`, or NULL if it starts otherwise. */
static inline const char *past_word(const char *text, const char *word)
{
    for (; *word; text++, word++)
        if (*text != *word && !((*text ^ *word) == ('a' ^ 'A') && is_letter(*word)))
            return NULL;
    return text;
}

static inline bool is_word(const char *text, const char *word)
{
    const char *rest = past_word(text, word);
    return rest && !*rest;
}

#endif
