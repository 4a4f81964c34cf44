/* rediss://, against a real Redis. */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fleet/calls.h"
#include "fleet/crowd.h"

static redis store;
static int port;

static void start(const char *valid_for, const char *settings)
{
    make_certificate("store", valid_for);
    port = free_port();
    store = redis_plan(text("%s%s", tls_settings(port), settings));
    redis_start(&store);
    AWAIT(port_is_open(port));
}

static const char *trusting_url(void)
{
    return text("rediss://127.0.0.1:%d?ca_file=%s", port, scratch("store.crt"));
}

static void assert_shares(const char *url)
{
    ballast_guard *guard = guard_on(url, "rate_limit=100/s rate_max_wait=10s");
    await_state(guard, BALLAST_FLEET_SHARING);
    ck_assert(call_passes(guard));
    ballast_guard_free(guard);
}

static const struct {
    const char *valid_for, *host, *trusted, *certificate, *key;
    const char *complaint;
} cases[] = {
    {"IP:127.0.0.1", "127.0.0.1", "store.crt", "client.crt", "client.key", NULL},
    {"DNS:localhost", "localhost", "store.crt", "client.crt", "client.key", NULL},
    {"DNS:other.example", "localhost", "store.crt", NULL, NULL, "name 'localhost'"},
    {"DNS:localhost", "127.0.0.1", "store.crt", NULL, NULL, "'127.0.0.1'"},
    {"IP:127.0.0.1", "127.0.0.1", "client.crt", NULL, NULL, "not trusted"},
    {"IP:127.0.0.1", "127.0.0.1", NULL, NULL, NULL, "authority in ca_file="},
    {"IP:127.0.0.1", "127.0.0.1", "missing.crt", NULL, NULL, "cannot read certificates"},
    {"IP:127.0.0.1", "127.0.0.1", "store.crt", NULL, NULL, "may need client_cert"},
    {"IP:127.0.0.1", "127.0.0.1", "store.crt", "store.crt", "store.key", "not trust client_cert"},
    {"IP:127.0.0.1", "127.0.0.1", "store.crt", "client.crt", "store.key", "read client_cert"},
    {"IP:127.0.0.1", "127.0.0.1", "store.crt", "missing.crt", "client.key", "read client_cert"},
};

TEST_EACH(the_stores_certificate_and_name_are_verified, cases)
{
    make_certificate("client", "DNS:client.example");
    start(cases[_i].valid_for,
          "tls-ca-cert-file client.crt\ntls-auth-clients yes\nrequirepass s3cret");
    const char *url = text("rediss://:s3cret@%s:%d?db=0", cases[_i].host, port);
    if (cases[_i].trusted)
        url = text("%s&ca_file=%s", url, scratch(cases[_i].trusted));
    if (cases[_i].certificate)
        url = text("%s&client_cert=%s&client_key=%s", url, scratch(cases[_i].certificate),
                   scratch(cases[_i].key));
    if (cases[_i].complaint)
        assert_complains(url, BALLAST_FLEET_TLS, cases[_i].complaint);
    else
        assert_shares(url);
    ck_assert_str_eq(redis_say(&store, "DBSIZE"), cases[_i].complaint ? "0" : "1");
    redis_kill(&store);
}

TEST(the_systems_roots_follow_the_environment_and_ca_file_replaces_them)
{
    start("IP:127.0.0.1", "");
    make_certificate("other", "DNS:other.example");
    setenv("SSL_CERT_FILE", scratch("store.crt"), 1);
    assert_shares(text("rediss://127.0.0.1:%d", port));
    assert_complains(text("rediss://127.0.0.1:%d?ca_file=%s", port, scratch("other.crt")),
                     BALLAST_FLEET_TLS, "not trusted");
    redis_kill(&store);
}

TEST(proxy_variables_are_ignored)
{
    start("IP:127.0.0.1", "");
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    setenv("https_proxy", text("http://127.0.0.1:%d", free_port()), 1);
    assert_shares(trusting_url());
    redis_kill(&store);
}

TEST(the_wrong_scheme_is_named)
{
    start("IP:127.0.0.1", "");
    assert_complains(text("redis://:s3cret@127.0.0.1:%d", port), BALLAST_FLEET_UNREACHABLE,
                     "if it uses TLS, write rediss://");
    assert_complains(text("rediss://:s3cret@127.0.0.1:%d", store.port), BALLAST_FLEET_TLS,
                     "if it has no TLS, write redis://");
    redis_kill(&store);
}

TEST(a_restart_raises_no_sigpipe_and_leaks_no_descriptor)
{
    signal(SIGPIPE, SIG_DFL);
    start("IP:127.0.0.1", "");
    size_t before = open_descriptors();
    ballast_guard *guard = guard_on(trusting_url(), "rate_limit=100/s");
    await_state(guard, BALLAST_FLEET_SHARING);
    ck_assert(call_passes(guard));
    redis_kill(&store);
    await_state(guard, BALLAST_FLEET_ALONE);
    redis_start(&store);
    await_state(guard, BALLAST_FLEET_SHARING);
    ballast_guard_free(guard);
    ck_assert_uint_eq(open_descriptors(), before);
    redis_kill(&store);
}

TEST(a_forked_child_has_its_own_session_and_leaves_its_parents_whole)
{
    start("IP:127.0.0.1", "");
    ballast_guard *guard = guard_on(trusting_url(), "rate_limit=1000/s rate_max_wait=10s");
    await_state(guard, BALLAST_FLEET_SHARING);
    uint64_t before = redis_figure(&store, "total_connections_received");
    pid_t child = fork();
    if (child == 0) {
        await_state(guard, BALLAST_FLEET_SHARING);
        bool passed = call_passes(guard);
        ballast_guard_free(guard);
        _exit(passed ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    ck_assert(call_passes(guard));
    /* The child's, and this question's. */
    ck_assert_uint_eq(redis_figure(&store, "total_connections_received"), before + 2);
    ballast_guard_free(guard);
    redis_kill(&store);
}

TEST(the_fleets_bound_holds)
{
    enum {
        RATE = 200,
        BURST = 20
    };
    start("IP:127.0.0.1", "");
    crowd_plan plan = hungry_crowd(trusting_url(), RATE, BURST);
    crowd *workers = crowd_gather(&plan);
    crowd_release(workers);
    AWAIT(crowd_in_state(workers, BALLAST_FLEET_SHARING) == WORKERS);
    ballast_time from = crowd_time(workers);
    crowd_run_until(workers, from + SEC);
    crowd_stop(workers);
    crowd_assert_bound(workers, BURST, RATE);
    ck_assert_double_gt(crowd_count(workers, EVERYONE, from, from + SEC), RATE / 2.0);
    crowd_free(workers);
    redis_kill(&store);
}
