#include "show/comparison.h"

#include <stdlib.h>

bool comparison_run(comparison *runs)
{
    for (sim_variant *variant = runs->variants; variant < runs->variants + runs->count; variant++) {
        variant->timeline = cli_must(malloc(sizeof *variant->timeline));
        if (!sim_run(runs->scenario, variant))
            return false;
    }
    return true;
}

void comparison_clear(comparison *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        free(runs->variants[i].timeline);
}

static short_text describe_traffic(const sim_scenario *scenario)
{
    short_text clients = text_of("%s client%s", text_count(scenario->clients).text,
                                 scenario->clients == 1 ? "" : "s");
    if (scenario->herd && scenario->rate == 0)
        return text_of("%s call%s from each of %s as the fault begins",
                       scenario->herd == 1 ? "one" : text_count(scenario->herd).text,
                       scenario->herd == 1 ? "" : "s", clients.text);
    short_text route = text_of(", %s to one route", text_share(scenario->ill_route).text);
    short_text tenants = text_of(", among %s tenants", text_count(scenario->tenants).text);
    return text_of("%s calls a second from %s for %s%s%s%s", text_number(scenario->rate).text,
                   clients.text, text_time(scenario->duration).text,
                   scenario->ill_route > 0 ? route.text : "", scenario->tenants ? tenants.text : "",
                   scenario->herd ? ", and all at the fault" : "");
}

static short_text describe_server(const sim_scenario *scenario)
{
    if (scenario->replay)
        return text_of("each attempt meets the latency or the failure that the trace holds");
    short_text queue = text_of(", a queue of %s", text_count(scenario->queue).text);
    short_text mix =
        text_of(" (%s are %d times as dear)", text_share(scenario->dear).text, SIM_DEAR_COST);
    short_text replicas = text_of("%u replicas, each with ", scenario->replicas);
    return text_of("%s%s worker%s, %s a request%s, %.0f%% busy%s",
                   scenario->replicas > 1 ? replicas.text : "", text_count(scenario->workers).text,
                   scenario->workers == 1 ? "" : "s", text_time(scenario->latency).text,
                   scenario->dear > 0 ? mix.text : "", 100 * scenario->busy,
                   scenario->queue == BALLAST_COUNT_OFF ? "" : queue.text);
}

static short_text joined(short_text list, short_text item)
{
    return text_of("%s%s%s", list.text, *list.text ? " and " : "", item.text);
}

static short_text describe_place(const sim_scenario *scenario)
{
    if (scenario->ill < scenario->replicas)
        return text_of(" at %u replica%s%s", scenario->ill, scenario->ill == 1 ? "" : "s",
                       scenario->rolling ? " in turn" : "");
    return text_of("%s", scenario->rolling ? " at each replica in turn" : "");
}

static short_text describe_fault(const sim_scenario *scenario)
{
    short_text what = {""};
    if (scenario->failures > 0)
        what = text_of("%s of attempts fail", text_share(scenario->failures).text);
    if (scenario->capacity == 0)
        what = joined(what, text_of("the server stalls"));
    else if (scenario->capacity < 1)
        what = joined(what,
                      text_of("the server runs at %s speed", text_share(scenario->capacity).text));
    if (*what.text)
        what = text_of("%s%s%s", what.text, scenario->ill_route > 0 ? " on that route" : "",
                       describe_place(scenario).text);
    if (scenario->surge > 1)
        what =
            joined(what, text_of("%s times as many calls come", text_number(scenario->surge).text));
    if (scenario->noise > 1)
        what = joined(what, text_of("one tenant makes %s times as many calls",
                                    text_number(scenario->noise).text));
    if (*what.text && sim_has_episode(scenario))
        what = text_of("%s for %s, from %s", what.text, text_time(scenario->fault_for).text,
                       text_time(scenario->fault_at).text);
    if (scenario->late > 0)
        what = joined(what, text_of("%s of replies come %s late", text_share(scenario->late).text,
                                    text_time(SIM_LATE_BY).text));
    return *what.text ? what : text_of("none%s", scenario->replay ? " added" : "");
}

void write_description(FILE *out, const sim_scenario *scenario, const char *line_end)
{
    fprintf(out, "Traffic: %s%s", describe_traffic(scenario).text, line_end);
    fprintf(out, "Server:  %s%s", describe_server(scenario).text, line_end);
    fprintf(out, "Fault:   %s%s", describe_fault(scenario).text, line_end);
}

