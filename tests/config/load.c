/* Files that load, and what they come to. */
#include "config/loading.h"

TEST(the_stored_sample_still_means_the_same)
{
    static const char *const expected[][3] = {
        {"stock", "preset", "internal"},
        {"stock", "total_timeout", "2s"},
        {"stock", "breaker_failures", "3"},
        {"stock", "url", "http://127.0.0.1:8081"},
        {"stock", "fallback_body", "{\"in_stock\": null}"},
        {"stock", "fallback_type", "application/json"},
        {"payments", "total_timeout", "10s"},
        {"payments", "breaker_failures", "4"},
        {"payments", "rate_limit", "10/s"},
        {"payments", "retry_budget", "20%"},
        {"payments", "jitter_factor", "0.75"},
        {"payments", "max_response", "2MiB"},
        {"payments", "redirects", "off"},
        {"reports", "attempt_timeout", "10s"},
        {"reports", "total_timeout", "90s"},
        {"reports", "base_delay", "250ms"},
        {"reports", "max_concurrent", "8"},
        {"search", "max_retries", "3"},
        {"search", "url", "(not set)"},
    };
    char *text = read_source("tests/config/sample.yaml");
    ballast_config *config = must_load(text, NULL, NULL);
    free(text);
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_value(config, expected[i][0], expected[i][1], expected[i][2]);
    ck_assert_uint_eq(ballast_config_count(config), 4);
    ck_assert_str_eq(ballast_config_at(config, 1)->name, "payments");
    ck_assert_ptr_null(ballast_config_at(config, 4));
    ballast_config_free(config);
}

TEST(each_layer_wins_over_the_one_before_whatever_the_order_of_keys)
{
    ballast_config *config =
        must_load(STOCK "  base_delay: 3s\n"
                        "  max_delay: 3s\n"
                        "  window: 3s\n"
                        "  preset: batch\n"
                        "defaults:\n"
                        " attempt_timeout: 5s\n"
                        " base_delay: 2s\n"
                        " preset: interactive\n",
                  LIST("BALLAST_STOCK_MAX_DELAY=4s", "BALLAST_STOCK_WINDOW=4s"),
                  LIST("window=9s", "window=6s"));
    static const struct {
        const char *key, *value;
        ballast_origin origin;
        uint32_t line;
    } expected[] = {
        {"total_timeout", "5m", BALLAST_ORIGIN_PRESET, 0},
        {"attempt_timeout", "5s", BALLAST_ORIGIN_DEFAULTS, 8}, /* the default preset's value too */
        {"base_delay", "3s", BALLAST_ORIGIN_DEPENDENCY, 3},
        {"max_delay", "4s", BALLAST_ORIGIN_ENVIRONMENT, 0},
        {"window", "6s", BALLAST_ORIGIN_OVERRIDE, 0},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_value(config, "stock", expected[i].key, expected[i].value);
        ballast_setting setting = setting_of(config, "stock", expected[i].key);
        ck_assert_int_eq(setting.origin, expected[i].origin);
        ck_assert_uint_eq(setting.line, expected[i].line);
    }
    ck_assert_str_eq(setting_of(config, "stock", "max_delay").variable, "BALLAST_STOCK_MAX_DELAY");
    ballast_config_free(config);
}

TEST(a_preset_given_last_still_lies_under_the_files_keys)
{
    ballast_config *config = must_load(STOCK "  max_retries: 4\n", NULL, LIST("preset=internal"));
    assert_value(config, "stock", "max_retries", "4");
    assert_value(config, "stock", "total_timeout", "2s");
    ballast_config_free(config);
}

#define CLEAN STOCK "  base_delay: 250ms\n  total_timeout: 90s\n  rate_limit: 10/s\n"

