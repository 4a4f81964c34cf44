/* The retrier alone: backoff, jitter, Retry-After and the budget. */
#include <ballast/retry.h>
#include <stdatomic.h>

#include "support/property.h"

static ballast_retrier *retrier;
static ballast_retrier_options options;

static void start_options(ballast_jitter jitter, ballast_time base, ballast_time cap)
{
    ballast_retrier_options_init(&options);
    options.jitter = jitter;
    options.base_delay = base;
    options.max_delay = cap;
    options.max_retries = 2000;
    options.retry_budget = BALLAST_RATE_OFF;
    options.seed = current_seed();
}

static void make(void)
{
    ballast_retrier_free(retrier);
    ballast_error error = {0};
    retrier = ballast_retrier_new(&options, &error);
    ck_assert_msg(retrier, "%s", error.message);
}

static ballast_time next_wait(ballast_retry *retry)
{
    expect(ballast_retrier_next(retrier, retry, 0, BALLAST_OFF, 0) == BALLAST_RETRY_GRANTED);
    return retry->wait;
}

static ballast_retry after_retries(unsigned count)
{
    ballast_retry retry;
    ballast_retry_init(&retry);
    while (retry.retries < count)
        next_wait(&retry);
    return retry;
}

TEST(the_defaults_allow_four_retries)
{
    retrier = ballast_retrier_new(NULL, NULL);
    ballast_retry retry = after_retries(4);
    ck_assert_int_eq(ballast_retrier_next(retrier, &retry, 0, BALLAST_OFF, 0),
                     BALLAST_RETRY_EXHAUSTED);
}

TEST(waits_grow_by_the_multiplier_up_to_the_cap)
{
    static const ballast_time waits[] = {800, 1200, 1800, 2700, 3000, 3000};
    start_options(BALLAST_JITTER_NONE, 800 * MS, 3 * SEC);
    options.multiplier = 1.5;
    make();
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        ck_assert_uint_eq(after_retries(i + 1).wait, waits[i] * MS);
}

TEST_ROUNDS(backoff_never_overflows, 2)
{
    static const unsigned retries[] = {31, 32, 63, 64, 1025};
    start_options(BALLAST_JITTER_NONE, _i ? 200 * MS : 0, 30 * SEC);
    make();
    for (size_t i = 0; i < COUNT_OF(retries); i++)
        ck_assert_uint_eq(after_retries(retries[i] + 1).wait, _i ? 30 * SEC : 0);
}

TEST_ROUNDS(with_no_cap_a_wait_still_fits_in_a_time, BALLAST_JITTER_NONE + 1)
{
    start_options(_i, SEC, BALLAST_OFF);
    make();
    ck_assert_uint_gt(after_retries(1025).wait, BALLAST_DAY);
}

/* Draws the wait after `retry` many times. Each tenth of low ... high must get its share. */
static void expect_uniform(ballast_retry retry, ballast_time low, ballast_time high, unsigned draws)
{
    unsigned tenths[10] = {0};
    for (unsigned i = 0; i < draws; i++) {
        ballast_retry copy = retry;
        ballast_time wait = next_wait(&copy);
        expect(wait >= low && wait <= high);
        tenths[(wait - low) * 10 / (high - low + 1)]++;
    }
    for (size_t i = 0; i < COUNT_OF(tenths) && low < high; i++)
        expect(tenths[i] > draws * 0.08 && tenths[i] < draws * 0.12);
}

static const struct {
    ballast_jitter jitter;
    ballast_time low_ms, high_ms;
} at_the_cap[] = {
    {BALLAST_JITTER_FULL, 0, 1200},           {BALLAST_JITTER_EQUAL, 600, 1200},
    {BALLAST_JITTER_DECORRELATED, 800, 1200}, {BALLAST_JITTER_PROPORTIONAL, 800, 1200},
    {BALLAST_JITTER_FIXED, 1000, 1200},       {BALLAST_JITTER_NONE, 1200, 1200},
};

TEST_EACH(jitter_neither_passes_the_cap_nor_piles_up_on_it, at_the_cap)
{
    start_options(at_the_cap[_i].jitter, 800 * MS, 1200 * MS);
    make();
    expect_uniform(after_retries(10), at_the_cap[_i].low_ms * MS, at_the_cap[_i].high_ms * MS,
                   100000);
}