const struct figure_heading figure_headings[COLUMN_COUNT] = {
    [COLUMN_OK] = {"ok", NULL},
    [COLUMN_DEGRADED] = {"degraded", NULL},
    [COLUMN_FAILED] = {"failed", NULL},
    [COLUMN_LOST] = {"lost",
                     "the calls that the dependency did not serve, as time at full traffic"},
    [COLUMN_LOAD] = {"load", "attempts for each call during the fault"},
    [COLUMN_PEAK] = {"peak", "the most retries in 10ms"},
    [COLUMN_P99] = {"p99", NULL},
    [COLUMN_RECOVERY] = {"recovery", "from the end of the fault until 99% of calls are served"},
    [COLUMN_GOODPUT] = {"goodput",
                        "ok calls during the fault, as a share of what the server could do"},
    [COLUMN_QUEUED] = {"queued", "calls that waited for a slot"},
    [COLUMN_TOO_BUSY] = {"too busy", "calls that ended for want of a slot"},
    [COLUMN_PRIORITY] = {"priority", "high-priority calls that were ok"},
    [COLUMN_LIMITED] = {"limited", "the same, of those that began under the adaptive limit"},
    [COLUMN_OTHERS] = {"others", "calls ok during the fault, of the other routes or tenants"},
    [COLUMN_CULPRIT] = {"culprit", "the same, of the ill route or the noisy tenant"},
    [COLUMN_CULPRIT_LOAD] = {"its load", NULL},
    [COLUMN_CULPRIT_RECOVERY] = {"its recovery", NULL},
};

static figure_table overload_table(const comparison *runs)
{
    if (runs->scenario->high_priority > 0)
        return (figure_table){COLUMN_GOODPUT, COLUMN_OTHERS};
    bool wanted = sim_overloaded_capacity(runs->scenario) > 0;
    for (size_t i = 0; i < runs->count; i++)
        wanted |= runs->variants[i].figures.queued || runs->variants[i].figures.too_busy;
    return (figure_table){COLUMN_GOODPUT, wanted ? COLUMN_PRIORITY : COLUMN_GOODPUT};
}

figure_table comparison_table(const comparison *runs, size_t which)
{
    figure_table culprit = {COLUMN_OTHERS,
                            sim_has_culprit(runs->scenario) ? COLUMN_COUNT : COLUMN_OTHERS};
    return (figure_table[TABLE_COUNT]){MAIN_TABLE, culprit, overload_table(runs)}[which];
}

bool column_is_shown(const comparison *runs, size_t count, figure_column column)
{
    for (size_t i = 0; i < count * TABLE_COUNT; i++) {
        figure_table table = comparison_table(&runs[i / TABLE_COUNT], i % TABLE_COUNT);
        if (column >= table.first && column < table.end)
            return true;
    }
    return false;
}

static short_text load_cell(double amplification, uint64_t calls)
{
    return calls ? text_of("%.*fx", amplification < 0.01 ? 3 : 2, amplification) : text_of("-");
}

static short_text recovery_cell(ballast_time recovery, uint64_t later_calls)
{
    if (later_calls == 0)
        return text_of("-");
    return recovery == BALLAST_OFF ? text_of("never") : text_time(recovery);
}

short_text tally_cell(sim_tally tally)
{
    return tally.calls ? text_share(share_ok(tally)) : text_of("-");
}

