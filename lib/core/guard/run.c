/* The blocking driver: it reads the clock, sleeps, and calls the program's function. */
#include "core/guard/chain.h"

static void sleep_until_woken(const chain *call)
{
    const ballast_clock *clock = &call->guard->options.clock;
    if (clock->sleep_until)
        clock->sleep_until(call->wake_at, clock->user);
    else
        ballast_sleep_until_either(call->wake_at, call->cancel, &call->guard->shutdown);
}

ballast_outcome ballast_guard_run(ballast_guard *guard, ballast_attempt_fn *attempt, void *user,
                                  const ballast_call_options *options, ballast_result *result)
{
    ballast_call call;
    chain *state = (chain *)&call;
    ballast_step step = ballast_call_begin(&call, guard, options, guard_now(guard));
    while (step != BALLAST_STEP_DONE) {
        if (step == BALLAST_STEP_ATTEMPT) {
            ballast_verdict verdict = attempt(&state->attempt, user);
            step = ballast_call_report(&call, verdict, guard_now(guard));
        } else {
            sleep_until_woken(state);
            step = ballast_call_resume(&call, guard_now(guard));
        }
    }
    if (result)
        *result = state->result;
    return state->result.outcome;
}
