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

/* After one failure it may find another way to the bucket. */
static void ask_by_detours(void *address)
{
    atomic_bool stopping = false;
    ballast_router router = {.nodes = {.address = address, .stopping = &stopping}};
    ballast_bucket_request request = {.key = "test", .ask = {.terms = {1, 1}, .unit = 1}};
    ballast_trouble trouble = {0};
    while (!request.answered && ballast_router_run(&router, &request, &trouble))
        continue;
    ballast_router_close(&router);
    const char *message = request.answered ? request.trouble.error.message : trouble.error.message;
    if (!request.answered || *message) {
        ck_assert_msg(allocation_failed(), "%s", message);
        ck_assert_contains(message, "out of memory");
    }
}

static size_t fail_each_on_the_way_to(const char *url)
{
    ballast_address address;
    ck_assert(ballast_address_parse(url, &address, NULL));
    return fail_each_allocation(ask_by_detours, &address);
}

TEST(asking_a_sentinel_fails_cleanly_wherever_memory_runs_out)
{
    redis master = redis_plan("");
    redis_start(&master);
    redis sentinel = sentinel_start(&master, "");
    ck_assert_uint_gt(
        fail_each_on_the_way_to(text("redis+sentinel://127.0.0.1:%d/main", sentinel.port)),
        fail_each_on_the_way_to(master.url));
    redis_kill(&sentinel);
    redis_kill(&master);
}

TEST(following_a_clusters_redirect_fails_cleanly_wherever_memory_runs_out)
{
    redis nodes[2];
    int bus = 0;
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        bus = free_port();
        nodes[i] = redis_plan(
            text("cluster-enabled yes\ncluster-port %d\ncluster-config-file %d.nodes", bus, bus));
        redis_start(&nodes[i]);
    }
    redis_say(&nodes[1], "CLUSTER ADDSLOTSRANGE 0 16383");
    redis_say(&nodes[0], "CLUSTER MEET 127.0.0.1 %d %d", nodes[1].port, bus);
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        AWAIT(redis_answers_with(&nodes[i], "CLUSTER INFO", "cluster_state:ok"));
    ck_assert_uint_gt(fail_each_on_the_way_to(nodes[0].url), fail_each_on_the_way_to(nodes[1].url));
    redis_kill(&nodes[0]);
    redis_kill(&nodes[1]);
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
