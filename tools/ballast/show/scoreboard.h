/* Every scenario at a glance. Each comparison holds the settings, no guard and plain retries. */
#ifndef BALLAST_COMMAND_SHOW_SCOREBOARD_H
#define BALLAST_COMMAND_SHOW_SCOREBOARD_H

#include "show/comparison.h"

enum {
    VARIANT_BALLAST,
    VARIANT_NO_GUARD,
    VARIANT_PLAIN_RETRIES,
    BUILT_IN_VARIANTS
};

void print_scoreboard(FILE *out, const comparison *runs, size_t count);
json_t *scoreboard_json(const comparison *runs, size_t count);

#endif
