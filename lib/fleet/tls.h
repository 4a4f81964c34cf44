/* TLS for a connection to a store. It is built only where hiredis has TLS. */
#ifndef BALLAST_FLEET_TLS_H
#define BALLAST_FLEET_TLS_H

#include "fleet/trouble.h"

struct redisContext;

/* Starts TLS, and verifies the store's certificate and name. */
bool ballast_tls_start(struct redisContext *link, const ballast_address *address,
                       ballast_trouble *trouble);

#endif
