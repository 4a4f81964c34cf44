/* Settings as text: units, mistakes and locales. */
#include <ballast/policy.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/fields.h"
#include "core/base/units.h"
#include "support/suite.h"

static const struct {
    const char *key, *typed;
    double number;
    const char *printed;
} accepted[] = {
    {"base_delay", "250ms", 250e6, "250ms"},
    {"base_delay", " 250 MS\r\n", 250e6, "250ms"},
    {"base_delay", "250\xc2\xa0ms", 250e6, "250ms"},
    {"base_delay", "0.25s", 250e6, "250ms"},
    {"base_delay", ".5 seconds", 500e6, "500ms"},
    {"base_delay", "1m30s", 90e9, "90s"},
    {"base_delay", "1h 30min", 5400e9, "90m"},
    {"base_delay", "15\xc2\xb5s", 15e3, "15us"},
    {"base_delay", "0", 0, "0s"},
    {"base_delay", "30d", 2592e12, "30d"},
    {"Total_Timeout", "Off", HUGE_VAL, "off"},
    {"total_timeout", "false", HUGE_VAL, "off"},
    {"breaker_open_max", "auto", 2e9, "2s"},
    {"max_retries", "010", 10, "10"},
    {"max_retries", "3.0", 3, "3"},
    {"max_concurrent", "off", HUGE_VAL, "off"},
    {"max_concurrent", "1e+06", 1e6, "1000000"},
    {"jitter_factor", "7.5E-01", 0.75, "0.75"},
    {"base_delay", "2.5e2ms", 250e6, "250ms"},
    {"multiplier", "1.5", 1.5, "1.5"},
    {"retry_budget", "20 %", 0.2, "20%"},
    {"retry_budget", "0.2", 0.2, "20%"},
    {"retry_budget", "0.7%", 0.007, "0.7%"},
    {"breaker_failure_rate", "0.1%", 0.001, "0.1%"},
    {"rate_limit", "600/min", 10, "10/s"},
    {"rate_limit", "100 per minute", 100 / 60.0, "100/min"},
    {"rate_limit", "5/100ms", 50, "50/s"},
    {"rate_limit", "1/day", 1 / 86400.0, "1/d"},
    {"rate_limit", "1/30d", 1 / 2592000.0, "1/30d"},
    {"observe", "true", 1, "on"},
    {"jitter", "Equal", BALLAST_JITTER_EQUAL, "equal"},
    {"jitter", "off", BALLAST_JITTER_NONE, "none"},
    {"breaker_force", "false", BALLAST_FORCE_OFF, "off"},
};

static void check_accepted(void)
{
    for (size_t i = 0; i < COUNT_OF(accepted); i++) {
        ballast_policy policy;
        ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
        ballast_error error = {0};
        ck_assert_msg(ballast_policy_set(&policy, accepted[i].key, accepted[i].typed, &error), "%s",
                      error.message);
        ballast_value value;
        ck_assert(ballast_policy_get(&policy, accepted[i].key, &value));
        ck_assert_str_eq(value.text, accepted[i].printed);
        ck_assert_msg(value.number == accepted[i].number, "%s is %.17g", accepted[i].typed,
                      value.number);
    }
}

TEST(values_are_read_as_people_type_them)
{
    check_accepted();
}

#ifdef __GLIBC__ /* musl has no such locale */
/* The build compiles this locale. It has a decimal comma, and its lower-case I is not i. */
TEST(the_locale_changes_nothing)
{
    setenv("LOCPATH", LOCALE_FOLDER, 1);
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "tr_TR"));
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    check_accepted();

    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    ck_assert(ballast_policy_set(&policy, "JITTER", "FIXED", NULL));
}
#endif

