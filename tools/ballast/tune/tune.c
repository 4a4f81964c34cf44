/* `ballast tune`: settings from a trace. */
#include "tune/tune.h"

#include <stdlib.h>
#include <string.h>

#include "common/progress.h"
#include "core/base/arith.h"
#include "core/base/fields.h"
#include "core/base/name.h"
#include "show/page.h"
#include "show/terminal.h"
#include "target.h"
#include "trace/read.h"
#include "tune/evidence.h"
#include "tune/notes.h"
#include "tune/search.h"

#define LEAST_USER_WAIT (3 * BALLAST_MILLISECOND)

enum {
    EVIDENCE_COLUMN = 28,
    ROW_NAME_WIDTH = 15
};

static const char help[] =
    "Usage: ballast tune TRACE [OPTIONS]\n"
    "\n"
    "Proposes settings for the traffic in TRACE, as YAML with the evidence for each value.\n"
    "TRACE is JSON Lines from `ballast fetch --record`, or an access log of nginx, Envoy or\n"
    "Caddy; - is standard input. Your present settings are the \"before\" in its figures.\n"
    "\n"
    "  --user-wait DURATION how long your own user will wait; a call gets a third of it\n"
    "  --report FILE        write an HTML page with charts, before and after\n"
    "  --clients N          processes that share the trace's calls, each with a guard (1)\n"
    "  --seed N             for the random numbers (1)\n" TRACE_HELP;

enum {
    FLAG_USER_WAIT = FLAG_AFTER_TRACE,
    FLAG_REPORT,
    FLAG_CLIENTS,
    FLAG_SEED,
};

static const struct option flags[] = {
    {"user-wait", required_argument, NULL, FLAG_USER_WAIT},
    {"report", required_argument, NULL, FLAG_REPORT},
    {"clients", required_argument, NULL, FLAG_CLIENTS},
    {"seed", required_argument, NULL, FLAG_SEED},
    TRACE_FLAGS,
    {0},
};

typedef struct tune_options {
    ballast_time user_wait; /* 0 if not given, as is `clients` */
    uint32_t clients, seed;
    bool seeded;
    const char *report;
    trace_options reading;
} tune_options;

/* All that there is to show. */
typedef struct tuning {
    const char *name;
    const trace *recording;
    proposal plan;
    sim_variant variants[TRIAL_COUNT][2];
    comparison results[TRIAL_COUNT];
} tuning;

static bool take_flag(void *opaque, int code, const char *value)
{
    tune_options *options = opaque;
    switch (code) {
    case FLAG_USER_WAIT:
        return cli_duration("--user-wait", value, &options->user_wait) &&
               ((options->user_wait >= LEAST_USER_WAIT && options->user_wait <= LONGEST_SETTING) ||
                cli_complain("--user-wait %s: give a time from 3ms to 30d, such as 3s", value));
    case FLAG_REPORT:
        options->report = value;
        return true;
    case FLAG_CLIENTS:
        return cli_count("--clients", value, 1, SIM_MOST_CLIENTS, &options->clients);
    case FLAG_SEED:
        options->seeded = true;
        return cli_count("--seed", value, 0, SIM_MOST_SEED, &options->seed);
    default:
        return trace_take_flag(&options->reading, code, value);
    }
}

/* The output. */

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

static void write_settings(FILE *out, const tuning *result)
{
    const proposal *plan = &result->plan;
    fprintf(out, "# From %s attempt%s over %s (%s calls a second); the best of %u candidates.\n",
            text_count(result->recording->count).text, result->recording->count == 1 ? "" : "s",
            text_time(plan->facts->span).text, text_number(plan->facts->rate).text,
            plan->candidates);
    for (size_t i = 0; i < plan->note_count; i++)
        fprintf(out, "# %s\n", plan->notes[i].text);
    fputs("dependencies:\n  ", out);
    write_name(out, result->name);
    fputs(":\n", out);
    for (size_t i = 0; i < plan->setting_count; i++)
        fprintf(out, "    %-*s # %s\n", EVIDENCE_COLUMN - 4,
                text_of("%s: %s", plan->settings[i].key, value_of(plan, i).text).text,
                plan->settings[i].evidence.text);
}

/* As comments, so that all of the output is a settings file. */
static void print_figures(const tuning *result)
{
    putchar('\n');
    print_headings(stdout, MAIN_TABLE, "# ", ROW_NAME_WIDTH);
    for (trial which = 0; which < TRIAL_COUNT; which++) {
        for (size_t i = 0; i < 2; i++) {
            const sim_variant *variant = &result->variants[which][i];
            const char *scenario = i == 0 ? result->results[which].scenario->name : "";
            print_row(stdout, MAIN_TABLE, "# ", ROW_NAME_WIDTH,
                      text_of("%-9s%s", scenario, variant->name).text, &variant->figures);
        }
    }
}

