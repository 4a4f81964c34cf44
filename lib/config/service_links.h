/*
 * Kubernetes and Docker give a container variables for each service that it can reach. Those of a
 * service named ballast or ballast-stock start as ours do.
 */
#ifndef BALLAST_CONFIG_SERVICE_LINKS_H
#define BALLAST_CONFIG_SERVICE_LINKS_H

#include <stdbool.h>

/* `environment` is the list that the variable came from. */
bool ballast_is_service_link(const char *name, const char *value, const char *const *environment);

#endif
