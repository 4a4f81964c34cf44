/* `ballast simulate`: a policy beside its alternatives, in one scenario or in all. */
#include "simulate/simulate.h"

#include <ballast/balance.h>
#include <stdlib.h>
#include <string.h>

#include "config/secrets.h"
#include "core/base/arith.h"
#include "core/base/fields.h"
#include "fleet/options.h"
#include "show/page.h"
#include "show/scoreboard.h"
#include "show/terminal.h"
#include "target.h"
#include "trace/load.h"

enum {
    MOST_VERSUS = 9
};

static const char help[] =
    "Usage: ballast simulate --scenario NAME [OPTIONS]\n"
    "       ballast simulate --trace FILE... [OPTIONS]\n"
    "\n"
    "Runs real guards on virtual time, and shows your settings beside no guard and plain\n"
    "retries. The same seed gives the same output.\n"
    "\n"
    "  --scenario NAME      steady: nothing goes wrong; flaky: 20% of attempts fail;\n"
    "                       blip: all fail for 200ms; outage: all fail for 60s;\n"
    "                       hang: no answers for 60s; overload: 80% busy, then half speed\n"
    "                       for 10s; brownout: the same for 60s; surge: twice the calls that\n"
    "                       the server can take, for 60s; slowdown: a healthy server's latency\n"
    "                       jumps tenfold; mix: cheap and dear requests; herd: 100 clients\n"
    "                       fail at one instant; replica: one of three fails for 20s;\n"
    "                       restart: three restart in turn; tail: 2% of replies are late;\n"
    "                       route: one route of five fails for 30s; tenant: one tenant\n"
    "                       of 100 makes 500 times as many calls, for 20s;\n"
    "                       all: a scoreboard of every one\n"
    "  --trace FILE         replay this trace; with --scenario, take only its rate and latency\n"
    "  --vs KEY=VALUE       add a variant with this change, or several joined by commas\n"
    "  --report FILE        write an HTML page with charts\n"
    "  --chart FILE         write the chart of calls as SVG\n"
    "  --clients N          processes, each with its own guard (10; herd 100; a trace 1)\n"
    "  --rate R             calls a second from all of them together (1000; herd 0)\n"
    "  --high-priority SHARE\n"
    "                       calls that go first in the queue for a slot (0%)\n"
    "  --seed N             for the random numbers (1)\n"
    "  --duration DURATION  how long calls keep coming\n"
    "  --fault-at DURATION  when the fault begins\n"
    "  --fault-for DURATION how long it lasts\n"
    "  --failures SHARE     attempts that fail during the fault, like 20%\n"
    "  --capacity SHARE     the server's speed during the fault, like 50%\n"
    "  --surge N            times as many calls come during the fault (1; surge 2.5)\n"
    "  --herd N             calls from each client at once as the fault begins (0; herd 1)\n"
    "  --dear SHARE         requests that are 100 times the work of the rest (0%; mix 5%)\n"
    "  --late SHARE         replies that come 400ms late (0%; tail 2%)\n"
    "  --replicas N         copies of the server (1; replica, restart and tail 3)\n"
    "  --ill N              how many of them the fault strikes (all; replica 1)\n"
    "  --ill-route SHARE    it strikes only a route that has this share of the calls (route 50%)\n"
    "  --tenants N          that share the calls evenly (none; with --noise 100)\n"
    "  --noise N            times as many calls come from one of them during the fault\n"
    "                       (1; tenant 500)\n"
    "  --latency DURATION   the server's mean time for a request (10ms)\n"
    "  --workers N          requests that each replica works on at once\n"
    "  --busy SHARE         or size it to be this busy in normal times\n"
    "  --queue N            requests that may wait for a worker; the rest fail (off)\n" TRACE_HELP;

#define NUMBER(flag, name, of_kind, least, most, with_flags)                                    \
    {                                                                                           \
        .key = (flag), .offset = offsetof(sim_scenario, name), .kind = BALLAST_VALUE_##of_kind, \
        .flags = (with_flags), .min = (double)(least), .max = (double)(most)                    \
    }

