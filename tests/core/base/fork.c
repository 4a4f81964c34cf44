/* A guard that a process inherits through fork(). */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/mutex.h"
#include "support/scripted.h"

static uint64_t in_a_child(uint64_t (*work)(void))
{
    int ends[2];
    uint64_t answer = 0;
    ck_assert_int_eq(pipe(ends), 0);
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        answer = work();
        _exit(write(ends[1], &answer, sizeof answer) != sizeof answer);
    }
    close(ends[1]);
    ck_assert_int_eq(read(ends[0], &answer, sizeof answer), sizeof answer);
    close(ends[0]);
    waitpid(child, NULL, 0);
    return answer;
}

static uint64_t draw_a_wait(void)
{
    return run("transient success").elapsed;
}

TEST(forked_processes_do_not_share_jitter)
{
    ballast_policy policy = policy_from("base_delay=1d max_delay=1d total_timeout=off");
    ballast_guard_options unseeded = fake_clock_options(&now);
    unseeded.seed = BALLAST_UNSEEDED;
    guard = ballast_guard_new_with("stock", &policy, &unseeded, NULL);
    ballast_call_options_init(&options);

    uint64_t first = in_a_child(draw_a_wait);
    uint64_t second = in_a_child(draw_a_wait);
    uint64_t own = draw_a_wait();
    ck_assert(first != second && first != own && second != own);
}

TEST(a_seed_holds_across_a_fork)
{
    given("");
    uint64_t childs = in_a_child(draw_a_wait);
    ck_assert_uint_eq(childs, draw_a_wait());
}

static ballast_call parents;

static uint64_t count_free_slots(void)
{
    ballast_call calls[4];
    uint64_t slots = begin(&calls[0]) == BALLAST_STEP_ATTEMPT;
    report(&parents, BALLAST_SUCCESS); /* frees no slot of the child's */
    for (size_t i = 1; i < COUNT_OF(calls); i++)
        slots += begin(&calls[i]) == BALLAST_STEP_ATTEMPT;
    return slots;
}

TEST(attempts_in_flight_in_the_parent_take_no_slot_in_the_child)
{
    given("max_concurrent=2");
    ballast_call other;
    begin(&parents);
    begin(&other);
    ck_assert_uint_eq(in_a_child(count_free_slots), 2);
    assert_ends(run("success"), "too_busy", 0);
}

static ballast_call waiter;
static uint64_t waiter_wakes;

static void wake_waiter(void *unused)
{
    (void)unused;
    waiter_wakes++;
}

static uint64_t leave_the_parents_waiter_behind(void)
{
    bool is_served = run("success").outcome == BALLAST_OK;
    ballast_call_resume(&waiter, now);
    ballast_concurrency_status status = snapshot().concurrency;
    return is_served && waiter_wakes == 0 && status.in_flight == 0 && status.queued == 0 &&
           ballast_call_result(&waiter)->reason == BALLAST_REASON_TOO_BUSY;
}

TEST(a_call_queued_in_the_parent_has_no_place_in_the_child)
{
    given("max_concurrent=1 concurrency_max_wait=1s");
    begin(&parents);
    ballast_call_begin_with(&waiter, guard, NULL, wake_waiter, NULL, now);
    ck_assert(in_a_child(leave_the_parents_waiter_behind));
    report(&parents, BALLAST_SUCCESS);
    ck_assert_uint_eq(waiter_wakes, 1);
}

static uint64_t count_free_slots_under_a_new_ceiling(void)
{
    update("max_concurrent=2");
    return count_free_slots();
}

TEST(nor_do_the_parents_attempts_count_against_a_ceiling_that_the_child_sets)
{
    given("max_concurrent=off");
    run_many(3, "success");
    begin(&parents);
    ck_assert_uint_eq(in_a_child(count_free_slots_under_a_new_ceiling), 2);
}

static ballast_concurrency *concurrency;
static ballast_slot held, queued;

