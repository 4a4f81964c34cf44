/*
 * The certificates of one load. Trying them takes a TLS handshake, and `defaults` can give the same
 * ones to thousands of dependencies, so each set of files is read and tried once.
 */
#ifndef BALLAST_REGISTRY_CERTIFICATE_CACHE_H
#define BALLAST_REGISTRY_CERTIFICATE_CACHE_H

#include "config/arena.h"
#include "core/base/map.h"
#include "http/client/settings.h"

/* Starts zeroed. It borrows the paths in the options that it is given. */
typedef struct ballast_certificate_cache {
    ballast_arena arena;
    ballast_map by_paths;
    struct trial *newest;
} ballast_certificate_cache;

/* As ballast_http_settings_new_sharing(), for the options of a config. */
http_settings *ballast_certificate_cache_settings(ballast_certificate_cache *cache,
                                                  const ballast_http_options *options,
                                                  const char **culprit, ballast_error *error);

void ballast_certificate_cache_free(ballast_certificate_cache *cache);

#endif