/* The flags that change one of a scenario's numbers. */
static const ballast_field numbers[] = {
    NUMBER("--clients", clients, COUNT, 1, SIM_MOST_CLIENTS, 0),
    NUMBER("--seed", seed, COUNT, 0, SIM_MOST_SEED, 0),
    NUMBER("--rate", rate, NUMBER, 0, 1e7, 0),
    NUMBER("--duration", duration, DURATION, BALLAST_MILLISECOND, LONGEST_SETTING, 0),
    NUMBER("--fault-at", fault_at, DURATION, 0, LONGEST_SETTING, 0),
    NUMBER("--fault-for", fault_for, DURATION, BALLAST_MILLISECOND, LONGEST_SETTING, 0),
    NUMBER("--failures", failures, SHARE, 0, 1, 0),
    NUMBER("--capacity", capacity, SHARE, 0, 1, 0),
    NUMBER("--latency", latency, DURATION, BALLAST_MICROSECOND, BALLAST_HOUR, 0),
    NUMBER("--workers", workers, COUNT, 1, 1e9, 0),
    NUMBER("--busy", busy, SHARE, 0.001, 1, 0),
    NUMBER("--queue", queue, COUNT, 0, 1e9, MAY_BE_OFF),
    NUMBER("--surge", surge, NUMBER, 1, 1000, 0),
    NUMBER("--herd", herd, COUNT, 0, 1e6, 0),
    NUMBER("--dear", dear, SHARE, 0, 1, 0),
    NUMBER("--high-priority", high_priority, SHARE, 0, 1, 0),
    NUMBER("--late", late, SHARE, 0, 1, 0),
    NUMBER("--replicas", replicas, COUNT, 1, BALLAST_MAX_ENDPOINTS, 0),
    NUMBER("--ill", ill, COUNT, 1, BALLAST_MAX_ENDPOINTS, 0),
    NUMBER("--ill-route", ill_route, SHARE, 0.0001, 1, 0),
    NUMBER("--tenants", tenants, COUNT, 2, 1e8, 0),
    NUMBER("--noise", noise, NUMBER, 1, 1e6, 0),
};

enum {
    FLAG_SCENARIO = FLAG_AFTER_TRACE,
    FLAG_VS,
    FLAG_REPORT,
    FLAG_CHART,
    FLAG_NUMBER, /* and up, in the order of `numbers` */
};

static const struct option flags[] = {
    {"scenario", required_argument, NULL, FLAG_SCENARIO},
    {"trace", required_argument, NULL, FLAG_TRACE},
    {"vs", required_argument, NULL, FLAG_VS},
    {"report", required_argument, NULL, FLAG_REPORT},
    {"chart", required_argument, NULL, FLAG_CHART},
    {"clients", required_argument, NULL, FLAG_NUMBER},
    {"seed", required_argument, NULL, FLAG_NUMBER + 1},
    {"rate", required_argument, NULL, FLAG_NUMBER + 2},
    {"duration", required_argument, NULL, FLAG_NUMBER + 3},
    {"fault-at", required_argument, NULL, FLAG_NUMBER + 4},
    {"fault-for", required_argument, NULL, FLAG_NUMBER + 5},
    {"failures", required_argument, NULL, FLAG_NUMBER + 6},
    {"capacity", required_argument, NULL, FLAG_NUMBER + 7},
    {"latency", required_argument, NULL, FLAG_NUMBER + 8},
    {"workers", required_argument, NULL, FLAG_NUMBER + 9},
    {"busy", required_argument, NULL, FLAG_NUMBER + 10},
    {"queue", required_argument, NULL, FLAG_NUMBER + 11},
    {"surge", required_argument, NULL, FLAG_NUMBER + 12},
    {"herd", required_argument, NULL, FLAG_NUMBER + 13},
    {"dear", required_argument, NULL, FLAG_NUMBER + 14},
    {"high-priority", required_argument, NULL, FLAG_NUMBER + 15},
    {"late", required_argument, NULL, FLAG_NUMBER + 16},
    {"replicas", required_argument, NULL, FLAG_NUMBER + 17},
    {"ill", required_argument, NULL, FLAG_NUMBER + 18},
    {"ill-route", required_argument, NULL, FLAG_NUMBER + 19},
    {"tenants", required_argument, NULL, FLAG_NUMBER + 20},
    {"noise", required_argument, NULL, FLAG_NUMBER + 21},
    TRACE_FLAGS,
    {0},
};

typedef struct simulate_options {
    const char *scenario, *report, *chart;
    const char *numbers[COUNT_OF(numbers)]; /* as typed, until the scenario is known */
    const char *versus[MOST_VERSUS];
    size_t versus_count;
    trace_options reading;
} simulate_options;

static bool take_flag(void *opaque, int code, const char *value)
{
    simulate_options *options = opaque;
    switch (code) {
    case FLAG_SCENARIO:
        options->scenario = value;
        return true;
    case FLAG_REPORT:
        options->report = value;
        return true;
    case FLAG_CHART:
        options->chart = value;
        return true;
    case FLAG_VS:
        if (options->versus_count == MOST_VERSUS)
            return cli_complain("--vs: give at most %d of them", MOST_VERSUS);
        options->versus[options->versus_count++] = value;
        return true;
    default:
        if (code < FLAG_NUMBER)
            return trace_take_flag(&options->reading, code, value);
        options->numbers[code - FLAG_NUMBER] = value;
        return true;
    }
}

