/* What the clients ask of the server, and what goes wrong with it. */
#ifndef BALLAST_COMMAND_SIM_SCENARIO_H
#define BALLAST_COMMAND_SIM_SCENARIO_H

#include "trace/trace.h"

#define SIM_MOST_SEED (UINT32_MAX - 2) /* the counts above it mean "auto" and "off" */

#define SIM_LATE_BY (400 * BALLAST_MILLISECOND)

enum {
    SIM_MOST_CLIENTS = 10000,
    SIM_HEALTHY_ROUTES = 4, /* beside the ill one */
    SIM_DEAR_COST = 100,    /* a dear request is as much work as this many cheap ones */
};

typedef struct sim_scenario {
    const char *name;
    uint32_t seed;
    uint32_t clients;
    double rate;           /* calls a second, from all clients together */
    ballast_time duration; /* calls begin until then; BALLAST_AUTO is `aftermath` past the fault */
    uint32_t herd;         /* every client also makes this many calls as the fault begins */
    double high_priority;  /* the share of calls that have it */
    uint32_t tenants;      /* that share the calls evenly; with 0, calls name none */

    ballast_time latency; /* mean time in a worker's hands */
    double dear;          /* the share of requests that are dear; the mean includes them */
    double late;          /* the share of replies that come SIM_LATE_BY late, at no cost in work */
    uint32_t replicas;
    uint32_t workers; /* in each; BALLAST_COUNT_AUTO is enough of them to be `busy` */
    double busy;
    uint32_t queue; /* requests that may wait for a worker, or BALLAST_COUNT_OFF */

    ballast_time fault_at, fault_for, aftermath;
    uint32_t ill;     /* the replicas that the fault strikes; BALLAST_COUNT_AUTO is all */
    bool rolling;     /* it strikes them one at a time, and cuts off the requests that they hold */
    double failures;  /* the share of attempts that fail during the fault */
    double capacity;  /* the workers' speed during it: 1 is normal, 0 is stalled */
    double surge;     /* the rate of calls during it, as a multiple of `rate` */
    double noise;     /* the same for the calls of one tenant */
    double ill_route; /* if not 0, the fault strikes only a route that has this share of calls */

    const trace *replay;       /* if set, it stands in for the arrivals and the server */
    const trace_facts *sample; /* if set, service times are drawn from its answers */
} sim_scenario;

/* The names, counted from 0; NULL after the last. */
const char *sim_scenario_name(size_t index);

/* False for an unknown name. Change what you like, then settle it. */
bool sim_scenario_init(sim_scenario *scenario, const char *name);

/* Takes the rate and the service times from a trace, which must outlive the scenario. */
void sim_scenario_resemble(sim_scenario *scenario, const trace_facts *facts);

/* Works out what was left automatic. False after complaining. */
bool sim_scenario_settle(sim_scenario *scenario);

/* A settled scenario that plays `recording` back. Its clients and seed may be changed. */
sim_scenario sim_scenario_replay(const trace *recording);

/* The scenario with the fault as that replica meets it. They are counted from 0. */
sim_scenario sim_scenario_for_replica(const sim_scenario *scenario, uint32_t replica);

/* The scenario as a route meets it that the fault does not strike. */
sim_scenario sim_scenario_without_fault(const sim_scenario *scenario);

/* The rate of calls during the fault, as a multiple of `rate`. */
double sim_rate_in_fault(const sim_scenario *scenario);

/* When `work` is done, if it goes at `speed` during the fault and at 1 before and after it. */
ballast_time sim_finish_time(const sim_scenario *scenario, ballast_time start, ballast_time work,
                             double speed);

/* The requests that the server can finish during the fault, or 0 if it is asked for no more. */
double sim_overloaded_capacity(const sim_scenario *scenario);

static inline ballast_time sim_fault_end(const sim_scenario *scenario)
{
    return scenario->fault_at + scenario->fault_for;
}

static inline bool sim_in_fault(const sim_scenario *scenario, ballast_time time)
{
    return time >= scenario->fault_at && time < sim_fault_end(scenario);
}

/* Whether the fault has a culprit, an ill route or a noisy tenant, which is counted apart. */
static inline bool sim_has_culprit(const sim_scenario *scenario)
{
    return scenario->ill_route > 0 || scenario->noise > 1;
}

/* Whether the fault has a before or an after, rather than lasting the whole run. */
static inline bool sim_has_episode(const sim_scenario *scenario)
{
    return scenario->fault_for < scenario->duration;
}

#endif