static uint64_t use_the_module_afresh(void)
{
    ballast_slot own;
    ballast_concurrency_answer first = ballast_concurrency_wait(concurrency, &own, 0, 0, NULL);
    ballast_concurrency_leave(concurrency, &held, BALLAST_LOAD_SUCCEEDED, 0);
    return first == BALLAST_CONCURRENCY_GRANTED && waiter_wakes == 0 &&
           ballast_concurrency_check(concurrency, &queued, 0) == BALLAST_CONCURRENCY_TOO_BUSY &&
           ballast_concurrency_read(concurrency, 0).in_flight == 1;
}

TEST(the_concurrency_module_alone_starts_empty_in_the_child)
{
    ballast_concurrency_options one = {.max_concurrent = 1, .timeout = SEC};
    concurrency = ballast_concurrency_new(&one, NULL);
    ballast_concurrency_enter(concurrency, &held, 0, NULL, NULL, 0);
    ballast_concurrency_enter(concurrency, &queued, 0, wake_waiter, NULL, 0);
    ck_assert(in_a_child(use_the_module_afresh));
    ck_assert_uint_eq(ballast_concurrency_read(concurrency, 0).queued, 1);
}

static ballast_mutex mutex;

static uint64_t lock_twice(void)
{
    bool first = ballast_mutex_lock(&mutex);
    ballast_mutex_unlock(&mutex);
    return first && !ballast_mutex_lock(&mutex);
}

TEST(a_lock_held_at_the_fork_is_free_in_the_child)
{
    ballast_mutex_init(&mutex);
    ballast_mutex_lock(&mutex);
    ck_assert(in_a_child(lock_twice));
    ballast_mutex_unlock(&mutex);
}

static uint64_t lock_and_fork_again(void)
{
    return ballast_mutex_lock(&mutex) && in_a_child(lock_twice);
}

TEST(a_lock_that_a_child_holds_is_free_in_its_own_child)
{
    ballast_mutex_init(&mutex);
    ck_assert(in_a_child(lock_and_fork_again));
}

static uint64_t use_a_new_lock(void)
{
    memset(&mutex, 0xff, sizeof mutex);
    ballast_mutex_init(&mutex);
    return !ballast_mutex_lock(&mutex);
}

TEST(a_lock_that_is_made_in_a_child_guards_nothing_of_the_parent)
{
    unsigned forks = ballast_fork_count();
    ck_assert_uint_eq(ballast_fork_count(), forks);
    ck_assert(in_a_child(use_a_new_lock));
}

static uint64_t count_forks(void)
{
    return ballast_fork_count();
}

/* A process id would cost a system call for each attempt, and can repeat in a new namespace. */
TEST(forks_are_counted_and_not_told_by_process_id)
{
    uint64_t own = count_forks();
    ck_assert_uint_eq(in_a_child(count_forks), own + 1);
    ck_assert_uint_eq(in_a_child(count_forks), own + 1);
}

static uint64_t watch_and_leave(void)
{
    ballast_cancel *cancel = ballast_guard_shutdown_signal(guard);
    ballast_cancel_watcher own[2];
    for (size_t i = 0; i < COUNT_OF(own); i++)
        ballast_cancel_watch(cancel, &own[i], wake_waiter, NULL);
    ballast_cancel_unwatch(&own[0]);
    ballast_cancel_request(cancel);
    return waiter_wakes;
}

TEST(a_child_s_own_watchers_come_and_go_as_usual)
{
    given("");
    ck_assert_uint_eq(in_a_child(watch_and_leave), 1);
}

static uint64_t observe_a_hang(void)
{
    dependency.latency = 500 * MS;
    run("success");
    dependency.latency = 2 * SEC;
    run("success");
    return snapshot().would[BALLAST_WOULD_CUT_SHORT];
}

TEST(a_child_observes_its_own_calls)
{
    given("observe=on attempt_timeout=1s");
    run("success");
    ck_assert_uint_eq(in_a_child(observe_a_hang), 1);
}

