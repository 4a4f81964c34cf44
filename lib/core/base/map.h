/* Finding items by their first member, which is their key. */
#ifndef BALLAST_CORE_BASE_MAP_H
#define BALLAST_CORE_BASE_MAP_H

/* Zeroed, it is empty and its keys are `const char *` names. Its items must outlive it. */
typedef struct ballast_map {
    void *root;
    int (*compare)(const void *key, const void *other); /* for keys of another kind */
} ballast_map;

/* Returns `item`, or the one that already had its key, or NULL when out of memory. */
void *ballast_map_add(ballast_map *map, void *item);

/* These return NULL if there is none. */
void *ballast_map_find(const ballast_map *map, const void *key);
void *ballast_map_named(const ballast_map *map, const char *name);

void ballast_map_remove(ballast_map *map, const void *item);
void ballast_map_clear(ballast_map *map);

#endif
