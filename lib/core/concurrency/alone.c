/* The module as a program uses it with no guard. */
#include <assert.h>
#include <stdlib.h>

#include "core/base/cancel.h"
#include "core/base/clock.h"
#include "core/base/fail.h"
#include "core/concurrency/concurrency.h"

typedef struct standalone {
    ballast_concurrency concurrency; /* first, so that the program's pointer leads here */
    _Atomic ballast_time timeout;
} standalone;

typedef struct __attribute__((may_alias)) slot_state {
    queue_place place;
    in_flight_entry entry;
    ballast_concurrency_answer answer;
    ballast_time started;
} slot_state;

static_assert(sizeof(slot_state) <= sizeof(ballast_slot), "the public size is fixed");

void ballast_concurrency_options_init(ballast_concurrency_options *options)
{
    *options = (ballast_concurrency_options){.max_concurrent = BALLAST_COUNT_OFF,
                                             .timeout = 5 * BALLAST_SECOND};
}

bool ballast_concurrency_update(ballast_concurrency *concurrency,
                                const ballast_concurrency_options *options, ballast_time now,
                                ballast_error *error)
{
    uint32_t ceiling = options->max_concurrent;
    if (ceiling == 0 || (ceiling > CONCURRENCY_HIGHEST_CEILING && ceiling != BALLAST_COUNT_OFF))
        return FAIL_INVALID(error, "max_concurrent: %u is not from 1 to %d, or off", ceiling,
                            CONCURRENCY_HIGHEST_CEILING);
    if (options->timeout == 0)
        return FAIL_INVALID(error, "timeout: 0 leaves an attempt no time (for none, use off)");
    atomic_store(&((standalone *)concurrency)->timeout, options->timeout);
    ballast_concurrency_configure(concurrency, ceiling, options->timeout != BALLAST_OFF, now);
    return true;
}

ballast_concurrency *ballast_concurrency_new(const ballast_concurrency_options *options,
                                             ballast_error *error)
{
    ballast_concurrency_options defaults;
    ballast_concurrency_options_init(&defaults);
    standalone *alone = aligned_alloc(CACHE_LINE, sizeof *alone);
    if (!alone)
        return ballast_out_of_memory(error);
    ballast_concurrency_init(&alone->concurrency, (concurrency_hooks){0});
    if (ballast_concurrency_update(&alone->concurrency, options ? options : &defaults, 0, error))
        return &alone->concurrency;
    ballast_concurrency_free(&alone->concurrency);
    return NULL;
}

void ballast_concurrency_free(ballast_concurrency *concurrency)
{
    if (concurrency)
        ballast_concurrency_destroy(concurrency);
    free(concurrency);
}

ballast_concurrency_answer ballast_concurrency_enter(ballast_concurrency *concurrency,
                                                     ballast_slot *slot, int priority,
                                                     void (*wake)(void *user), void *user,
                                                     ballast_time now)
{
    slot_state *self = (slot_state *)slot;
    *self = (slot_state){
        .entry.forks = ballast_fork_count(), .place = {.wake = wake, .user = user}, .started = now};
    if (atomic_load(&concurrency->forks) != self->entry.forks)
        ballast_concurrency_adopt(concurrency);
    slot_request request = {.ceiling = BALLAST_COUNT_OFF,
                            .priority = ballast_queue_priority(priority),
                            .may_wait_at_ceiling = wake,
                            .may_wait_in_overload = wake};
    return self->answer =
               ballast_concurrency_admit(concurrency, &self->entry, &self->place, request, now);
}

static ballast_concurrency_answer poll_slot(ballast_concurrency *concurrency, slot_state *self,
                                            bool stays, ballast_time now)
{
    if (self->answer == BALLAST_CONCURRENCY_QUEUED) {
        self->answer =
            ballast_concurrency_poll(concurrency, &self->entry, &self->place, stays, now);
        self->started = now;
    }
    return self->answer;
}

ballast_concurrency_answer ballast_concurrency_check(ballast_concurrency *concurrency,
                                                     ballast_slot *slot, ballast_time now)
{
    return poll_slot(concurrency, (slot_state *)slot, true, now);
}

ballast_concurrency_answer ballast_concurrency_wait(ballast_concurrency *concurrency,
                                                    ballast_slot *slot, int priority,
                                                    ballast_time max_wait, ballast_cancel *cancel)
{
    ballast_time now = monotonic_now();
    ballast_alarm alarm;
    ballast_alarm_init(&alarm);
    if (ballast_concurrency_enter(concurrency, slot, priority,
                                  max_wait > 0 ? ballast_alarm_ring : NULL, &alarm,
                                  now) == BALLAST_CONCURRENCY_QUEUED) {
        ballast_sleep_on(&alarm, time_add(now, max_wait), cancel, NULL);
        now = monotonic_now();
    }
    ballast_concurrency_answer answer = poll_slot(concurrency, (slot_state *)slot, false, now);
    ballast_alarm_destroy(&alarm);
    if (!cancel_requested(cancel))
        return answer;
    ballast_concurrency_leave(concurrency, slot, BALLAST_LOAD_UNKNOWN, now);
    return BALLAST_CONCURRENCY_CANCELLED;
}

void ballast_concurrency_leave(ballast_concurrency *concurrency, ballast_slot *slot,
                               ballast_load_sign sign, ballast_time now)
{
    slot_state *self = (slot_state *)slot;
    if (self->answer == BALLAST_CONCURRENCY_QUEUED)
        sign = BALLAST_LOAD_UNKNOWN;
    if (poll_slot(concurrency, self, false, now) != BALLAST_CONCURRENCY_GRANTED)
        return;
    self->answer = BALLAST_CONCURRENCY_TOO_BUSY;
    load_sample sample = {sign, self->started, time_sub(now, self->started),
                          atomic_load(&((standalone *)concurrency)->timeout)};
    if (!concurrency_leave_quietly(concurrency, &self->entry, false, now) ||
        sign == BALLAST_LOAD_TIMED_OUT)
        ballast_concurrency_report(concurrency, &self->entry, &sample, now);
}
