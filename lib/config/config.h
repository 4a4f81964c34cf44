/* What a config holds: each dependency's settings, and where each value came from. */
#ifndef BALLAST_CONFIG_CONFIG_H
#define BALLAST_CONFIG_CONFIG_H

#include <stdatomic.h>

#include "config/document.h"
#include "config/keys.h"
#include "core/base/map.h"

/* A value that the file, the environment or --set gave a key. */
typedef struct ballast_assignment {
    ballast_key key;
    ballast_origin origin;
    ballast_place place;
    const ballast_entry *entry; /* if it is in the file */
    const char *text;           /* NULL leaves the key unset */
    const char *shown;          /* `text` without its secrets */
    bool refused;
    const struct ballast_assignment *earlier;
} ballast_assignment;

typedef struct ballast_section {
    ballast_dependency dependency; /* first, for the map and for ballast_assignment_of() */
    const ballast_entry *entry;
    const ballast_assignment *latest; /* the list ends in those of `defaults`, which all share */
} ballast_section;

struct ballast_config {
    atomic_size_t owners;
    ballast_arena arena;
    ballast_map by_name;
    ballast_section **sections;
    size_t count;
    bool names_files; /* some IS_PATH key was assigned */
};

/* The one that wins, or NULL. `dependency` must be a section's. */
const ballast_assignment *ballast_assignment_of(const ballast_dependency *dependency,
                                                ballast_key key);

/* Adds `error` at the place that gave `key`, which may be NULL, its value. */
void ballast_dependency_blame(const ballast_dependency *dependency, const char *key,
                              const ballast_error *error, ballast_problems *problems);

#endif
