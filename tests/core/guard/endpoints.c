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

/* Staying, and moving on. */

static const struct {
    bool advanced, resumable;
    ballast_verdict verdict;
    ballast_cause cause;
    const char *next; /* NULL if the call ends */
    ballast_time wait;
    uint64_t failures;
} gains[] = {
    {true, false, BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECTION_LOST, "a", 100 * MS, 0},
    {false, true, BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECT, "a", 100 * MS, 1},
    {false, true, BALLAST_BROKEN, BALLAST_CAUSE_PROTOCOL, NULL, 0, 1},
    {false, false, BALLAST_TRANSIENT, BALLAST_CAUSE_CONNECTION_LOST, "b", 0, 1},
};

TEST_EACH(a_retry_stays_where_it_has_something_to_resume_and_backs_off_there, gains)
{
    given("jitter=none base_delay=100ms", 2);
    ballast_call open;
    ballast_call_begin(&open, guard, &options, now);
    ballast_attempt *attempt = ballast_call_attempt(&open);
    attempt->advanced = gains[_i].advanced;
    attempt->resumable = gains[_i].resumable;
    attempt->cause = gains[_i].cause;
    ballast_step step = ballast_call_report(&open, gains[_i].verdict, now);
    ck_assert_uint_eq(first_endpoint().failures, gains[_i].failures);
    ck_assert_int_eq(step, gains[_i].next ? BALLAST_STEP_WAIT : BALLAST_STEP_DONE);
    if (!gains[_i].next)
        return;
    ck_assert_uint_eq(ballast_call_wake_time(&open), gains[_i].wait);
    ballast_call_resume(&open, gains[_i].wait);
    ck_assert_str_eq(attempt->endpoint->name, gains[_i].next);
    ck_assert(!attempt->advanced && !attempt->resumable);
}

TEST(a_retry_whose_endpoint_has_left_the_list_goes_to_another)
{
    given("base_delay=0s", 2);
    ballast_call open;
    ballast_call_begin(&open, guard, &options, now);
    ballast_call_attempt(&open)->resumable = true;
    ballast_call_report(&open, BALLAST_TRANSIENT, now);
    ck_assert(
        ballast_balancer_replace(options.balancer, &(ballast_endpoint){.name = "c"}, 1, NULL));
    ballast_call_resume(&open, now);
    ck_assert_str_eq(ballast_call_attempt(&open)->endpoint->name, "c");
}

static const struct {
    ballast_cause cause;
    unsigned attempts;
} searches[] = {{BALLAST_CAUSE_DNS, 4}, {BALLAST_CAUSE_CONNECT, 4}, {BALLAST_CAUSE_TLS, 2}};

TEST_EACH(only_an_attempt_that_found_no_server_is_free, searches)
{
    given_a_backup("max_retries=1", 3);
    a = (behaviour){.verdict = BALLAST_TRANSIENT, .cause = searches[_i].cause};
    ck_assert_uint_eq(call().attempts, searches[_i].attempts);
}

static bool is_any_but(const ballast_endpoint *endpoint, void *id)
{
    return endpoint->id != *(uint32_t *)id;
}

TEST(free_attempts_end_even_while_other_calls_keep_finding_an_endpoint_well)
{
    given("max_retries=1 retry_budget=off base_delay=0s", 2);
    ballast_call open;
    ballast_attempt *attempt = ballast_call_attempt(&open);
    ballast_call_begin(&open, guard, &options, now);
    for (int i = 0; i < 1000 && attempt->endpoint; i++) {
        const ballast_endpoint *other = ballast_balancer_pick_matching(options.balancer, is_any_but,
                                                                       &attempt->endpoint_id, now);
        ballast_balancer_report(options.balancer, other, BALLAST_ENDPOINT_SUCCEEDED, MS, now);
        attempt->cause = BALLAST_CAUSE_CONNECT;
        ballast_call_report(&open, BALLAST_TRANSIENT, now);
        ballast_call_resume(&open, now);
    }
    ck_assert_uint_eq(ballast_call_result(&open)->attempts, BALLAST_MAX_ENDPOINTS + 1);
}

TEST(a_retry_that_must_back_off_is_paid_for_even_beside_a_well_endpoint)
{
    given("retry_budget=0% retry_reserve=0", 2);
    a.verdict = BALLAST_THROTTLED;
    ck_assert_int_eq(call().reason, BALLAST_REASON_RETRY_BUDGET);
}

TEST(a_rejection_shows_that_an_endpoint_works_but_not_how_fast)
{
    given("max_retries=0", 1);
    a = failing;
    call();
    a = (behaviour){.verdict = BALLAST_REJECTED, .takes = 10 * MS};
    call();
    call();
    ck_assert(first_endpoint().failure_rate < 0.19 && first_endpoint().latency == 0);
}

TEST(a_hurried_caller_s_timeout_counts_against_no_endpoint)
{
    given("", 2);
    a = (behaviour){.verdict = BALLAST_TRANSIENT, .takes = 10 * MS};
    options.deadline = 10 * MS;
    call();
    ck_assert_uint_eq(first_endpoint().failures, 0);
}

TEST(one_ill_endpoint_adds_nothing_to_the_breaker_s_retry_rate)
{
    given("breaker_retry_rate=1% window_min_calls=1", 2);
    a = failing;
    call();
    ck_assert_str_eq(path, "ab");
    ck_assert_uint_eq(snapshot().breaker_openings, 0);
}

TEST(a_call_adds_to_the_streak_with_its_first_failure_that_no_endpoint_escapes)
{
    given("max_retries=3", 2);
    a = b = failing;
    call();
    ck_assert_uint_eq(snapshot().breaker.streak, 1);
}

TEST(failures_count_toward_the_rate_once_a_second_endpoint_is_ill)
{
    given_a_backup("max_retries=0 breaker_failure_rate=50% window_min_calls=1", 2);
    a = failing;
    call();
    ck_assert_uint_eq(snapshot().breaker_openings, 0);
    for (int i = 0; i < 3; i++)
        call();
    ck_assert_int_eq(snapshot().breaker.trip, BALLAST_TRIP_FAILURE_RATE);
}

TEST(a_probe_that_meets_one_ill_endpoint_frees_its_turn_for_the_next)
{
    given("max_retries=0 breaker_failures=1 breaker_silence=0s", 1);
    a = failing;
    call();
    ballast_endpoint endpoints[] = {{.name = "a", .data = &a},
                                    {.name = "b", .data = &b, .backup = true}};
    ck_assert(ballast_balancer_replace(options.balancer, endpoints, 2, NULL));
    now += 100 * MS;
    ck_assert_uint_eq(call().attempts, 1);
    ck_assert_int_eq(snapshot().breaker.state, BALLAST_BREAKER_HALF_OPEN);
    ck_assert_uint_eq(call().attempts, 1);
}
