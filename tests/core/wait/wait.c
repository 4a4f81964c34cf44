/* Waiting on a descriptor inside an attempt. */
#include <ballast/ballast.h>
#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/cancel.h"
#include "support/fake_clock.h"
#include "support/suite.h"

#define NO_DEADLINE "attempt_timeout=off total_timeout=off"

static ballast_guard *guard;
static ballast_cancel *cancel;
static int ends[2];
static struct {
    int fd;
    short events;
    ballast_time timeout;
} asked;
static ballast_result result;

static int open_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    ck_assert_ptr_nonnull(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void start(const char *settings)
{
    ballast_policy policy = policy_from(settings);
    policy.max_retries = 0;
    guard = ballast_guard_new("test", &policy, NULL);
    cancel = ballast_cancel_new(NULL);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    asked.fd = ends[0];
    asked.events = POLLIN;
    asked.timeout = BALLAST_OFF;
}

static void send_a_byte(void)
{
    ck_assert_int_eq(write(ends[1], "x", 1), 1);
}

static ballast_verdict wait_once(ballast_attempt *attempt, void *user)
{
    (void)user;
    return ballast_attempt_wait(attempt, asked.fd, asked.events, asked.timeout);
}

static void run(ballast_attempt_fn *attempt)
{
    ballast_call_options options;
    ballast_call_options_init(&options);
    options.cancel = cancel;
    ballast_guard_run(guard, attempt, NULL, &options, &result);
}

static void *call_and_test_cancel(void *unused)
{
    run(wait_once);
    pthread_testcancel();
    return unused;
}

/* Returns once the thread is watching both flags. */
static pthread_t start_waiter(void)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, call_and_test_cancel, NULL), 0);
    ballast_cancel *shutdown = ballast_guard_shutdown_signal(guard);
    for (bool watched = false; !watched; ballast_sleep_until(ballast_now() + MS, NULL)) {
        ballast_mutex_lock(&shutdown->mutex);
        watched = shutdown->first != NULL;
        ballast_mutex_unlock(&shutdown->mutex);
    }
    return thread;
}

static void ended_as(ballast_verdict verdict, ballast_cause cause)
{
    ck_assert_str_eq(ballast_verdict_name(result.verdict), ballast_verdict_name(verdict));
    ck_assert_str_eq(ballast_cause_name(result.cause), ballast_cause_name(cause));
}

TEST(it_waits_only_for_what_was_asked)
{
    start(NO_DEADLINE);
    asked.timeout = 0;
    run(wait_once);
    ended_as(BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT);
    asked.events = POLLOUT;
    run(wait_once);
    ended_as(BALLAST_SUCCESS, BALLAST_CAUSE_NONE);
}

static void hang_up(void)
{
    close(ends[1]);
    ends[1] = dup(ends[0]); /* keeps the count of descriptors */
}

static void cancel_the_call(void)
{
    ballast_cancel_request(cancel);
}

static void shut_the_guard_down(void)
{
    ballast_guard_shutdown(guard);
}

static const struct {
    void (*happen)(void);
    ballast_reason reason;
} wakings[] = {
    {send_a_byte, BALLAST_REASON_NONE},
    {hang_up, BALLAST_REASON_NONE},
    {cancel_the_call, BALLAST_REASON_CANCELLED},
    {shut_the_guard_down, BALLAST_REASON_CANCELLED},
};

TEST_EACH(a_wait_with_no_deadline_is_woken_and_leaves_no_descriptor, wakings)
{
    start(NO_DEADLINE);
    int before = open_descriptors();
    pthread_t waiter = start_waiter();
    wakings[_i].happen();
    pthread_join(waiter, NULL);
    ck_assert_int_eq(result.reason, wakings[_i].reason);
    ck_assert_int_eq(result.attempts, 1);
    ck_assert_int_eq(open_descriptors(), before);
}

TEST(it_sleeps_through_to_the_deadline_without_waking)
{
    start("attempt_timeout=300ms");
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_SELF, &before);
    run(wait_once);
    getrusage(RUSAGE_SELF, &after);
    ended_as(BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT);
    ck_assert_uint_ge(result.elapsed, 300 * MS);
    ck_assert_int_le(after.ru_nvcsw - before.ru_nvcsw, 5);
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    (void)number;
    signals++;
}

