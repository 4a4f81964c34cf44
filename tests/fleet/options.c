/* The settings of a shared quota, and the store's URL. */
#include <stdio.h>

#include "fleet/address.h"
#include "fleet/options.h"
#include "fleet/with.h"
#include "support/fake_clock.h"
#include "support/suite.h"

static const struct {
    const char *url, *label, *user, *password;
    uint32_t database;
} good_urls[] = {
    {"redis://cache", "cache:6379", "", "", 0},
    {" REDIS://cache.example:7000/ \r\n", "cache.example:7000", "", "", 0},
    {"valkey://me:pw@10.0.0.1:1/15", "10.0.0.1:1", "me", "pw", 15},
    {"redis://:pw@[::1]:65535?db=2", "[::1]:65535", "", "pw", 2},
    {"redis://pw@[::1]", "[::1]:6379", "", "pw", 0},
    {"redis://me@cache?password=pw", "cache:6379", "me", "pw", 0},
    {"redis://:old@cache?password=pw", "cache:6379", "", "pw", 0},
    {"redis://old@cache?auth=pw", "cache:6379", "", "pw", 0},
    {"unix://me@/run/redis.sock?password=pw", "/run/redis.sock", "me", "pw", 0},
    {"redis://me:a/b+c=@d#e:f g@cache", "cache:6379", "me", "a/b+c=@d#e:f g", 0},
    {"redis://m%3ae:%25%3F%40@cache", "cache:6379", "m:e", "%?@", 0},
    {"rediss://cache?ca_file=/a&client_cert=/b&client_key=/c", "cache:6379", "", "", 0},
    {"unix:///run/redis@1.sock", "/run/redis@1.sock", "", "", 0},
    {"redis+unix://me:p@w@/run/a%20b.sock?db=3", "/run/a b.sock", "me", "p@w", 3},
    {"redis-socket:///run/redis.sock?database=3", "/run/redis.sock", "", "", 3},
    {"redis://cache/1?db=2&username=me&password=p%40w", "cache:6379", "me", "p@w", 2},
    {"rediss://cache?ssl_ca_certs=/a#1&ssl_cert_reqs=CERT_REQUIRED", "cache:6379", "", "", 0},
};

TEST_EACH(urls_are_read_as_people_write_them, good_urls)
{
    ballast_address address;
    ballast_error error = {0};
    ck_assert_msg(ballast_address_parse(good_urls[_i].url, &address, &error), "%s", error.message);
    ck_assert_str_eq(address.seeds->label, good_urls[_i].label);
    ck_assert_str_eq(address.login.user, good_urls[_i].user);
    ck_assert_str_eq(address.login.password, good_urls[_i].password);
    ck_assert_uint_eq(address.database, good_urls[_i].database);
}

TEST(a_lone_word_may_be_too_long_for_a_user)
{
    char url[400];
    snprintf(url, sizeof url, "redis://%0256d@cache?password=pw", 0);
    ballast_address address;
    ballast_error error = {0};
    ck_assert(!ballast_address_parse(url, &address, &error));
    ck_assert_ptr_nonnull(strstr(error.message, "the user is over 255 bytes"));
}

#define PAIR "a:26379 b:26380 master=main db=2 login=:pw"

