/* One question to the system's resolver, asked on a thread that ends with it. */
#ifndef BALLAST_HTTP_CLIENT_LOOKUP_H
#define BALLAST_HTTP_CLIENT_LOOKUP_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    ADDRESSES_PER_NAME = 64
};

typedef struct http_address {
    char text[INET6_ADDRSTRLEN]; /* "10.0.0.7" or "fd00::7"; empty for none */
} http_address;

typedef struct http_lookup http_lookup;

/* NULL if there is no memory or thread for it. */
http_lookup *ballast_lookup_start(const char *host);

/* False while it runs. One that failed, or that was left behind by a fork, has no addresses. */
bool ballast_lookup_answer(const http_lookup *lookup, const http_address **addresses,
                           size_t *count);

/* It does not wait for the thread. NULL is allowed. */
void ballast_lookup_release(http_lookup *lookup);

/* Empty for an address that text alone cannot name, such as a link-local one. */
http_address ballast_address_from(const struct sockaddr *address);

/* Its place in the list, or `count`. */
size_t ballast_address_find(const http_address *addresses, size_t count, const char *text);

#endif
