/* Certificate files that many dependencies share. */
#include <sys/inotify.h>
#include <unistd.h>

#include "config/live.h"
#include "http/client/client.h"
#include "support/nginx.h"

#define SHARED                                                                      \
    "defaults: {ca_file: authority.pem, client_cert: me.pem, client_key: me.key}\n" \
    "dependencies: {a: , b: , c: , d: , e: , f: , g: , h: }\n"

static void make_certificates(void)
{
    make_certificate("authority", NULL, NULL);
    make_certificate("me", "authority", NULL);
}

static size_t count_openings(int watch)
{
    size_t openings = 0;
    for (struct inotify_event event; read(watch, &event, sizeof event) > 0;)
        openings += (event.mask & IN_OPEN) != 0;
    return openings;
}

TEST(a_load_does_not_try_them_again_for_each_dependency)
{
    make_certificates();
    int watch = inotify_init1(IN_NONBLOCK);
    /* With the closings between them, two openings are not told as one. */
    ck_assert_int_ge(inotify_add_watch(watch, scratch("me.key"), IN_OPEN | IN_CLOSE), 0);
    live it = {0};
    live_open(&it, SHARED);
    ck_assert_uint_eq(count_openings(watch), 2); /* for the fingerprint, and for the trial */
    live_change(&it, SHARED "# again\n");
    ck_assert_uint_eq(count_openings(watch), 3); /* and one to notice a change */
    ballast_registry_free(it.registry);
    close(watch);
}

TEST(each_dependency_has_what_it_would_have_read_alone)
{
    make_certificates();
    make_certificate("other", "authority", NULL);
    live it = {0};
    live_open(&it, "defaults: {ca_file: authority.pem, client_cert: me.pem, client_key: me.key}\n"
                   "dependencies:\n"
                   " first: {url: 'https://127.0.0.1/1'}\n"
                   " second: {url: 'https://127.0.0.1/2'}\n"
                   " other: {client_cert: other.pem, client_key: other.key}\n"
                   " nameless: {client_cert: null, client_key: ''}\n"
                   " trusting: {ca_file: null}\n");
    ballast_config *config = ballast_registry_config(it.registry);
    for (size_t i = 0; i < ballast_config_count(config); i++) {
        const ballast_dependency *dependency = ballast_config_at(config, i);
        ballast_http *client = must(ballast_registry_http(it.registry, dependency->name, NULL));
        http_settings *given = ballast_http_settings_of(client);
        http_settings *alone = must(ballast_http_settings_new(&dependency->http, NULL));
        ck_assert_msg(ballast_http_settings_equal(given, alone), "%s", dependency->name);
        ballast_http_settings_release(alone);
        ballast_http_settings_release(given);
        ballast_http_free(client);
    }
    ballast_config_free(config);
    ballast_registry_free(it.registry);
}

TEST(a_bad_one_is_held_against_each_dependency_that_names_it)
{
    live it = {0};
    live_open(&it, STOCK);
    live_write(&it, STOCK " a: {ca_file: deps.yaml}\n b: {ca_file: deps.yaml}\n");
    ck_assert_int_eq(ballast_registry_reload(it.registry, NULL), BALLAST_RELOAD_FAILED);
    ck_assert_uint_eq(it.problems.errors, 2);
    ck_assert_contains(it.problems.text, ":3: a: ca_file: ");
    ck_assert_contains(it.problems.text, ":4: b: ca_file: ");
    ballast_registry_free(it.registry);
}
