/* Endpoints in the Prometheus text and the status. */
#include <stdlib.h>
#include <string.h>

#include "reports.h"
#include "support/allocation.h"

static fake_time now;
static ballast_guard *guard;

static ballast_balancer *attach(const ballast_endpoint *endpoints, size_t count)
{
    guard = guard ? guard : fake_clock_guard(&now, "");
    ballast_balancer *balancer = must(ballast_balancer_new(endpoints, count, NULL, NULL));
    ck_assert(ballast_guard_attach_balancer(guard, balancer));
    return balancer;
}

static void call_through(ballast_balancer *balancer, const char *letters)
{
    ballast_call_options options;
    ballast_call_options_init(&options);
    options.balancer = balancer;
    play(guard, letters, &options, &now);
}

static void expect_in(report_fn *report, const char *part, size_t times)
{
    char *whole = report_of(report, &guard, 1, NULL);
    ck_assert_msg(occurrences(whole, part) == times, "%s is not %zu times in %.1500s", part, times,
                  strstr(whole, "endpoint"));
    free(whole);
}

static const ballast_endpoint pair[] = {{.name = "a"}, {.name = "z", .backup = true}};

TEST(both_reports_give_each_endpoints_health_and_share)
{
    ballast_balancer *balancer = attach(pair, 2);
    for (int i = 0; i < 4; i++)
        call_through(balancer, "ts");
    static const char *const lines[] = {
        "healthy{dependency=\"test\",endpoint=\"a\"} 0\n",
        "healthy{dependency=\"test\",endpoint=\"z\"} 1\n",
        "attempts_total{dependency=\"test\",endpoint=\"z\"} 4\n",
        "failures_total{dependency=\"test\",endpoint=\"a\"} 4\n",
        "latency_seconds{dependency=\"test\",endpoint=\"z\"} 0.02\n",
        "share_ratio{dependency=\"test\",endpoint=\"z\"} 0.5",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        expect_in(ballast_report_prometheus, lines[i], 1);
    expect_in(ballast_report_status, "\"endpoints\":{\"a\":{\"healthy\":false,\"role\":\"active\"",
              1);
    expect_in(ballast_report_status, "\"z\":{\"healthy\":true,\"role\":\"backup\",\"share\":0.5",
              1);
    expect_in(ballast_report_status,
              "\"latency_ms\":null,\"in_flight\":0,\"attempts\":4,\"failures\":4}", 1);
}

TEST(the_endpoints_of_every_guard_are_reported)
{
    ballast_guard **guards = numbered_guards(2);
    ballast_balancer *balancer = must(ballast_balancer_new(pair, 2, NULL, NULL));
    ck_assert(ballast_guard_attach_balancer(guards[1], balancer));
    char *whole = report_of(ballast_report_prometheus, guards, 2, NULL);
    ck_assert_uint_eq(occurrences(whole, "ballast_endpoint_healthy{"), 2);
    free(whole);
    ballast_guard_detach_balancer(guards[1], balancer);
    ballast_balancer_free(balancer);
    free_guards(guards, 2);
}

TEST(a_name_stays_text)
{
    attach(&(ballast_endpoint){.name = "é\"} 1\n\\%s"}, 1);
    expect_in(ballast_report_prometheus, "endpoint=\"é\\\"} 1\\n\\\\%s\"} ", 5);
    expect_in(ballast_report_status, "\"é\\\"} 1\\u000a\\\\%s\":{", 1);
}

TEST(a_sign_just_past_the_control_codes_is_not_escaped)
{
    attach(&(ballast_endpoint){.name = "°"}, 1);
    expect_in(ballast_report_status, "\"°\":{", 1);
}

TEST(balancers_of_one_guard_share_a_series_for_each_name_until_they_are_detached)
{
    ballast_balancer *one = attach(pair, 1);
    ballast_balancer *other = attach(pair, 2);
    ck_assert(ballast_guard_attach_balancer(guard, one));
    call_through(one, "s");
    call_through(other, "s");
    expect_in(ballast_report_prometheus, "endpoint=\"a\"", 5);
    expect_in(ballast_report_prometheus, "attempts_total{dependency=\"test\",endpoint=\"a\"} 2\n",
              1);
    ballast_guard_detach_balancer(guard, one);
    ballast_guard_detach_balancer(guard, other);
    ballast_balancer_free(one);
    ballast_balancer_free(other);
    expect_in(ballast_report_prometheus, "endpoint", 0);
    expect_in(ballast_report_status, "endpoint", 0);
}

TEST(the_failures_of_a_name_add_up_across_balancers)
{
    ballast_balancer *both[] = {attach(pair, 1), attach(pair, 1)};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        call_through(both[i], "ts");
    expect_in(ballast_report_prometheus, "failures_total{dependency=\"test\",endpoint=\"a\"} 2\n",
              1);
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        ballast_guard_detach_balancer(guard, both[i]);
        ballast_balancer_free(both[i]);
    }
}

static ballast_balancer *attach_most(void)
{
    static ballast_endpoint many[BALLAST_MAX_ENDPOINTS];
    static char names[BALLAST_MAX_ENDPOINTS][8];
    for (size_t i = 0; i < COUNT_OF(many); i++) {
        snprintf(names[i], sizeof names[i], "%zu", i);
        many[i].name = names[i];
    }
    return attach(many, COUNT_OF(many));
}

TEST(the_series_and_the_memory_are_bounded)
{
    attach(pair, 2);
    size_t before = allocation_bytes();
    attach_most();
    ck_assert_uint_lt(allocation_bytes() - before, (size_t)220 * BALLAST_MAX_ENDPOINTS);
    before = allocation_bytes();
    expect_in(ballast_report_prometheus, "ballast_endpoint_healthy{", BALLAST_MAX_ENDPOINTS);
    ck_assert_uint_lt(allocation_bytes() - before, (size_t)400 * BALLAST_MAX_ENDPOINTS);
}

static void report_both(void *unused)
{
    (void)unused;
    static char room[32768];
    report_fn *reports[] = {ballast_report_prometheus, ballast_report_status};
    bool all = true;
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        ballast_buffer buffer;
        ballast_error error = {0};
        bool done =
            reports[i](&guard, 1, NULL, ballast_buffer_sink(&buffer, room, sizeof room), &error);
        ck_assert_int_eq(error.code, done ? BALLAST_ERROR_NONE : BALLAST_ERROR_NO_MEMORY);
        all &= done;
    }
    ck_assert_int_eq(all, !allocation_failed());
}

TEST(running_out_of_memory_is_an_error)
{
    attach(pair, 2);
    fail_each_allocation(report_both, NULL);
}
