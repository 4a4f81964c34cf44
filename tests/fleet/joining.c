/* Joining, changing and leaving; pauses; fork(). */
#include <ballast/call.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fleet/calls.h"
#include "fleet/change.h"
#include "fleet/quota.h"

#define HOURLY "rate_limit=1/h rate_burst=10 rate_max_wait=10s"

static redis store;

static void start_with(double tokens)
{
    store = redis_plan("");
    redis_start(&store);
    redis_set_bucket(&store, 1 / 3600.0, 10, tokens);
}

static ballast_guard *sharing_guard(const char *settings)
{
    ballast_guard *guard = guard_on(store.url, settings);
    await_state(guard, BALLAST_FLEET_SHARING);
    return guard;
}

static void update(ballast_guard *guard, const char *settings)
{
    ballast_policy policy = policy_from(settings);
    ck_assert(ballast_guard_update(guard, &policy, NULL));
}

static void finish(ballast_guard *guard)
{
    ballast_guard_free(guard);
    redis_kill(&store);
}

TEST(guards_with_one_key_draw_on_one_bucket_after_their_fleets_are_freed)
{
    start_with(5);
    ballast_guard *one = sharing_guard(HOURLY);
    ballast_guard *other = sharing_guard(HOURLY);
    ck_assert_uint_eq(count_passes(one, 3), 3);
    ck_assert_uint_eq(count_passes(other, 9), 2);
    ck_assert_uint_eq(count_passes(one, 9), 0);
    ballast_guard_free(one);
    finish(other);
}

TEST(a_guard_that_observes_leaves_every_token_in_the_store)
{
    start_with(5);
    ballast_guard *observer = sharing_guard(HOURLY " observe=on");
    ck_assert_uint_eq(count_passes(observer, 50), 50);
    uint64_t trips = status_of(observer).round_trips;
    AWAIT(status_of(observer).round_trips >= trips + 2);
    ballast_guard *other = sharing_guard(HOURLY);
    ck_assert_uint_eq(count_passes(other, 9), 5);
    ballast_guard_free(observer);
    finish(other);
}

TEST(a_call_that_may_not_wait_for_a_token_still_waits_for_the_answer)
{
    start_with(5);
    ballast_guard *guard = sharing_guard("rate_limit=1/h rate_burst=10 rate_max_wait=0s");
    ck_assert_uint_gt(count_passes(guard, 5), 0);
    finish(guard);
}

TEST(an_update_of_the_rate_takes_effect)
{
    start_with(0);
    ballast_guard *guard = sharing_guard(HOURLY);
    ck_assert(!call_passes(guard));
    update(guard, "rate_limit=500/s rate_burst=20");
    AWAIT(count_passes(guard, 20) == 20);
    ck_assert_double_eq(status_of(guard).rate, 500);
    ck_assert_str_eq(redis_say(&store, "HGET ballast:quota:test burst"), "20");

    update(guard, HOURLY);
    AWAIT(count_passes(guard, 20) == 0);
    ck_assert_double_eq_tol(status_of(guard).rate * 3600, 1, 1e-6);
    update(guard, "rate_limit=off");
    AWAIT(count_passes(guard, 20) == 20);
    finish(guard);
}

TEST(joining_again_keeps_its_tokens_and_a_waiting_call_follows_a_move)
{
    start_with(0);
    ballast_guard *guard = sharing_guard("rate_limit=1/h rate_max_wait=off total_timeout=off");
    uint64_t trips = status_of(guard).round_trips;
    join_store(guard, store.url, 5);
    ck_assert_uint_ge(status_of(guard).round_trips, trips);

    ballast_call call;
    ballast_step step = ballast_call_begin(&call, guard, NULL, ballast_now());
    ck_assert_int_eq(step, BALLAST_STEP_WAIT);
    join_store(guard, text("%s/1", store.url), 5); /* a new bucket, with a token */
    AWAIT(ballast_call_resume(&call, ballast_now()) == BALLAST_STEP_ATTEMPT);
    ballast_call_report(&call, BALLAST_SUCCESS, ballast_now());
    finish(guard);
}

