/*
 * A config in the making. The file, the environment and --set each assign values to keys, in that
 * order, and the latest assignment of a key wins.
 */
#ifndef BALLAST_CONFIG_LOADER_H
#define BALLAST_CONFIG_LOADER_H

#include "config/config.h"

#define VARIABLE_PREFIX "BALLAST_"

typedef struct ballast_loader {
    ballast_config *config;
    ballast_problems *problems;
    const char *path; /* absolute */
    const char *working_folder;
    ballast_section defaults;
} ballast_loader;

/* Makes room for the dependencies, and adds one. They return false and NULL when out of memory. */
bool ballast_loader_reserve(ballast_loader *loader, size_t count);
ballast_section *ballast_loader_add(ballast_loader *loader, const char *name, uint32_t line);

/* The key that `typed` names, or no key after adding a problem. */
ballast_key ballast_loader_key(ballast_loader *loader, const char *typed, ballast_place place);

/* Tidies and checks `draft`, and marks it if it is refused. Its strings must live in the config. */
void ballast_loader_check(ballast_loader *loader, ballast_assignment *draft);

void ballast_loader_assign(ballast_loader *loader, ballast_section *section,
                           const ballast_assignment *checked);

#endif
