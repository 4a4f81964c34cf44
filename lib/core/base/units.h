/* Numbers with units, to and from text. Nothing here depends on the locale. */
#ifndef BALLAST_CORE_BASE_UNITS_H
#define BALLAST_CORE_BASE_UNITS_H

#include <ballast/value.h>

/* For all kinds but CHOICE and TEXT. Returns NULL, or what is wrong and how to write it. */
const char *ballast_units_parse(ballast_value_kind kind, const char *text, double *number);

void ballast_units_format(ballast_value_kind kind, double number, char *text, size_t size);

/* Whether `text` is `word`, apart from ASCII letter case and blanks around it. */
bool ballast_is_word(const char *text, const char *word);

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

#endif
