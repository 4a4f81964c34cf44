/* A registry's dependencies at one moment. A roster in use never changes; a reload replaces it. */
#ifndef BALLAST_REGISTRY_ROSTER_H
#define BALLAST_REGISTRY_ROSTER_H

#include <ballast/config.h>
#include <stdatomic.h>

#include "core/base/map.h"

typedef struct ballast_member {
    const char *name; /* its guard's */
    ballast_http *client;
} ballast_member;

typedef struct ballast_roster {
    atomic_size_t owners;
    ballast_config *config;
    ballast_map by_name;
    size_t count;
    /* The config's dependencies in its order, then removed ones that may still be in use. */
    ballast_member members[];
} ballast_roster;

/* An empty one with room for `capacity`. Retains `config`. NULL when out of memory. */
ballast_roster *ballast_roster_new(ballast_config *config, size_t capacity);

/* Retains `client`. False when out of memory. */
bool ballast_roster_add(ballast_roster *roster, ballast_http *client);

/* NULL if there is none, or no roster. */
ballast_http *ballast_roster_find(const ballast_roster *roster, const char *name);

/* A copy without the removed dependencies that nobody uses. NULL if there are none, or no memory.
 */
ballast_roster *ballast_roster_sweep(const ballast_roster *roster);

/* NULL is allowed. */
void ballast_roster_release(ballast_roster *roster);

#endif
