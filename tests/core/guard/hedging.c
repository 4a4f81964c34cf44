/* Hedging on a fake clock: the two attempts of one call, the delay and the budget. */
#include <ballast/quota.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/scripted.h"

static ballast_call call;
static ballast_hedge storage;

static void read_quickly(unsigned count, ballast_time latency)
{
    for (unsigned i = 0; i < count; i++) {
        ck_assert_int_eq(begin(&call), BALLAST_STEP_ATTEMPT);
        ballast_call_plan_hedge(&call);
        now += latency;
        report(&call, BALLAST_SUCCESS);
    }
}

/* Begins a read, and waits for its hedge to be due. */
static ballast_attempt *read_slowly(void)
{
    ck_assert_int_eq(begin(&call), BALLAST_STEP_ATTEMPT);
    ballast_time due = ballast_call_plan_hedge(&call);
    ck_assert_uint_ne(due, BALLAST_OFF);
    now = due;
    return ballast_call_hedge(&call, &storage, now);
}

/* The budget then holds one hedge. */
static void given_credit(const char *settings)
{
    given("hedge_after=50ms jitter=none");
    read_quickly(20, MS);
    update(settings);
}

static ballast_step report_hedge(ballast_verdict verdict)
{
    return ballast_call_report_hedge(&call, verdict, now);
}

static ballast_time delay(void)
{
    begin(&call);
    ballast_time due = ballast_call_plan_hedge(&call);
    ballast_call_cancel(&call, now);
    return due == BALLAST_OFF ? due : due - now;
}

/* Two attempts. */

static const struct {
    bool hedge_ends_first;
    ballast_verdict earlier, later; /* LOCAL for a later one that is not waited for */
    const char *ending;
    unsigned won, counted;
} races[] = {
    {true, BALLAST_SUCCESS, BALLAST_LOCAL, "none", 1, 1},
    {false, BALLAST_SUCCESS, BALLAST_LOCAL, "none", 0, 1},
    {false, BALLAST_REJECTED, BALLAST_LOCAL, "rejected", 0, 1},
    {true, BALLAST_REJECTED, BALLAST_SUCCESS, "none", 0, 2},
    {true, BALLAST_TRANSIENT, BALLAST_SUCCESS, "none", 0, 2},
    {true, BALLAST_LOCAL, BALLAST_SUCCESS, "none", 0, 2},
    {false, BALLAST_TRANSIENT, BALLAST_SUCCESS, "none", 1, 2},
    {false, BALLAST_BROKEN, BALLAST_SUCCESS, "none", 1, 2},
    {false, BALLAST_TRANSIENT, BALLAST_REJECTED, "rejected", 0, 2},
    {false, BALLAST_TRANSIENT, BALLAST_TRANSIENT, "retries_exhausted", 0, 2},
};

TEST_ROUNDS(the_first_answer_wins_and_a_failure_waits_for_the_other, COUNT_OF(races))
{
    given_credit("max_retries=0 max_concurrent=2");
    ballast_attempt *hedge = read_slowly();
    ck_assert(hedge && hedge->hedge && hedge->number == 1);
    ck_assert_uint_eq(snapshot().concurrency.in_flight, 2);

    bool by_hedge = races[_i].hedge_ends_first;
    ballast_step step =
        by_hedge ? report_hedge(races[_i].earlier) : report(&call, races[_i].earlier);
    if (races[_i].later != BALLAST_LOCAL) {
        ck_assert_int_eq(step, BALLAST_STEP_ATTEMPT);
        step = by_hedge ? report_hedge(BALLAST_SUCCESS) : report(&call, BALLAST_SUCCESS);
        ck_assert_msg(step == BALLAST_STEP_ATTEMPT, "a second report of one attempt counted");
        step = by_hedge ? report(&call, races[_i].later) : report_hedge(races[_i].later);
    }
    ck_assert_int_eq(step, BALLAST_STEP_DONE);
    ck_assert_int_eq(report_hedge(BALLAST_SUCCESS), BALLAST_STEP_DONE);
    assert_ends(*ballast_call_result(&call), races[_i].ending, 1);

    ballast_snapshot after = snapshot();
    ck_assert(after.calls == 21 && after.hedges == 1 && after.concurrency.in_flight == 0);
    ck_assert_uint_eq(after.hedges_won, races[_i].won);
    ck_assert_uint_eq(after.attempts, 20 + races[_i].counted);
    ck_assert(after.retries == 0 && after.recovered == 0 && after.retry_rate == 0);
}

