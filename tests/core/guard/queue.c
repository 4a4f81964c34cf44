/* The gate that limits the attempts in flight, and its queue. */
#include <ballast/quota.h>
#include <string.h>

#include "support/scripted.h"

#define ATTEMPT BALLAST_STEP_ATTEMPT
#define WAIT BALLAST_STEP_WAIT
#define DONE BALLAST_STEP_DONE

#define ONE_SLOT "max_concurrent=1 concurrency_max_wait=2s "
#define OVERLOADABLE "attempt_timeout=1s max_retries=0 breaker_failures=off "

#define assert_counts(slots, places)                                  \
    do {                                                              \
        ck_assert_uint_eq(snapshot().concurrency.in_flight, (slots)); \
        ck_assert_uint_eq(snapshot().concurrency.queued, (places));   \
    } while (0)

static ballast_call calls[8];
static unsigned wakes[COUNT_OF(calls)];

static void note_wake(void *count)
{
    ++*(unsigned *)count;
}

static ballast_step start(size_t who)
{
    return ballast_call_begin_with(&calls[who], guard, &options, note_wake, &wakes[who], now);
}

static ballast_step resume(size_t who)
{
    return ballast_call_resume(&calls[who], now);
}

static ballast_result result_of(size_t who)
{
    return *ballast_call_result(&calls[who]);
}

/* Call 0 takes the only slot, and the next `waiters` queue. */
static void line_up(size_t waiters)
{
    for (size_t i = 0; i <= waiters; i++)
        ck_assert_int_eq(start(i), i ? WAIT : ATTEMPT);
}

/* Answers grow late and then time out, one at a time, which leaves a limit of 1. */
static void overload(void)
{
    dependency.latency = 10 * MS;
    run_many(3, "success");
    dependency.latency = 900 * MS;
    run_many(4, "success");
    dependency.latency = SEC;
    for (int i = 0; i < 50 && !snapshot().concurrency.adapting; i++)
        run("transient");
    dependency.latency = 0;
    ck_assert_uint_eq(snapshot().concurrency.limit, 1);
}

TEST(by_default_a_call_at_the_ceiling_is_refused_at_once)
{
    given("max_concurrent=1");
    start(0);
    ck_assert_int_eq(start(1), DONE);
    assert_ends(result_of(1), "too_busy", 0);
    assert_counts(1, 0);
}

static const struct {
    const char *settings;
    bool overloaded;
    ballast_time wait;
} waits[] = {
    {"max_concurrent=1 concurrency_max_wait=300ms", false, 300 * MS},
    {"max_concurrent=1 concurrency_max_wait=0s", false, 0},
    {"max_concurrent=1 concurrency_max_wait=off total_timeout=10s", false, 9 * SEC},
    {"max_concurrent=1 concurrency_max_wait=off total_timeout=2s", false, 1500 * MS - 1},
    {"concurrency_max_wait=300ms", true, 300 * MS},
    {"concurrency_max_wait=0s", true, 0},
    {"concurrency_max_wait=auto total_timeout=10s", true, SEC},
    {"concurrency_max_wait=auto total_timeout=off", true, SEC},
    {"concurrency_max_wait=auto total_timeout=1600ms", true, 600 * MS},
    {"concurrency_max_wait=auto total_timeout=1s", true, 250 * MS},
    {"concurrency_max_wait=auto max_concurrent=1", true, 0},
};

TEST_EACH(a_call_waits_as_long_as_it_may_and_is_then_too_busy, waits)
{
    given(OVERLOADABLE);
    if (waits[_i].overloaded)
        overload();
    update(waits[_i].settings);
    start(0);
    if (start(1) == WAIT)
        ck_assert_int_eq(wake(&calls[1]), DONE);
    assert_ends(result_of(1), "too_busy", 0);
    ck_assert_uint_eq(result_of(1).elapsed, waits[_i].wait);
    ck_assert_uint_eq(result_of(1).queued_for, waits[_i].wait);
    ck_assert_uint_eq(wakes[1] + result_of(1).retry_after, 0);
    assert_counts(1, 0);
}

