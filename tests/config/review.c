/* The figures and warnings of `ballast check`. */
#include <ballast/config.h>

#include "support/fake_clock.h"
#include "support/suite.h"

static ballast_review review_of(const char *settings, ballast_time user_wait)
{
    ballast_policy policy = policy_from(settings);
    ballast_review review;
    ck_assert(ballast_policy_review(&policy, user_wait, &review, NULL));
    return review;
}

TEST_ROUNDS(every_preset_passes_with_no_warning, BALLAST_PRESET_BATCH + 1)
{
    ballast_policy policy;
    ballast_policy_init(&policy, _i);
    ballast_review review;
    ck_assert(ballast_policy_review(&policy, BALLAST_OFF, &review, NULL));
    ck_assert_msg(review.warning_count == 0, "%s", review.warnings[0].message);
}

static const struct {
    const char *settings;
    ballast_time waits, call;
    uint32_t fit;
} figures[] = {
    {"base_delay=200ms max_retries=4", 3000 * MS, 30 * SEC, 5},
    {"base_delay=200ms max_retries=4 adaptive_concurrency=off", 3000 * MS, 28 * SEC, 5},
    {"base_delay=200ms max_retries=5", 6200 * MS, 30 * SEC, 5},
    {"preset=internal", 350 * MS, 2 * SEC, 3},
    {"preset=transfer", 7 * SEC, 30 * SEC, 1},
    {"max_retries=0", 0, 10 * SEC, 1},
    {"max_retries=0 concurrency_max_wait=1s", 0, 6 * SEC, 1},
    {"max_retries=0 adaptive_concurrency=off max_concurrent=9", 0, 5 * SEC, 1},
    {"max_retries=0 adaptive_concurrency=off concurrency_max_wait=1s", 0, 5 * SEC, 1},
    {"max_retries=0 adaptive_concurrency=off concurrency_max_wait=1s max_concurrent=9", 0, 6 * SEC,
     1},
    {"max_retries=0 adaptive_concurrency=off tenant_rate_limit=5/s", 0, 6 * SEC, 1},
    {"max_retries=0 adaptive_concurrency=off tenant_rate_limit=5/s rate_limit=50/s", 0, 7 * SEC, 1},
    {"max_retries=0 concurrency_max_wait=1s tenant_max_concurrent=9", 0, 7 * SEC, 1},
    {"jitter=proportional adaptive_concurrency=off", 4500 * MS, 29500 * MS, 5},
    {"jitter=decorrelated max_retries=3 adaptive_concurrency=off", 7800 * MS, 27800 * MS, 4},
    {"max_delay=500ms total_timeout=off rate_limit=5/s", 1600 * MS, 56600 * MS, 5},
    {"max_retries=1000000 multiplier=1 total_timeout=52s", 200000 * SEC, 52 * SEC, 10},
    {"max_retries=100 max_delay=off total_timeout=off", BALLAST_OFF, BALLAST_OFF, 101},
};

TEST_EACH(the_worst_case_is_worked_out, figures)
{
    ballast_review review = review_of(figures[_i].settings, BALLAST_OFF);
    ck_assert_uint_eq(review.worst_wait, figures[_i].waits);
    ck_assert_uint_eq(review.worst_call, figures[_i].call);
    ck_assert_uint_eq(review.attempts_that_fit, figures[_i].fit);
}

static ballast_verdict time_out(ballast_attempt *attempt, void *now)
{
    *(fake_time *)now = attempt->deadline;
    return BALLAST_TRANSIENT;
}

TEST(the_worst_case_is_what_a_real_call_takes)
{
    const char *settings =
        "jitter=none total_timeout=off breaker_failures=off adaptive_concurrency=off";
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(&now, settings);
    ballast_guard_run(guard, time_out, &now, NULL, NULL);
    ck_assert_uint_eq(now, review_of(settings, BALLAST_OFF).worst_call);
    ballast_guard_free(guard);
}

