/* Keys that take a list. */
#include "config/loading.h"
#include "support/process.h"

#define KEY STOCK "  retry_statuses:"

static const char *const accepted[][2] = {
    {KEY " [409, 503]\n", "409 503"},
    {KEY " ['409', \" 503\",]\n", "409 503"},
    {KEY "\n  - 409 # conflict\n  - 503\n", "409 503"},
    {KEY " 409  503\n", "409 503"},
    {KEY " |\n   409\n   503\n", "409 503"},
    {KEY " 409, 503\n", "409 503"},
    {KEY " 409\n", "409"},
    {KEY " []\n", "none"},
    {KEY " none\n", "none"},
    {KEY " false\n", "none"},
    {"x-a: &all [409, 503]\n" KEY " *all\n", "409 503"},
    {"x-a: &one 409\n" KEY " [*one, 503]\n", "409 503"},
    {"defaults: {retry_statuses: [500]}\n" KEY " [409]\n", "409"},
    {"defaults: {retry_statuses: [500]}\n" KEY " []\n", "none"},
    {"defaults: {retry_statuses: [500]}\n" KEY " null\n", "(not set)"},
    {"{\"dependencies\": {\"stock\": {\"retry_statuses\": [409, \"503\"]}}}", "409 503"},
};

TEST_EACH(every_way_to_write_a_list_gives_the_same_text, accepted)
{
    ballast_config *config = must_load(accepted[_i][0], NULL, NULL);
    assert_value(config, "stock", "retry_statuses", accepted[_i][1]);
    ck_assert_pstr_eq(ballast_config_at(config, 0)->http.retry_statuses,
                      setting_of(config, "stock", "retry_statuses").value.string);
    ballast_config_free(config);
}

TEST(the_environment_and_overrides_replace_the_whole_list)
{
    ballast_config *config = must_load(KEY " [500]\n  unprocessed_statuses: [503]\n",
                                       LIST("BALLAST_STOCK_RETRY_STATUSES=409\t503\r\n"),
                                       LIST("unprocessed_statuses=429"));
    assert_value(config, "stock", "retry_statuses", "409 503");
    assert_value(config, "stock", "unprocessed_statuses", "429");
    ballast_config_free(config);
}

static const char *const refused[][2] = {
    {KEY "\n  - 409\n  - [500, 503]\n", ":5: stock: retry_statuses: an item is one value"},
    {KEY "\n  - 409\n  - status: 503\n", ":5: stock: retry_statuses: an item is one value"},
    {"x-a: &all [500]\n" KEY "\n  - 409\n  - *all\n", ":6: stock: retry_statuses: an item is one"},
    {KEY "\n  - 409\n  -\n", ":5: stock: retry_statuses: an item has no value"},
    {KEY " [409, null]\n", ":3: stock: retry_statuses: an item has no value"},
    {KEY " ['']\n", ":3: stock: retry_statuses: an item has no value"},
    {KEY " [409 503]\n", ":3: stock: retry_statuses: an item cannot hold a space"},
    {KEY " {409, 503}\n", ":3: stock: retry_statuses: takes a list, not a group"},
    {KEY "\n", ":3: stock: retry_statuses: has no value"},
    {STOCK "  max_retries: [3]\n", ":3: stock: max_retries: takes one value"},
};

TEST_EACH(a_wrong_item_gets_one_error_with_its_line, refused)
{
    told problems;
    ck_assert_ptr_null(try_load(refused[_i][0], NULL, NULL, &problems));
    ck_assert_contains(problems.text, refused[_i][1]);
    ck_assert_msg(problems.errors == 1, "%s", problems.text);
}
