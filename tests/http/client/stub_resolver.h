/* A getaddrinfo() that takes libc's place, so no lookup reaches a resolver. It gives 127.0.0.1. */
#ifndef BALLAST_TESTS_HTTP_STUB_RESOLVER_H
#define BALLAST_TESTS_HTTP_STUB_RESOLVER_H

#include <ballast/cancel.h>
#include <stdatomic.h>

extern atomic_int lookups, own_lookups; /* libcurl's, and Ballast's */
extern atomic_int failures_left, hanging;
extern _Atomic(const char *) name_leads_to;      /* unless NULL: addresses, with spaces between */
extern atomic_bool name_has_moved;               /* to 127.0.0.2 */
extern ballast_cancel *hang_until;               /* unless NULL, lookups wait for it */
extern _Atomic(ballast_cancel *) own_hang_until; /* the same, for Ballast's alone */

#endif
