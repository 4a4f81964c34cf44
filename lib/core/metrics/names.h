/* How many values each result enum has in this version. */
#ifndef BALLAST_CORE_METRICS_NAMES_H
#define BALLAST_CORE_METRICS_NAMES_H

#include <ballast/result.h>

#define PLUS_ONE(constant, name) +1 /* NOLINT(bugprone-macro-parentheses): a term of a sum */
enum {
    VERDICT_COUNT = BALLAST_VERDICTS(PLUS_ONE),
    OUTCOME_COUNT = BALLAST_OUTCOMES(PLUS_ONE),
    REASON_COUNT = BALLAST_REASONS(PLUS_ONE),
    CAUSE_COUNT = BALLAST_CAUSES(PLUS_ONE),
};

#endif
