/* The figures for memory that docs/metrics.md states. */
#include <string.h>

#include "core/base/platform.h"
#include "reports.h"
#include "support/allocation.h"

#define KIB ((size_t)1024)

static bool measure(const char *bytes, size_t size, void *total)
{
    (void)bytes;
    *(size_t *)total += size;
    return true;
}

TEST(a_guard_takes_a_fixed_amount_whatever_its_traffic)
{
    size_t written = 0;
    ballast_sink sink = {.write = measure, .user = &written};
    ballast_event_log *log = ballast_event_log_new(sink, NULL, NULL);
    fake_time now = 0;
    size_t before = allocation_bytes();
    ballast_guard *guard = logging_guard("stock", "", &now, log);
    ck_assert_uint_le(allocation_bytes() - before, (22 + 2 * ballast_shard_count()) * KIB);

    size_t allocations = allocation_count();
    static const char *const calls[] = {"s", "ts", "t", "hs", "r", "c", "c", "c", "c", "c", "s"};
    for (size_t i = 0; i < 5000; i++) {
        play(guard, calls[i % COUNT_OF(calls)], NULL, &now);
        now += i * MS;
    }
    ck_assert(ballast_guard_prometheus(guard, sink, NULL));
    ck_assert(ballast_report_status(&guard, 1, NULL, sink, NULL));
    ck_assert_uint_eq(allocation_count(), allocations);
    ballast_guard_free(guard);
    ballast_event_log_free(log);
}

TEST(a_report_on_many_guards_borrows_little_for_each)
{
    const size_t count = 1000;
    ballast_guard **guards = numbered_guards(count);
    size_t written = 0;
    ballast_sink sink = {.write = measure, .user = &written};
    size_t before = allocation_bytes();
    ck_assert(ballast_report_prometheus(guards, count, NULL, sink, NULL));
    ck_assert_uint_lt(allocation_bytes() - before, count * 2 * KIB);
    ck_assert_uint_lt(written, count * 8 * KIB);

    before = allocation_bytes();
    ck_assert(ballast_report_status(guards, count, NULL, sink, NULL));
    ck_assert_uint_le(allocation_bytes() - before, count * sizeof(char *));
    free_guards(guards, count);
}

static void report_everything(void *guards)
{
    size_t written = 0;
    ballast_sink sink = {.write = measure, .user = &written};
    ballast_error errors[3] = {0};
    ballast_event_log *log = ballast_event_log_new(sink, NULL, &errors[0]);
    bool done[] = {log, ballast_report_prometheus(guards, 2, NULL, sink, &errors[1]),
                   ballast_report_status(guards, 2, NULL, sink, &errors[2])};
    for (size_t i = 0; i < COUNT_OF(done); i++)
        ck_assert_int_eq(errors[i].code, done[i] ? BALLAST_ERROR_NONE : BALLAST_ERROR_NO_MEMORY);
    ck_assert_int_eq(done[0] && done[1] && done[2], !allocation_failed());
    ballast_event_log_free(log);
}

TEST(running_out_of_memory_is_an_error)
{
    ballast_guard **guards = numbered_guards(2);
    fail_each_allocation(report_everything, guards);
    free_guards(guards, 2);
}

/* Knows the guard "stock", mistakes "stok" for it, and is too poor to make "dear". */
static ballast_guard *make_guard(const char *name, void *unused, ballast_error *error)
{
    (void)unused;
    if (strcmp(name, "dear") == 0)
        allocation_fail(1, FAIL_ONCE);
    return strcmp(name, "none") == 0 ? NULL : ballast_guard_new("stock", NULL, error);
}

static const struct {
    const char *names[2];
    ballast_guard_lookup_fn *lookup;
    const char *message;
} bad_lookups[] = {
    {{"stock", "stok"}, make_guard, "no guard named \"stok\""},
    {{"stock", "none"}, make_guard, "no guard named \"none\""},
    {{"stock", "dear"}, make_guard, "out of memory"},
    {{"stock", "stock"}, make_guard, "two guards are named"},
    {{"stock", NULL}, make_guard, "guard 2 of 2 is NULL"},
    {{"stock", "stok"}, NULL, "looks guards up is NULL"},
};

TEST_EACH(a_report_by_name_says_why_it_lacks_a_guard, bad_lookups)
{
    size_t written = 0;
    ballast_sink sink = {.write = measure, .user = &written};
    const char *const *names = bad_lookups[_i].names;
    ballast_guard_lookup_fn *lookup = bad_lookups[_i].lookup;
    ballast_error errors[2];
    ck_assert(!ballast_report_prometheus_by_name(names, 2, lookup, NULL, NULL, sink, NULL));
    ck_assert(!ballast_report_prometheus_by_name(names, 2, lookup, NULL, NULL, sink, &errors[0]));
    ck_assert(!ballast_report_status_by_name(names, 2, lookup, NULL, NULL, sink, &errors[1]));
    ck_assert_contains(errors[0].message, bad_lookups[_i].message);
    ck_assert_contains(errors[1].message, bad_lookups[_i].message);
    ck_assert(ballast_report_prometheus_by_name(names, 1, make_guard, NULL, NULL, sink, NULL));
}
