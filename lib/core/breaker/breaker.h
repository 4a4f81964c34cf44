/* The breaker's layout and its closed path, inline for the guard. */
#ifndef BALLAST_CORE_BREAKER_BREAKER_H
#define BALLAST_CORE_BREAKER_BREAKER_H

#include <ballast/breaker.h>

#include "core/base/arith.h"
#include "core/base/mutex.h"

#define BREAKER_MAX_COUNT 1000000
#define BREAKER_MOST_REFUSALS 20

/* The state word holds, from the top: a generation, the phase, and the streak of failures. */
#define BREAKER_STREAK_MASK UINT64_C(0xffffff)
enum {
    BREAKER_PHASE_SHIFT = 24,
    BREAKER_GENERATION_SHIFT = 27
};

typedef enum breaker_phase {
    PHASE_CLOSED,
    PHASE_FORCED_CLOSED,
    PHASE_OPEN,
    PHASE_HALF_OPEN,
    PHASE_FORCED_OPEN,
} breaker_phase;

/* In a permit's `reserved`. */
enum {
    PERMIT_ERA,    /* the word that gave it, less the streak */
    PERMIT_TICKET, /* a probe's, or 0 */
    PERMIT_TIME,   /* when it was given */
};

typedef struct breaker_probe {
    uint64_t ticket; /* its breaker's id above a serial number from 1; 0 while the slot is free */
    ballast_time deadline;
} breaker_probe;

/* What any number of breakers can share: their thresholds, a lock and the slots for probes. */
typedef struct breaker_group {
    /* Read with no lock. */
    _Atomic ballast_time silence, first_open;
    _Atomic uint32_t failures;
    void (*on_change)(const ballast_breaker_change *change, void *user);

    ballast_mutex mutex;
    ballast_time open_max;
    bool paced; /* open_max is auto, so refusals shorten the open times */
    uint32_t max_probes, successes_needed; /* for each breaker */
    uint32_t last_id;
    breaker_probe probes[BALLAST_BREAKER_MAX_PROBES];
} breaker_group;

struct ballast_breaker {
    /* Read with no lock. All but the phase and `refuse_until` are also written without it. */
    _Atomic uint64_t word;
    _Atomic ballast_time silent_since; /* the streak's first failure, moved on by idle time */
    _Atomic ballast_time last_failure;
    _Atomic ballast_time refuse_until; /* the open time, or while it has all the probes it may */
    _Atomic uint64_t refusals;         /* since the latest open time began */
    _Atomic uint64_t early_debt;       /* the refusals that must pay for early probes */
    breaker_group *group;
    void *user; /* for the group's on_change */

    /* Under the group's lock. */
    ballast_time opened_at, open_for, open_until;
    uint32_t id, last_serial, successes;
    ballast_trip trip;
};

bool ballast_breaker_check(const ballast_breaker_options *options, ballast_error *error);

/* `open_max` with BALLAST_AUTO worked out. */
ballast_time ballast_breaker_open_max(const ballast_breaker_options *options);

/* `options` have passed the check. The group must outlive its breakers, which need no freeing. */
void ballast_breaker_group_init(breaker_group *group, const ballast_breaker_options *options);
void ballast_breaker_group_destroy(breaker_group *group);
void ballast_breaker_init(ballast_breaker *breaker, breaker_group *group, void *user);

/* How good a reason an attempt has to probe out of turn. */
typedef enum early_claim {
    EARLY_CLAIM_NONE,
    EARLY_CLAIM_SPARE, /* only while nobody else has used any */
    EARLY_CLAIM_FULL,
    EARLY_CLAIM_FREE, /* the caller keeps these rare by a rule of its own */
} early_claim;

/*
 * After a refusal: true if `permit` may be an early probe. Those come at a bounded rate, and hold
 * no slot. Their success counts as any probe's does, and their failure changes nothing.
 */
bool ballast_breaker_admit_early(ballast_breaker *breaker, ballast_permit *permit,
                                 early_claim claim, ballast_time now);

/* Admits again an attempt that has waited. A probe keeps its slot, with a new deadline. */
bool ballast_breaker_renew(ballast_breaker *breaker, ballast_permit *permit, ballast_time now,
                           ballast_time deadline);

/* Moves a probe's deadline. False if `permit` holds no slot. */
bool ballast_breaker_keep_slot(ballast_breaker *breaker, const ballast_permit *permit,
                               ballast_time now, ballast_time deadline);

