/* docs/settings.md says what the tables in the code do. */
#include "config/loading.h"
#include "support/process.h"

/* What follows "| `key` | " in the row for that key below `heading`, or NULL. */
static const char *row_of(const char *page, const char *heading, const char *key)
{
    const char *section = must(strstr(page, heading));
    const char *start = text("\n| `%s` |", key);
    const char *row = strstr(section, start);
    return row && row < strstr(section + 1, "\n## ") ? row + strlen(start) : NULL;
}

static const char *cell(const char *row, int column)
{
    for (; column > 0; column--)
        row = strchr(row, '|') + 1;
    int length = (int)strcspn(row, "|");
    return text("%.*s", length < 2 ? 0 : length - 2, row + 1);
}

/* The range as the code states it, when it refuses a value. */
static const char *range_of(const char *key, const ballast_value *value)
{
    ballast_value_kind kind = value->kind;
    static const char *const units[BALLAST_VALUE_TEXT] = {
        [BALLAST_VALUE_DURATION] = "s", [BALLAST_VALUE_RATE] = "/s", [BALLAST_VALUE_SHARE] = "%"};
    if (kind == BALLAST_VALUE_TEXT)
        return value->list ? "list" : "text";
    told problems;
    const char *too_much = text("%s=1000000000000000%s", key, units[kind] ? units[kind] : "");
    ck_assert_ptr_null(try_load(STOCK, NULL, LIST(too_much), &problems));
    const char *lead = kind == BALLAST_VALUE_CHOICE ? "is not one of " : "(use ";
    const char *range = (const char *)must(strstr(problems.text, lead)) + strlen(lead);
    return text("%.*s", (int)strcspn(range, ")\n"), range);
}

TEST(each_key_has_a_row_with_its_default_range_and_meaning)
{
    char *page = read_source("docs/settings.md");
    ballast_config *defaults = must_load(STOCK, NULL, NULL);
    size_t keys = 0;
    for (const char *key; (key = ballast_config_key(keys)); keys++) {
        const char *row = row_of(page, "\n## Keys", key);
        ck_assert_msg(row, "%s has no row", key);
        ballast_value value = setting_of(defaults, "stock", key).value;
        ballast_config *stated =
            must_load(STOCK, NULL, *cell(row, 0) ? LIST(text("%s=%s", key, cell(row, 0))) : NULL);
        ck_assert(!*cell(row, 0) == (value.kind == BALLAST_VALUE_TEXT));
        assert_value(stated, "stock", key, *cell(row, 0) ? value.text : "(not set)");
        ballast_config_free(stated);
        const char *range = range_of(key, &value);
        ck_assert_msg(strcmp(cell(row, 1), range) == 0, "the range of %s is %s", key, range);
        ck_assert_str_ne(cell(row, 2), "");
    }

    const char *row = strstr(page, "\n## Keys");
    const char *end = strstr(row + 1, "\n## ");
    size_t rows = 0;
    while ((row = strstr(row + 1, "\n| `")) && row < end)
        rows++;
    ck_assert_uint_eq(rows, keys);
    ballast_config_free(defaults);
    free(page);
}

TEST_ROUNDS(the_presets_table_has_all_that_a_preset_changes, BALLAST_PRESET_BATCH + 1)
{
    char *page = read_source("docs/settings.md");
    const char *heading = must(strstr(page, "| with `preset` |"));
    const char *name = cell(heading, 2 + _i);
    ballast_config *defaults = must_load(STOCK, NULL, NULL);
    ballast_config *preset = must_load(STOCK, NULL, LIST(text("preset=%s", name)));
    ck_assert_int_eq(ballast_config_at(preset, 0)->policy.preset, _i);
    for (size_t i = 1; ballast_policy_key(i); i++) {
        const char *key = ballast_policy_key(i);
        const char *row = row_of(page, "\n## Presets", key);
        ballast_value usual = setting_of(defaults, "stock", key).value;
        assert_value(preset, "stock", key, row ? cell(row, _i) : usual.text);
    }
    ballast_config_free(preset);
    ballast_config_free(defaults);
    free(page);
}

TEST(the_file_on_the_page_loads)
{
    char *page = read_source("docs/settings.md");
    char *start = strchr(must(strstr(page, "```yaml")), '\n');
    *strstr(start, "```") = '\0';
    ballast_config *config = must_load(start, NULL, NULL);
    assert_value(config, "reports", "total_timeout", "1m");
    ballast_config_free(config);
    free(page);
}
