/* Noticing that the files have changed, applying them, and saying how that went. */
#ifndef BALLAST_REGISTRY_RELOAD_H
#define BALLAST_REGISTRY_RELOAD_H

#include "registry/registry.h"

/*
 * One look at the files, which loads them if they are not those in force. With `last_seen`, that
 * is done only if they are as the look before this one saw them.
 */
ballast_reload ballast_registry_look(ballast_registry *registry, uint64_t *last_seen,
                                     ballast_error *error);

#endif
