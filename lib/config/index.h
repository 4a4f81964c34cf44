/* Finding things by name. An item is any struct whose first member is its `const char *` name. */
#ifndef BALLAST_CONFIG_INDEX_H
#define BALLAST_CONFIG_INDEX_H

/* Starts zeroed. It does not own its items, which must outlive it. */
typedef struct ballast_index {
    void *root;
} ballast_index;

/* Returns `item`, or the one that already had its name, or NULL when out of memory. */
void *ballast_index_add(ballast_index *index, void *item);

void *ballast_index_find(const ballast_index *index, const char *name);

void ballast_index_clear(ballast_index *index);

#endif
