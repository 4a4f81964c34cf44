/* `rate_store` from a file and from the command's flags, against a real Redis. */
#include "config/live.h"
#include "fleet/redis.h"
#include "target.h"

#define SHARED STOCK "  rate_limit: 1/h\n  rate_replicas: 2\n  rate_store: %s\n"

TEST(a_reload_joins_and_leaves_a_store_and_a_bad_one_does_neither)
{
    redis server = redis_plan("");
    redis_start(&server);
    live it = {.real_clock = true};
    live_open(&it, STOCK);
    ballast_guard *guard = live_guard(&it, "stock");

    live_write(&it, text(SHARED " last: {ca_file: missing.pem}\n", server.url));
    ck_assert_int_eq(ballast_registry_reload(it.registry, NULL), BALLAST_RELOAD_FAILED);
    ck_assert_int_eq(status_of(guard).state, BALLAST_FLEET_UNUSED);

    live_change(&it, text(SHARED, server.url));
    AWAIT(status_of(guard).state == BALLAST_FLEET_SHARING);

    live_change(&it, STOCK);
    ck_assert_int_eq(status_of(guard).state, BALLAST_FLEET_UNUSED);
    ck_assert_int_eq(call_ending_in(guard, BALLAST_SUCCESS).outcome, BALLAST_OK);
    ballast_guard_free(guard);
    ballast_registry_free(it.registry);
    redis_kill(&server);
}

TEST(two_registries_on_one_file_share_one_token)
{
    redis server = redis_plan("");
    redis_start(&server);
    for (int i = 0; i < 2; i++) {
        live it = {.real_clock = true};
        live_open(&it, text(SHARED "  rate_max_wait: 20s\n", server.url));
        ballast_guard *guard = live_guard(&it, "stock");
        AWAIT(status_of(guard).state == BALLAST_FLEET_SHARING);
        ck_assert_int_eq(call_ending_in(guard, BALLAST_SUCCESS).reason,
                         i ? BALLAST_REASON_RATE_LIMITED : BALLAST_REASON_NONE);
        ballast_guard_free(guard);
        ballast_registry_free(it.registry);
    }
    redis_kill(&server);
}

static ballast_guard *guard_for(const char *store)
{
    const char *sets[] = {"rate_limit=5/s", "rate_replicas=2", text("rate_store=%s", store), NULL};
    cli_target target;
    ck_assert(cli_target_open(&target, &(cli_arguments){.sets = sets}));
    ballast_guard *guard = cli_target_guard(&target, NULL);
    cli_target_close(&target);
    return guard;
}

TEST(the_commands_guard_shares_goes_on_alone_or_stops_at_a_wrong_password)
{
    redis server = redis_plan("requirepass right");
    ballast_guard *guard = must(guard_for(text("redis://:right@127.0.0.1:%d", server.port)));
    ck_assert_int_eq(status_of(guard).state, BALLAST_FLEET_ALONE);
    redis_start(&server);
    AWAIT(status_of(guard).state == BALLAST_FLEET_SHARING);
    ballast_guard_free(guard);
    ck_assert_ptr_null(guard_for(text("redis://:wrong@127.0.0.1:%d", server.port)));
    redis_kill(&server);
}