short_text figure_cell(const sim_figures *figures, figure_column column)
{
    if (figures->calls == 0)
        return text_of("-");
    switch (column) {
    case COLUMN_OK:
        return text_share(share_of(figures->ok, figures->calls));
    case COLUMN_DEGRADED:
        return text_share(share_of(figures->degraded, figures->calls));
    case COLUMN_FAILED:
        return text_share(share_of(figures->failed, figures->calls));
    case COLUMN_LOST:
        return figures->lost_traffic == BALLAST_OFF ? text_of("-")
                                                    : text_time(figures->lost_traffic);
    case COLUMN_LOAD:
        return load_cell(figures->amplification, figures->fault_calls);
    case COLUMN_PEAK:
        return text_count(figures->peak_retries);
    case COLUMN_P99:
        return text_time(figures->p99);
    case COLUMN_GOODPUT:
        return isnan(figures->goodput) ? text_of("-") : text_of("%.1f%%", 100 * figures->goodput);
    case COLUMN_QUEUED:
        return text_share(share_of(figures->queued, figures->calls));
    case COLUMN_TOO_BUSY:
        return text_share(share_of(figures->too_busy, figures->calls));
    case COLUMN_PRIORITY:
        return tally_cell(figures->high_priority);
    case COLUMN_LIMITED:
        return tally_cell(figures->high_priority_limited);
    case COLUMN_OTHERS:
        return tally_cell(figures->others);
    case COLUMN_CULPRIT:
        return tally_cell(figures->culprit);
    case COLUMN_CULPRIT_LOAD:
        return load_cell(figures->culprit_amplification, figures->culprit.calls);
    case COLUMN_CULPRIT_RECOVERY:
        return recovery_cell(figures->culprit_recovery, figures->later_calls);
    default:
        return recovery_cell(figures->recovery, figures->later_calls);
    }
}

static void put_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *ratio_json(double ratio)
{
    return isnan(ratio) ? json_null() : json_real(round(ratio * 1e4) / 1e4);
}

static json_t *tally_json(sim_tally tally)
{
    return json_pack("{sI sI}", "calls", (json_int_t)tally.calls, "ok", (json_int_t)tally.ok);
}

json_t *figures_json(const sim_scenario *scenario, const sim_variant *variant)
{
    const sim_figures *figures = &variant->figures;
    json_t *object = cli_must(
        json_pack("{ss ss}", "name", text_tame(variant->name).text, "scenario", scenario->name));
    put_count(object, "calls", figures->calls);
    put_count(object, "ok", figures->ok);
    put_count(object, "degraded", figures->degraded);
    put_count(object, "failed", figures->failed);
    put_count(object, "attempts", figures->attempts);
    json_object_set_new(object, "amplification", ratio_json(figures->amplification));
    json_object_set_new(object, "p50_ms", cli_json_ms(figures->p50));
    json_object_set_new(object, "p99_ms", cli_json_ms(figures->p99));
    json_object_set_new(object, "recovery_ms", cli_json_ms(figures->recovery));
    json_object_set_new(object, "lost_ms", cli_json_ms(figures->lost_traffic));
    put_count(object, "peak_retries", figures->peak_retries);
    put_count(object, "peak_calls", figures->peak_calls);
    put_count(object, "breaker_openings", figures->breaker_openings);
    json_object_set_new(object, "goodput", ratio_json(figures->goodput));
    put_count(object, "queued", figures->queued);
    put_count(object, "too_busy", figures->too_busy);
    json_object_set_new(object, "high_priority", tally_json(figures->high_priority));
    json_object_set_new(object, "high_priority_limited",
                        tally_json(figures->high_priority_limited));
    if (scenario->replicas > 1) {
        json_object_set_new(object, "imbalance", ratio_json(figures->imbalance));
        json_object_set_new(object, "p98_ms", cli_json_ms(figures->p98));
        json_object_set_new(object, "p995_ms", cli_json_ms(figures->p995));
    }
    if (sim_has_culprit(scenario)) {
        json_t *culprit = tally_json(figures->culprit);
        json_object_set_new(culprit, "amplification", ratio_json(figures->culprit_amplification));
        json_object_set_new(culprit, "recovery_ms", cli_json_ms(figures->culprit_recovery));
        json_object_set_new(object, "culprit", culprit);
        json_object_set_new(object, "others", tally_json(figures->others));
    }
    if (variant->policy.hedge_after != BALLAST_OFF)
        put_count(object, "hedges", figures->hedges);
    return object;
}

json_t *comparison_json(const comparison *runs)
{
    const sim_scenario *scenario = runs->scenario;
    json_t *object = figures_json(scenario, &runs->variants[0]);
    json_t *others = json_array();
    for (size_t i = 1; i < runs->count; i++)
        json_array_append_new(others, figures_json(scenario, &runs->variants[i]));
    json_object_update_new(object, json_pack("{sI sI sf so so}", "seed", (json_int_t)scenario->seed,
                                             "clients", (json_int_t)scenario->clients, "rate",
                                             scenario->rate, "duration_ms",
                                             cli_json_ms(scenario->duration), "variants", others));
    return object;
}
