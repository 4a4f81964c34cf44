/* Moving live guards and clients to a new config: first all that can fail, then the rest. */
#ifndef BALLAST_REGISTRY_CHANGE_H
#define BALLAST_REGISTRY_CHANGE_H

#include "config/problems.h"
#include "registry/dependency_set.h"

/* How a new dependency's guard is made. */
typedef struct ballast_guard_maker {
    ballast_guard_options options;
    ballast_fleet *fleet;
} ballast_guard_maker;

/*
 * Brings the entries of `before`, which may be NULL, up to `config`, and returns the set that
 * follows it. After adding a problem it returns NULL, and nothing has changed.
 */
ballast_dependency_set *ballast_dependency_set_change(const ballast_dependency_set *before,
                                                      ballast_config *config,
                                                      const ballast_guard_maker *maker,
                                                      ballast_problems *problems);

#endif
