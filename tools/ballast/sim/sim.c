/* The event loop. It decides nothing about a call: it does what the call's guard says. */
#include "sim/sim.h"

#include <ballast/balance.h>
#include <ballast/call.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "core/base/arith.h"
#include "sim/server.h"

/* With no total_timeout, calls are cancelled this long after the last one began. */
#define PATIENCE (10 * BALLAST_MINUTE)

enum {
    MOST_FLIGHTS = 1000000
};

/* Each has its own random numbers, so that every variant meets the same arrivals. */
enum {
    STREAM_ARRIVALS,
    STREAM_SERVER,
    STREAM_FIRST_GUARD,
    STREAM_PRIORITIES = STREAM_FIRST_GUARD + SIM_MOST_CLIENTS,
    STREAM_FIRST_BALANCER,
    STREAM_OTHER_SERVERS = STREAM_FIRST_BALANCER + SIM_MOST_CLIENTS,
    STREAM_NAMES = STREAM_OTHER_SERVERS + BALLAST_MAX_ENDPOINTS,
    STREAM_HEALTHY_ROUTES,
};

typedef struct replica {
    sim_scenario scenario;
    sim_server server;
    sim_server healthy_routes; /* they have workers apart from an ill route's */
    char name[12];
} replica;

/* How an attempt in flight is going to end. */
typedef struct fate {
    ballast_time at; /* BALLAST_OFF if there is no such attempt */
    ballast_verdict verdict;
} fate;

typedef struct client {
    struct world *world;
    ballast_guard *guard;
    ballast_balancer *balancer; /* or NULL */
    uint32_t turn;
    bool limited;         /* its adaptive limit is engaged */
    ballast_time last_ok; /* BALLAST_OFF before the first */
} client;

/* A call in progress. It has exactly one entry in the agenda. */
typedef struct flight {
    heap_node timer; /* first, so that it leads back here */
    ballast_call call;
    client *client;
    sim_origin origin;
    bool on_healthy_route;
    size_t recorded_as; /* in a replay, the index of its first attempt */
    ballast_step step;
    fate attempt, hedge;
    ballast_time hedge_due;
    bool hedged;                /* both are in flight */
    ballast_hedge *hedge_state; /* made when it is first needed */
    bool woken;                 /* since it was last driven */
    struct flight *next_spare;
} flight;

typedef struct world {
    const sim_scenario *scenario;
    sim_scenario without_fault;
    const sim_variant *variant;
    ballast_time now, horizon;
    client *clients;
    replica *replicas;
    sim_meter *meter;

    ballast_random random, priorities, names;
    ballast_time next_arrival;
    ballast_time next_herd;
    size_t next_call, next_recorded; /* in a replay: the next first attempt, and the next of any */

    ballast_heap agenda;
    flight *spare;
    uint64_t flights; /* allocated, which is the most there have been at once */
} world;

/* The variants. */

sim_variant sim_variant_of(const char *name, const ballast_policy *policy)
{
    sim_variant variant = {.name = name, .policy = *policy};
    ballast_http_options_init(&variant.http);
    return variant;
}

sim_variant sim_no_guard(const ballast_policy *policy)
{
    ballast_policy bare;
    ballast_policy_init(&bare, BALLAST_PRESET_DEFAULT);
    bare.read_timeout = policy->read_timeout;
    bare.attempt_timeout = policy->attempt_timeout;
    bare.total_timeout = policy->total_timeout;
    bare.max_retries = 0;
    bare.breaker_failures = BALLAST_COUNT_OFF;
    bare.adaptive_concurrency = BALLAST_SWITCH_OFF;
    sim_variant variant = sim_variant_of("no guard", &bare);
    variant.in_turn = true;
    return variant;
}

