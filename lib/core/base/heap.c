/* The simulator's figures for a seed depend on the order in which equal times come out. */
#include "core/base/heap.h"

#include <stdlib.h>

static void put(heap_entry *entries, size_t hole, heap_entry entry)
{
    entries[hole] = entry;
    if (entry.node)
        entry.node->place = hole + 1;
}

static void rise(heap_entry *entries, size_t hole, heap_entry entry)
{
    for (; hole > 0 && entry.due < entries[(hole - 1) / 2].due; hole = (hole - 1) / 2)
        put(entries, hole, entries[(hole - 1) / 2]);
    put(entries, hole, entry);
}

/* Most entries belong near the bottom, so a hole sinks all the way before one is compared. */
static size_t sink(ballast_heap *heap, size_t hole)
{
    heap_entry *entries = heap->entries;
    size_t count = heap->count;
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        child += child + 1 < count && entries[child + 1].due < entries[child].due;
        put(entries, hole, entries[child]);
    }
    return hole;
}

static heap_entry remove_at(ballast_heap *heap, size_t hole)
{
    heap_entry removed = heap->entries[hole];
    if (hole < --heap->count)
        rise(heap->entries, sink(heap, hole), heap->entries[heap->count]);
    if (removed.node)
        removed.node->place = 0;
    return removed;
}

bool ballast_heap_add(ballast_heap *heap, heap_node *node, ballast_time due)
{
    if (heap->count == heap->capacity) {
        size_t capacity = 2 * heap->capacity + 16;
        heap_entry *larger = realloc(heap->entries, capacity * sizeof *larger);
        if (!larger)
            return false;
        heap->entries = larger;
        heap->capacity = capacity;
    }
    rise(heap->entries, heap->count++, (heap_entry){due, node});
    return true;
}

void ballast_heap_move(ballast_heap *heap, heap_node *node, ballast_time due)
{
    size_t hole = node->place - 1;
    if (due > heap->entries[hole].due)
        hole = sink(heap, hole);
    rise(heap->entries, hole, (heap_entry){due, node});
}

void ballast_heap_remove(ballast_heap *heap, heap_node *node)
{
    if (node->place > 0)
        remove_at(heap, node->place - 1);
}

heap_entry ballast_heap_take(ballast_heap *heap)
{
    return remove_at(heap, 0);
}

void ballast_heap_destroy(ballast_heap *heap)
{
    free(heap->entries);
}
