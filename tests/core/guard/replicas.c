/* A seeded model of three replicas that take about 10 ms, called 125 times a second. */
#include <ballast/ballast.h>

#include "core/base/random.h"
#include "support/fake_clock.h"
#include "support/suite.h"

enum {
    REPLICAS = 3,
    CALLS_A_SECOND = 125,
    MOST_OPEN = 512,
    SEEDS = 20,
};

typedef enum illness {
    WELL,
    REFUSES,
    HANGS,
    FAILS_FAST,
    SLOW,
    FLAKY,
} illness;

static const illness illnesses[] = {REFUSES, HANGS, FAILS_FAST, SLOW, FLAKY};

typedef struct model_replica {
    illness state;
    unsigned attempts;
} model_replica;

typedef struct model_call {
    ballast_call call;
    ballast_time due;
    ballast_step step;
    ballast_verdict verdict;
} model_call;

typedef struct tally {
    unsigned calls, ok, slow;
} tally;

static fake_time now;
static ballast_random chance;
static ballast_guard *guard;
static ballast_balancer *balancer;
static model_replica replicas[REPLICAS];
static model_call open_calls[MOST_OPEN];
static size_t slots_used;
static bool writing;
static double costly_share; /* of the requests, at every replica */
static ballast_time costly_latency, first_latency;
static tally seen;

static void start(uint64_t seed, bool writes)
{
    static const char *const names[REPLICAS] = {"a", "b", "c"};
    ballast_endpoint endpoints[REPLICAS];
    for (size_t i = 0; i < REPLICAS; i++) {
        replicas[i] = (model_replica){0};
        endpoints[i] = (ballast_endpoint){.name = names[i], .data = &replicas[i]};
    }
    now = SEC;
    writing = writes;
    ballast_random_init(&chance, seed);
    guard = fake_clock_guard(&now, "preset=internal");
    balancer = ballast_balancer_new(endpoints, REPLICAS,
                                    &(ballast_balancer_options){.seed = seed + 1000000}, NULL);
}

/* No run may have troubled the dependency as a whole. */
static void finish(void)
{
    ballast_snapshot snapshot;
    ballast_guard_snapshot(guard, &snapshot);
    ck_assert_uint_eq(snapshot.breaker_openings, 0);
    ck_assert_uint_eq(snapshot.retries_refused, 0);
    ck_assert(!snapshot.concurrency.adapting);
    ballast_balancer_free(balancer);
    ballast_guard_free(guard);
}

static void serve(model_call *open)
{
    ballast_attempt *attempt = ballast_call_attempt(&open->call);
    model_replica *replica = attempt->endpoint->data;
    ballast_time latency = time_scale(10 * MS, 0.8 + 0.4 * ballast_random_unit(&chance));
    bool fails = replica->state == FLAKY ? ballast_random_unit(&chance) < 0.3
                                         : replica->state != WELL && replica->state != SLOW;
    if (ballast_random_unit(&chance) < costly_share)
        latency = costly_latency;
    if (replica->attempts++ == 0 && replica == replicas)
        latency += first_latency;
    if (replica->state == REFUSES || replica->state == FAILS_FAST)
        latency = MS / 5;
    if (replica->state == SLOW)
        latency *= 30;
    open->due = replica->state == HANGS ? attempt->deadline : now + latency;
    open->verdict = fails ? BALLAST_TRANSIENT : BALLAST_SUCCESS;
    attempt->repeatable = !writing || replica->state == REFUSES;
    if (replica->state == REFUSES)
        attempt->cause = BALLAST_CAUSE_CONNECT;
}

static void follow(model_call *open, ballast_step step)
{
    open->step = step;
    open->due = ballast_call_wake_time(&open->call);
    if (step == BALLAST_STEP_ATTEMPT)
        serve(open);
    if (step != BALLAST_STEP_DONE)
        return;
    const ballast_result *result = ballast_call_result(&open->call);
    seen.calls++;
    seen.ok += result->outcome == BALLAST_OK;
    seen.slow += result->elapsed >= 100 * MS;
}

static void run_until(ballast_time end)
{
    for (;;) {
        model_call *next = NULL;
        for (size_t i = 0; i < slots_used; i++)
            if (open_calls[i].due < (next ? next->due : end))
                next = &open_calls[i];
        if (!next)
            return;
        now = next->due;
        follow(next, next->step == BALLAST_STEP_WAIT
                         ? ballast_call_resume(&next->call, now)
                         : ballast_call_report(&next->call, next->verdict, now));
    }
}

