/* Settings described by a table, which drives their parsing, range checks and printing. */
#ifndef BALLAST_CORE_BASE_FIELDS_H
#define BALLAST_CORE_BASE_FIELDS_H

#include <ballast/error.h>
#include <ballast/value.h>

enum {
    MAY_BE_OFF = 1,
    MAY_BE_AUTO = 2,
    IS_LIST = 4 /* text with spaces between its items, or a sequence in a file */
};

/* A list with no items. Empty text would leave it unset. */
#define EMPTY_LIST "none"

/*
 * In the struct, DURATION and SIZE are uint64_t; COUNT is uint32_t; CHOICE is an enum; NUMBER,
 * SHARE and RATE are double; TEXT is a borrowed const char *.
 */
typedef struct ballast_field {
    const char *key; /* NULL ends a table */
    size_t offset;
    ballast_value_kind kind;
    unsigned flags;
    double min, max;
    const char *const *choices; /* ends with NULL */
} ballast_field;

#define FIELD(type, name, of_kind, least, most, with_flags)                            \
    {                                                                                  \
        .key = #name, .offset = offsetof(type, name), .kind = BALLAST_VALUE_##of_kind, \
        .flags = (with_flags), .min = (double)(least), .max = (double)(most)           \
    }
#define CHOICE_FIELD(type, name, names)                                             \
    {                                                                               \
        .key = #name, .offset = offsetof(type, name), .kind = BALLAST_VALUE_CHOICE, \
        .choices = (names)                                                          \
    }
#define TEXT_FIELD(type, name) FIELD(type, name, TEXT, 0, 0, MAY_BE_OFF)
#define LIST_FIELD(type, name) FIELD(type, name, TEXT, 0, 0, MAY_BE_OFF | IS_LIST)

/* The longest time that any setting may hold. */
#define LONGEST_SETTING (30 * BALLAST_DAY)

/* Letter case does not matter. NULL, and an error that suggests a near key, if there is none. */
const ballast_field *ballast_fields_find(const ballast_field *table, const char *key,
                                         ballast_error *error);

/* Checks each field's range. */
bool ballast_fields_check(const ballast_field *table, const void *settings, ballast_error *error);

/* On failure `settings` is unchanged. */
bool ballast_field_set(const ballast_field *field, void *settings, const char *text,
                       ballast_error *error);

ballast_value ballast_field_get(const ballast_field *field, const void *settings);

/* Tools that rewrite YAML 1.1, or turn it into JSON, save a bare `off` as `false`. */
bool ballast_means_off(const char *text);

size_t ballast_field_size(const ballast_field *field);

/* Finds the likeliest meaning of a mistyped name. Zero it, set `typed`, and offer each name. */
typedef struct ballast_suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is near */
    size_t distance;
} ballast_suggestion;

void ballast_suggestion_offer(ballast_suggestion *suggestion, const char *name);

/* False, leaving `value` alone, if no field has that key. */
bool ballast_fields_get(const ballast_field *fields, const void *settings, const char *key,
                        ballast_value *value);

#endif
