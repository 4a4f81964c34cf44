/*
 * A route is cut off only while something else is known to work. So a dependency that fails as a
 * whole, or has just one route, is left to its own breaker.
 *
 * A route may also have families, of the routes that could be one and the same but for a word that
 * is really an identifier. A family has an entry as a route does, but its streak counts routes.
 */
#include "core/guard/routes.h"

#include <string.h>

#include "core/balance/balancer.h"

/* A route that failed longer ago than this may have healed, and gets the early probes to spare. */
#define RECENT BALLAST_SECOND

/* A probe that hangs may hold its slot for long after a repair, so another joins it this often. */
#define HUNG_PROBE (2 * BALLAST_SECOND)

/* The worst route gains 1 with each failure and loses more with another's, so it has the most. */
enum {
    LEAD_LOST = 3,
    CLEAR_LEAD = 5,
    LONGEST_LEAD = 16,
};

/*
 * Only failures can show which word of /alice/avatar is the name. The routes of the wrong family
 * share none, so the right one soon has the longer streak. Until then the id's top bit chooses.
 */
static uint32_t choose_family(route_table *table, ballast_route_key key)
{
    uint32_t first = key.families[key.id >> 31];
    uint32_t second = key.families[!(key.id >> 31)];
    bool second_leads = !first || (table && route_streak(route_table_find(table, second)) >
                                                route_streak(route_table_find(table, first)));
    uint32_t family = second_leads ? second : first;
    return family == key.id ? 0 : family;
}

bool ballast_route_open(call_state *call, const ballast_call_options *options)
{
    ballast_route_key key = options->route_key;
    size_t length = options->route ? strnlen(options->route, BALLAST_MAX_ROUTE_NAME + 1) : 0;
    if (length > BALLAST_MAX_ROUTE_NAME)
        return false;
    /* Once a route has failed, the calls with none make up the route whose name is empty. */
    route_table *table = call_route_table(call);
    if (length > 0 || (key.id == 0 && table))
        key = (ballast_route_key){
            .id = route_id_of_hash(hash_bytes(HASH_START, options->route, length))};
    if (key.id == 0)
        return true;
    call->uses |= USES_ROUTE;
    call->route = (call_route){.id = key.id,
                               .family = choose_family(table, key),
                               .target = key.target ? 1 + key.target % 64 : 0};

    /* The name is gone by the time that a call fails, so the next call supplies it. */
    route_entry *entry = table && length > 0 ? route_table_find(table, key.id) : NULL;
    if (route_streak(entry) > 0 && !atomic_load(&entry->name))
        ballast_route_table_name(table, key.id, options->route, length);
    return true;
}

/* Changes of state. Each happens between lock() and unlock(), which announces it. */

typedef struct locked {
    ballast_guard *guard;
    route_table *table;
    route_entry *entry; /* the one that may change, if any */
    ballast_breaker_state from;
} locked;

static locked lock(const call_state *call)
{
    locked held = {.guard = call->guard, .table = call_route_table(call)};
    ballast_mutex_lock(&held.table->mutex);
    return held;
}

static ballast_breaker *about_to_change(locked *held, route_entry *entry)
{
    held->entry = entry;
    held->from = ballast_breaker_last_state(&entry->breaker);
    return &entry->breaker;
}

static void unlock(const locked *held, ballast_time now)
{
    route_entry *entry = held->entry;
    if (!entry || ballast_breaker_last_state(&entry->breaker) == held->from) {
        ballast_mutex_unlock(&held->table->mutex);
        return;
    }
    route_change change = ballast_route_table_change(held->table, entry, held->from, now);
    if (change.breaker.to == BALLAST_BREAKER_CLOSED)
        entry->closed_at = now;
    ballast_mutex_unlock(&held->table->mutex);
    ballast_guard_route_changed(held->guard, &change);
}

/* A call keeps only a probe's ticket. Under the lock, the rest of a permit can be made up. */
static ballast_permit permit_for(ballast_breaker *breaker, uint64_t ticket, ballast_time given)
{
    ballast_permit permit;
    breaker_admit_closed(breaker, &permit, given);
    permit.reserved[PERMIT_TICKET] = ticket;
    return permit;
}

static route_entry *probed_entry(const call_state *call)
{
    return &call_route_table(call)->entries[breaker_ticket_owner(call->route.ticket) - 1];
}

/* Admitting. */