static const char *const same_as_clean[] = {
    CLEAN,
    "\xef\xbb\xbf" CLEAN,
    "%YAML 1.1\n---\n" CLEAN "...\n",
    "---\n# nothing yet\n---\n" CLEAN "---\n",
    "dependencies:\r\n stock:\r\n  base_delay: 250ms\r\n  total_timeout: 90s\r\n  rate_limit: 10/s",
    STOCK "  base_delay: 250 ms # why\n\n  total_timeout: 1m30s  \n  rate_limit: 600/min\n",
    STOCK "  base_delay: '0.25s'\n  \"total_timeout\": !!str 1.5m\n  rate_limit: |\n   10/s\n",
    "Dependencies:\n stock:\n  BASE_DELAY: 250MS\n  Total_Timeout: 90S\n  rate_limit: 10/S\n",
    "{\"dependencies\":{\"stock\":{\"base_delay\":\"250ms\",\"total_timeout\":\"90s\",\n"
    "\t\"rate_limit\":\"10\\/s\",\"max_concurrent\":false,\"max_retries\":4,\"url\":null}}}",
    "common: &c {base_delay: 250ms, total_timeout: 90s, rate_limit: 10/s}\n"
    "dependencies: {stock: *c}\n",
    "templates:\n a: &a {base_delay: 1s, total_timeout: 90s}\n"
    " b: &b {<<: *a, total_timeout: 1s, rate_limit: 10/s}\n" STOCK
    "  <<: [*a, *b, *a]\n  Base_Delay: 250ms\n",
    "x-delay: &d 1s\nx-again: &d 250ms\nx-unused: [1, 2]\ndefaults:\n" STOCK
    "  base_delay: *d\n  total_timeout: 90s\n  rate_limit: 10/s\n",
    "x-all: &all {stock: {max_retries: 1}}\n" CLEAN " <<: *all\n",
};

static void assert_clean(ballast_config *config)
{
    ballast_config *clean = must_load(CLEAN, NULL, NULL);
    for (size_t i = 0; ballast_config_key(i); i++) {
        ballast_value value = setting_of(clean, "stock", ballast_config_key(i)).value;
        assert_value(config, "stock", ballast_config_key(i),
                     value.kind == BALLAST_VALUE_TEXT ? "(not set)" : value.text);
    }
    assert_value(config, "stock", "base_delay", "250ms");
    ballast_config_free(clean);
    ballast_config_free(config);
}

TEST_EACH(a_file_as_people_save_it_is_the_same_as_a_clean_one, same_as_clean)
{
    assert_clean(must_load(same_as_clean[_i], NULL, NULL));
}

TEST_ROUNDS(utf16_is_read_in_either_byte_order, 2)
{
    unsigned char wide[2 * sizeof CLEAN] = {0};
    wide[_i] = 0xff;
    wide[1 - _i] = 0xfe;
    for (size_t i = 0; CLEAN[i]; i++)
        wide[2 + 2 * i + _i] = CLEAN[i];
    ballast_config *config = ballast_config_parse("deps.yaml", wide, sizeof wide, NULL, NULL);
    ck_assert_ptr_nonnull(config);
    assert_clean(config);
}

TEST(an_emoji_that_json_escapes_as_a_pair_is_one_character)
{
    ballast_config *config = must_load(
        "{\"dependencies\": {\"a\": {\"fallback_body\": \"\\\"'\\ud83d\\uDE00\\\\ud83d\"},"
        " \"b\": {\"fallback_body\": '\"\\ud83d\\ude00\"'}}}",
        NULL, NULL);
    assert_value(config, "a", "fallback_body", "\"'\xf0\x9f\x98\x80\\ud83d");
    assert_value(config, "b", "fallback_body", "\"\\ud83d\\ude00\"");
    ballast_config_free(config);
}

TEST(null_unsets_text_that_the_defaults_gave)
{
    ballast_config *config = must_load("defaults: {fallback_body: x}\n"
                                       "dependencies:\n"
                                       " a: {fallback_body: null}\n"
                                       " b: {fallback_body: 'null'}\n"
                                       " c: {fallback_body: ''}\n",
                                       NULL, NULL);
    assert_value(config, "a", "fallback_body", "(not set)");
    assert_value(config, "b", "fallback_body", "null");
    assert_value(config, "c", "fallback_body", "");
    ballast_config_free(config);
}

