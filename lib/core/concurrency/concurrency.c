#include "core/concurrency/concurrency.h"

/* With no trouble in sight, only one success in this time takes the lock. */
#define SAMPLE_INTERVAL (10 * BALLAST_MILLISECOND)

/* Counting, with no lock. */

static uint64_t pending_on_cores(ballast_concurrency *concurrency)
{
    if (LIKELY(!atomic_load(&concurrency->any_pending)))
        return 0;
    uint64_t pending = ballast_tally_pending_on_cores(concurrency->hooks.successes);
    if (pending > 0)
        return pending;
    /* Look again, since one that entered meanwhile may have found the flag still set. */
    atomic_store(&concurrency->any_pending, false);
    pending = ballast_tally_pending_on_cores(concurrency->hooks.successes);
    if (pending > 0)
        atomic_store(&concurrency->any_pending, true);
    return pending;
}

/* Attempts with slots write to no lane, so these are cheap to read under a limit. */
static uint64_t pending_in_lanes(ballast_concurrency *concurrency)
{
    ballast_tally *successes = concurrency->hooks.successes;
    return successes ? ballast_tally_pending_in_lanes(successes) : 0;
}

/* Returns how many are then in flight, or 0 if `limit` were already. */
static uint64_t take_slot(ballast_concurrency *concurrency, uint32_t limit)
{
    uint64_t others = pending_in_lanes(concurrency) + pending_on_cores(concurrency);
    uint64_t taken = atomic_load(&concurrency->slots);
    while (taken + others < limit)
        if (atomic_compare_exchange_weak(&concurrency->slots, &taken, taken + 1))
            return taken + others + 1;
    return 0;
}

uint64_t ballast_concurrency_count(ballast_concurrency *concurrency)
{
    ballast_tally *successes = concurrency->hooks.successes;
    return atomic_load(&concurrency->slots) + pending_in_lanes(concurrency) +
           (successes ? ballast_tally_pending_on_cores(successes) : 0);
}

/* The lock. Every change happens between lock() and unlock(), which acts on it. */