static uint64_t queue_for_a_slot(void)
{
    ballast_call own;
    begin(&own);
    ballast_call_begin_with(&waiter, guard, &options, wake_waiter, NULL, now);
    report(&own, BALLAST_SUCCESS);
    return waiter_wakes == 1 && ballast_call_resume(&waiter, now) == BALLAST_STEP_ATTEMPT;
}

TEST_ROUNDS(a_child_s_own_calls_queue_and_free_their_slots_as_usual, 2)
{
    given(_i ? "tenant_max_concurrent=1" : "max_concurrent=1");
    update("concurrency_max_wait=1s");
    options.tenant = "acme";
    begin(&parents);
    ck_assert(in_a_child(queue_for_a_slot));
}

static atomic_bool stop_churning;

static void *churn(void *unused)
{
    while (!stop_churning) {
        ballast_guard_force(guard, BALLAST_FORCE_OPEN);
        ballast_guard_force(guard, BALLAST_FORCE_OFF);
        ballast_guard_reset(guard);
    }
    return unused;
}

static uint64_t use_the_guard(void)
{
    ballast_guard_force(guard, BALLAST_FORCE_OFF);
    return run("transient success").attempts;
}

TEST(a_child_can_use_a_guard_that_another_thread_was_changing)
{
    ballast_policy policy = policy_from("breaker_failure_rate=50% base_delay=0s");
    guard = ballast_guard_new("stock", &policy, NULL);
    ballast_call_options_init(&options);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, churn, NULL), 0);
    for (int i = 0; i < 300; i++)
        ck_assert_uint_eq(in_a_child(use_the_guard), 2);
    stop_churning = true;
    pthread_join(thread, NULL);
}

static ballast_cancel_watcher watcher;
static uint64_t wakes;

static void count_wake(void *unused)
{
    (void)unused;
    wakes++;
}

static uint64_t shut_down(void)
{
    ballast_guard_shutdown(guard);
    ballast_cancel_unwatch(&watcher);
    return wakes;
}

TEST(cancelling_in_the_child_wakes_no_watcher_of_the_parent)
{
    given("");
    ballast_cancel_watch(ballast_guard_shutdown_signal(guard), &watcher, count_wake, NULL);
    ck_assert_uint_eq(in_a_child(shut_down), 0);
    ck_assert_uint_eq(shut_down(), 1);
}

static ballast_balancer *balancer;

static uint64_t count_in_flight_at_the_endpoint(void)
{
    ballast_endpoint_status status;
    ballast_balancer_read(balancer, &status, 1, 0);
    return status.in_flight;
}

TEST(the_parents_attempts_do_not_load_an_endpoint_in_the_child)
{
    balancer = ballast_balancer_new(&(ballast_endpoint){.name = "a"}, 1, NULL, NULL);
    const ballast_endpoint *endpoint = ballast_balancer_pick(balancer, 0, 0);
    ck_assert_uint_eq(in_a_child(count_in_flight_at_the_endpoint), 0);
    ck_assert_uint_eq(count_in_flight_at_the_endpoint(), 1);
    ballast_balancer_report(balancer, endpoint, BALLAST_ENDPOINT_SUCCEEDED, MS, MS);
    ballast_balancer_free(balancer);
}

static atomic_bool is_locking;

static void lock_or_finish_renewing(unsigned thread, void *unused)
{
    (void)unused;
    if (thread == 0) {
        is_locking = true;
        expect(!ballast_mutex_lock(&mutex));
        ballast_mutex_unlock(&mutex);
        return;
    }
    wait_until(is_locking);
    wait_a_moment();
    atomic_store(&mutex.epoch, 2 * ballast_fork_count());
}

TEST(a_lock_that_another_thread_is_renewing_is_not_renewed_again)
{
    ballast_mutex_init(&mutex);
    mutex.epoch++;
    on_threads(2, lock_or_finish_renewing, NULL);
}
