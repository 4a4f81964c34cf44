/*
 * The one place where the core touches a descriptor, so that a program with a protocol of its own
 * need not link libcurl. Nothing else in the core calls it.
 */
#define _GNU_SOURCE /* ppoll */
#include <ballast/wait.h>
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/guard/call.h"

static ballast_verdict end(ballast_attempt *attempt, ballast_cause cause)
{
    attempt->cause = cause;
    return cause == BALLAST_CAUSE_TIMEOUT ? BALLAST_TRANSIENT : BALLAST_LOCAL;
}

static ballast_verdict fail(ballast_attempt *attempt, int error)
{
    attempt->code = error;
    return end(attempt, error == EBADF ? BALLAST_CAUSE_INVALID : BALLAST_CAUSE_RESOURCES);
}

/* A thread that was cancelled in this write would leave the waiter unable to unwatch. */
static void wake(void *waker)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    eventfd_write(*(const int *)waker, 1);
    pthread_setcancelstate(state, NULL);
}

static ballast_verdict poll_for(ballast_attempt *attempt, struct pollfd wanted, int waker,
                                ballast_time length)
{
    struct pollfd both[] = {wanted, {.fd = waker, .events = POLLIN}};
    ballast_time until = time_add(ballast_now(), length);
    do {
        length = time_min(length, BALLAST_DAY); /* fits any time_t */
        struct timespec limit = {.tv_sec = (time_t)(length / BALLAST_SECOND),
                                 .tv_nsec = (long)(length % BALLAST_SECOND)};
        if (ppoll(both, COUNT_OF(both), &limit, NULL) < 0 && errno != EINTR)
            return fail(attempt, errno);
        if (both[0].revents)
            return both[0].revents & POLLNVAL ? fail(attempt, EBADF) : BALLAST_SUCCESS;
        if (both[1].revents)
            return end(attempt, BALLAST_CAUSE_CANCELLED);
        length = time_sub(until, ballast_now());
    } while (length > 0);
    return end(attempt, BALLAST_CAUSE_TIMEOUT);
}

/* The waker lasts for one wait, so an idle guard holds none and a forked child uses its own. */
static ballast_verdict watch_and_poll(ballast_attempt *attempt, const call_state *call,
                                      struct pollfd wanted, ballast_time length)
{
    int waker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (waker < 0)
        return fail(attempt, errno);

    ballast_cancel_watcher by_caller;
    ballast_cancel_watcher by_shutdown;
    ballast_cancel_watch(call->cancel, &by_caller, wake, &waker);
    ballast_cancel_watch(&call->guard->shutdown, &by_shutdown, wake, &waker);
    bool was_closed = waker == wanted.fd;
    ballast_verdict verdict =
        was_closed ? fail(attempt, EBADF) : poll_for(attempt, wanted, waker, length);
    ballast_cancel_unwatch(&by_shutdown);
    ballast_cancel_unwatch(&by_caller);
    close(waker);
    return verdict;
}

ballast_verdict ballast_attempt_wait(ballast_attempt *attempt, int fd, short events,
                                     ballast_time timeout)
{
    const call_state *call = ((const attempt_state *)attempt)->call;
    ballast_time left = time_sub(attempt->deadline, guard_now(call->guard));
    /* These come first, or a peer that never stops sending could hold the attempt for ever. */
    if (call_cancelled(call))
        return end(attempt, BALLAST_CAUSE_CANCELLED);
    if (left == 0)
        return end(attempt, BALLAST_CAUSE_TIMEOUT);
    if (fd < 0)
        return fail(attempt, EBADF);

    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state); /* the watchers are on this stack */
    ballast_verdict verdict = watch_and_poll(
        attempt, call, (struct pollfd){.fd = fd, .events = events}, time_min(left, timeout));
    pthread_setcancelstate(state, NULL);
    return verdict;
}
