/*
 * Waiters, by priority and then newest first. In an overload the oldest has the least time left,
 * and serving it would make every caller wait the longest. It has no lock of its own.
 */
#ifndef BALLAST_CORE_CONCURRENCY_QUEUE_H
#define BALLAST_CORE_CONCURRENCY_QUEUE_H

#include <ballast/concurrency.h>

enum {
    QUEUE_LEVELS = BALLAST_PRIORITY_HIGHEST - BALLAST_PRIORITY_LOWEST + 1
};

/* Once it is out of the queue, and its owner knows so, its storage is free for other uses. */
typedef struct queue_place {
    struct queue_place *newer, *older;
    void (*wake)(void *user); /* its owner's to set. It runs under the lock. */
    void *user;
    int8_t priority;
    enum {
        PLACE_WAITING,
        PLACE_GRANTED,
        PLACE_DROPPED
    } state;
} queue_place;

typedef struct waiter_queue {
    uint32_t length;
    struct queue_level {
        queue_place *newest, *oldest;
    } levels[QUEUE_LEVELS];
} waiter_queue;

void ballast_queue_init(waiter_queue *queue);
void ballast_queue_add(waiter_queue *queue, queue_place *place, int8_t priority);
void ballast_queue_remove(waiter_queue *queue, queue_place *place);

/* The next to be served, and the last. It must not be empty. */
queue_place *ballast_queue_first(waiter_queue *queue);
queue_place *ballast_queue_last(waiter_queue *queue);

/* The nearest priority that the queue has. */
int8_t ballast_queue_priority(int64_t priority);

#endif
