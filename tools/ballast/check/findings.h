/* What was found about one dependency, and the two ways to show it. */
#ifndef BALLAST_COMMAND_CHECK_FINDINGS_H
#define BALLAST_COMMAND_CHECK_FINDINGS_H

#include <ballast/config.h>
#include <jansson.h>

enum {
    MOST_WAITS_SHOWN = 20
};

typedef struct check_findings {
    const ballast_dependency *dependency;
    const char *name; /* without its secrets */
    ballast_review review;
} check_findings;

/* Only the keys that were set, unless `all`. */
void check_print(const check_findings *findings, bool all);

/* One dependency at a time, as the JSON of a large file would take gigabytes in memory. */
void check_json_begin(void);
void check_json_add(const check_findings *findings, bool first);
void check_json_end(const json_t *errors, const json_t *warnings);

/* Every key, with its default. */
void check_print_keys(const ballast_dependency *defaults);
void check_json_keys(const ballast_dependency *defaults);

#endif
