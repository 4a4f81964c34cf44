#include "core/guard/in_flight.h"

/* A forked child counts from 0, since the threads that made its parent's attempts are gone. */
void ballast_in_flight_adopt(ballast_in_flight *flights)
{
    ballast_tally_lock(flights->successes, 0);
    if (atomic_load(&flights->forks) != ballast_fork_count()) {
        ballast_tally_forget_pending(flights->successes);
        atomic_store(&flights->slots, 0);
        atomic_store(&flights->forks, ballast_fork_count());
    }
    ballast_tally_unlock(flights->successes);
}

static uint64_t without_slots(ballast_in_flight *flights)
{
    if (LIKELY(!atomic_load(&flights->any_pending)))
        return 0;
    uint64_t pending = ballast_tally_pending(flights->successes);
    if (pending > 0)
        return pending;
    /* Look again, since one that entered meanwhile may have found the flag still set. */
    atomic_store(&flights->any_pending, false);
    pending = ballast_tally_pending(flights->successes);
    if (pending > 0)
        atomic_store(&flights->any_pending, true);
    return pending;
}

bool ballast_in_flight_take_slot(ballast_in_flight *flights, uint32_t limit)
{
    uint64_t others = without_slots(flights);
    uint64_t taken = atomic_load(&flights->slots);
    while (taken + others < limit)
        if (atomic_compare_exchange_weak(&flights->slots, &taken, taken + 1))
            return true;
    return false;
}

uint64_t ballast_in_flight_count(ballast_in_flight *flights)
{
    return atomic_load(&flights->slots) + ballast_tally_pending(flights->successes);
}
