/* Values that are text: what a paste, a template or a secret store does to them on the way. */
#ifndef BALLAST_CONFIG_TEXT_H
#define BALLAST_CONFIG_TEXT_H

#include "config/arena.h"

#define BLANKS " \t\r\n"

/* Without the blanks and line breaks around it. NULL when out of memory. */
const char *ballast_text_trim(ballast_arena *arena, const char *text);

/* Why `text` is no file's path, with the cure, or NULL. It must not be quoted: it may be a key. */
const char *ballast_text_not_a_path(const char *text);

/* Whether it holds a ${VARIABLE} or a {{ template }}. */
bool ballast_text_has_placeholder(const char *text);

/* Whether it looks like JSON, but has more than ASCII outside its strings. */
bool ballast_text_is_spoilt_json(const char *text);

#endif
