/* A setting's value: what is accepted prints as text that reads back the same. */
#undef NDEBUG
#include <assert.h>
#include <ballast/clock.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/fields.h"
#include "core/base/utf8.h"
#include "core/limiter/limiter.h"

typedef struct settings {
    ballast_time duration;
    uint64_t size;
    double number, share, rate;
    uint32_t count, choice;
} settings;

static const char *const choices[] = {"off", "open", "same_origin", NULL};

static const ballast_field fields[] = {
    FIELD(settings, duration, DURATION, 0, LONGEST_SETTING, MAY_BE_OFF | MAY_BE_AUTO),
    FIELD(settings, size, SIZE, 1, UINT64_C(1) << 40, MAY_BE_OFF),
    FIELD(settings, number, NUMBER, 1, 100, 0),
    FIELD(settings, share, SHARE, 0.001, 100, MAY_BE_OFF),
    FIELD(settings, rate, RATE, LIMITER_MIN_RATE, LIMITER_MAX_RATE, MAY_BE_OFF),
    FIELD(settings, count, COUNT, 0, 1000000000, MAY_BE_OFF | MAY_BE_AUTO),
    CHOICE_FIELD(settings, choice, choices),
    {0},
};

static const settings start = {.size = 1, .number = 1, .share = 1, .rate = 1};

static void check_message(const ballast_error *error)
{
    assert(ballast_utf8_valid(error->message));
    for (const char *at = error->message; *at; at++)
        assert((unsigned char)*at >= ' ');
}

static void check_round_trip(const ballast_field *field, const settings *first)
{
    ballast_value printed = ballast_field_get(field, first);
    settings second = start;
    bool read_back = ballast_field_set(field, &second, printed.text, NULL);
    assert(read_back);

    /* Whole numbers come back exactly; the others are printed to nine decimals. */
    ballast_value again = ballast_field_get(field, &second);
    bool fractional = field->kind == BALLAST_VALUE_NUMBER || field->kind == BALLAST_VALUE_SHARE ||
                      field->kind == BALLAST_VALUE_RATE;
    assert(again.number == printed.number ||
           (fractional && fabs(again.number - printed.number) <= printed.number * 1e-8));
}

static void check_field(const ballast_field *field, const char *text)
{
    settings changed = start;
    ballast_error error = {0};
    if (ballast_field_set(field, &changed, text, &error)) {
        assert(error.code == BALLAST_ERROR_NONE);
        assert(ballast_fields_check(fields, &changed, NULL));
        check_round_trip(field, &changed);
    } else {
        assert(error.code == BALLAST_ERROR_INVALID);
        assert(strncmp(error.message, field->key, strlen(field->key)) == 0);
        assert(ballast_field_get(field, &changed).number ==
               ballast_field_get(field, &start).number);
        check_message(&error);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    for (const ballast_field *field = fields; field->key; field++)
        check_field(field, text);

    ballast_error error = {0};
    if (!ballast_fields_find(fields, text, &error))
        check_message(&error);
    free(text);
    return 0;
}
