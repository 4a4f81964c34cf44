#include "tune/output.h"

#include <stdlib.h>
#include <string.h>

#include "show/page.h"
#include "show/terminal.h"
#include "trace/load.h"

enum {
    EVIDENCE_COLUMN = 28,
    ROW_NAME_WIDTH = 15,
    MOST_LISTED = 20,
};

static ballast_value value_of(const proposal *plan, size_t setting)
{
    ballast_value value;
    ballast_policy_get(&plan->after, plan->settings[setting].key, &value);
    return value;
}

/* YAML reads a JSON string. Of what JSON leaves bare, it would take only these for line breaks. */
static void write_name(FILE *out, const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789.-";
    if (strspn(name, plain) == strlen(name) && *name != '-') {
        fputs(name, out);
        return;
    }
    bool breaks = strstr(name, "\u2028") || strstr(name, "\u2029");
    json_t *string = cli_must(json_string(text_tame(name).text));
    json_dumpf(string, out, JSON_ENCODE_ANY | (breaks ? JSON_ENSURE_ASCII : 0));
    json_decref(string);
}

static void write_notes(FILE *out, const char *prefix, const tuning *result)
{
    const proposal *plan = &result->plan;
    fprintf(out, "%sFrom %s attempt%s over %s (%s calls a second); the best of %u candidates.\n",
            prefix, text_count(result->recording->count).text,
            result->recording->count == 1 ? "" : "s", text_time(plan->facts->span).text,
            text_number(plan->facts->rate).text, plan->candidates);
    for (size_t i = 0; i < plan->note_count; i++)
        fprintf(out, "%s%s\n", prefix, plan->notes[i].text);
}

static void write_section(FILE *out, const tuning *result)
{
    const proposal *plan = &result->plan;
    fputs("  ", out);
    write_name(out, result->name);
    fputs(":\n", out);
    for (size_t i = 0; i < plan->setting_count; i++)
        fprintf(out, "    %-*s # %s\n", EVIDENCE_COLUMN - 4,
                text_of("%s: %s", plan->settings[i].key, value_of(plan, i).text).text,
                plan->settings[i].evidence.text);
}

/* YAML would end a comment at these two, as at any line break. */
static short_text for_comment(const char *text)
{
    short_text result = text_tame(text);
    for (char *at = result.text; *at; at++)
        if (strncmp(at, "\u2028", 3) == 0 || strncmp(at, "\u2029", 3) == 0)
            memset(at, '?', 3);
    return result;
}

void tunings_write_left_out(FILE *out, const char *prefix, const tunings *found)
{
    for (size_t i = 0; i < found->left_out_count && i < MOST_LISTED; i++) {
        const left_out *next = &found->left_out[i];
        if (next->name)
            fprintf(out, "%sLeft out: %s, with %s of the %d answers needed.\n", prefix,
                    for_comment(next->name).text, COUNT(next->answers), ANSWERS_FOR_P99);
        else
            fprintf(out, "%sLeft out: the attempts that name no upstream (%s).\n", prefix,
                    COUNT(next->attempts));
    }
    if (found->left_out_count > MOST_LISTED)
        fprintf(out, "%sLeft out: %s more, which --json lists.\n", prefix,
                COUNT(found->left_out_count - MOST_LISTED));
}

/* As comments, so that all of the output is a settings file. */
static void print_figures(FILE *out, const tuning *result)
{
    fputc('\n', out);
    print_headings(out, MAIN_TABLE, "# ", ROW_NAME_WIDTH);
    for (trial which = 0; which < TRIAL_COUNT; which++) {
        for (size_t i = 0; i < 2; i++) {
            const sim_variant *variant = &result->variants[which][i];
            const char *scenario = i == 0 ? result->results[which].scenario->name : "";
            print_row(out, MAIN_TABLE, "# ", ROW_NAME_WIDTH,
                      text_of("%-9s%s", scenario, variant->name).text, &variant->figures);
        }
    }
}

static bool is_split(const tunings *found)
{
    return found->all[0]->upstream != NULL;
}

