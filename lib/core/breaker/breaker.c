/* The breaker's states, and what moves it between them. */
#include "core/breaker/breaker.h"

#include <stdlib.h>

#include "core/base/atomic_time.h"
#include "core/base/fail.h"

/* The longest that a caller is told to stay away from a refusal that may end at any moment. */
#define LOOK_AGAIN (100 * BALLAST_MILLISECOND)

/* How refusals pace the probes. */
enum {
    REFUSALS_PER_PROBE = 15,
    SPELL_PER_OPEN_TIME = 16,
    FREE_GROWTH = 4, /* times the first open time, which even a short spell may reach */
};

/* A few early probes may go at once. Any more are mostly wasted on a real outage, so they are rare.
 */
enum {
    EARLY_BURST = 5,
    REFUSALS_PER_EARLY_PROBE = 40,
};

static ballast_breaker_state state_of(breaker_phase phase)
{
    if (phase <= PHASE_FORCED_CLOSED)
        return BALLAST_BREAKER_CLOSED;
    return phase == PHASE_HALF_OPEN ? BALLAST_BREAKER_HALF_OPEN : BALLAST_BREAKER_OPEN;
}

static breaker_phase phase_now(ballast_breaker *breaker)
{
    return breaker_phase_of(atomic_load(&breaker->word));
}

ballast_breaker_state ballast_breaker_last_state(ballast_breaker *breaker)
{
    return state_of(phase_now(breaker));
}

/* Every change of state happens between lock() and unlock(), which announces it. */
static ballast_breaker_change lock(ballast_breaker *breaker, ballast_time now)
{
    ballast_mutex_lock(&breaker->group->mutex);
    return (ballast_breaker_change){.from = state_of(phase_now(breaker)), .time = now};
}

static ballast_breaker_change unlock_quietly(ballast_breaker *breaker,
                                             ballast_breaker_change change)
{
    change.to = state_of(phase_now(breaker));
    change.trip = breaker->trip;
    ballast_mutex_unlock(&breaker->group->mutex);
    return change;
}

static void announce(ballast_breaker *breaker, ballast_breaker_change change)
{
    if (change.to != change.from && breaker->group->on_change)
        breaker->group->on_change(&change, breaker->user);
}

static void unlock(ballast_breaker *breaker, ballast_breaker_change change)
{
    announce(breaker, unlock_quietly(breaker, change));
}

/* A new generation, so that every permit given so far is void. */
static uint64_t next_word(uint64_t word, breaker_phase phase)
{
    uint64_t generation = (word >> BREAKER_GENERATION_SHIFT) + 1;
    return generation << BREAKER_GENERATION_SHIFT | (uint64_t)phase << BREAKER_PHASE_SHIFT;
}

static bool owns(const ballast_breaker *breaker, const breaker_probe *probe)
{
    return breaker_ticket_owner(probe->ticket) == breaker->id;
}

static void enter(ballast_breaker *breaker, breaker_phase phase)
{
    for (size_t i = 0; i < BALLAST_BREAKER_MAX_PROBES; i++)
        if (owns(breaker, &breaker->group->probes[i]))
            breaker->group->probes[i].ticket = 0;
    atomic_store(&breaker->word, next_word(atomic_load(&breaker->word), phase));
    if (phase <= PHASE_FORCED_CLOSED)
        breaker->trip = BALLAST_TRIP_NONE;
}

/* Call it before the word says open, since callers read the two with no lock. */
static void set_open_time(ballast_breaker *breaker, ballast_time length, ballast_time now)
{
    breaker->open_for = time_min(time_max(length, atomic_load(&breaker->group->first_open)),
                                 breaker->group->open_max);
    breaker->open_until = time_add(now, breaker->open_for);
    atomic_store(&breaker->refusals, 0);
    atomic_store(&breaker->refuse_until, breaker->open_until);
}

/*
 * Calls that are refused after the dependency is back are lost for nothing. So while calls are
 * refused, an open time holds few of them, and is a small part of the spell of trouble so far.
 */
static ballast_time next_open_time(ballast_breaker *breaker, ballast_time now)
{
    ballast_time doubled = 2 * breaker->open_for;
    uint64_t refusals = atomic_load(&breaker->refusals);
    if (!breaker->group->paced || refusals == 0)
        return doubled;
    ballast_time by_traffic = breaker->open_for * REFUSALS_PER_PROBE / refusals;
    ballast_time by_spell = time_max(time_sub(now, breaker->opened_at) / SPELL_PER_OPEN_TIME,
                                     FREE_GROWTH * atomic_load(&breaker->group->first_open));
    return time_min(doubled, time_min(by_traffic, by_spell));
}

