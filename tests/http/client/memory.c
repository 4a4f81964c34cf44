/* Each of Ballast's allocations fails in turn, while a client learns the addresses of a name. */
#include <unistd.h>

#include "http/client/stub_resolver.h"
#include "http/rig.h"
#include "support/allocation.h"
#include "support/nginx.h"

typedef struct scene {
    const char *url;
    bool spreads;
} scene;

static bool call_is_ok(ballast_http *client)
{
    const ballast_http_response *response = ballast_http_get(client, "/");
    bool ok = response->result.outcome == BALLAST_OK;
    if (ok)
        ck_assert_str_eq(response->reply.body, "answer");
    else
        ck_assert_msg(allocation_failed() && response->result.cause == BALLAST_CAUSE_RESOURCES,
                      "%s", response->message);
    ballast_http_response_free(response);
    return ok;
}

static size_t addresses_in_use(ballast_guard *guard)
{
    ballast_endpoint_status statuses[2];
    return ballast_guard_endpoints(guard, statuses, COUNT_OF(statuses));
}

static void learn_addresses(void *user)
{
    const scene *test = user;
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    policy.base_delay = 0;
    policy.dns_balance = test->spreads ? BALLAST_SWITCH_ON : BALLAST_SWITCH_OFF;
    ballast_http_options options;
    ballast_http_options_init(&options);
    options.url = test->url;
    options.proxy = "none";

    ballast_error error = {0};
    ballast_guard *guard = ballast_guard_new("test", &policy, &error);
    ballast_http *client = guard ? ballast_http_new(guard, &options, &error) : NULL;
    if (client) {
        AWAIT(!call_is_ok(client) || allocation_failed() || addresses_in_use(guard) == 2);
        call_is_ok(client);
        allocation_recover();
        ck_assert(call_is_ok(client));
    } else {
        ck_assert_int_eq(error.code, BALLAST_ERROR_NO_MEMORY);
    }
    ballast_http_free(client);
    ballast_guard_free(guard);
}

TEST_ROUNDS(a_client_that_ran_out_of_memory_over_a_names_addresses_recovers, 2)
{
    nginx server = nginx_start((nginx_options){.server = "return 200 answer;"});
    int refusing = bind_loopback_at(2, &server.port);
    name_leads_to = "127.0.0.1 127.0.0.2";
    scene test = {text("http://stock.test:%d", server.port), _i == 1};
    fail_each_allocation(learn_addresses, &test);
    close(refusing);
    nginx_stop(&server);
}
END_TEST
