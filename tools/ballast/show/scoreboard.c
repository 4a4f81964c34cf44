#include "show/scoreboard.h"

#include "core/base/arith.h"

static const figure_column details[] = {COLUMN_GOODPUT, COLUMN_LOAD, COLUMN_RECOVERY};

static bool is_loss(const comparison *runs)
{
    return sim_is_loss(&runs->variants[VARIANT_BALLAST].figures,
                       &runs->variants[VARIANT_NO_GUARD].figures);
}

static void print_scores(FILE *out, const comparison *runs)
{
    fprintf(out, "%-9s", runs->scenario->name);
    for (size_t i = 0; i < BUILT_IN_VARIANTS; i++)
        fprintf(out, "%*s", i == VARIANT_PLAIN_RETRIES ? 15 : 10,
                tally_cell(runs->variants[i].figures.score).text);
    for (size_t i = 0; i < COUNT_OF(details); i++)
        fprintf(out, "%10s",
                figure_cell(&runs->variants[VARIANT_BALLAST].figures, details[i]).text);
    fputs(is_loss(runs) ? "  LOSS\n" : "\n", out);
}

void print_scoreboard(FILE *out, const comparison *runs, size_t count)
{
    fprintf(out, "%12s%-35s%s\n", "", "calls ok", "with ballast");
    fprintf(out, "%19s%10s%15s", "ballast", "no guard", "plain retries");
    for (size_t i = 0; i < COUNT_OF(details); i++)
        fprintf(out, "%10s", figure_headings[details[i]].name);
    fputc('\n', out);
    size_t losses = 0;
    for (size_t i = 0; i < count; i++) {
        print_scores(out, &runs[i]);
        losses += is_loss(&runs[i]);
    }
    fprintf(out,
            "\nLosses: %zu of %zu. A loss is over one point of calls ok below no guard.\n"
            "For tenant, calls ok are those of the other tenants during the fault.\n\n",
            losses, count);
    for (size_t i = 0; i < COUNT_OF(details); i++)
        fprintf(out, "%s: %s\n", figure_headings[details[i]].name,
                figure_headings[details[i]].meaning);
}

json_t *scoreboard_json(const comparison *runs, size_t count)
{
    json_t *scenarios = json_array();
    json_t *losses = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(scenarios, comparison_json(&runs[i]));
        if (is_loss(&runs[i]))
            json_array_append_new(losses, json_string(runs[i].scenario->name));
    }
    return cli_must(json_pack("{so so}", "losses", losses, "scenarios", scenarios));
}