/* The entry that has cut the call's route off, or NULL. */
static route_entry *cut_off_by(const call_state *call)
{
    route_table *table = call_route_table(call);
    if (!table)
        return NULL;
    route_entry *entry = route_table_find(table, call->route.id);
    if (!route_is_cut_off(entry))
        entry = route_table_find(table, call->route.family);
    return route_is_cut_off(entry) ? entry : NULL;
}

bool ballast_route_is_closed(const call_state *call)
{
    return !call->route.ticket && !cut_off_by(call);
}

ballast_time ballast_route_open_until(const call_state *call)
{
    route_entry *entry = cut_off_by(call);
    return entry ? ballast_breaker_open_until(&entry->breaker) : 0;
}

/* How much hope there is that a probe from this entry would do better than the others. */
static early_claim claim_of(route_entry *entry, ballast_time now)
{
    if (route_streak(entry) == 0)
        return EARLY_CLAIM_FULL;
    return time_sub(now, atomic_load(&entry->last_failure)) > RECENT ? EARLY_CLAIM_SPARE
                                                                     : EARLY_CLAIM_NONE;
}

/* A family stands for its routes, of which each may be called only once. */
static uint32_t widest_id(const call_state *call)
{
    return call->route.family ? call->route.family : call->route.id;
}

static _Atomic uint32_t *known_good_slot(const call_state *call)
{
    return &call_route_table(call)->known_good[widest_id(call) % ROUTES_KNOWN_GOOD];
}

/* True if the call's route was known to be good. It no longer is. */
static bool take_known_good(const call_state *call)
{
    uint32_t id = widest_id(call);
    return atomic_load(known_good_slot(call)) == id &&
           atomic_compare_exchange_strong(known_good_slot(call), &id, 0);
}

bool ballast_route_probes_dependency(const call_state *call, ballast_permit *permit,
                                     ballast_time now)
{
    route_table *table = call_route_table(call);
    uint32_t last_failed = table ? atomic_load(&table->last_failed) : 0;
    if (last_failed == 0)
        return false;
    early_claim claim = last_failed == call->route.id
                            ? EARLY_CLAIM_NONE
                            : claim_of(route_table_find(table, call->route.id), now);
    route_entry *family = route_table_find(table, call->route.family);
    if (route_keeps_failing(family) && claim_of(family, now) < claim)
        claim = claim_of(family, now);
    if (claim == EARLY_CLAIM_FULL && take_known_good(call)) /* no flood of paths can outbid it */
        claim = EARLY_CLAIM_FREE;
    return ballast_breaker_admit_early(&call->guard->breaker, permit, claim, now);
}

static bool ask(const call_state *call, route_entry *entry, ballast_permit *permit,
                ballast_time now, ballast_time deadline)
{
    if (breaker_admit_closed(&entry->breaker, permit, now))
        return true;
    if (now < atomic_load(&entry->breaker.refuse_until)) { /* most refusals need no lock */
        permit->retry_at = ballast_breaker_retry_at(&entry->breaker, now);
        return false;
    }
    locked held = lock(call);
    bool admitted =
        ballast_breaker_admit_slowly(about_to_change(&held, entry), permit, now, deadline);
    unlock(&held, now);
    return admitted;
}

static uint64_t target_bit(const call_state *call)
{
    return call->route.target ? UINT64_C(1) << (call->route.target - 1) : 0;
}

/* As with the dependency, what has not failed need not wait its turn: a member, or a target. */
static early_claim claim_on(const call_state *call, route_entry *entry, ballast_time now)
{
    ballast_time last_probe = atomic_load(&entry->last_probe);
    if (ballast_breaker_last_state(&entry->breaker) == BALLAST_BREAKER_HALF_OPEN &&
        time_sub(now, last_probe) >= HUNG_PROBE &&
        atomic_compare_exchange_strong(&entry->last_probe, &last_probe, now))
        return EARLY_CLAIM_FREE;
    route_entry *own = route_table_find(call_route_table(call), call->route.id);
    if (entry != own)
        return claim_of(own, now);
    return target_bit(call) & ~atomic_load(&own->targets) ? EARLY_CLAIM_FULL : EARLY_CLAIM_NONE;
}

bool ballast_route_admit(call_state *call, ballast_time now, ballast_time deadline,
                         ballast_time *retry_at)
{
    if (call->route.ticket && ballast_route_keep_slot(call, now, deadline))
        return true;
    route_entry *entry = cut_off_by(call);
    if (LIKELY(!entry))
        return true;
    ballast_permit permit;
    if (ask(call, entry, &permit, now, deadline) ||
        ballast_breaker_admit_early(&entry->breaker, &permit, claim_on(call, entry, now), now)) {
        atomic_store(&entry->last_probe, now);
        call->route.ticket = permit.reserved[PERMIT_TICKET];
        return true;
    }
    *retry_at = permit.retry_at;
    return false;
}

