#include "core/guard/route_table.h"

#include <stdlib.h>
#include <string.h>

/* A route that has not been tried for so long is no longer listed, and gives way to any other. */
#define IDLE_TIME BALLAST_MINUTE

uint32_t ballast_route_id(const char *name)
{
    return route_id_of_hash(hash_bytes(HASH_START, name, strlen(name)));
}

route_table *ballast_route_table_new(const ballast_breaker_options *options)
{
    route_table *table = calloc(1, sizeof *table);
    if (!table)
        return NULL;
    ballast_mutex_init(&table->mutex);
    ballast_breaker_group_init(&table->group, options);
    for (size_t i = 0; i < BALLAST_MAX_ROUTES; i++)
        ballast_breaker_init(&table->entries[i].breaker, &table->group, NULL);
    return table;
}

void ballast_route_table_free(route_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < BALLAST_MAX_ROUTES; i++)
        free(atomic_load(&table->entries[i].name));
    ballast_breaker_group_destroy(&table->group);
    ballast_mutex_destroy(&table->mutex);
    free(table);
}

static bool is_idle(route_entry *entry, ballast_time now)
{
    ballast_time due = route_is_cut_off(entry) ? atomic_load(&entry->breaker.refuse_until) : 0;
    return time_sub(now, time_max(due, atomic_load(&entry->last_failure))) > IDLE_TIME;
}

static void vacate(route_table *table, route_entry *entry, ballast_time now)
{
    atomic_store(&table->ids[entry - table->entries], 0);
    free(atomic_exchange(&entry->name, NULL));
    if (route_streak(entry) > 0)
        ballast_breaker_reset(&entry->breaker, now);
    entry->closed_at = 0;
    entry->endpoints = 0;
}

/*
 * The shortest streak gives way, and the oldest of those. So paths that are called once, however
 * many, take only each other's places.
 */
static route_entry *least_needed(route_entry *set, const route_entry *keep, ballast_time now)
{
    route_entry *found = NULL;
    uint32_t shortest = UINT32_MAX;
    for (route_entry *entry = set; entry < set + ROUTES_PER_SET; entry++) {
        uint32_t streak = is_idle(entry, now) ? 0 : route_streak(entry);
        bool older = found && atomic_load(&entry->last_failure) < atomic_load(&found->last_failure);
        if (entry != keep && (streak < shortest || (streak == shortest && older))) {
            found = entry;
            shortest = streak;
        }
    }
    return found;
}

route_entry *ballast_route_table_claim(route_table *table, uint32_t id, const route_entry *keep,
                                       ballast_time now)
{
    route_entry *entry = route_table_find(table, id);
    if (!entry && (entry = least_needed(&table->entries[route_set_start(id)], keep, now))) {
        vacate(table, entry, now);
        atomic_store(&table->ids[entry - table->entries], id);
    }
    return entry;
}

static void copy_name(char to[BALLAST_MAX_ROUTE_NAME + 1], route_entry *entry)
{
    const char *name = atomic_load(&entry->name);
    name = name ? name : "";
    memcpy(to, name, strlen(name) + 1);
}

route_change ballast_route_table_change(route_table *table, route_entry *entry,
                                        ballast_breaker_state from, ballast_time now)
{
    route_change change = {
        .id = route_table_id(table, entry),
        .breaker = {from, ballast_breaker_last_state(&entry->breaker), entry->breaker.trip, now},
    };
    copy_name(change.name, entry);
    return change;
}

void ballast_route_table_name(route_table *table, uint32_t id, const char *name, size_t length)
{
    char *copy = malloc(length + 1);
    if (!copy)
        return;
    memcpy(copy, name, length + 1);
    ballast_mutex_lock(&table->mutex);
    route_entry *entry = route_table_find(table, id);
    if (entry)
        copy = atomic_exchange(&entry->name, copy);
    ballast_mutex_unlock(&table->mutex);
    free(copy);
}

route_change ballast_route_table_forget(route_table *table, size_t index, ballast_time now)
{
    route_entry *entry = &table->entries[index];
    ballast_mutex_lock(&table->mutex);
    route_change change =
        ballast_route_table_change(table, entry, ballast_breaker_last_state(&entry->breaker), now);
    vacate(table, entry, now);
    ballast_mutex_unlock(&table->mutex);
    change.breaker.to = BALLAST_BREAKER_CLOSED;
    change.breaker.trip = BALLAST_TRIP_NONE;
    return change;
}

size_t ballast_route_table_list(route_table *table, ballast_route_status *statuses, size_t capacity,
                                ballast_time now)
{
    size_t count = 0;
    ballast_mutex_lock(&table->mutex);
    for (route_entry *entry = table->entries; entry < table->entries + BALLAST_MAX_ROUTES;
         entry++) {
        if (!route_is_cut_off(entry) || is_idle(entry, now))
            continue;
        if (count < capacity) {
            statuses[count] = (ballast_route_status){
                .id = route_table_id(table, entry),
                .breaker = ballast_breaker_read(&entry->breaker, now),
            };
            copy_name(statuses[count].name, entry);
        }
        count++;
    }
    ballast_mutex_unlock(&table->mutex);
    return count;
}