static const struct {
    const char *key, *typed, *message;
} refused[] = {
    {"base_delay", "250", "base_delay: \"250\" has no unit (add ms, s, m or h)"},
    {"base_delay", "1m30", "has no unit"},
    {"base_delay", "2 weeks", "has an unknown unit"},
    {"base_delay", "30s1m", "out of order"},
    {"base_delay", "0,25s", "has a comma"},
    {"base_delay", "soon", "is not a duration"},
    {"base_delay", " ", "is empty"},
    {"base_delay", NULL, "the value is NULL"},
    {"base_delay", "off", "base_delay: off is out of range (use 0s to 30d)"},
    {"base_delay", "99999999999999999999999999d", "is out of range"},
    {"total_timeout", "-1", "is negative (for no limit, write off)"},
    {"total_timeout", "0s", "0s is out of range (use 1ms to 30d, or off)"},
    {"max_retries", "2.5", "is not a whole number"},
    {"max_retries", "auto", "auto is out of range"},
    {"max_concurrent", "4294967295", "is out of range"},
    {"max_concurrent", "1e99999999999", "is out of range"},
    {"multiplier", "2e", "is not a number"},
    {"multiplier", "nan", "is not a number"},
    {"retry_budget", "20", "could be a percentage or a fraction"},
    {"retry_budget", "half", "is not a share"},
    {"rate_limit", "fast", "is not a rate"},
    {"max_retries", "few", "is not a whole number"},
    {"retry_budget", "20%%", "is not a share"},
    {"rate_limit", "100", "has no unit (write it like 100/s or 600/min)"},
    {"rate_limit", "0/s", "is out of range"},
    {"rate_limit", "5/0s", "is not a rate"},
    {"rate_limit", "5 a second", "is not a rate"},
    {"jitter", "\x1b[2J\xff", "jitter: \"?[2J?\" is not one of full, equal, decorrelated,"},
    {"jitter", "true", "is not one of"},
    {"max_retrys", "3", "unknown key \"max_retrys\" (did you mean \"max_retries\"?)"},
    {"burst", "3", "did you mean \"rate_burst\"?"},
    {"colour", "3", "unknown key \"colour\""},
    {NULL, "3", "unknown key \"\""},
};

TEST(a_mistake_is_named_with_its_cure_and_changes_nothing)
{
    static ballast_policy before;
    static ballast_policy policy;
    ballast_policy_init(&before, BALLAST_PRESET_DEFAULT);
    memcpy(&policy, &before, sizeof policy);
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        ballast_error error = {0};
        ck_assert(!ballast_policy_set(&policy, refused[i].key, refused[i].typed, NULL));
        ck_assert(!ballast_policy_set(&policy, refused[i].key, refused[i].typed, &error));
        ck_assert_contains(error.message, refused[i].message);
        bool unknown = strstr(error.message, "unknown key") != NULL;
        ck_assert_int_eq(error.code, unknown ? BALLAST_ERROR_NOT_FOUND : BALLAST_ERROR_INVALID);
        ck_assert_mem_eq(&policy, &before, sizeof policy);
    }
}

static const struct {
    ballast_value_kind kind;
    const char *names;
    double size;
} units[] = {
    {BALLAST_VALUE_DURATION, "ns", 1},
    {BALLAST_VALUE_DURATION, "us \xc2\xb5s \xce\xbcs", 1000},
    {BALLAST_VALUE_DURATION, "ms msec millisecond milliseconds", MS},
    {BALLAST_VALUE_DURATION, "s sec secs second seconds", SEC},
    {BALLAST_VALUE_DURATION, "m min mins minute minutes", 60 * SEC},
    {BALLAST_VALUE_DURATION, "h hr hour hours", 3600 * SEC},
    {BALLAST_VALUE_DURATION, "d day days", 86400 * SEC},
    {BALLAST_VALUE_SIZE, "B bytes", 1},
    {BALLAST_VALUE_SIZE, "kB", 1000},
    {BALLAST_VALUE_SIZE, "MB", 1000000},
    {BALLAST_VALUE_SIZE, "GB", 1000000000},
    {BALLAST_VALUE_SIZE, "KiB Ki", 1 << 10},
    {BALLAST_VALUE_SIZE, "MiB Mi", 1 << 20},
    {BALLAST_VALUE_SIZE, "GiB Gi", 1 << 30},
};

TEST(every_name_of_a_unit_has_its_size)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        char *names = strdup(units[i].names);
        char *rest = NULL;
        for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
            char typed[32];
            double number = 0;
            snprintf(typed, sizeof typed, "3%s", name);
            ck_assert_pstr_eq(ballast_units_parse(units[i].kind, typed, &number), NULL);
            ck_assert_msg(number == 3 * units[i].size, "%s is %.17g", typed, number);
        }
        free(names);
    }
}

