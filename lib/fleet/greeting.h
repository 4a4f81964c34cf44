/* The first words on a new connection: logging in, and seeing that it is what the URL says. */
#ifndef BALLAST_FLEET_GREETING_H
#define BALLAST_FLEET_GREETING_H

#include "fleet/link.h"

/* Readies a server for requests. Sets `*clustered` if it is a Cluster's node. */
bool ballast_greet_server(ballast_store_link *link, bool *clustered);

bool ballast_greet_sentinel(ballast_store_link *link);

#endif
