/* A getaddrinfo() that takes libc's place, so no lookup reaches a resolver. It gives 127.0.0.1. */
#ifndef BALLAST_TESTS_HTTP_RESOLVER_H
#define BALLAST_TESTS_HTTP_RESOLVER_H

#include <ballast/cancel.h>
#include <stdatomic.h>

extern atomic_int lookups, failures_left, hanging;
extern atomic_bool name_has_moved; /* to 127.0.0.2 */
extern ballast_cancel *hang_until; /* unless NULL, lookups wait for it */

#endif
