/* Reloading with real threads, processes and servers. */
#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config/live.h"
#include "registry/registry.h"
#include "support/fault_server.h"
#include "support/nginx.h"

enum {
    CALLERS = 8,
    RELOADS = 1000
};

typedef struct traffic {
    live it;
    ballast_guard *held, *broken;
    atomic_bool stop;
    atomic_size_t rounds, wrong;
} traffic;

static void *keep_calling(void *opaque)
{
    traffic *all = opaque;
    while (!all->stop) {
        ballast_guard *found = live_guard(&all->it, "stock");
        ballast_guard *passing = ballast_registry_guard(all->it.registry, "passing", NULL);
        all->wrong += found != all->held;
        all->wrong += call_ending_in(found, BALLAST_SUCCESS).outcome != BALLAST_OK;
        all->wrong += passing && call_ending_in(passing, BALLAST_SUCCESS).outcome != BALLAST_OK;
        all->wrong +=
            call_ending_in(all->broken, BALLAST_SUCCESS).reason != BALLAST_REASON_BREAKER_OPEN;
        ballast_guard_free(passing);
        ballast_guard_free(found);
        all->rounds++;
        sched_yield();
    }
    return NULL;
}

TEST(eight_threads_lose_no_call_through_a_thousand_reloads)
{
    traffic all = {.it.real_clock = true};
    live_open(&all.it, STOCK " broken:\n" BRITTLE);
    all.held = live_guard(&all.it, "stock");
    all.broken = live_guard(&all.it, "broken");
    call_ending_in(all.broken, BALLAST_TRANSIENT);
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        pthread_create(&threads[i], NULL, keep_calling, &all);

    for (int i = 0; i < RELOADS; i++) {
        for (size_t before = all.rounds; all.rounds == before;)
            sched_yield();
        live_change(&all.it, text(STOCK "  max_retries: %d\n  max_concurrent: %s\n  window: %ds\n"
                                        " broken: {breaker_failures: %d}\n%s",
                                  i % 5, i % 2 ? "off" : "100", 1 + i % 7, 1 + i,
                                  i % 3 ? "" : " passing:\n"));
    }
    all.stop = true;
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);

    ck_assert_uint_eq(all.wrong, 0);
    ck_assert_uint_ge(all.rounds, RELOADS);
    ck_assert_uint_eq(snapshot_of(all.held).ok, all.rounds);
    ck_assert_uint_eq(snapshot_of(all.broken).calls, all.rounds + 1);
    ck_assert_uint_eq(snapshot_of(all.broken).breaker_openings, 1);
    ck_assert_int_eq(all.it.applied, RELOADS);
    ballast_guard_free(all.held);
    ballast_guard_free(all.broken);
    ballast_registry_free(all.it.registry);
}

/* As the kubelet does it: a new folder, one rename of ..data, and the old folder removed. */
static void publish_config_map(int version, const char *settings)
{
    const char *folder = text("..v%d", version);
    ck_assert_int_eq(mkdir(scratch(folder), 0700), 0);
    write_file(scratch(text("%s/deps.yaml", folder)), settings, strlen(settings));
    ck_assert_int_eq(symlink(folder, scratch("..data_tmp")), 0);
    ck_assert_int_eq(rename(scratch("..data_tmp"), scratch("..data")), 0);
    unlink(scratch(text("..v%d/deps.yaml", version - 1)));
    rmdir(scratch(text("..v%d", version - 1)));
}

TEST(the_watcher_follows_a_config_maps_symlink_swap)
{
    live it = {.path = scratch("deps.yaml")};
    publish_config_map(0, STOCK "  max_retries: 0\n");
    ck_assert_int_eq(symlink("..data/deps.yaml", it.path), 0);
    live_open(&it, NULL);
    ballast_guard *guard = live_guard(&it, "stock");
    ck_assert(ballast_registry_watch(it.registry, MS, NULL));
    ck_assert(ballast_registry_watch(it.registry, 2 * MS, NULL)); /* still one thread */
    for (int version = 1; version <= 3; version++) {
        publish_config_map(version, text(STOCK "  max_retries: %d\n", version));
        AWAIT(it.applied == version);
        ck_assert_uint_eq(policy_of(guard).max_retries, version);
    }
    publish_config_map(4, STOCK "  max_retries: many\n");
    AWAIT(it.failed == 1);
    ballast_registry_free(it.registry);
    ck_assert_contains(it.problems.text, "deps.yaml:3: stock: max_retries");
    ck_assert_uint_eq(policy_of(guard).max_retries, 3);
    ballast_guard_free(guard);
}

TEST(freeing_does_not_wait_out_the_interval)
{
    live it = {0};
    live_open(&it, STOCK);
    ballast_error error;
    ck_assert(!ballast_registry_watch(it.registry, 0, &error));
    ck_assert_contains(error.message, "use 1ms to 1d");
    ck_assert(ballast_registry_watch(it.registry, BALLAST_DAY, NULL));
    ballast_registry_free(it.registry);
}

static const char *body_from(ballast_http *client)
{
    const ballast_http_response *response = ballast_http_get(client, "/");
    const char *body = response->result.outcome == BALLAST_FAILED
                           ? ballast_cause_name(response->result.cause)
                           : text("%s", response->reply.body);
    ballast_http_response_free(response);
    return body;
}

