#include "core/base/fields.h"

#include <stdio.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/units.h"

size_t ballast_field_size(const ballast_field *field)
{
    if (field->kind == BALLAST_VALUE_TEXT)
        return sizeof(const char *);
    bool narrow = field->kind == BALLAST_VALUE_COUNT || field->kind == BALLAST_VALUE_CHOICE;
    return narrow ? sizeof(uint32_t) : sizeof(uint64_t);
}

static double from_integer(uint64_t value, uint64_t off)
{
    if (value >= off - 1)
        return value == off ? FIELD_OFF : FIELD_AUTO;
    return (double)value;
}

static uint64_t to_integer(double number, uint64_t off)
{
    if (isinf(number))
        return number == FIELD_OFF ? off : off - 1;
    return time_from_double(number);
}

static double load(const ballast_field *field, const void *settings)
{
    const void *place = (const char *)settings + field->offset;
    switch (field->kind) {
    case BALLAST_VALUE_DURATION:
    case BALLAST_VALUE_SIZE:
        return from_integer(*(const uint64_t *)place, BALLAST_OFF);
    case BALLAST_VALUE_COUNT:
    case BALLAST_VALUE_CHOICE:
        return from_integer(*(const uint32_t *)place, BALLAST_COUNT_OFF);
    default:
        return *(const double *)place;
    }
}

static void store(const ballast_field *field, void *settings, double number)
{
    void *place = (char *)settings + field->offset;
    switch (field->kind) {
    case BALLAST_VALUE_DURATION:
    case BALLAST_VALUE_SIZE:
        *(uint64_t *)place = to_integer(number, BALLAST_OFF);
        break;
    case BALLAST_VALUE_COUNT:
    case BALLAST_VALUE_CHOICE:
        *(uint32_t *)place = (uint32_t)to_integer(number, BALLAST_COUNT_OFF);
        break;
    default:
        *(double *)place = number;
    }
}

static const char *choice_name(const ballast_field *field, double number)
{
    for (unsigned i = 0; field->choices[i]; i++)
        if (i == number)
            return field->choices[i];
    return NULL;
}

static ballast_value describe(const ballast_field *field, double number)
{
    ballast_value value = {.kind = field->kind, .off = number == FIELD_OFF, .number = number};
    const char *word = field->choices ? choice_name(field, number) : NULL;
    if (isinf(number))
        word = value.off ? "off" : "auto";
    if (word)
        snprintf(value.text, sizeof value.text, "%s", word);
    else
        ballast_units_format(field->kind, number, value.text, sizeof value.text);
    return value;
}

ballast_value ballast_field_get(const ballast_field *field, const void *settings)
{
    if (field->kind != BALLAST_VALUE_TEXT)
        return describe(field, load(field, settings));
    const char *string;
    memcpy(&string, (const char *)settings + field->offset, sizeof string);
    return (ballast_value){
        .kind = field->kind, .off = !string, .string = string, .list = field->flags & IS_LIST};
}

static bool refuse_choice(const ballast_field *field, const char *text, ballast_error *error)
{
    char list[128] = "";
    for (const char *const *choice = field->choices; *choice; choice++) {
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "", *choice);
    }
    return FAIL_INVALID(error, "%s: \"%.60s\" is not one of %s", field->key, text, list);
}

static bool check(const ballast_field *field, double number, ballast_error *error)
{
    if (field->choices)
        return choice_name(field, number) ||
               refuse_choice(field, describe(field, number).text, error);
    if ((number >= field->min && number <= field->max) ||
        (number == FIELD_OFF && field->flags & MAY_BE_OFF) ||
        (number == FIELD_AUTO && field->flags & MAY_BE_AUTO))
        return true;
    return FAIL_INVALID(error, "%s: %s is out of range (use %s to %s%s)", field->key,
                        describe(field, number).text, describe(field, field->min).text,
                        describe(field, field->max).text,
                        field->flags & MAY_BE_OFF ? ", or off" : "");
}

bool ballast_field_is_set(const ballast_field *field, const char *text)
{
    if (text && field->flags & MAY_BE_OFF)
        return !ballast_is_word(text, "") && !ballast_means_off(text);
    return text && (*text || field->flags & IS_VERBATIM);
}

static bool check_text(const ballast_field *field, const char *text, ballast_error *error)
{
    return !field->check || !ballast_field_is_set(field, text) || field->check(text, error);
}

void ballast_fields_init(const ballast_field *table, void *settings)
{
    for (const ballast_field *field = table; field->key; field++)
        if (field->kind != BALLAST_VALUE_TEXT)
            store(field, settings, field->initial);
}

