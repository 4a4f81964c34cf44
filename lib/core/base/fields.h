/* Settings described by a table, which drives their defaults, parsing, checks and printing. */
#ifndef BALLAST_CORE_BASE_FIELDS_H
#define BALLAST_CORE_BASE_FIELDS_H

#include <ballast/error.h>
#include <ballast/value.h>
#include <math.h>

enum {
    MAY_BE_OFF = 1, /* for text: the word "off" leaves it unset */
    MAY_BE_AUTO = 2,
    IS_LIST = 4,     /* text with spaces between its items, or a sequence in a file */
    IS_PATH = 8,     /* relative to the settings file; a change to what it names is a reload */
    IS_VERBATIM = 16 /* text whose blanks count, and which is set even when empty */
};

/* Every numeric field passes through a double, in which these stand for "off" and "auto". */
#define FIELD_OFF HUGE_VAL
#define FIELD_AUTO (-HUGE_VAL)

/* A list with no items. Empty text would leave it unset. */
#define EMPTY_LIST "none"

/*
 * In the struct, DURATION and SIZE are uint64_t; COUNT is uint32_t; CHOICE is an enum; NUMBER,
 * SHARE and RATE are double; TEXT is a borrowed const char *.
 *
 * No flag marks a secret, so that no row can forget one: URLs are masked in all text that is shown.
 */
typedef struct ballast_field {
    const char *key; /* NULL ends a table */
    size_t offset;
    ballast_value_kind kind;
    unsigned flags;
    double min, max;
    const char *const *choices;
    double initial; /* the default; text starts unset */

    /* For text that is set. The message starts with the key. */
    bool (*check)(const char *text, ballast_error *error);

    /* It has no effect unless that key is on, or with `needs_choice` is that choice. */
    const char *needs, *needs_choice;

    /* Keys that its value can be at odds with. The error is then told at this key's line. */
    const char *const *checked_against;
} ballast_field;

/* After the flags or the choices, a row may name more of its members, as in `.initial = 4`. */
#define FIELD(type, name, of_kind, least, most, ...)                                   \
    {                                                                                  \
        .key = #name, .offset = offsetof(type, name), .kind = BALLAST_VALUE_##of_kind, \
        .min = (double)(least), .max = (double)(most), .flags = __VA_ARGS__            \
    }
#define CHOICE_FIELD(type, name, ...) FIELD(type, name, CHOICE, 0, 0, 0, .choices = __VA_ARGS__)
#define SWITCH_FIELD(type, name, ...) CHOICE_FIELD(type, name, WORDS("off", "on"), __VA_ARGS__)
#define TEXT_FIELD(type, name, ...) FIELD(type, name, TEXT, 0, 0, __VA_ARGS__)

/* For `choices` and `checked_against`, in a table that is outside any function. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The longest time that any setting may hold. */
#define LONGEST_SETTING (30 * BALLAST_DAY)

/* Letter case does not matter. NULL, and an error that suggests a near key, if there is none. */
const ballast_field *ballast_fields_find(const ballast_field *table, const char *key,
                                         ballast_error *error);

/* Gives each number and choice its default. */
void ballast_fields_init(const ballast_field *table, void *settings);

/* Checks each field by itself. */
bool ballast_fields_check(const ballast_field *table, const void *settings, ballast_error *error);

/* On failure `settings` is unchanged. */
bool ballast_field_set(const ballast_field *field, void *settings, const char *text,
                       ballast_error *error);

ballast_value ballast_field_get(const ballast_field *field, const void *settings);

/* Whether `text`, which may be NULL, gives a TEXT field a value. */
bool ballast_field_is_set(const ballast_field *field, const char *text);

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

/* Counted from 0; NULL after the last. */
const char *ballast_fields_key(const ballast_field *table, size_t index);

/* As ballast_field_set(), by key. */
bool ballast_fields_set(const ballast_field *table, void *settings, const char *key,
                        const char *text, ballast_error *error);

/* False, leaving `value` alone, if no field has that key. */
bool ballast_fields_get(const ballast_field *fields, const void *settings, const char *key,
                        ballast_value *value);

#endif