/* Closed. */

/*
 * A spell in which nobody called counts as a quarter of the silence at most. So one old failure
 * proves nothing, yet a dead dependency that is seldom called is still found out. In this order,
 * a race can only shorten the silence.
 */
static void skip_idle_time(ballast_breaker *breaker, const ballast_permit *permit, ballast_time now)
{
    ballast_time idle =
        time_sub(permit->reserved[PERMIT_TIME], atomic_load(&breaker->last_failure));
    ballast_time skipped = time_sub(idle, atomic_load(&breaker->group->silence) / 4);
    if (skipped > 0)
        raise_to(&breaker->silent_since,
                 time_min(time_add(atomic_load(&breaker->silent_since), skipped), now));
    raise_to(&breaker->last_failure, now);
}

static ballast_time silent_for(ballast_breaker *breaker, ballast_time now)
{
    return time_sub(now, atomic_load(&breaker->silent_since));
}

static bool should_open(ballast_breaker *breaker, uint64_t word, ballast_time now)
{
    return (word & BREAKER_STREAK_MASK) >= atomic_load(&breaker->group->failures) &&
           silent_for(breaker, now) >= atomic_load(&breaker->group->silence);
}

bool ballast_breaker_outnumbered(ballast_breaker *breaker, uint64_t in_flight,
                                 ballast_time patience, ballast_time now)
{
    return atomic_load(&breaker->group->silence) > 0 && silent_for(breaker, now) < patience &&
           in_flight > (atomic_load(&breaker->word) & BREAKER_STREAK_MASK);
}

void ballast_breaker_trip(ballast_breaker *breaker, const ballast_permit *permit, ballast_trip trip,
                          ballast_time now)
{
    ballast_breaker_change change = lock(breaker, now);
    /* The swap fails if a success has just ended the streak, which is then judged afresh. */
    uint64_t word = atomic_load(&breaker->word);
    while (breaker_still_closed(breaker, permit) &&
           (trip != BALLAST_TRIP_FAILURES || should_open(breaker, word, now))) {
        breaker->opened_at = now;
        atomic_store(&breaker->early_debt, 0);
        set_open_time(breaker, 0, now);
        if (atomic_compare_exchange_strong(&breaker->word, &word, next_word(word, PHASE_OPEN)))
            breaker->trip = trip;
    }
    unlock(breaker, change);
}

static bool record_closed(ballast_breaker *breaker, const ballast_permit *permit,
                          ballast_health health, ballast_time now)
{
    uint64_t era = permit->reserved[PERMIT_ERA];
    uint64_t word = atomic_load(&breaker->word);
    bool failed = health != BALLAST_HEALTH_GOOD;
    if (health == BALLAST_HEALTH_UNKNOWN || breaker_era_of(word) != era ||
        breaker_phase_of(era) != PHASE_CLOSED)
        return false;
    if (failed)
        skip_idle_time(breaker, permit, now);

    uint64_t next;
    do {
        if (breaker_era_of(word) != era)
            return false;
        if (failed && word == era) /* first, so that nobody sees the streak with an older time */
            raise_to(&breaker->silent_since, now);
        bool grows = health == BALLAST_HEALTH_BAD && word - era < BREAKER_STREAK_MASK;
        next = failed ? word + grows : era;
    } while (next != word && !atomic_compare_exchange_weak(&breaker->word, &word, next));
    return should_open(breaker, next, now);
}

/* Half-open. All of this runs under the lock. */

static breaker_probe *slot_held_by(ballast_breaker *breaker, const ballast_permit *permit)
{
    if (breaker_era_of(atomic_load(&breaker->word)) != permit->reserved[PERMIT_ERA])
        return NULL;
    for (size_t i = 0; i < BALLAST_BREAKER_MAX_PROBES; i++)
        if (breaker->group->probes[i].ticket == permit->reserved[PERMIT_TICKET])
            return &breaker->group->probes[i];
    return NULL;
}