TEST(the_hedge_goes_elsewhere_and_the_loser_counts_against_nobody)
{
    given_credit("breaker_failures=1 breaker_silence=0s");
    options.balancer =
        ballast_balancer_new((ballast_endpoint[]){{.name = "a"}, {.name = "b"}}, 2, NULL, NULL);
    ballast_attempt *hedge = read_slowly();
    ck_assert_uint_ne(hedge->endpoint_id, ballast_call_attempt(&call)->endpoint_id);
    now += 5 * MS;
    report_hedge(BALLAST_SUCCESS);

    ballast_event loser = last_event(BALLAST_EVENT_ATTEMPT_ENDED);
    ck_assert(!loser.hedge && loser.cause == BALLAST_CAUSE_CANCELLED && loser.duration == 55 * MS);
    ck_assert(snapshot().breaker.streak == 0 &&
              snapshot().last_failure_cause == BALLAST_CAUSE_NONE);
    ballast_endpoint_status seen[2];
    ballast_balancer_read(options.balancer, seen, 2, now);
    ck_assert_uint_eq(seen[0].failures + seen[1].failures + seen[0].in_flight + seen[1].in_flight,
                      0);
    ballast_balancer_free(options.balancer);
}

TEST_ROUNDS(only_a_hedge_is_marked_in_the_event_log, 2)
{
    given_credit("");
    read_slowly();
    _i ? report_hedge(BALLAST_TRANSIENT) : report(&call, BALLAST_TRANSIENT);
    char line[512];
    ballast_buffer buffer;
    ballast_event_log *log =
        ballast_event_log_new(ballast_buffer_sink(&buffer, line, sizeof line), NULL, NULL);
    ballast_event event = last_event(BALLAST_EVENT_ATTEMPT_ENDED);
    ballast_event_log_write(&event, log);
    ck_assert(strstr(line, _i ? "\"attempt\":1,\"hedge\":true," : "\"attempt\":1,\"verdict\""));
    ballast_event_log_free(log);
}

TEST(two_failures_are_one_failed_call_and_the_retry_heeds_either_retry_after)
{
    given_credit("breaker_retry_rate=1% window_min_calls=1");
    read_slowly()->retry_after = 2 * SEC;
    report_hedge(BALLAST_TRANSIENT);
    ck_assert(last_event(BALLAST_EVENT_ATTEMPT_ENDED).hedge);
    now += 500 * MS;
    ck_assert_int_eq(report(&call, BALLAST_TRANSIENT), BALLAST_STEP_WAIT);
    ck_assert_uint_eq(snapshot().breaker.streak, 1);
    ck_assert_uint_ge(ballast_call_wake_time(&call), now + 1500 * MS);

    ck_assert_int_eq(wake(&call), BALLAST_STEP_ATTEMPT);
    ck_assert_uint_eq(ballast_call_attempt(&call)->number, 2);
    ck_assert_uint_eq(ballast_call_plan_hedge(&call), BALLAST_OFF);
    ck_assert_ptr_null(ballast_call_hedge(&call, &storage, now));
    report(&call, BALLAST_SUCCESS);
    ck_assert_uint_eq(snapshot().retries, 1);
}

TEST_ROUNDS(cancelling_gives_back_whatever_is_in_flight, 3)
{
    given_credit("max_concurrent=2");
    ck_assert(read_slowly());
    if (_i == 1)
        report(&call, BALLAST_TRANSIENT);
    if (_i == 2)
        report_hedge(BALLAST_TRANSIENT);
    ballast_call_cancel(&call, now);
    assert_ends(*ballast_call_result(&call), "cancelled", 1);
    ck_assert(snapshot().calls == 21 && snapshot().concurrency.in_flight == 0);
}

