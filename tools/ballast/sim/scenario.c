#include "sim/scenario.h"

#include <ballast/clock.h>
#include <string.h>

#include "cli.h"
#include "core/base/arith.h"

#define MS BALLAST_MILLISECOND
#define S BALLAST_SECOND

#define USUAL_LATENCY (10 * MS)
#define USUAL_TENANTS 100
#define MOST_CALLS 1e9

/* A server with room to spare has at least these, so that a trickle of calls never queues. */
#define SPARE_WORKERS 32
#define SPARE_BUSY 0.1

static const struct outline {
    const char *name;
    ballast_time fault_at, fault_for, aftermath;
    double failures, capacity, surge, busy, dear, late, noise, ill_route;
    uint32_t herd, replicas, ill;
    bool rolling;
} outlines[] = {
    {"steady", 0, BALLAST_OFF, 60 * S, .capacity = 1},
    {"flaky", 0, BALLAST_OFF, 60 * S, .capacity = 1, .failures = 0.2},
    {"blip", 10 * S, 200 * MS, 19800 * MS, .capacity = 1, .failures = 1},
    {"outage", 10 * S, 60 * S, 50 * S, .capacity = 1, .failures = 1},
    {"hang", 10 * S, 60 * S, 50 * S, .capacity = 0},
    {"overload", 10 * S, 10 * S, 40 * S, .capacity = 0.5, .busy = 0.8},
    {"brownout", 10 * S, 60 * S, 50 * S, .capacity = 0.5, .busy = 0.8},
    {"surge", 10 * S, 60 * S, 50 * S, .capacity = 1, .busy = 0.8, .surge = 2.5},
    {"slowdown", 10 * S, 60 * S, 20 * S, .capacity = 0.1, .busy = 0.01},
    {"mix", 0, BALLAST_OFF, 60 * S, .capacity = 1, .dear = 0.05},
    {"herd", 99 * MS, MS, 1100 * MS, .capacity = 1, .failures = 1, .herd = 1},
    {"replica", 10 * S, 20 * S, 60 * S, .capacity = 1, .failures = 1, .replicas = 3, .ill = 1},
    {"restart", 10 * S, 30 * S, 20 * S, .capacity = 1, .failures = 1, .replicas = 3,
     .rolling = true},
    {"tail", 0, BALLAST_OFF, 60 * S, .capacity = 1, .replicas = 3, .late = 0.02},
    {"route", 10 * S, 30 * S, 20 * S, .capacity = 1, .failures = 1, .ill_route = 0.5},
    {"tenant", 10 * S, 20 * S, 30 * S, .capacity = 1, .busy = 0.5, .noise = 500},
};

const char *sim_scenario_name(size_t index)
{
    return index < COUNT_OF(outlines) ? outlines[index].name : NULL;
}

bool sim_scenario_init(sim_scenario *scenario, const char *name)
{
    for (const struct outline *is = outlines; is < outlines + COUNT_OF(outlines); is++) {
        if (strcmp(name, is->name) != 0)
            continue;
        *scenario = (sim_scenario){
            .name = is->name,
            .seed = 1,
            .clients = is->herd ? 100 : 10,
            .rate = is->herd ? 0 : 1000,
            .duration = BALLAST_AUTO,
            .herd = is->herd,
            .latency = BALLAST_AUTO,
            .dear = is->dear,
            .late = is->late,
            .replicas = is->replicas ? is->replicas : 1,
            .ill = is->ill ? is->ill : BALLAST_COUNT_AUTO,
            .rolling = is->rolling,
            .workers = BALLAST_COUNT_AUTO,
            .busy = is->busy,
            .queue = BALLAST_COUNT_OFF,
            .fault_at = is->fault_at,
            .fault_for = is->fault_for,
            .aftermath = is->aftermath,
            .failures = is->failures,
            .capacity = is->capacity,
            .surge = is->surge > 0 ? is->surge : 1,
            .noise = is->noise > 0 ? is->noise : 1,
            .ill_route = is->ill_route,
        };
        return true;
    }
    return false;
}

void sim_scenario_resemble(sim_scenario *scenario, const trace_facts *facts)
{
    if (!scenario->herd) {
        scenario->clients = 1;
        scenario->rate = facts->rate;
    }
    if (facts->answers.count == 0)
        return;
    scenario->sample = facts;
    scenario->latency = time_max(histogram_mean(&facts->answers), BALLAST_MICROSECOND);
}

