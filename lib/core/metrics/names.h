/* How many values each result enum has in this version. */
#ifndef BALLAST_CORE_METRICS_NAMES_H
#define BALLAST_CORE_METRICS_NAMES_H

#include <ballast/result.h>

#define COUNTED(constant, name) COUNTED_##constant,
enum {
    BALLAST_VERDICTS(COUNTED) VERDICT_COUNT
};
enum {
    BALLAST_OUTCOMES(COUNTED) OUTCOME_COUNT
};
enum {
    BALLAST_REASONS(COUNTED) REASON_COUNT
};
enum {
    BALLAST_CAUSES(COUNTED) CAUSE_COUNT
};
#undef COUNTED

#endif
