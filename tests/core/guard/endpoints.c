/* The chain's endpoint step, and what a failure of one endpoint means for the other steps. */
#include <ballast/ballast.h>
#include <string.h>

#include "support/fake_clock.h"
#include "support/suite.h"

typedef struct behaviour {
    ballast_verdict verdict;
    ballast_cause cause;
    ballast_time takes, retry_after;
    bool writes;
} behaviour;

static const behaviour failing = {.verdict = BALLAST_TRANSIENT};

static fake_time now;
static ballast_guard *guard;
static ballast_call_options options;
static behaviour a, b;
static char path[64]; /* the endpoints that the last call tried */

/* They form a group, so that a call starts at a known one: "a", until it has failed. */
static void given(const char *settings, size_t count)
{
    ballast_endpoint endpoints[] = {{.name = "a", .data = &a, .group = 1},
                                    {.name = "b", .data = &b, .group = 1}};
    guard = fake_clock_guard(&now, settings);
    ballast_call_options_init(&options);
    options.balancer =
        ballast_balancer_new(endpoints, count, &(ballast_balancer_options){.seed = 1}, NULL);
    ck_assert(ballast_guard_attach_balancer(guard, options.balancer));
}

static ballast_verdict behave(ballast_attempt *attempt, void *unused)
{
    (void)unused;
    const behaviour *does = attempt->endpoint->data;
    path[attempt->number - 1] = attempt->endpoint->name[0];
    attempt->cause = does->cause;
    attempt->retry_after = does->retry_after;
    attempt->repeatable = !does->writes;
    now += does->takes;
    return does->verdict;
}

static ballast_result call(void)
{
    ballast_result result;
    memset(path, 0, sizeof path);
    ballast_guard_run(guard, behave, NULL, &options, &result);
    return result;
}

static ballast_snapshot snapshot(void)
{
    ballast_snapshot taken;
    ballast_guard_snapshot(guard, &taken);
    return taken;
}

static ballast_endpoint_status first_endpoint(void)
{
    ballast_endpoint_status status;
    ck_assert_uint_eq(ballast_guard_endpoints(guard, &status, 1), 1);
    return status;
}

TEST(the_first_retry_goes_elsewhere_at_once_and_later_calls_stay_there)
{
    given("", 2);
    a = failing;
    ballast_result result = call();
    ck_assert_str_eq(path, "ab");
    ck_assert_uint_eq(result.elapsed, 0);
    call();
    ck_assert_str_eq(path, "b");
}

TEST(later_retries_alternate_and_back_off)
{
    given("max_retries=3 jitter=none base_delay=100ms", 2);
    a = b = failing;
    ck_assert_uint_eq(call().elapsed, (200 + 400) * MS);
    ck_assert_str_eq(path, "abab");
    ck_assert_uint_eq(call().elapsed, (100 + 200 + 400) * MS);
}

/* `count` endpoints do as `a` does, and a backup, "z", does as `b` does. */
static void given_a_backup(const char *settings, size_t count)
{
    static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    ballast_endpoint endpoints[COUNT_OF(names) + 1] = {{.name = "z", .data = &b, .backup = true}};
    for (size_t i = 0; i < count; i++)
        endpoints[i + 1] = (ballast_endpoint){.name = names[i], .data = &a};
    given(settings, 1);
    ck_assert(ballast_balancer_replace(options.balancer, endpoints, count + 1, NULL));
}

TEST(retries_try_each_endpoint_once_and_then_the_backup)
{
    given_a_backup("max_retries=3", 3);
    a = failing;
    ck_assert_int_eq(call().outcome, BALLAST_OK);
    ck_assert_uint_eq(strspn(path, "abc"), 3);
    ck_assert_str_eq(path + 3, "z");
}

TEST(refused_connections_use_up_no_retries_while_an_endpoint_may_work)
{
    given_a_backup("max_retries=1 retry_budget=0% retry_reserve=0", 8);
    a = (behaviour){.verdict = BALLAST_TRANSIENT, .cause = BALLAST_CAUSE_CONNECT};
    ck_assert_uint_eq(call().elapsed, 0);
    ck_assert_str_eq(path + 8, "z");
}

TEST(refused_connections_use_up_retries_once_every_endpoint_has_failed)
{
    given_a_backup("max_retries=1", 8);
    a = b = (behaviour){.verdict = BALLAST_TRANSIENT, .cause = BALLAST_CAUSE_CONNECT};
    ck_assert_uint_eq(call().attempts, 9 + 1);
    ck_assert_uint_eq(call().attempts, 1 + 1);
}

TEST(the_trials_of_an_ill_endpoint_keep_no_rhythm)
{
    given_a_backup("max_retries=0 breaker_failures=off", 1);
    ballast_endpoint endpoints[] = {{.name = "a", .data = &a}, {.name = "b", .data = &b}};
    ck_assert(ballast_balancer_replace(options.balancer, endpoints, 2, NULL));
    a = failing;
    unsigned trials[2] = {0};
    for (int i = 0; i < 21000; i++)
        trials[i % 2] += call().outcome != BALLAST_OK && i >= 1000;
    ck_assert_uint_gt(trials[0], 25);
    ck_assert_uint_gt(trials[1], 25);
    ck_assert_uint_lt(trials[0] + trials[1], 120);
}

TEST(a_lone_endpoint_is_retried_after_a_backoff)
{
    given("max_retries=1 jitter=none base_delay=100ms", 1);
    a = failing;
    ck_assert_uint_eq(call().elapsed, 100 * MS);
    ck_assert_str_eq(path, "aa");
}

