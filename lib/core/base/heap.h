/* Things to come, earliest first: a binary heap. Zero it to begin. */
#ifndef BALLAST_CORE_BASE_HEAP_H
#define BALLAST_CORE_BASE_HEAP_H

#include <ballast/base.h>

/* Lives inside whatever is due. Zero it to begin. */
typedef struct heap_node {
    size_t place; /* counted from 1; 0 while it is in no heap */
} heap_node;

/* The time is here, so that comparing two does not fetch their owners. */
typedef struct heap_entry {
    ballast_time due;
    heap_node *node; /* NULL where only the time matters */
} heap_entry;

typedef struct ballast_heap {
    heap_entry *entries;
    size_t count, capacity;
} ballast_heap;

/* False when out of memory. */
bool ballast_heap_add(ballast_heap *heap, heap_node *node, ballast_time due);

/* For a node that is in the heap. */
void ballast_heap_move(ballast_heap *heap, heap_node *node, ballast_time due);

/* Harmless for a node that is in no heap. */
void ballast_heap_remove(ballast_heap *heap, heap_node *node);

/* Removes the earliest entry. There must be one. */
heap_entry ballast_heap_take(ballast_heap *heap);

void ballast_heap_destroy(ballast_heap *heap);

/* If there is none, it is never due. */
static inline heap_entry heap_first(const ballast_heap *heap)
{
    return heap->count > 0 ? heap->entries[0] : (heap_entry){BALLAST_OFF, NULL};
}

#endif
