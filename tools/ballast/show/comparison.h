/* Variants that met the same scenario, and what every display of them says. */
#ifndef BALLAST_COMMAND_SHOW_COMPARISON_H
#define BALLAST_COMMAND_SHOW_COMPARISON_H

#include "common/text.h"
#include "sim/sim.h"

typedef struct comparison {
    const sim_scenario *scenario;
    sim_variant *variants;
    size_t count;
} comparison;

/* Runs each variant, with a timeline. False after complaining. It must be cleared either way. */
bool comparison_run(comparison *runs);
void comparison_clear(comparison *runs);

/* Three lines, with no markup or text of the user's in them. */
void write_description(FILE *out, const sim_scenario *scenario, const char *line_end);

/* The tables of figures, which the terminal and the page share. */
typedef enum figure_column {
    COLUMN_OK,
    COLUMN_DEGRADED,
    COLUMN_FAILED,
    COLUMN_LOST,
    COLUMN_LOAD,
    COLUMN_PEAK,
    COLUMN_P99,
    COLUMN_RECOVERY,
    COLUMN_GOODPUT,
    COLUMN_QUEUED,
    COLUMN_TOO_BUSY,
    COLUMN_PRIORITY,
    COLUMN_LIMITED,
    COLUMN_OTHERS,
    COLUMN_CULPRIT,
    COLUMN_CULPRIT_LOAD,
    COLUMN_CULPRIT_RECOVERY,
    COLUMN_COUNT
} figure_column;

typedef struct figure_table {
    figure_column first, end;
} figure_table;

#define MAIN_TABLE ((figure_table){COLUMN_OK, COLUMN_GOODPUT})

enum {
    TABLE_COUNT = 3
};

/* The main table, the culprit's and that of overload, with the columns that the runs call for. */
figure_table comparison_table(const comparison *runs, size_t which);

/* Whether a table of any of these comparisons has that column. */
bool column_is_shown(const comparison *runs, size_t count, figure_column column);

extern const struct figure_heading {
    const char *name, *meaning;
} figure_headings[COLUMN_COUNT];

short_text tally_cell(sim_tally tally);
short_text figure_cell(const sim_figures *figures, figure_column column);

/* One variant's figures, as --json prints them. */
json_t *figures_json(const sim_scenario *scenario, const sim_variant *variant);

/* The first variant's, with the others under "variants". */
json_t *comparison_json(const comparison *runs);

#endif
