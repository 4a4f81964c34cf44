#include "core/concurrency/queue.h"

static struct queue_level *level_of(waiter_queue *queue, const queue_place *place)
{
    return &queue->levels[place->priority - BALLAST_PRIORITY_LOWEST];
}

void ballast_queue_init(waiter_queue *queue)
{
    queue->length = 0;
    for (size_t i = 0; i < QUEUE_LEVELS; i++)
        TAILQ_INIT(&queue->levels[i]);
}

void ballast_queue_add(waiter_queue *queue, queue_place *place, int8_t priority)
{
    place->priority = priority;
    place->state = PLACE_WAITING;
    TAILQ_INSERT_HEAD(level_of(queue, place), place, links);
    queue->length++;
}

void ballast_queue_remove(waiter_queue *queue, queue_place *place)
{
    TAILQ_REMOVE(level_of(queue, place), place, links);
    queue->length--;
}

queue_place *ballast_queue_first(waiter_queue *queue)
{
    queue_place *first = NULL;
    for (size_t i = QUEUE_LEVELS; !first; i--)
        first = TAILQ_FIRST(&queue->levels[i - 1]);
    return first;
}

queue_place *ballast_queue_last(waiter_queue *queue)
{
    queue_place *last = NULL;
    for (size_t i = 0; !last; i++)
        last = TAILQ_LAST(&queue->levels[i], queue_level);
    return last;
}

int8_t ballast_queue_priority(int64_t priority)
{
    priority = priority < BALLAST_PRIORITY_HIGHEST ? priority : BALLAST_PRIORITY_HIGHEST;
    return (int8_t)(priority > BALLAST_PRIORITY_LOWEST ? priority : BALLAST_PRIORITY_LOWEST);
}
