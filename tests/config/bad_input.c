/* Files that are refused, and what is said about them. */
#include "config/loading.h"
#include "support/process.h"

static const char *const refused[][2] = {
    {STOCK "  max_retrys: 3\n",
     "deps.yaml:3: stock: unknown key \"max_retrys\" (did you mean \"max_retries\"?)"},
    {STOCK "  tenants:\n    gold: 1\n", "ballast_guard_set_tenant_limits"},
    {STOCK "  ca_fil: x\n", "did you mean \"ca_file\""},
    {STOCK "  timeout: 1s\n", "did you mean \"total_timeout\""},
    {STOCK "  fallback: x\n", "did you mean \"fallback_body\""},
    {STOCK "  max_retries:1\n  window: 1s\n", ":3: not valid YAML (put a space after the colon)"},
    {STOCK "  window: 1s\n  max_retries:1\n\n  # why\n  jitter: full\n",
     ":4: not valid YAML (put a space"},
    {STOCK "  window: 1s\n  url:http://host", ":4: not valid YAML (put a space"},
    {STOCK "  url: http://host:80\n  fallback_body: a: b\n", ":4: not valid YAML: mapping values"},
    {STOCK "  colour: red\n", ":3: stock: unknown key \"colour\""},
    {STOCK "  window: 1s\n  WINDOW: 1s\n", ":4: stock: \"WINDOW\" is repeated, first on line 3"},
    {STOCK " stock:\n", ":3: \"stock\" is repeated, first on line 2"},
    {STOCK "dependencies: {}\n", ":3: \"dependencies\" is repeated"},
    {"x-a: &a {}\n" STOCK "  <<: *a\n  <<: *a\n", ":5: << is repeated"},
    {STOCK "  base_delay: 200\n", ":3: stock: base_delay: \"200\" has no unit (add ms, s, m or h)"},
    {STOCK "  base_delay: 0,25s\n", ":3: stock: base_delay: \"0,25s\" has a comma"},
    {STOCK "  multiplier: 0.5\n", ":3: stock: multiplier: 0.5 is out of range (use 1 to 100)"},
    {STOCK "  rate_limit: 0/s\n", ":3: stock: rate_limit: 0/s is out of range"},
    {STOCK "  preset: fast\n", ":3: stock: preset: \"fast\" is not one of default, internal"},
    {"defaults: {window: 5}\n" STOCK "  window: 5s\n", ":1: defaults: window: \"5\" has no unit"},
    {STOCK "  breaker_open: 5s\n  breaker_open_max: 1s\n", ":4: stock: breaker_open_max: 1s is"},
    {STOCK "  breaker_open: 5s\n  breaker_open_max: 9\n", "has no unit"},
    {STOCK "  breaker_open: 5\n  breaker_open_max: 50ms\n", "has no unit"},
    {STOCK "  max_retries:\n", ":3: stock: max_retries: has no value"},
    {STOCK "  total_timeout: null\n", ":3: stock: total_timeout: has no value"},
    {STOCK "  url:\n", ":3: stock: url: has no value"},
    {STOCK "  fallback_body: {\"a\": 1}\n", ":3: stock: fallback_body: takes one value"},
    {STOCK "  fallback_body: \"a\\0b\"\n", ":3: text cannot hold a zero byte"},
    {STOCK "  ca_file: ~/ca.pem\n", ":3: stock: ca_file: only a shell knows what ~ stands for"},
    {STOCK "  client_key: |\n   one\n   two\n",
     ":3: stock: client_key: takes a file's path, not its"},
    {STOCK "  url: !env URL\n", ":3: the tag !env means nothing here"},
    {STOCK "  url: {{ url }}\n", ":3: a key must be a word"},
    {STOCK "  max_retries:3\n", ":2: stock: expected settings"},
    {STOCK "  - max_retries: 3\n", ":2: stock: expected settings"},
    {STOCK " max_retries: 3\n", ":3: max_retries: this is a setting, not a dependency"},
    {STOCK "max_retries: 3\n", ":3: max_retries: a setting goes under"},
    {STOCK "payments: {max_retries: 3}\n", ":3: unknown section \"payments\""},
    {STOCK "spare: &unused {max_retries: 3}\n", ":3: unknown section \"spare\""},
    {"default: &d {}\n" STOCK "  <<: *d\n", ":1: unknown section \"default\" (did you mean"},
    {"dependancies: {stock: }\n", "did you mean \"dependencies\""},
    {"dependencies:\n - stock\n", ":1: dependencies: expected names"},
    {"dependencies: {'': }\n", ":1: a dependency needs a name"},
    {"dependencies:\n http://me:pw@host: {window: 5}\n", ":2: the name \"http://***@host\" holds"},
    {"- stock\n", ":1: this is not a settings file"},
    {STOCK "---\n" STOCK, ":4: a second document starts here"},
    {STOCK "\tmax_retries: 3\n", "(indent with spaces, not tabs)"},
    {STOCK "  fallback_body: a: b\n", ":3: not valid YAML"},
    {STOCK "  window:\xc2\xa0 5s\n", ":3: not valid YAML (replace the no-break space"},
    {STOCK "  window:\xc2\xa0 5s\n  jitter: full\n", "(replace the no-break space"},
    {STOCK " \xc2\xa0search:\n", ":3: not valid YAML (replace the no-break space"},
    {"```yaml\n" STOCK "```\n", "(remove the lines of ```"},
    {"// ours\n{\n \"dependencies\": {}\n}", "(start a comment with #)"},
    {"// ours\n{\"dependencies\": {}}", "(start a comment with #)"},
    {"{\"dependencies\": {\"\\ud83d\": {}}}", "invalid Unicode character escape"},
    {STOCK "  url: \"http://cut", "not valid YAML: found unexpected end of stream"},
    {STOCK "  # caf\xe9\n", "(save the file as UTF-8 text)"},
    {STOCK "  <<: *missing\n", ":3: *missing refers to nothing"},
    {"dependencies: &self\n stock: *self\n", ":2: *self refers to nothing"},
    {STOCK "  <<: text\n", ":3: << can only merge a group of keys"},
    {"", "deps.yaml: the file has no dependencies"},
    {"# soon\n", "the file has no dependencies"},
    {"defaults: {preset: batch}\n", "the file has no dependencies"},
    {"dependencies:\n", ":1: the file has no dependencies"},
};

