/* The event loop. It decides nothing about a call: it does what the call's guard says. */
#include "sim/sim.h"

#include <ballast/call.h>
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
    STREAM_PRIORITIES = STREAM_FIRST_GUARD + SIM_MOST_CLIENTS
};

typedef struct client {
    struct world *world;
    ballast_guard *guard;
    bool limited;         /* its adaptive limit is engaged */
    ballast_time last_ok; /* BALLAST_OFF before the first */
} client;

/* A call in progress. It has exactly one entry in the agenda. */
typedef struct flight {
    heap_node timer; /* first, so that it leads back here */
    ballast_call call;
    client *client;
    sim_origin origin;
    size_t recorded_as; /* in a replay, the index of its first attempt */
    ballast_step step;
    ballast_verdict verdict; /* that the attempt in flight is going to end with */
    bool woken;              /* since it was last driven */
    struct flight *next_spare;
} flight;

typedef struct world {
    const sim_scenario *scenario;
    const sim_variant *variant;
    ballast_time now, horizon;
    client *clients;
    sim_server server;
    sim_meter *meter;

    ballast_random random, priorities;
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
    return sim_variant_of("no guard", &bare);
}

sim_variant sim_plain_retries(const ballast_policy *policy)
{
    ballast_policy plain = sim_no_guard(policy).policy;
    plain.max_retries = 3;
    plain.base_delay = policy->base_delay;
    plain.jitter = BALLAST_JITTER_NONE;
    plain.retry_budget = BALLAST_RATE_OFF;
    return sim_variant_of("plain retries", &plain);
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
    if (event->kind == BALLAST_EVENT_BREAKER_CHANGED)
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
static sim_reply request(world *sim, const flight *call, uint32_t number)
{
    if (!sim->scenario->replay)
        return sim_server_request(&sim->server, sim->now);
    const trace *recording = sim->scenario->replay;
    while (sim->next_recorded < recording->count &&
           recording->attempts[sim->next_recorded].start <= sim->now)
        sim->next_recorded++;
    size_t index = number == 1 ? call->recorded_as : sim->next_recorded + number - 2;
    return sim_replay_request(recording, index, sim->now);
}

/* Returns when the attempt will end. */
static ballast_time attempt(world *sim, flight *call)
{
    const ballast_attempt *attempt = ballast_call_attempt(&call->call);
    sim_reply reply = request(sim, call, attempt->number);
    sim_meter_attempt(sim->meter, attempt->number > 1, reply.queued_for, sim->now);
    ballast_time gives_up =
        time_min(attempt->deadline, time_add(sim->now + reply.streams_for, attempt->read_timeout));
    call->verdict = reply.at <= gives_up ? reply.verdict : BALLAST_TRANSIENT;
    return time_min(reply.at, gives_up);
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
        return;
    }
    ballast_time next =
        step == BALLAST_STEP_ATTEMPT ? attempt(sim, call) : ballast_call_wake_time(&call->call);
    if (step == BALLAST_STEP_WAIT && call->woken)
        next = sim->now;
    agenda_add(&sim->agenda, &call->timer, time_min(next, sim->horizon));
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
    bool high_priority = ballast_random_unit(&sim->priorities) < sim->scenario->high_priority;
    call->client = caller;
    call->origin = (sim_origin){sim->now, high_priority, caller->limited};
    call->woken = false;
    call->recorded_as = recorded_as;

    ballast_call_options options;
    ballast_call_options_init(&options);
    options.fallback = fall_back;
    options.fallback_user = call;
    options.priority = high_priority ? 1 : 0;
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
    } else if (call->step == BALLAST_STEP_ATTEMPT) {
        follow(sim, call, ballast_call_report(&call->call, call->verdict, sim->now));
    } else {
        follow(sim, call, ballast_call_resume(&call->call, sim->now));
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
        at = sim_finish_time(scenario, sim->now, time_scale(BALLAST_SECOND, gap), scenario->surge);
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

static void open_world(world *sim)
{
    const sim_scenario *scenario = sim->scenario;
    const ballast_policy *policy = &sim->variant->policy;
    bool endless = policy->total_timeout == BALLAST_OFF;
    sim->horizon = scenario->duration + (endless ? PATIENCE : policy->total_timeout);
    sim->meter = sim_meter_new(scenario, sim->variant->timeline);
    sim->server.scenario = scenario;
    ballast_random_init(&sim->server.random, seed_for(scenario, STREAM_SERVER));
    ballast_random_init(&sim->random, seed_for(scenario, STREAM_ARRIVALS));
    ballast_random_init(&sim->priorities, seed_for(scenario, STREAM_PRIORITIES));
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
        sim->clients[i].last_ok = BALLAST_OFF;
    }
}

static void close_world(world *sim)
{
    while (sim->spare) {
        flight *call = sim->spare;
        sim->spare = call->next_spare;
        free(call);
    }
    for (uint32_t i = 0; i < sim->scenario->clients; i++)
        ballast_guard_free(sim->clients[i].guard);
    free(sim->clients);
    ballast_heap_destroy(&sim->agenda);
    sim_server_free(&sim->server);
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