TEST(a_size_is_one_number_with_at_most_one_unit)
{
    static const char *const wrong[] = {"KiB", "3 apples", "3KiB 4", "3KiB KiB", "3 4"};
    double number = 0;
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_pstr_eq(ballast_units_parse(BALLAST_VALUE_SIZE, wrong[i], &number),
                          "is not a size (write it like 512KiB or 64MiB)");
    ck_assert_pstr_eq(ballast_units_parse(BALLAST_VALUE_SIZE, "4096", &number), NULL);
    ck_assert(number == 4096);
}

static const struct {
    ballast_value_kind kind;
    double number;
    const char *text;
} printed[] = {
    {BALLAST_VALUE_DURATION, 1, "0.001us"},
    {BALLAST_VALUE_DURATION, MS - 1, "999.999us"},
    {BALLAST_VALUE_DURATION, MS, "1ms"},
    {BALLAST_VALUE_DURATION, SEC - 1, "999.999999ms"},
    {BALLAST_VALUE_DURATION, SEC, "1s"},
    {BALLAST_VALUE_DURATION, 3600 * SEC, "1h"},
    {BALLAST_VALUE_DURATION, 86400 * SEC + 1, "86400.000000001s"},
    {BALLAST_VALUE_SIZE, 0, "0B"},
    {BALLAST_VALUE_SIZE, 1025, "1025B"},
    {BALLAST_VALUE_SIZE, 1 << 10, "1KiB"},
    {BALLAST_VALUE_SIZE, 1 << 20, "1MiB"},
    {BALLAST_VALUE_SIZE, 1 << 30, "1GiB"},
    {BALLAST_VALUE_RATE, 0, "0/s"},
    {BALLAST_VALUE_RATE, 7 / 3600.0, "7/h"},
    {BALLAST_VALUE_RATE, 1.5 / 86400, "1.5/d"},
    {BALLAST_VALUE_RATE, 100.0000000004 / 60, "100/min"},
    {BALLAST_VALUE_RATE, 99.9999999996 / 60, "100/min"},
    {BALLAST_VALUE_RATE, 100.0000000015 / 60, "1.666666667/s"},
    {BALLAST_VALUE_RATE, 99.9999999985 / 60, "1.666666667/s"},
    {BALLAST_VALUE_COUNT, -0.25, "-0.25"},
    {BALLAST_VALUE_COUNT, 1e18, "1e+18"},
};

TEST(a_value_is_printed_in_the_unit_that_suits_it)
{
    for (size_t i = 0; i < COUNT_OF(printed); i++) {
        char text[40];
        ballast_units_format(printed[i].kind, printed[i].number, text, sizeof text);
        ck_assert_str_eq(text, printed[i].text);
    }
}

static bool suggests(const char *typed, const char *name)
{
    ballast_suggestion suggestion = {.typed = typed};
    ballast_suggestion_offer(&suggestion, name);
    return suggestion.best != NULL;
}

TEST(a_name_is_suggested_if_a_third_of_it_is_wrong_or_four_letters_of_it_are_typed)
{
    ck_assert(suggests("aXcdefgYZ", "abcdefghi"));
    ck_assert(!suggests("aXcWefgYZ", "abcdefghi"));
    ck_assert(suggests("XaYbcdefghiZ", "abcdefghi"));
    ck_assert(!suggests("XaYbcWdefghiZ", "abcdefghi"));
    ck_assert(suggests("bcefgh", "abcdefghi"));
    ck_assert(!suggests("bcegh", "abcdefghi"));
    ck_assert(suggests("aXcYefZ", "abcdefg"));
    ck_assert(suggests("cdef", "abcdefghi"));
    ck_assert(!suggests("cde", "abcdefghi"));
}

TEST(text_of_over_64_bytes_gets_no_suggestion_and_is_not_suggested)
{
    char too_long[66] = "";
    memset(too_long, 'x', 65);
    const char *longest = too_long + 1;
    ck_assert(suggests(longest, longest));
    ck_assert(!suggests(longest, too_long));
    ck_assert(!suggests(too_long, longest));
}

TEST(the_key_that_timeout_usually_means_beats_one_that_is_a_letter_away)
{
    ballast_suggestion suggestion = {.typed = "timeout"};
    ballast_suggestion_offer(&suggestion, "timeouts");
    ballast_suggestion_offer(&suggestion, "total_timeout");
    ck_assert_str_eq(suggestion.best, "total_timeout");
}
