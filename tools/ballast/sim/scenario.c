#include "sim/scenario.h"

#include <ballast/clock.h>
#include <string.h>

#include "cli.h"
#include "core/base/arith.h"

#define MS BALLAST_MILLISECOND
#define S BALLAST_SECOND

#define USUAL_LATENCY (10 * MS)
#define MOST_CALLS 1e9

/* A server with room to spare has at least these, so that a trickle of calls never queues. */
#define SPARE_WORKERS 32
#define SPARE_BUSY 0.1

static const struct outline {
    const char *name;
    ballast_time fault_at, fault_for, aftermath;
    double failures, capacity, busy;
    bool herd;
} outlines[] = {
    {"steady", 0, BALLAST_OFF, 60 * S, 0, 1, 0, false},
    {"flaky", 0, BALLAST_OFF, 60 * S, 0.2, 1, 0, false},
    {"blip", 10 * S, 200 * MS, 19800 * MS, 1, 1, 0, false},
    {"outage", 10 * S, 60 * S, 50 * S, 1, 1, 0, false},
    {"hang", 10 * S, 60 * S, 50 * S, 0, 0, 0, false},
    {"overload", 10 * S, 10 * S, 40 * S, 0, 0.5, 0.8, false},
    {"herd", 99 * MS, MS, 1100 * MS, 1, 1, 0, true},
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
            .workers = BALLAST_COUNT_AUTO,
            .busy = is->busy,
            .queue = BALLAST_COUNT_OFF,
            .fault_at = is->fault_at,
            .fault_for = is->fault_for,
            .aftermath = is->aftermath,
            .failures = is->failures,
            .capacity = is->capacity,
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
    double load = scenario->rate * (double)scenario->latency / S;
    if (scenario->workers == BALLAST_COUNT_AUTO) {
        double needed = scenario->busy > 0 ? fmax(load / scenario->busy, 1)
                                           : fmax(load / SPARE_BUSY, SPARE_WORKERS);
        scenario->workers = (uint32_t)fmin(ceil(needed - 1e-9), 1e9);
    }
    if (may_bend && scenario->busy > 0 && load > 0)
        scenario->latency = time_scale(S, scenario->busy * scenario->workers / scenario->rate);
    scenario->busy = scenario->rate * (double)scenario->latency / S / scenario->workers;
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
    if (scenario->rate * (double)scenario->duration / S > MOST_CALLS)
        return cli_complain("that is over a billion calls (lower --rate or --duration)");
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
        .queue = BALLAST_COUNT_OFF,
        .fault_for = duration,
        .capacity = 1,
        .replay = recording,
    };
}