TEST(blanks_around_text_count_only_in_a_body)
{
    ballast_config *config = must_load(
        STOCK "  url: |\n   http://host/\n  ca_file: >\n   ca.pem\n  fallback_body: |\n   x\n",
        LIST("BALLAST_STOCK_PROXY=http://me:pw@host\r"), LIST("fallback_type= text/plain"));
    assert_value(config, "stock", "url", "http://host/");
    assert_value(config, "stock", "ca_file", "/etc/shop/ca.pem");
    assert_value(config, "stock", "proxy", "http://***@host");
    assert_value(config, "stock", "fallback_type", "text/plain");
    assert_value(config, "stock", "fallback_body", "x\n");
    ballast_config_free(config);
}

TEST(a_url_is_masked_under_any_key)
{
    ballast_config *config =
        must_load(STOCK "  fallback_body: see http://me:pw@host/\n", NULL, NULL);
    assert_value(config, "stock", "fallback_body", "see http://***@host/");
    ballast_config_free(config);
}

TEST(only_paths_in_the_file_are_relative_to_the_file)
{
    ballast_config *config = must_load(STOCK "  ca_file: tls/ca.pem\n  client_cert: /tls/me.pem\n",
                                       LIST("BALLAST_STOCK_CLIENT_KEY=me.key"), NULL);
    const ballast_http_options *http = &ballast_config_at(config, 0)->http;
    ck_assert_str_eq(http->ca_file, "/etc/shop/tls/ca.pem");
    ck_assert_str_eq(http->client_cert, "/tls/me.pem");
    ck_assert_str_eq(http->client_key, "me.key");
    ballast_config_free(config);
}

TEST(a_password_reaches_the_client_but_is_not_shown)
{
    ballast_config *config = must_load(STOCK "  url: https://me:hunter2@stock.example/v1\n"
                                             "  proxy: http://me:hunter2@proxy.example:3128\n"
                                             "  fallback_body: 'mail:me@stock.example'\n",
                                       NULL, NULL);
    assert_value(config, "stock", "url", "https://***@stock.example/v1");
    assert_value(config, "stock", "proxy", "http://***@proxy.example:3128");
    assert_value(config, "stock", "fallback_body", "mail:me@stock.example");
    ck_assert_contains(ballast_config_at(config, 0)->http.url, "hunter2");
    ballast_config_free(config);
}

TEST(an_unknown_name_is_an_error_that_suggests_one)
{
    ballast_config *config = must_load(STOCK, NULL, NULL);
    ballast_error error;
    ck_assert_ptr_null(ballast_config_find(config, "Stock", &error));
    ck_assert_int_eq(error.code, BALLAST_ERROR_NOT_FOUND);
    ck_assert_str_eq(error.message, "unknown dependency \"Stock\" (did you mean \"stock\"?)");
    ck_assert_ptr_null(ballast_config_find(config, NULL, &error));
    ballast_config_free(config);
}

TEST(overrides_for_one_dependency_are_not_held_against_another)
{
    const char *text = STOCK " slow: {breaker_open: 1m}\n";
    ballast_config_options options = {.overrides = LIST("breaker_open_max=5s")};
    ck_assert_ptr_null(ballast_config_parse("f", text, strlen(text), &options, NULL));
    options.only = "stock";
    ballast_config *config = ballast_config_parse("f", text, strlen(text), &options, NULL);
    assert_value(config, "stock", "breaker_open_max", "5s");
    ck_assert_uint_eq(ballast_config_count(config), 1);
    ck_assert_ptr_null(ballast_config_find(config, "slow", NULL));
    ballast_config_free(config);
}

TEST(every_key_of_every_table_is_a_key_of_the_file)
{
    const char *(*const tables[])(size_t) = {ballast_policy_key, ballast_http_options_key,
                                             ballast_fleet_options_key};
    size_t count = 0;
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (size_t i = 0; tables[table](i); i++, count++)
            ck_assert_pstr_eq(ballast_config_key(count), tables[table](i));
    ck_assert_ptr_null(ballast_config_key(count));
}