void ballast_route_refused(call_state *call)
{
    route_entry *entry = cut_off_by(call);
    if (entry)
        breaker_count_refusal(&entry->breaker);
    if (ballast_breaker_last_state(&call->guard->breaker) != BALLAST_BREAKER_CLOSED)
        return; /* the larger trouble is the one to tell of */
    call->result.scope = BALLAST_SCOPE_ROUTE;
    call->route.refused_by = entry ? route_table_id(call_route_table(call), entry) : call->route.id;
}

bool ballast_route_keep_slot(call_state *call, ballast_time now, ballast_time deadline)
{
    locked held = lock(call);
    ballast_breaker *breaker = &probed_entry(call)->breaker;
    ballast_permit permit = permit_for(breaker, call->route.ticket, now);
    if (!ballast_breaker_keep_slot(breaker, &permit, now, deadline))
        call->route.ticket = 0;
    unlock(&held, now);
    return call->route.ticket != 0;
}

/* Learning. */

static void record_probe(locked *held, call_state *call, ballast_health health, ballast_time now)
{
    if (!call->route.ticket)
        return;
    ballast_breaker *breaker = about_to_change(held, probed_entry(call));
    ballast_time given = health == BALLAST_HEALTH_GOOD ? call->attempt.public.started : now;
    ballast_permit permit = permit_for(breaker, call->route.ticket, given);
    ballast_breaker_record(breaker, &permit, health, now);
    call->route.ticket = 0;
}

void ballast_route_end_probe(call_state *call, ballast_health health, ballast_time now)
{
    locked held = lock(call);
    record_probe(&held, call, health, now);
    unlock(&held, now);
}

/* True if the streak calls for opening. */
static bool record_closed(route_entry *entry, const attempt_state *attempt, ballast_health health,
                          ballast_time now)
{
    if (!entry || attempt->public.started < entry->closed_at)
        return false;
    ballast_permit permit = permit_for(&entry->breaker, 0, attempt->public.started);
    return ballast_breaker_record(&entry->breaker, &permit, health, now);
}

static bool could_be_witness(route_table *table, uint32_t id)
{
    return atomic_load(&table->witness) == 0 && id != atomic_load(&table->worst);
}

void ballast_route_answered(const attempt_state *attempt, ballast_time now)
{
    call_state *call = attempt->call;
    route_table *table = call_route_table(call);
    const uint32_t ids[] = {call->route.id, call->route.family};
    bool is_news = call->route.ticket || !atomic_load(&table->others_work) ||
                   could_be_witness(table, ids[0]) ||
                   route_streak(route_table_find(table, ids[0])) > 0 ||
                   route_streak(route_table_find(table, ids[1])) > 0;
    if (LIKELY(!is_news))
        return;

    locked held = lock(call);
    atomic_store(&table->others_work, true);
    atomic_store(known_good_slot(call), widest_id(call));
    if (could_be_witness(table, ids[0]))
        atomic_store(&table->witness, ids[0]);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        record_closed(route_table_find(table, ids[i]), attempt, BALLAST_HEALTH_GOOD, now);
    record_probe(&held, call, BALLAST_HEALTH_GOOD, now);
    unlock(&held, now);
}

/* A failure to look up, connect or shake hands would have met any route. */
static bool concerns_route(const attempt_state *attempt)
{
    return !cause_is_connecting(attempt->cause) && attempt->cause != BALLAST_CAUSE_CERTIFICATE;
}

bool ballast_route_at_fault(const attempt_state *attempt)
{
    const call_state *call = attempt->call;
    route_table *table = call->uses & USES_ROUTE ? call_route_table(call) : NULL;
    return table && atomic_load(&table->others_work) && concerns_route(attempt) &&
           (route_keeps_failing(route_table_find(table, call->route.id)) ||
            route_keeps_failing(route_table_find(table, call->route.family)));
}

static void note_worst(route_table *table, uint32_t id)
{
    if (id == atomic_load(&table->witness))
        atomic_store(&table->witness, 0);
    if (id == atomic_load(&table->worst)) {
        table->worst_lead += table->worst_lead < LONGEST_LEAD;
    } else if (table->worst_lead > LEAD_LOST) {
        table->worst_lead -= LEAD_LOST;
    } else {
        atomic_store(&table->worst, id);
        table->worst_lead = 1;
    }
}

