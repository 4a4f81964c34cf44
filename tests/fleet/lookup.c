/* A store's name, with a resolver that the test controls. */
#include "fleet/calls.h"
#include "http/client/stub_resolver.h"

static ballast_guard *guard_by_name(const redis *store)
{
    return guard_on(text("redis://store.test:%d", store->port), "rate_limit=100/s");
}

TEST(a_guard_is_freed_while_its_lookup_hangs)
{
    redis store = redis_plan("");
    hang_until = ballast_cancel_new(NULL);
    ballast_guard *guard = guard_by_name(&store);
    AWAIT(hanging == 1);
    ballast_guard_free(guard);
    ck_assert_int_eq(hanging, 1);
    ballast_cancel_request(hang_until);
    AWAIT(hanging == 0);
}

TEST(a_slow_lookup_is_not_repeated_and_its_answer_is_used)
{
    redis store = redis_plan("");
    redis_start(&store);
    hang_until = ballast_cancel_new(NULL);
    ballast_guard *guard = guard_by_name(&store);
    AWAIT(strstr(status_of(guard).message, "the name lookup has not answered"));
    ck_assert(call_passes(guard));
    ballast_cancel_request(hang_until);
    await_state(guard, BALLAST_FLEET_SHARING);
    ck_assert_int_eq(lookups, 1);
    ballast_guard_free(guard);
    redis_kill(&store);
}

TEST(a_failed_lookup_is_named_and_then_each_address_is_tried)
{
    redis store = redis_plan("");
    redis_start(&store);
    name_leads_to = "";
    ballast_guard *guard = guard_by_name(&store);
    AWAIT(strstr(status_of(guard).message, "cannot find the host"));
    int refusing = store.port;
    bind_loopback_at(2, &refusing);
    name_leads_to = "127.0.0.2 127.0.0.1";
    await_state(guard, BALLAST_FLEET_SHARING);
    ballast_guard_free(guard);
    redis_kill(&store);
}
