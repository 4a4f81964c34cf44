/* What docs/tuning.md promises of the default and internal presets. Each case prints its figures.
 */
#include <stdio.h>
#include <string.h>

#include "core/base/arith.h"
#include "show/comparison.h"
#include "support/fake_clock.h"
#include "support/suite.h"

static const struct preset {
    const char *name;
    double goodput;
} presets[] = {{"default", 0.8}, {"internal", 0.9}};

/* A scenario, and what is changed in it. Zero leaves a number alone. */
typedef struct fault {
    const char *name, *scenario;
    double failures, capacity, busy;
    ballast_time lasts;
    uint32_t queue, herd;
    bool at_top_rate; /* such runs are dear, so only one of each kind is made */
} fault;

/* The cases that miss their promise, each with the figure that it must not fall below. */
static const struct miss {
    const char *name;
    double floor;
} misses[] = {
    {"gain, default, 10/s, hang", -3.7},
    {"gain, default, 10/s, overload", -4.5},
    {"gain, default, 100/s, hang", -3},
    {"gain, default, 10000/s, hang", -15.8},
    {"gain, internal, 10/s, overload", -17},
    {"gain, internal, 10/s, shedding brownout", -7.1},
    {NULL, 0},
};

static int broken;

/* A listed miss that now keeps its promise fails too, so that the list stays true. */
static void hold(short_text name, double figure, double promise, short_text detail)
{
    const struct miss *miss = misses;
    while (miss->name && strcmp(miss->name, name.text) != 0)
        miss++;
    bool kept = figure >= promise;
    bool fine = miss->name ? !kept && figure >= miss->floor : kept;
    const char *if_listed = kept ? "KEPT, BUT LISTED" : "WORSE";
    const char *mark = fine ? (kept ? "" : "known miss") : (miss->name ? if_listed : "MISS");
    printf("# %-44s %7.2f (at least %g)  %s  %s\n", name.text, figure, promise, detail.text, mark);
    fflush(stdout);
    broken += !fine;
}

static sim_scenario scenario_of(const fault *is)
{
    sim_scenario scenario;
    ck_assert(sim_scenario_init(&scenario, is->scenario));
    scenario.failures = is->failures > 0 ? is->failures : scenario.failures;
    scenario.capacity = is->capacity > 0 ? is->capacity : scenario.capacity;
    scenario.busy = is->busy > 0 ? is->busy : scenario.busy;
    scenario.fault_for = is->lasts ? is->lasts : scenario.fault_for;
    scenario.queue = is->queue ? is->queue : scenario.queue;
    scenario.herd = is->herd;
    return scenario;
}

static sim_figures run(sim_scenario scenario, const struct preset *preset, bool guarded)
{
    ballast_policy policy = policy_from(text_of("preset=%s", preset->name).text);
    sim_variant variant = guarded ? sim_variant_of("ballast", &policy) : sim_no_guard(&policy);
    ck_assert(sim_scenario_settle(&scenario));
    ck_assert(sim_run(&scenario, &variant));
    return variant.figures;
}

static double percent(uint64_t part, uint64_t whole)
{
    return 100 * share_of(part, whole);
}

static const fault overloads[] = {
    {"brownout to 40%", "brownout", .capacity = 0.4},
    {"brownout to 50%", "brownout", .capacity = 0.5},
    {"brownout to 60%", "brownout", .capacity = 0.6},
    {"surge", .scenario = "surge"},
};

TEST_EACH(an_overloaded_server_keeps_serving, presets)
{
    const struct preset *preset = &presets[_i];
    broken = 0;
    for (const fault *is = overloads; is < overloads + COUNT_OF(overloads); is++) {
        sim_scenario scenario = scenario_of(is);
        scenario.high_priority = 0.1;
        scenario.aftermath = 10 * SEC;
        sim_figures got = run(scenario, preset, true);
        hold(text_of("goodput, %s, %s", preset->name, is->name), 100 * got.goodput,
             100 * preset->goodput,
             text_of("breakers opened %s times", text_count(got.breaker_openings).text));
        sim_tally limited = got.high_priority_limited;
        hold(text_of("priority, %s, %s", preset->name, is->name),
             percent(limited.ok, limited.calls), 99,
             text_of("of %s calls; %s in the whole run", text_count(limited.calls).text,
                     figure_cell(&got, COLUMN_PRIORITY).text));
    }
    ck_assert_int_eq(broken, 0);
}

