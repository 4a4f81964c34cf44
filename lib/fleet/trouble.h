/* What is wrong with a store, or with one bucket in it. */
#ifndef BALLAST_FLEET_TROUBLE_H
#define BALLAST_FLEET_TROUBLE_H

#include <ballast/fleet.h>

#include "core/base/fail.h"
#include "fleet/address.h"

typedef struct ballast_trouble {
    ballast_fleet_problem problem;
    ballast_error error;
} ballast_trouble;

/* False, like FAIL. */
#define TROUBLE(trouble, kind, place, format, ...)                               \
    ((trouble)->problem = BALLAST_FLEET_##kind,                                  \
     FAIL(&(trouble)->error,                                                     \
          BALLAST_FLEET_##kind == BALLAST_FLEET_PASSWORD ? BALLAST_ERROR_INVALID \
                                                         : BALLAST_ERROR_IO,     \
          "rate_store %s: " format, (place)->label, __VA_ARGS__))

#endif
