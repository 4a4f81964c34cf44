/* The blocking driver on real threads. */
#include <ballast/quota.h>
#include <pthread.h>

#include "core/guard/guard.h"
#include "support/scripted.h"

static ballast_verdict always(ballast_attempt *attempt, void *verdict)
{
    (void)attempt;
    return *(const ballast_verdict *)verdict;
}

static ballast_verdict success = BALLAST_SUCCESS;
static ballast_verdict transient = BALLAST_TRANSIENT;

static void given_the_real_clock(const char *settings, ballast_event_fn *on_event)
{
    ballast_policy policy = policy_from(settings);
    ballast_guard_options with;
    ballast_guard_options_init(&with);
    with.on_event = on_event;
    guard = ballast_guard_new_with("stock", &policy, &with, NULL);
    ballast_call_options_init(&options);
}

TEST(it_really_sleeps_between_attempts)
{
    given_the_real_clock("base_delay=10ms jitter=none max_retries=2", NULL);
    ballast_time start = ballast_guard_now(guard);
    ck_assert_int_eq(ballast_guard_run(guard, always, &transient, NULL, NULL), BALLAST_FAILED);
    ck_assert_uint_ge(ballast_now() - start, 30 * MS);
}

static atomic_uint attempts;

static ballast_verdict fail_then_stall(ballast_attempt *attempt, void *unused)
{
    (void)unused;
    if (++attempts == 1)
        return BALLAST_TRANSIENT;
    wait_until(ballast_attempt_cancelled(attempt));
    return BALLAST_LOCAL;
}

static bool a_call_waits_for_a_token(void)
{
    ballast_call call;
    ballast_call_options hurried = options;
    hurried.deadline = ballast_now() + BALLAST_HOUR;
    expect(ballast_call_begin(&call, guard, &hurried, ballast_now()) == BALLAST_STEP_DONE);
    return ballast_call_result(&call)->retry_after > BALLAST_DAY;
}

/* One caller ends up in a backoff, one in an attempt and one in the limiter, each for good. */
static void call_or_stop_them(unsigned index, void *by_shutdown)
{
    if (index > 0) {
        ballast_result result;
        ballast_guard_run(guard, fail_then_stall, NULL, &options, &result);
        ck_assert_int_eq(result.reason, BALLAST_REASON_CANCELLED);
        return;
    }
    wait_until(attempts == 2 && a_call_waits_for_a_token());
    if (*(bool *)by_shutdown)
        ballast_guard_shutdown(guard);
    else
        ballast_cancel_request(options.cancel);
}

TEST_ROUNDS(shutdown_or_cancelling_ends_every_wait_at_once, 2)
{
    given_the_real_clock("base_delay=1d max_delay=1d jitter=none total_timeout=off "
                         "rate_limit=1/d rate_burst=2 rate_max_wait=off",
                         NULL);
    options.cancel = ballast_cancel_new(NULL);
    on_threads(4, call_or_stop_them, &(bool){_i});
    assert_ends(run("success"), "cancelled", 0);
    ck_assert_uint_eq(attempts, 2);
}

static struct {
    pthread_mutex_t lock;
    _Atomic(ballast_claim *) waiting;
    bool wakes_at_once, has_answer;
} store = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void answer_the_claim(void)
{
    store.has_answer = true;
    ballast_claim_wake(store.waiting);
}

static ballast_quota_answer take(ballast_quota *quota, ballast_claim *claim, ballast_time time)
{
    (void)quota;
    pthread_mutex_lock(&store.lock);
    bool granted = store.has_answer;
    claim->when = granted ? time : time + BALLAST_DAY;
    store.waiting = claim;
    if (!granted && store.wakes_at_once)
        answer_the_claim();
    pthread_mutex_unlock(&store.lock);
    return granted ? BALLAST_QUOTA_GRANTED : BALLAST_QUOTA_PENDING;
}

static void release(ballast_quota *quota)
{
    (void)quota;
}

static void call_or_answer(unsigned index, void *unused)
{
    (void)unused;
    if (index == 0) {
        expect(ballast_guard_run(guard, always, &success, NULL, NULL) == BALLAST_OK);
    } else if (!store.wakes_at_once) {
        wait_until(store.waiting);
        wait_a_moment();
        pthread_mutex_lock(&store.lock);
        answer_the_claim();
        pthread_mutex_unlock(&store.lock);
    }
}

TEST_ROUNDS(a_wake_ends_the_sleep_even_if_it_comes_first, 2)
{
    static ballast_quota quota = {.take = take, .release = release};
    given_the_real_clock("total_timeout=off", NULL);
    ballast_guard_attach_quota(guard, &quota);
    store.wakes_at_once = _i;
    on_threads(2, call_or_answer, NULL);
    ck_assert_uint_eq(snapshot().ok, 1);
}