static const fault healthy[] = {
    {"90% busy", "steady", .busy = 0.9},      {"cold burst", "steady", .herd = 300},
    {"latency jump", .scenario = "slowdown"}, {"mix", .scenario = "mix"},
    {"mix, 70% busy", "mix", .busy = 0.7},
};

TEST_EACH(a_healthy_server_has_no_call_refused_or_queued, presets)
{
    broken = 0;
    for (const fault *is = healthy; is < healthy + COUNT_OF(healthy); is++) {
        sim_figures got = run(scenario_of(is), &presets[_i], true);
        hold(text_of("unhindered, %s, %s", presets[_i].name, is->name),
             100 - percent(got.queued + got.too_busy, got.calls), 100,
             text_of("%s ok", figure_cell(&got, COLUMN_OK).text));
    }
    ck_assert_int_eq(broken, 0);
}

TEST_EACH(recovery_from_an_outage_is_quick_and_cheap, presets)
{
    sim_figures got = run(scenario_of(&(fault){.scenario = "outage"}), &presets[_i], true);
    broken = 0;
    hold(text_of("seconds to spare, %s, outage", presets[_i].name),
         0.3 - (double)got.recovery / SEC, 0,
         text_of("recovery takes %s", figure_cell(&got, COLUMN_RECOVERY).text));
    hold(text_of("load spared, %s, outage", presets[_i].name), 100 - 100 * got.amplification, 75,
         text_of("the load is %s", figure_cell(&got, COLUMN_LOAD).text));
    ck_assert_int_eq(broken, 0);
}

static const fault faults[] = {
    {"20% fail", "flaky", .failures = 0.2},
    {"50% fail", "flaky", .failures = 0.5},
    {"80% fail", "flaky", .failures = 0.8, .at_top_rate = true},
    {"90% fail", "flaky", .failures = 0.9},
    {"95% fail", "flaky", .failures = 0.95},
    {"blip of 0.2s", "blip", .lasts = 200 * MS},
    {"blip of 1s", "blip", .lasts = SEC},
    {"blip of 3s", "blip", .lasts = 3 * SEC, .at_top_rate = true},
    {"blip of 10s", "blip", .lasts = 10 * SEC},
    {"outage", "outage", .at_top_rate = true},
    {"hang", "hang", .at_top_rate = true},
    {"overload", .scenario = "overload"},
    {"brownout to 70%", "brownout", .capacity = 0.7},
    {"brownout to 50%", "brownout", .capacity = 0.5},
    {"brownout to 30%", "brownout", .capacity = 0.3, .at_top_rate = true},
    {"surge", .scenario = "surge"},
    {"shedding brownout", "brownout", .queue = 10, .at_top_rate = true},
    {"shedding surge", "surge", .queue = 10},
    {"replica", .scenario = "replica"},
    {"restart", .scenario = "restart"},
    {"tail", .scenario = "tail"},
};

/* Replicas, as one client meets them. */

static sim_scenario among_replicas(const fault *is)
{
    sim_scenario scenario = scenario_of(is);
    scenario.clients = 1;
    scenario.rate = 125;
    return scenario;
}

static sim_figures run_with(sim_scenario scenario, const char *setting)
{
    return run(scenario, &(struct preset){text_of("internal %s", setting).text, 0}, true);
}

static const struct illness {
    const char *name;
    double failures, capacity;
} illnesses[] = {{"fails", 1, 1}, {"hangs", 0, 0}, {"is slow", 0, 1.0 / 30}, {"fails 30%", 0.3, 1}};

