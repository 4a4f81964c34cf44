/* Values that are lists. However one is written, it is handed on with a space between its items. */
#ifndef BALLAST_CONFIG_LIST_H
#define BALLAST_CONFIG_LIST_H

#include "config/document.h"

/* The items of a sequence that is the value of `key`. NULL after adding a problem. */
const char *ballast_list_join(ballast_arena *arena, const ballast_node *sequence, const char *key,
                              ballast_place place, ballast_problems *problems);

/* With one space between its items, and `none` for `off`. NULL when out of memory. */
const char *ballast_list_tidy(ballast_arena *arena, const char *text);

typedef const char *ballast_text_fn(ballast_arena *arena, const char *text);

/* A tidy list with `change` applied to each item. NULL when out of memory. */
const char *ballast_list_map(ballast_arena *arena, const char *list, ballast_text_fn *change);

#endif