TEST(a_client_follows_its_url_and_otherwise_keeps_its_connection)
{
    fault_server *first = FAULT_SERVER({.status = 200, .body = "first"});
    fault_server *second = FAULT_SERVER({.status = 200, .body = "second"});
    live it = {.real_clock = true};
    live_open(&it, text(STOCK "  url: %s\n", fault_server_url(first)));
    ballast_http *client = ballast_registry_http(it.registry, "stock", NULL);
    ck_assert_str_eq(body_from(client), "first");
    live_change(&it, text(STOCK "  url: %s\n  max_retries: 1\n", fault_server_url(first)));
    ck_assert_str_eq(body_from(client), "first");
    ck_assert_uint_eq(fault_server_connections(first), 1);
    live_change(&it, text(STOCK "  url: %s\n", fault_server_url(second)));
    ck_assert_str_eq(body_from(client), "second");
    ballast_http_free(client);
    ballast_registry_free(it.registry);
    fault_server_stop(first);
    fault_server_stop(second);
}

static void install(const char *from, const char *to)
{
    ck_assert_int_eq(rename(scratch(from), scratch(to)), 0);
}

TEST(rotated_certificates_are_picked_up_but_not_half_of_a_pair)
{
    make_certificate("authority", NULL, NULL);
    make_certificate("trusted", NULL, NULL);
    make_certificate("server", "authority", "IP:127.0.0.1");
    make_certificate("me", "authority", NULL);
    make_certificate("renewed", "authority", NULL);
    nginx server = nginx_start(
        (nginx_options){.certificate = "server",
                        .server = "ssl_client_certificate authority.pem; ssl_verify_client on;"
                                  "location / { return 200 $ssl_client_s_dn; }"});
    live it = {.real_clock = true};
    live_open(&it, text(STOCK "  url: %s\n  ca_file: trusted.pem\n"
                              "  client_cert: me.pem\n  client_key: me.key\n",
                        server.url));
    ballast_http *client = ballast_registry_http(it.registry, "stock", NULL);
    ck_assert(ballast_registry_watch(it.registry, 2 * MS, NULL));
    ck_assert_str_eq(body_from(client), "certificate");

    install("authority.pem", "trusted.pem");
    AWAIT(it.applied == 1);
    ck_assert_str_eq(body_from(client), "CN=me");

    install("renewed.pem", "me.pem");
    AWAIT(it.failed == 1);
    ck_assert_str_eq(body_from(client), "CN=me");

    install("renewed.key", "me.key");
    AWAIT(it.applied >= 2);
    ck_assert_str_eq(body_from(client), "CN=renewed");
    ballast_http_free(client);
    ballast_registry_free(it.registry);
    ck_assert_contains(it.problems.text, "deps.yaml:5: stock: client_cert: ");
    nginx_stop(&server);
}

static void wait_to_be_freed(const ballast_event *event, void *user)
{
    if (event->kind == BALLAST_EVENT_BREAKER_CHANGED)
        AWAIT(ballast_cancel_requested(((live *)user)->registry->stop_watching));
}

TEST(freeing_in_the_middle_of_a_reload_leaves_held_guards_working)
{
    live it = {.on_event = wait_to_be_freed};
    live_open(&it, STOCK " other:\n");
    ballast_guard *forced = live_guard(&it, "stock");
    ballast_guard *other = live_guard(&it, "other");
    ck_assert(ballast_registry_watch(it.registry, MS, NULL));
    live_write(&it, STOCK "  breaker_force: open\n other:\n");
    AWAIT(snapshot_of(forced).breaker.state == BALLAST_BREAKER_OPEN);
    ballast_registry_free(it.registry);
    ck_assert_int_eq(call_ending_in(other, BALLAST_SUCCESS).outcome, BALLAST_OK);
    ballast_guard_free(forced);
    ballast_guard_free(other);
}

static atomic_int pausing; /* 1 asks the watcher to stop inside a reload; 2 says that it has */

static void pause_inside_the_reload(const ballast_event *event, void *user)
{
    (void)user;
    int asked = 1;
    if (event->kind == BALLAST_EVENT_BREAKER_CHANGED &&
        atomic_compare_exchange_strong(&pausing, &asked, 2))
        AWAIT(pausing == 0);
}

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define __SANITIZE_THREAD__ 1 /* NOLINT: clang's way to say what gcc says with this */
#endif
#endif

static bool carry_on_in_child(live *it)
{
    bool reloaded = ballast_registry_reload(it->registry, NULL) == BALLAST_RELOAD_APPLIED;
    ballast_guard_free(live_guard(it, "new"));
#ifndef __SANITIZE_THREAD__ /* which forbids threads in the child of a threaded process */
    ballast_registry_watch(it->registry, MS, NULL);
    live_write(it, STOCK " newer:\n");
    AWAIT(it->applied == 2);
#endif
    ballast_registry_free(it->registry);
    return reloaded;
}

TEST(a_child_forked_in_the_middle_of_a_reload_can_finish_it_and_watch)
{
    live it = {.on_event = pause_inside_the_reload};
    live_open(&it, STOCK);
    pausing = 1;
    ck_assert(ballast_registry_watch(it.registry, MS, NULL));
    live_write(&it, STOCK "  breaker_force: open\n new:\n");
    AWAIT(pausing == 2);
    pid_t child = fork();
    if (child == 0)
        _exit(!carry_on_in_child(&it));
    int status;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    pausing = 0;
    AWAIT(it.applied >= 1);
    ballast_registry_free(it.registry);
}