TEST(the_loser_s_event_has_its_own_ending_and_the_result_has_the_winner_s)
{
    given_credit("");
    read_slowly()->code = 7;
    ballast_call_attempt(&call)->code = 404;
    report(&call, BALLAST_REJECTED);
    ballast_event loser = last_event(BALLAST_EVENT_ATTEMPT_ENDED);
    ck_assert(loser.hedge && loser.verdict == BALLAST_LOCAL && loser.code == 7);
    ck_assert_int_eq(ballast_call_result(&call)->code, 404);
}

TEST(cancelling_a_hedged_call_ends_both_attempts_as_cancelled)
{
    given_credit("");
    ck_assert(read_slowly());
    ballast_call_cancel(&call, now);
    ck_assert_uint_eq(snapshot().attempts_by[BALLAST_LOCAL][BALLAST_CAUSE_CANCELLED], 2);
}

TEST(a_probe_is_not_hedged)
{
    given_credit("breaker_failures=1 breaker_silence=0s");
    run("broken");
    now += SEC;
    ck_assert_ptr_null(read_slowly());
    ck_assert(ballast_call_attempt(&call)->probe);
}

TEST(a_hedge_goes_the_same_way_whatever_the_storage_held)
{
    given_credit("");
    memset(&call, 0xff, sizeof call);
    memset(&storage, 0xff, sizeof storage);
    ballast_attempt *hedge = read_slowly();
    ck_assert(hedge && !hedge->probe && !hedge->endpoint_id && hedge->repeatable);
    ck_assert_int_eq(report_hedge(BALLAST_SUCCESS), BALLAST_STEP_DONE);
    ck_assert(snapshot().concurrency.in_flight == 0 && snapshot().retries == 0);
}

/* The gates. */

static const char *const limits[] = {
    "rate_limit=1/s rate_burst=1 rate_max_wait=off",
    "max_concurrent=1 concurrency_max_wait=10s",
};

static void ignore_wake(void *user)
{
    (void)user;
}

TEST_ROUNDS(a_hedge_does_not_wait_at_a_limit_and_keeps_its_credit, COUNT_OF(limits))
{
    given_credit(limits[_i]);
    ballast_call_begin_with(&call, guard, NULL, ignore_wake, NULL, now);
    now = ballast_call_plan_hedge(&call);
    ck_assert_ptr_null(ballast_call_hedge(&call, &storage, now));
    ck_assert(snapshot().hedges_refused == 1 && snapshot().concurrency.queued == 0);
    ck_assert_int_eq(report(&call, BALLAST_SUCCESS), BALLAST_STEP_DONE);
    update("rate_limit=off max_concurrent=off");
    ck_assert(read_slowly());
}

TEST(a_hedge_spends_a_token)
{
    given_credit("rate_limit=1/d rate_burst=2");
    ck_assert(read_slowly());
    report_hedge(BALLAST_SUCCESS);
    assert_ends(run("success"), "rate_limited", 0);
}

static unsigned abandoned;

static ballast_quota_answer keep_waiting(ballast_quota *quota, ballast_claim *claim,
                                         ballast_time at)
{
    (void)quota;
    ck_assert_uint_eq(claim->latest, at);
    claim->when = at + MS;
    return BALLAST_QUOTA_PENDING;
}

static void abandon(ballast_quota *quota, ballast_claim *claim, ballast_time at)
{
    (void)quota, (void)claim, (void)at;
    abandoned++;
}

static void release(ballast_quota *quota)
{
    (void)quota;
}

TEST(a_hedge_does_not_wait_for_a_quota_to_answer)
{
    static ballast_quota quota = {.take = keep_waiting, .abandon = abandon, .release = release};
    given_credit("");
    begin(&call);
    now = ballast_call_plan_hedge(&call);
    ballast_guard_attach_quota(guard, &quota);
    ck_assert_ptr_null(ballast_call_hedge(&call, &storage, now));
    ck_assert_uint_eq(abandoned, 1);
}

