/*
 * A config in the making. Each source (sections.c, environment.c, --set) offers assignments, the
 * strongest for each key is kept, and load.c then applies those over the preset.
 */
#ifndef BALLAST_CONFIG_LOAD_H
#define BALLAST_CONFIG_LOAD_H

#include <stdatomic.h>

#include "config/document.h"
#include "config/keys.h"
#include "core/base/map.h"

enum {
    MOST_DEPENDENCIES = 100000
};

typedef struct ballast_assignment {
    ballast_origin origin;
    ballast_place place;
    const ballast_entry *entry; /* if it is in the file */
    const char *text;           /* NULL leaves the key unset */
    const char *shown;          /* `text` without its secrets */
    bool refused;
} ballast_assignment;

typedef struct ballast_section {
    ballast_dependency dependency; /* first, for the index and for ballast_dependency_get() */
    const ballast_config *config;
    const ballast_entry *entry;
    const ballast_assignment *assigned[MOST_KEYS];
} ballast_section;

struct ballast_config {
    atomic_size_t owners;
    ballast_arena arena;
    ballast_keys keys;
    ballast_map by_name;
    ballast_section **sections;
    size_t count;
};

typedef struct ballast_loader {
    ballast_config *config;
    ballast_problems *problems;
    const char *path; /* absolute */
    const char *working_folder;
    ballast_section defaults;
} ballast_loader;

/*
 * Parses `text`, the file at `path`, which is absolute. With a NULL `path` there is no file. Paths
 * from the environment and the overrides start at `working_folder`, which ends in / or is NULL.
 */
ballast_config *ballast_config_build(const char *path, const void *text, size_t size,
                                     const ballast_config_options *options,
                                     const char *working_folder, ballast_problems *problems);

/* Adds `error`, whose message starts with a key, at the place that gave that key its value. */
void ballast_dependency_blame(const ballast_dependency *dependency, const ballast_error *error,
                              ballast_problems *problems);

/* Makes room for the dependencies, and adds one. They return false and NULL when out of memory. */
bool ballast_loader_reserve(ballast_loader *loader, size_t count);
ballast_section *ballast_loader_add(ballast_loader *loader, const char *name, uint32_t line);

/* The key that `typed` names, or NO_KEY after adding a problem. */
size_t ballast_loader_key(ballast_loader *loader, const char *typed, ballast_place place);

/* A checked copy of `draft`, marked if it is refused. Its strings must live in the config. */
const ballast_assignment *ballast_loader_offer(ballast_loader *loader, size_t key,
                                               ballast_assignment draft);

void ballast_read_sections(ballast_loader *loader, const ballast_node *root);
void ballast_read_environment(ballast_loader *loader, const char *const *environment);
void ballast_warn_of_idle_keys(ballast_loader *loader, const ballast_section *section);

#define VARIABLE_PREFIX "BALLAST_"

/* Whether `variable`, as NAME=value, is meant for Ballast. */
bool ballast_is_our_variable(const char *variable);

#endif
