/* Each row of the settings tables makes sense, and gets what it asks for. */
#include "config/keys.h"
#include "config/loading.h"
#include "support/process.h"

TEST(no_two_rows_have_one_key)
{
    for (ballast_key key = ballast_key_first(); key.row; key = ballast_key_next(key))
        ck_assert_msg(ballast_key_named(key.row->key).row == key.row, "%s", key.row->key);
}

TEST(each_default_is_in_range_and_reads_back)
{
    ballast_dependency defaults = ballast_default_settings();
    for (ballast_key key = ballast_key_first(); key.row; key = ballast_key_next(key)) {
        if (key.row->kind == BALLAST_VALUE_TEXT)
            continue;
        ballast_dependency again = defaults;
        ballast_value value = ballast_key_get(key, &defaults);
        ballast_error error;
        ck_assert_msg(ballast_key_set(key, &again, value.text, &error), "%s", error.message);
        ck_assert_str_eq(ballast_key_get(key, &again).text, value.text);
    }
}

TEST(the_keys_and_choices_that_a_row_names_exist)
{
    for (ballast_key key = ballast_key_first(); key.row; key = ballast_key_next(key)) {
        const ballast_field *row = key.row;
        ballast_key needed = ballast_key_named(row->needs);
        ballast_dependency scratch = ballast_default_settings();
        ck_assert_msg(!row->needs || needed.row, "%s", row->key);
        ck_assert_msg(
            !row->needs_choice ||
                (needed.row && ballast_key_set(needed, &scratch, row->needs_choice, NULL)),
            "%s", row->key);
        for (const char *const *other = row->checked_against; other && *other; other++)
            ck_assert_msg(ballast_key_named(*other).row, "%s names %s", row->key, *other);
    }
}

TEST(each_pair_at_odds_is_told_at_its_own_line)
{
    told problems;
    ck_assert_ptr_null(try_load(STOCK "  breaker_open: 5s\n  breaker_open_max: 1s\n"
                                      "  rate_limit: 1/30d\n  rate_burst: 1000000\n",
                                NULL, NULL, &problems));
    ck_assert_uint_eq(problems.errors, 2);
    ck_assert_contains(problems.text, ":4: stock: breaker_open_max: 1s is shorter");
    ck_assert_contains(problems.text, ":6: stock: rate_burst: 1000000 tokens");
}

TEST(a_refused_value_is_not_also_at_odds_with_another)
{
    told problems;
    ck_assert_ptr_null(
        try_load(STOCK "  breaker_open: 5\n  breaker_open_max: 10ms\n", NULL, NULL, &problems));
    ck_assert_uint_eq(problems.errors, 1);
    ck_assert_contains(problems.text, ":3: stock: breaker_open: ");
}