static const struct {
    const char *just_wise, *unwise;
    ballast_warning_kind kind;
    const char *message;
} limits[] = {
    {"total_timeout=5s", "total_timeout=5s max_retries=5", BALLAST_WARNING_WAITS_PASS_TOTAL,
     "add up to 6.2s, more than total_timeout, 5s"},
    {"attempt_timeout=30s", "attempt_timeout=31s", BALLAST_WARNING_ATTEMPT_PASSES_TOTAL,
     "(lower attempt_timeout"},
    {"base_delay=50ms", "base_delay=49ms", BALLAST_WARNING_SHORT_DELAY, "raise it to 50ms"},
    {"max_delay=50ms", "max_delay=49ms", BALLAST_WARNING_SHORT_DELAY, "max_delay, 49ms"},
    {"jitter=none max_retries=0", "jitter=none", BALLAST_WARNING_LITTLE_JITTER, "(use full)"},
    {"jitter_factor=0.5", "jitter_factor=0.49", BALLAST_WARNING_LITTLE_JITTER, "under 0.5"},
    {"jitter=fixed", "jitter=fixed jitter_range=0s", BALLAST_WARNING_LITTLE_JITTER, "jitter_range"},
    {"max_retries=5", "max_retries=6", BALLAST_WARNING_MANY_RETRIES, "to 5 or fewer"},
    {"preset=batch", "preset=batch max_retries=7", BALLAST_WARNING_MANY_RETRIES, "to 6 or fewer"},
    {"total_timeout=off", "total_timeout=off attempt_timeout=off", BALLAST_WARNING_UNBOUNDED,
     "attempt_timeout"},
    {"preset=batch", "preset=batch total_timeout=off", BALLAST_WARNING_UNBOUNDED, "breaker_max"},
    {"total_timeout=off rate_max_wait=off", "total_timeout=off rate_max_wait=off rate_limit=1/s",
     BALLAST_WARNING_UNBOUNDED, "rate_max_wait"},
    {"concurrency_max_wait=off", "concurrency_max_wait=off total_timeout=off",
     BALLAST_WARNING_UNBOUNDED, "concurrency_max_wait"},
    {"max_delay=off", "max_delay=off total_timeout=off", BALLAST_WARNING_UNBOUNDED, "max_delay"},
    {"rate_limit=9/s tenant_rate_limit=8/s", "rate_limit=9/s tenant_rate_limit=9/s",
     BALLAST_WARNING_TENANT_TAKES_ALL, "tenant_rate_limit is not below rate_limit"},
    {"rate_limit=1/s tenant_rate_limit=1/min",
     "rate_limit=9/s tenant_rate_limit=1/s tenant_rate_burst=9", BALLAST_WARNING_TENANT_TAKES_ALL,
     "tenant_rate_burst is not below rate_burst"},
    {"tenant_max_concurrent=9", "max_concurrent=9 tenant_max_concurrent=9",
     BALLAST_WARNING_TENANT_TAKES_ALL, "tenant_max_concurrent is not below max_concurrent"},
    {"observe=off", "observe=on", BALLAST_WARNING_LEFT_ON, "observe is on"},
    {"observe=off", "observe=on total_timeout=45s", BALLAST_WARNING_LEFT_ON, "total_timeout (45s)"},
    {"inject_failure_rate=0%", "inject_failure_rate=1%", BALLAST_WARNING_LEFT_ON, "fails attempts"},
    {"inject_delay=1s inject_delay_rate=0%", "inject_delay=1s", BALLAST_WARNING_LEFT_ON, "slows"},
    {"breaker_force=off", "breaker_force=open", BALLAST_WARNING_LEFT_ON, "refuses every call"},
    {"breaker_force=off", "breaker_force=closed", BALLAST_WARNING_LEFT_ON, "from opening"},
};

TEST_EACH(each_warning_starts_at_its_limit, limits)
{
    ck_assert_uint_eq(review_of(limits[_i].just_wise, BALLAST_OFF).warning_count, 0);
    ballast_review review = review_of(limits[_i].unwise, BALLAST_OFF);
    ck_assert_uint_eq(review.warning_count, 1);
    ck_assert_int_eq(review.warnings[0].kind, limits[_i].kind);
    ck_assert_contains(review.warnings[0].message, limits[_i].message);
}

TEST(a_call_may_take_a_third_of_what_the_user_will_wait)
{
    ck_assert_uint_eq(review_of("preset=interactive", 3 * SEC).warning_count, 0);
    ballast_review review = review_of("preset=interactive", 2 * SEC);
    ck_assert_int_eq(review.warnings[0].kind, BALLAST_WARNING_USER_WAITS_TOO_LONG);
    ck_assert_contains(review.warnings[0].message, "lower it to 666ms");
    ck_assert_uint_eq(review_of("total_timeout=off", BALLAST_HOUR).warning_count, 1);
}

TEST(an_invalid_policy_is_an_error)
{
    ballast_policy policy = policy_from("");
    policy.multiplier = 0;
    ballast_review review;
    ballast_error error;
    ck_assert(!ballast_policy_review(&policy, BALLAST_OFF, &review, &error));
    ck_assert_contains(error.message, "multiplier");
}
