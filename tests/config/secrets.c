/* What is masked wherever settings and errors are printed. */
#include "config/secrets.h"

#include "config/list.h"
#include "config/loading.h"
#include "support/process.h"

static const char *const masked[][2] = {
    {"redis://:pw@host:6379/0", "redis://***@host:6379/0"},
    {"redis://pw/@host", "redis://***@host"},
    {"rediss+cluster://first.last:12/pw@a,b", "rediss+cluster://***@a,b"},
    {"VALKEY://p.w/pw@host", "VALKEY://***@host"},
    {"unix://p.w/pw@/run/a.sock", "unix://***@/run/a.sock"},
    {"sentinel://a.b/0;sentinel://:p/w@c/0", "sentinel://***"},
    {"redis+sentinel://a/main?sentinel_password=p#w",
     "redis+sentinel://a/main?sentinel_password=***#***"},
    {"https://token@host/", "https://***@host/"},
    {"https://KEY:@host/", "https://***@host/"},
    {"https://KEY:x-oauth-basic@host/", "https://***@host/"},
    {"me:pw@host:3128", "***@host:3128"},
    {"http:/me:pw@host", "http:/***@host"},
    {"http:///me:pw@host", "http://***@host"},
    {"http//me:pw@host", "http//***@host"},
    {"http://me:/pw@host", "http://***@host"},
    {"http://me:p@w/x@host", "http://***@host"},
    {"http://me@work:pw@host", "http://***@host"},
    {"http://me:123/pw@host", "http://***@host"},
    {"http://to/ken@host", "http://***@host"},

    {"http://host/?appid=KEY&units=metric", "http://host/?appid=***&units=***"},
    {"http://host?KEY", "http://host?***"},
    {"http://host/?S0VZ==&a=b=c", "http://host/?***&a=***"},
    {"http://host/?next=http://other/KEY", "http://host/?next=***"},
    {"http://host/a;session=KEY", "http://host/a;session=***"},
    {"http://host/?a=1;b#x&c=2", "http://host/?a=***#***"},
    {"http://host/#KEY", "http://host/#***"},
    {"host.example?k=KEY", "host.example?k=***"},
    {"unix:///run/redis?db=2", "unix:///run/redis?db=***"},
    {"http://me:pw@host/?api_key=k", "http://***@host/?api_key=***"},

    /* These can be read in two ways. */
    {"http://me:p/w#?@host", "http://***"},
    {"http://me:p?key=w@host/?token=t", "http://***"},
    {"http://host/?password=p@w", "http://***"},
    {"http://me:pw@host/?mail=a@KEY&key=k", "http://***&key=***"},
    {"http://host.example/?mail=a@KEY&key=k", "http://host.example/?mail=***&key=***"},

    {"http://a.example/ or http://me:pw@b.example/", "http://a.example/ or http://***@b.example/"},
    {"http://host.example:80/to/me@work", "http://host.example:80/to/me@work"},
    {"http://host:80/users/@me", "http://host:80/users/@me"},
    {"http://[::1]/users/@me", "http://[::1]/users/@me"},
    {"500;502 #soon", "500;502 #soon"},
};

TEST_EACH(secrets_are_masked_however_the_url_is_typed, masked)
{
    ballast_arena arena = {0};
    ck_assert_str_eq(ballast_without_secrets(&arena, masked[_i][0]), masked[_i][1]);
    ballast_arena_free(&arena);
}

static const char *const from_environment[][3] = {
    {"url", "https://hooks.example/services/T0/KEY", "https://hooks.example/***"},
    {"url", "https://me:pw@hooks.example/a@KEY?b=c", "https://***?b=***"},
    {"url", "https://hooks.example/KEY?a=b#c", "https://hooks.example/***?a=***#***"},
    {"url", "https://hooks.example/", "https://hooks.example/"},
    {"proxy", "socks5://KEY:@proxy.example:1080", "socks5://***@proxy.example:1080"},
    {"dns_fallback", "https://dns.example/KEY", "https://dns.example/***"},
    {"rate_key", "shop/stock", "shop/stock"},
    {"ca_file", "/etc/ca.pem", "/etc/ca.pem"},
};