TEST_EACH(one_mistake_gets_one_error_with_its_place_and_cure, refused)
{
    told problems;
    ck_assert_ptr_null(try_load(refused[_i][0], NULL, NULL, &problems));
    ck_assert_contains(problems.text, refused[_i][1]);
    ck_assert_msg(problems.errors == 1, "%s", problems.text);
}

TEST(all_errors_come_at_once_in_the_order_of_the_file)
{
    const char *text = STOCK "  breaker_open_max: 1ms\n"
                             " b: {window: 1, jitter: some}\n"
                             "defaults: {nonsense: 1}\n";
    told problems;
    try_load(text, LIST("BALLAST_B_WINDOW=2"), LIST("window"), &problems);
    static const char *const order[] = {
        ":3: stock: breaker_open_max", ":4: b: window",    ":4: b: jitter", ":5: defaults: unknown",
        "BALLAST_B_WINDOW: b: window", "--set: \"window\""};
    const char *rest = problems.text;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        ck_assert_contains(rest, order[i]);
        rest = strstr(rest, order[i]);
    }

    ballast_error error;
    ck_assert_ptr_null(ballast_config_parse("f", text, strlen(text), NULL, &error));
    ck_assert_contains(error.message, "f:3: stock: breaker_open_max");
    ck_assert_contains(error.message, "; and 3 more");
}

TEST(a_bad_value_does_not_hide_a_conflict_between_other_keys)
{
    told problems;
    try_load(STOCK "  window: 5\n  breaker_open: 5s\n  breaker_open_max: 1s\n", NULL, NULL,
             &problems);
    ck_assert_uint_eq(problems.errors, 2);
    ck_assert_contains(problems.text, ":5: stock: breaker_open_max: 1s is");
}

static const char *const idle[][2] = {
    {"jitter: equal, jitter_factor: 0.6", "jitter_factor: has no effect without jitter: full"},
    {"jitter_range: 1s", ":2: stock: jitter_range: has no effect without jitter: fixed"},
    {"rate_burst: 5", "rate_burst: has no effect without rate_limit"},
    {"rate_key: shop", "rate_key: has no effect without rate_store"},
    {"rate_limit: 9/s, rate_replicas: 3", "rate_replicas: has no effect without rate_store"},
    {"fallback_status: 503", "fallback_status: has no effect without fallback_body"},
    {"fallback_type: text/plain", "fallback_type: has no effect without fallback_body"},
    {"fallback_stale_size: 1MiB", "fallback_stale_size: has no effect without fallback_stale"},
};

TEST_EACH(a_key_with_no_effect_gets_a_warning_unless_it_is_shared, idle)
{
    char text[256];
    snprintf(text, sizeof text, "dependencies:\n stock: {%s}\n", idle[_i][0]);
    told problems;
    ballast_config_free(try_load(text, NULL, NULL, &problems));
    ck_assert_msg(problems.warnings == 1 && problems.errors == 0, "%s", problems.text);
    ck_assert_contains(problems.text, idle[_i][1]);

    snprintf(text, sizeof text, "defaults: &d {%s}\ndependencies: {a: , b: *d, c: {<<: *d}}\n",
             idle[_i][0]);
    ballast_config_free(must_load(text, NULL, NULL));
}