TEST_ROUNDS(there_is_none_under_a_pause_an_open_breaker_or_a_shutdown, 3)
{
    given_credit("");
    begin(&call);
    now = ballast_call_plan_hedge(&call);
    if (_i == 0)
        ballast_guard_pause(guard, now + MS);
    else if (_i == 1)
        ballast_guard_force(guard, BALLAST_FORCE_OPEN);
    else
        ballast_guard_shutdown(guard);
    ck_assert_ptr_null(ballast_call_hedge(&call, &storage, now));
}

TEST(there_is_none_while_the_adaptive_limit_is_engaged)
{
    given_credit("attempt_timeout=1s max_retries=0 breaker_failures=off");
    static ballast_call others[10];
    read_quickly(3, 900 * MS);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        begin(&others[i]);
    now += SEC;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        report(&others[i], BALLAST_TRANSIENT);
    read_quickly(3, MS);
    ck_assert(snapshot().concurrency.adapting && snapshot().concurrency.limit >= 2);
    ck_assert_ptr_null(read_slowly());
}

/* The delay and the budget. */

TEST(a_call_is_hedged_only_if_the_setting_and_its_driver_say_so)
{
    given_credit("");
    ck_assert_uint_eq(delay(), 50 * MS);
    begin(&call);
    ck_assert_ptr_null(ballast_call_hedge(&call, &storage, now + SEC));
    report(&call, BALLAST_SUCCESS);
    update("attempt_timeout=50ms");
    ck_assert_uint_eq(delay(), BALLAST_OFF);
    update("attempt_timeout=5s hedge_after=off");
    ck_assert_uint_eq(delay(), BALLAST_OFF);
}

TEST(auto_is_twice_the_p95_of_recent_reads)
{
    given("hedge_after=auto");
    dependency.latency = SEC;
    run_many(200, "success"); /* not reads */
    read_quickly(95, 10 * MS);
    read_quickly(4, SEC);
    ck_assert_uint_eq(delay(), BALLAST_OFF);
    read_quickly(1, SEC);
    ck_assert(delay() >= 20 * MS && delay() <= 25 * MS);
    read_quickly(50, 100 * MS);
    ck_assert(delay() >= 200 * MS && delay() <= 250 * MS);
    read_quickly(2000, MS);
    ck_assert(delay() >= 2 * MS && delay() < 3 * MS);
}

TEST(auto_is_a_millisecond_for_the_quickest_reads)
{
    given("hedge_after=auto");
    read_quickly(100, 100 * BALLAST_MICROSECOND);
    ck_assert_uint_eq(delay(), MS);
}

TEST_ROUNDS(twenty_reads_pay_for_a_hedge_and_one_that_loses_costs_ten_more, 2)
{
    given_credit("");
    ck_assert(read_slowly());
    _i ? report(&call, BALLAST_SUCCESS) : report_hedge(BALLAST_SUCCESS);
    read_quickly(_i ? 218 : 18, MS);
    ck_assert_ptr_null(read_slowly());
    report(&call, BALLAST_SUCCESS);
    ck_assert(read_slowly());
}

static unsigned hedges_in_the_budget(void)
{
    static ballast_call reads[30];
    static ballast_hedge hedges[COUNT_OF(reads)];
    for (unsigned count = 0; count < COUNT_OF(reads); count++) {
        begin(&reads[count]);
        ballast_call_plan_hedge(&reads[count]);
        if (!ballast_call_hedge(&reads[count], &hedges[count], now))
            return count;
    }
    return COUNT_OF(reads);
}

TEST_ROUNDS(the_budget_saves_up_for_twenty_hedges_and_not_one_read_more, 2)
{
    given_credit("");
    read_quickly(500, MS);
    ck_assert(read_slowly());
    report_hedge(BALLAST_SUCCESS);
    read_quickly(18 + _i, MS);
    ck_assert_uint_eq(hedges_in_the_budget(), 19 + _i);
}

static const struct {
    ballast_verdict first, hedge;
    unsigned left;
} wastes[] = {
    {BALLAST_TRANSIENT, BALLAST_SUCCESS, 19},
    {BALLAST_TRANSIENT, BALLAST_LOCAL, 19},
    {BALLAST_LOCAL, BALLAST_TRANSIENT, 9},
};

