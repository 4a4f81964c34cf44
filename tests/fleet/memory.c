/* Running out of memory. */
#include "fleet/calls.h"
#include "fleet/router.h"
#include "support/allocation.h"

static void join_and_leave(void *url)
{
    ballast_policy policy;
    ballast_policy_init(&policy, BALLAST_PRESET_DEFAULT);
    policy.rate_limit = 100;
    ballast_error error = {0};
    ballast_guard *guard = ballast_guard_new("test", &policy, &error);
    ballast_fleet *fleet = guard ? ballast_fleet_new(&error) : NULL;
    ballast_fleet_options options = {.rate_store = url, .rate_replicas = 2};
    bool joined = fleet && ballast_fleet_join(fleet, guard, &options, &error);

    ck_assert_int_eq(error.code, joined ? BALLAST_ERROR_NONE : BALLAST_ERROR_NO_MEMORY);
    if (guard)
        ck_assert_int_eq(status_of(guard).state != BALLAST_FLEET_UNUSED, joined);
    ballast_fleet_free(fleet);
    ballast_guard_free(guard);
}

TEST(joining_fails_cleanly_wherever_memory_runs_out)
{
    fail_each_allocation(join_and_leave, (void *)redis_plan("").url);
}

static void ask_once(void *address)
{
    atomic_bool stopping = false;
    ballast_router router = {.nodes = {.address = address, .stopping = &stopping}};
    ballast_bucket_request request = {.key = "test", .ask = {.terms = {1, 1}, .unit = 1}};
    ballast_trouble trouble = {0};
    while (!request.answered && ballast_router_run(&router, &request, &trouble))
        continue;
    ballast_router_close(&router);
    ck_assert_int_eq(request.answered, !allocation_failed());
    if (!request.answered)
        ck_assert_contains(trouble.error.message, "out of memory");
}

TEST(connecting_fails_cleanly_wherever_memory_runs_out)
{
    make_certificate("store", "DNS:localhost");
    int port = free_port();
    redis store = redis_plan(tls_settings(port));
    redis_start(&store);
    AWAIT(port_is_open(port));
    ballast_address address;
    ck_assert(ballast_address_parse(
        text("rediss://localhost:%d?ca_file=%s", port, scratch("store.crt")), &address, NULL));
    ck_assert(ballast_tls_prepare());
    fail_each_allocation(ask_once, &address);
    redis_kill(&store);
}

TEST(calls_allocate_nothing)
{
    redis store = redis_plan("");
    redis_start(&store);
    ballast_guard *guard = guard_on(store.url, "rate_limit=100000/s rate_max_wait=10s");
    await_state(guard, BALLAST_FLEET_SHARING);
    size_t before = allocation_count();
    ck_assert_uint_eq(count_passes(guard, 1000), 1000);
    ck_assert_uint_eq(allocation_count(), before);
    ballast_guard_free(guard);
    redis_kill(&store);
}