static double milliseconds(ballast_time time)
{
    return (double)time / MS;
}

TEST_EACH(one_ill_replica_of_three_is_hardly_felt, illnesses)
{
    const struct illness *ill = &illnesses[_i];
    sim_scenario scenario = among_replicas(&(fault){.scenario = "replica", .lasts = 8 * SEC});
    scenario.failures = ill->failures;
    scenario.capacity = ill->capacity;
    broken = 0;
    hold(text_of("evenness once healed, one %s", ill->name),
         100 - 100 * run_with(scenario, "").imbalance, 80, text_of("in the last 10s of a minute"));

    scenario.fault_at = SEC;
    scenario.aftermath = 0;
    sim_figures reads = run_with(scenario, "");
    hold(text_of("reads ok, one %s", ill->name), percent(reads.ok, reads.calls), 100,
         text_of("of %s", text_count(reads.calls).text));
    hold(text_of("ms to spare, one %s", ill->name), 100 - milliseconds(reads.p98), 0,
         text_of("p98 is %s", text_time(reads.p98).text));
    sim_figures writes = run_with(scenario, "max_retries=0");
    hold(text_of("writes ok, one %s", ill->name), 100 - percent(writes.failed, writes.fault_calls),
         98, text_of("with no retry"));
    ck_assert_int_eq(broken, 0);
}

TEST(identical_replicas_share_the_load_and_a_restart_loses_no_read)
{
    sim_scenario steady = among_replicas(&(fault){.scenario = "steady"});
    steady.replicas = 3;
    sim_figures restart = run_with(among_replicas(&(fault){.scenario = "restart"}), "");
    broken = 0;
    hold(text_of("evenness, steady"), 100 - 100 * run_with(steady, "").imbalance, 80,
         text_of("in the last 10s"));
    hold(text_of("reads ok, restart"), percent(restart.ok, restart.calls), 100,
         text_of("the load is %s", figure_cell(&restart, COLUMN_LOAD).text));
    ck_assert_uint_gt(restart.attempts, restart.calls);
    ck_assert_int_eq(broken, 0);
}

TEST(hedges_cut_a_slow_tail_and_spare_an_overload)
{
    sim_scenario tail = among_replicas(&(fault){.scenario = "tail"});
    ck_assert_uint_gt(run_with(tail, "").p995, SIM_LATE_BY);
    sim_figures got = run_with(tail, "hedge_after=auto");
    broken = 0;
    hold(text_of("ms to spare, tail"), 100 - milliseconds(got.p995), 0,
         text_of("p99.5 is %s", text_time(got.p995).text));
    hold(text_of("requests to spare, tail"), 105 - 100 * got.amplification, 0,
         text_of("the load is %s", figure_cell(&got, COLUMN_LOAD).text));
    for (const fault *is = overloads; is < overloads + COUNT_OF(overloads); is++) {
        sim_scenario scenario = scenario_of(is);
        scenario.replicas = 3;
        scenario.aftermath = 0;
        got = run_with(scenario, "hedge_after=auto");
        hold(text_of("not hedges, %s", is->name), 100 - percent(got.hedges, got.attempts), 99,
             text_of("of the attempts"));
    }
    ck_assert_int_eq(broken, 0);
}

/* One part that is at fault, and the others. */

static const double route_shares[] = {0.01, 0.5, 0.99};