static const struct {
    int priority;
    ballast_time wait;
} urgencies[] = {{-1, SEC}, {0, SEC}, {1, 9 * SEC}};

TEST_EACH(only_an_urgent_call_waits_in_an_overload_for_longer_than_an_attempt, urgencies)
{
    given(OVERLOADABLE "total_timeout=10s");
    overload();
    options.priority = urgencies[_i].priority;
    line_up(1);
    ck_assert_uint_eq(ballast_call_wake_time(&calls[1]) - now, urgencies[_i].wait);
}

TEST(a_call_that_may_not_wait_is_not_counted_as_queued)
{
    given("max_concurrent=1 concurrency_max_wait=0s");
    start(0);
    ck_assert_int_eq(start(1), DONE);
    ck_assert_uint_eq(result_of(1).retry_after + snapshot().queue_waits, 0);
}

TEST(a_wait_for_a_slot_does_not_use_up_rate_max_wait)
{
    given(ONE_SLOT "rate_limit=10/s rate_burst=1 rate_max_wait=100ms");
    start(0);
    ck_assert_int_eq(start(1), WAIT);
    ck_assert_int_eq(wake(&calls[1]), WAIT);
    assert_counts(1, 1);
    now += SEC;
    report(&calls[0], BALLAST_SUCCESS);
    ballast_guard_pause(guard, now + 100 * MS);
    ck_assert_int_eq(resume(1), WAIT);
    ck_assert_int_eq(wake(&calls[1]), ATTEMPT);
}

TEST(the_limit_lasts_while_calls_meet_it_and_lapses_four_timeouts_later)
{
    given(OVERLOADABLE);
    overload();
    for (int i = 0; i < 10; i++, now += SEC) {
        ballast_call crowd[20];
        for (size_t j = 0; j < COUNT_OF(crowd); j++)
            begin(&crowd[j]);
        for (size_t j = 0; j < COUNT_OF(crowd); j++)
            report(&crowd[j], i == 0 ? BALLAST_SUCCESS : BALLAST_LOCAL);
    }
    now += 3 * SEC - 1;
    ck_assert(snapshot().concurrency.adapting);
    now++;
    ck_assert(!snapshot().concurrency.adapting);
}

TEST(the_limit_lasts_while_a_call_is_queued)
{
    given(OVERLOADABLE "concurrency_max_wait=off total_timeout=off");
    overload();
    line_up(1);
    now += BALLAST_MINUTE;
    ck_assert(snapshot().concurrency.adapting);
}

TEST(streams_that_outlive_their_timeout_do_not_shut_other_calls_out)
{
    given(OVERLOADABLE);
    overload();
    start(0);
    now += 2 * SEC;
    start(1);
    ck_assert_uint_eq(snapshot().concurrency.limit, 2);
    ck_assert_int_eq(resume(1), ATTEMPT);
}

TEST(the_limit_grows_only_with_attempts_that_found_half_of_it_in_use)
{
    given(OVERLOADABLE);
    overload();
    run_many(10, "success");
    ck_assert_uint_eq(snapshot().concurrency.limit, 3);
    start(0);
    run_many(10, "rejected");
    ck_assert_uint_eq(snapshot().concurrency.limit, 5);
}

TEST(timeouts_of_the_backlog_do_not_count_against_the_breaker_and_later_ones_do)
{
    given(OVERLOADABLE);
    overload();
    ballast_guard_reset(guard);
    dependency.latency = SEC;
    run_many(2, "transient");
    ck_assert_uint_eq(snapshot().breaker.streak, 0);
    run("transient");
    ck_assert_uint_eq(snapshot().breaker.streak, 1);
}

static const struct {
    ballast_verdict verdict;
    ballast_cause cause;
    bool advanced;
    ballast_time lost;
} signs[] = {
    {BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT, false, 0}, /* only this one */
    {BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT, true, 0},
    {BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT, false, SEC},
    {BALLAST_TRANSIENT, BALLAST_CAUSE_STATUS, false, 0},
    {BALLAST_LOCAL, BALLAST_CAUSE_TIMEOUT, false, 0},
};

