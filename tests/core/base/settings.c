/* Settings as text: units, mistakes and locales. */
#include <ballast/policy.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "core/base/fields.h"
#include "core/base/file.h"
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
    {"rate_limit", "1/1ns", 1e9, "1000000000/s"},
    {"rate_limit", "1 /\xc2\xa0\xc2\xa0 2d", 1 / 172800.0, "1/2d"},
    {"retry_budget", "0.99", 0.99, "99%"},
    {"retry_budget", "150%", 1.5, "150%"},
    {"max_retries", "9.", 9, "9"},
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
    {"base_delay", "1s1s", "out of order"},
    {"base_delay", "1sa", "has an unknown unit"},
    {"base_delay", "1sz", "has an unknown unit"},
    {"base_delay", "1s{", "is not a duration"},
    {"base_delay", "0x", "has an unknown unit"},
    {"base_delay", ".s", "is not a duration"},
    {"multiplier", "1:", "is not a number"},
    {"multiplier", "2e+", "is not a number"},
    {"multiplier", "2 2", "is not a number"},
    {"max_retries", "2 2", "is not a whole number"},
    {"retry_budget", "1", "could be a percentage or a fraction"},
    {"retry_budget", "2 in 3", "is not a share"},
    {"rate_limit", "5/s each", "is not a rate"},
    {"rate_limit", "5/0.5ns", "is not a rate"},
    {"rate_limit", "5 s", "is not a rate"},
    {"observe", "a b\x1f\x7f\xc3\xa9\xc3", "observe: \"a b??\xc3\xa9?\" is not one of off, on"},
    {"jitter", "x", "one of full, equal, decorrelated, proportional, fixed, none"},
    {"MAX_RETRYS", "3", "did you mean \"max_retries\"?"},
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
    {BALLAST_VALUE_COUNT, -1e18, "-1e+18"},
    {BALLAST_VALUE_COUNT, 9e17, "900000000000000000"},
    {BALLAST_VALUE_NUMBER, 0.9999999996, "1"},
    {BALLAST_VALUE_NUMBER, 1e-7, "0.0000001"},
    {BALLAST_VALUE_SIZE, 0x1p90, "1e+18GiB"},
    {BALLAST_VALUE_SIZE, 1, "1B"},
    {BALLAST_VALUE_RATE, 1 / 60.0, "1/min"},
    {BALLAST_VALUE_RATE, 0.7 / 86400, "1/123428.571429s"},
    {BALLAST_VALUE_RATE, 1.6e-9, "1/625000000s"},
    {BALLAST_VALUE_RATE, 1e-9, "0.0000864/d"},
    {BALLAST_VALUE_RATE, 1e-12, "0.000000086/d"},
    {BALLAST_VALUE_RATE, -0.5, "-0.5/s"},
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

TEST(of_two_names_that_are_as_near_the_first_is_suggested)
{
    ballast_suggestion suggestion = {.typed = "stick"};
    ballast_suggestion_offer(&suggestion, "sticker");
    ballast_suggestion_offer(&suggestion, "stock");
    ballast_suggestion_offer(&suggestion, "stack");
    ck_assert_str_eq(suggestion.best, "stock");
}

TEST(a_key_is_preferred_only_for_the_word_that_usually_means_it)
{
    ballast_suggestion suggestion = {.typed = "fallback"};
    ballast_suggestion_offer(&suggestion, "fallbacks");
    ballast_suggestion_offer(&suggestion, "fallback_body");
    ck_assert_str_eq(suggestion.best, "fallback_body");
    ck_assert(!suggests("fallback", "total_timeout") && !suggests("timeout", "fallback_body"));
}

static const struct {
    const char *typed, *name;
    size_t distance;
} typos[] = {
    {"abcdefghi", "ABCDEFGHI", 0},   {"bcdefghi", "abcdefghi", 1},   {"abcdefgh", "abcdefghi", 1},
    {"Xabcdefghi", "abcdefghi", 1},  {"abcdefghiX", "abcdefghi", 1}, {"Xbcdefghi", "abcdefghi", 1},
    {"abcXYdefghi", "abcdefghi", 2}, {"abcfghi", "abcdefghi", 2},    {"bacdefghi", "abcdefghi", 2},
};

TEST(each_letter_that_is_added_dropped_or_changed_is_one_step_away)
{
    for (size_t i = 0; i < COUNT_OF(typos); i++) {
        ballast_suggestion suggestion = {.typed = typos[i].typed};
        ballast_suggestion_offer(&suggestion, typos[i].name);
        ck_assert_ptr_nonnull(suggestion.best);
        ck_assert_uint_eq(suggestion.distance, typos[i].distance);
    }
}

TEST(only_letters_have_a_second_case)
{
    ck_assert(ballast_is_word(" AZ\t", "az"));
    ck_assert(!ballast_is_word("@", "`") && !ballast_is_word("[", "{"));
}

static const struct {
    const char *typed;
    double number;
} extremes[] = {
    {"1e19", 1e19},
    {"1e39", 1e39},
    {"1.5e40", 1e40}, /* and never infinity, which means "off" */
    {"1e-190", 1e-190},
    {"1e-250", 1e-199}, /* and never 0 */
    {"1e-9999", 1e-199},
    {"0.1234567890123456789012345", 0.1234567890123456789},
    {"0.000000000000000000000000000000000000000000000000000000000007", 7e-60},
};

