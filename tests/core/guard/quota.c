/* A quota in the limiter's place. */
#include <ballast/quota.h>

#include "support/scripted.h"

static struct {
    ballast_quota_answer first, then;
    ballast_time delay, paused_until;
    ballast_claim claim;
    ballast_claim *latest;
    unsigned abandoned, released;
} store;

static ballast_quota_answer take(ballast_quota *quota, ballast_claim *claim, ballast_time time)
{
    (void)quota;
    claim->when = time + store.delay;
    store.claim = *claim;
    store.latest = claim;
    return claim->notes[0]++ == 0 ? store.first : store.then;
}

static void abandon(ballast_quota *quota, ballast_claim *claim, ballast_time time)
{
    (void)quota, (void)time;
    ck_assert(claim->cost == store.claim.cost && claim->when == store.claim.when);
    ck_assert(claim->latest == store.claim.latest && claim->deadline == store.claim.deadline);
    store.abandoned++;
}

static void paused(ballast_quota *quota, ballast_time until, ballast_time time)
{
    (void)quota, (void)time;
    store.paused_until = until;
}

static void release(ballast_quota *quota)
{
    (void)quota;
    store.released++;
}

static ballast_quota quota = {take, abandon, paused, release, {0}};

static const struct {
    ballast_quota_answer first, then;
    ballast_time delay, elapsed;
    const char *reason;
} answers[] = {
    {BALLAST_QUOTA_GRANTED, 0, 0, 0, "none"},
    {BALLAST_QUOTA_GRANTED, 0, MS, MS, "none"},
    {BALLAST_QUOTA_PENDING, BALLAST_QUOTA_GRANTED, MS, 2 * MS, "none"},
    {BALLAST_QUOTA_PENDING, BALLAST_QUOTA_REFUSED, MS, MS, "rate_limited"},
    {BALLAST_QUOTA_PENDING, BALLAST_QUOTA_UNUSED, MS, SEC, "none"},
    {BALLAST_QUOTA_BAD_COST, 0, 0, 0, "local"},
    {BALLAST_QUOTA_GRANTED, 0, BALLAST_HOUR, 0, "rate_limited"},
};

TEST_EACH(a_quota_takes_the_limiters_place, answers)
{
    given("rate_limit=1/s");
    run("success"); /* the guard's own bucket is now empty */
    ck_assert(ballast_guard_attach_quota(guard, &quota));
    store.first = answers[_i].first;
    store.then = answers[_i].then;
    store.delay = answers[_i].delay;

    ballast_result result = run("success");
    ck_assert_str_eq(ballast_reason_name(result.reason), answers[_i].reason);
    ck_assert_uint_eq(result.elapsed, answers[_i].elapsed);
    ck_assert_uint_eq(store.claim.latest, SEC);
    ck_assert_uint_eq(store.claim.deadline, 30 * SEC);
    ck_assert_uint_eq(store.abandoned, store.delay == BALLAST_HOUR);
}

TEST_ROUNDS(a_claim_that_will_not_be_used_is_abandoned_once, 2)
{
    given("");
    ballast_guard_attach_quota(guard, &quota);
    store.first = _i ? BALLAST_QUOTA_PENDING : BALLAST_QUOTA_GRANTED;
    store.delay = MS;
    ballast_call call;
    begin(&call);
    ballast_call_cancel(&call, now);
    ballast_call_cancel(&call, now);
    ck_assert_uint_eq(store.abandoned, 1);
}

TEST(a_quota_hears_of_pauses_and_of_the_guards_end)
{
    given("max_retries=0 rate_pause_max=2s");
    ck_assert(ballast_guard_attach_quota(guard, &quota));
    ck_assert(!ballast_guard_attach_quota(guard, &quota));
    ck_assert_ptr_eq(ballast_guard_quota(guard), &quota);
    dependency.retry_after = 5 * SEC;
    run("transient");
    ck_assert_uint_eq(store.paused_until, 2 * SEC);

    ck_assert_uint_eq(ballast_guard_owners(ballast_guard_retain(guard)), 2);
    ballast_guard_free(guard);
    ck_assert_uint_eq(store.released, 0);
    ballast_guard_free(guard);
    guard = NULL;
    ck_assert_uint_eq(store.released, 1);
}

static void count_wake(void *wakes)
{
    ++*(unsigned *)wakes;
}

static const struct {
    ballast_quota_answer first;
    bool has_waker;
    ballast_step step;
} early_resumes[] = {
    {BALLAST_QUOTA_PENDING, true, BALLAST_STEP_ATTEMPT},
    {BALLAST_QUOTA_PENDING, false, BALLAST_STEP_WAIT},
    {BALLAST_QUOTA_GRANTED, true, BALLAST_STEP_WAIT}, /* its token is not due yet */
};

TEST_EACH(a_wake_ends_only_a_wait_for_an_answer, early_resumes)
{
    given("");
    ballast_guard_attach_quota(guard, &quota);
    store.first = early_resumes[_i].first;
    store.then = BALLAST_QUOTA_GRANTED;
    store.delay = SEC;
    bool has_waker = early_resumes[_i].has_waker;
    unsigned wakes = 0;
    ballast_call call;
    ck_assert_int_eq(
        ballast_call_begin_with(&call, guard, NULL, has_waker ? count_wake : NULL, &wakes, now),
        BALLAST_STEP_WAIT);

    store.delay = 0;
    ballast_claim_wake(store.latest);
    ck_assert_uint_eq(wakes, has_waker);
    ck_assert_int_eq(ballast_call_resume(&call, MS), early_resumes[_i].step);
    ballast_call_cancel(&call, MS);
}

TEST(a_late_wake_does_not_shorten_a_backoff)
{
    given("jitter=none");
    ballast_call call;
    ballast_call_begin_with(&call, guard, NULL, count_wake, &(unsigned){0}, now);
    report(&call, BALLAST_TRANSIENT);
    ck_assert_int_eq(ballast_call_resume(&call, 200 * MS - 1), BALLAST_STEP_WAIT);
    ck_assert_int_eq(ballast_call_resume(&call, 200 * MS), BALLAST_STEP_ATTEMPT);
    ballast_call_cancel(&call, 200 * MS);
}

static const struct {
    ballast_quota_answer answer;
    ballast_time delay, retry_after;
} refusals[] = {
    {BALLAST_QUOTA_REFUSED, 7 * SEC, 7 * SEC},
    {BALLAST_QUOTA_GRANTED, 30 * SEC, 30 * SEC}, /* just at the deadline */
    {BALLAST_QUOTA_GRANTED, 30 * SEC - 1, 0},
};

TEST_EACH(a_caller_is_told_when_a_quota_will_have_its_cost, refusals)
{
    given("");
    ballast_guard_attach_quota(guard, &quota);
    now = BALLAST_HOUR;
    store.first = refusals[_i].answer;
    store.delay = refusals[_i].delay;
    options.cost = 3;
    ck_assert_uint_eq(run("success").retry_after, refusals[_i].retry_after);
    ck_assert_uint_eq(store.claim.cost, 3);
}

TEST(a_grant_that_is_due_needs_no_wait_and_a_pause_of_no_length_is_no_news)
{
    given("max_retries=0");
    ballast_guard_attach_quota(guard, &quota);
    now = SEC;
    store.first = BALLAST_QUOTA_GRANTED;
    ballast_call call;
    ck_assert_int_eq(begin(&call), BALLAST_STEP_ATTEMPT);
    report(&call, BALLAST_THROTTLED);
    ck_assert_uint_eq(store.paused_until + store.abandoned, 0);
}