static const struct {
    const char *url, *meaning;
} topologies[] = {
    {"redis+cluster://a", "cluster a:6379 master= db=0 login=: sentinel=:"},
    {"rediss://:pw@a:1,[::1]:2", "tls cluster a:1 [::1]:2 master= db=0 login=:pw sentinel=:"},
    {"valkeys-cluster://a,b", "tls cluster a:6379 b:6379 master= db=0 login=: sentinel=:"},
    /* go-redis */
    {"redis://u:pw@a:1?addr=b%3A2", "cluster a:1 b:2 master= db=0 login=u:pw sentinel=:"},
    {"redis://s:t@a/2?master_name=main&addr=b:26380&password=pw", "sentinel " PAIR " sentinel=s:t"},
    {"redis+sentinel://s:t@a,b:26380/main/2?password=pw", "sentinel " PAIR " sentinel=s:t"},
    {"redis+sentinel://me@a/main?password=pw",
     "sentinel a:26379 master=main db=0 login=me:pw sentinel=:"},
    /* Lettuce */
    {"redis-sentinel://pw@a,b:26380/2#main", "sentinel " PAIR " sentinel=:"},
    {"rediss-sentinel://pw@a,b:26380/2?sentinelMasterId=main", "tls sentinel " PAIR " sentinel=:"},
    {"redis-sentinel://pw@a,b:26380?database=2#main", "sentinel " PAIR " sentinel=:"},
    /* The libraries around redis-py */
    {"redis+sentinel://:pw@a,b:26380/main/2?sentinel_password=t#u",
     "sentinel " PAIR " sentinel=:t#u"},
    {"redis+sentinel://:pw@a,b:26380/main/2?sentinel_username=s&sentinel_password=t",
     "sentinel " PAIR " sentinel=s:t"},
    /* Celery */
    {"sentinel://:pw@a/2;sentinel://:pw@b:26380/2?master_name=main",
     "sentinel " PAIR " sentinel=:"},
    /* Symfony */
    {"redis://pw@?host[a]&host[b:26380]&redis_sentinel=main&dbindex=2&auth=t",
     "sentinel " PAIR " sentinel=:t"},
    {"redis://?host[a]&host[b:26380]&redis_sentinel=main&dbindex=2&auth=pw",
     "sentinel " PAIR " sentinel=:"},
    {"redis://pw@?host[a]&host[b:26380]&redis_sentinel=main&dbindex=2",
     "sentinel " PAIR " sentinel=:"},
    {"redis://?host[a]&auth=pw&redis_cluster=1",
     "cluster a:6379 master= db=0 login=:pw sentinel=:"},
};

TEST_EACH(clusters_and_sentinels_are_written_as_for_other_clients, topologies)
{
    static const char *const kinds[] = {"server", "cluster", "sentinel"};
    ballast_address address;
    ballast_error error = {0};
    ck_assert_msg(ballast_address_parse(topologies[_i].url, &address, &error), "%s", error.message);
    char meaning[256] = "";
    FILE *out = fmemopen(meaning, sizeof meaning, "w");
    fprintf(out, "%s%s", address.tls ? "tls " : "", kinds[address.kind]);
    for (size_t i = 0; i < address.seed_count; i++)
        fprintf(out, " %s", address.seeds[i].label);
    fprintf(out, " master=%s db=%u login=%s:%s sentinel=%s:%s", address.master, address.database,
            address.login.user, address.login.password, address.sentinel_login.user,
            address.sentinel_login.password);
    fclose(out);
    ck_assert_str_eq(meaning, topologies[_i].meaning);
}

static const struct {
    const char *url, *complaint;
} bad_urls[] = {
    {"s3cret@cache:6379", "must start with redis://"},
    {"http://:s3cret@cache", "must start with redis://"},
    {"redis://", "host is missing"},
    {"redis://:s3cret@", "host is missing"},
    {"redis://:s3cret@a,", "host is missing or malformed"},
    {"redis://[::1", "host is missing or malformed"},
    {"redis://[::1]s3cret", "host is missing or malformed"},
    {"redis://me:s3cret", "port"},
    {"redis://cache:0", "port"},
    {"redis://cache:65536", "port"},
    {"redis://cache:4294973675", "port"},
    {"redis://cache/s3cret", "database"},
    {"redis://cache/-1", "database"},
    {"redis://:s3cret%@cache", "write %25"},
    {"redis://:s3cret%00@cache", "control character"},
    {"redis://:s3cret\r\nPING@cache", "control character"},
    {"rediss://:s3cret@cache?ca_file=me@other", "%40"},
    {"redis://cache?pass=s3cret", "unknown option"},
    {"redis://cache?s3cret", "unknown option"},
    {"redis:s3cret@?host[a]", "must start with redis://"},
    {"redis+s3cret://cache", "must start with redis://"},
    {"sentinel+cluster://cache", "must start with redis://"},
    {"redis://a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a", "over 16 hosts"},
    {"redis+sentinel://:s3cret@a/0", "need the master's name"},
    {"redis+sentinel://a/0?password=a#s3cret", "need the master's name"},
    {"redis://a?master_name=", "name is empty"},
    {"redis://a?sentinel_password=s3cret", "needs the master's name"},
    {"redis+cluster://a?master_name=s3cret", "a Cluster has no master"},
    {"redis+sentinel://a/main/s3cret", "database"},
    {"unix:///a?addr=b", "one of several hosts"},
    {"rediss://cache?ssl_cert_reqs=none", "always verified"},
    {"redis://cache?ca_file=/a", "ca_file= needs TLS"},
    {"redis://cache?SSL_KeyFile=/a", "ssl_keyfile= needs TLS"},
    {"rediss://cache?client_key=/a", "needs client_cert"},
    {"unix://s3cret.sock", "absolute path"},
    {"unix:///s3cret/0123456789012345678901234567890123456789012345678901234567890123456789"
     "01234567890123456789012345678901234567890123456789",
     "over 103 bytes"},
};

