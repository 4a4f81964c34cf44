/* UTF-8 by RFC 3629. The C library's own decoder depends on the program's locale. */
#ifndef BALLAST_CORE_BASE_UTF8_H
#define BALLAST_CORE_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>

/* The length of the character that `text` starts with, or 0 if it is malformed. */
size_t ballast_utf8_next(const char *text);

bool ballast_utf8_valid(const char *text);

#endif