/* Workers come whole, so a latency that was left open is bent to make them exactly that busy. */
static void size_server(sim_scenario *scenario)
{
    bool may_bend = scenario->latency == BALLAST_AUTO;
    if (may_bend)
        scenario->latency = USUAL_LATENCY;
    double rate = scenario->rate / scenario->replicas;
    double load = rate * (double)scenario->latency / S;
    if (scenario->workers == BALLAST_COUNT_AUTO) {
        double needed = scenario->busy > 0 ? fmax(load / scenario->busy, 1)
                                           : fmax(load / SPARE_BUSY, SPARE_WORKERS);
        scenario->workers = (uint32_t)fmin(ceil(needed - 1e-9), 1e9);
    }
    if (may_bend && scenario->busy > 0 && load > 0)
        scenario->latency = time_scale(S, scenario->busy * scenario->workers / rate);
    scenario->busy = rate * (double)scenario->latency / S / scenario->workers;
}

bool sim_scenario_settle(sim_scenario *scenario)
{
    if (scenario->duration == BALLAST_AUTO)
        scenario->duration = scenario->fault_at + scenario->aftermath +
                             (scenario->fault_for == BALLAST_OFF ? 0 : scenario->fault_for);
    if (scenario->fault_at >= scenario->duration)
        return cli_complain("the fault would begin at %s, but the run lasts %s (lower --fault-at, "
                            "or raise --duration)",
                            ballast_duration_format(scenario->fault_at).text,
                            ballast_duration_format(scenario->duration).text);
    scenario->fault_for = time_min(scenario->fault_for, scenario->duration - scenario->fault_at);
    if (scenario->noise > 1 && scenario->tenants == 0)
        scenario->tenants = USUAL_TENANTS;
    double surging = (sim_rate_in_fault(scenario) - 1) * (double)scenario->fault_for;
    double herd = (double)scenario->herd * scenario->clients;
    if (scenario->rate * ((double)scenario->duration + surging) / S + herd > MOST_CALLS)
        return cli_complain("that is over a billion calls (lower --rate or --duration)");
    if (scenario->ill == BALLAST_COUNT_AUTO)
        scenario->ill = scenario->replicas;
    if (scenario->ill > scenario->replicas)
        return cli_complain("--ill is %u, but --replicas is only %u", scenario->ill,
                            scenario->replicas);
    size_server(scenario);
    return true;
}

sim_scenario sim_scenario_replay(const trace *recording)
{
    ballast_time duration = time_max(recording->attempts[recording->count - 1].start + 1, MS);
    return (sim_scenario){
        .name = "trace",
        .seed = 1,
        .clients = 1,
        .rate = recording->facts.rate,
        .duration = duration,
        .replicas = 1,
        .ill = 1,
        .queue = BALLAST_COUNT_OFF,
        .fault_for = duration,
        .capacity = 1,
        .surge = 1,
        .noise = 1,
        .replay = recording,
    };
}

sim_scenario sim_scenario_for_replica(const sim_scenario *scenario, uint32_t replica)
{
    if (replica >= scenario->ill)
        return sim_scenario_without_fault(scenario);
    sim_scenario own = *scenario;
    if (scenario->rolling) {
        ballast_time turn = scenario->fault_for / scenario->ill;
        own.fault_at += replica * turn;
        own.fault_for = turn / 2;
    }
    return own;
}

sim_scenario sim_scenario_without_fault(const sim_scenario *scenario)
{
    sim_scenario well = *scenario;
    well.failures = 0;
    well.capacity = 1;
    well.rolling = false;
    return well;
}

double sim_rate_in_fault(const sim_scenario *scenario)
{
    return scenario->surge *
           (scenario->tenants ? 1 + (scenario->noise - 1) / scenario->tenants : 1);
}

ballast_time sim_finish_time(const sim_scenario *scenario, ballast_time start, ballast_time work,
                             double speed)
{
    ballast_time end = sim_fault_end(scenario);
    if (speed == 1 || start >= end || time_add(start, work) <= scenario->fault_at)
        return time_add(start, work);
    ballast_time from = time_max(start, scenario->fault_at);
    ballast_time left = work - (from - start);
    ballast_time possible = time_scale(end - from, speed);
    return left < possible ? from + time_scale(left, 1 / speed) : time_add(end, left - possible);
}

double sim_overloaded_capacity(const sim_scenario *scenario)
{
    /* What fails at one replica can go to a well one. With none, it is work that nobody does. */
    uint32_t well = scenario->replicas - scenario->ill;
    double asked =
        scenario->replicas * scenario->busy * scenario->surge * (well ? 1 : 1 - scenario->failures);
    double able = well + (scenario->failures < 1 ? scenario->ill * scenario->capacity : 0);
    if (asked <= able || scenario->rolling || sim_has_culprit(scenario))
        return 0;
    return scenario->workers * able * (double)scenario->fault_for / (double)scenario->latency;
}
