/* Things to come, earliest first: a binary heap. Zero it to begin. */
#ifndef BALLAST_COMMAND_SIM_AGENDA_H
#define BALLAST_COMMAND_SIM_AGENDA_H

#include <ballast/base.h>

typedef struct agenda_entry {
    ballast_time time;
    void *item;
} agenda_entry;

typedef struct agenda {
    agenda_entry *entries;
    size_t count, capacity;
} agenda;

void agenda_add(agenda *list, ballast_time time, void *item);

/* Removes the earliest entry. There must be one. */
agenda_entry agenda_take(agenda *list);

/* Removes every entry that is due by `now`. */
void agenda_expire(agenda *list, ballast_time now);

void agenda_free(agenda *list);

static inline ballast_time agenda_next(const agenda *list)
{
    return list->count ? list->entries[0].time : BALLAST_OFF;
}

#endif