TEST_ROUNDS(each_jitter_is_uniform_in_its_range, 4)
{
    seed_round(_i);
    for (ballast_jitter jitter = 0; jitter <= BALLAST_JITTER_NONE; jitter++) {
        ballast_time base = random_between(1, 500) * MS;
        unsigned retries = random_between(0, 5);
        unsigned quarters = random_between(1, 4);
        ballast_time range = random_between(1, 900) * MS;
        start_options(jitter, base, BALLAST_HOUR);
        options.jitter_factor = quarters / 4.0;
        options.jitter_range = range;
        make();

        ballast_retry retry = after_retries(retries);
        ballast_time d = base << retries;
        const ballast_time ranges[][2] = {
            [BALLAST_JITTER_FULL] = {d - d * quarters / 4, d},
            [BALLAST_JITTER_EQUAL] = {d / 2, d},
            [BALLAST_JITTER_DECORRELATED] = {base, 3 * (retries ? retry.wait : base)},
            [BALLAST_JITTER_PROPORTIONAL] = {d, d * 3 / 2},
            [BALLAST_JITTER_FIXED] = {time_sub(d, range), d + range},
            [BALLAST_JITTER_NONE] = {d, d},
        };
        expect_uniform(retry, ranges[jitter][0], ranges[jitter][1], 10000);
    }
}

TEST(a_seed_repeats_its_waits_and_no_seed_does_not)
{
    static const uint64_t seeds[] = {7, 7, 8, BALLAST_UNSEEDED, BALLAST_UNSEEDED};
    ballast_time waits[COUNT_OF(seeds)];
    start_options(BALLAST_JITTER_FULL, BALLAST_DAY, BALLAST_DAY);
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        options.seed = seeds[i];
        make();
        waits[i] = after_retries(3).wait;
    }
    ck_assert_uint_eq(waits[0], waits[1]);
    ck_assert_uint_ne(waits[1], waits[2]);
    ck_assert_uint_ne(waits[3], waits[4]);
}

static const struct {
    ballast_time deadline, retry_after;
    ballast_retry_answer answer;
    ballast_time wait;
} asked[] = {
    {SEC + 1, 0, BALLAST_RETRY_GRANTED, SEC},
    {SEC, 0, BALLAST_RETRY_PAST_DEADLINE, 0},
    {0, 0, BALLAST_RETRY_PAST_DEADLINE, 0},
    {BALLAST_OFF, 10 * SEC, BALLAST_RETRY_GRANTED, 11 * SEC},
    {5 * SEC, 4600 * MS, BALLAST_RETRY_GRANTED, 4800 * MS},
    {5 * SEC, 4 * SEC, BALLAST_RETRY_GRANTED, 4500 * MS},
    {5 * SEC + 1, 4 * SEC, BALLAST_RETRY_GRANTED, 5 * SEC},
    {SEC + 1, 1, BALLAST_RETRY_GRANTED, 500 * MS + 1},
    {1, 1, BALLAST_RETRY_TOLD_TO_WAIT, 0},
    {5 * SEC, 5 * SEC, BALLAST_RETRY_TOLD_TO_WAIT, 0},
    {BALLAST_OFF, 10 * SEC + 1, BALLAST_RETRY_TOLD_TO_WAIT, 0},
    {BALLAST_OFF, BALLAST_OFF, BALLAST_RETRY_TOLD_TO_WAIT, 0},
};

TEST_EACH(a_wait_honours_retry_after_and_fits_the_deadline, asked)
{
    start_options(BALLAST_JITTER_NONE, SEC, 10 * SEC);
    make();
    ballast_retry retry = after_retries(0);
    ck_assert_int_eq(
        ballast_retrier_next(retrier, &retry, 0, asked[_i].deadline, asked[_i].retry_after),
        asked[_i].answer);
    ck_assert_uint_eq(retry.retries, asked[_i].answer == BALLAST_RETRY_GRANTED);
    if (retry.retries)
        ck_assert_uint_eq(retry.wait, asked[_i].wait);
}

static void make_with_budget(double share, uint32_t reserve)
{
    start_options(BALLAST_JITTER_NONE, 0, 0);
    options.retry_budget = share;
    options.retry_reserve = reserve;
    make();
}

static bool may_retry(ballast_time now)
{
    ballast_retry retry = after_retries(0);
    ballast_retry_answer answer = ballast_retrier_next(retrier, &retry, now, BALLAST_OFF, 0);
    expect(answer == BALLAST_RETRY_GRANTED || answer == BALLAST_RETRY_OVER_BUDGET);
    return answer == BALLAST_RETRY_GRANTED;
}