static const struct {
    const char *settings;
    behaviour first;
    const char *path;
    ballast_reason reason;
    ballast_time elapsed;
    uint64_t failures;
} cases[] = {
    {"max_retries=0", {.verdict = BALLAST_TRANSIENT}, "a", BALLAST_REASON_RETRIES_EXHAUSTED, 0, 1},
    {"", {.verdict = BALLAST_TRANSIENT, .writes = true}, "a", BALLAST_REASON_NOT_REPEATABLE, 0, 1},
    {"total_timeout=1s",
     {.verdict = BALLAST_TRANSIENT, .takes = SEC},
     "a",
     BALLAST_REASON_DEADLINE,
     SEC,
     1},
    {"retry_budget=0% retry_reserve=0",
     {.verdict = BALLAST_TRANSIENT},
     "ab",
     BALLAST_REASON_NONE,
     0,
     1},
    {"jitter=none base_delay=100ms",
     {.verdict = BALLAST_THROTTLED},
     "ab",
     BALLAST_REASON_NONE,
     100 * MS,
     1},
    {"jitter=none base_delay=100ms",
     {.verdict = BALLAST_TRANSIENT, .retry_after = SEC},
     "ab",
     BALLAST_REASON_NONE,
     1100 * MS,
     1},
    {"",
     {.verdict = BALLAST_BROKEN, .cause = BALLAST_CAUSE_CERTIFICATE},
     "ab",
     BALLAST_REASON_NONE,
     0,
     1},
    {"",
     {.verdict = BALLAST_BROKEN, .cause = BALLAST_CAUSE_TOO_LARGE},
     "a",
     BALLAST_REASON_BROKEN,
     0,
     1},
    {"", {.verdict = BALLAST_BROKEN}, "ab", BALLAST_REASON_NONE, 0, 1},
    {"", {.verdict = BALLAST_BROKEN, .writes = true}, "a", BALLAST_REASON_NOT_REPEATABLE, 0, 1},
    {"", {.verdict = BALLAST_REJECTED}, "a", BALLAST_REASON_REJECTED, 0, 0},
    {"", {.verdict = BALLAST_LOCAL}, "a", BALLAST_REASON_LOCAL, 0, 0},
};

TEST_EACH(what_follows_a_first_attempt, cases)
{
    given(cases[_i].settings, 2);
    a = cases[_i].first;
    ballast_result result = call();
    ck_assert_str_eq(path, cases[_i].path);
    ck_assert_int_eq(result.reason, cases[_i].reason);
    ck_assert_uint_eq(result.elapsed, cases[_i].elapsed);
    ck_assert_uint_eq(first_endpoint().failures, cases[_i].failures);
    ck_assert_uint_eq(first_endpoint().in_flight, 0);
}

TEST(a_certificate_that_is_bad_everywhere_is_broken)
{
    given("", 2);
    a = b = (behaviour){.verdict = BALLAST_BROKEN, .cause = BALLAST_CAUSE_CERTIFICATE};
    ck_assert_int_eq(call().reason, BALLAST_REASON_BROKEN);
    ck_assert_str_eq(path, "ab");
}

TEST(the_breaker_opens_only_once_every_endpoint_fails)
{
    given("breaker_failures=2 breaker_failure_rate=10% window_min_calls=2 max_retries=0", 2);
    a = failing;
    for (int i = 0; i < 10; i++)
        call();
    ck_assert_uint_eq(first_endpoint().failures, 4);
    ck_assert_uint_eq(snapshot().breaker_openings, 0);
    b = failing;
    call();
    call();
    ck_assert_uint_eq(snapshot().breaker_openings, 1);
}

TEST(the_budget_holds_when_every_endpoint_fails)
{
    given("breaker_failures=off retry_budget=0% retry_reserve=0", 2);
    a = b = failing;
    for (int i = 0; i < 100; i++)
        call();
    ck_assert_uint_eq(snapshot().attempts, 101);
}

/* A late answer and then a run of timeouts is the sign of an overload. */
TEST_ROUNDS(timeouts_engage_the_adaptive_limit_only_with_no_well_endpoint_beside, 2)
{
    given("attempt_timeout=1s breaker_failures=off", 1 + (size_t)_i);
    a.takes = 20 * MS;
    call();
    a.takes = 900 * MS;
    for (int i = 0; i < 3; i++)
        call();
    ballast_call calls[20];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        ballast_call_begin(&calls[i], guard, &options, now);
    now += SEC;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        ballast_call_report(&calls[i], BALLAST_TRANSIENT, now);
        ballast_call_cancel(&calls[i], now);
    }
    ck_assert_int_eq(snapshot().concurrency.adapting, _i == 0);
}

TEST(a_cancelled_attempt_counts_against_no_endpoint)
{
    given("", 2);
    ballast_call open;
    ballast_call_begin(&open, guard, &options, now);
    ck_assert_uint_eq(first_endpoint().in_flight, 1);
    ballast_call_cancel(&open, now);
    ck_assert_ptr_null(ballast_call_attempt(&open)->endpoint);
    ck_assert_uint_eq(first_endpoint().in_flight, 0);
    ck_assert_uint_eq(first_endpoint().failures, 0);
}

TEST(a_refused_call_takes_no_endpoint)
{
    given("breaker_force=open", 2);
    ck_assert_int_eq(call().reason, BALLAST_REASON_BREAKER_OPEN);
    ck_assert_uint_eq(first_endpoint().attempts, 0);
}