/* Returns the entry, if its streak calls for opening. `first` if the streak is to grow. */
static route_entry *add_failure(route_entry *entry, const attempt_state *attempt, bool first,
                                ballast_time now)
{
    if (!entry)
        return NULL;
    if (route_streak(entry) == 0) {
        entry->endpoints = 0;
        atomic_store(&entry->targets, 0);
    }
    atomic_fetch_or(&entry->targets, target_bit(attempt->call));
    entry->endpoints |= attempt->call->balancer ? endpoint_bit(attempt->public.endpoint_id) : 0;
    atomic_store(&entry->last_failure, now);
    ballast_health health = first ? BALLAST_HEALTH_BAD : BALLAST_HEALTH_BAD_AGAIN;
    return record_closed(entry, attempt, health, now) ? entry : NULL;
}

/* Returns the entry whose streak calls for opening, if any. */
static route_entry *count_failure(route_table *table, const attempt_state *attempt,
                                  ballast_time now)
{
    call_route *route = &attempt->call->route;
    route_entry *family = route_table_find(table, route->family);
    route_entry *own = ballast_route_table_claim(table, route->id, family, now);
    bool begins = route_streak(own) == 0;
    bool first = !route->has_failed;
    route->has_failed = true;
    note_worst(table, route->id);
    take_known_good(attempt->call);
    if (begins && !route_keeps_failing(family))
        atomic_store(&table->others_work, false);

    route_entry *due = add_failure(own, attempt, first, now);
    if (!route->family || route_is_cut_off(own))
        return due;
    family = ballast_route_table_claim(table, route->family, own, now);
    route_entry *family_due = add_failure(family, attempt, begins && first, now);
    return route_keeps_failing(family) ? family_due : due;
}

/* Cuts the entry off and unlocks. The endpoints were not to blame, and get their good name back. */
static void cut_off(locked *held, route_entry *entry, const call_state *call, ballast_trip trip,
                    ballast_time now)
{
    ballast_breaker *breaker = about_to_change(held, entry);
    ballast_permit permit = permit_for(breaker, 0, now);
    ballast_breaker_trip(breaker, &permit, trip, now);
    uint64_t endpoints = entry->endpoints;
    unlock(held, now);
    if (call->balancer)
        ballast_balancer_forgive(call->balancer, endpoints);
}

/* As for the dependency's own breaker, one that began before its last change shows nothing. */
static bool is_current(const attempt_state *attempt)
{
    return breaker_is_probe(&attempt->permit) ||
           breaker_still_closed(&attempt->call->guard->breaker, &attempt->permit);
}

static bool needs_table(const attempt_state *attempt)
{
    const call_state *call = attempt->call;
    return concerns_route(attempt) && is_current(attempt) &&
           (call->rules.watches_rates ||
            atomic_load(&call->guard->breaker_group.failures) != BALLAST_COUNT_OFF);
}

void ballast_route_failed(const attempt_state *attempt, bool patient, ballast_time now)
{
    call_state *call = attempt->call;
    ballast_guard *guard = call->guard;
    if (!call_route_table(call) && !(needs_table(attempt) && ballast_guard_make_routes(guard)))
        return;
    uint64_t in_flight = patient ? ballast_concurrency_count(&guard->concurrency) : 0;

    locked held = lock(call);
    route_table *table = held.table;
    route_entry *due = NULL;
    if (is_current(attempt)) {
        atomic_store(&table->last_failed, concerns_route(attempt) ? call->route.id : 0);
        due = concerns_route(attempt) ? count_failure(table, attempt, now) : NULL;
    }
    record_probe(&held, call, BALLAST_HEALTH_BAD, now);
    if (due && !held.entry && atomic_load(&table->others_work) &&
        !ballast_breaker_outnumbered(&due->breaker, in_flight, longest_attempt(call), now))
        cut_off(&held, due, call, BALLAST_TRIP_FAILURES, now);
    else
        unlock(&held, now);
}

bool ballast_route_takes_trip(const attempt_state *attempt, ballast_trip trip, ballast_time now)
{
    const call_state *call = attempt->call;
    if (!call_route_table(call))
        return false;
    locked held = lock(call);
    route_table *table = held.table;
    route_entry *worst = route_table_find(table, atomic_load(&table->worst));
    if (worst && table->worst_lead >= CLEAR_LEAD && atomic_load(&table->witness) != 0 &&
        atomic_load(&table->last_failed) != 0) {
        cut_off(&held, worst, call, trip, now);
        return true;
    }
    unlock(&held, now);
    return false;
}
