/* A heap of timers that live inside their owners. */
#ifndef BALLAST_HTTP_LOOP_TIMERS_H
#define BALLAST_HTTP_LOOP_TIMERS_H

#include <ballast/base.h>

typedef struct loop_timer {
    size_t place; /* in the heap, counted from 1; 0 while it is not there */
} loop_timer;

/* The time is in the heap, so that comparing two does not fetch their owners. */
typedef struct timer_entry {
    ballast_time due;
    loop_timer *timer;
} timer_entry;

typedef struct loop_timers {
    timer_entry *heap;
    size_t count, capacity;
} loop_timers;

/* Adds a timer that is not yet due at any time. False when out of memory. */
bool ballast_timers_add(loop_timers *timers, loop_timer *timer);
void ballast_timers_move(loop_timers *timers, loop_timer *timer, ballast_time due);

/* Harmless for a timer that was never added. */
void ballast_timers_remove(loop_timers *timers, loop_timer *timer);

/* If there is none, it is never due. */
static inline timer_entry timers_first(const loop_timers *timers)
{
    return timers->count > 0 ? timers->heap[1] : (timer_entry){BALLAST_OFF, NULL};
}

#endif
