/* Endpoints in the Prometheus text and the status. */
#include <malloc.h>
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

#ifdef __GLIBC__ /* musl does not say how much is in use */
TEST(a_report_keeps_no_list_of_endpoints)
{
    attach(pair, 2);
    size_t before = 0;
    for (int i = 0; i < 300; i++) {
        if (i == 100)
            before = mallinfo2().uordblks;
        free(report_of(ballast_report_prometheus, &guard, 1, NULL));
        free(report_of(ballast_report_status, &guard, 1, NULL));
    }
    ck_assert_uint_le(mallinfo2().uordblks, before + 4096);
}
#endif

static void attempt_at(ballast_balancer *balancer, ballast_endpoint_sign sign, unsigned times)
{
    while (times-- > 0)
        ballast_balancer_report(balancer, ballast_balancer_pick(balancer, 0, now), sign, MS, now);
}

TEST_ROUNDS(a_shared_name_adds_its_counts_up_and_is_judged_by_its_busier_balancer, 3)
{
    ballast_balancer *failing = attach(pair, 1);
    ballast_balancer *working = attach(pair, 1);
    ballast_balancer *other = attach(&(ballast_endpoint){.name = "b"}, 1);
    ballast_endpoint_status statuses[2] = {[1] = {.name = "kept"}};
    ck_assert_uint_eq(ballast_guard_endpoints(guard, statuses, 1), 1);
    ck_assert_double_eq(statuses[0].share, 0);

    attempt_at(failing, BALLAST_ENDPOINT_FAILED, 4);
    attempt_at(working, BALLAST_ENDPOINT_SUCCEEDED, 3 + _i);
    attempt_at(other, BALLAST_ENDPOINT_SUCCEEDED, 11 - _i);
    ballast_balancer_pick(failing, 0, now);
    ballast_balancer_pick(working, 0, now);
    ck_assert_uint_eq(ballast_guard_endpoints(guard, statuses, 1), 1);
    ck_assert_int_eq(statuses[0].healthy, _i == 2);
    ck_assert_uint_eq(statuses[0].in_flight, 2);
    ck_assert_double_eq_tol(statuses[0].rate, (9 + _i) / 10.0, 1e-9);
    ck_assert_double_eq_tol(statuses[0].share, (9 + _i) / 20.0, 1e-9);
    ck_assert(strcmp(statuses[1].name, "kept") == 0 && statuses[1].share == 0);
    ck_assert_uint_eq(ballast_guard_endpoints(guard, statuses, 2), 2);
    ck_assert_double_eq_tol(statuses[1].share, (11 - _i) / 20.0, 1e-9);
}

TEST(detaching_one_balancer_leaves_the_others_and_is_harmless_twice)
{
    attach(&(ballast_endpoint){.name = "a"}, 1);
    ballast_balancer *middle = attach(&(ballast_endpoint){.name = "b"}, 1);
    attach((ballast_endpoint[]){{.name = "c", .group = 1}, {.name = "d", .group = 1}}, 2);
    for (int i = 0; i < 2; i++)
        ballast_guard_detach_balancer(guard, middle);
    ballast_balancer_free(middle);
    expect_in(ballast_report_status, "\"healthy\"", 3);
    expect_in(ballast_report_status, "\"b\"", 0);
    expect_in(ballast_report_status,
              "\"d\":{\"healthy\":true,\"role\":\"standby\",\"share\":0,\"failure_rate\":0,"
              "\"latency_ms\":null,\"in_flight\":0,\"attempts\":0,\"failures\":0}}}},",
              1);
}

static void attach_one(void *balancer)
{
    bool attached = ballast_guard_attach_balancer(guard, balancer);
    ck_assert_int_eq(attached, !allocation_failed());
    ballast_guard_detach_balancer(guard, balancer);
}

TEST(attaching_fails_without_memory)
{
    ballast_balancer *balancer = attach(pair, 2);
    ballast_guard_detach_balancer(guard, balancer);
    fail_each_allocation(attach_one, balancer);
    ballast_balancer_free(balancer);
}
