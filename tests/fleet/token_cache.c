/* A process's side of the quota, on a fake clock, with the store's answers written by hand. */
#include "fleet/refill.h"
#include "support/suite.h"

#define START MILLIS(1000000)

static ballast_token_cache cache;
static nanos now;

static void open_cache(nanos interval, uint32_t burst, uint32_t replicas)
{
    now = START;
    ballast_token_cache_open(&cache, 1, (ballast_terms){interval, burst}, replicas);
}

static ballast_claim claim_of(uint32_t cost, nanos max_wait)
{
    return (ballast_claim){
        .cost = cost, .latest = (ballast_time)(now + max_wait), .deadline = BALLAST_OFF};
}

static ballast_quota_answer take(ballast_claim *claim)
{
    return ballast_token_cache_take(&cache, claim, now);
}

/* A call that will not wait at all. */
static bool try_one(void)
{
    ballast_claim claim = claim_of(1, 0);
    bool granted = take(&claim) == BALLAST_QUOTA_GRANTED;
    if (!granted)
        ballast_token_cache_abandon(&cache, &claim);
    return granted;
}

static unsigned drain(void)
{
    unsigned count = 0;
    while (try_one())
        count++;
    return count;
}

static ballast_ask answer_after(nanos delay, uint32_t count, nanos credit)
{
    ballast_ask ask = ballast_refill_ask(&cache, now);
    now += delay;
    ballast_grant grant = {.count = count, .credit = credit, .terms = cache.terms};
    ballast_refill_granted(&cache, &ask, &grant, 0.5, now);
    return ask;
}

static ballast_ask answer(uint32_t count, nanos credit)
{
    return answer_after(0, count, credit);
}

/* Calls that do not wait, against a bucket that always has plenty. Returns the round trips. */
static unsigned call_steadily(unsigned calls, nanos gap, uint32_t *largest_lease)
{
    unsigned trips = 0;
    for (unsigned i = 0; i < calls; i++, now += gap) {
        ballast_claim claim = claim_of(1, 0);
        ballast_quota_answer got = take(&claim);
        if (ballast_refill_due(&cache, now) <= now) {
            uint32_t want = ballast_refill_ask(&cache, now).want;
            *largest_lease = want > *largest_lease ? want : *largest_lease;
            answer(want, MILLIS(1000));
            trips++;
        }
        ck_assert_int_eq(got == BALLAST_QUOTA_PENDING ? take(&claim) : got, BALLAST_QUOTA_GRANTED);
    }
    return trips;
}

TEST(low_rates_lease_single_tokens)
{
    open_cache(MILLIS(100), 1000, 1);
    uint32_t largest = 0;
    call_steadily(200, MILLIS(5), &largest);
    ck_assert_uint_eq(largest, 1);
}

TEST(high_rates_lease_batches_that_fit_the_demand)
{
    open_cache(MILLIS(1) / 100, 100000, 1);
    uint32_t largest = 0;
    ck_assert_uint_le(call_steadily(20000, MILLIS(1) / 10, &largest), 20000 / 50);
    ck_assert_uint_le(largest, 800);
}

TEST(an_idle_process_keeps_nothing_and_asks_for_nothing)
{
    open_cache(MILLIS(1) / 100, 100000, 1);
    uint32_t largest = 0;
    call_steadily(1000, MILLIS(1) / 10, &largest);
    ck_assert(try_one());
    now += LEASE_LIFE + 1;
    ck_assert_uint_eq(ballast_refill_ask(&cache, now).want, 0);
    ck_assert(!try_one());
    now += MILLIS(3000);
    ck_assert_int_eq(ballast_refill_ask(&cache, now).role, ROLE_IDLE);
}

TEST(each_token_lapses_by_its_own_time)
{
    open_cache(MILLIS(10), 100, 1);
    answer(50, -MILLIS(500)); /* due at 10, 20 ... 500 ms */
    now += MILLIS(405);
    ck_assert_uint_eq(drain(), 20);
}