TEST_EACH(a_hedge_that_the_dependency_fails_was_wasted_too, wastes)
{
    given_credit("max_retries=0");
    read_quickly(380, MS);
    ck_assert(read_slowly());
    report(&call, wastes[_i].first);
    report_hedge(wastes[_i].hedge);
    ck_assert_uint_eq(hedges_in_the_budget(), wastes[_i].left);
}

TEST(a_hedge_that_is_refused_gets_back_just_what_it_paid)
{
    given_credit("max_concurrent=1");
    read_quickly(18, MS);
    ck_assert_ptr_null(read_slowly());
    ck_assert_uint_eq(ballast_call_plan_hedge(&call), BALLAST_OFF);
    report(&call, BALLAST_SUCCESS);
    update("max_concurrent=off");
    ck_assert_uint_eq(hedges_in_the_budget(), 1);
}

static const struct {
    ballast_time latency, delay;
} steady_reads[] = {
    {500000, MS},
    {500001, 1200000},
    {700001, 1600000},
    {800001, 2 * MS},
    {100 * MS, 204800000},
    {100 * SEC, 209715200000},
    {90 * SEC, 183500800000},
    {BALLAST_HOUR, 209715200000},
};

TEST_EACH(auto_rounds_a_latency_up_by_a_quarter_at_most_as_far_as_two_minutes, steady_reads)
{
    given("hedge_after=auto attempt_timeout=off total_timeout=off");
    now = SEC;
    read_quickly(100, steady_reads[_i].latency);
    ck_assert_uint_eq(delay(), steady_reads[_i].delay);
}

TEST(after_a_thousand_reads_the_old_ones_count_for_half)
{
    given("hedge_after=auto");
    read_quickly(1000, 500000);
    read_quickly(26, 100 * MS);
    ck_assert_uint_eq(delay(), MS);
    read_quickly(1, 100 * MS); /* 27 of 527 */
    ck_assert_uint_gt(delay(), 100 * MS);
}

TEST(a_read_that_its_hedge_won_took_as_long_as_its_caller_waited)
{
    given_credit("");
    read_quickly(74, MS);
    read_quickly(5, SEC);
    ck_assert(read_slowly());
    report_hedge(BALLAST_SUCCESS);
    update("hedge_after=auto");
    ck_assert(delay() >= 100 * MS && delay() <= 125 * MS);
}

/* What a retry takes from the earlier of two failures. */

static const struct {
    bool hedge_ends_first, final, repeatable;
    const char *reason;
} legacies[] = {
    {true, true, true, "told_not_to_retry"},
    {false, true, true, "told_not_to_retry"},
    {false, false, false, "not_repeatable"},
    {true, false, false, "none"}, /* the first attempt says what the request is */
    {false, false, true, "none"},
};

TEST_EACH(a_retry_is_forbidden_by_either_failure, legacies)
{
    given_credit("");
    bool by_hedge = legacies[_i].hedge_ends_first;
    ballast_attempt *hedge = read_slowly();
    ballast_attempt *earlier = by_hedge ? hedge : ballast_call_attempt(&call);
    ck_assert_ptr_eq(ballast_attempt_call(earlier), &call);
    earlier->final = legacies[_i].final;
    earlier->repeatable = legacies[_i].repeatable;
    by_hedge ? report_hedge(BALLAST_TRANSIENT) : report(&call, BALLAST_TRANSIENT);
    by_hedge ? report(&call, BALLAST_TRANSIENT) : report_hedge(BALLAST_TRANSIENT);
    ck_assert_str_eq(ballast_reason_name(ballast_call_result(&call)->reason), legacies[_i].reason);
}

TEST_ROUNDS(a_retry_waits_for_the_later_of_the_times_that_were_asked_for, 2)
{
    given_credit("");
    read_slowly()->retry_after = 2 * SEC;
    report_hedge(BALLAST_THROTTLED);
    now += 500 * MS;
    ballast_call_attempt(&call)->retry_after = _i ? 3 * SEC : SEC;
    report(&call, BALLAST_THROTTLED);
    ck_assert_uint_eq(ballast_call_wake_time(&call) - now, _i ? 3200 * MS : 1700 * MS);
}