/* They come faster than the timeout, so a wait that began again at each would never end. */
TEST(signals_neither_shorten_nor_lengthen_the_timeout)
{
    start(NO_DEADLINE);
    asked.timeout = 100 * MS;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    run(wait_once);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    ended_as(BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT);
    ck_assert_uint_ge(result.elapsed, 100 * MS);
    ck_assert_int_gt(signals, 0);
}

static fake_time now = 1000 * BALLAST_DAY;

static ballast_verdict read_for_ever(ballast_attempt *attempt, void *user)
{
    ballast_verdict verdict;
    while ((verdict = wait_once(attempt, user)) == BALLAST_SUCCESS)
        now += SEC;
    return verdict;
}

TEST(an_endless_answer_ends_at_the_deadline_on_the_guards_clock)
{
    start("");
    ballast_guard_free(guard);
    guard = fake_clock_guard(&now, "attempt_timeout=3s max_retries=0");
    send_a_byte();
    run(read_for_ever);
    ended_as(BALLAST_TRANSIENT, BALLAST_CAUSE_TIMEOUT);
    ck_assert_uint_eq(result.elapsed, 3 * SEC);
}

static ballast_verdict cancel_and_wait(ballast_attempt *attempt, void *user)
{
    cancel_the_call();
    return wait_once(attempt, user);
}

TEST(an_endless_answer_ends_when_cancelled)
{
    start(NO_DEADLINE);
    send_a_byte();
    run(cancel_and_wait);
    ended_as(BALLAST_LOCAL, BALLAST_CAUSE_CANCELLED);
}

TEST(a_descriptor_that_is_not_open_is_invalid)
{
    start(NO_DEADLINE);
    int next_free = dup(ends[0]);
    close(next_free);
    const int bad[] = {-1, next_free, next_free + 100};
    int before = open_descriptors();
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        asked.fd = bad[i];
        run(wait_once);
        ended_as(BALLAST_LOCAL, BALLAST_CAUSE_INVALID);
        ck_assert_int_eq(result.code, EBADF);
    }
    ck_assert_int_eq(open_descriptors(), before);
}

TEST(running_out_of_descriptors_is_local)
{
    start(NO_DEADLINE);
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    run(wait_once);
    setrlimit(RLIMIT_NOFILE, &usual);
    ended_as(BALLAST_LOCAL, BALLAST_CAUSE_RESOURCES);
    ck_assert_int_eq(result.code, EMFILE);
}

TEST(a_forked_child_waits_and_cancels_without_waking_its_parent)
{
    start(NO_DEADLINE);
    pthread_t waiter = start_waiter();
    pid_t child = fork();
    if (child == 0) {
        asked.timeout = MS;
        run(wait_once);
        cancel_the_call();
        shut_the_guard_down();
        _exit(result.cause != BALLAST_CAUSE_TIMEOUT);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    send_a_byte();
    pthread_join(waiter, NULL);
    ended_as(BALLAST_SUCCESS, BALLAST_CAUSE_NONE);
}

TEST(a_thread_is_cancelled_only_after_the_wait)
{
    start(NO_DEADLINE);
    pthread_t waiter = start_waiter();
    pthread_cancel(waiter);
    cancel_the_call();
    void *how = NULL;
    pthread_join(waiter, &how);
    ck_assert(how != NULL);
    ended_as(BALLAST_LOCAL, BALLAST_CAUSE_CANCELLED);
}

TEST(descriptor_zero_can_be_waited_on_or_be_the_one_that_wakes_the_wait)
{
    start(NO_DEADLINE);
    send_a_byte();
    close(STDIN_FILENO);
    run(wait_once);
    ended_as(BALLAST_SUCCESS, BALLAST_CAUSE_NONE);
    asked.fd = dup2(ends[0], STDIN_FILENO);
    run(wait_once);
    ended_as(BALLAST_SUCCESS, BALLAST_CAUSE_NONE);
}

TEST(a_flag_that_is_raised_after_a_wait_has_nobody_to_wake)
{
    start(NO_DEADLINE);
    send_a_byte();
    run(wait_once);
    ck_assert(!cancel->first && !ballast_guard_shutdown_signal(guard)->first);
}

TEST(cancelling_a_wait_leaves_the_cancelling_thread_as_it_was)
{
    start(NO_DEADLINE);
    pthread_t waiter = start_waiter();
    cancel_the_call();
    pthread_join(waiter, NULL);
    int state = -1;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
    ck_assert_int_eq(state, PTHREAD_CANCEL_ENABLE);
}
