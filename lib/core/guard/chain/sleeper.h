/* How a blocking call waits. */
#ifndef BALLAST_CORE_GUARD_CHAIN_SLEEPER_H
#define BALLAST_CORE_GUARD_CHAIN_SLEEPER_H

#include "core/guard/call.h"

/* Most calls never wait, so the alarm is made at the first wait. A wake may come before that. */
typedef struct sleeper {
    atomic_bool woken, has_alarm;
    ballast_alarm alarm;
} sleeper;

static void wake_sleeper(void *user)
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

#endif
