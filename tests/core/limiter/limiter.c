/* The token bucket alone. */
#include <ballast/limiter.h>
#include <stdatomic.h>

#include "support/property.h"

static ballast_limiter *make(double rate, uint32_t burst)
{
    ballast_error error = {0};
    ballast_limiter *limiter = ballast_limiter_new(rate, burst, &error);
    ck_assert_msg(limiter, "%s", error.message);
    return limiter;
}

static unsigned drain(ballast_limiter *limiter, ballast_time now)
{
    unsigned taken = 0;
    while (ballast_limiter_try(limiter, 1, now))
        taken++;
    return taken;
}

static ballast_reservation reserve(ballast_limiter *limiter, uint32_t cost, ballast_time now)
{
    ballast_reservation reservation;
    expect(ballast_limiter_reserve(limiter, cost, now, BALLAST_OFF, &reservation) ==
           BALLAST_LIMITER_GRANTED);
    return reservation;
}

static void retune(ballast_limiter *limiter, double rate, uint32_t burst, ballast_time now)
{
    expect(ballast_limiter_update(limiter, rate, burst, now, NULL));
}

TEST(starts_full_and_refills_at_the_rate)
{
    ballast_limiter *limiter = make(10, 5);
    ck_assert_uint_eq(drain(limiter, 0), 5);
    ck_assert_uint_eq(drain(limiter, 100 * MS - 1), 0);
    ck_assert_uint_eq(drain(limiter, 100 * MS), 1);
    ck_assert_uint_eq(drain(limiter, 400 * MS), 3);
    ballast_limiter_free(limiter);
}

TEST(a_cost_is_taken_whole_or_not_at_all)
{
    ballast_limiter *limiter = make(10, 5);
    ck_assert(ballast_limiter_try(limiter, 3, 0));
    ck_assert(!ballast_limiter_try(limiter, 3, 0));
    ck_assert_uint_eq(drain(limiter, 0), 2);
    ballast_limiter_free(limiter);
}

TEST(reservations_queue_up_to_the_wait_allowed)
{
    ballast_limiter *limiter = make(10, 2);
    ck_assert_uint_eq(reserve(limiter, 2, 0).ready_at, 0);
    ck_assert_uint_eq(reserve(limiter, 2, 0).ready_at, 200 * MS);

    ballast_reservation next;
    ck_assert_int_eq(ballast_limiter_reserve(limiter, 1, 0, 300 * MS - 1, &next),
                     BALLAST_LIMITER_TOO_SOON);
    ck_assert_uint_eq(next.ready_at, 300 * MS);
    ck_assert(!ballast_limiter_refund(limiter, &next));
    ck_assert_int_eq(ballast_limiter_reserve(limiter, 1, 0, 300 * MS, &next),
                     BALLAST_LIMITER_GRANTED);
    ck_assert_uint_eq(next.ready_at, 300 * MS);
    ballast_limiter_free(limiter);
}

TEST(only_the_newest_reservation_is_refunded_and_only_once)
{
    ballast_limiter *limiter = make(10, 1);
    drain(limiter, 0);
    ballast_reservation older = reserve(limiter, 1, 0);
    ballast_reservation newer = reserve(limiter, 1, 0);
    ck_assert(!ballast_limiter_refund(limiter, &older));
    ck_assert(ballast_limiter_refund(limiter, &newer));
    ck_assert_uint_eq(reserve(limiter, 1, 0).ready_at, 200 * MS);
    ck_assert(!ballast_limiter_refund(limiter, &newer));
    ballast_limiter_free(limiter);
}

TEST(a_second_refund_is_refused_after_updates_too)
{
    ballast_limiter *limiter = make(10, 3);
    ballast_reservation taken = reserve(limiter, 1, 0);
    ck_assert(ballast_limiter_refund(limiter, &taken));
    for (uint32_t burst = 2; burst > 0; burst--) {
        retune(limiter, 10, burst, 0);
        ck_assert(!ballast_limiter_refund(limiter, &taken));
    }
    ballast_limiter_free(limiter);
}

TEST(a_refund_after_updates_mints_no_tokens)
{
    ballast_limiter *limiter = make(1, 1);
    ballast_reservation slow = reserve(limiter, 1, SEC);
    retune(limiter, 10, 10, SEC);
    retune(limiter, 1000, 1000, SEC);
    ballast_limiter_refund(limiter, &slow);
    ck_assert_uint_le(drain(limiter, SEC), 1);
    ballast_limiter_free(limiter);
}

