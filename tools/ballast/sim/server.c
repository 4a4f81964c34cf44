#include "sim/server.h"

#include "core/base/arith.h"

#define TIME_TO_FAIL BALLAST_MILLISECOND

enum {
    STAND_IN_REACH = 1000
};

/* Without a trace, the sum of two exponential stages: its p99 is 3.3 times its mean. */
static ballast_time draw_work(sim_server *server)
{
    const sim_scenario *scenario = server->scenario;
    double draw = ballast_random_unit(&server->random);
    if (scenario->sample)
        return scenario->sample->quantiles[(size_t)(draw * TRACE_QUANTILES)];
    double second = ballast_random_unit(&server->random);
    return time_scale(scenario->latency, -log((1 - draw) * (1 - second)) / 2);
}

static ballast_time draw_mixed_work(sim_server *server)
{
    double dear = server->scenario->dear;
    ballast_time work = draw_work(server);
    if (dear == 0)
        return work;
    double cost = ballast_random_unit(&server->random) < dear ? SIM_DEAR_COST : 1;
    return time_scale(work, cost / (1 - dear + dear * SIM_DEAR_COST));
}

static bool join_queue(sim_server *server, ballast_time now)
{
    if (server->scenario->queue == BALLAST_COUNT_OFF)
        return true;
    agenda_expire(&server->waiting, now);
    if (server->waiting.count >= server->scenario->queue)
        return false;
    agenda_add(&server->waiting, NULL, heap_first(&server->working).due);
    return true;
}

sim_reply sim_server_request(sim_server *server, ballast_time now)
{
    const sim_scenario *scenario = server->scenario;
    sim_reply failure = {.at = now + TIME_TO_FAIL, .verdict = BALLAST_TRANSIENT};
    if (scenario->rolling && sim_in_fault(scenario, now)) {
        agenda_expire(&server->working, BALLAST_OFF);
        agenda_expire(&server->waiting, BALLAST_OFF);
    }
    if (scenario->failures > 0 && sim_in_fault(scenario, now) &&
        ballast_random_unit(&server->random) < scenario->failures)
        return failure;

    ballast_time start = now;
    agenda_expire(&server->working, now);
    if (server->working.count >= scenario->workers) {
        if (!join_queue(server, now))
            return failure;
        start = ballast_heap_take(&server->working).due;
    }
    /* However long the queue grows, time must not wrap around. */
    ballast_time work = draw_mixed_work(server);
    ballast_time finish =
        time_min(sim_finish_time(scenario, start, work, scenario->capacity), BALLAST_OFF / 4);
    agenda_add(&server->working, NULL, finish);
    if (scenario->late > 0 && ballast_random_unit(&server->random) < scenario->late)
        finish += SIM_LATE_BY;
    if (scenario->rolling && now < scenario->fault_at && finish > scenario->fault_at)
        return (sim_reply){.at = scenario->fault_at, .verdict = BALLAST_TRANSIENT};
    return (sim_reply){.at = finish,
                       .queued_for = start - now,
                       .streams_for = scenario->sample ? work : 0,
                       .verdict = BALLAST_SUCCESS};
}

void sim_server_free(sim_server *server)
{
    ballast_heap_destroy(&server->working);
    ballast_heap_destroy(&server->waiting);
}

/* All that is known of an abandoned attempt is that it would have lasted longer. */
static const trace_attempt *stand_in(const trace *recording, size_t index)
{
    const trace_attempt *known = &recording->attempts[index % recording->count];
    for (size_t ahead = 1; ahead < STAND_IN_REACH && known->ending == TRACE_ABANDONED; ahead++) {
        const trace_attempt *other = &recording->attempts[(index + ahead) % recording->count];
        if (other->microseconds > known->microseconds)
            known = other;
    }
    return known;
}

sim_reply sim_replay_request(const trace *recording, size_t index, ballast_time now)
{
    const trace_attempt *attempt = stand_in(recording, index);
    bool finished = attempt->ending == TRACE_FINISHED;
    return (sim_reply){.at = finished ? now + trace_duration(attempt) : BALLAST_OFF,
                       .streams_for = finished ? trace_duration(attempt) : 0,
                       .verdict = attempt->verdict};
}