TEST(a_retry_resumes_at_the_hedge_s_endpoint_if_that_got_somewhere)
{
    given_credit("");
    options.balancer =
        ballast_balancer_new((ballast_endpoint[]){{.name = "a"}, {.name = "b"}}, 2, NULL, NULL);
    ballast_attempt *hedge = read_slowly();
    uint32_t endpoint = hedge->endpoint_id;
    report(&call, BALLAST_TRANSIENT);
    hedge->advanced = true;
    report_hedge(BALLAST_TRANSIENT);
    wake(&call);
    ck_assert_uint_eq(ballast_call_attempt(&call)->endpoint_id, endpoint);
    report(&call, BALLAST_SUCCESS);
    ballast_balancer_free(options.balancer);
}

TEST_ROUNDS(an_attempt_and_its_hedge_are_one_call_to_the_rule_on_rates, 2)
{
    given_credit("max_retries=0 breaker_failure_rate=50%");
    update(_i ? "window_min_calls=1" : "window_min_calls=2");
    read_slowly();
    report_hedge(BALLAST_TRANSIENT);
    report(&call, BALLAST_TRANSIENT);
    assert_breaker(_i ? "open" : "closed");
}

TEST(a_call_has_one_hedge_at_most_and_none_once_it_has_ended)
{
    given_credit("");
    read_quickly(40, MS);
    ck_assert(read_slowly());
    ballast_hedge second;
    ck_assert_uint_eq(ballast_call_plan_hedge(&call), BALLAST_OFF);
    ck_assert_ptr_null(ballast_call_hedge(&call, &second, now));
    report_hedge(BALLAST_SUCCESS);
    ck_assert_uint_eq(ballast_call_plan_hedge(&call), BALLAST_OFF);

    begin(&call);
    ballast_time due = ballast_call_plan_hedge(&call);
    ck_assert_uint_eq(ballast_call_plan_hedge(&call), due);
    report(&call, BALLAST_SUCCESS);
    ck_assert_ptr_null(ballast_call_hedge(&call, &second, due));
}

/* Under traffic. */

enum {
    CALLS = 20000,
    SLOTS = 1024
};

typedef struct flight {
    ballast_call call;
    ballast_hedge hedge;
    enum {
        FIRST_ENDS,
        HEDGE_ENDS,
        HEDGE_DUE
    } next;
    ballast_time at[3];
    ballast_verdict verdict[2];
} flight;

typedef struct traffic {
    unsigned requests, ok;
    ballast_time p995;
} traffic;

typedef ballast_time server_fn(void); /* when it will answer a request that it gets now */

static double uniform(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return ((double)(state >> 11) + 0.5) / 0x1p53;
}

static void send_request(flight *one, const ballast_attempt *attempt, server_fn *server)
{
    ballast_time answer = server();
    one->verdict[attempt->hedge] = answer < attempt->deadline ? BALLAST_SUCCESS : BALLAST_TRANSIENT;
    one->at[attempt->hedge] = answer < attempt->deadline ? answer : attempt->deadline;
}

static int by_time(const void *a, const void *b)
{
    return (*(const ballast_time *)a > *(const ballast_time *)b) -
           (*(const ballast_time *)a < *(const ballast_time *)b);
}

static flight flights[SLOTS];

/* Moves the clock to the next thing that happens to one of these. NULL if `limit` comes first. */
static flight *advance(unsigned from, unsigned to, ballast_time limit)
{
    flight *next = NULL;
    now = limit;
    for (unsigned i = from; i < to; i++) {
        flight *each = &flights[i % SLOTS];
        for (unsigned kind = FIRST_ENDS; kind <= HEDGE_DUE; kind++) {
            if (each->at[kind] < now) {
                now = each->at[kind];
                each->next = kind;
                next = each;
            }
        }
    }
    return next;
}