/* The scenario. */

static bool complain_of_scenario(const char *name)
{
    ballast_suggestion suggestion = {.typed = name ? name : ""};
    short_text names = {""};
    for (size_t i = 0; sim_scenario_name(i); i++) {
        ballast_suggestion_offer(&suggestion, sim_scenario_name(i));
        names = text_of("%s%s%s", names.text, i ? ", " : "", sim_scenario_name(i));
    }
    ballast_suggestion_offer(&suggestion, "all");
    names = text_of("%s, all", names.text);
    if (!name)
        return cli_complain("give --trace FILE, or --scenario and one of %s", names.text);
    if (suggestion.best)
        return cli_complain("unknown scenario \"%s\" (did you mean \"%s\"?)", name,
                            suggestion.best);
    return cli_complain("unknown scenario \"%s\" (use one of %s)", name, names.text);
}

static bool set_number(sim_scenario *scenario, ballast_field field, const char *text)
{
    bool shapes_traffic = field.offset != offsetof(sim_scenario, clients) &&
                          field.offset != offsetof(sim_scenario, seed) &&
                          field.offset != offsetof(sim_scenario, high_priority);
    if (scenario->replay && shapes_traffic)
        return cli_complain("%s: a replay takes that from the trace (add --scenario to change it)",
                            field.key);
    if (field.offset == offsetof(sim_scenario, latency))
        scenario->sample = NULL;
    if (field.offset == offsetof(sim_scenario, rate) && strchr(text, '/'))
        field.kind = BALLAST_VALUE_RATE;
    ballast_error error;
    return ballast_field_set(&field, scenario, text, &error) || cli_complain("%s", error.message);
}

static bool make_scenario(sim_scenario *scenario, const char *name, const simulate_options *options,
                          const trace *recording)
{
    if (recording && !name)
        *scenario = sim_scenario_replay(recording);
    else if (!name || !sim_scenario_init(scenario, name))
        return complain_of_scenario(name);
    else if (recording)
        sim_scenario_resemble(scenario, &recording->facts);

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (options->numbers[i] && !set_number(scenario, numbers[i], options->numbers[i]))
            return false;
    return scenario->replay || sim_scenario_settle(scenario);
}

/* The variants. */

/* A comma ends a change only if another key follows, since a fallback_body may hold commas. */
static char *split_off_rest(char *changes)
{
    for (char *comma = strchr(changes, ','); comma; comma = strchr(comma + 1, ',')) {
        char *key = comma + 1 + strspn(comma + 1, " ");
        size_t length = strspn(key, "abcdefghijklmnopqrstuvwxyz_");
        if (length > 0 && key[length] == '=') {
            *comma = '\0';
            return key;
        }
    }
    return NULL;
}

/* Cuts up `changes`, and borrows from it. */
static bool apply_changes(sim_variant *variant, char *changes)
{
    ballast_error error;
    while (changes) {
        char *key = changes;
        changes = split_off_rest(changes);
        char *value = key + strcspn(key, "=:"); /* a later = may be part of a password */
        if (*value != '=')
            return cli_complain("--vs %s: write it as KEY=VALUE", variant->name);
        *value++ = '\0';
        ballast_value unused;
        if (ballast_fleet_options_get(&(ballast_fleet_options){0}, key, &unused))
            return cli_complain("--vs: %s is not simulated", key);
        if (ballast_http_options_get(&variant->http, key, &unused)
                ? !ballast_http_options_set(&variant->http, key, value, &error)
                : !ballast_policy_set(&variant->policy, key, value, &error)) {
            ballast_drop_quoted_url(error.message);
            return cli_complain("--vs: %s", error.message);
        }
    }
    return ballast_policy_check(&variant->policy, &error) ||
           cli_complain("--vs %s: %s", variant->name, error.message);
}

/* The work. */

/* A scenario, and the variants that meet it. */
typedef struct contest {
    sim_scenario scenario;
    sim_variant variants[BUILT_IN_VARIANTS + MOST_VERSUS];
} contest;

static bool wants_all(const simulate_options *options)
{
    return options->scenario && strcmp(options->scenario, "all") == 0;
}

static bool add_variants(comparison *runs, const simulate_options *options,
                         const cli_target *target, ballast_arena *arena)
{
    sim_variant *variants = runs->variants;
    variants[VARIANT_BALLAST] =
        (sim_variant){.name = "ballast", .policy = target->policy, .http = target->http};
    variants[VARIANT_NO_GUARD] = sim_no_guard(&target->policy);
    variants[VARIANT_PLAIN_RETRIES] = sim_plain_retries(&target->policy);
    runs->count = BUILT_IN_VARIANTS;
    for (size_t i = 0; i < options->versus_count; i++) {
        sim_variant *variant = &variants[runs->count++];
        *variant = variants[VARIANT_BALLAST];
        const char *typed = options->versus[i];
        variant->name = ballast_without_secrets(arena, typed); /* reports get passed around */
        if (!apply_changes(variant, cli_must(ballast_arena_copy(arena, typed, strlen(typed)))))
            return false;
    }
    return true;
}