static bool take_slot(ballast_breaker *breaker, ballast_permit *permit, ballast_time now,
                      ballast_time deadline)
{
    breaker_probe *vacant = NULL;
    uint32_t in_flight = 0;
    ballast_time first_expiry = BALLAST_OFF;
    for (size_t i = 0; i < BALLAST_BREAKER_MAX_PROBES; i++) {
        breaker_probe *probe = &breaker->group->probes[i];
        if (probe->ticket == 0 || now > probe->deadline) {
            probe->ticket = 0;
            vacant = probe;
        } else if (owns(breaker, probe)) {
            in_flight++;
            first_expiry = time_min(first_expiry, time_add(probe->deadline, 1));
        }
    }
    if (in_flight >= breaker->group->max_probes) {
        atomic_store(&breaker->refuse_until, first_expiry);
        return false;
    }
    if (!vacant) /* others have the slots, and will not say when they free one */
        return false;
    breaker->last_serial = breaker->last_serial % UINT32_MAX + 1;
    vacant->ticket = (uint64_t)breaker->id << 32 | breaker->last_serial;
    vacant->deadline = breaker_probe_expiry(now, deadline);
    permit->reserved[PERMIT_TICKET] = vacant->ticket;
    return true;
}

static void become_half_open(ballast_breaker *breaker)
{
    breaker->successes = 0;
    atomic_store(&breaker->refuse_until, 0);
    enter(breaker, PHASE_HALF_OPEN);
}

static void count_good_probe(ballast_breaker *breaker)
{
    if (++breaker->successes >= breaker->group->successes_needed)
        enter(breaker, PHASE_CLOSED);
}

/* An early probe's ticket has the serial number 0. */
static bool is_early(const ballast_permit *permit)
{
    return (uint32_t)permit->reserved[PERMIT_TICKET] == 0;
}

static bool takes_probes(ballast_breaker *breaker)
{
    breaker_phase phase = phase_now(breaker);
    return phase == PHASE_OPEN || phase == PHASE_HALF_OPEN;
}

/* Other probes may fail while it is in flight, so it holds for as long as the spell of trouble. */
static void record_early_probe(ballast_breaker *breaker, const ballast_permit *permit,
                               ballast_health health)
{
    if (health != BALLAST_HEALTH_GOOD || !takes_probes(breaker) ||
        permit->reserved[PERMIT_TIME] < breaker->opened_at)
        return;
    if (phase_now(breaker) == PHASE_OPEN)
        become_half_open(breaker);
    count_good_probe(breaker);
}

static void record_probe(ballast_breaker *breaker, const ballast_permit *permit,
                         ballast_health health, ballast_time now)
{
    breaker_probe *slot = slot_held_by(breaker, permit);
    if (!slot)
        return;
    slot->ticket = 0;
    if (health == BALLAST_HEALTH_BAD || health == BALLAST_HEALTH_BAD_AGAIN) {
        set_open_time(breaker, next_open_time(breaker, now), now);
        enter(breaker, PHASE_OPEN);
        return;
    }
    atomic_store(&breaker->refuse_until, 0);
    if (health == BALLAST_HEALTH_GOOD)
        count_good_probe(breaker);
}

static bool admit_locked(ballast_breaker *breaker, ballast_permit *permit, ballast_time now,
                         ballast_time deadline)
{
    if (phase_now(breaker) == PHASE_OPEN && now >= breaker->open_until)
        become_half_open(breaker);
    uint64_t word = atomic_load(&breaker->word);
    permit->reserved[PERMIT_ERA] = breaker_era_of(word);
    if (breaker_phase_of(word) == PHASE_HALF_OPEN)
        return take_slot(breaker, permit, now, deadline);
    return breaker_phase_of(word) <= PHASE_FORCED_CLOSED;
}

/* Admitting and reporting. */

bool ballast_breaker_admit_slowly(ballast_breaker *breaker, ballast_permit *permit,
                                  ballast_time now, ballast_time deadline)
{
    if (now >= atomic_load(&breaker->refuse_until)) {
        ballast_breaker_change change = lock(breaker, now);
        bool admitted = admit_locked(breaker, permit, now, deadline);
        unlock(breaker, change);
        if (admitted)
            return true;
    }
    permit->retry_at = ballast_breaker_retry_at(breaker, now);
    return false;
}

/* Only an open time has a known end. A probe may report, or an operator act, at any moment. */
ballast_time ballast_breaker_retry_at(ballast_breaker *breaker, ballast_time now)
{
    ballast_time until = ballast_breaker_open_until(breaker);
    if (until > now && until != BALLAST_OFF)
        return until;
    return time_add(now, time_min(atomic_load(&breaker->group->first_open), LOOK_AGAIN));
}

