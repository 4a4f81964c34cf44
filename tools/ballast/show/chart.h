/* Charts as SVG that needs no script, style sheet or font of its own. */
#ifndef BALLAST_COMMAND_SHOW_CHART_H
#define BALLAST_COMMAND_SHOW_CHART_H

#include "show/comparison.h"

typedef enum chart_kind {
    CHART_CALLS,
    CHART_LOAD,
    CHART_LATENCY,
    CHART_QUEUE,
    CHART_BREAKERS,
    CHART_LIMIT,
    CHART_COUNT
} chart_kind;

/* An <svg> element with a panel for each variant. */
void write_chart(FILE *out, const comparison *runs, chart_kind kind);

/* Writes `text` so that it stays text in HTML and SVG. */
void write_escaped(FILE *out, const char *text);

#endif
