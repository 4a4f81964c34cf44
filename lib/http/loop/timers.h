/* A heap of timers that live inside their owners. */
#ifndef BALLAST_HTTP_LOOP_TIMERS_H
#define BALLAST_HTTP_LOOP_TIMERS_H

#include <ballast/base.h>

typedef struct loop_timer {
    ballast_time due;
    size_t place; /* in the heap, counted from 1; 0 while it is not there */
} loop_timer;

typedef struct loop_timers {
    loop_timer **heap;
    size_t count, capacity;
} loop_timers;

/* Adds a timer that is not yet due at any time. False when out of memory. */
bool ballast_timers_add(loop_timers *timers, loop_timer *timer);
void ballast_timers_move(loop_timers *timers, loop_timer *timer, ballast_time due);

/* Harmless for a timer that was never added. */
void ballast_timers_remove(loop_timers *timers, loop_timer *timer);

/* NULL if there is none. */
static inline loop_timer *timers_first(const loop_timers *timers)
{
    return timers->count > 0 ? timers->heap[1] : NULL;
}

#endif
