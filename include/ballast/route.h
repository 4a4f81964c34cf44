/*
 * The breakers of a dependency's routes. A call gets one by setting `route` or `route_key` in its
 * options, and an HTTP request always has one. Every function is safe from any thread.
 */
#ifndef BALLAST_ROUTE_H
#define BALLAST_ROUTE_H

#include <ballast/guard.h>

BALLAST_BEGIN_DECLS

/* The most bytes in a route's name. A longer one ends the call as `local`, with `invalid`. */
#define BALLAST_MAX_ROUTE_NAME 255

/* The most failing routes that one guard keeps track of. */
#define BALLAST_MAX_ROUTES 128

typedef struct ballast_route_status {
    uint32_t id;
    char name[BALLAST_MAX_ROUTE_NAME + 1]; /* "" unless calls have named it */
    ballast_breaker_status breaker;
    uint64_t reserved[4];
} ballast_route_status;

/* The id of the route of that name. It is never 0, and is the same in every process. */
BALLAST_API uint32_t ballast_route_id(const char *name);

/*
 * The routes that are open or half-open, less those that nobody has called for a minute. Fills in
 * at most `capacity` of them, and returns how many there are.
 */
BALLAST_API size_t ballast_guard_open_routes(ballast_guard *guard, ballast_route_status *statuses,
                                             size_t capacity);

BALLAST_END_DECLS

#endif
