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
    ballast_time begins = now + (_i ? SLOW : SLOW - 1);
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

/* The length of a round. */

static const struct {
    ballast_time last_mean, gap;
    uint64_t held_back, requests;
} rounds[] = {
    {MS, 10 * MS, 0, 20},  {MS, MS, 0, 101},      {300 * MS, 10 * MS, 0, 31},
    {MS, 100 * MS, 0, 11}, {MS, 500 * MS, 0, 10}, {MS, 500 * MS, 1, 20},
};

TEST_EACH(a_round_needs_20_requests_or_10_in_a_quiet_second_and_outlasts_a_request, rounds)
{
    play_round(rounds[_i].last_mean, GAP, 0);
    uint64_t requests = 0;
    do {
        now += rounds[_i].gap;
        rule.round.held_back = rounds[_i].held_back;
        end_request(BALLAST_LOAD_SUCCEEDED, MS);
    } while (++requests < 1000 && rule.round.count > 0);
    ck_assert_uint_eq(requests, rounds[_i].requests);
}

/* What is slow. */

/* Twenty requests over 950 ms, of which half take `spread` more and half that much less. */
static void play_spread_round(ballast_time mean, ballast_time spread, ballast_time allowed)
{
    for (int i = 0; i < 20; i++) {
        now += GAP;
        ballast_time latency = i % 2 ? mean + spread : mean - spread;
        load_sample sample = {BALLAST_LOAD_SUCCEEDED, now - latency, latency, i ? MS : allowed};
        ballast_shedding_learn(&rule, &adaptive, &sample, 48, now);
    }
    ck_assert_uint_eq(rule.round.count, 0);
}

static const struct {
    ballast_time usual, allowed, spread, slow_above;
} thresholds[] = {
    {10 * MS, 10 * SEC, 0, 110 * MS},        /* a tenth of a second harms nobody */
    {400 * MS, 10 * SEC, 0, 800 * MS},       /* twice the usual */
    {400 * MS, SEC, 0, 700 * MS},            /* half way to the timeout */
    {400 * MS, 500 * MS, 0, 500 * MS},       /* but a quarter more at least */
    {10 * MS, 10 * SEC, 100 * MS, 143541000} /* and 1.5 standard errors beyond that */
};

TEST_ROUNDS(only_a_round_that_is_surely_slow_engages_it, 2 * COUNT_OF(thresholds))
{
    size_t row = (size_t)_i / 2;
    bool over = _i % 2;
    play_spread_round(thresholds[row].usual, 0, thresholds[row].allowed);
    play_spread_round(thresholds[row].slow_above + (over ? 1000 : 0), thresholds[row].spread,
                      thresholds[row].allowed);
    ck_assert_int_eq(adaptive.engaged, over);
}

/* A round of 950 ms goes 0.95 / 10.95 of the way down, or 0.95 / 20.95 of the way up. */
static const struct {
    ballast_time mean, allowed;
    double usual_ms;
} drifts[] = {
    {90 * MS, 10 * SEC, 99.132},
    {190 * MS, 10 * SEC, 104.081},
    {190 * MS, 600 * MS, 102.267}, /* toward a quarter of the timeout, and no further */
    {190 * MS, 300 * MS, 100},
};

TEST_EACH(the_usual_latency_falls_over_ten_seconds_and_rises_over_twenty, drifts)
{
    play_round(USUAL, GAP, 0);
    play_spread_round(drifts[_i].mean, 0, drifts[_i].allowed);
    ck_assert_double_eq_tol((double)rule.usual / MS, drifts[_i].usual_ms, 0.001);
}

TEST_ROUNDS(a_latency_that_the_limit_is_holding_does_not_become_usual, 2)
{
    engage();
    ballast_time usual = rule.usual;
    play_round(SLOW, GAP, _i ? 16 : 15);
    ck_assert_int_eq(rule.usual > usual, !_i);
}

TEST(the_limit_is_needed_while_rounds_are_slow_and_lapses_eight_slow_requests_later)
{
    engage();
    play_round(SLOW, GAP, 0);
    ballast_time last_slow = now;
    ballast_adaptive_expire(&adaptive, last_slow + 8 * SLOW - 1);
    ck_assert(adaptive.engaged);
    play_round(USUAL, GAP, 0);
    ballast_adaptive_expire(&adaptive, last_slow + SEC);
    ck_assert(adaptive.engaged);
    ballast_adaptive_expire(&adaptive, last_slow + 2100 * MS); /* slow is now about 250 ms */
    ck_assert(!adaptive.engaged);
}

