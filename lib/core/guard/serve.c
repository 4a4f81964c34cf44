/* The guard's part in a chain of services. */
#include <ballast/context.h>

#include "core/guard/call.h"

bool ballast_attempt_sends_deadline(const ballast_attempt *attempt)
{
    const call_state *call = ((const attempt_state *)attempt)->call;
    return call->rules.sends_deadline && attempt->deadline != BALLAST_OFF;
}

/* A request gets `attempt_timeout` from when it came, so its wait for a slot is part of that. */
static ballast_call_options start_serving(ballast_guard *guard, const ballast_context *context,
                                          const ballast_call_options *given)
{
    if (!atomic_load(&guard->concurrency.serves))
        atomic_store(&guard->concurrency.serves, true);
    ballast_rules rules;
    ballast_rules_read(&guard->rules, &rules);
    ballast_call_options options;
    ballast_call_options_init(&options);
    options = given ? *given : options;
    options.fallback = NULL;
    options.deadline = time_min(time_min(options.deadline, context->deadline),
                                time_add(context->arrived, rules.attempt_timeout));
    return options;
}

ballast_step ballast_call_begin_serving(ballast_call *call, ballast_guard *guard,
                                        const ballast_context *context,
                                        const ballast_call_options *options,
                                        void (*wake)(void *user), void *user, ballast_time now)
{
    ballast_call_options serving = start_serving(guard, context, options);
    return ballast_call_begin_with(call, guard, &serving, wake, user, now);
}

typedef struct handling {
    ballast_context context;
    ballast_handler_fn *handler;
    void *user;
} handling;

/* What the handler answers is its own affair: no failure of it may open a breaker, or rerun it. */
static ballast_verdict handle(ballast_attempt *attempt, void *user)
{
    handling *self = user;
    self->context.deadline = attempt->deadline;
    self->handler(&self->context, self->user);
    return BALLAST_SUCCESS;
}

bool ballast_guard_serve(ballast_guard *guard, const ballast_context *context,
                         const ballast_call_options *options, ballast_handler_fn *handler,
                         void *user, ballast_failure *refusal)
{
    ballast_call_options serving = start_serving(guard, context, options);
    handling self = {*context, handler, user};
    ballast_result result;
    if (ballast_guard_run(guard, handle, &self, &serving, &result) == BALLAST_OK)
        return true;
    *refusal = ballast_refusal_of(&result);
    return false;
}
