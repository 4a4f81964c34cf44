/* A dependency's HTTP client is made when it is first asked for. */
#include <pthread.h>

#include "config/live.h"
#include "http/client/client.h"
#include "registry/registry.h"
#include "support/fault_server.h"

static uint64_t max_response_of(ballast_http *client)
{
    http_settings *settings = ballast_http_settings_of(client);
    uint64_t size = settings->options.max_response;
    ballast_http_settings_release(settings);
    return size;
}

TEST(a_guard_has_no_client_until_one_is_asked_for)
{
    live it = {0};
    live_open(&it, STOCK "  max_response: 1\n");
    ballast_guard *guard = live_guard(&it, "stock");
    live_change(&it, STOCK "  max_response: 2\n");
    ck_assert_ptr_null(it.registry->dependencies->entries[0]->client);

    ballast_http *client = must(ballast_registry_http(it.registry, "stock", NULL));
    ck_assert_ptr_eq(ballast_http_guard(client), guard);
    ck_assert_uint_eq(max_response_of(client), 2);
    ballast_http_free(client);
    ballast_guard_free(guard);
    ballast_registry_free(it.registry);
}

TEST(a_change_to_the_file_replaces_what_the_program_gave_the_client)
{
    live it = {0};
    live_open(&it, STOCK "  max_response: 1\n");
    ballast_http *client = must(ballast_registry_http(it.registry, "stock", NULL));
    ck_assert(ballast_http_update(client, NULL, NULL));
    live_change(&it, STOCK "  max_response: 1\n  max_retries: 1\n");
    ck_assert_uint_eq(max_response_of(client), 1);
    ballast_http_free(client);
    ballast_registry_free(it.registry);
}

static void count_release(void *count)
{
    ++*(int *)count;
}

TEST(defaults_outlast_reloads_even_one_that_leaves_their_dependency_out)
{
    fault_server *server = FAULT_SERVER({.status = 200});
    const char *url = fault_server_url(server);
    live it = {0};
    live_open(&it, STOCK "  max_response: 1\n");
    int releases = 0;
    ballast_http_defaults defaults = {.headers = (const char *const[]){"X-Key: 1", NULL},
                                      .user = &releases,
                                      .release = count_release};
    ballast_http *client = must(ballast_registry_http(it.registry, "stock", NULL));
    ck_assert(ballast_http_set_defaults(client, &defaults, NULL));
    ballast_http_free(client);

    live_change(&it, STOCK "  max_response: 2\n");
    live_change(&it, "dependencies:\n other:\n  max_retries: 1\n");
    live_change(&it, "dependencies:\n other:\n  max_retries: 2\n");
    live_change(&it, text(STOCK "  url: %s\n", url));
    client = must(ballast_registry_http(it.registry, "stock", NULL));
    ballast_http_response_free(ballast_http_get(client, "/"));
    ck_assert_contains(fault_server_request(server, 0)->head, "X-Key: 1\r\n");

    ballast_registry_free(it.registry);
    ck_assert_int_eq(releases, 0);
    ballast_http_free(client);
    ck_assert_int_eq(releases, 1);
    fault_server_stop(server);
}

static void *look_up(void *registry)
{
    return ballast_registry_http(registry, "stock", NULL);
}

TEST(threads_that_ask_during_a_reload_share_one_client_which_follows_it)
{
    enum {
        THREADS = 4
    };
    for (int round = 0; round < 30; round++) {
        live it = {0};
        live_open(&it, STOCK "  max_response: 1\n");
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            ck_assert_int_eq(pthread_create(&threads[i], NULL, look_up, it.registry), 0);
        live_change(&it, STOCK "  max_response: 2\n");
        ballast_http *client = must(look_up(it.registry));
        for (int i = 0; i < THREADS; i++) {
            void *found;
            pthread_join(threads[i], &found);
            ck_assert_ptr_eq(found, client);
            ballast_http_free(found);
        }
        ck_assert_uint_eq(max_response_of(client), 2);
        ballast_http_free(client);
        ballast_registry_free(it.registry);
    }
}