TEST(a_key_that_works_or_holds_its_default_or_is_overridden_gets_no_warning)
{
    const char *text = STOCK "  jitter: fixed\n  jitter_range: 1s\n  jitter_factor: 1\n"
                             "  rate_limit: 1/s\n  rate_burst: 5\n  rate_key: null\n"
                             "  fallback_body: ''\n  fallback_status: 204\n"
                             "  fallback_stale: 1m\n  fallback_stale_size: 1MiB\n";
    ballast_config_free(must_load(text, NULL, NULL));
    ballast_config_free(must_load(text, NULL, LIST("rate_limit=off", "jitter=none")));
}

TEST(defaults_indented_as_a_dependency_get_a_warning)
{
    told problems;
    ballast_config_free(try_load(STOCK " defaults: {preset: batch}\n", NULL, NULL, &problems));
    ck_assert_uint_eq(problems.warnings, 1);
    ck_assert_contains(problems.text, ":3: this makes a dependency named \"defaults\"");
}

TEST(a_key_as_the_name_of_a_dependency_or_of_an_anchors_home_gets_a_warning)
{
    told problems;
    ballast_config *config = must(try_load("connection_lifetime: &short 5s\n" STOCK
                                           "  window: *short\n retry_statuses:\n",
                                           NULL, NULL, &problems));
    ck_assert_contains(problems.text, ":1: connection_lifetime: a setting goes under");
    ck_assert_contains(problems.text, ":5: retry_statuses: this is a setting");
    assert_value(config, "retry_statuses", "connection_lifetime", "1m");
    ballast_config_free(config);
}

static const char *const unfilled[] = {
    STOCK "  url: http://me:${PASSWORD}@host/\n",
    STOCK "  proxy: 'http://me:{{password}}@host/'\n",
    STOCK "  fallback_type: ${TYPE}\n  fallback_body: x\n",
    STOCK "  ca_file: ${TLS}/ca.pem\n  fallback_body: '${kept} {{too}}'\n",
};

TEST_EACH(a_placeholder_that_nothing_filled_in_gets_a_warning, unfilled)
{
    told problems;
    ballast_config_free(try_load(unfilled[_i], NULL, NULL, &problems));
    ck_assert_msg(problems.warnings == 1 && problems.errors == 0, "%s", problems.text);
    ck_assert_contains(problems.text, ":3: stock: ");
    ck_assert_contains(problems.text, "nothing fills in ${...}");
}

static const struct {
    const char *file;
    unsigned warnings;
} url_lists[] = {
    {STOCK "  url: http://a/v1,http://b/v1\n", 1},
    {STOCK "  url: http://a/v1;https://b/v1\n", 1},
    {STOCK "  url: http://a/v1,v2;httpd\n", 0},
    {STOCK "  url: http://a\n  backup_url: []\n", 0},
    {STOCK "  backup_url: []\n", 0},
};

TEST_EACH(odd_lists_of_urls_load_and_those_run_together_get_a_warning, url_lists)
{
    told problems;
    ballast_config_free(try_load(url_lists[_i].file, NULL, NULL, &problems));
    ck_assert_msg(problems.warnings == url_lists[_i].warnings && problems.errors == 0, "%s",
                  problems.text);
    if (problems.warnings)
        ck_assert_contains(problems.text, ":3: stock: url: URLs with a comma or a semicolon");
}

static const struct {
    const char *body;
    bool spoilt;
} bodies[] = {
    {"{\"in_stock\":\u00a0null}", true},
    {"[\u201cnone\u201d] ", true},
    {"{\"price\": \"\\\"5\u00a0\u20ac\"}", false},
    {"[503] r\u00e9essayez", false},
};

TEST_EACH(json_that_a_paste_has_spoilt_gets_a_warning_and_is_kept, bodies)
{
    char text[256];
    snprintf(text, sizeof text, STOCK "  fallback_body: '%s'\n", bodies[_i].body);
    told problems;
    ballast_config *config = try_load(text, NULL, NULL, &problems);
    ck_assert_uint_eq(problems.warnings, bodies[_i].spoilt);
    assert_value(config, "stock", "fallback_body", bodies[_i].body);
    ballast_config_free(config);
}

