/*
 * A guard's attempts in flight. Under max_concurrent each takes a slot from one shared counter.
 * With no limit each is only pending in the tally of successes, which is kept per core, so that
 * threads share no write and a limit that is set later still finds them.
 */
#ifndef BALLAST_CORE_GUARD_IN_FLIGHT_H
#define BALLAST_CORE_GUARD_IN_FLIGHT_H

#include "core/base/tally.h"

/* All zeros but for `successes` is a valid start. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps writers off the first line. */
typedef struct ballast_in_flight {
    ballast_tally *successes;
    _Atomic unsigned forks;  /* the fork count of the process whose attempts these are */
    atomic_bool any_pending; /* it spares a limited attempt from reading every core's count */
    alignas(CACHE_LINE) _Atomic uint64_t slots;
} ballast_in_flight;

/* Where one attempt is counted. */
typedef struct in_flight_entry {
    unsigned forks, core;
    bool has_slot;
} in_flight_entry;

uint64_t ballast_in_flight_count(ballast_in_flight *flights);

/* The rest of _enter and _leave, for when the inline part is not enough. */
void ballast_in_flight_adopt(ballast_in_flight *flights);
bool ballast_in_flight_take_slot(ballast_in_flight *flights, uint32_t limit);

/* False if `limit` attempts are in flight already. */
static inline bool in_flight_enter(ballast_in_flight *flights, in_flight_entry *entry,
                                   uint32_t limit)
{
    unsigned forks = ballast_fork_count();
    if (UNLIKELY(atomic_load(&flights->forks) != forks))
        ballast_in_flight_adopt(flights);
    entry->forks = forks;
    entry->core = ballast_current_core();
    entry->has_slot = limit != BALLAST_COUNT_OFF;
    if (entry->has_slot)
        return ballast_in_flight_take_slot(flights, limit);
    ballast_tally_add(flights->successes, entry->core, TALLY_PENDING);
    if (UNLIKELY(!atomic_load(&flights->any_pending)))
        atomic_store(&flights->any_pending, true);
    return true;
}

/* It also counts a success in the tally, since one atomic step can do both. */
static inline void in_flight_leave(ballast_in_flight *flights, const in_flight_entry *entry,
                                   bool succeeded, ballast_time now)
{
    uint64_t change = succeeded ? TALLY_HIT : 0;
    if (LIKELY(entry->forks == ballast_fork_count())) {
        if (entry->has_slot)
            atomic_fetch_sub(&flights->slots, 1);
        else
            change -= TALLY_PENDING;
    }
    ballast_tally_catch_up(flights->successes, now);
    ballast_tally_add(flights->successes, entry->core, change);
}

#endif
