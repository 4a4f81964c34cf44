/* A policy's settings. Both libraries have a copy, as the settings file needs the rows too. */
#ifndef BALLAST_CORE_GUARD_FIELDS_H
#define BALLAST_CORE_GUARD_FIELDS_H

#include "core/base/fields.h"

extern const ballast_field ballast_policy_fields[];

#endif
