/* The rule for a handler, a round at a time. tests/core/context/shedding.c has it under load. */
#include "core/concurrency/shedding.h"

#include "core/concurrency/concurrency.h"
#include "support/suite.h"

#define USUAL (100 * MS)
#define SLOW (400 * MS)
#define GAP (50 * MS)

static shedding_rule rule;
static adaptive_limit adaptive;
static ballast_time now = BALLAST_HOUR;

static void end_request(ballast_load_sign sign, ballast_time latency)
{
    load_sample sample = {sign, now - latency, latency, 10 * SEC};
    ballast_shedding_learn(&rule, &adaptive, &sample, 48, now);
}

/* Twenty requests that end `gap` apart, while `held_back` others meet the limit. */
static void play_round(ballast_time latency, ballast_time gap, uint64_t held_back)
{
    now += latency;
    for (int i = 0; i < 20; i++) {
        now += gap;
        ck_assert_uint_eq(rule.round.count, i);
        rule.round.held_back = held_back;
        end_request(BALLAST_LOAD_SUCCEEDED, latency);
    }
    ck_assert_uint_eq(rule.round.count, 0);
}

static void engage(void)
{
    ballast_adaptive_init(&adaptive);
    play_round(USUAL, GAP, 0);
    ck_assert(!adaptive.engaged);
    play_round(SLOW, GAP, 0);
    ck_assert_uint_eq(adaptive_limit_now(&adaptive), 80); /* 1.5 times 48 in flight, and 8 */
}

static const struct {
    ballast_time latency;
    uint64_t held_back;
    double limit;
} full_rounds[] = {
    {SLOW, 15, 80},      /* too few met the limit */
    {SLOW, 16, 100.5},   /* slow, but no slower than when it was engaged */
    {SLOW, 40, 100.5},   /* not quite a burst */
    {SLOW, 41, 240},     /* a burst */
    {0, 41, 240},        /* too quick for the clock */
    {459 * MS, 41, 240}, /* the latency has hardly risen */
    {461 * MS, 41, 100.5}, {499 * MS, 16, 100.5}, {500 * MS, 16, 8}, /* a queue */
};

TEST_EACH(a_round_that_meets_the_limit_moves_it_by_how_the_latency_has_risen, full_rounds)
{
    engage();
    play_round(full_rounds[_i].latency, GAP, full_rounds[_i].held_back);
    ck_assert_double_eq_tol(adaptive.limit, full_rounds[_i].limit, 1e-9);
}

TEST_ROUNDS(only_a_round_that_begins_within_one_plateau_of_engaging_raises_it, 2)
{
    engage();
    ballast_time slower = SLOW + 50 * MS;
    ballast_time begins = adaptive.engaged_at + (_i ? SLOW : SLOW - 1);
    now = begins - slower - GAP;
    play_round(slower, GAP, 0);
    ck_assert_uint_eq(rule.round.began, begins);
    ck_assert_double_eq_tol(rule.plateau, (double)(_i ? SLOW : slower), 1);
}

TEST(a_round_counts_only_successes_that_began_after_the_last_cut)
{
    engage();
    play_round(500 * MS, GAP, 16);
    now += GAP;
    end_request(BALLAST_LOAD_SUCCEEDED, GAP - 1);
    end_request(BALLAST_LOAD_TIMED_OUT, GAP - 1);
    ck_assert_uint_eq(rule.round.count, 1);
    end_request(BALLAST_LOAD_SUCCEEDED, GAP);
    ck_assert_uint_eq(rule.round.count, 0);
}

static const struct {
    ballast_time latency, gap;
    double limit;
} after_cuts[] = {
    {USUAL, 66 * MS, 8},  /* the throughput has held */
    {USUAL, 2 * GAP, 24}, /* it has halved, and the latency has fallen */
    {375 * MS, 2 * GAP, 24},
    {376 * MS, 2 * GAP, 160}, /* the cut was in vain */
};

TEST_EACH(a_cut_stands_only_if_the_throughput_holds, after_cuts)
{
    engage();
    play_round(500 * MS, GAP, 16);
    play_round(after_cuts[_i].latency, after_cuts[_i].gap, 1);
    ck_assert_double_eq_tol(adaptive.limit, after_cuts[_i].limit, 1e-9);
}

TEST_ROUNDS(switching_the_limit_off_forgets_the_usual_latency, 2)
{
    static ballast_concurrency handler;
    ballast_concurrency_init(&handler, (concurrency_hooks){0});
    handler.serves = true;
    for (ballast_time latency = USUAL; latency <= SLOW; latency += SLOW - USUAL) {
        ballast_concurrency_configure(&handler, BALLAST_COUNT_OFF, _i == 0, now);
        ballast_concurrency_configure(&handler, BALLAST_COUNT_OFF, true, now);
        for (int i = 0; i < 20; i++) {
            now += GAP;
            load_sample sample = {BALLAST_LOAD_SUCCEEDED, now - latency, latency, 10 * SEC};
            ballast_concurrency_report(&handler, &(in_flight_entry){0}, &sample, now);
        }
    }
    ck_assert_int_eq(ballast_concurrency_read(&handler, now).adapting, _i == 0);
}
