#include "sim/agenda.h"

#include <stdlib.h>

#include "cli.h"

static void settle(agenda_entry *entries, size_t hole, agenda_entry entry)
{
    for (; hole > 0 && entry.time < entries[(hole - 1) / 2].time; hole = (hole - 1) / 2)
        entries[hole] = entries[(hole - 1) / 2];
    entries[hole] = entry;
}

void agenda_add(agenda *list, ballast_time time, void *item)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->entries = cli_must(realloc(list->entries, list->capacity * sizeof *list->entries));
    }
    settle(list->entries, list->count++, (agenda_entry){time, item});
}

agenda_entry agenda_take(agenda *list)
{
    agenda_entry *entries = list->entries;
    agenda_entry first = entries[0];
    size_t count = --list->count;
    /* The last entry belongs near the bottom, so sink the hole all the way before comparing it. */
    size_t hole = 0;
    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        child += entries[child + 1].time < entries[child].time && child + 1 < count;
        entries[hole] = entries[child];
        hole = child;
    }
    settle(entries, hole, entries[count]);
    return first;
}

void agenda_expire(agenda *list, ballast_time now)
{
    while (list->count && list->entries[0].time <= now)
        agenda_take(list);
}

void agenda_free(agenda *list)
{
    free(list->entries);
}