TEST(waiting_calls_are_served_in_order_and_on_schedule)
{
    open_cache(MILLIS(10), 100, 1);
    ballast_claim claims[] = {claim_of(1, MILLIS(1000)), claim_of(3, MILLIS(1000)),
                              claim_of(1, MILLIS(15)), claim_of(1, MILLIS(1000))};
    for (size_t i = 0; i < COUNT_OF(claims); i++)
        ck_assert_int_eq(take(&claims[i]), BALLAST_QUOTA_PENDING);
    ck_assert_uint_eq(answer(6, -MILLIS(60)).want, 6);

    static const nanos due[] = {10, 40, 50, 50};
    for (size_t i = COUNT_OF(claims); i-- > 0;) {
        ck_assert_int_eq(take(&claims[i]), i == 2 ? BALLAST_QUOTA_REFUSED : BALLAST_QUOTA_GRANTED);
        ck_assert_int_eq(claims[i].when, now + MILLIS(due[i]));
    }
}

TEST(a_call_that_cannot_be_served_in_time_is_refused_at_once)
{
    open_cache(MILLIS(60000), 1, 1);
    answer(0, 0);
    ballast_claim claim = claim_of(1, MILLIS(1000));
    ck_assert_int_eq(take(&claim), BALLAST_QUOTA_REFUSED);
    ck_assert_int_eq(claim.when, now + MILLIS(60000));
}

static const struct {
    nanos max_wait, time_left, refused_after;
} silences[] = {
    {0, MILLIS(5000), MILLIS(100)},
    {0, MILLIS(30), MILLIS(30) - 1},
    {MILLIS(700), MILLIS(5000), MILLIS(700)},
};

TEST_EACH(a_silent_store_holds_no_call_for_long, silences)
{
    open_cache(MILLIS(1), 10, 1);
    ballast_claim claim = claim_of(1, silences[_i].max_wait);
    claim.deadline = (ballast_time)(now + silences[_i].time_left);
    ballast_quota_answer got;
    while ((got = take(&claim)) == BALLAST_QUOTA_PENDING) {
        ck_assert_int_gt(claim.when, now);
        now = (nanos)claim.when;
    }
    ck_assert_int_eq(got, BALLAST_QUOTA_REFUSED);
    ck_assert_int_eq(now - START, silences[_i].refused_after);
    ck_assert_ptr_null(cache.first);
}

TEST(a_cost_that_can_never_be_met_is_refused)
{
    open_cache(MILLIS(1), 10, 1);
    ballast_claim claims[] = {claim_of(0, 0), claim_of(11, 0)};
    ck_assert_int_eq(take(&claims[0]), BALLAST_QUOTA_BAD_COST);
    ck_assert_int_eq(take(&claims[1]), BALLAST_QUOTA_BAD_COST);
}

TEST(an_unused_token_goes_back_once)
{
    open_cache(MILLIS(1), 10, 1);
    answer(3, MILLIS(5));
    ballast_claim claim = claim_of(2, 0);
    ck_assert_int_eq(take(&claim), BALLAST_QUOTA_GRANTED);
    ballast_token_cache_abandon(&cache, &claim);
    ballast_token_cache_abandon(&cache, &claim);
    ck_assert_uint_eq(drain(), 3);
}

TEST(the_share_starts_empty_once_reserved_tokens_are_past)
{
    open_cache(MILLIS(10), 100, 4);
    answer(0, -MILLIS(300));
    ballast_refill_cut_off(&cache, now, now);
    now += MILLIS(339);
    ck_assert_uint_eq(drain(), 0);
    now += MILLIS(1);
    ck_assert_uint_eq(drain(), 1);
    now += MILLIS(60000);
    ck_assert_uint_eq(drain(), 100 / 4);
}

TEST(the_share_can_save_up_for_a_cost_above_its_part_of_the_burst)
{
    open_cache(MILLIS(10), 8, 4);
    ballast_refill_cut_off(&cache, now, now);
    ballast_claim claim = claim_of(8, MILLIS(1000));
    while (take(&claim) == BALLAST_QUOTA_PENDING)
        now = (nanos)claim.when;
    ck_assert_int_eq(claim.when, START + MILLIS(8 * 40));
}

TEST(a_new_rate_gives_the_share_no_burst)
{
    open_cache(MILLIS(60000), 1000, 1);
    ballast_refill_cut_off(&cache, now, now);
    now += MILLIS(59000);
    ballast_token_cache_set_terms(&cache, (ballast_terms){MILLIS(1), 1000}, now);
    ck_assert_uint_eq(drain(), 0);
}

