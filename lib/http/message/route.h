/* The route of a request that names none: its method and its URL, less the identifiers. */
#ifndef BALLAST_HTTP_MESSAGE_ROUTE_H
#define BALLAST_HTTP_MESSAGE_ROUTE_H

#include <ballast/http.h>

enum {
    ROUTE_PATTERNS = 3
};

/* What follows the host, or all of `url` if it has none. */
const char *ballast_route_path(const char *url);

/* What to take the route from. The host counts only if the caller gave one. */
static inline const char *route_source(const char *given, const char *resolved)
{
    return given && ballast_route_path(given) != given ? resolved : ballast_route_path(resolved);
}

/*
 * The text that ballast_http_route_key() takes the id of, such as "GET /users/{id}/avatar". `which`
 * is 0 for the route, and 1 or 2 for a family. It is cut to fit `size`, which is not 0. It may hold
 * personal data.
 */
void ballast_route_pattern(const char *method, const char *url, size_t which, char *text,
                           size_t size);

#endif
