#include "show/chart.h"

#include <string.h>

#include "core/base/arith.h"

#define INK "#1f2933"
#define FAINT_INK "#616e7c"
#define RULE "#d9dee4"
#define FAULT "#e3e9f2"

enum {
    WIDTH = 960,
    LEFT = 56,
    RIGHT = 20,
    TOP = 44,
    GAP = 28,
    TITLE_HEIGHT = 26,
    PLOT_HEIGHT = 140,
    ROW_HEIGHT = TITLE_HEIGHT + PLOT_HEIGHT + 30,
    LETTER_WIDTH = 7, /* roughly */
    MOST_LAYERS = 3,
};

typedef enum axis_unit {
    NUMBER,
    SECONDS,
    SHARE
} axis_unit;

typedef struct chart {
    const char *title;
    axis_unit unit;
    bool stacked; /* or each in front of the one before */
    struct layer {
        const char *name, *colour;
        sim_series series;
    } layers[MOST_LAYERS + 1];
} chart;

static const chart charts[CHART_COUNT] = {
    [CHART_CALLS] = {"Calls a second, by how they ended",
                     NUMBER,
                     true,
                     {{"ok", "#3d9a8b", SERIES_OK},
                      {"degraded", "#e9b44c", SERIES_DEGRADED},
                      {"failed", "#c8443c", SERIES_FAILED}}},
    [CHART_LOAD] = {"Server load, in attempts a second",
                    NUMBER,
                    true,
                    {{"first attempts", "#5b8fc7", SERIES_FIRST_ATTEMPTS},
                     {"retries", "#e58a3c", SERIES_RETRIES}}},
    [CHART_LATENCY] = {"Latency of whole calls",
                       SECONDS,
                       false,
                       {{"p99", "#b9a5dc", SERIES_P99}, {"median", "#5f449b", SERIES_P50}}},
    [CHART_QUEUE] = {"Wait that attempts met in the server's queue",
                     SECONDS,
                     false,
                     {{"longest", "#7b8794", SERIES_QUEUE}}},
    [CHART_BREAKERS] = {"Breakers that are not closed",
                        SHARE,
                        true,
                        {{"open", "#c8443c", SERIES_OPEN},
                         {"half-open", "#e9b44c", SERIES_HALF_OPEN}}},
    [CHART_LIMIT] = {"Adaptive limit on attempts in flight, while it is engaged",
                     NUMBER,
                     false,
                     {{"all clients together", "#5b8fc7", SERIES_LIMIT}}},
};

/* One variant's plot. Its origin is its lower left corner. */
typedef struct panel {
    const chart *chart;
    const sim_scenario *scenario;
    const sim_variant *variant;
    double width;
    double step, top; /* of the scale that all panels share */
    bool leftmost;
} panel;

void write_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

static double height_at(const chart *is, const struct layer *layer, const sim_timeline *timeline,
                        size_t bin)
{
    double height = 0;
    for (const struct layer *under = is->stacked ? is->layers : layer; under <= layer; under++)
        height += timeline->of[under->series][bin];
    return height;
}

static double highest(const chart *is, const comparison *runs)
{
    double most = 0;
    for (size_t i = 0; i < runs->count; i++)
        for (const struct layer *layer = is->layers; layer->name; layer++)
            for (size_t bin = 0; bin < runs->variants[i].timeline->bins; bin++)
                most = fmax(most, height_at(is, layer, runs->variants[i].timeline, bin));
    return most;
}

static double x_of(const panel *plot, ballast_time time)
{
    return plot->width * share_of(time, plot->scenario->duration);
}

static double y_of(const panel *plot, double value)
{
    return -PLOT_HEIGHT * value / plot->top;
}

static short_text scale_label(axis_unit unit, double value)
{
    if (unit == SECONDS)
        return text_time(time_scale(BALLAST_SECOND, value));
    return unit == SHARE ? text_share(value) : text_number(value);
}

static void write_scale(FILE *out, const panel *plot)
{
    for (int line = 0; line * plot->step <= plot->top * 1.001; line++) {
        double y = y_of(plot, line * plot->step);
        fprintf(out, "<path d='M0 %.1fh%.1f' stroke='" RULE "'/>", y, plot->width);
        if (plot->leftmost)
            fprintf(out, "<text x='-8' y='%.1f' text-anchor='end'>%s</text>", y + 4,
                    scale_label(plot->chart->unit, line * plot->step).text);
    }
}

static void write_time_axis(FILE *out, const panel *plot)
{
    time_unit unit = time_unit_for(plot->scenario->duration);
    double length = share_of(plot->scenario->duration, unit.size);
    double step = round_step(length / 6);
    fprintf(out, "<path d='M0 0h%.1f' stroke='" FAINT_INK "'/>", plot->width);
    for (int tick = 0; tick * step <= length * 1.001; tick++) {
        double x = plot->width * tick * step / length;
        fprintf(out,
                "<path d='M%.1f 0v4' stroke='" FAINT_INK "'/>"
                "<text x='%.1f' y='17' text-anchor='%s'>%g%s</text>",
                x, x, tick ? "middle" : "start", tick * step, tick ? unit.name : "");
    }
}

