/*
 * The chain as a state machine, for programs with their own loop or protocol. It reads no clock,
 * never sleeps and does no I/O: you pass the time, and it says what comes next.
 * The time must be the guard's, as ballast_guard_now() gives it.
 *
 * One thread at a time drives a call. Events and the fallback run inside these functions, and must
 * not drive that same call. The guard must outlive the call, and a call that was begun must reach
 * DONE or be cancelled.
 */
#ifndef BALLAST_CALL_H
#define BALLAST_CALL_H

#include <ballast/guard.h>

BALLAST_BEGIN_DECLS

/* A call's whole state, in your storage. It must not move until the call is done. */
typedef struct ballast_call {
    uint64_t reserved[68];
} ballast_call;

typedef enum ballast_step {
    BALLAST_STEP_ATTEMPT, /* make ballast_call_attempt(), then _report */
    BALLAST_STEP_WAIT,    /* _resume at ballast_call_wake_time(), or when woken */
    BALLAST_STEP_DONE,    /* read ballast_call_result() */
} ballast_step;

/* `options` is copied, and may be NULL. */
BALLAST_API ballast_step ballast_call_begin(ballast_call *call, ballast_guard *guard,
                                            const ballast_call_options *options, ballast_time now);

/*
 * _begin with a waker, through which a wait can end early, as when a quota has its answer. `wake`
 * should have the driving thread call _resume soon. It may run on any thread, from now until the
 * call is done, even while one of these functions runs; so it must be brief, and must not drive the
 * call itself. A needless wake is harmless. Cancelling does not run it: watch the flags for that.
 */
BALLAST_API ballast_step ballast_call_begin_with(ballast_call *call, ballast_guard *guard,
                                                 const ballast_call_options *options,
                                                 void (*wake)(void *user), void *user,
                                                 ballast_time now);

/*
 * In place of _begin, for a call that cannot be made. It is done and counted, as `cancelled` if
 * that is the cause, and otherwise as `local`.
 */
BALLAST_API void ballast_call_refuse(ballast_call *call, ballast_guard *guard,
                                     const ballast_call_options *options, ballast_cause cause,
                                     ballast_time now);

/* Too early and with no news, or when the call is not waiting, it only repeats the current step. */
BALLAST_API ballast_step ballast_call_resume(ballast_call *call, ballast_time now);

/* Ends the attempt in flight. With none in flight it only repeats the current step. */
BALLAST_API ballast_step ballast_call_report(ballast_call *call, ballast_verdict verdict,
                                             ballast_time now);

/* Ends the call as `cancelled` and gives back all that it holds. Harmless once it is done. */
BALLAST_API void ballast_call_cancel(ballast_call *call, ballast_time now);

/* These point into `call`. */
BALLAST_API ballast_attempt *ballast_call_attempt(ballast_call *call);
BALLAST_API const ballast_result *ballast_call_result(const ballast_call *call);

BALLAST_API ballast_time ballast_call_wake_time(const ballast_call *call);

/* Requested by ballast_guard_shutdown(). Watch it to wake your loop. The guard owns it. */
BALLAST_API ballast_cancel *ballast_guard_shutdown_signal(ballast_guard *guard);

/*
 * Hedging: a second attempt beside a first one that is slow, as `hedge_after` asks. It happens only
 * if the driver uses the calls below, which it must do only for a read.
 */

/* A hedge's state, in your storage. It must not move while either attempt is in flight. */
typedef struct ballast_hedge {
    uint64_t reserved[40];
} ballast_hedge;

/*
 * Says that the attempt that is starting is a read. Returns when to call _hedge if it is still in
 * flight, or BALLAST_OFF. Call it for every read, since the delay and the budget come from those.
 */
BALLAST_API ballast_time ballast_call_plan_hedge(ballast_call *call);

/* The hedge to make, which points into `hedge`. NULL if the call is to do without one. */
BALLAST_API ballast_attempt *ballast_call_hedge(ballast_call *call, ballast_hedge *hedge,
                                                ballast_time now);

/* True if that verdict would end the call at once. Stop the other attempt before you report it. */
BALLAST_API bool ballast_attempt_wins(const ballast_attempt *attempt, ballast_verdict verdict);

/*
 * Ends the hedge, as _report ends the first attempt. From either, ATTEMPT means that the other is
 * still in flight. After any other step both are over, and the loser is not to be reported.
 */
BALLAST_API ballast_step ballast_call_report_hedge(ballast_call *call, ballast_verdict verdict,
                                                   ballast_time now);

/*
 * The call that an attempt belongs to. With it, a function under ballast_guard_run() can hedge. It
 * then reports both attempts itself, and the verdict that it returns is ignored.
 */
BALLAST_API ballast_call *ballast_attempt_call(ballast_attempt *attempt);

BALLAST_END_DECLS

#endif
