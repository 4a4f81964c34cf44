/* Which URLs may be asked for. No error from here quotes one: it may hold a secret. */
#ifndef BALLAST_HTTP_MESSAGE_URL_H
#define BALLAST_HTTP_MESSAGE_URL_H

#include <ballast/error.h>

/* `subject` labels the error. `schemes` ends with NULL. */
bool ballast_url_check(const char *subject, const char *url, const char *const *schemes,
                       ballast_error *error);

extern const char *const ballast_http_schemes[];

/* False for NULL. */
bool ballast_url_is_secure(const char *url);

/* The whole URL for a request, to be freed. `base` has passed the check, or is NULL. */
char *ballast_url_resolve(const char *base, const char *url, bool anywhere, ballast_error *error);

typedef enum url_move {
    URL_SAME_ORIGIN, /* or up to https on the same host */
    URL_OTHER_ORIGIN,
    URL_DOWN_TO_HTTP,
    URL_NOT_HTTP,
    URL_NO_MEMORY,
} url_move;

/* Where a Location header leads. For the first two answers `*target` is set, to be freed. */
url_move ballast_url_follow(const char *from, const char *location, char **target);

/* Whether `target`, which a Location led to, is more than another spelling of `from`. */
bool ballast_url_differs(const char *from, const char *target);

/*
 * A hash of the host, port and path, which is the same for every user's and every query's view of
 * one resource. A `reference` is resolved against `url`, and must stay within its origin. It gives
 * 0 if it does not, and URL_ANY_RESOURCE when out of memory.
 */
uint64_t ballast_url_resource(const char *url, const char *reference);

#define URL_ANY_RESOURCE UINT64_MAX

#endif
