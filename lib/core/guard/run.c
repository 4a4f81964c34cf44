/* The blocking driver: it reads the clock, sleeps, and calls the program's function. */
#include "core/guard/call.h"

/* Most calls never wait, so the alarm is made at the first wait. A wake may come before that. */
typedef struct sleeper {
    atomic_bool woken, has_alarm;
    ballast_alarm alarm;
} sleeper;

static void wake(void *user)
{
    sleeper *self = user;
    atomic_store(&self->woken, true);
    if (atomic_load(&self->has_alarm))
        ballast_alarm_ring(&self->alarm);
}

static void sleep_until_woken(sleeper *self, const call_state *call)
{
    const ballast_clock *clock = &call->guard->options.clock;
    if (clock->sleep_until) {
        clock->sleep_until(call->wake_at, clock->user);
        return;
    }
    if (!atomic_load(&self->has_alarm)) {
        ballast_alarm_init(&self->alarm);
        atomic_store(&self->has_alarm, true);
        if (atomic_load(&self->woken))
            return;
    }
    ballast_sleep_on(&self->alarm, call->wake_at, call->cancel, &call->guard->shutdown);
}

ballast_outcome ballast_guard_run(ballast_guard *guard, ballast_attempt_fn *attempt, void *user,
                                  const ballast_call_options *options, ballast_result *result)
{
    sleeper self;
    atomic_init(&self.woken, false);
    atomic_init(&self.has_alarm, false);

    ballast_call call;
    call_state *state = (call_state *)&call;
    bool wakeable = !guard->options.clock.sleep_until; /* nothing ends the program's own sleep */
    ballast_step step = ballast_call_begin_with(&call, guard, options, wakeable ? wake : NULL,
                                                &self, guard_now(guard));
    while (step != BALLAST_STEP_DONE) {
        if (step == BALLAST_STEP_ATTEMPT) {
            ballast_verdict verdict = attempt(&state->attempt.public, user);
            step = ballast_call_report(&call, verdict, guard_now(guard));
        } else {
            sleep_until_woken(&self, state);
            step = ballast_call_resume(&call, guard_now(guard));
        }
    }
    if (UNLIKELY(atomic_load(&self.has_alarm)))
        ballast_alarm_destroy(&self.alarm);
    if (result)
        *result = state->result;
    return state->result.outcome;
}