TEST(a_process_that_returns_reports_its_spending_and_keeps_to_its_share_a_while)
{
    open_cache(MILLIS(10), 100, 4);
    ballast_refill_cut_off(&cache, now, now);
    now += MILLIS(5000);
    drain();
    ck_assert_int_eq(answer(0, 0).owed, 100 / 4);
    ck_assert_int_eq(ballast_refill_ask(&cache, now).owed, 0);

    now += MILLIS(400);
    ballast_claim claims[30];
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        claims[i] = claim_of(1, MILLIS(5000));
        take(&claims[i]);
    }
    ck_assert_uint_eq(ballast_refill_ask(&cache, now).want, 10);
    answer(10, MILLIS(300));
    now += MILLIS(200);
    ck_assert_uint_eq(ballast_refill_ask(&cache, now).want, 5);
    now += SETTLING_TIME;
    ck_assert_uint_ge(ballast_refill_ask(&cache, now).want, 20);
}

TEST(the_slowest_share_does_not_overflow)
{
    open_cache(MILLIS(30 * 86400000LL), 1000, 1000000);
    ballast_refill_cut_off(&cache, now, now);
    ballast_claim claim = claim_of(1000, MILLIS(1000));
    ck_assert_int_eq(take(&claim), BALLAST_QUOTA_REFUSED);
    ck_assert_uint_gt(claim.when, now + 365 * BALLAST_DAY);
}

TEST(one_call_made_alone_does_not_cost_a_slow_quota_its_savings)
{
    nanos interval = MILLIS(10000);
    open_cache(interval, 5000, 8);
    answer(0, 5000 * interval);
    ballast_refill_cut_off(&cache, now, now);
    now += 8 * interval;
    ck_assert_uint_eq(drain(), 1);
    ballast_ask ask = ballast_refill_ask(&cache, now);
    ck_assert_int_eq(ask.owed, 1);
    ck_assert_int_ge(ask.most_credit, 5000 * interval);
}

static const nanos distances[] = {MILLIS(30), MILLIS(60), MILLIS(95)};

TEST_EACH(calls_made_one_at_a_time_are_not_held_to_one_for_each_round_trip, distances)
{
    open_cache(MILLIS(1), 1000, 1);
    unsigned calls = 0; /* in the last second */
    while (now < START + MILLIS(10000)) {
        ballast_ask ask = ballast_refill_ask(&cache, now); /* ahead of the call, if it can */
        ballast_claim claim = claim_of(1, MILLIS(1000));
        if (take(&claim) == BALLAST_QUOTA_PENDING) {
            ask = ask.want ? ask : ballast_refill_ask(&cache, now);
            now += distances[_i];
            ballast_grant grant = {.count = ask.want, .credit = MILLIS(1000), .terms = cache.terms};
            ballast_refill_granted(&cache, &ask, &grant, 0.5, now);
            now += distances[_i] / 3; /* until the call looks again */
            ck_assert_int_eq(take(&claim), BALLAST_QUOTA_GRANTED);
        }
        now += MILLIS(1);
        calls += now > START + MILLIS(9000);
    }
    ck_assert_uint_gt(calls, 100);
}

static const struct {
    nanos interval, delay;
    ballast_fleet_state state;
} slow_stores[] = {
    {MILLIS(10), MILLIS(100), BALLAST_FLEET_SHARING},
    {MILLIS(10), MILLIS(101), BALLAST_FLEET_ALONE},
    {MILLIS(100), MILLIS(399), BALLAST_FLEET_SHARING}, /* the share is slower still */
};

TEST_EACH(a_store_that_stays_slow_is_left_until_it_answers_quickly, slow_stores)
{
    open_cache(slow_stores[_i].interval, 100, 4);
    for (int i = 0; i < DELAYS_KEPT; i++) {
        ck_assert_int_ne(cache.state, BALLAST_FLEET_ALONE);
        answer_after(slow_stores[_i].delay, 0, MILLIS(1000));
    }
    ck_assert_int_eq(cache.state, slow_stores[_i].state);
    ck_assert_uint_eq(drain(), 0);
    now += MILLIS(400) - slow_stores[_i].delay;
    answer_after(slow_stores[_i].delay, 0, MILLIS(1000));
    ck_assert_uint_eq(drain(), slow_stores[_i].state == BALLAST_FLEET_ALONE ? 10 : 0);
    answer(0, MILLIS(1000));
    ck_assert_int_eq(cache.state, BALLAST_FLEET_SHARING);
}