TEST(leaving_lowers_the_alert_and_brings_back_the_guards_own_limiter)
{
    ballast_guard *guard = guard_on(redis_plan("").url, HOURLY " window=100ms");
    AWAIT(alert_of(guard) == BALLAST_RULE_QUOTA_STORE);
    ck_assert(!call_passes(guard));
    join_store(guard, NULL, 2);
    AWAIT(alert_of(guard) == BALLAST_RULE_NONE);
    ck_assert_int_eq(status_of(guard).state, BALLAST_FLEET_UNUSED);
    ck_assert_uint_eq(count_passes(guard, 20), 10);
    ballast_guard_free(guard);
}

TEST(a_change_does_nothing_until_it_is_committed)
{
    start_with(0);
    ballast_fleet *fleet = ballast_fleet_new(NULL);
    ballast_guard *guard = guard_named("test", HOURLY);
    ballast_policy policy = policy_from(HOURLY);
    ballast_fleet_options options = {.rate_store = store.url, .rate_replicas = 2};
    ballast_fleet_change *change =
        must(ballast_fleet_prepare(fleet, guard, &options, &policy, NULL));
    ck_assert(call_passes(guard));
    ballast_fleet_discard(change);
    ck_assert(call_passes(guard));
    ballast_fleet_commit(must(ballast_fleet_prepare(fleet, guard, &options, &policy, NULL)));
    ck_assert(!call_passes(guard));

    options.rate_store = "redis://";
    ck_assert(!ballast_fleet_join(fleet, guard, &options, NULL));
    ck_assert(!call_passes(guard));
    ballast_fleet_free(fleet);
    finish(guard);
}

TEST(a_guard_on_a_fake_clock_cannot_join)
{
    fake_time now = 0;
    ballast_guard *guard = fake_clock_guard(&now, HOURLY);
    ballast_fleet *fleet = ballast_fleet_new(NULL);
    ballast_fleet_options options = {.rate_store = redis_plan("").url, .rate_replicas = 2};
    ballast_error error = {0};
    ck_assert(!ballast_fleet_join(fleet, guard, &options, &error));
    ck_assert_contains(error.message, "real clock");
    ballast_guard_free(guard);
    ballast_fleet_free(fleet);
}

static void leave_on_alert(const ballast_event *event, void *guard)
{
    if (event->kind == BALLAST_EVENT_ALERT_CHANGED && event->alert.level != BALLAST_ALERT_NONE)
        join_store(*(ballast_guard **)guard, NULL, 2);
}

TEST(a_callback_on_the_stores_thread_may_end_the_store)
{
    ballast_guard *guard = watched_guard(leave_on_alert, &guard);
    join_store(guard, redis_plan("").url, 2);
    await_state(guard, BALLAST_FLEET_UNUSED);
    ballast_guard_free(guard);
}

static void hold_first_alert(const ballast_event *event, void *release)
{
    static atomic_bool held;
    if (event->kind == BALLAST_EVENT_ALERT_CHANGED && !atomic_exchange(&held, true))
        ballast_sleep_until(BALLAST_OFF, release);
}

TEST(calls_go_on_with_their_share_while_the_thread_is_held_up)
{
    start_with(0);
    redis_say(&store, "SET ballast:quota:test mine");
    ballast_cancel *release = ballast_cancel_new(NULL);
    ballast_guard *blocker = watched_guard(hold_first_alert, release);
    ballast_guard *guard = guard_named("other", "rate_limit=100/s");
    ballast_fleet *fleet = ballast_fleet_new(NULL);
    ballast_fleet_options options = {.rate_store = store.url, .rate_replicas = 2};
    ck_assert(ballast_fleet_join(fleet, blocker, &options, NULL));
    await_state(blocker, BALLAST_FLEET_ALONE);
    ck_assert(ballast_fleet_join(fleet, guard, &options, NULL));

    AWAIT(call_passes(guard));
    ck_assert_contains(status_of(guard).message, "held up");
    ballast_cancel_request(release);
    await_state(guard, BALLAST_FLEET_SHARING);
    ballast_guard_free(blocker);
    ballast_cancel_free(release);
    ballast_fleet_free(fleet);
    finish(guard);
}

