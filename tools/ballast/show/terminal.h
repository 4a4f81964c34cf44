/* A comparison in 80 columns. */
#ifndef BALLAST_COMMAND_SHOW_TERMINAL_H
#define BALLAST_COMMAND_SHOW_TERMINAL_H

#include "show/comparison.h"

/* Each line of a table starts with `margin`. */
void print_headings(FILE *out, figure_table table, const char *margin, int name_width);
void print_row(FILE *out, figure_table table, const char *margin, int name_width, const char *name,
               const sim_figures *figures);
void print_comparison(FILE *out, const comparison *runs);

#endif
