/* BALLAST_<DEPENDENCY>_<KEY>. */
#include "config/loading.h"
#include "support/process.h"

#define FILE_TEXT \
    "dependencies: {stock: , stock-eu: , caf\xc3\xa9.v2: , a-b: , a_b: , pay: , pay_breaker: }\n"

static const char *const applied[][2] = {
    {"BALLAST_STOCK_MAX_RETRIES=1", "stock"},
    {"BALLAST_stock_max_retries=1", "stock"},
    {"BALLAST_STOCK_EU_MAX_RETRIES=1", "stock-eu"},
    {"BALLAST_STOCK-EU_MAX_RETRIES=1", "stock-eu"},
    {"BALLAST_CAF__V2_MAX_RETRIES=1", "caf\xc3\xa9.v2"},
};

TEST_EACH(a_variable_changes_its_own_dependency_alone, applied)
{
    ballast_config *config = must_load(FILE_TEXT, LIST(applied[_i][0]), NULL);
    const ballast_dependency *dependency;
    for (size_t i = 0; (dependency = ballast_config_at(config, i)); i++)
        ck_assert_uint_eq(dependency->policy.max_retries,
                          strcmp(dependency->name, applied[_i][1]) == 0 ? 1 : 4);
    ballast_config_free(config);
}

static const struct {
    const char *variables[3];
    bool fatal;
    const char *message;
} noticed[] = {
    {{"BALLAST_STOCK_MAX_RETRYS=1"},
     true,
     "BALLAST_STOCK_MAX_RETRYS: stock: unknown key \"max_retrys\" (did you mean \"max_retries\"?)"},
    {{"BALLAST_STOCK_EU_TIMEOUT=1s"}, true, "stock-eu: unknown key \"timeout\""},
    {{"BALLAST_STOCK_WINDOW=5"}, true, "BALLAST_STOCK_WINDOW: stock: window: \"5\" has no unit"},
    {{"BALLAST_STOCK_WINDOW="}, true, "is empty"},
    {{"BALLAST_STOCK_FALLBACK_BODY=\xff"}, true, "fallback_body: the value is not UTF-8"},
    {{"BALLAST_STOCK_BREAKER_OPEN_MAX=1ms"}, true, "_OPEN_MAX: stock: breaker_open_max: 1ms is"},
    {{"BALLAST_A_B_WINDOW=5s"}, true, "could be window of \"a-b\" or window of \"a_b\""},
    {{"BALLAST_STOCK_WINDOW=5s", "BALLAST_stock_window=6s"}, true, "also set by BALLAST_STOCK_W"},
    {{"BALLAST_STOCK_PORT=8080"}, true, "stock: unknown key \"port\""},
    {{"BALLAST_STOCK_SERVICE_HOST=stock.example"}, true, "unknown key \"service_host\""},
    {{"BALLAST_STOCK_NAME=stock"}, true, "unknown key \"name\""},
    {{"BALLAST_STOCK_ENV_RETRIES=1"}, true, "unknown key \"env_retries\""},
    {{"BALLAST_STOCK_PORT=tcp://10.0.0.1:80", "BALLAST_STOCK_ULR=tcp://a"}, true, "\"ulr\""},
    {{"BALLAST_STOKC_WINDOW=5s"}, false, "BALLAST_STOKC_WINDOW: names no dependency"},
    {{"BALLAST_MAX_RETRIES=1"}, false, "BALLAST_MAX_RETRIES: names no dependency"},
    {{"BALLAST_STOCK_US_WINDOW=5s"}, false, "stock: unknown key \"us_window\""},
};

TEST_EACH(a_variable_that_cannot_apply_is_not_ignored_in_silence, noticed)
{
    told problems;
    ballast_config_free(try_load(FILE_TEXT, noticed[_i].variables, NULL, &problems));
    ck_assert_contains(problems.text, noticed[_i].message);
    ck_assert_uint_eq(problems.errors, noticed[_i].fatal);
    ck_assert_uint_eq(problems.warnings, !noticed[_i].fatal);
}

TEST(a_variable_is_noticed_when_the_last_dependency_has_gone)
{
    told problems;
    ballast_config_free(
        try_load("dependencies: {}\n", LIST("BALLAST_STOCK_WINDOW=5s"), NULL, &problems));
    ck_assert_contains(problems.text, "BALLAST_STOCK_WINDOW: names no dependency");
}

TEST(a_longer_name_does_not_capture_a_key_that_starts_like_it)
{
    ballast_config *config = must_load(FILE_TEXT, LIST("BALLAST_PAY_BREAKER_OPEN=1s"), NULL);
    assert_value(config, "pay", "breaker_open", "1s");
    ballast_config_free(config);
}