static atomic_bool calling = true;

static void *keep_calling(void *guard)
{
    size_t passes = 0;
    while (calling)
        passes += call_passes(guard);
    return passes ? guard : NULL;
}

TEST(calls_go_on_while_the_guard_moves_between_stores)
{
    start_with(0);
    ballast_guard *guard = sharing_guard("rate_limit=2000/s rate_max_wait=10s");
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, keep_calling, guard);
    const char *urls[] = {store.url, redis_plan("").url, text("%s/1", store.url), NULL};
    for (size_t i = 0; i < 100; i++) {
        join_store(guard, urls[i % COUNT_OF(urls)], 2);
        count_passes(guard, i % 3);
    }
    calling = false;
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *passed = NULL;
        pthread_join(threads[i], &passed);
        ck_assert_ptr_nonnull(passed);
    }
    finish(guard);
}

static ballast_verdict be_throttled(ballast_attempt *attempt, void *user)
{
    (void)user;
    attempt->retry_after = BALLAST_DAY;
    return BALLAST_THROTTLED;
}

TEST(a_pause_reaches_the_fleet_even_from_a_process_that_then_exits)
{
    start_with(10);
    ballast_guard *bystander = sharing_guard(HOURLY);
    ballast_guard *throttled = sharing_guard(HOURLY " rate_pause_max=10m");
    ballast_guard_run(throttled, be_throttled, NULL, NULL, NULL);
    ballast_guard_free(throttled);

    ballast_result result;
    ballast_guard_run(bystander, succeed, NULL, NULL, &result);
    ck_assert_int_eq(result.reason, BALLAST_REASON_RATE_LIMITED);
    ck_assert_double_eq_tol(result.retry_after, 10 * BALLAST_MINUTE, 30 * SEC);
    finish(bystander);
}

/* Tokens that do not lapse, so that a child has all the time it needs to misuse them. */
static void give_lasting_lease(ballast_guard *guard, uint32_t tokens)
{
    ballast_subscriber *subscriber = ballast_shared_quota_of(guard);
    ballast_fleet_lock(subscriber->fleet);
    ballast_binding *binding = subscriber->binding;
    binding->cache.leases[1] = (ballast_lease){.left = tokens, .interval = 1, .received = AGES};
    ballast_fleet_unlock(subscriber->fleet);
}

TEST(a_forked_worker_shares_the_bucket_but_not_its_parents_lease)
{
    start_with(3);
    ballast_guard *guard = sharing_guard(HOURLY);
    give_lasting_lease(guard, 6);
    pid_t child = fork();
    if (child == 0) {
        unsigned passes = count_passes(guard, 20);
        ballast_guard_free(guard);
        _exit((int)passes);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert(WIFEXITED(status));
    ck_assert_int_eq(WEXITSTATUS(status), 3);

    ck_assert_uint_eq(count_passes(guard, 20), 6);
    uint64_t trips = status_of(guard).round_trips;
    AWAIT(status_of(guard).round_trips > trips);
    finish(guard);
}

static void note_wake(void *woken)
{
    *(atomic_bool *)woken = true;
}

TEST(a_call_that_waits_for_the_store_is_woken_by_its_answer)
{
    start_with(5);
    ballast_guard *guard = sharing_guard(HOURLY);
    atomic_bool woken = false;
    ballast_call call;
    ballast_time began = ballast_now();
    ck_assert_int_eq(ballast_call_begin_with(&call, guard, NULL, note_wake, &woken, began),
                     BALLAST_STEP_WAIT);
    AWAIT(atomic_load(&woken));
    ck_assert_int_eq(ballast_call_resume(&call, began), BALLAST_STEP_ATTEMPT);
    ballast_call_report(&call, BALLAST_SUCCESS, began);
    finish(guard);
}