TEST_EACH(a_broken_route_is_cut_off_alone, presets)
{
    broken = 0;
    for (size_t i = 0; i < COUNT_OF(route_shares); i++) {
        sim_scenario scenario = scenario_of(&(fault){.scenario = "route"});
        scenario.ill_route = route_shares[i];
        scenario.fault_at = 2 * SEC;
        scenario.aftermath = 10 * SEC;
        sim_figures got = run(scenario, &presets[_i], true);
        short_text name = text_of("%s, route with %g%%", presets[_i].name, 100 * route_shares[i]);
        hold(text_of("others ok, %s", name.text), 100 * share_ok(got.others), 95,
             text_of("of %s calls", text_count(got.others.calls).text));
        hold(text_of("seconds to spare, %s", name.text), 2.5 - (double)got.culprit_recovery / SEC,
             0, text_of("recovery takes %s", figure_cell(&got, COLUMN_CULPRIT_RECOVERY).text));
        if (route_shares[i] > 0.1)
            hold(text_of("load spared, %s", name.text), 100 - 100 * got.culprit_amplification, 70,
                 text_of("the load is %s", figure_cell(&got, COLUMN_CULPRIT_LOAD).text));
    }
    ck_assert_int_eq(broken, 0);
}

/* The noisy tenant offers each client 500 calls a second, which is 100 times the limit. */
static const char *const tenant_limits[] = {
    "tenant_rate_limit=5/s",
    "tenant_rate_limit=5/s rate_limit=150/s",
    "tenant_max_concurrent=1 concurrency_max_wait=200ms max_concurrent=10",
};

TEST_EACH(a_noisy_tenant_costs_the_others_no_call, tenant_limits)
{
    sim_scenario scenario = scenario_of(&(fault){.scenario = "tenant", .lasts = 8 * SEC});
    scenario.fault_at = SEC;
    scenario.aftermath = 0;
    const char *limits = tenant_limits[_i];
    sim_figures got = run_with(scenario, limits);
    sim_figures without = run_with(
        scenario, text_of("%s tenant_rate_limit=off tenant_max_concurrent=off", limits).text);
    broken = 0;
    hold(text_of("others ok, %s", limits), 100 * share_ok(got.others), 100,
         text_of("%s with no tenant limit", figure_cell(&without, COLUMN_OTHERS).text));
    ck_assert_double_lt(share_ok(without.others), 0.6);
    ck_assert_double_ge((double)got.culprit.ok, 8 * 50);
    ck_assert_int_eq(broken, 0);
}

/* Few calls make a noisy figure, so several seeds are added up. */
static const struct traffic {
    const struct preset *preset;
    double rate;
    uint32_t seeds;
} traffics[] = {
    {&presets[0], 10, 20}, {&presets[0], 100, 3}, {&presets[0], 1000, 1}, {&presets[0], 10000, 1},
    {&presets[1], 10, 20}, {&presets[1], 100, 3}, {&presets[1], 1000, 1}, {&presets[1], 10000, 1},
};

static double percent_ok(sim_scenario scenario, const struct traffic *traffic, bool guarded)
{
    sim_tally sum = {0};
    for (scenario.seed = 1; scenario.seed <= traffic->seeds; scenario.seed++) {
        sim_figures got = run(scenario, traffic->preset, guarded);
        sum.calls += got.calls;
        sum.ok += got.ok;
    }
    return percent(sum.ok, sum.calls);
}

TEST_EACH(never_a_point_worse_than_no_guard, traffics)
{
    const struct traffic *traffic = &traffics[_i];
    broken = 0;
    for (const fault *is = faults; is < faults + COUNT_OF(faults); is++) {
        sim_scenario scenario = scenario_of(is);
        scenario.rate = traffic->rate;
        if (traffic->rate > 1000) {
            if (!is->at_top_rate)
                continue;
            scenario.fault_at /= 5;
            scenario.fault_for = time_min(scenario.fault_for, 15 * SEC);
            scenario.duration = scenario.failures > 0 && !scenario.fault_at ? 10 * SEC : 30 * SEC;
        }
        double guarded = percent_ok(scenario, traffic, true);
        double bare = percent_ok(scenario, traffic, false);
        hold(text_of("gain, %s, %g/s, %s", traffic->preset->name, traffic->rate, is->name),
             guarded - bare, -1, text_of("%.2f%% ok against %.2f%%", guarded, bare));
    }
    ck_assert_int_eq(broken, 0);
}
