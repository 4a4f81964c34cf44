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

/* Whether a request's `url` is a whole URL, and not a path. */
bool ballast_url_is_whole(const char *url);

/* Both have passed the check. False too when out of memory. */
bool ballast_url_is_under(const char *base, const char *url);

/* A hash that is the same for all spellings of one base. False when out of memory. */
bool ballast_url_identity(const char *base, uint64_t *identity);

typedef struct url_origin {
    char text[192];
} url_origin;

/* The scheme, host and port of a URL that has passed the check, as UTF-8 that is safe to print. */
url_origin ballast_url_origin_to_show(const char *url);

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
 *
 * Replicas hold the same resources, so under one of `bases`, which ends with NULL, only the rest
 * of the path counts.
 */
uint64_t ballast_url_resource(const char *const *bases, const char *url, const char *reference);

#define URL_ANY_RESOURCE UINT64_MAX

#endif
