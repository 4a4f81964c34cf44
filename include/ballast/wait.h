/* Waiting on a descriptor inside an attempt, for protocols that Ballast does not speak itself. */
#ifndef BALLAST_WAIT_H
#define BALLAST_WAIT_H

#include <ballast/guard.h>

BALLAST_BEGIN_DECLS

/*
 * Blocks until `fd` is ready for `events`, which are POLLIN, POLLOUT or both, from <poll.h>. A
 * hang-up or an error is ready too: the next read or write tells which. `timeout` is a length of
 * time that bounds this one wait, such as the attempt's `read_timeout`, or BALLAST_OFF.
 *
 * Returns BALLAST_SUCCESS when it is ready. Otherwise it sets the attempt's `cause`, and returns
 * the verdict for your function to return:
 *
 *   TRANSIENT, timeout    the attempt's deadline has come, or `timeout` has passed
 *   LOCAL, cancelled      the call was cancelled, or the guard was shut down
 *   LOCAL, invalid        `fd` is not open; `code` is EBADF
 *   LOCAL, resources      no descriptor or memory was left to wait with; `code` is the errno
 *
 * `attempt` must be one that a guard gave you, and still in flight. Signals do not end the wait,
 * and it is not a cancellation point.
 */
BALLAST_API ballast_verdict ballast_attempt_wait(ballast_attempt *attempt, int fd, short events,
                                                 ballast_time timeout);

BALLAST_END_DECLS

#endif
