/* The retrier's settings, as rows for its options and for a policy, which name them alike. */
#ifndef BALLAST_CORE_RETRY_FIELDS_H
#define BALLAST_CORE_RETRY_FIELDS_H

#include <ballast/retry.h>

#include "core/base/fields.h"

/* clang-format off */
#define RETRY_FIELDS(type)                                                                         \
    FIELD(type, max_retries, COUNT, 0, 1000000, 0, .initial = 4),                                  \
    FIELD(type, base_delay, DURATION, 0, LONGEST_SETTING, 0,                                       \
          .initial = 200 * BALLAST_MILLISECOND),                                                   \
    FIELD(type, max_delay, DURATION, 0, LONGEST_SETTING, MAY_BE_OFF,                               \
          .initial = 30 * BALLAST_SECOND),                                                         \
    FIELD(type, multiplier, NUMBER, 1, 100, 0, .initial = 2),                                      \
    CHOICE_FIELD(type, jitter,                                                                     \
                 WORDS("full", "equal", "decorrelated", "proportional", "fixed", "none"),          \
                 .initial = BALLAST_JITTER_FULL),                                                  \
    FIELD(type, jitter_factor, NUMBER, 0, 1, 0, .initial = 1,                                      \
          .needs = "jitter", .needs_choice = "full"),                                              \
    FIELD(type, jitter_range, DURATION, 0, LONGEST_SETTING, 0,                                     \
          .initial = 100 * BALLAST_MILLISECOND, .needs = "jitter", .needs_choice = "fixed"),       \
    FIELD(type, retry_budget, SHARE, 0, 100, MAY_BE_OFF, .initial = 1),                            \
    FIELD(type, retry_reserve, COUNT, 0, 1000000000, 0, .initial = 100)
/* clang-format on */

#endif