bool ballast_breaker_admit_early(ballast_breaker *breaker, ballast_permit *permit,
                                 early_claim claim, ballast_time now)
{
    uint64_t most_debt =
        claim == EARLY_CLAIM_FULL ? (EARLY_BURST - 1) * REFUSALS_PER_EARLY_PROBE : 0;
    bool wanted = claim != EARLY_CLAIM_NONE && takes_probes(breaker);
    bool is_free = claim == EARLY_CLAIM_FREE;
    bool admitted;
    uint64_t debt = atomic_load(&breaker->early_debt);
    uint64_t next;
    do {
        admitted = wanted && (is_free || debt <= most_debt);
        next = admitted && !is_free ? debt + REFUSALS_PER_EARLY_PROBE : debt - (debt > 0);
    } while (next != debt && !atomic_compare_exchange_weak(&breaker->early_debt, &debt, next));
    if (admitted) {
        permit->reserved[PERMIT_TICKET] = (uint64_t)breaker->id << 32;
        permit->reserved[PERMIT_TIME] = now;
    }
    return admitted;
}

bool ballast_breaker_admit(ballast_breaker *breaker, ballast_permit *permit, ballast_time now,
                           ballast_time deadline)
{
    if (breaker_admit_closed(breaker, permit, now) ||
        ballast_breaker_admit_slowly(breaker, permit, now, deadline))
        return true;
    breaker_count_refusal(breaker);
    return false;
}

bool ballast_breaker_keep_slot(ballast_breaker *breaker, const ballast_permit *permit,
                               ballast_time now, ballast_time deadline)
{
    if (!breaker_is_probe(permit))
        return false;
    if (is_early(permit))
        return takes_probes(breaker);
    ballast_breaker_change change = lock(breaker, now);
    breaker_probe *slot = slot_held_by(breaker, permit);
    if (slot) {
        slot->deadline = breaker_probe_expiry(now, deadline);
        atomic_store(&breaker->refuse_until, 0);
    }
    unlock(breaker, change);
    return slot != NULL;
}

bool ballast_breaker_renew(ballast_breaker *breaker, ballast_permit *permit, ballast_time now,
                           ballast_time deadline)
{
    return ballast_breaker_keep_slot(breaker, permit, now, deadline) ||
           breaker_admit_closed(breaker, permit, now) ||
           ballast_breaker_admit_slowly(breaker, permit, now, deadline);
}

bool ballast_breaker_record(ballast_breaker *breaker, const ballast_permit *permit,
                            ballast_health health, ballast_time now)
{
    if (!breaker_is_probe(permit))
        return record_closed(breaker, permit, health, now);
    ballast_breaker_change change = lock(breaker, now);
    if (is_early(permit))
        record_early_probe(breaker, permit, health);
    else
        record_probe(breaker, permit, health, now);
    unlock(breaker, change);
    return false;
}

void ballast_breaker_report_slowly(ballast_breaker *breaker, const ballast_permit *permit,
                                   ballast_health health, ballast_time now)
{
    if (ballast_breaker_record(breaker, permit, health, now))
        ballast_breaker_trip(breaker, permit, BALLAST_TRIP_FAILURES, now);
}

void ballast_breaker_report(ballast_breaker *breaker, const ballast_permit *permit,
                            ballast_health health, ballast_time now)
{
    breaker_report(breaker, permit, health, now);
}

/* The operator's view and controls. */

static ballast_force force_of(breaker_phase phase)
{
    if (phase == PHASE_FORCED_OPEN)
        return BALLAST_FORCE_OPEN;
    return phase == PHASE_FORCED_CLOSED ? BALLAST_FORCE_CLOSED : BALLAST_FORCE_OFF;
}

ballast_time ballast_breaker_open_until(ballast_breaker *breaker)
{
    /* Unchanged on both sides of the read, so it is not a half-open breaker's value. */
    uint64_t word = atomic_load(&breaker->word);
    ballast_time until = atomic_load(&breaker->refuse_until);
    bool open = state_of(breaker_phase_of(word)) == BALLAST_BREAKER_OPEN;
    return open && atomic_load(&breaker->word) == word ? until : 0;
}

ballast_breaker_status ballast_breaker_read(ballast_breaker *breaker, ballast_time now)
{
    ballast_mutex_lock(&breaker->group->mutex);
    uint64_t word = atomic_load(&breaker->word);
    breaker_phase phase = breaker_phase_of(word);
    if (phase == PHASE_OPEN && now >= breaker->open_until)
        phase = PHASE_HALF_OPEN;
    bool probing = phase == PHASE_OPEN || phase == PHASE_HALF_OPEN;
    ballast_breaker_status status = {
        .state = state_of(phase),
        .force = force_of(phase),
        .trip = breaker->trip,
        .streak = (uint32_t)(word & BREAKER_STREAK_MASK),
        .next_probe = probing ? breaker->open_until : BALLAST_OFF,
    };
    ballast_mutex_unlock(&breaker->group->mutex);
    return status;
}

