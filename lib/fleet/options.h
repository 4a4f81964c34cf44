#ifndef BALLAST_FLEET_OPTIONS_H
#define BALLAST_FLEET_OPTIONS_H

#include <ballast/fleet.h>

#include "core/base/fields.h"

enum {
    RATE_KEY_MAX = 255
};

/* Describes ballast_fleet_options. */
extern const ballast_field ballast_fleet_fields[];

/* Whether `options`, which may be NULL, names a store. */
bool ballast_fleet_options_shared(const ballast_fleet_options *options);

/* Whether the certificates that the store's URL names can be read here. The error is IO. */
bool ballast_fleet_options_try_files(const ballast_fleet_options *options, ballast_error *error);

#endif