TEST(variables_meant_for_something_else_are_left_alone)
{
    ballast_config_free(must_load(
        FILE_TEXT, LIST("BALLAST=1", "BALLAST_=1", "BALLAST_HOME=/", "STOCK_URL=x", "BALLAST_X"),
        NULL));
}

static const char *const services[] = {"BALLAST", "BALLAST_STOCK", "BALLAST_STOCK_EU",
                                       "BALLAST_STOCK_DB", "BALLAST_STOCK_PROXY"};

TEST_EACH(the_links_of_kubernetes_and_docker_are_ignored, services)
{
    static const char *const links[] = {
        "SERVICE_HOST=10.0.0.11",
        "SERVICE_HOST=fd00::b",
        "SERVICE_PORT=80",
        "SERVICE_PORT_HTTP_ALT=8080",
        "SERVICE_PORT_PROXY=3128",
        "PORT=tcp://10.0.0.11:80",
        "PORT=udp://[fd00::b]:53",
        "PORT=sctp://10.0.0.11:9",
        "PORT_80_TCP=tcp://10.0.0.11:80",
        "PORT_80_TCP_ADDR=10.0.0.11",
        "PORT_80_TCP_PORT=80",
        "PORT_80_TCP_PROTO=tcp",
        "PORT_80_TCP_PORT_END=89",
        "PORT_53_UDP_ADDR=10.0.0.11",
        "PORT_9_SCTP_PROTO=sctp",
        "ENV_LANG=C",
        "ENV_DATABASE_URL=postgres://db",
        "NAME=/shop/ballast-stock",
    };
    const char *environment[COUNT_OF(links) + 2] = {"BALLAST_STOCK_MAX_RETRIES=1"};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        environment[i + 1] = text("%s_%s", services[_i], links[i]);
    ballast_config *config =
        must_load("dependencies: {stock: , stock-eu: , service: , port: }", environment, NULL);
    assert_value(config, "stock", "max_retries", "1");
    assert_value(config, "stock", "proxy", "(not set)");
    ballast_config_free(config);
}

TEST(a_variable_that_fits_two_dependencies_goes_to_the_longer_name)
{
    ballast_config *config =
        must_load("dependencies: {x: {url: 'http://x'}, x-backup: , y: {url: 'http://y'}}",
                  LIST("BALLAST_X_BACKUP_URL=http://one", "BALLAST_Y_BACKUP_URL=http://two"), NULL);
    assert_value(config, "x-backup", "url", "http://one");
    assert_value(config, "x", "backup_url", "(not set)");
    assert_value(config, "y", "backup_url", "http://two");
    ballast_config_free(config);
}

static const char *const tenant_keys[][3] = {
    {"rate_limit", "RATE_LIMIT=7/s", "7/s"},
    {"rate_burst", "RATE_BURST=7", "7"},
    {"max_concurrent", "MAX_CONCURRENT=7", "7"},
};

TEST_EACH(a_dependency_whose_name_ends_in_tenant_keeps_its_variables, tenant_keys)
{
    const char *const *row = tenant_keys[_i];
    char key[32];
    char of_x[64];
    char of_y[64];
    snprintf(key, sizeof key, "tenant_%s", row[0]);
    snprintf(of_x, sizeof of_x, "BALLAST_X_TENANT_%s", row[1]);
    snprintf(of_y, sizeof of_y, "BALLAST_Y_TENANT_%s", row[1]);
    ballast_config *config =
        must_load("defaults: {rate_limit: 1/s, tenant_rate_limit: 1/s, tenant_max_concurrent: 1}\n"
                  "dependencies: {x: , x-tenant: , y: }",
                  LIST(of_x, of_y), NULL);
    assert_value(config, "x-tenant", row[0], row[2]);
    assert_value(config, "x", key, _i ? "1" : "1/s");
    assert_value(config, "y", key, row[2]);
    ballast_config_free(config);
}

/* The shorter key wins, so a new one that ends an older key would take over its variables. */
TEST(only_the_documented_keys_end_in_another)
{
    const char *known = "backup_url tenant_rate_limit tenant_rate_burst tenant_max_concurrent";
    for (size_t i = 0; ballast_config_key(i); i++)
        for (const char *tail = ballast_config_key(i); (tail = strchr(tail, '_')); tail++)
            for (size_t j = 0; ballast_config_key(j); j++)
                if (strcmp(tail + 1, ballast_config_key(j)) == 0)
                    ck_assert_contains(known, ballast_config_key(i));
}

TEST(the_process_environment_applies_even_with_no_file)
{
    setenv("BALLAST_STOCK_MAX_RETRIES", "1", 1);
    ballast_config_options options;
    ballast_config_options_init(&options);
    options.only = "stock";
    ballast_config *config = ballast_config_load(NULL, &options, NULL);
    assert_value(config, "stock", "max_retries", "1");
    ballast_config_free(config);
}