sim_variant sim_plain_retries(const ballast_policy *policy)
{
    sim_variant plain = sim_no_guard(policy);
    plain.name = "plain retries";
    plain.policy.max_retries = 3;
    plain.policy.base_delay = policy->base_delay;
    plain.policy.jitter = BALLAST_JITTER_NONE;
    plain.policy.retry_budget = BALLAST_RATE_OFF;
    return plain;
}

/* What the guards call back. */

static ballast_time tell_time(void *user)
{
    return ((world *)user)->now;
}

static void never_sleep(ballast_time until, void *user)
{
    (void)until;
    (void)user;
}

static void watch(const ballast_event *event, void *user)
{
    client *caller = user;
    if (event->kind == BALLAST_EVENT_BREAKER_CHANGED && event->scope == BALLAST_SCOPE_DEPENDENCY)
        sim_meter_breaker(caller->world->meter, &event->breaker);
    if (event->kind == BALLAST_EVENT_LIMIT_CHANGED)
        caller->limited = event->concurrency.adapting;
}

/* A call that is being driven is out of the agenda, and follow() will see the flag. */
static void bring_forward(void *user)
{
    flight *call = user;
    world *sim = call->client->world;
    call->woken = true;
    if (call->timer.place && call->step == BALLAST_STEP_WAIT)
        ballast_heap_move(&sim->agenda, &call->timer, sim->now);
}

/* Every call is taken to be a GET of the same thing. */
static bool fall_back(const ballast_result *result, void *user)
{
    (void)result;
    const flight *call = user;
    const world *sim = call->client->world;
    const ballast_http_options *http = &sim->variant->http;
    ballast_time last_ok = call->client->last_ok;
    return http->fallback_body || (http->fallback_stale != BALLAST_OFF && last_ok != BALLAST_OFF &&
                                   sim->now - last_ok <= http->fallback_stale);
}

/* A call's steps. */

/* A retry meets what the trace's next attempts met, so that a recorded outage still lasts. */
static sim_reply replay(world *sim, const flight *call, uint32_t number)
{
    const trace *recording = sim->scenario->replay;
    while (sim->next_recorded < recording->count &&
           recording->attempts[sim->next_recorded].start <= sim->now)
        sim->next_recorded++;
    size_t index = number == 1 ? call->recorded_as : sim->next_recorded + number - 2;
    return sim_replay_request(recording, index, sim->now);
}

static replica *destination(const world *sim, client *caller, const ballast_attempt *attempt)
{
    if (attempt->endpoint)
        return attempt->endpoint->data;
    caller->turn = caller->turn + 1 < sim->scenario->replicas ? caller->turn + 1 : 0;
    return &sim->replicas[caller->turn];
}

static fate make_attempt(world *sim, flight *call, const ballast_attempt *attempt)
{
    replica *to = destination(sim, call->client, attempt);
    sim_server *server = call->on_healthy_route ? &to->healthy_routes : &to->server;
    sim_reply reply = sim->scenario->replay ? replay(sim, call, attempt->number + attempt->hedge)
                                            : sim_server_request(server, sim->now);
    sim_meter_attempt(sim->meter, attempt, call->origin, (uint32_t)(to - sim->replicas),
                      reply.queued_for, sim->now);
    ballast_time gives_up =
        time_min(attempt->deadline, time_add(sim->now + reply.streams_for, attempt->read_timeout));
    return reply.at <= gives_up ? (fate){reply.at, reply.verdict}
                                : (fate){gives_up, BALLAST_TRANSIENT};
}

static void await_attempts(world *sim, flight *call)
{
    ballast_time next = time_min(call->hedge_due, time_min(call->attempt.at, call->hedge.at));
    agenda_add(&sim->agenda, &call->timer, time_min(next, sim->horizon));
}

static void land(world *sim, flight *call)
{
    const ballast_result *result = ballast_call_result(&call->call);
    sim_meter_call(sim->meter, result, call->origin);
    if (result->outcome == BALLAST_OK)
        call->client->last_ok = sim->now;
    call->next_spare = sim->spare;
    sim->spare = call;
}

