#include "core/concurrency/queue.h"

static struct queue_level *level_of(waiter_queue *queue, const queue_place *place)
{
    return &queue->levels[place->priority - BALLAST_PRIORITY_LOWEST];
}

void ballast_queue_init(waiter_queue *queue)
{
    *queue = (waiter_queue){0};
}

void ballast_queue_add(waiter_queue *queue, queue_place *place, int8_t priority)
{
    place->priority = priority;
    place->state = PLACE_WAITING;
    struct queue_level *level = level_of(queue, place);
    place->newer = NULL;
    place->older = level->newest;
    *(place->older ? &place->older->newer : &level->oldest) = place;
    level->newest = place;
    queue->length++;
}

void ballast_queue_remove(waiter_queue *queue, queue_place *place)
{
    struct queue_level *level = level_of(queue, place);
    *(place->newer ? &place->newer->older : &level->newest) = place->older;
    *(place->older ? &place->older->newer : &level->oldest) = place->newer;
    queue->length--;
}

queue_place *ballast_queue_first(waiter_queue *queue)
{
    queue_place *first = NULL;
    for (size_t i = QUEUE_LEVELS; !first; i--)
        first = queue->levels[i - 1].newest;
    return first;
}

queue_place *ballast_queue_last(waiter_queue *queue)
{
    queue_place *last = NULL;
    for (size_t i = 0; !last; i++)
        last = queue->levels[i].oldest;
    return last;
}

int8_t ballast_queue_priority(int64_t priority)
{
    priority = priority < BALLAST_PRIORITY_HIGHEST ? priority : BALLAST_PRIORITY_HIGHEST;
    return (int8_t)(priority > BALLAST_PRIORITY_LOWEST ? priority : BALLAST_PRIORITY_LOWEST);
}
