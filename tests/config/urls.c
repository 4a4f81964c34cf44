/* `url` and `backup_url` as lists, and `dns_balance`. */
#include <ballast/balance.h>

#include "config/live.h"

#define URL STOCK "  url:"

static const char *const accepted[][2] = {
    {URL " [http://a, 'http://b:81/v1']\n", "http://a http://b:81/v1"},
    {URL "\n  - http://a\n  - http://b\n", "http://a http://b"},
    {URL " http://a   http://b\n", "http://a http://b"},
    {URL " [http://a]\n", "http://a"},
    {URL " http://a/x,y,\n", "http://a/x,y,"},
    {URL " ''\n", ""},
    {URL " [http://a/x, http://a/X, https://a/x]\n", "http://a/x http://a/X https://a/x"},
    {URL " ['http://u:SECRET@a/?k=SECRET', 'http://SECRET@b/v1#SECRET', 'http://c/?k=SECRET']\n",
     "http://***@a/?k=*** http://***@b/v1#*** http://c/?k=***"},
};

TEST_EACH(a_list_is_read_and_each_url_is_masked, accepted)
{
    ballast_config *config = must_load(accepted[_i][0], NULL, NULL);
    ck_assert_str_eq(setting_of(config, "stock", "url").value.string, accepted[_i][1]);
    ballast_config_free(config);
}

TEST(the_environment_hides_the_path_of_each_url)
{
    ballast_config *config =
        must_load(STOCK, LIST("BALLAST_STOCK_URL=http://a/SECRET http://b/SECRET"),
                  LIST("backup_url=http://u:SECRET@c http://d/?k=SECRET"));
    assert_value(config, "stock", "url", "http://a/*** http://b/***");
    assert_value(config, "stock", "backup_url", "http://***@c http://d/?k=***");
    ck_assert_str_eq(ballast_config_at(config, 0)->http.url, "http://a/SECRET http://b/SECRET");
    ballast_config_free(config);
}

static const char *const refused[][2] = {
    {URL " []\n", ":3: stock: url: the list is empty"},
    {URL "\n  - http://a\n  - http://b\n  - http://a\n  - http://c\n",
     ":6: stock: url: URL 3 repeats URL 1"},
    {URL " [http://a/v1, 'HTTP://A:80/v1/']\n", ":3: stock: url: URL 2 repeats URL 1"},
    {URL " ['http://a/?k=SECRET', 'http://u:SECRET@a/?k=SECRET']\n", ":3: stock: url: URL 2 rep"},
    {URL "\n  - ftp://u:SECRET@a\n  - http://b\n", ":4: stock: url: URL 1 must start with http"},
    {URL "\n  - http://a\n  - http://u:SECRET@b:x\n", ":5: stock: url: URL 2 is malformed"},
    {URL "\n  - http://a\n  - u:SECRET@b\n", ":5: stock: url: URL 2 must start with http"},
    {URL " http://a/x, http://b/x\n", ":3: stock: url: URL 1 ends in a comma"},
    {URL " http://u:SECRET SECRET@a http://b/?k=SECRET\n", ":3: stock: url: "},
    {STOCK "  max_retries: 1\n  backup_url: http://b\n", ":4: stock: backup_url: there is no url"},
    {URL " [http://a, http://b]\n  backup_url: [http://c, http://b/]\n",
     ":4: stock: backup_url: URL 2 repeats URL 2 of url"},
    {URL " ftp://a\n  backup_url: http://b\n", ":3: stock: url: the URL must start"},
    {URL " http://a\n  backup_url: b\n", ":4: stock: backup_url: the URL must start"},
    {URL " http://a\n  dns_balance: yes please\n", ":4: stock: dns_balance: "},
};

TEST_EACH(bad_input_gets_one_error_with_its_line_and_no_secret, refused)
{
    told problems;
    ck_assert_ptr_null(try_load(refused[_i][0], NULL, NULL, &problems));
    ck_assert_contains(problems.text, refused[_i][1]);
    ck_assert_msg(problems.errors == 1 && !strstr(problems.text, "SECRET"), "%s", problems.text);
}

static const char *many_urls(int count)
{
    const char *list = "";
    for (int i = 0; i < count; i++)
        list = text("%s\n  - http://10.0.0.1:%d", list, i + 1);
    return list;
}

TEST(the_limit_covers_both_lists)
{
    const char *full = text(URL "%s\n", many_urls(BALLAST_MAX_ENDPOINTS));
    ballast_config_free(must_load(full, NULL, NULL));
    told problems;
    ck_assert_ptr_null(try_load(text("%s  - http://b\n", full), NULL, NULL, &problems));
    ck_assert_contains(problems.text, ":260: stock: url: there are 257 URLs (give at most 256)");
    ck_assert_ptr_null(try_load(text("%s  backup_url: http://b\n", full), NULL, NULL, &problems));
    ck_assert_contains(problems.text, ":260: stock: backup_url: with those of url, there are 257");
}

static const char *endpoints_of(ballast_http *client)
{
    ballast_endpoint_status all[4];
    size_t count = ballast_guard_endpoints(ballast_http_guard(client), all, COUNT_OF(all));
    const char *names = "";
    for (size_t i = 0; i < count; i++)
        names = text("%s%s%s;", names, all[i].name, all[i].backup ? " backup" : "");
    return names;
}

TEST_EACH(a_reload_with_bad_input_changes_nothing, refused)
{
    live it = {0};
    live_open(&it, URL " [http://10.0.0.1, http://10.0.0.2]\n");
    ballast_http *client = must(ballast_registry_http(it.registry, "stock", NULL));
    live_write(&it, refused[_i][0]);
    ck_assert(!ballast_registry_reload(it.registry, NULL));
    ck_assert_str_eq(endpoints_of(client), "http://10.0.0.1;http://10.0.0.2;");
    ballast_http_free(client);
    ballast_registry_free(it.registry);
}

TEST(a_reload_changes_the_endpoints_unless_the_program_has_set_them)
{
    live it = {0};
    live_open(&it, URL " http://10.0.0.1\n");
    ballast_http *client = must(ballast_registry_http(it.registry, "stock", NULL));
    ck_assert_str_eq(endpoints_of(client), "");
    live_change(&it, URL " http://10.0.0.1\n  backup_url: http://u:SECRET@10.0.0.2/SECRET\n");
    ck_assert_str_eq(endpoints_of(client), "http://10.0.0.1;http://10.0.0.2 backup;");

    ck_assert(ballast_http_set_urls(client, "http://10.0.0.3 http://10.0.0.4", NULL, NULL));
    live_change(&it, URL " [http://10.0.0.5, http://10.0.0.6]\n");
    ck_assert_str_eq(endpoints_of(client), "http://10.0.0.3;http://10.0.0.4;");
    ck_assert(ballast_http_set_urls(client, NULL, NULL, NULL));
    ck_assert_str_eq(endpoints_of(client), "http://10.0.0.5;http://10.0.0.6;");

    live_change(&it, URL " http://10.0.0.5\n");
    ck_assert_str_eq(endpoints_of(client), "");
    ballast_http_free(client);
    ballast_registry_free(it.registry);
}

TEST(the_internal_preset_spreads_over_addresses_unless_told_not_to)
{
    ballast_config *config = must_load("dependencies: {a: , b: {preset: internal}, "
                                       "c: {dns_balance: off, preset: internal}}",
                                       NULL, NULL);
    assert_value(config, "a", "dns_balance", "off");
    assert_value(config, "b", "dns_balance", "on");
    assert_value(config, "c", "dns_balance", "off");
    ballast_config_free(config);
}