TEST_EACH(only_a_timeout_that_is_the_dependency_s_fault_is_a_sign_of_overload, signs)
{
    given(OVERLOADABLE);
    dependency.latency = 10 * MS;
    run("success");
    dependency.latency = 900 * MS;
    run_many(3, "success");
    for (int i = 0; i < 10; i++) {
        start(0);
        ballast_attempt *attempt = ballast_call_attempt(&calls[0]);
        attempt->cause = signs[_i].cause;
        attempt->advanced = signs[_i].advanced;
        attempt->lost = signs[_i].lost;
        now += SEC;
        report(&calls[0], signs[_i].verdict);
        ballast_call_cancel(&calls[0], now);
    }
    ck_assert_int_eq(snapshot().concurrency.adapting, _i == 0);
}

TEST(a_call_that_finds_the_queue_full_is_too_busy_with_no_time_to_try_again)
{
    static ballast_call crowd[BALLAST_QUEUE_LIMIT + 1];
    given(ONE_SLOT);
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        expect(ballast_call_begin_with(&crowd[i], guard, NULL, note_wake, wakes, now) != DONE);
    ck_assert_int_eq(start(1), DONE);
    assert_ends(result_of(1), "too_busy", 0);
    ck_assert_uint_eq(result_of(1).retry_after, 0);
}

TEST_ROUNDS(a_call_that_gives_no_priority_has_0_whatever_its_storage_held, 2)
{
    given(ONE_SLOT);
    memset(calls, _i ? 0xff : 1, sizeof calls);
    start(0);
    options.priority = _i ? 0 : 1;
    start(1);
    options.priority--; /* so that in a tie the newer would go first */
    start(2);
    report(&calls[0], BALLAST_SUCCESS);
    ck_assert(wakes[1] == 1 && wakes[2] == 0);
}

TEST(a_call_with_no_waker_does_not_queue)
{
    given(ONE_SLOT);
    start(0);
    ck_assert_int_eq(begin(&calls[1]), DONE);
    assert_ends(result_of(1), "too_busy", 0);
}

TEST(a_slot_goes_to_the_highest_priority_and_the_wait_is_recorded)
{
    given(ONE_SLOT);
    options.priority = 1000;
    line_up(1);
    options.priority = 0;
    start(2);
    now += 70 * MS;
    ck_assert_int_eq(resume(1), WAIT);
    report(&calls[0], BALLAST_SUCCESS);
    ck_assert(wakes[1] == 1 && wakes[2] == 0);
    ck_assert_int_eq(resume(1), ATTEMPT);
    now += 5 * MS;
    report(&calls[1], BALLAST_SUCCESS);
    ck_assert_uint_eq(result_of(1).queued_for, 70 * MS);
    ck_assert_uint_eq(last_event(BALLAST_EVENT_ATTEMPT_ENDED).queued_for, 70 * MS);
    ck_assert_uint_eq(wakes[2], 1);
}

TEST(a_retry_frees_its_slot_and_queues_again)
{
    given(ONE_SLOT "jitter=none");
    line_up(1);
    now += 10 * MS;
    report(&calls[0], BALLAST_SUCCESS);
    resume(1);
    report(&calls[1], BALLAST_TRANSIENT);
    ck_assert_int_eq(start(2), ATTEMPT);
    ck_assert_int_eq(wake(&calls[1]), WAIT);
    now += 20 * MS;
    report(&calls[2], BALLAST_SUCCESS);
    ck_assert_int_eq(resume(1), ATTEMPT);
    ck_assert_uint_eq(result_of(1).queued_for, 30 * MS);
}

