/* A client's base URLs, and the addresses behind them, as the list of a balancer. */
#ifndef BALLAST_HTTP_CLIENT_ENDPOINTS_H
#define BALLAST_HTTP_CLIENT_ENDPOINTS_H

#include <ballast/guard.h>

#include "http/client/resolver.h"
#include "http/message/bases.h"

/* The `data` of each of the balancer's endpoints. */
typedef struct http_endpoint {
    http_address address; /* empty if libcurl is to look the host up */
    char url[];           /* the base */
} http_endpoint;

/* It starts zeroed, and its client's lock guards it. */
typedef struct http_endpoints {
    ballast_balancer *balancer; /* made when first needed, and then kept, as calls may have it */
    http_bases *listed;         /* what the balancer's list was made from */
    uint16_t *numbers;          /* for each of those, which of its origin's it is, from 1 */
    size_t count;               /* in that list */
    bool in_use;                /* new calls need the balancer */
    bool shown;                 /* in the guard's reports */
    bool has_addresses, spread; /* and if so, whether dns_balance was on */
    bool current;               /* false if the bases or their addresses have changed since */
} http_endpoints;

/* Brings the balancer's list up to date, unless it is so already. False when out of memory. */
bool ballast_endpoints_refresh(http_endpoints *endpoints, http_bases *bases,
                               http_resolver *resolver, const char *proxy, ballast_guard *guard);

void ballast_endpoints_destroy(http_endpoints *endpoints, ballast_guard *guard);

#endif