TEST_EACH(a_url_from_the_environment_loses_its_path_too, from_environment)
{
    const char *const *row = from_environment[_i];
    told problems;
    ballast_config *config =
        try_load(STOCK, LIST(text("BALLAST_STOCK_%s=%s", row[0], row[1])), NULL, &problems);
    assert_value(config, "stock", row[0], row[2]);
    ballast_config_free(config);
}

static const char *const refused[][2] = {
    {"WINDOW=https://hooks.example/KEY", "\"https://hooks.example/***\" is not a duration"},
    {"WINDOW=https://KEY:@host/?appid=KEY", "\"https://***@host/?appid=***\" is not"},
    {"URL=https://hooks.example/KEY KEY", "the hidden part of \"https://hooks.example/***\""},
    {"RATE_STORE=redis://:KEY@host/0?KEY=1", "unknown option after the ?"},
    {"RATE_STORE=redis://:KEY?@host", "write ? as %3F"},
    {"RATE_LIMIT=100/week", "\"100/week\""},
};

TEST_EACH(an_error_gives_the_real_cause_and_no_secret, refused)
{
    told problems;
    try_load(STOCK, LIST(text("BALLAST_STOCK_%s", refused[_i][0])), NULL, &problems);
    ck_assert_contains(problems.text, refused[_i][1]);
    ck_assert_msg(!strstr(problems.text, "KEY"), "%s", problems.text);
}

TEST(a_name_that_is_a_url_is_refused_only_if_it_surely_holds_a_secret)
{
    told problems;
    ck_assert_ptr_null(try_load("dependencies: {'http://KEY@host': }", NULL, NULL, &problems));
    ck_assert_ptr_null(try_load("dependencies: {'http://me:KEY@host': }", NULL, NULL, &problems));
    ck_assert_ptr_null(try_load("dependencies: {'http://h/?token=1': }", NULL, NULL, &problems));
    ballast_config_free(must(try_load("dependencies: {'http://h/?v=1': }", NULL, NULL, &problems)));
    ck_assert_contains(problems.text, "\"http://h/?v=***\" may hold a secret");
    ballast_config_free(must_load("dependencies: {'http://h/v1': }", NULL, NULL));
}

#define LOGIN "https://HUSH:@host"

static const struct {
    const char *file;
    bool loads;
} named_with_a_login[] = {
    {"dependencies: {'" LOGIN "': }", true},
    {"dependencies: {'" LOGIN "': {rate_key: a}}", true},
    {"dependencies: {'https://host/?token=&HUSH': }", true},
    {"dependencies: {'" LOGIN "': {max_retries: many}}", false},
    {"dependencies: {'" LOGIN "': , '" LOGIN "': }", false},
};

TEST_ROUNDS(a_name_with_an_empty_password_loads_and_no_problem_shows_it,
            sizeof named_with_a_login / sizeof *named_with_a_login)
{
    told problems;
    ballast_config *config = try_load(named_with_a_login[_i].file, NULL, NULL, &problems);
    ck_assert_int_eq(config != NULL, named_with_a_login[_i].loads);
    ck_assert_contains(problems.text, "may hold a secret");
    ck_assert_msg(!strstr(problems.text, "HUSH"), "%s", problems.text);
    ballast_config_free(config);
}

TEST(such_a_name_is_found_as_written_and_suggested_masked)
{
    told problems;
    ballast_config *config = must(try_load("dependencies: {'" LOGIN "': }", NULL, NULL, &problems));
    ck_assert_ptr_nonnull(ballast_config_find(config, LOGIN, NULL));
    ballast_error error;
    ck_assert_ptr_null(ballast_config_find(config, LOGIN "s", &error));
    ck_assert_str_eq(
        error.message,
        "unknown dependency \"https://***@hosts\" (did you mean \"https://***@host\"?)");
    ballast_config_free(config);
}

TEST(each_item_of_a_list_is_masked_by_itself)
{
    ballast_arena arena = {0};
    ck_assert_str_eq(
        ballast_list_map(&arena, "http://u:p@a/?k=1 http://u:p@b", ballast_without_secrets),
        "http://***@a/?k=*** http://***@b");
    ballast_arena_free(&arena);
}
