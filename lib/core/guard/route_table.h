/*
 * The routes of one guard that have failed, each with a breaker. It has a fixed size, and a route
 * can live only in the one set of entries that its id selects. routes.c has the rules.
 */
#ifndef BALLAST_CORE_GUARD_ROUTE_TABLE_H
#define BALLAST_CORE_GUARD_ROUTE_TABLE_H

#include <ballast/route.h>

#include "core/base/hash.h"
#include "core/breaker/breaker.h"

enum {
    ROUTES_PER_SET = 8,
    ROUTE_SETS = BALLAST_MAX_ROUTES / ROUTES_PER_SET,
    ROUTES_KNOWN_GOOD = 32,
};

typedef struct route_entry {
    ballast_breaker breaker; /* its id is the entry's index plus one */
    _Atomic ballast_time last_failure, last_probe;
    _Atomic(char *) name;     /* only its presence may be read without the lock */
    _Atomic uint64_t targets; /* a bit for each that has failed in its streak; they may share one */
    ballast_time closed_at;
    uint64_t endpoints; /* those that its streak was held against, as by endpoint_bit() */
} route_entry;

/*
 * Entries change under the lock, and the atomics may be read without it. Such a reader can meet an
 * entry just as it passes to another route, and then misjudges that one attempt.
 */
typedef struct route_table {
    _Atomic uint32_t ids[BALLAST_MAX_ROUTES]; /* 0 where there is none */

    /* The dependency has answered since the last time that a route began to fail. */
    atomic_bool others_work;
    /* The route of the last failure, or 0 if that was a failure to reach the dependency. */
    _Atomic uint32_t last_failed;
    /* The route that has had most of the recent failures, and another that has answered. */
    _Atomic uint32_t worst, witness;
    uint32_t worst_lead;
    /* Some routes or families that have answered in a time of trouble, and not failed since. */
    _Atomic uint32_t known_good[ROUTES_KNOWN_GOOD];

    ballast_mutex mutex;
    breaker_group group;
    route_entry entries[BALLAST_MAX_ROUTES];
} route_table;

/* A change of a route's state, to be announced once the lock has been dropped. */
typedef struct route_change {
    uint32_t id;
    ballast_breaker_change breaker;
    char name[BALLAST_MAX_ROUTE_NAME + 1];
} route_change;

/* `options` have passed the check. NULL when out of memory. */
route_table *ballast_route_table_new(const ballast_breaker_options *options);
void ballast_route_table_free(route_table *table);

/* Under the lock: the route's entry, or a fresh one other than `keep`. NULL if all are cut off. */
route_entry *ballast_route_table_claim(route_table *table, uint32_t id, const route_entry *keep,
                                       ballast_time now);

/* Under the lock: the entry's state now, as a change from `from`. */
route_change ballast_route_table_change(route_table *table, route_entry *entry,
                                        ballast_breaker_state from, ballast_time now);

/* These take the lock. A name that there is no memory for is left out. */
void ballast_route_table_name(route_table *table, uint32_t id, const char *name, size_t length);
route_change ballast_route_table_forget(route_table *table, size_t index, ballast_time now);
size_t ballast_route_table_list(route_table *table, ballast_route_status *statuses, size_t capacity,
                                ballast_time now);

/* Turns the FNV hash of a name into an id. The multiplication spreads ids over the sets. */
static inline uint32_t route_id_of_hash(uint64_t hash)
{
    uint32_t id = (uint32_t)((hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    return id ? id : 1;
}

static inline size_t route_set_start(uint32_t id)
{
    return (size_t)(id % ROUTE_SETS) * ROUTES_PER_SET;
}

/* NULL if it has no entry, as 0 never has. */
static inline route_entry *route_table_find(route_table *table, uint32_t id)
{
    if (id == 0)
        return NULL;
    size_t start = route_set_start(id);
#pragma GCC unroll 8
    for (size_t i = 0; i < ROUTES_PER_SET; i++)
        if (atomic_load(&table->ids[start + i]) == id)
            return &table->entries[start + i];
    return NULL;
}

static inline uint32_t route_table_id(route_table *table, const route_entry *entry)
{
    return atomic_load(&table->ids[entry - table->entries]);
}

/* These three take NULL for a route that has no entry. */

static inline bool route_is_cut_off(route_entry *entry)
{
    return entry && breaker_phase_of(atomic_load(&entry->breaker.word)) != PHASE_CLOSED;
}

/* How many calls in a row have failed. One that is cut off has more than any setting. */
static inline uint32_t route_streak(route_entry *entry)
{
    uint64_t word = entry ? atomic_load(&entry->breaker.word) : 0;
    return breaker_phase_of(word) != PHASE_CLOSED ? UINT32_MAX
                                                  : (uint32_t)(word & BREAKER_STREAK_MASK);
}

static inline bool route_keeps_failing(route_entry *entry)
{
    return entry && route_streak(entry) >= atomic_load(&entry->breaker.group->failures);
}

#endif
