#ifndef BALLAST_HTTP_OPTIONS_H
#define BALLAST_HTTP_OPTIONS_H

#include "base/fields.h"

/* Describes ballast_http_options. */
extern const ballast_field ballast_http_fields[];

#endif