/* In the second half of the rounds it has been given a slot, and has yet to learn so. */
TEST_ROUNDS(a_call_that_ends_in_the_queue_leaves_nothing_behind, 8)
{
    given(ONE_SLOT);
    ballast_cancel *cancel = options.cancel = ballast_cancel_new(NULL);
    line_up(1);
    bool was_served = _i >= 4;
    if (was_served)
        report(&calls[0], BALLAST_SUCCESS);
    if (_i % 4 == 0)
        ballast_call_cancel(&calls[1], now);
    else if (_i % 4 == 1)
        ballast_cancel_request(cancel);
    else if (_i % 4 == 2)
        ballast_guard_shutdown(guard);
    else
        now += BALLAST_HOUR;
    ck_assert_int_eq(resume(1), DONE);
    assert_ends(result_of(1), _i % 4 == 3 ? "deadline" : "cancelled", 0);
    assert_counts(!was_served, 0);
    ballast_cancel_free(cancel);
}

TEST(waiters_meet_a_breaker_that_opened_meanwhile_and_pass_the_slot_on)
{
    given(ONE_SLOT "breaker_failures=1 breaker_silence=0s max_retries=0");
    line_up(2);
    report(&calls[0], BALLAST_TRANSIENT);
    for (size_t i = 2; i > 0; i--) {
        ck_assert_uint_eq(wakes[i], 1);
        resume(i);
        assert_ends(result_of(i), "breaker_open", 0);
    }
    assert_counts(0, 0);
}

TEST_ROUNDS(a_probe_passes_the_adaptive_limit_but_not_the_ceiling, 2)
{
    given(OVERLOADABLE "breaker_probes=3 breaker_open=100ms breaker_silence=0s");
    overload();
    update(_i ? "breaker_failures=1 max_concurrent=2" : "breaker_failures=1");
    run("transient");
    assert_breaker("open");
    now += 500 * MS;
    ck_assert_uint_eq(snapshot().concurrency.limit, 1);
    for (size_t i = 0; i < 2; i++)
        ck_assert(start(i) == ATTEMPT && ballast_call_attempt(&calls[i])->probe);
    ck_assert_int_eq(start(2), _i ? DONE : ATTEMPT);
    ck_assert_int_eq(result_of(2).reason, _i ? BALLAST_REASON_TOO_BUSY : BALLAST_REASON_NONE);
}

TEST(calls_that_leave_the_queue_together_keep_to_the_rate)
{
    given(ONE_SLOT "rate_limit=10/s rate_burst=1 rate_max_wait=1s");
    for (size_t i = 0; i < 5; i++, now += 100 * MS)
        ck_assert_int_eq(start(i), i ? WAIT : ATTEMPT);
    assert_counts(1, 4);
    update("max_concurrent=off");
    ballast_time freed = now;
    for (size_t i = 1; i < 5; i++) {
        ck_assert_uint_eq(wakes[i], 1);
        ck_assert_int_eq(resume(i), i == 1 ? ATTEMPT : WAIT);
    }
    for (size_t i = 2; i < 5; i++) {
        ck_assert_int_eq(wake(&calls[i]), ATTEMPT);
        ck_assert_uint_eq(now - freed, (i - 1) * 100 * MS);
    }
    assert_counts(5, 0);
}

TEST(a_waiter_that_meets_a_pause_holds_no_slot_through_it)
{
    given(ONE_SLOT "max_retries=0 rate_pause_max=1s rate_max_wait=1s");
    line_up(1);
    ballast_call_attempt(&calls[0])->retry_after = 100 * MS;
    report(&calls[0], BALLAST_THROTTLED);
    ck_assert_int_eq(resume(1), WAIT);
    assert_counts(0, 0);
    ck_assert_int_eq(wake(&calls[1]), ATTEMPT);
}

static int grants_out;
static bool frees_the_slot;

static ballast_quota_answer take(ballast_quota *quota, ballast_claim *claim, ballast_time time)
{
    (void)quota;
    claim->when = time;
    grants_out++;
    return BALLAST_QUOTA_GRANTED;
}

static void abandon(ballast_quota *quota, ballast_claim *claim, ballast_time time)
{
    (void)quota, (void)claim, (void)time;
    grants_out--;
    if (frees_the_slot)
        report(&calls[0], BALLAST_SUCCESS);
}

static void release(ballast_quota *quota)
{
    (void)quota;
}