static void begin_call(void)
{
    size_t slot = 0;
    while (slot < slots_used && open_calls[slot].step != BALLAST_STEP_DONE)
        slot++;
    if (slot == MOST_OPEN)
        ck_abort_msg("calls are piling up");
    slots_used += slot == slots_used;
    ballast_call_options options;
    ballast_call_options_init(&options);
    options.balancer = balancer;
    follow(&open_calls[slot], ballast_call_begin(&open_calls[slot].call, guard, &options, now));
}

/* Makes that many calls, `gap` apart on average, and waits for them to end. */
static tally run_spaced(unsigned calls, ballast_time gap)
{
    seen = (tally){0};
    for (size_t i = 0; i < REPLICAS; i++)
        replicas[i].attempts = 0;
    for (unsigned i = 0; i < calls; i++) {
        ballast_time arrival = now + time_scale(gap, 2 * ballast_random_unit(&chance));
        run_until(arrival);
        now = arrival;
        begin_call();
    }
    run_until(BALLAST_OFF);
    ck_assert_uint_eq(seen.calls, calls);
    return seen;
}

static tally run(unsigned calls)
{
    return run_spaced(calls, SEC / CALLS_A_SECOND);
}

static void expect_even_shares(unsigned calls)
{
    run(calls);
    for (size_t i = 0; i < REPLICAS; i++)
        ck_assert_double_eq_tol(replicas[i].attempts * (double)REPLICAS / calls, 1, 0.2);
}

/* Odd seeds fall ill in service, and even ones are ill from the first call. */
static tally run_with_one_ill(illness state, unsigned seed, bool writes)
{
    start(seed, writes);
    run(seed % 2 * 200);
    replicas[seed % REPLICAS].state = state;
    tally result = run(1000);
    finish();
    return result;
}

TEST_EACH(with_one_ill_replica_every_read_is_ok_and_98_percent_are_quick, illnesses)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        tally result = run_with_one_ill(illnesses[_i], seed, false);
        ck_assert_uint_eq(result.ok, 1000);
        ck_assert_uint_lt(result.slow, 20);
    }
}

TEST_EACH(with_one_ill_replica_98_percent_of_writes_are_ok_and_quick, illnesses)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        tally result = run_with_one_ill(illnesses[_i], seed, true);
        ck_assert_uint_ge(result.ok, illnesses[_i] == REFUSES ? 1000 : 980);
        ck_assert_uint_lt(result.slow, 20);
    }
}

TEST_EACH(a_healed_replica_has_its_share_back_within_a_minute, illnesses)
{
    for (unsigned seed = 0; seed < 5; seed++) {
        start(seed, false);
        replicas[0].state = illnesses[_i];
        run(30 * CALLS_A_SECOND);
        ck_assert_uint_lt(replicas[0].attempts, seen.calls / 20);
        replicas[0].state = WELL;
        run(20 * CALLS_A_SECOND);
        expect_even_shares(8 * CALLS_A_SECOND);
        finish();
    }
}

TEST_EACH(at_two_calls_a_second_it_is_back_in_use_within_a_minute_too, illnesses)
{
    start(1, false);
    replicas[0].state = illnesses[_i];
    run_spaced(200, SEC / 2);
    replicas[0].state = WELL;
    run_spaced(120, SEC / 2);
    expect_even_shares(1000);
    finish();
}

TEST(identical_replicas_share_within_20_percent_of_even)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        start(seed, false);
        expect_even_shares(1000);
        finish();
    }
}

static const struct {
    double costly_share;
    ballast_time costly_latency, first_latency;
    unsigned calls;
} noises[] = {
    {0.3, 100 * MS, 0, 2000},
    {0.02, 400 * MS, 0, 60 * CALLS_A_SECOND}, /* each looks like a hang while it lasts */
    {0, 0, 200 * MS, 1000},
};

TEST_EACH(costly_requests_and_a_slow_first_answer_leave_the_shares_even, noises)
{
    costly_share = noises[_i].costly_share;
    costly_latency = noises[_i].costly_latency;
    first_latency = noises[_i].first_latency;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        start(seed, false);
        expect_even_shares(noises[_i].calls);
        finish();
    }
}

TEST_EACH(a_burst_that_meets_an_ill_replica_loses_no_read, illnesses)
{
    start(1, false);
    replicas[0].state = illnesses[_i];
    ck_assert_uint_eq(run_spaced(300, 0).ok, 300);
    ck_assert_uint_gt(replicas[0].attempts, 50);
    finish();
}

TEST_ROUNDS(a_rolling_restart_loses_no_call, 2)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        start(seed, _i);
        for (size_t i = 0; i < REPLICAS; i++) {
            replicas[i].state = REFUSES;
            ck_assert_uint_eq(run(250).ok, 250);
            replicas[i].state = WELL;
        }
        finish();
    }
}