static void write_settings(FILE *out, const tunings *found, bool with_figures)
{
    tunings_write_left_out(out, "# ", found);
    if (!is_split(found))
        write_notes(out, "# ", found->all[0]);
    fputs("dependencies:\n", out);
    for (size_t i = 0; i < found->count; i++) {
        const tuning *result = found->all[i];
        if (is_split(found)) {
            fprintf(out, "%s  # The log calls it %s.\n", i ? "\n" : "",
                    for_comment(result->upstream).text);
            write_notes(out, "  # ", result);
        }
        write_section(out, result);
        if (with_figures)
            print_figures(out, result);
    }
}

void tunings_print(const tunings *found)
{
    write_settings(stdout, found, true);
}

static json_t *before_and_after(const comparison *runs)
{
    return json_pack("{so so}", "before", figures_json(runs->scenario, &runs->variants[0]), "after",
                     figures_json(runs->scenario, &runs->variants[1]));
}

static json_t *tuning_json(const tuning *result)
{
    const proposal *plan = &result->plan;
    json_t *settings = json_object();
    json_t *evidence = json_object();
    json_t *notes = json_array();
    json_t *faults = json_object();
    for (size_t i = 0; i < plan->setting_count; i++) {
        ballast_value value = value_of(plan, i);
        json_object_set_new(settings, plan->settings[i].key, cli_json_value(&value));
        json_object_set_new(evidence, plan->settings[i].key,
                            json_string(plan->settings[i].evidence.text));
    }
    for (size_t i = 0; i < plan->note_count; i++)
        json_array_append_new(notes, json_string(plan->notes[i].text));
    for (const comparison *runs = &result->results[TRIAL_FLAKY];
         runs < result->results + TRIAL_COUNT; runs++)
        json_object_set_new(faults, runs->scenario->name, before_and_after(runs));

    json_t *object =
        json_pack("{so so so}", "settings", settings, "evidence", evidence, "notes", notes);
    json_object_update_new(object, before_and_after(&result->results[TRIAL_TRACE]));
    json_object_set_new(object, "scenarios", faults);
    json_object_set_new(object, "trace", trace_json(result->recording));
    return object;
}

void tunings_print_json(const tunings *found)
{
    if (!is_split(found)) {
        cli_print_json(tuning_json(found->all[0]));
        return;
    }
    json_t *dependencies = json_object();
    json_t *others = json_array();
    for (size_t i = 0; i < found->count; i++) {
        json_t *section = tuning_json(found->all[i]);
        json_object_set_new(section, "upstream",
                            json_string(text_tame(found->all[i]->upstream).text));
        json_object_set_new(dependencies, found->all[i]->name, section);
    }
    for (size_t i = 0; i < found->left_out_count; i++) {
        const left_out *next = &found->left_out[i];
        json_array_append_new(others, json_pack("{ss? sI sI}", "name", next->name, "attempts",
                                                (json_int_t)next->attempts, "answers",
                                                (json_int_t)next->answers));
    }
    cli_print_json(json_pack("{so so}", "dependencies", dependencies, "left_out", others));
}

/* For several dependencies it charts only the replay of each, under that dependency's name. */
static bool save_replays(const tunings *found, const char *path, const char *yaml)
{
    comparison *runs = cli_must(calloc(found->count, sizeof *runs));
    struct titled {
        sim_scenario scenario;
        short_text title;
    } *replays = cli_must(calloc(found->count, sizeof *replays));
    for (size_t i = 0; i < found->count; i++) {
        replays[i] = (struct titled){found->all[i]->replay, text_tame(found->all[i]->name)};
        for (char *at = replays[i].title.text; (at = strpbrk(at, "<>&\"'"));)
            *at = '?'; /* a scenario's name goes into the page as it is */
        replays[i].scenario.name = replays[i].title.text;
        runs[i] = found->all[i]->results[TRIAL_TRACE];
        runs[i].scenario = &replays[i].scenario;
    }
    bool saved = save_page(path, "Settings for each upstream", yaml, runs, found->count);
    free(replays);
    free(runs);
    return saved;
}

bool tunings_save_report(const tunings *found, const char *path)
{
    char *yaml = NULL;
    size_t size;
    FILE *memory = cli_must(open_memstream(&yaml, &size));
    write_settings(memory, found, false);
    fclose(memory);
    const tuning *first = found->all[0];
    bool saved = is_split(found) ? save_replays(found, path, cli_must(yaml))
                                 : save_page(path, text_of("Settings for %s", first->name).text,
                                             cli_must(yaml), first->results, TRIAL_COUNT);
    free(yaml);
    return saved;
}