/* _report for a caller that does the opening itself. True if the streak now calls for that. */
bool ballast_breaker_record(ballast_breaker *breaker, const ballast_permit *permit,
                            ballast_health health, ballast_time now);

/*
 * True if more attempts are in flight than the streak has failures, and the silence is still
 * shorter than the `patience` in which they may answer. Never if only the count matters.
 */
bool ballast_breaker_outnumbered(ballast_breaker *breaker, uint64_t in_flight,
                                 ballast_time patience, ballast_time now);

/* Opens it by a rule of the caller's, if it has stayed closed since `permit` was given. */
void ballast_breaker_trip(ballast_breaker *breaker, const ballast_permit *permit, ballast_trip trip,
                          ballast_time now);

/* For a caller that holds a lock: the callback does not run, and the change is returned. */
ballast_breaker_change ballast_breaker_force_quietly(ballast_breaker *breaker, ballast_force force,
                                                     ballast_time now);

/* The instant before which it is sure to refuse: 0 unless open, BALLAST_OFF if forced open. */
ballast_time ballast_breaker_open_until(ballast_breaker *breaker);

/* When a caller that is refused now should ask again. */
ballast_time ballast_breaker_retry_at(ballast_breaker *breaker, ballast_time now);

/* The state as of its last change, so open even if the open time is up. It takes no lock. */
ballast_breaker_state ballast_breaker_last_state(ballast_breaker *breaker);

/* The rest of admit and report, for when the inline part is not enough. It counts no refusal. */
bool ballast_breaker_admit_slowly(ballast_breaker *breaker, ballast_permit *permit,
                                  ballast_time now, ballast_time deadline);
void ballast_breaker_report_slowly(ballast_breaker *breaker, const ballast_permit *permit,
                                   ballast_health health, ballast_time now);

static inline breaker_phase breaker_phase_of(uint64_t word)
{
    return (breaker_phase)(word >> BREAKER_PHASE_SHIFT & 7);
}

static inline uint64_t breaker_era_of(uint64_t word)
{
    return word & ~BREAKER_STREAK_MASK;
}

static inline bool breaker_is_probe(const ballast_permit *permit)
{
    return permit->reserved[PERMIT_TICKET] != 0;
}

/* The id of the breaker that gave a probe this ticket. */
static inline uint32_t breaker_ticket_owner(uint64_t ticket)
{
    return (uint32_t)(ticket >> 32);
}

/* When a probe that starts at `start` loses its slot. One with no deadline has a minute. */
static inline ballast_time breaker_probe_expiry(ballast_time start, ballast_time deadline)
{
    return deadline == BALLAST_OFF ? time_add(start, BALLAST_MINUTE) : deadline;
}

/* True if `permit` was given while closed, and the state has not changed since. */
static inline bool breaker_still_closed(ballast_breaker *breaker, const ballast_permit *permit)
{
    uint64_t era = permit->reserved[PERMIT_ERA];
    return breaker_phase_of(era) == PHASE_CLOSED &&
           breaker_era_of(atomic_load(&breaker->word)) == era;
}

/*
 * The first half of admitting: true if it is closed, and otherwise _admit_slowly decides. All
 * atomics here are sequentially consistent: loads cost no more for it on x86 or ARMv8.
 */
static inline bool breaker_admit_closed(ballast_breaker *breaker, ballast_permit *permit,
                                        ballast_time now)
{
    uint64_t word = atomic_load(&breaker->word);
    permit->reserved[PERMIT_ERA] = breaker_era_of(word);
    permit->reserved[PERMIT_TICKET] = 0;
    permit->reserved[PERMIT_TIME] = now;
    return LIKELY(breaker_phase_of(word) <= PHASE_FORCED_CLOSED);
}

/* For a call that is turned away, not one that waits. Under traffic, most callers only read. */
static inline void breaker_count_refusal(ballast_breaker *breaker)
{
    uint64_t seen = atomic_load(&breaker->refusals);
    while (seen < BREAKER_MOST_REFUSALS &&
           !atomic_compare_exchange_weak(&breaker->refusals, &seen, seen + 1))
        continue;
}

static inline void breaker_report(ballast_breaker *breaker, const ballast_permit *permit,
                                  ballast_health health, ballast_time now)
{
    bool no_news = health == BALLAST_HEALTH_GOOD && !breaker_is_probe(permit) &&
                   atomic_load(&breaker->word) == permit->reserved[PERMIT_ERA];
    if (UNLIKELY(!no_news))
        ballast_breaker_report_slowly(breaker, permit, health, now);
}

#endif
