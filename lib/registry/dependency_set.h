/* A registry's dependencies at one moment. A set in use never changes; a reload replaces it. */
#ifndef BALLAST_REGISTRY_DEPENDENCY_SET_H
#define BALLAST_REGISTRY_DEPENDENCY_SET_H

#include <ballast/config.h>
#include <stdatomic.h>

#include "core/base/map.h"
#include "registry/entry.h"

typedef struct ballast_dependency_set {
    atomic_size_t owners;
    ballast_config *config;
    ballast_map by_name;
    size_t count;
    /* The config's dependencies in its order, then removed ones that may still be in use. */
    registry_entry *entries[];
} ballast_dependency_set;

/* An empty one with room for `capacity`. Retains `config`. NULL when out of memory. */
ballast_dependency_set *ballast_dependency_set_new(ballast_config *config, size_t capacity);

/* Retains `entry`. False when out of memory. */
bool ballast_dependency_set_add(ballast_dependency_set *set, registry_entry *entry);

/* NULL if there is none, or no set. */
registry_entry *ballast_dependency_set_find(const ballast_dependency_set *set, const char *name);

/* A copy without the removed entries that nobody uses. NULL if there are none, or no memory. */
ballast_dependency_set *ballast_dependency_set_sweep(const ballast_dependency_set *set);

/* NULL is allowed. */
void ballast_dependency_set_release(ballast_dependency_set *set);

#endif