static const char *const with_password[] = {
    "url: 'http://me:hunter2@bad host/'",
    "url: 'ftp://me:hunter2@host/'",
    "url: 'http://me:hunter2 x/y@host/'",
    "proxy: 'gopher://me:hunter2@host'",
    "dns_fallback: 'gopher://me:hunter2@host'",
    "rate_store: 'memcache://me:hunter2@host'",
    "rate_store: 'redis://me:hunter2/%zz@host'",
    "max_retries: 'redis://:hunter2@host'",
    "ca_file: https://me:hunter2@host/ca.pem",
    "client_key: \"-----BEGIN PRIVATE KEY-----\\nhunter2\\n-----END PRIVATE KEY-----\\n\"",
    "client_key: '-----BEGIN PRIVATE KEY----- hunter2 -----END PRIVATE KEY-----'",
    "client_key: LS0tLS1CRUdJTiBQUklWQVRFhunter2",
    "url:http://me:hunter2@host: x",
    "url:http://me:hunter2@host",
    "window: 'http://me:hunter2-and-so-much-more-that-any-message-would-cut-it-short@host'",
};

TEST_EACH(no_error_shows_a_password, with_password)
{
    char text[256];
    snprintf(text, sizeof text, STOCK "  %s\n", with_password[_i]);
    told problems;
    const char *const *overrides = LIST("url:http://me:hunter2=@host", "http://me:hunter2@host");
    ck_assert_ptr_null(try_load(text, NULL, overrides, &problems));
    ck_assert_msg(problems.errors == 3 && !strstr(problems.text, "hunter2"), "%s", problems.text);
}

/* `head`, then `format` with (n + 1, n, n) for each n below `count`. */
static char *repeat(const char *head, const char *format, int count)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fputs(head, stream);
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    for (int n = 0; n < count; n++)
        fprintf(stream, format, n + 1, n, n);
    fclose(stream);
    return text;
}

static const struct {
    const char *head, *format;
    int count;
    const char *message;
} too_much[] = {
    {"x-a: ", "[", 100000, ":1: nested over 32 levels deep"},
    {"x-0: &a0 {}\n", "x-: &a%d {<<: *a%d}\n", 100, "nested over 32 levels deep"},
    {"x-0: &a0 [lol, lol, lol]\n", "x-: &a%d [*a%d, *a%d]\n", 28, "would take over 64 MiB"},
    {"x-0: &a0 {a: b}\n", "x-%1$d: &a%1$d {<<: [*a%2$d, *a%2$d, *a%2$d, *a%2$d, *a%2$d]}\n", 14,
     "would take over 64 MiB"},
    {STOCK, "#%1022d\n", 16 * 1024, "the file is over 16 MiB"},
    {"", "%%TAG !t%d! t\n", 100000, "the file has over 100 %TAG lines"},
    {"dependencies:\n", " d%d:\n", 100001, "there are over 100000"},
};

TEST_EACH(a_file_past_a_limit_is_refused, too_much)
{
    char *text = repeat(too_much[_i].head, too_much[_i].format, too_much[_i].count);
    told problems;
    ck_assert_ptr_null(try_load(text, NULL, NULL, &problems));
    ck_assert_contains(problems.text, too_much[_i].message);
    free(text);
}

TEST(a_large_default_counts_once_for_each_dependency)
{
    char *body = repeat("defaults: {fallback_body: '%d", "%1024d", 1024);
    char *head = repeat(body, "'}\ndependencies:\n", 1);
    char *text = repeat(head, " d%d:\n", 65);
    told problems;
    ck_assert_ptr_null(try_load(text, NULL, NULL, &problems));
    ck_assert_contains(problems.text, "with the defaults written out");
    free(text);
    free(head);
    free(body);
}

TEST(the_list_of_errors_ends_at_a_thousand_and_says_so)
{
    char *text = repeat("dependencies:\n", " d%d: {window: 1}\n", 3000);
    told problems = {0};
    ballast_config_options options = {.on_problem = note_problem, .user = &problems};
    ballast_error error;
    ck_assert_ptr_null(ballast_config_parse("f", text, strlen(text), &options, &error));
    ck_assert_uint_eq(problems.errors, 1001);
    ck_assert_contains(error.message, "and at least 999 more");
    free(text);
}

TEST(utf16_with_no_byte_order_mark_is_refused_with_the_cure)
{
    ballast_error error;
    ck_assert_ptr_null(ballast_config_parse("f", "d\0e\0p\0", 6, NULL, &error));
    ck_assert_contains(error.message, "save the file as UTF-8");
}

static const char *const unreadable[][2] = {
    {"/no/such/deps.yaml", "/no/such/deps.yaml: cannot be opened: No such file"},
    {"/", "/: cannot be read: Is a directory"},
    {"/dev/zero", "/dev/zero: the file is over 16 MiB"},
};

TEST_EACH(a_file_that_cannot_be_read_is_named, unreadable)
{
    ballast_error error;
    ck_assert_ptr_null(ballast_config_load(unreadable[_i][0], NULL, &error));
    ck_assert_contains(error.message, unreadable[_i][1]);
}
