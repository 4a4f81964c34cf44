#include "show/page.h"

#include <errno.h>
#include <string.h>

#include "show/chart.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width,initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy' "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body{font:15px/1.5 system-ui,sans-serif;color:#1f2933;background:#f3f5f7;max-width:960px;"
    "margin:0 auto;padding:24px 16px}\n"
    "h1{font-size:24px;margin:0 0 12px;overflow-wrap:anywhere}\n"
    "summary{font-size:18px;font-weight:600;cursor:pointer;padding:8px 0}\n"
    "p{margin:0 0 12px}\n"
    ".card{background:#fff;border-radius:8px;margin:0 0 12px;overflow-x:auto}\n"
    ".card>svg{display:block;width:100%;min-width:680px;height:auto}\n"
    "pre{font-size:13px;margin:0;padding:16px}\n"
    "table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums}\n"
    "th,td{text-align:right;padding:8px 16px}\n"
    "th:first-child{text-align:left;min-width:7em;overflow-wrap:anywhere}\n"
    "thead th{color:#616e7c;font-size:13px}\n"
    "tbody tr{border-top:1px solid #e4e7eb}\n"
    "footer{color:#616e7c;font-size:13px;margin-top:16px}\n"
    "</style>\n";

static void write_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    write_escaped(out, text);
    fprintf(out, "</%s>", tag);
}

static void write_table(FILE *out, const comparison *runs, figure_table table)
{
    if (table.first == table.end)
        return;
    fputs("<div class='card'><table><thead><tr><th></th>", out);
    for (figure_column column = table.first; column < table.end; column++)
        write_element(out, "th", figure_headings[column].name);
    fputs("</tr></thead><tbody>\n", out);
    for (size_t i = 0; i < runs->count; i++) {
        fputs("<tr>", out);
        write_element(out, "th", text_tame(runs->variants[i].name).text);
        for (figure_column column = table.first; column < table.end; column++)
            write_element(out, "td", figure_cell(&runs->variants[i].figures, column).text);
        fputs("</tr>\n", out);
    }
    fputs("</tbody></table></div>\n", out);
}

static void write_section(FILE *out, const comparison *runs, bool open)
{
    fprintf(out, "<details%s><summary>%s</summary>\n<p>", open ? " open" : "",
            runs->scenario->name);
    write_description(out, runs->scenario, "<br>\n");
    fputs("</p>", out);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        write_table(out, runs, comparison_table(runs, i));
    fputs("<div class='card'>", out);
    for (chart_kind kind = 0; kind < CHART_COUNT; kind++)
        write_chart(out, runs, kind);
    fputs("</div></details>\n", out);
}

static void write_footer(FILE *out, const comparison *runs, size_t count)
{
    fputs("<footer>", out);
    for (figure_column column = 0; column < COLUMN_COUNT; column++)
        if (figure_headings[column].meaning && column_is_shown(runs, count, column))
            fprintf(out, "<b>%s</b>: %s<br>\n", figure_headings[column].name,
                    figure_headings[column].meaning);
    fprintf(out, "Calls are charted at the time that they began. Ballast %s, seed %u.</footer>\n",
            BALLAST_VERSION, runs->scenario->seed);
}

/* `out` may be NULL, from a file that did not open. */
static bool finish(FILE *out, const char *path)
{
    bool written = out && !ferror(out);
    return (out && fclose(out) == 0 && written) ||
           cli_complain("cannot write %s: %s", path, strerror(errno));
}

bool save_chart(const char *path, const comparison *runs)
{
    FILE *out = fopen(path, "w");
    if (out)
        write_chart(out, runs, CHART_CALLS);
    return finish(out, path);
}

bool save_page(const char *path, const char *title, const char *settings, const comparison *runs,
               size_t count)
{
    FILE *out = fopen(path, "w");
    if (!out)
        return finish(out, path);
    fputs(head, out);
    write_element(out, "title", text_tame(title).text);
    write_element(out, "h1", text_tame(title).text);
    if (settings) {
        fputs("\n<div class='card'>", out);
        write_element(out, "pre", settings);
        fputs("</div>\n", out);
    }
    for (size_t i = 0; i < count; i++)
        write_section(out, &runs[i], i == 0);
    write_footer(out, runs, count);
    fputs("</html>\n", out);
    return finish(out, path);
}
