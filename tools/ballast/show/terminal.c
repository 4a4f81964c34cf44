#include "show/terminal.h"

#include <string.h>

#include "core/base/arith.h"

enum {
    NAME_WIDTH = 14,
    CELLS = TIMELINE_FEWEST_BINS
};

static const int widths[COLUMN_COUNT] = {8, 9, 8, 8, 7, 6, 8, 9, 8, 9, 10, 10, 9, 8, 9, 10, 14};

void print_headings(FILE *out, figure_table table, const char *margin, int name_width)
{
    fprintf(out, "%s%*s", margin, name_width, "");
    for (figure_column column = table.first; column < table.end; column++)
        fprintf(out, "%*s", widths[column], figure_headings[column].name);
    fputc('\n', out);
}

void print_row(FILE *out, figure_table table, const char *margin, int name_width, const char *name,
               const sim_figures *figures)
{
    if (strlen(name) > (size_t)name_width) {
        fprintf(out, "%s%s\n", margin, text_tame(name).text);
        name = "";
    }
    fprintf(out, "%s%-*s", margin, name_width, text_tame(name).text);
    for (figure_column column = table.first; column < table.end; column++)
        fprintf(out, " %*s", widths[column] - 1, figure_cell(figures, column).text);
    fputc('\n', out);
}

/* The mean, over one cell of the strip, of the sum of the series `first` to `last`. */
static double cell_sum(const sim_timeline *timeline, size_t cell, sim_series first, sim_series last)
{
    size_t bins = timeline->bins / CELLS;
    double sum = 0;
    for (sim_series series = first; series <= last; series++)
        for (size_t bin = cell * bins; bin < (cell + 1) * bins; bin++)
            sum += timeline->of[series][bin];
    return sum / (double)bins;
}

static double load_in(const sim_timeline *timeline, size_t cell)
{
    return cell_sum(timeline, cell, SERIES_FIRST_ATTEMPTS, SERIES_RETRIES);
}

static const char *bar(double part, double whole)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    if (whole == 0)
        return " ";
    return part == 0 ? "·" : bars[lround(fmax(part / whole * 8, 1)) - 1];
}

static void print_axis(FILE *out, const sim_scenario *scenario)
{
    short_text end = text_time(scenario->duration);
    fprintf(out, "\n%8s0s%*s\n", "", CELLS - 2, end.text);
    if (!sim_has_episode(scenario))
        return;
    ballast_time cell_length = (scenario->duration - 1) / CELLS + 1;
    fputs("  fault ", out);
    for (ballast_time at = 0; at < sim_fault_end(scenario); at += cell_length)
        fputs(at + cell_length > scenario->fault_at ? "━" : " ", out);
    fputc('\n', out);
}

static void print_strips(FILE *out, const sim_variant *variant, double highest_load)
{
    const sim_timeline *timeline = variant->timeline;
    fprintf(out, "%s\n  ok    ", text_tame(variant->name).text);
    for (size_t cell = 0; cell < CELLS; cell++)
        fputs(bar(cell_sum(timeline, cell, SERIES_OK, SERIES_OK),
                  cell_sum(timeline, cell, SERIES_OK, SERIES_FAILED)),
              out);
    fputs("\n  load  ", out);
    double peak = 0;
    for (size_t cell = 0; cell < CELLS; cell++) {
        fputs(bar(load_in(timeline, cell), highest_load), out);
        peak = fmax(peak, load_in(timeline, cell));
    }
    fprintf(out, " ≤ %s/s\n", text_number(peak).text);
}

static void print_table(FILE *out, const comparison *runs, figure_table table)
{
    if (table.first == table.end)
        return;
    fputc('\n', out);
    print_headings(out, table, "", NAME_WIDTH);
    for (size_t i = 0; i < runs->count; i++)
        print_row(out, table, "", NAME_WIDTH, runs->variants[i].name, &runs->variants[i].figures);
}

void print_comparison(FILE *out, const comparison *runs)
{
    const sim_scenario *scenario = runs->scenario;
    write_description(out, scenario, "\n");
    for (size_t i = 0; i < TABLE_COUNT; i++)
        print_table(out, runs, comparison_table(runs, i));
    double highest_load = 0;
    for (size_t i = 0; i < runs->count; i++)
        for (size_t cell = 0; cell < CELLS; cell++)
            highest_load = fmax(highest_load, load_in(runs->variants[i].timeline, cell));

    print_axis(out, scenario);
    for (size_t i = 0; i < runs->count; i++)
        print_strips(out, &runs->variants[i], highest_load);

    fputc('\n', out);
    for (figure_column column = 0; column < COLUMN_COUNT; column++)
        if (figure_headings[column].meaning && column_is_shown(runs, 1, column))
            fprintf(out, "%s: %s\n", figure_headings[column].name, figure_headings[column].meaning);
}
