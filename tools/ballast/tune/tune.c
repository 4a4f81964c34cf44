/* `ballast tune`: settings from a trace. */
#include "tune/tune.h"

#include <stdlib.h>
#include <string.h>

#include "common/progress.h"
#include "core/base/arith.h"
#include "core/base/fields.h"
#include "core/base/name.h"
#include "target.h"
#include "trace/load.h"
#include "tune/evidence.h"
#include "tune/notes.h"
#include "tune/output.h"
#include "tune/search.h"

#define LEAST_USER_WAIT (3 * BALLAST_MILLISECOND)

static const char help[] =
    "Usage: ballast tune TRACE... [OPTIONS]\n"
    "\n"
    "Proposes settings for the traffic in TRACE, as YAML with the evidence for each value.\n"
    "TRACE is from `ballast fetch --record`, or is an access log of nginx, ingress-nginx, Envoy,\n"
    "Istio, HAProxy, Traefik, Caddy or AWS's ALB. It may be gzip; - is standard input. Each\n"
    "upstream gets a section, unless --dep picks one. Your present settings are the \"before\".\n"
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

/* One dependency. */

/* The search may have seen only an excerpt; these figures are for the whole trace. */
static bool measure(tuning *result)
{
    const sim_scenario *replay = &result->replay;
    const cli_target *target = &result->target;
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

/* A guard that only observes would make every candidate alike, and made-up faults would skew them.
 */
static ballast_policy in_earnest(ballast_policy policy)
{
    ballast_policy usual;
    ballast_policy_init(&usual, policy.preset);
    policy.observe = usual.observe;
    policy.inject_failure_rate = usual.inject_failure_rate;
    policy.inject_delay = usual.inject_delay;
    policy.inject_delay_rate = usual.inject_delay_rate;
    return policy;
}

/* `result` has its name, trace and target. False after complaining. */
static bool tune(tuning *result, const tune_options *options)
{
    const trace_facts *facts = &result->recording->facts;
    ballast_policy before = in_earnest(result->target.policy);
    sim_scenario *replay = &result->replay;
    *replay = sim_scenario_replay(result->recording);
    replay->clients = options->clients ? options->clients : replay->clients;
    replay->seed = options->seeded ? options->seed : replay->seed;
    ballast_time user_wait = options->user_wait ? options->user_wait : BALLAST_OFF;
    result->suite = trials_new(replay, patience(user_wait, &before, facts));
    result->plan = (proposal){.name = result->name,
                              .facts = facts,
                              .trials = result->suite,
                              .target = &result->target,
                              .clients = replay->clients,
                              .user_wait = user_wait,
                              .before = before};
    proposal_search(&result->plan);
    if (!measure(result))
        return false;
    proposal_explain(&result->plan, result->results);
    proposal_add_notes(&result->plan, result->results);
    return true;
}

static void tuning_free(tuning *result)
{
    for (trial which = 0; which < TRIAL_COUNT; which++)
        comparison_clear(&result->results[which]);
    if (result->suite)
        trials_free(result->suite);
    trace_free(result->recording);
    cli_target_close(&result->target);
    free(result);
}

/* The log. */

typedef struct job {
    const tune_options *options;
    const cli_arguments *arguments;
    ballast_config *settings; /* all of them, before the log says which are wanted */
    trace_log log;
    tunings found;
} job;

/* Mistakes in the settings should not wait until a long log has been read. */
static bool load_settings(job *work)
{
    const cli_arguments *arguments = work->arguments;
    ballast_config_options options;
    ballast_config_options_init(&options);
    options.overrides = arguments->sets;
    options.only = arguments->dep || arguments->config ? arguments->dep : "default";
    work->settings = ballast_config_load(arguments->config, &options, NULL);
    if (work->settings)
        return true;
    options.on_problem = cli_print_problem;
    ballast_config_free(ballast_config_load(arguments->config, &options, NULL));
    return false;
}

static tuning *add_tuning(job *work)
{
    return work->found.all[work->found.count++] = cli_must(calloc(1, sizeof(tuning)));
}

static bool tune_as_one(job *work)
{
    tuning *result = add_tuning(work);
    if (!cli_target_open(&result->target, work->arguments))
        return false;
    result->recording = trace_log_choose(&work->log, work->arguments->dep);
    if (!result->recording)
        return false;
    result->name = name_for(result->recording, &result->target, work->arguments);
    return tune(result, work->options);
}

/* It starts from the settings of the dependency that has its name, or else from the defaults. */
static bool tune_upstream(job *work, size_t index)
{
    const trace_upstream *upstream = &work->log.upstreams.all[index];
    tuning *result = add_tuning(work);
    result->name = upstream->name;
    result->upstream = upstream->label;
    result->recording = trace_log_take(&work->log, index);
    cli_arguments own = *work->arguments;
    own.dep = upstream->name;
    if (own.config && !ballast_config_find(work->settings, own.dep, NULL)) {
        cli_complain("warning: %s has no dependency \"%s\", so that starts from the defaults",
                     own.config, own.dep);
        own.config = NULL;
    }
    return cli_target_open(&result->target, &own) && tune(result, work->options);
}

static uint64_t answers_of(const trace_upstream *upstream)
{
    uint64_t answers = 0;
    for (size_t i = 0; i < upstream->count; i++)
        answers += trace_answered(&upstream->attempts[i]);
    return answers;
}

static bool tune_each(job *work)
{
    tunings *found = &work->found;
    for (size_t i = 0; i < work->log.upstreams.count; i++) {
        const trace_upstream *upstream = &work->log.upstreams.all[i];
        left_out entry = {upstream->name, upstream->count, answers_of(upstream)};
        if (!entry.name || entry.answers < ANSWERS_FOR_P99)
            found->left_out[found->left_out_count++] = entry;
        else if (!tune_upstream(work, i))
            return false;
    }
    if (found->count)
        return true;
    tunings_write_left_out(stderr, "ballast: ", found);
    return cli_complain(
        "no upstream has enough traffic (record for longer, or pick one with --dep NAME)");
}

static int propose(job *work)
{
    tunings *found = &work->found;
    found->all = cli_must(calloc(work->log.upstreams.count, sizeof(tuning *)));
    found->left_out = cli_must(calloc(work->log.upstreams.count, sizeof(left_out)));
    bool split = work->log.named > 1 && !work->arguments->dep;
    if (!(split ? tune_each(work) : tune_as_one(work)))
        return EXIT_USAGE;
    if (work->arguments->json)
        tunings_print_json(found);
    else
        tunings_print(found);
    const char *report = work->options->report;
    return !report || tunings_save_report(found, report) ? EXIT_OK : EXIT_FAILED;
}

static int run(void *opaque, const cli_arguments *arguments)
{
    const tune_options *options = opaque;
    if (arguments->operand_count == 0) {
        cli_complain("give one trace or more: ballast tune TRACE...");
        return EXIT_USAGE;
    }
    job work = {.options = options, .arguments = arguments};
    bool ready = load_settings(&work) &&
                 trace_is_spared(&options->reading, arguments, options->report) &&
                 trace_log_load(&work.log, &options->reading, arguments);
    int status = ready ? propose(&work) : EXIT_USAGE;
    while (work.found.count)
        tuning_free(work.found.all[--work.found.count]);
    free(work.found.all);
    free(work.found.left_out);
    trace_log_clear(&work.log);
    ballast_config_free(work.settings);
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
