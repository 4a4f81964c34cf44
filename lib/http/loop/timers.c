#include "http/loop/timers.h"

#include <stdlib.h>

static void put(loop_timers *timers, loop_timer *timer, size_t place)
{
    timers->heap[place] = timer;
    timer->place = place;
}

static void settle(loop_timers *timers, loop_timer *timer, size_t place)
{
    loop_timer **heap = timers->heap;
    for (; place > 1 && heap[place / 2]->due > timer->due; place /= 2)
        put(timers, heap[place / 2], place);
    for (size_t child; (child = 2 * place) <= timers->count; place = child) {
        child += child < timers->count && heap[child + 1]->due < heap[child]->due;
        if (heap[child]->due >= timer->due)
            break;
        put(timers, heap[child], place);
    }
    put(timers, timer, place);
}

bool ballast_timers_add(loop_timers *timers, loop_timer *timer)
{
    if (timers->count + 1 >= timers->capacity) {
        size_t capacity = 2 * timers->capacity + 16;
        loop_timer **larger = realloc(timers->heap, capacity * sizeof(loop_timer *));
        if (!larger)
            return false;
        timers->heap = larger;
        timers->capacity = capacity;
    }
    timer->due = BALLAST_OFF;
    put(timers, timer, ++timers->count);
    return true;
}

void ballast_timers_move(loop_timers *timers, loop_timer *timer, ballast_time due)
{
    timer->due = due;
    settle(timers, timer, timer->place);
}

void ballast_timers_remove(loop_timers *timers, loop_timer *timer)
{
    if (timer->place == 0)
        return;
    loop_timer *last = timers->heap[timers->count--];
    if (last != timer)
        settle(timers, last, timer->place);
    timer->place = 0;
}