static unsigned spend_all(ballast_time now)
{
    unsigned retries = 0;
    while (may_retry(now))
        retries++;
    return retries;
}

TEST(the_budget_is_the_reserve_plus_a_share_of_recent_successes)
{
    make_with_budget(0.2, 3);
    ck_assert_uint_eq(spend_all(0), 3);
    for (int i = 0; i < 50; i++)
        ballast_retrier_succeeded(retrier, 0);
    ck_assert_uint_eq(spend_all(0), 10);
    ck_assert_uint_eq(spend_all(10 * SEC), 0);
    ck_assert_uint_eq(spend_all(11 * SEC), 3);
}

TEST_ROUNDS(no_retry_is_granted_over_the_budget_of_the_last_ten_seconds, 6)
{
    seed_round(_i);
    make_with_budget((double)random_between(0, 6) / 4, random_between(1, 10));
    static struct {
        ballast_time time;
        bool success, retry;
    } history[3000];
    ballast_time now = 0;
    unsigned refused = 0;
    for (int i = 0; i < (int)COUNT_OF(history); i++) {
        history[i].time = now += random_between(0, one_in(300) ? 30 * SEC : 200 * MS);
        history[i].success = one_in(4);
        if (history[i].success) {
            ballast_retrier_succeeded(retrier, now);
            continue;
        }
        history[i].retry = may_retry(now);
        refused += !history[i].retry;
        double owed = 0;
        for (int j = i; j >= 0 && now - history[j].time <= 10 * SEC; j--)
            owed += history[j].retry - history[j].success * options.retry_budget;
        expect(!history[i].retry || owed <= options.retry_reserve);
    }
    ck_assert_uint_gt(refused, 0);
}

static void earn_and_spend(unsigned index, void *granted)
{
    (void)index;
    for (int i = 0; i < 5000; i++) {
        ballast_retrier_succeeded(retrier, 0);
        *(atomic_uint *)granted += may_retry(0);
    }
}

TEST(the_budget_is_exact_under_contention)
{
    make_with_budget(0.5, 100);
    atomic_uint granted = 0;
    on_threads(8, earn_and_spend, &granted);
    ck_assert_uint_eq(granted + spend_all(0), 8 * 5000 / 2 + 100);
}

TEST(unusable_options_are_refused_by_name)
{
    ballast_error error = {0};
    start_options(BALLAST_JITTER_FULL, SEC, SEC);
    options.multiplier = 0.5;
    ck_assert_ptr_null(ballast_retrier_new(&options, &error));
    ck_assert_str_eq(error.message, "multiplier: 0.5 is out of range (use 1 to 100)");
    start_options(9, SEC, SEC);
    ck_assert_ptr_null(ballast_retrier_new(&options, &error));
    ck_assert_contains(error.message, "jitter: \"9\" is not one of full, equal,");
}

TEST(jitter_that_is_squeezed_after_retry_after_is_still_spread_out)
{
    start_options(BALLAST_JITTER_FULL, 4 * SEC, 10 * SEC);
    make();
    unsigned halves[2] = {0};
    for (int i = 0; i < 1000; i++) {
        ballast_retry retry = after_retries(0);
        ballast_retrier_next(retrier, &retry, SEC, 6 * SEC, 3 * SEC);
        expect(retry.wait >= 3 * SEC && retry.wait <= 4 * SEC);
        halves[retry.wait > 3500 * MS]++;
    }
    ck_assert(halves[0] > 400 && halves[1] > 400);
}

TEST(a_retry_that_is_refused_for_another_reason_costs_no_budget)
{
    make_with_budget(0, 1);
    ballast_retry retry = after_retries(0);
    ck_assert_int_eq(ballast_retrier_next(retrier, &retry, 0, 0, 0), BALLAST_RETRY_PAST_DEADLINE);
    ck_assert_uint_eq(spend_all(0), 1);
}

TEST(a_success_earns_retries_for_ten_seconds_at_most)
{
    make_with_budget(1, 0);
    for (int i = 0; i < 2; i++)
        ballast_retrier_succeeded(retrier, 5 * SEC);
    ck_assert(may_retry(15 * SEC - 1));
    ck_assert(!may_retry(15 * SEC));
}
