/* The breaker's settings, as rows for its options and, after a prefix, for a policy. */
#ifndef BALLAST_CORE_BREAKER_FIELDS_H
#define BALLAST_CORE_BREAKER_FIELDS_H

#include "core/base/fields.h"
#include "core/breaker/breaker.h"

/* clang-format off */
#define BREAKER_FIELDS(type, prefix)                                                               \
    FIELD(type, prefix##failures, COUNT, 1, BREAKER_MAX_COUNT, MAY_BE_OFF, .initial = 5),          \
    FIELD(type, prefix##silence, DURATION, 0, LONGEST_SETTING, 0, .initial = 2 * BALLAST_SECOND),  \
    FIELD(type, prefix##open, DURATION, BALLAST_MILLISECOND, LONGEST_SETTING, 0,                   \
          .initial = 100 * BALLAST_MILLISECOND),                                                   \
    FIELD(type, prefix##open_max, DURATION, BALLAST_MILLISECOND, LONGEST_SETTING, MAY_BE_AUTO,     \
          .initial = FIELD_AUTO, .checked_against = WORDS(#prefix "open")),                        \
    FIELD(type, prefix##probes, COUNT, 1, BALLAST_BREAKER_MAX_PROBES, 0, .initial = 1),            \
    FIELD(type, prefix##successes, COUNT, 1, BREAKER_MAX_COUNT, 0, .initial = 1)
/* clang-format on */

#endif
