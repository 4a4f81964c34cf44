/* A heap of times, as the command uses it. */
#ifndef BALLAST_COMMAND_COMMON_AGENDA_H
#define BALLAST_COMMAND_COMMON_AGENDA_H

#include "cli.h"
#include "core/base/heap.h"

static inline void agenda_add(ballast_heap *agenda, heap_node *node, ballast_time due)
{
    if (!ballast_heap_add(agenda, node, due))
        cli_must(NULL);
}

/* Removes every entry that is due by `now`. */
static inline void agenda_expire(ballast_heap *agenda, ballast_time now)
{
    while (agenda->count && heap_first(agenda).due <= now)
        ballast_heap_take(agenda);
}

#endif
