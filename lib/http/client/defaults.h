/* A client's headers and hooks, checked and made its own. They never change, so calls share them.
 */
#ifndef BALLAST_HTTP_CLIENT_DEFAULTS_H
#define BALLAST_HTTP_CLIENT_DEFAULTS_H

#include <ballast/http.h>
#include <stdatomic.h>

typedef struct http_defaults {
    atomic_size_t owners;
    uint64_t serial;             /* no others in this process have it */
    ballast_http_defaults given; /* what it points to follows; `headers` is never NULL */
} http_defaults;

http_defaults *ballast_defaults_new(const ballast_http_defaults *given, ballast_error *error);

http_defaults *ballast_defaults_retain(http_defaults *defaults);

/* The last owner runs the program's `release`, so hold no lock. NULL is allowed. */
void ballast_defaults_release(http_defaults *defaults);

#endif