/* It would wait for ever if it wanted one of them. */
TEST_ROUNDS(the_usual_call_takes_none_of_the_guard_s_locks, 2)
{
    given(_i ? "rate_limit=100/s max_concurrent=5 breaker_failure_rate=50%" : "");
    options.tenant = "acme";
    options.route = "stock";
    now = SEC;
    run("success");
    ballast_mutex *locks[] = {
        &guard->updating,          &guard->breaker_group.mutex,  &guard->limiter.updating,
        &guard->concurrency.mutex, &guard->retrier.budget.mutex, &guard->rate_trip.tally.mutex,
        &guard->hedger.mutex,      &guard->tenants->lock,        &guard->metrics.mutex};
    for (size_t i = 0; i < COUNT_OF(locks); i++)
        ballast_mutex_lock(locks[i]);
    now += MS;
    assert_ends(run("success"), "none", 1);
    for (size_t i = 0; i < COUNT_OF(locks); i++)
        ballast_mutex_unlock(locks[i]);
}

static unsigned breaker_events;

static void use_the_guard(const ballast_event *event, void *unused)
{
    (void)unused;
    ballast_snapshot seen = snapshot();
    ballast_policy policy;
    ballast_guard_policy(guard, &policy);
    ballast_guard_update(guard, &policy, NULL);
    if (event->kind != BALLAST_EVENT_BREAKER_CHANGED)
        return;
    breaker_events++;
    ck_assert_uint_ge(seen.breaker_openings, 1);
    ballast_guard_run(guard, always, &success, NULL, NULL);
    ballast_guard_reset(guard);
}

TEST(a_callback_may_use_the_guard)
{
    given_the_real_clock("breaker_failures=1 breaker_silence=0s breaker_open=1h max_retries=0",
                         use_the_guard);
    ballast_guard_run(guard, always, &transient, NULL, NULL);
    ballast_policy forced = policy_from("breaker_force=open");
    ballast_guard_update(guard, &forced, NULL);
    ck_assert_uint_eq(breaker_events, 3);
}

enum {
    CALLERS = 8,
    CALLS_EACH = 3000
};

static atomic_uint in_flight, callers_done;

static ballast_verdict flaky(ballast_attempt *attempt, void *unused)
{
    (void)unused;
    expect(++in_flight <= 3);
    expect(attempt->connect_timeout == attempt->read_timeout); /* no mix of two policies */
    unsigned number = ++attempts;
    if (number % 500 == 0)
        wait_a_moment();
    in_flight--;
    return number % 97 < 20 ? (ballast_verdict)(number % 6) : BALLAST_SUCCESS;
}

#define SHARED "max_concurrent=3 breaker_silence=0s breaker_failures=2 breaker_open=1ms "

static const char *const retunings[] = {
    SHARED "connect_timeout=1s read_timeout=1s rate_limit=1000/s breaker_max_wait=1s",
    SHARED "connect_timeout=2s read_timeout=2s breaker_failure_rate=50% window=1s",
    SHARED "connect_timeout=3s read_timeout=3s rate_limit=5000/s breaker_retry_rate=20%",
};

static void call_or_operate(unsigned index, void *outcomes)
{
    for (unsigned i = 0; index < CALLERS && i < CALLS_EACH; i++) {
        now += 100 * BALLAST_MICROSECOND;
        ((atomic_uint *)outcomes)[ballast_guard_run(guard, flaky, NULL, NULL, NULL)]++;
    }
    callers_done += index < CALLERS;
    for (unsigned i = 0; index == CALLERS && callers_done < CALLERS; i++) {
        ballast_policy policy = policy_from(retunings[i % COUNT_OF(retunings)]);
        expect(ballast_guard_update(guard, &policy, NULL));
        ballast_guard_force(guard, i % 7 == 3 ? BALLAST_FORCE_CLOSED : BALLAST_FORCE_OFF);
        snapshot();
    }
}

TEST(nothing_is_lost_or_exceeded_under_contention_and_updates)
{
    guard = fake_clock_guard(&now, retunings[0]);
    atomic_uint outcomes[3] = {0};
    on_threads(CALLERS + 1, call_or_operate, outcomes);

    ballast_snapshot end = snapshot();
    ck_assert_uint_eq(end.calls, (uint64_t)CALLERS * CALLS_EACH);
    ck_assert_uint_eq(end.ok, outcomes[BALLAST_OK]);
    ck_assert_uint_eq(end.attempts, attempts);
    ck_assert_uint_eq(end.call_latency.count, end.calls);
    ck_assert_uint_eq(end.attempt_latency.count, end.attempts);
    ck_assert_uint_gt(end.retries, 0);
}