TEST(requests_that_end_show_that_those_in_flight_are_no_streams)
{
    engage();
    now += 10 * SEC;
    end_request(BALLAST_LOAD_UNKNOWN, SLOW);
    ballast_adaptive_unblock(&adaptive, 80, now);
    ck_assert_uint_eq(adaptive_limit_now(&adaptive), 80);
}

/* Cuts. With a limit of 80, the latency to come is that of 80 gaps. */

static const struct {
    ballast_time usual, latency, gap;
    double before, after;
} cuts[] = {
    {100 * MS, 500 * MS, 25 * MS, 80, 8},   {500 * MS, 1100 * MS, 25 * MS, 80, 20},
    {500 * MS, 2500 * MS, 25 * MS, 80, 16}, {6 * SEC, 9 * SEC, 25 * MS, 80, 40},
    {100 * MS, 500 * MS, GAP, 4, 1},
};

TEST_EACH(a_cut_aims_at_the_usual_latency_and_leaves_a_tenth_to_a_half, cuts)
{
    engage();
    rule.usual = cuts[_i].usual;
    adaptive.limit = cuts[_i].before;
    play_round(cuts[_i].latency, cuts[_i].gap, 16);
    ck_assert_double_eq_tol(adaptive.limit, cuts[_i].after, 1e-9);
}

/* The cut left 8 of 80, so with no queue at all the gaps would be ten times as long. */
static const struct {
    ballast_time latency, gap;
    double limit;
    ballast_time usual; /* 0 if it is left to drift */
} undoings[] = {
    {300 * MS, 67 * MS, 16.08, 0},         {300 * MS, 200 * MS, 48, 0},
    {300 * MS, 201 * MS, 48.24, 300 * MS}, {SLOW, 100 * MS, 160, SLOW},
    {SEC, 100 * MS, 160, 800 * MS}, /* eight at a time cannot take longer than eight gaps */
};

TEST_EACH(a_cut_that_plainly_met_no_queue_makes_that_latency_usual, undoings)
{
    engage();
    play_round(500 * MS, GAP, 16);
    ballast_time last_slow = now;
    play_round(undoings[_i].latency, undoings[_i].gap, 1);
    ck_assert_double_eq_tol(adaptive.limit, undoings[_i].limit, 1e-9);
    if (undoings[_i].usual)
        ck_assert_uint_eq(rule.usual, undoings[_i].usual);
    else
        ck_assert_uint_lt(rule.usual, 200 * MS);
    ck_assert_uint_eq(adaptive.last_needed, last_slow);
}

TEST_ROUNDS(a_cut_from_a_limit_of_one_cannot_have_helped, 2)
{
    engage();
    adaptive.limit = 1 + _i;
    play_round(500 * MS, GAP, 16);
    play_round(USUAL, GAP, 1);
    ck_assert_double_eq(adaptive.limit, _i ? 1 : 1.5);
}

TEST(a_cut_is_judged_only_once)
{
    engage();
    play_round(500 * MS, GAP, 16);
    play_round(USUAL, GAP, 1);
    play_round(USUAL, 2 * GAP, 1);
    ck_assert_double_eq(adaptive.limit, 8);
}

/* Usual is 100 ms and slow is 200 ms. With a limit of 8, the latency to come is that of 8 gaps. */
TEST_ROUNDS(after_a_cut_it_grows_gently_from_half_way_to_slow, 2)
{
    engage();
    play_round(500 * MS, GAP, 16);
    play_round(USUAL, GAP, 1);
    rule.usual = USUAL;
    play_round(USUAL, 150 * MS / 8 + _i, 16);
    ck_assert_double_eq_tol(adaptive.limit, _i ? 8.9 : 10.5, 1e-9);
}

TEST(it_never_grows_into_the_value_that_means_off)
{
    engage();
    adaptive.limit = 9e8;
    play_round(SLOW, GAP, 41);
    ck_assert_uint_eq(adaptive_limit_now(&adaptive), 1000000000);
}
