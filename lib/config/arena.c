#include "config/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_SIZE = 16 * 1024
};

struct arena_block {
    struct arena_block *older;
    size_t left;
    alignas(max_align_t) char bytes[];
};

void *ballast_arena_take(ballast_arena *arena, size_t size)
{
    size += -size % alignof(max_align_t);
    struct arena_block *block = arena->newest;
    if (!block || block->left < size) {
        size_t capacity = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        block = calloc(1, sizeof *block + capacity);
        if (!block) {
            arena->exhausted = true;
            return NULL;
        }
        block->older = arena->newest;
        block->left = capacity;
        arena->newest = block;
    }
    block->left -= size;
    return block->bytes + block->left;
}

char *ballast_arena_copy(ballast_arena *arena, const char *text, size_t length)
{
    char *copy = ballast_arena_take(arena, length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void ballast_arena_free(ballast_arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