bool ballast_fields_check(const ballast_field *table, const void *settings, ballast_error *error)
{
    for (const ballast_field *field = table; field->key; field++) {
        bool valid = field->kind == BALLAST_VALUE_TEXT
                         ? check_text(field, ballast_field_get(field, settings).string, error)
                         : check(field, load(field, settings), error);
        if (!valid)
            return false;
    }
    return true;
}

bool ballast_means_off(const char *text)
{
    return ballast_is_word(text, "off") || ballast_is_word(text, "false");
}

static bool parse(const ballast_field *field, const char *text, double *number,
                  ballast_error *error)
{
    if (field->choices) {
        for (unsigned i = 0; field->choices[i]; i++) {
            const char *choice = field->choices[i];
            *number = i;
            bool is_off = strcmp(choice, "off") == 0 || strcmp(choice, "none") == 0;
            bool is_on = strcmp(choice, "on") == 0;
            if (ballast_is_word(text, choice) || (is_off && ballast_means_off(text)) ||
                (is_on && ballast_is_word(text, "true")))
                return true;
        }
        return refuse_choice(field, text, error);
    }
    if (ballast_means_off(text) || ballast_is_word(text, "auto")) {
        *number = ballast_means_off(text) ? FIELD_OFF : FIELD_AUTO;
        return true;
    }
    const char *problem = ballast_units_parse(field->kind, text, number);
    return !problem || FAIL_INVALID(error, "%s: \"%.60s\" %s", field->key, text, problem);
}

bool ballast_field_set(const ballast_field *field, void *settings, const char *text,
                       ballast_error *error)
{
    if (!text)
        return FAIL_INVALID(error, "%s: the value is NULL", field->key);
    if (field->kind == BALLAST_VALUE_TEXT) {
        if (!check_text(field, text, error))
            return false;
        memcpy((char *)settings + field->offset, &text, sizeof text);
        return true;
    }
    double number = 0;
    if (!parse(field, text, &number, error) || !check(field, number, error))
        return false;
    store(field, settings, number);
    return true;
}

enum {
    LONGEST_SUGGESTED = 64
};

static size_t edit_distance(const char *a, const char *b, size_t b_length)
{
    size_t row[LONGEST_SUGGESTED + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            size_t best = diagonal + (ascii_lower(*a) != ascii_lower(b[j - 1]));
            diagonal = row[j];
            best = row[j] + 1 < best ? row[j] + 1 : best;
            row[j] = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
        }
    }
    return row[b_length];
}

void ballast_suggestion_offer(ballast_suggestion *suggestion, const char *name)
{
    size_t length = strlen(name);
    size_t typed_length = strnlen(suggestion->typed, LONGEST_SUGGESTED + 1);
    if (length > LONGEST_SUGGESTED || typed_length > LONGEST_SUGGESTED)
        return;
    size_t distance = edit_distance(suggestion->typed, name, length);
    /* These words are part of several keys, and the nearest in spelling is seldom the one meant. */
    if ((ballast_is_word(suggestion->typed, "timeout") && strcmp(name, "total_timeout") == 0) ||
        (ballast_is_word(suggestion->typed, "fallback") && strcmp(name, "fallback_body") == 0))
        distance = 0;
    bool near =
        distance <= (length + 2) / 3 || (typed_length > 3 && strstr(name, suggestion->typed));
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}

const ballast_field *ballast_fields_find(const ballast_field *table, const char *key,
                                         ballast_error *error)
{
    ballast_suggestion suggestion = {.typed = key ? key : ""};
    for (const ballast_field *field = table; field->key; field++)
        if (ballast_is_word(suggestion.typed, field->key))
            return field;

    for (const ballast_field *field = table; error && field->key; field++)
        ballast_suggestion_offer(&suggestion, field->key);
    if (suggestion.best)
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND,
                          "unknown key \"%.60s\" (did you mean \"%s\"?)", suggestion.typed,
                          suggestion.best);
    else
        ballast_error_set(error, BALLAST_ERROR_NOT_FOUND, "unknown key \"%.60s\"",
                          suggestion.typed);
    return NULL;
}

const char *ballast_fields_key(const ballast_field *table, size_t index)
{
    for (; table->key && index > 0; index--)
        table++;
    return table->key;
}

bool ballast_fields_set(const ballast_field *table, void *settings, const char *key,
                        const char *text, ballast_error *error)
{
    const ballast_field *field = ballast_fields_find(table, key, error);
    return field && ballast_field_set(field, settings, text, error);
}

bool ballast_fields_get(const ballast_field *fields, const void *settings, const char *key,
                        ballast_value *value)
{
    const ballast_field *field = ballast_fields_find(fields, key, NULL);
    if (field)
        *value = ballast_field_get(field, settings);
    return field != NULL;
}