ballast_breaker_change ballast_breaker_force_quietly(ballast_breaker *breaker, ballast_force force,
                                                     ballast_time now)
{
    ballast_breaker_change change = lock(breaker, now);
    if (force == BALLAST_FORCE_OPEN) {
        breaker->trip = BALLAST_TRIP_FORCED;
        atomic_store(&breaker->refuse_until, BALLAST_OFF);
        enter(breaker, PHASE_FORCED_OPEN);
    } else if (force != force_of(phase_now(breaker))) {
        enter(breaker, force == BALLAST_FORCE_CLOSED ? PHASE_FORCED_CLOSED : PHASE_CLOSED);
    }
    return unlock_quietly(breaker, change);
}

void ballast_breaker_force(ballast_breaker *breaker, ballast_force force, ballast_time now)
{
    announce(breaker, ballast_breaker_force_quietly(breaker, force, now));
}

void ballast_breaker_reset(ballast_breaker *breaker, ballast_time now)
{
    ballast_breaker_change change = lock(breaker, now);
    if (force_of(phase_now(breaker)) == BALLAST_FORCE_OFF)
        enter(breaker, PHASE_CLOSED);
    unlock(breaker, change);
}

/* Making one, and changing its thresholds. */

static void set_thresholds(breaker_group *group, const ballast_breaker_options *options)
{
    atomic_store(&group->failures, options->failures);
    atomic_store(&group->silence, options->silence);
    atomic_store(&group->first_open, options->open);
    group->paced = options->open_max == BALLAST_AUTO;
    group->open_max = ballast_breaker_open_max(options);
    group->max_probes = options->probes;
    group->successes_needed = options->successes;
}

void ballast_breaker_group_init(breaker_group *group, const ballast_breaker_options *options)
{
    *group = (breaker_group){.on_change = options->on_change};
    ballast_mutex_init(&group->mutex);
    set_thresholds(group, options);
}

void ballast_breaker_group_destroy(breaker_group *group)
{
    ballast_mutex_destroy(&group->mutex);
}

void ballast_breaker_init(ballast_breaker *breaker, breaker_group *group, void *user)
{
    ballast_mutex_lock(&group->mutex);
    group->last_id = group->last_id % UINT32_MAX + 1; /* never 0 */
    *breaker = (ballast_breaker){.group = group, .user = user, .id = group->last_id};
    ballast_mutex_unlock(&group->mutex);
}

/* For the whole group. Another that has all the probes it may sees more when one of them ends. */
bool ballast_breaker_update(ballast_breaker *breaker, const ballast_breaker_options *options,
                            ballast_error *error)
{
    if (!ballast_breaker_check(options, error))
        return false;
    ballast_mutex_lock(&breaker->group->mutex);
    set_thresholds(breaker->group, options);
    if (phase_now(breaker) == PHASE_HALF_OPEN)
        atomic_store(&breaker->refuse_until, 0); /* there may be more slots now */
    ballast_mutex_unlock(&breaker->group->mutex);
    return true;
}

ballast_breaker *ballast_breaker_new(const ballast_breaker_options *options, ballast_error *error)
{
    ballast_breaker_options defaults;
    ballast_breaker_options_init(&defaults);
    options = options ? options : &defaults;
    if (!ballast_breaker_check(options, error))
        return NULL;
    struct {
        ballast_breaker breaker; /* first, so that freeing it frees both */
        breaker_group group;
    } *alone = malloc(sizeof *alone);
    if (!alone)
        return ballast_out_of_memory(error);
    ballast_breaker_group_init(&alone->group, options);
    ballast_breaker_init(&alone->breaker, &alone->group, options->user);
    return &alone->breaker;
}

void ballast_breaker_free(ballast_breaker *breaker)
{
    if (breaker)
        ballast_breaker_group_destroy(breaker->group);
    free(breaker);
}

const char *ballast_breaker_state_name(ballast_breaker_state state)
{
    static const char *const names[] = {"closed", "open", "half_open"};
    return NAME_IN(names, state);
}

const char *ballast_trip_name(ballast_trip trip)
{
    static const char *const names[] = {"none", "failures", "failure_rate", "retry_rate", "forced"};
    return NAME_IN(names, trip);
}