TEST(stale_timestamps_mint_no_tokens)
{
    ballast_limiter *limiter = make(10, 10);
    drain(limiter, 0);
    unsigned admitted = 0;
    for (int i = 0; i < 1000; i++)
        admitted += ballast_limiter_try(limiter, 1, i % 2 ? 500 * MS : SEC);
    ck_assert_uint_eq(admitted, 10);
    ballast_limiter_free(limiter);
}

TEST(long_idleness_gives_a_full_bucket_and_no_more)
{
    ballast_limiter *limiter = make(1e6, 1000);
    ck_assert_uint_eq(drain(limiter, 0), 1000);
    ck_assert_uint_eq(drain(limiter, 12 * BALLAST_HOUR), 1000);
    ck_assert_uint_eq(drain(limiter, 36525 * BALLAST_DAY), 1000);

    ballast_reservation never;
    ck_assert_int_eq(ballast_limiter_reserve(limiter, 1, BALLAST_OFF, BALLAST_OFF, &never),
                     BALLAST_LIMITER_TOO_SOON);
    ballast_limiter_free(limiter);
}

static const double rates[] = {1 / 86400.0, 100 / 60.0, 750, 1500, 5000, 700001, 999999, 1e6};

TEST_EACH(a_saturated_bucket_keeps_its_rate, rates)
{
    ballast_limiter *limiter = make(rates[_i], 1);
    ballast_time last = 0;
    for (int i = 0; i <= 10000; i++)
        last = reserve(limiter, 1, 0).ready_at;
    double achieved = 10000 / ((double)last / 1e9) / rates[_i];
    ck_assert_double_le(achieved, 1 + 1e-12);
    ck_assert_double_ge(achieved, 0.999);
    ballast_limiter_free(limiter);
}

static const struct {
    double rate;
    uint32_t burst;
    const char *message;
} unusable[] = {
    {0, 1, "rate: 0/s is out of range (use 1/30d to 1000000000/s)"},
    {-5, 1, "rate: -5/s is out of range"},
    {NAN, 1, "rate: nan/s is out of range"},
    {BALLAST_RATE_OFF, 1, "rate: off is out of range"},
    {10, 0, "burst: 0 is out of range"},
    {1 / 86400.0, 1000000, "over 100 years"},
};

TEST_EACH(unusable_limits_are_refused_with_the_reason, unusable)
{
    ballast_error error = {0};
    ck_assert_ptr_null(ballast_limiter_new(unusable[_i].rate, unusable[_i].burst, &error));
    ck_assert_int_eq(error.code, BALLAST_ERROR_INVALID);
    ck_assert_contains(error.message, unusable[_i].message);

    ballast_limiter *limiter = make(10, 3);
    ck_assert(!ballast_limiter_update(limiter, unusable[_i].rate, unusable[_i].burst, 0, NULL));
    ck_assert_uint_eq(drain(limiter, 0), 3);
    ballast_limiter_free(limiter);
}

TEST(a_cost_that_can_never_be_met_is_refused)
{
    static const uint32_t costs[] = {0, 6, UINT32_MAX};
    ballast_limiter *limiter = make(1 / 86400.0, 5);
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        ck_assert_int_eq(ballast_limiter_wait(limiter, costs[i], BALLAST_OFF, NULL),
                         BALLAST_LIMITER_BAD_COST);
    ck_assert_uint_eq(drain(limiter, 0), 5);
    ballast_limiter_free(limiter);
}

TEST(setting_the_same_rate_again_refills_nothing)
{
    ballast_limiter *limiter = make(10, 10);
    unsigned admitted = 0;
    for (ballast_time now = 0; now <= 10 * SEC; now += 100 * MS) {
        retune(limiter, 10, 10, now);
        admitted += drain(limiter, now);
    }
    ck_assert_uint_eq(admitted, 110);
    ballast_limiter_free(limiter);
}

static const struct {
    double rate;
    uint32_t burst, kept;
} retunings[] = {{1000, 1000, 4}, {1, 10, 4}, {10, 100, 4}, {10, 2, 2}};