static void follow(world *sim, flight *call, ballast_step step)
{
    call->step = step;
    if (step == BALLAST_STEP_DONE) {
        land(sim, call);
    } else if (step == BALLAST_STEP_ATTEMPT) {
        call->attempt = make_attempt(sim, call, ballast_call_attempt(&call->call));
        call->hedge.at = BALLAST_OFF;
        call->hedge_due = ballast_call_plan_hedge(&call->call);
        call->hedged = false;
        await_attempts(sim, call);
    } else {
        ballast_time next = call->woken ? sim->now : ballast_call_wake_time(&call->call);
        agenda_add(&sim->agenda, &call->timer, time_min(next, sim->horizon));
    }
}

static void start_hedge(world *sim, flight *call)
{
    if (!call->hedge_state)
        call->hedge_state = cli_must(malloc(sizeof *call->hedge_state));
    const ballast_attempt *hedge = ballast_call_hedge(&call->call, call->hedge_state, sim->now);
    call->hedge_due = BALLAST_OFF;
    call->hedged = hedge != NULL;
    if (hedge)
        call->hedge = make_attempt(sim, call, hedge);
    await_attempts(sim, call);
}

static void end_attempt(world *sim, flight *call)
{
    bool is_hedge = call->hedge.at < call->attempt.at;
    fate *ended = is_hedge ? &call->hedge : &call->attempt;
    ballast_step step = (is_hedge ? ballast_call_report_hedge
                                  : ballast_call_report)(&call->call, ended->verdict, sim->now);
    ended->at = BALLAST_OFF;
    bool other_goes_on = call->hedged && step == BALLAST_STEP_ATTEMPT;
    call->hedged = false;
    if (other_goes_on)
        await_attempts(sim, call);
    else
        follow(sim, call, step);
}

typedef char call_name[sizeof "4294967295"];

/* Names one of `others` + 1 by its number. Number 0, which has this `share`, is the culprit. */
static bool draw_name(world *sim, double share, uint32_t others, call_name name)
{
    double beyond = ballast_random_unit(&sim->names) - share;
    uint32_t number = beyond < 0 ? 0 : 1 + (uint32_t)(beyond / (1 - share) * others) % others;
    snprintf(name, sizeof(call_name), "%u", number);
    return number == 0;
}

static double noisy_share(const sim_scenario *scenario, ballast_time now)
{
    double weight = sim_in_fault(scenario, now) ? scenario->noise : 1;
    return weight / (weight + scenario->tenants - 1);
}

static void begin(world *sim, client *caller, size_t recorded_as)
{
    flight *call = sim->spare;
    if (call) {
        sim->spare = call->next_spare;
    } else {
        call = cli_must(calloc(1, sizeof *call));
        sim->flights++;
    }
    const sim_scenario *scenario = sim->scenario;
    bool high_priority = ballast_random_unit(&sim->priorities) < scenario->high_priority;
    call_name route;
    call_name tenant;
    bool has_route = scenario->ill_route > 0;
    bool ill = has_route && draw_name(sim, scenario->ill_route, SIM_HEALTHY_ROUTES, route);
    bool noisy = scenario->tenants &&
                 draw_name(sim, noisy_share(scenario, sim->now), scenario->tenants - 1, tenant) &&
                 scenario->noise > 1;
    call->on_healthy_route = has_route && !ill;
    call->client = caller;
    call->origin = (sim_origin){sim->now, high_priority, ill || noisy, caller->limited};
    call->woken = false;
    call->recorded_as = recorded_as;

    ballast_call_options options;
    ballast_call_options_init(&options);
    options.fallback = fall_back;
    options.fallback_user = call;
    options.balancer = caller->balancer;
    options.priority = high_priority ? 1 : 0;
    options.route = has_route ? route : NULL;
    options.tenant = scenario->tenants ? tenant : NULL;
    follow(sim, call,
           ballast_call_begin_with(&call->call, caller->guard, &options, bring_forward, call,
                                   sim->now));
}