/* In the second round the slot comes free just as the call turns to the queue. */
TEST_ROUNDS(a_waiter_gives_the_quota_its_tokens_back_and_asks_again, 2)
{
    static ballast_quota quota = {.take = take, .abandon = abandon, .release = release};
    given(ONE_SLOT);
    ck_assert(ballast_guard_attach_quota(guard, &quota));
    frees_the_slot = _i;
    line_up(1);
    ck_assert_int_eq(grants_out, 1);
    report(&calls[0], BALLAST_SUCCESS);
    ck_assert(frees_the_slot ? ballast_call_wake_time(&calls[1]) == now : wakes[1] == 1);
    ck_assert_int_eq(resume(1), ATTEMPT);
    ck_assert_int_eq(grants_out, 2);
    assert_counts(1, 0);
}

TEST(a_new_ceiling_counts_the_attempts_that_began_with_none)
{
    given("concurrency_max_wait=1s");
    start(0);
    start(1);
    update("max_concurrent=1");
    ck_assert_int_eq(start(2), WAIT);
    report(&calls[0], BALLAST_SUCCESS);
    ck_assert_uint_eq(wakes[2], 0);
    report(&calls[1], BALLAST_SUCCESS);
    ck_assert_uint_eq(wakes[2], 1);
}

TEST(turning_the_adaptive_limit_off_frees_its_waiters)
{
    given(OVERLOADABLE);
    overload();
    line_up(2);
    update("adaptive_concurrency=off");
    ck_assert(wakes[1] == 1 && wakes[2] == 1);
    ck_assert(resume(1) == ATTEMPT && resume(2) == ATTEMPT);
    ck_assert_uint_eq(count_events(BALLAST_EVENT_LIMIT_CHANGED), 2);
}

static ballast_concurrency_status changes[2];
static unsigned change_count;

/* It would deadlock under the module's lock, or the guard's. */
static void read_the_guard(const ballast_event *event, void *unused)
{
    (void)unused;
    if (event->kind != BALLAST_EVENT_LIMIT_CHANGED)
        return;
    ballast_policy policy;
    ballast_guard_policy(guard, &policy);
    ck_assert_uint_eq(snapshot().concurrency.limit, event->concurrency.limit);
    ck_assert_uint_lt(change_count, COUNT_OF(changes));
    changes[change_count++] = event->concurrency;
}

TEST_ROUNDS(engaging_and_releasing_are_announced_with_no_lock_held, 2)
{
    ballast_policy policy = policy_from(OVERLOADABLE);
    ballast_guard_options with = fake_clock_options(&now);
    with.on_event = read_the_guard;
    guard = ballast_guard_new_with("stock", &policy, &with, NULL);
    ballast_call_options_init(&options);
    overload();
    if (_i)
        update("adaptive_concurrency=off");
    now += BALLAST_HOUR;
    run("success");
    ck_assert_uint_eq(change_count, 2);
    ck_assert(changes[0].adapting && changes[0].limit == 1);
    ck_assert(!changes[1].adapting && changes[1].limit == BALLAST_COUNT_OFF);
}

static ballast_verdict be_alone(ballast_attempt *attempt, void *inside)
{
    (void)attempt;
    expect(atomic_fetch_add((atomic_uint *)inside, 1) == 0);
    wait_a_moment();
    atomic_fetch_sub((atomic_uint *)inside, 1);
    return BALLAST_SUCCESS;
}

static void call_in_turn(unsigned thread, void *inside)
{
    (void)thread;
    for (int i = 0; i < 25; i++)
        expect(ballast_guard_run(guard, be_alone, inside, NULL, NULL) == BALLAST_OK);
}

TEST(blocking_calls_take_turns_on_the_real_clock)
{
    ballast_policy policy =
        policy_from("max_concurrent=1 concurrency_max_wait=off total_timeout=off");
    guard = ballast_guard_new("stock", &policy, NULL);
    atomic_uint inside = 0;
    on_threads(4, call_in_turn, &inside);
    assert_counts(0, 0);
}
