/* The route of a request that names none: its method and its path, less the identifiers. */
#ifndef BALLAST_HTTP_MESSAGE_ROUTE_H
#define BALLAST_HTTP_MESSAGE_ROUTE_H

#include <ballast/http.h>

/*
 * The text that ballast_http_route_key() takes the id of, such as "GET /users/{id}/avatar", or the
 * family's. It is cut to fit `size`, which is not 0. It may hold personal data.
 */
void ballast_route_pattern(const char *method, const char *url, bool of_family, char *text,
                           size_t size);

#endif
