/* What the reports show of a route that is cut off. */
#include <ballast/route.h>
#include <stdlib.h>
#include <string.h>

#include "reports.h"
#include "support/allocation.h"

static fake_time now;
static char lines[32768];
static ballast_event_log *events;
static ballast_guard *guard;

/* Leaves the route of `broken` open, with one call refused. */
static void cut_off(const char *name, uint32_t id)
{
    static ballast_buffer buffer;
    events = ballast_event_log_new(ballast_buffer_sink(&buffer, lines, sizeof lines), NULL, NULL);
    guard =
        logging_guard("stock", "max_retries=0 breaker_silence=0s breaker_open=1s", &now, events);
    ballast_call_options broken;
    ballast_call_options healthy;
    ballast_call_options_init(&broken);
    healthy = broken;
    healthy.route = "items";
    broken.route = name;
    broken.route_key.id = id;
    for (int i = 0; i < 6; i++) {
        play(guard, "s", &healthy, &now);
        play(guard, "t", &broken, &now);
    }
}

static void close_guard(void)
{
    ballast_guard_free(guard);
    ballast_event_log_free(events);
}

static void expect(report_fn *report, const char *part)
{
    char *whole = report_of(report, &guard, 1, NULL);
    ck_assert_contains(whole, part);
    free(whole);
}

TEST(a_route_with_no_name_is_shown_by_its_id_alone)
{
    cut_off(NULL, 0xabc);
    expect(ballast_report_status, "\"open_routes\":{\"00000abc\":{\"name\":null,\"state\":\"open\","
                                  "\"trip\":\"failures\",\"next_probe_ms\":9");
    expect(ballast_report_status, "\"level\":\"yellow\",\"rule\":\"route_open\"");
    expect(ballast_report_prometheus, "\nballast_routes_open{dependency=\"stock\"} 1\n");
    expect(ballast_report_prometheus, "\nballast_route_openings_total{dependency=\"stock\"} 1\n");
    expect(ballast_report_prometheus, "\nballast_route_refusals_total{dependency=\"stock\"} 1\n");
    expect(ballast_report_prometheus, "rule=\"route_open\"} 1\n");
    ck_assert_contains(lines, "\"event\":\"route_changed\",\"dependency\":\"stock\","
                              "\"route_id\":\"00000abc\",\"from\":\"closed\",\"to\":\"open\"");
    ck_assert_contains(lines, "\"event\":\"refused\",\"dependency\":\"stock\","
                              "\"route_id\":\"00000abc\"");
    ck_assert_contains(lines, "\"reason\":\"breaker_open\",\"scope\":\"route\"");
    close_guard();
}

TEST(a_name_stays_text)
{
    cut_off("a\"\n\xff", 0);
    expect(ballast_report_status, "\"name\":\"a\\\"\\u000a\\ufffd\"");
    ck_assert_contains(lines, "\"route\":\"a\\\"\\u000a\\ufffd\"");
    close_guard();
}

TEST(the_table_is_small_and_a_status_without_memory_fails)
{
    cut_off(NULL, 1);
    ballast_guard *other = logging_guard("other", "max_retries=0", &now, events);
    ballast_call_options options;
    ballast_call_options_init(&options);
    options.route_key.id = 1;
    size_t before = allocation_bytes();
    play(other, "t", &options, &now);
    ck_assert_uint_gt(allocation_bytes(), before);
    ck_assert_uint_le(allocation_bytes() - before, (size_t)22 * 1024);
    ballast_guard_free(other);

    char status[4096];
    ballast_buffer buffer;
    ballast_error error;
    ballast_sink sink = ballast_buffer_sink(&buffer, status, sizeof status);
    allocation_fail(1, FAIL_ONCE);
    ck_assert(!ballast_report_status(&guard, 1, NULL, sink, &error));
    ck_assert_int_eq(error.code, BALLAST_ERROR_NO_MEMORY);
    close_guard();
}
