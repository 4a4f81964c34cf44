/* Dependencies that nobody has looked up, and so have no guard yet. */
#include <ballast/call.h>
#include <stdlib.h>
#include <string.h>

#include "config/live.h"
#include "registry/registry.h"
#include "support/allocation.h"

static bool has_guard(live *it, const char *name)
{
    return ballast_dependency_set_find(it->registry->dependencies, name)->guard != NULL;
}

static bool (*const reports[])(ballast_registry *, ballast_sink, ballast_error *) = {
    ballast_registry_prometheus,
    ballast_registry_status,
};

static char written[2][1 << 16];

static ballast_sink into(int which)
{
    static ballast_buffer buffer;
    return ballast_buffer_sink(&buffer, written[which], sizeof written[which]);
}

TEST_EACH(a_report_is_the_same_with_or_without_guards_and_keeps_none, reports)
{
    live it = {0};
    live_open(&it, STOCK "  rate_limit: 5/s\n  max_concurrent: 7\n watched: {observe: on}\n");
    it.now += BALLAST_MINUTE;
    ck_assert(reports[_i](it.registry, into(0), NULL));
    ck_assert(!has_guard(&it, "stock") && !has_guard(&it, "watched"));
    ck_assert_contains(written[0], "\"watched\"");

    ballast_guard_free(live_guard(&it, "stock"));
    ballast_guard_free(live_guard(&it, "watched"));
    ck_assert(has_guard(&it, "stock"));
    it.now += BALLAST_MINUTE;
    ck_assert(reports[_i](it.registry, into(1), NULL));
    ck_assert_int_eq(strcmp(written[0], written[1]), 0);
    ballast_registry_free(it.registry);
}

static size_t bytes_to_open(int count)
{
    static char settings[1 << 14];
    int length = snprintf(settings, sizeof settings, STOCK);
    for (int i = 0; i < count; i++)
        length += snprintf(settings + length, sizeof settings - (size_t)length,
                           " s%d: {url: \"http://127.0.0.1/%d\"}\n", i, i);
    live it = {0};
    size_t before = allocation_bytes();
    live_open(&it, settings);
    ballast_registry_free(it.registry);
    return allocation_bytes() - before;
}

TEST(each_takes_at_most_5_kb)
{
    ck_assert_uint_le(bytes_to_open(300) - bytes_to_open(100), (size_t)200 * 5000);
}

TEST(a_late_guard_has_the_last_settings_that_were_applied)
{
    live it = {0};
    live_open(&it, STOCK "  max_retries: 1\n");
    live_change(&it, STOCK "  max_retries: 2\n");
    live_write(&it, STOCK "  max_retries: 3\n  breaker_force: open\n bad: {ca_file: none.pem}\n");
    ck_assert_int_eq(ballast_registry_reload(it.registry, NULL), BALLAST_RELOAD_FAILED);
    ballast_guard *guard = live_guard(&it, "stock");
    ck_assert_uint_eq(policy_of(guard).max_retries, 2);
    ck_assert_int_eq(call_ending_in(guard, BALLAST_SUCCESS).outcome, BALLAST_OK);
    ballast_guard_free(guard);
    ballast_registry_free(it.registry);
}

TEST(a_late_guard_is_shut_down_with_its_registry)
{
    live it = {0};
    live_open(&it, STOCK);
    ballast_registry_shutdown(it.registry);
    ballast_guard *guard = live_guard(&it, "stock");
    ck_assert_int_eq(call_ending_in(guard, BALLAST_SUCCESS).reason, BALLAST_REASON_CANCELLED);
    ballast_guard_free(guard);
    ballast_registry_free(it.registry);
}

static int breaker_changes;

static void count_breaker_changes(const ballast_event *event, void *user)
{
    (void)user;
    breaker_changes += event->kind == BALLAST_EVENT_BREAKER_CHANGED;
}

TEST(forcing_its_breaker_is_an_event)
{
    live it = {.on_event = count_breaker_changes};
    live_open(&it, STOCK);
    live_change(&it, STOCK "  breaker_force: open\n");
    ck_assert_int_eq(breaker_changes, 1);
    ballast_registry_free(it.registry);
}

TEST(half_a_clock_is_refused_on_opening)
{
    live it = {0};
    live_open(&it, STOCK);
    ballast_registry_options options;
    ballast_registry_options_init(&options);
    options.clock.now = fake_clock_options(&it.now).clock.now;
    ballast_error error;
    ck_assert_ptr_null(ballast_registry_open(it.path, &options, &error));
    ck_assert_contains(error.message, "set both now and sleep_until");
    ballast_registry_free(it.registry);
}

static bool look_up_guard(ballast_registry *registry, ballast_sink unused, ballast_error *error)
{
    (void)unused;
    ballast_guard *guard = ballast_registry_guard(registry, "stock", error);
    bool found = guard != NULL;
    ballast_guard_free(guard);
    return found;
}

static bool look_up_client(ballast_registry *registry, ballast_sink unused, ballast_error *error)
{
    (void)unused;
    ballast_http *client = ballast_registry_http(registry, "stock", error);
    bool found = client != NULL;
    ballast_http_free(client);
    return found;
}

static bool (*const uses[])(ballast_registry *, ballast_sink, ballast_error *) = {
    look_up_guard,
    look_up_client,
    ballast_registry_prometheus,
    ballast_registry_status,
};

TEST_EACH(no_memory_for_a_guard_is_an_error_and_the_next_try_works, uses)
{
    size_t nth = 0;
    do {
        live it = {0};
        live_open(&it, STOCK " other:\n");
        ballast_error error = {0};
        allocation_fail(++nth, FAIL_ONCE);
        bool done = uses[_i](it.registry, into(0), &error);
        allocation_recover();
        ck_assert_int_eq(done, !allocation_failed());
        ck_assert_int_eq(error.code, done ? BALLAST_ERROR_NONE : BALLAST_ERROR_NO_MEMORY);
        ck_assert(uses[_i](it.registry, into(0), NULL));
        ballast_registry_free(it.registry);
    } while (allocation_failed());
    ck_assert_uint_gt(nth, 2);
}