static json_t *before_and_after(const comparison *runs)
{
    return json_pack("{so so}", "before", figures_json(runs->scenario, &runs->variants[0]), "after",
                     figures_json(runs->scenario, &runs->variants[1]));
}

static void print_json(const tuning *result)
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
    cli_print_json(object);
}

static bool save_report(const char *path, const tuning *result)
{
    char *yaml = NULL;
    size_t size;
    FILE *memory = cli_must(open_memstream(&yaml, &size));
    write_settings(memory, result);
    fclose(memory);
    bool saved = save_page(path, text_of("Settings for %s", result->name).text, cli_must(yaml),
                           result->results, TRIAL_COUNT);
    free(yaml);
    return saved;
}

static int show(const tuning *result, const tune_options *options, const cli_arguments *arguments)
{
    if (arguments->json) {
        print_json(result);
    } else {
        write_settings(stdout, result);
        print_figures(result);
    }
    return !options->report || save_report(options->report, result) ? EXIT_OK : EXIT_FAILED;
}

/* The work. */

/* The search may have seen only an excerpt; these figures are for the whole trace. */
static bool measure(tuning *result, const sim_scenario *replay, const cli_target *target)
{
    const proposal *plan = &result->plan;
    bool measured = true;
    show_progress("Replaying the trace");
    for (trial which = 0; measured && which < TRIAL_COUNT; which++) {
        sim_variant *pair = result->variants[which];
        pair[0] = (sim_variant){.name = "before", .http = target->http};
        pair[1] = (sim_variant){.name = "after", .http = target->http};
        pair[0].policy = trials_fit(plan->trials, which, &plan->before);
        pair[1].policy = trials_fit(plan->trials, which, &plan->after);
        result->results[which] =
            (comparison){which == TRIAL_TRACE ? replay : &plan->trials->scenarios[which], pair, 2};
        measured = comparison_run(&result->results[which]);
    }
    show_progress("");
    return measured;
}

static const char *name_for(const trace *recording, const cli_target *target,
                            const cli_arguments *arguments)
{
    if (arguments->dep || arguments->config)
        return target->name;
    bool named = ballast_name_check(recording->dependency, NULL);
    return named ? recording->dependency : "service";
}

/* With no word from the user: a few seconds, or more for patient settings or slow answers. */
static ballast_time patience(ballast_time user_wait, const ballast_policy *policy,
                             const trace_facts *facts)
{
    if (user_wait != BALLAST_OFF)
        return user_wait;
    ballast_time allowed = policy->total_timeout == BALLAST_OFF ? 0 : policy->total_timeout / 10;
    ballast_time slow = 6 * histogram_quantile(&facts->answers, 0.99);
    return time_max(3 * BALLAST_SECOND, time_max(allowed, slow));
}

static int tune(const trace *recording, const tune_options *options, const cli_arguments *arguments,
                const cli_target *target)
{
    sim_scenario replay = sim_scenario_replay(recording);
    replay.clients = options->clients ? options->clients : replay.clients;
    replay.seed = options->seeded ? options->seed : replay.seed;
    ballast_time user_wait = options->user_wait ? options->user_wait : BALLAST_OFF;
    trials *suite = trials_new(&replay, patience(user_wait, &target->policy, &recording->facts));

    tuning *result = cli_must(calloc(1, sizeof *result));
    result->name = name_for(recording, target, arguments);
    result->recording = recording;
    result->plan = (proposal){.facts = &recording->facts,
                              .trials = suite,
                              .target = target,
                              .clients = replay.clients,
                              .user_wait = user_wait,
                              .before = target->policy};
    proposal_search(&result->plan);
    int status = EXIT_USAGE;
    if (measure(result, &replay, target)) {
        proposal_explain(&result->plan, result->results);
        proposal_add_notes(&result->plan, result->results);
        status = show(result, options, arguments);
    }
    for (trial which = 0; which < TRIAL_COUNT; which++)
        comparison_clear(&result->results[which]);
    free(result);
    trials_free(suite);
    return status;
}

static int run(void *opaque, const cli_arguments *arguments)
{
    const tune_options *options = opaque;
    if (arguments->operand_count != 1) {
        cli_complain("give one trace: ballast tune TRACE (for several, cat them into tune -)");
        return EXIT_USAGE;
    }
    const char *path = arguments->operands[0];
    cli_target target;
    bool ready = cli_target_open(&target, arguments) && trace_is_spared(path, options->report);
    trace *recording = ready ? trace_load(path, &options->reading) : NULL;
    int status = recording ? tune(recording, options, arguments, &target) : EXIT_USAGE;
    trace_free(recording);
    cli_target_close(&target);
    return status;
}

const cli_command tune_command = {
    .name = "tune",
    .summary = "propose settings from a trace or an access log",
    .help = help,
    .flags = flags,
    .options_size = sizeof(tune_options),
    .take_flag = take_flag,
    .run = run,
};
