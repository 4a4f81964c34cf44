#include "http/loop/timers.h"

#include <stdlib.h>

static void put(loop_timers *timers, timer_entry entry, size_t place)
{
    timers->heap[place] = entry;
    entry.timer->place = place;
}

static void settle(loop_timers *timers, timer_entry entry, size_t place)
{
    timer_entry *heap = timers->heap;
    for (; place > 1 && heap[place / 2].due > entry.due; place /= 2)
        put(timers, heap[place / 2], place);
    for (size_t child; (child = 2 * place) <= timers->count; place = child) {
        child += child < timers->count && heap[child + 1].due < heap[child].due;
        if (heap[child].due >= entry.due)
            break;
        put(timers, heap[child], place);
    }
    put(timers, entry, place);
}

bool ballast_timers_add(loop_timers *timers, loop_timer *timer)
{
    if (timers->count + 1 >= timers->capacity) {
        size_t capacity = 2 * timers->capacity + 16;
        timer_entry *larger = realloc(timers->heap, capacity * sizeof *larger);
        if (!larger)
            return false;
        timers->heap = larger;
        timers->capacity = capacity;
    }
    put(timers, (timer_entry){BALLAST_OFF, timer}, ++timers->count);
    return true;
}

void ballast_timers_move(loop_timers *timers, loop_timer *timer, ballast_time due)
{
    settle(timers, (timer_entry){due, timer}, timer->place);
}

void ballast_timers_remove(loop_timers *timers, loop_timer *timer)
{
    if (timer->place == 0)
        return;
    timer_entry last = timers->heap[timers->count--];
    if (last.timer != timer)
        settle(timers, last, timer->place);
    timer->place = 0;
}