TEST_EACH(a_bad_url_is_refused_without_being_quoted, bad_urls)
{
    ballast_fleet_options options;
    ballast_fleet_options_init(&options);
    ballast_error error = {0};
    ck_assert(!ballast_fleet_options_set(&options, "rate_store", bad_urls[_i].url, &error));
    ck_assert_int_eq(error.code, BALLAST_ERROR_INVALID);
    ck_assert_contains(error.message, bad_urls[_i].complaint);
    ck_assert_ptr_null(strstr(error.message, "s3cret"));
    ck_assert_ptr_null(options.rate_store);
}

static const struct {
    const char *url;
    bool works;
    const char *complaint;
} builds[] = {
    {"redis://cache", WITH_HIREDIS, "-Dfleet=enabled"},
    {"rediss://cache", WITH_HIREDIS, "-Dfleet=enabled"},
};

TEST_EACH(a_store_is_refused_only_if_the_build_cannot_reach_it, builds)
{
    ballast_fleet_options options;
    ballast_fleet_options_init(&options);
    ballast_error error = {0};
    ck_assert_int_eq(ballast_fleet_options_set(&options, "rate_store", builds[_i].url, &error),
                     builds[_i].works);
    ck_assert_int_eq(error.code, builds[_i].works ? BALLAST_ERROR_NONE : BALLAST_ERROR_UNSUPPORTED);
    if (!builds[_i].works)
        ck_assert_contains(error.message, builds[_i].complaint);
}

static const char *const no_stores[] = {NULL, "", "off", "false"};

TEST_EACH(without_a_store_nothing_else_is_needed, no_stores)
{
    ballast_fleet_options options;
    ballast_fleet_options_init(&options);
    options.rate_store = no_stores[_i];
    ballast_fleet *fleet = ballast_fleet_new(NULL);
    ballast_guard *guard = ballast_guard_new("test", NULL, NULL);
    ck_assert(ballast_fleet_join(fleet, guard, &options, NULL));

    ballast_fleet_status status;
    ballast_fleet_read(guard, &status);
    ck_assert_int_eq(status.state, BALLAST_FLEET_UNUSED);
    ck_assert(ballast_fleet_wait(guard, BALLAST_OFF, NULL));
    ballast_guard_free(guard);
    ballast_fleet_free(fleet);
}

#if WITH_HIREDIS
static const struct {
    const char *policy;
    uint32_t replicas;
    const char *complaint;
} gaps[] = {
    {"", 4, "needs rate_limit"},
    {"rate_limit=10/s", BALLAST_COUNT_OFF, "needs rate_replicas"},
    {"rate_limit=10/s", 0, "rate_replicas: 0 is out of range"},
};

TEST_EACH(a_store_needs_a_rate_and_a_count_of_replicas, gaps)
{
    ballast_fleet_options options = {.rate_store = "redis://cache",
                                     .rate_replicas = gaps[_i].replicas};
    ballast_policy policy = policy_from(gaps[_i].policy);
    ballast_error error = {0};
    ck_assert(!ballast_fleet_options_check(&options, &policy, &error));
    ck_assert_contains(error.message, gaps[_i].complaint);
}
#endif

TEST(every_key_can_be_set_and_read)
{
    ballast_fleet_options options;
    ballast_fleet_options_init(&options);
    ck_assert(ballast_fleet_options_set(&options, "rate_key", "maps", NULL));
    ck_assert(ballast_fleet_options_set(&options, "rate_replicas", "12", NULL));
    ballast_value values[3];
    for (size_t i = 0; i < 3; i++)
        ck_assert(ballast_fleet_options_get(&options, ballast_fleet_options_key(i), &values[i]));
    ck_assert_ptr_null(ballast_fleet_options_key(3));
    ck_assert(values[0].off);
    ck_assert_str_eq(values[1].string, "maps");
    ck_assert_str_eq(values[2].text, "12");

    char key[RATE_KEY_MAX + 2] = "";
    memset(key, 'k', RATE_KEY_MAX + 1);
    ck_assert(!ballast_fleet_options_set(&options, "rate_key", key, NULL));
    ck_assert_str_eq(options.rate_key, "maps");
}