/* 200 reads a second, with no retries. */
static traffic drive(server_fn *server)
{
    static ballast_time latencies[CALLS];
    traffic seen = {0};
    ballast_time arrival = now;
    for (unsigned begun = 0, oldest = 0, ended = 0; ended < CALLS;) {
        while (oldest < begun && (flights[oldest % SLOTS].at[FIRST_ENDS] &
                                  flights[oldest % SLOTS].at[HEDGE_ENDS]) == BALLAST_OFF)
            oldest++;
        flight *one = advance(oldest, begun, begun < CALLS ? arrival : BALLAST_OFF);
        ballast_step step = BALLAST_STEP_ATTEMPT;
        if (!one) {
            ck_assert_uint_lt(begun - oldest, SLOTS);
            one = &flights[begun++ % SLOTS];
            arrival += (ballast_time)(-log(uniform()) * 5 * MS);
            step = begin(&one->call);
            one->at[HEDGE_ENDS] = BALLAST_OFF;
            one->at[HEDGE_DUE] = ballast_call_plan_hedge(&one->call);
            if (step == BALLAST_STEP_ATTEMPT)
                send_request(one, ballast_call_attempt(&one->call), server), seen.requests++;
        } else if (one->next == HEDGE_DUE) {
            one->at[HEDGE_DUE] = BALLAST_OFF;
            ballast_attempt *hedge = ballast_call_hedge(&one->call, &one->hedge, now);
            if (hedge)
                send_request(one, hedge, server), seen.requests++;
        } else {
            one->at[one->next] = BALLAST_OFF;
            step = (one->next == HEDGE_ENDS ? ballast_call_report_hedge : ballast_call_report)(
                &one->call, one->verdict[one->next], now);
        }
        if (step == BALLAST_STEP_DONE) {
            one->at[0] = one->at[1] = one->at[2] = BALLAST_OFF;
            latencies[ended++] = ballast_call_result(&one->call)->elapsed;
            seen.ok += ballast_call_result(&one->call)->outcome == BALLAST_OK;
        }
    }
    qsort(latencies, CALLS, sizeof *latencies, by_time);
    seen.p995 = latencies[CALLS - CALLS / 200];
    printf("# %u requests for %d calls, %u ok, p99.5 %.1f ms\n", seen.requests, CALLS, seen.ok,
           (double)seen.p995 / MS);
    return seen;
}

static ballast_time with_a_slow_tail(void)
{
    return now + (uniform() < 0.02 ? 400 * MS : 5 * MS + (ballast_time)(-log(uniform()) * 5 * MS));
}

TEST(auto_cuts_a_slow_tail_for_few_more_requests)
{
    given("preset=internal max_retries=0");
    ck_assert_uint_eq(drive(with_a_slow_tail).p995, 400 * MS);
    update("hedge_after=auto");
    traffic seen = drive(with_a_slow_tail);
    ck_assert_uint_eq(seen.ok, CALLS);
    ck_assert_uint_lt(seen.p995, 100 * MS);
    ck_assert_uint_le(seen.requests, CALLS + CALLS / 20);
}

/* One queue, which has half the capacity that is needed for 5 s in every 20. */
static ballast_time overloaded_in_spells(void)
{
    static ballast_time busy_until;
    double service = now / SEC % 20 < 15 ? MS : 10 * MS;
    busy_until = (busy_until > now ? busy_until : now) + (ballast_time)(-log(uniform()) * service);
    return busy_until;
}

static const char *const overloads[] = {
    "hedge_after=auto",
    "hedge_after=auto adaptive_concurrency=off breaker_failures=off",
    "hedge_after=10ms adaptive_concurrency=off breaker_failures=off",
    "hedge_after=auto adaptive_concurrency=off breaker_failures=off attempt_timeout=2s",
};

TEST_ROUNDS(hedges_add_under_one_percent_in_an_overload, COUNT_OF(overloads))
{
    given("preset=internal max_retries=0");
    update(overloads[_i]);
    traffic seen = drive(overloaded_in_spells);
    ballast_snapshot after = snapshot();
    printf("# %u of them hedges\n", (unsigned)after.hedges);
    ck_assert(seen.ok < CALLS && after.hedges_refused > 0);
    ck_assert_uint_lt(after.hedges, seen.requests / 100);
}
