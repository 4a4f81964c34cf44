/* Text that libyaml does not accept: mending what is good JSON, and explaining the rest. */
#ifndef BALLAST_CONFIG_SYNTAX_H
#define BALLAST_CONFIG_SYNTAX_H

#include <yaml.h>

#include "config/problems.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define NO_BREAK_CURE "replace the no-break space here, which looks like a space, with a plain one"

/* JSON writes an emoji as two \u escapes, and YAML as one \U. `text` ends with a 0 after `size`. */
void ballast_join_surrogates(char *text, size_t *size);

/* libyaml compares each with all the others before it gives its first event. */
size_t ballast_count_tag_directives(const char *text, size_t size);

/* Adds the problem that stopped `parser` in `text`, which also ends with a 0. Always false. */
bool ballast_refuse_syntax(const yaml_parser_t *parser, const char *text, size_t size,
                           ballast_problems *problems);

#endif