static bool limits_tenants(const comparison *runs)
{
    bool any = false;
    for (size_t i = 0; i < runs->count; i++)
        any |= runs->variants[i].policy.tenant_rate_limit != BALLAST_RATE_OFF ||
               runs->variants[i].policy.tenant_max_concurrent != BALLAST_COUNT_OFF;
    return any;
}

static int show(const comparison *runs, size_t count, const simulate_options *options,
                const cli_arguments *arguments, const trace *recording)
{
    if (arguments->json) {
        json_t *object = wants_all(options) ? scoreboard_json(runs, count) : comparison_json(runs);
        if (recording)
            json_object_set_new(object, "trace", trace_json(recording));
        cli_print_json(object);
    } else if (wants_all(options)) {
        print_scoreboard(stdout, runs, count);
    } else {
        print_comparison(stdout, runs);
    }
    short_text title = text_of("Simulated calls%s%s", arguments->dep ? " to " : "",
                               arguments->dep ? arguments->dep : "");
    bool saved = !options->report || save_page(options->report, title.text, NULL, runs, count);
    saved &= !options->chart || save_chart(options->chart, runs);
    return saved ? EXIT_OK : EXIT_FAILED;
}

static int compare(const simulate_options *options, const cli_arguments *arguments,
                   const cli_target *target, const trace *recording)
{
    size_t count = 1;
    while (wants_all(options) && sim_scenario_name(count))
        count++;
    contest *contests = cli_must(calloc(count, sizeof *contests));
    comparison *runs = cli_must(calloc(count, sizeof *runs));
    ballast_arena arena = {0};
    bool valid = true;
    bool several_clients = false;
    for (size_t i = 0; valid && i < count; i++) {
        const char *name = wants_all(options) ? sim_scenario_name(i) : options->scenario;
        runs[i] = (comparison){&contests[i].scenario, contests[i].variants, 0};
        valid = make_scenario(&contests[i].scenario, name, options, recording) &&
                add_variants(&runs[i], options, target, &arena);
        several_clients |= contests[i].scenario.clients > 1;
    }
    if (valid && several_clients && ballast_fleet_options_shared(&target->fleet))
        cli_complain("rate_store is not simulated: each client gets the whole rate_limit (add "
                     "--clients 1 to see the fleet as one)");
    if (valid && count == 1 && runs->scenario->tenants && !limits_tenants(runs))
        cli_complain("these settings have no limit for a tenant (try --vs tenant_rate_limit=5/s)");
    for (size_t i = 0; valid && i < count; i++)
        valid = comparison_run(&runs[i]);
    int status = valid ? show(runs, count, options, arguments, recording) : EXIT_USAGE;
    for (size_t i = 0; i < count; i++)
        comparison_clear(&runs[i]);
    ballast_arena_free(&arena);
    free(runs);
    free(contests);
    return status;
}

static bool check_usage(const simulate_options *options, const cli_arguments *arguments)
{
    if (arguments->operand_count && !options->reading.path_count)
        return cli_complain("unexpected \"%s\" (put --scenario or --trace before it)",
                            arguments->operands[0]);
    if (options->reading.given && !options->reading.path_count)
        return cli_complain("--format, --log-format, --field and --match need --trace");
    if (wants_all(options) && (options->versus_count || options->chart))
        return cli_complain(
            "--vs and --chart need one scenario (with all, use --set and --report)");
    return trace_is_spared(&options->reading, arguments, options->report) &&
           trace_is_spared(&options->reading, arguments, options->chart);
}

static int run(void *opaque, const cli_arguments *arguments)
{
    const simulate_options *options = opaque;
    if (!check_usage(options, arguments))
        return EXIT_USAGE;
    cli_target target;
    trace *recording = NULL;
    bool ready = cli_target_open(&target, arguments);
    if (ready && options->reading.path_count) {
        recording = trace_load(&options->reading, arguments);
        ready = recording != NULL;
    }
    int status = ready ? compare(options, arguments, &target, recording) : EXIT_USAGE;
    trace_free(recording);
    cli_target_close(&target);
    return status;
}

const cli_command simulate_command = {
    .name = "simulate",
    .summary = "see what settings do in an outage, an overload or a trace",
    .help = help,
    .flags = flags,
    .options_size = sizeof(simulate_options),
    .take_flag = take_flag,
    .run = run,
};