static void wake(world *sim, flight *call)
{
    call->woken = false;
    if (sim->now >= sim->horizon) {
        ballast_call_cancel(&call->call, sim->now);
        land(sim, call);
    } else if (call->step != BALLAST_STEP_ATTEMPT) {
        follow(sim, call, ballast_call_resume(&call->call, sim->now));
    } else if (call->hedge_due < call->attempt.at) {
        start_hedge(sim, call);
    } else {
        end_attempt(sim, call);
    }
}

/* Arrivals. */

static void plan_arrival(world *sim)
{
    const sim_scenario *scenario = sim->scenario;
    ballast_time at = BALLAST_OFF;
    if (scenario->replay) {
        const trace *recording = scenario->replay;
        while (sim->next_call < recording->count && recording->attempts[sim->next_call].retry)
            sim->next_call++;
        if (sim->next_call < recording->count)
            at = recording->attempts[sim->next_call].start;
    } else if (scenario->rate > 0) {
        double gap = -log(1 - ballast_random_unit(&sim->random)) / scenario->rate;
        at = sim_finish_time(scenario, sim->now, time_scale(BALLAST_SECOND, gap),
                             sim_rate_in_fault(scenario));
    }
    sim->next_arrival = at < scenario->duration ? at : BALLAST_OFF;
}

static void arrive(world *sim)
{
    size_t caller = (size_t)(ballast_random_unit(&sim->random) * sim->scenario->clients);
    begin(sim, &sim->clients[caller], sim->next_call++);
    plan_arrival(sim);
}

static void stampede(world *sim)
{
    for (uint32_t round = 0; round < sim->scenario->herd && sim->flights <= MOST_FLIGHTS; round++)
        for (uint32_t i = 0; i < sim->scenario->clients; i++)
            begin(sim, &sim->clients[i], 0);
    sim->next_herd = BALLAST_OFF;
}

/* The run. */

static uint64_t seed_for(const sim_scenario *scenario, uint32_t stream)
{
    return (uint64_t)scenario->seed << 32 | stream;
}

static void open_replicas(world *sim)
{
    const sim_scenario *scenario = sim->scenario;
    sim->without_fault = sim_scenario_without_fault(scenario);
    sim->replicas = cli_must(calloc(scenario->replicas, sizeof *sim->replicas));
    for (uint32_t i = 0; i < scenario->replicas; i++) {
        replica *one = &sim->replicas[i];
        snprintf(one->name, sizeof one->name, "%u", i);
        one->scenario = sim_scenario_for_replica(scenario, i);
        one->server.scenario = &one->scenario;
        ballast_random_init(&one->server.random,
                            seed_for(scenario, i ? STREAM_OTHER_SERVERS + i : STREAM_SERVER));
        one->healthy_routes.scenario = &sim->without_fault;
        ballast_random_init(&one->healthy_routes.random,
                            seed_for(scenario, STREAM_HEALTHY_ROUTES + i));
    }
}

static ballast_balancer *new_balancer(const world *sim, uint32_t stream)
{
    uint32_t count = sim->scenario->replicas;
    if (count == 1 || sim->variant->in_turn)
        return NULL;
    ballast_endpoint endpoints[BALLAST_MAX_ENDPOINTS];
    for (uint32_t i = 0; i < count; i++)
        endpoints[i] = (ballast_endpoint){.name = sim->replicas[i].name, .data = &sim->replicas[i]};
    ballast_balancer_options options;
    ballast_balancer_options_init(&options);
    options.seed = seed_for(sim->scenario, stream);
    return cli_must(ballast_balancer_new(endpoints, count, &options, NULL));
}

