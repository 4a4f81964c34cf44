/* Many small objects that are all freed together. */
#ifndef BALLAST_CONFIG_ARENA_H
#define BALLAST_CONFIG_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
typedef struct ballast_arena {
    struct arena_block *newest;
    bool exhausted; /* some request has failed, so what was built here is not whole */
} ballast_arena;

/* Zeroed memory. These return NULL when there is none. */
void *ballast_arena_take(ballast_arena *arena, size_t size);
char *ballast_arena_copy(ballast_arena *arena, const char *text, size_t length);

void ballast_arena_free(ballast_arena *arena);

#endif
