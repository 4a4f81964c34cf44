/*
 * The certificates of one load. Trying them takes a TLS handshake, and `defaults` can give the same
 * ones to thousands of dependencies, so each set of files is read and tried once.
 */
#ifndef BALLAST_CONFIG_CERTIFICATES_H
#define BALLAST_CONFIG_CERTIFICATES_H

#include "config/arena.h"
#include "core/base/map.h"
#include "http/client/settings.h"

/* Starts zeroed. */
typedef struct ballast_trials {
    ballast_arena arena;
    ballast_map by_paths;
    struct trial *newest;
} ballast_trials;

/* As ballast_http_settings_new(), for the options of a config. */
http_settings *ballast_trials_settings(ballast_trials *trials, const ballast_http_options *options,
                                       ballast_error *error);

void ballast_trials_free(ballast_trials *trials);

#endif