TEST(a_number_of_any_length_or_size_stays_finite)
{
    double number = 0;
    for (size_t i = 0; i < COUNT_OF(extremes); i++) {
        ck_assert_pstr_eq(ballast_units_parse(BALLAST_VALUE_NUMBER, extremes[i].typed, &number),
                          NULL);
        ck_assert_double_eq_tol(number / extremes[i].number, 1, 1e-14);
    }
    for (const char *digit = "03"; *digit; digit++) {
        char endless[500] = "0.";
        memset(endless + 2, *digit, sizeof endless - 3);
        ck_assert_pstr_eq(ballast_units_parse(BALLAST_VALUE_NUMBER, endless, &number), NULL);
        ck_assert_double_eq_tol(number, (*digit - '0') / 9.0, 1e-15);
    }
}

typedef struct texts {
    const char *plain, *optional, *verbatim, *list;
    uint64_t size;
    uint32_t count;
} texts;

static bool is_short(const char *text, ballast_error *error)
{
    (void)error;
    return *text && strlen(text) < 3;
}

static const ballast_field text_fields[] = {
    TEXT_FIELD(texts, plain, 0),
    TEXT_FIELD(texts, optional, MAY_BE_OFF, .check = is_short),
    TEXT_FIELD(texts, verbatim, IS_VERBATIM),
    TEXT_FIELD(texts, list, IS_LIST),
    FIELD(texts, size, SIZE, 0, 1e12, MAY_BE_OFF, .initial = 1e11),
    FIELD(texts, count, COUNT, 0, 9, MAY_BE_AUTO, .initial = FIELD_AUTO),
    {0},
};

TEST(empty_text_is_unset_unless_it_is_verbatim_and_off_only_where_that_is_allowed)
{
    static const char *const typed[] = {NULL, "", " ", "off", "x"};
    static const char *const are_set[] = {"nnyyy", "nnnny", "nyyyy"};
    for (size_t field = 0; field < COUNT_OF(are_set); field++)
        for (size_t i = 0; i < COUNT_OF(typed); i++)
            ck_assert_int_eq(ballast_field_is_set(&text_fields[field], typed[i]),
                             are_set[field][i] == 'y');
}

TEST(text_is_checked_only_if_it_is_set_and_reads_back_as_it_was_given)
{
    texts settings = {0};
    ballast_fields_init(text_fields, &settings);
    ck_assert(settings.size == 100000000000 && settings.count == BALLAST_COUNT_AUTO);
    ck_assert(ballast_fields_set(text_fields, &settings, "optional", "off", NULL));
    ck_assert(ballast_fields_set(text_fields, &settings, "optional", "ok", NULL));
    ck_assert(!ballast_fields_set(text_fields, &settings, "optional", "long", NULL));
    ck_assert(!ballast_fields_set(text_fields, &settings, "colour", "red", NULL));
    ck_assert(ballast_fields_check(text_fields, &settings, NULL));

    ballast_value value;
    ck_assert(ballast_fields_get(text_fields, &settings, "optional", &value));
    ck_assert(!value.off && !value.list);
    ck_assert(!ballast_fields_get(text_fields, &settings, "colour", &value));
    ck_assert_str_eq(value.string, "ok");
    ck_assert(ballast_fields_get(text_fields, &settings, "list", &value));
    ck_assert(value.off && value.list);

    settings.optional = "long";
    ck_assert(!ballast_fields_check(text_fields, &settings, NULL));
    ck_assert_uint_eq(ballast_field_size(&text_fields[0]), sizeof settings.plain);
    ck_assert_uint_eq(ballast_field_size(&text_fields[4]), sizeof settings.size);
    ck_assert_uint_eq(ballast_field_size(&text_fields[5]), sizeof settings.count);
}

static const struct {
    size_t size, limit;
} files[] = {{0, 0}, {1, 0}, {4096, 4096}, {4097, 4096}, {20000, 20000}, {20000, 100}};

TEST_EACH(a_file_is_read_whole_or_else_to_soon_after_the_limit, files)
{
    static char bytes[20001];
    memset(bytes, 'x', files[_i].size);
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], bytes, files[_i].size), files[_i].size);
    close(ends[1]);

    ballast_file file = {.size = 7};
    errno = EPERM; /* stale, so it must not be blamed */
    ck_assert_int_eq(ballast_file_drain(ends[0], files[_i].limit, &file), 0);
    ck_assert_uint_eq(file.size, files[_i].limit == 100 ? 4096 : files[_i].size);
    ck_assert_uint_eq(strspn(file.bytes, "x"), file.size);
    ck_assert_uint_eq(strlen(file.bytes), file.size);
    free(file.bytes);
}

TEST(a_file_that_cannot_be_read_gives_the_reason_and_leaves_no_descriptor_open)
{
    close(STDIN_FILENO); /* so that the file gets the lowest descriptor of all */
    ballast_file file = {.size = 7};
    ck_assert_int_eq(ballast_file_read("/dev/null", O_DIRECTORY, 100, &file), ENOTDIR);
    ck_assert(!file.bytes && file.size == 0);
    ck_assert_int_eq(ballast_file_read("/", 0, 100, &file), EISDIR);
    ck_assert_uint_eq(file.size, 0);
    free(file.bytes);
    ck_assert_int_eq(fcntl(STDIN_FILENO, F_GETFD), -1);
}

static int late_writer;

static void write_at_last(int number)
{
    (void)number;
    if (write(late_writer, "x", 1) == 1)
        close(late_writer);
}

TEST(a_signal_does_not_cut_a_file_short)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    late_writer = ends[1];
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = write_at_last}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000}, NULL);
    ballast_file file;
    ck_assert_int_eq(ballast_file_drain(ends[0], 100, &file), 0);
    ck_assert_str_eq(file.bytes, "x");
    free(file.bytes);
}
