/*
 * The attempts in flight, and the path that has no limit, inline for the guard.
 *
 * Under a limit each attempt takes a slot from one shared counter. With none it is only pending in
 * a tally of lanes and cores, so that threads share no write and a later limit still finds it.
 */
#ifndef BALLAST_CORE_CONCURRENCY_CONCURRENCY_H
#define BALLAST_CORE_CONCURRENCY_CONCURRENCY_H

#include "core/base/tally.h"
#include "core/concurrency/adaptive.h"
#include "core/concurrency/queue.h"
#include "core/concurrency/shedding.h"

#define CONCURRENCY_HIGHEST_CEILING 1000000000

typedef struct concurrency_hooks {
    ballast_tally *successes; /* NULL if every attempt is to take a slot */
    /* With no lock held, when the adaptive limit has been engaged or released. It may be NULL. */
    void (*on_change)(ballast_concurrency_status status, ballast_time now, void *user);
    void *user;
} concurrency_hooks;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps writers off the first line. */
struct ballast_concurrency {
    /* Read with no lock. */
    concurrency_hooks hooks;
    /* Until then an attempt that ends has nothing to tell, unless it timed out. 0 if all must. */
    _Atomic ballast_time quiet_until;
    _Atomic uint32_t limit;
    _Atomic unsigned forks;  /* the fork count of the process whose attempts these are */
    atomic_bool any_pending; /* it spares a limited attempt from reading every core's count */
    atomic_bool serves;      /* its attempts are a service's own handler, so `shedding` applies */

    alignas(CACHE_LINE) _Atomic uint64_t slots;

    ballast_mutex mutex;
    uint32_t ceiling;
    bool adapts;
    ballast_time next_sample;
    adaptive_limit adaptive;
    shedding_rule shedding;
    waiter_queue queue;
};

/* Where one attempt is counted. */
typedef struct in_flight_entry {
    unsigned forks, shard;
    bool has_slot;
    bool was_busy; /* half the limit was in use */
} in_flight_entry;

typedef struct slot_request {
    uint32_t ceiling; /* of its own, as the settings were when its call began */
    int8_t priority;  /* from ballast_queue_priority() */
    bool is_probe;    /* only the ceiling holds it back */
    bool may_wait_at_ceiling, may_wait_in_overload;
} slot_request;

void ballast_concurrency_init(ballast_concurrency *concurrency, concurrency_hooks hooks);
void ballast_concurrency_destroy(ballast_concurrency *concurrency);

/* For a caller that holds a lock: on_change does not run. True if it would have. */
bool ballast_concurrency_configure(ballast_concurrency *concurrency, uint32_t ceiling, bool adapts,
                                   ballast_time now);

uint64_t ballast_concurrency_count(ballast_concurrency *concurrency);

/* The rest of entering, after concurrency_enter_freely(). `place` is used only if it is QUEUED. */
ballast_concurrency_answer ballast_concurrency_admit(ballast_concurrency *concurrency,
                                                     in_flight_entry *entry, queue_place *place,
                                                     slot_request request, ballast_time now);

/* For one that was QUEUED. Unless it `stays`, or the answer is QUEUED, `place` is out of use. */
ballast_concurrency_answer ballast_concurrency_poll(ballast_concurrency *concurrency,
                                                    in_flight_entry *entry, queue_place *place,
                                                    bool stays, ballast_time now);

/* The rest of leaving, after concurrency_leave_quietly(): it learns, and wakes waiters. */
void ballast_concurrency_report(ballast_concurrency *concurrency, const in_flight_entry *entry,
                                const load_sample *sample, ballast_time now);

/* All of leaving, for a slot whose attempt was never made. */
void ballast_concurrency_give_back(ballast_concurrency *concurrency, const in_flight_entry *entry,
                                   ballast_time now);

/* Whether an attempt that began then is part of the backlog that the adaptive limit is clearing. */
bool ballast_concurrency_is_backlog(ballast_concurrency *concurrency, ballast_time started);

void ballast_concurrency_adopt(ballast_concurrency *concurrency);

/* For an entry that has been through concurrency_enter_freely(). It heeds no limit. */
static HOT void concurrency_count_in(ballast_concurrency *concurrency, in_flight_entry *entry)
{
    bool in_lane = ballast_tally_begin(concurrency->hooks.successes, &entry->shard);
    if (UNLIKELY(!in_lane && !atomic_load(&concurrency->any_pending)))
        atomic_store(&concurrency->any_pending, true);
}

/* True if there is no limit, and the attempt has been counted. */
static HOT bool concurrency_enter_freely(ballast_concurrency *concurrency, in_flight_entry *entry,
                                         uint32_t ceiling)
{
    unsigned forks = ballast_fork_count();
    if (UNLIKELY(atomic_load(&concurrency->forks) != forks))
        ballast_concurrency_adopt(concurrency);
    *entry = (in_flight_entry){.forks = forks};
    if (ceiling != BALLAST_COUNT_OFF || atomic_load(&concurrency->limit) != BALLAST_COUNT_OFF)
        return false;
    concurrency_count_in(concurrency, entry);
    return true;
}

/*
 * It also counts a success in the tally. False if _report must follow. It looks after it has left,
 * and a waiter looks after it has queued, so one sees the other. That takes a locked instruction,
 * even in a lane.
 */
static HOT bool concurrency_leave_quietly(ballast_concurrency *concurrency,
                                          const in_flight_entry *entry, bool succeeded,
                                          ballast_time now)
{
    ballast_tally *successes = concurrency->hooks.successes;
    bool is_counted = entry->forks == ballast_fork_count();
    if (LIKELY(is_counted && !entry->has_slot)) {
        ballast_tally_end(successes, entry->shard, succeeded, now);
    } else {
        if (is_counted)
            atomic_fetch_sub(&concurrency->slots, 1);
        if (succeeded)
            ballast_tally_hit(successes, now);
    }
    return now < atomic_load(&concurrency->quiet_until);
}

#endif