static void write_layer(FILE *out, const panel *plot, const struct layer *layer)
{
    const sim_timeline *timeline = plot->variant->timeline;
    bool empty = true;
    for (size_t bin = 0; bin < timeline->bins; bin++)
        empty &= timeline->of[layer->series][bin] == 0;
    if (empty)
        return;
    fprintf(out, "<path fill='%s' d='M0 0", layer->colour);
    for (size_t bin = 0; bin < timeline->bins; bin++)
        fprintf(out, "V%.1fH%.1f", y_of(plot, height_at(plot->chart, layer, timeline, bin)),
                plot->width * share_of(bin + 1, timeline->bins));
    fputs("V0z'/>\n", out);
}

static void write_layers(FILE *out, const panel *plot)
{
    const struct layer *layers = plot->chart->layers;
    size_t count = 0;
    while (layers[count].name)
        count++;
    /* Each is filled down to the axis, so the tallest goes first. */
    for (size_t i = 0; i < count; i++)
        write_layer(out, plot, &layers[plot->chart->stacked ? count - 1 - i : i]);
}

static void write_fault(FILE *out, const panel *plot)
{
    if (sim_has_episode(plot->scenario))
        fprintf(out, "<rect x='%.1f' y='%d' width='%.1f' height='%d' fill='" FAULT "'/>",
                x_of(plot, plot->scenario->fault_at), -PLOT_HEIGHT - 5,
                fmax(x_of(plot, plot->scenario->fault_for), 2), PLOT_HEIGHT + 5);
}

/* A nested <svg> clips a long name to its panel. */
static void write_name(FILE *out, const panel *plot)
{
    const sim_figures *figures = &plot->variant->figures;
    fprintf(out,
            "<svg y='%d' width='%.1f' height='18'><text y='13' font-size='13'>"
            "<tspan font-weight='600' fill='" INK "'>",
            -PLOT_HEIGHT - TITLE_HEIGHT, plot->width);
    write_escaped(out, text_tame(plot->variant->name).text);
    fputs("</tspan>", out);
    if (plot->chart == &charts[CHART_CALLS]) {
        fputs("<tspan dx='8' font-size='12'>", out);
        write_escaped(out, figure_cell(figures, COLUMN_OK).text);
        fputs(" ok", out);
        if (figures->recovery == BALLAST_OFF)
            fputs(", never recovers", out);
        else if (figures->recovery > 0)
            fprintf(out, ", recovers in %s", text_time(figures->recovery).text);
        fputs("</tspan>", out);
    }
    fputs("</text></svg>\n", out);
}

static void write_key(FILE *out, int *right, const char *name, const char *colour)
{
    *right -= (int)strlen(name) * LETTER_WIDTH + 26;
    fprintf(out,
            "<rect x='%d' y='15' width='11' height='11' rx='2' fill='%s' stroke='" RULE "'/>"
            "<text x='%d' y='25'>%s</text>\n",
            *right, colour, *right + 16, name);
}

static void write_heading(FILE *out, const chart *is, const sim_scenario *scenario)
{
    fprintf(out, "<text x='16' y='26' font-size='15' font-weight='600' fill='" INK "'>%s</text>\n",
            is->title);
    int right = WIDTH - RIGHT + 10;
    if (sim_has_episode(scenario))
        write_key(out, &right, scenario->name, FAULT);
    for (size_t i = MOST_LAYERS; i-- > 0;)
        if (is->layers[i].name)
            write_key(out, &right, is->layers[i].name, is->layers[i].colour);
}

void write_chart(FILE *out, const comparison *runs, chart_kind kind)
{
    const chart *is = &charts[kind];
    double most = highest(is, runs);
    if ((kind == CHART_QUEUE || kind == CHART_LIMIT) && most < 0.001)
        return;
    most = is->unit == SHARE || most == 0 ? 1 : most;
    size_t across = runs->count == 2 || runs->count == 4 ? 2 : 3;
    panel plot = {.chart = is, .scenario = runs->scenario, .step = round_step(most / 4)};
    plot.top =
        fmax(is->unit == SHARE ? most : 1.04 * most, floor(most / plot.step + 0.5) * plot.step);
    plot.width = (double)(WIDTH - LEFT - RIGHT + GAP) / (double)across - GAP;

    size_t height = TOP + (runs->count + across - 1) / across * ROW_HEIGHT;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %zu' width='%d' height='%zu' "
            "role='img' font-family='system-ui,sans-serif' font-size='12' fill='" FAINT_INK "'>"
            "<title>%s</title><rect width='100%%' height='100%%' rx='8' fill='#fff'/>\n",
            WIDTH, height, WIDTH, height, is->title);
    write_heading(out, is, runs->scenario);
    for (size_t i = 0; i < runs->count; i++) {
        plot.variant = &runs->variants[i];
        plot.leftmost = i % across == 0;
        fprintf(out, "<g transform='translate(%.1f %zu)'>",
                LEFT + (double)(i % across) * (plot.width + GAP),
                TOP + i / across * ROW_HEIGHT + TITLE_HEIGHT + PLOT_HEIGHT);
        write_name(out, &plot);
        write_fault(out, &plot);
        write_scale(out, &plot);
        write_layers(out, &plot);
        write_time_axis(out, &plot);
        fputs("</g>\n", out);
    }
    fputs("</svg>\n", out);
}