TEST_EACH(an_update_keeps_the_tokens_in_hand_and_adds_none, retunings)
{
    ballast_limiter *limiter = make(10, 10);
    reserve(limiter, 6, SEC);
    retune(limiter, retunings[_i].rate, retunings[_i].burst, SEC);
    ck_assert_uint_eq(drain(limiter, SEC), retunings[_i].kept);
    ck_assert_uint_eq(reserve(limiter, 1, SEC).ready_at, SEC + SEC / retunings[_i].rate);
    ballast_limiter_free(limiter);
}

TEST(an_update_keeps_the_queue)
{
    ballast_limiter *limiter = make(1, 1);
    drain(limiter, 0);
    ck_assert_uint_eq(reserve(limiter, 1, 0).ready_at, SEC);
    retune(limiter, 100, 100, 0);
    ck_assert_uint_eq(reserve(limiter, 1, 0).ready_at, SEC + 10 * MS);
    ballast_limiter_free(limiter);
}

TEST(a_wait_lasts_until_the_token_is_there)
{
    ballast_limiter *limiter = make(100, 1);
    ballast_time start = ballast_now();
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(ballast_limiter_wait(limiter, 1, BALLAST_OFF, NULL),
                         BALLAST_LIMITER_GRANTED);
    ck_assert_uint_ge(ballast_now() - start, 20 * MS);
    ballast_limiter_free(limiter);
}

typedef struct waiting {
    ballast_limiter *limiter;
    ballast_cancel *cancel;
    ballast_time next_token;
} waiting;

static ballast_time next_token(ballast_limiter *limiter)
{
    ballast_reservation refused;
    expect(ballast_limiter_reserve(limiter, 1, 0, 0, &refused) == BALLAST_LIMITER_TOO_SOON);
    return refused.ready_at;
}

static void wait_or_cancel(unsigned index, void *user)
{
    waiting *scene = user;
    if (index == 0) {
        expect(ballast_limiter_wait(scene->limiter, 1, BALLAST_OFF, scene->cancel) ==
               BALLAST_LIMITER_CANCELLED);
    } else {
        wait_until(next_token(scene->limiter) > scene->next_token);
        ballast_cancel_request(scene->cancel);
    }
}

TEST(a_cancelled_wait_ends_at_once_and_is_refunded)
{
    waiting scene = {make(1 / 86400.0, 1), ballast_cancel_new(NULL), 0};
    drain(scene.limiter, ballast_now());
    scene.next_token = next_token(scene.limiter);
    on_threads(2, wait_or_cancel, &scene);
    wait_or_cancel(0, &scene); /* cancelled before it starts */
    ck_assert_uint_eq(next_token(scene.limiter), scene.next_token);
    ballast_cancel_free(scene.cancel);
    ballast_limiter_free(scene.limiter);
}

typedef struct grant {
    ballast_reservation reservation;
    ballast_time time; /* a stale caller cannot use tokens before the update that it came after */
    uint32_t cost;     /* 0 once refunded */
} grant;

static void expect_within_bound(const grant *grants, size_t count, double rate, uint32_t burst)
{
    for (size_t first = 0; first < count; first++) {
        double tokens = 0;
        ballast_time from = BALLAST_OFF;
        ballast_time to = 0;
        for (size_t last = first; last < count; last++) {
            if (grants[last].cost == 0)
                continue;
            tokens += grants[last].cost;
            from = time_min(from, grants[last].time);
            to = time_max(to, grants[last].time);
            expect(tokens <= burst + rate * (double)(to - from) / 1e9 + 1e-6);
        }
    }
}

TEST_ROUNDS(no_interval_holds_more_than_the_bound, 16)
{
    seed_round(_i);
    double rate = RANDOM_OF(rates);
    uint32_t burst = random_between(1, 20);
    ballast_time interval = time_from_double(1e9 / rate);
    bool updates = one_in(2); /* always to within that rate and burst */
    ballast_limiter *limiter = make(rate, burst);

    static grant grants[600];
    ballast_time now = 0;
    ballast_time updated = 0;
    for (size_t count = 0; count < COUNT_OF(grants);) {
        now += one_in(50) ? 30 * interval : random_between(0, 2 * interval);
        ballast_time told = one_in(5) ? time_sub(now, random_between(0, 5 * interval)) : now;
        grant *next = &grants[count];
        next->cost = one_in(4) ? random_between(1, burst) : 1;
        count += ballast_limiter_reserve(limiter, next->cost, told, random_between(0, 9 * interval),
                                         &next->reservation) == BALLAST_LIMITER_GRANTED;
        next->time = time_max(next->reservation.ready_at, updated);
        grant *regretted = &grants[time_sub(count, random_between(1, 3))];
        if (count > 0 && one_in(4) && ballast_limiter_refund(limiter, &regretted->reservation))
            regretted->cost = 0;
        if (updates && one_in(6)) {
            retune(limiter, rate / (double)random_between(1, 4), random_between(1, burst), now);
            updated = now;
        }
    }
    expect_within_bound(grants, COUNT_OF(grants), rate, burst);
    ballast_limiter_free(limiter);
}