static void open_world(world *sim)
{
    const sim_scenario *scenario = sim->scenario;
    const ballast_policy *policy = &sim->variant->policy;
    bool endless = policy->total_timeout == BALLAST_OFF;
    sim->horizon = scenario->duration + (endless ? PATIENCE : policy->total_timeout);
    sim->meter = sim_meter_new(scenario, sim->variant->timeline);
    open_replicas(sim);
    ballast_random_init(&sim->random, seed_for(scenario, STREAM_ARRIVALS));
    ballast_random_init(&sim->priorities, seed_for(scenario, STREAM_PRIORITIES));
    ballast_random_init(&sim->names, seed_for(scenario, STREAM_NAMES));
    sim->next_herd = scenario->herd ? scenario->fault_at : BALLAST_OFF;
    plan_arrival(sim);

    ballast_guard_options options;
    ballast_guard_options_init(&options);
    options.clock = (ballast_clock){tell_time, never_sleep, sim};
    options.on_event = watch;
    sim->clients = cli_must(calloc(scenario->clients, sizeof *sim->clients));
    for (uint32_t i = 0; i < scenario->clients; i++) {
        sim->clients[i].world = sim;
        options.user = &sim->clients[i];
        options.seed = seed_for(scenario, STREAM_FIRST_GUARD + i);
        sim->clients[i].guard = cli_must(ballast_guard_new_with("client", policy, &options, NULL));
        sim->clients[i].balancer = new_balancer(sim, STREAM_FIRST_BALANCER + i);
        sim->clients[i].turn = i % scenario->replicas;
        sim->clients[i].last_ok = BALLAST_OFF;
    }
}

static void close_world(world *sim)
{
    while (sim->spare) {
        flight *call = sim->spare;
        sim->spare = call->next_spare;
        free(call->hedge_state);
        free(call);
    }
    for (uint32_t i = 0; i < sim->scenario->clients; i++) {
        ballast_guard_free(sim->clients[i].guard);
        ballast_balancer_free(sim->clients[i].balancer);
    }
    free(sim->clients);
    ballast_heap_destroy(&sim->agenda);
    for (uint32_t i = 0; i < sim->scenario->replicas; i++) {
        sim_server_free(&sim->replicas[i].server);
        sim_server_free(&sim->replicas[i].healthy_routes);
    }
    free(sim->replicas);
}

static double sum_of_limits(const world *sim)
{
    double sum = 0;
    for (uint32_t i = 0; i < sim->scenario->clients; i++) {
        if (!sim->clients[i].limited)
            continue;
        ballast_snapshot snapshot;
        ballast_guard_snapshot(sim->clients[i].guard, &snapshot);
        sum += snapshot.concurrency.adapting ? snapshot.concurrency.limit : 0;
    }
    return sum;
}

/* False when nothing is left to happen. */
static bool advance(world *sim)
{
    ballast_time due = heap_first(&sim->agenda).due;
    ballast_time next = time_min(due, time_min(sim->next_arrival, sim->next_herd));
    if (next == BALLAST_OFF)
        return false;
    while (sim_meter_limit_due(sim->meter) <= next)
        sim_meter_limit(sim->meter, sum_of_limits(sim));
    sim->now = next;
    if (next == due)
        wake(sim, (flight *)ballast_heap_take(&sim->agenda).node);
    else if (next == sim->next_herd)
        stampede(sim);
    else
        arrive(sim);
    return true;
}

bool sim_run(const sim_scenario *scenario, sim_variant *variant)
{
    world sim = {.scenario = scenario, .variant = variant};
    open_world(&sim);
    while (sim.flights <= MOST_FLIGHTS && advance(&sim))
        continue;

    bool finished = sim.agenda.count == 0;
    sim.horizon = sim.now;
    while (sim.agenda.count)
        wake(&sim, (flight *)ballast_heap_take(&sim.agenda).node);
    variant->figures = sim_meter_finish(sim.meter);
    variant->figures.peak_calls = sim.flights;
    close_world(&sim);
    return finished || cli_complain("%s: over a million calls would be in progress at once (lower "
                                    "the rate, or the timeouts)",
                                    variant->name);
}