static uint32_t lower(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static uint32_t limit_now(const ballast_concurrency *concurrency)
{
    return lower(adaptive_limit_now(&concurrency->adaptive), concurrency->ceiling);
}

static ballast_concurrency_status status_now(ballast_concurrency *concurrency)
{
    return (ballast_concurrency_status){
        .limit = limit_now(concurrency),
        .in_flight = (uint32_t)ballast_concurrency_count(concurrency),
        .queued = concurrency->queue.length,
        .adapting = concurrency->adaptive.engaged,
    };
}

static void take_out(ballast_concurrency *concurrency, queue_place *place, bool granted)
{
    ballast_queue_remove(&concurrency->queue, place);
    place->state = granted ? PLACE_GRANTED : PLACE_DROPPED;
    place->wake(place->user);
}

static void serve_waiters(ballast_concurrency *concurrency)
{
    while (concurrency->queue.length > 0 && take_slot(concurrency, limit_now(concurrency)))
        take_out(concurrency, ballast_queue_first(&concurrency->queue), true);
}

/* A forked child counts from 0, since the threads that made its parent's attempts are gone. */
static void lock_alone(ballast_concurrency *concurrency)
{
    if (!ballast_mutex_lock(&concurrency->mutex))
        return;
    if (concurrency->hooks.successes)
        ballast_tally_forget_pending(concurrency->hooks.successes);
    atomic_store(&concurrency->slots, 0);
    ballast_queue_init(&concurrency->queue);
    atomic_store(&concurrency->forks, ballast_fork_count());
}

/* Returns whether the adaptive limit was engaged. */
static bool lock(ballast_concurrency *concurrency, ballast_time now)
{
    lock_alone(concurrency);
    bool was_engaged = concurrency->adaptive.engaged;
    if (was_engaged && concurrency->queue.length > 0)
        concurrency->adaptive.last_needed = now;
    ballast_adaptive_expire(&concurrency->adaptive, now);
    return was_engaged;
}

static ballast_time quiet_until(const ballast_concurrency *concurrency)
{
    const adaptive_limit *adaptive = &concurrency->adaptive;
    if (concurrency->queue.length > 0 || adaptive->engaged || adaptive->timeouts > 0 ||
        adaptive->late_successes > 0)
        return 0;
    return concurrency->adapts ? concurrency->next_sample : BALLAST_OFF;
}

static void unlock(ballast_concurrency *concurrency, bool was_engaged, ballast_time now)
{
    atomic_store(&concurrency->limit, limit_now(concurrency));
    atomic_store(&concurrency->quiet_until, quiet_until(concurrency));
    serve_waiters(concurrency); /* last: one that has left before the store above did not look */
    const concurrency_hooks *hooks = &concurrency->hooks;
    bool announces = concurrency->adaptive.engaged != was_engaged && hooks->on_change;
    ballast_concurrency_status status = {0};
    if (announces)
        status = status_now(concurrency);
    ballast_mutex_unlock(&concurrency->mutex);
    if (announces)
        hooks->on_change(status, now, hooks->user);
}

void ballast_concurrency_adopt(ballast_concurrency *concurrency)
{
    lock_alone(concurrency);
    ballast_mutex_unlock(&concurrency->mutex);
}

/* Entering. */

static bool make_room(ballast_concurrency *concurrency, int8_t priority)
{
    if (concurrency->queue.length < BALLAST_QUEUE_LIMIT)
        return true;
    queue_place *last = ballast_queue_last(&concurrency->queue);
    if (last->priority >= priority)
        return false;
    take_out(concurrency, last, false);
    return true;
}

static ballast_concurrency_answer admit_locked(ballast_concurrency *concurrency,
                                               in_flight_entry *entry, queue_place *place,
                                               slot_request request, ballast_time now)
{
    serve_waiters(concurrency);
    uint32_t ceiling = lower(request.ceiling, concurrency->ceiling);
    uint32_t limit = request.is_probe ? ceiling : lower(ceiling, limit_now(concurrency));
    /* A slot that has come free since then is a waiter's, and unlock() will hand it over. */
    bool has_turn = request.is_probe || concurrency->queue.length == 0;
    uint64_t in_flight = has_turn ? take_slot(concurrency, limit) : 0;
    entry->was_busy = in_flight == 0 || 2 * in_flight >= limit_now(concurrency);
    if (in_flight > 0)
        return BALLAST_CONCURRENCY_GRANTED;

    bool at_ceiling = limit == ceiling;
    if (!at_ceiling) {
        concurrency->shedding.round.held_back++;
        concurrency->adaptive.last_needed = now;
        ballast_adaptive_unblock(&concurrency->adaptive, ballast_concurrency_count(concurrency),
                                 now);
    }
    if (!(at_ceiling ? request.may_wait_at_ceiling : request.may_wait_in_overload) ||
        !make_room(concurrency, request.priority))
        return BALLAST_CONCURRENCY_TOO_BUSY;
    ballast_queue_add(&concurrency->queue, place, request.priority);
    return BALLAST_CONCURRENCY_QUEUED;
}

ballast_concurrency_answer ballast_concurrency_admit(ballast_concurrency *concurrency,
                                                     in_flight_entry *entry, queue_place *place,
                                                     slot_request request, ballast_time now)
{
    entry->has_slot = true;
    bool has_only_a_ceiling = atomic_load(&concurrency->quiet_until) != 0; /* and no queue */
    if (has_only_a_ceiling) {
        if (take_slot(concurrency, lower(request.ceiling, atomic_load(&concurrency->limit))))
            return BALLAST_CONCURRENCY_GRANTED;
        if (!request.may_wait_at_ceiling)
            return BALLAST_CONCURRENCY_TOO_BUSY;
    }
    bool was_engaged = lock(concurrency, now);
    ballast_concurrency_answer answer = admit_locked(concurrency, entry, place, request, now);
    unlock(concurrency, was_engaged, now);
    return answer;
}

ballast_concurrency_answer ballast_concurrency_poll(ballast_concurrency *concurrency,
                                                    in_flight_entry *entry, queue_place *place,
                                                    bool stays, ballast_time now)
{
    if (entry->forks != ballast_fork_count()) /* its place was in the parent's queue */
        return BALLAST_CONCURRENCY_TOO_BUSY;
    bool was_engaged = lock(concurrency, now);
    ballast_concurrency_answer answer =
        place->state == PLACE_GRANTED ? BALLAST_CONCURRENCY_GRANTED : BALLAST_CONCURRENCY_TOO_BUSY;
    if (place->state == PLACE_WAITING && stays)
        answer = BALLAST_CONCURRENCY_QUEUED;
    else if (place->state == PLACE_WAITING)
        ballast_queue_remove(&concurrency->queue, place);
    unlock(concurrency, was_engaged, now);
    return answer;
}

/* Leaving. */

void ballast_concurrency_report(ballast_concurrency *concurrency, const in_flight_entry *entry,
                                const load_sample *sample, ballast_time now)
{
    bool was_engaged = lock(concurrency, now);
    if (sample->sign == BALLAST_LOAD_SUCCEEDED)
        concurrency->next_sample = time_add(now, SAMPLE_INTERVAL);
    if (concurrency->adapts && atomic_load(&concurrency->serves))
        ballast_shedding_learn(&concurrency->shedding, &concurrency->adaptive, sample,
                               ballast_concurrency_count(concurrency), now);
    else if (concurrency->adapts)
        ballast_adaptive_learn(&concurrency->adaptive, sample, entry->was_busy, now);
    unlock(concurrency, was_engaged, now);
}

void ballast_concurrency_give_back(ballast_concurrency *concurrency, const in_flight_entry *entry,
                                   ballast_time now)
{
    if (!concurrency_leave_quietly(concurrency, entry, false, now))
        unlock(concurrency, lock(concurrency, now), now);
}

bool ballast_concurrency_is_backlog(ballast_concurrency *concurrency, ballast_time started)
{
    lock_alone(concurrency);
    bool is_backlog = ballast_adaptive_is_backlog(&concurrency->adaptive, started);
    ballast_mutex_unlock(&concurrency->mutex);
    return is_backlog;
}

/* Making one, changing it and reading it. */

void ballast_concurrency_init(ballast_concurrency *concurrency, concurrency_hooks hooks)
{
    *concurrency = (ballast_concurrency){.hooks = hooks,
                                         .limit = BALLAST_COUNT_OFF,
                                         .forks = ballast_fork_count(),
                                         .ceiling = BALLAST_COUNT_OFF,
                                         .next_sample = 1};
    ballast_mutex_init(&concurrency->mutex);
    ballast_adaptive_init(&concurrency->adaptive);
    ballast_queue_init(&concurrency->queue);
}

void ballast_concurrency_destroy(ballast_concurrency *concurrency)
{
    ballast_mutex_destroy(&concurrency->mutex);
}

bool ballast_concurrency_configure(ballast_concurrency *concurrency, uint32_t ceiling, bool adapts,
                                   ballast_time now)
{
    bool was_engaged = lock(concurrency, now);
    concurrency->ceiling = ceiling;
    concurrency->adapts = adapts;
    if (!adapts) {
        ballast_adaptive_init(&concurrency->adaptive);
        concurrency->shedding = (shedding_rule){0};
    }
    bool is_engaged = concurrency->adaptive.engaged;
    unlock(concurrency, is_engaged, now);
    return is_engaged != was_engaged;
}

ballast_concurrency_status ballast_concurrency_read(ballast_concurrency *concurrency,
                                                    ballast_time now)
{
    bool was_engaged = lock(concurrency, now);
    serve_waiters(concurrency);
    ballast_concurrency_status status = status_now(concurrency);
    unlock(concurrency, was_engaged, now);
    return status;
}