typedef struct crowd {
    ballast_limiter *limiter;
    _Atomic ballast_time now;
    atomic_uint kept;
} crowd;

static void jostle(unsigned index, void *user)
{
    crowd *all = user;
    for (unsigned i = 0; i < 20000; i++) {
        ballast_time now = atomic_fetch_add(&all->now, 10 * BALLAST_MICROSECOND);
        ballast_reservation taken;
        if (index == 0 && i % 16 == 0)
            retune(all->limiter, 10000, i % 32 ? 50 : 100, now);
        if (ballast_limiter_reserve(all->limiter, 1, now, 0, &taken) == BALLAST_LIMITER_GRANTED)
            all->kept += i % 3 != 0 || !ballast_limiter_refund(all->limiter, &taken);
    }
}

TEST(the_bound_holds_under_contention)
{
    crowd all = {.limiter = make(10000, 100)};
    on_threads(8, jostle, &all);
    unsigned earned = all.now / (SEC / 10000);
    ck_assert_uint_le(all.kept, 100 + earned);
    ck_assert_uint_ge(all.kept, earned * 9 / 10);
    ballast_limiter_free(all.limiter);
}

TEST(a_bucket_may_take_up_to_a_hundred_years_to_refill)
{
    ballast_limiter_free(make(0.25, 25 * 365 * 86400));
    ck_assert_ptr_null(ballast_limiter_new(0.25, 25 * 365 * 86400 + 1, NULL));
    ballast_limiter_free(make(1e9, 1000000000));
    ck_assert_ptr_null(ballast_limiter_new(1e9, 1000000001, NULL));
}

TEST(no_token_is_granted_for_146_years_from_the_clock_s_start_or_later)
{
    const ballast_time horizon = UINT64_C(1) << 62;
    ballast_limiter *limiter = make(1e9, 1);
    ck_assert(!ballast_limiter_try(limiter, 1, horizon));
    ck_assert(ballast_limiter_try(limiter, 1, horizon - 1));
    ballast_reservation next;
    ck_assert_int_eq(ballast_limiter_reserve(limiter, 1, horizon - 1, SEC, &next),
                     BALLAST_LIMITER_TOO_SOON);
    retune(limiter, 10, 5, BALLAST_OFF);
    ck_assert_uint_eq(drain(limiter, horizon - 1), 0);
    ballast_limiter_free(limiter);
}

TEST(a_reservation_can_be_refunded_under_any_later_rate_that_it_was_made_at)
{
    ballast_limiter *limiter = make(10, 1);
    for (unsigned rate = 1; rate <= 3; rate++) {
        retune(limiter, rate, 1, 0);
        ballast_reservation taken = reserve(limiter, 1, 0);
        retune(limiter, rate, 1, 0); /* which changes nothing */
        ck_assert(ballast_limiter_refund(limiter, &taken));
    }
    ck_assert_uint_eq(drain(limiter, 0), 1);
    ballast_limiter_free(limiter);
}

TEST(a_wait_that_cannot_end_well_takes_no_token)
{
    ballast_limiter *limiter = make(1 / 86400.0, 1);
    ballast_cancel *cancel = ballast_cancel_new(NULL);
    ballast_cancel_request(cancel);
    ck_assert_int_eq(ballast_limiter_wait(limiter, 1, 0, cancel), BALLAST_LIMITER_CANCELLED);
    ck_assert_int_eq(ballast_limiter_wait(limiter, 1, 0, NULL), BALLAST_LIMITER_GRANTED);
    ck_assert_int_eq(ballast_limiter_wait(limiter, 1, SEC, NULL), BALLAST_LIMITER_TOO_SOON);
    ballast_cancel_free(cancel);
    ballast_limiter_free(limiter);
}
