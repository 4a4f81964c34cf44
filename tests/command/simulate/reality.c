/* The simulator against real HTTP calls on loopback, in real time. */
#include <ballast/http_loop.h>
#include <poll.h>

#include "core/base/random.h"
#include "sim/sim.h"
#include "support/fake_clock.h"
#include "support/fault_server.h"
#include "support/suite.h"

/* A machine that stalls for longer has not run the scenario, so the run is made again. */
#define LONGEST_STALL (150 * MS)

enum {
    RATE = 200,
    RUNS = 3,
    SEEDS = 20
};

typedef struct experiment {
    const sim_scenario *scenario;
    ballast_random arrivals, failures;
    _Atomic ballast_time began;
    uint64_t calls, ok, attempts;
    ballast_time longest_stall;
} experiment;

static fault_step serve(const fault_request *request, int socket, void *user)
{
    (void)request;
    (void)socket;
    experiment *real = user;
    bool fails = sim_in_fault(real->scenario, ballast_now() - real->began) &&
                 ballast_random_unit(&real->failures) < real->scenario->failures;
    return fails ? (fault_step){.status = 503} : (fault_step){.status = 200, .delay_ms = 10};
}

static void count(const ballast_http_response *response, void *user)
{
    experiment *real = user;
    real->calls++;
    real->ok += response->result.outcome == BALLAST_OK;
    ballast_http_response_free(response);
}

static void drive_until(ballast_http_loop *loop, ballast_time until)
{
    do {
        struct pollfd ready = {.fd = ballast_http_loop_descriptor(loop), .events = POLLIN};
        poll(&ready, 1, 1);
        ballast_http_loop_step(loop);
    } while (ballast_now() < until);
}

static void make_calls(experiment *real, ballast_http *client, const char *url)
{
    ballast_http_loop *loop = ballast_http_loop_new(NULL);
    ballast_http_request request;
    ballast_http_request_init(&request, "GET", url);
    request.user = real;
    real->began = ballast_now();
    for (ballast_time at = 0; at < real->scenario->duration;
         at += time_scale(SEC / RATE, -log(1 - ballast_random_unit(&real->arrivals)))) {
        if (ballast_now() < real->began + at)
            drive_until(loop, real->began + at);
        real->longest_stall = time_max(real->longest_stall, ballast_now() - real->began - at);
        ck_assert(ballast_http_start(loop, client, &request, count, NULL));
    }
    ballast_http_loop_run(loop);
    ballast_http_loop_free(loop);
}

static void run_for_real(experiment *real, const sim_scenario *scenario,
                         const ballast_policy *policy)
{
    *real = (experiment){.scenario = scenario};
    ballast_random_init(&real->arrivals, 1);
    ballast_random_init(&real->failures, 2);
    fault_server *server = fault_server_start_with(serve, real);
    ballast_guard *guard = ballast_guard_new("real", policy, NULL);
    ballast_http *client = ballast_http_new(guard, NULL, NULL);
    make_calls(real, client, fault_server_url(server));
    real->attempts = fault_server_count(server);
    ballast_http_free(client);
    ballast_guard_free(guard);
    fault_server_stop(server);
}

static sim_figures simulate(sim_scenario scenario, const ballast_policy *policy)
{
    sim_figures sum = {0};
    for (scenario.seed = 1; scenario.seed <= SEEDS; scenario.seed++) {
        sim_variant variant = sim_variant_of("simulated", policy);
        ck_assert(sim_run(&scenario, &variant));
        sum.calls += variant.figures.calls;
        sum.ok += variant.figures.ok;
        sum.attempts += variant.figures.attempts;
    }
    return sum;
}

static void assert_agree(const char *what, double real, double simulated)
{
    printf("# %s: real %.4f, simulated %.4f\n", what, real, simulated);
    fflush(stdout);
    ck_assert_msg(fabs(real - simulated) <= 0.1 * simulated, "%s: real %g, simulated %g", what,
                  real, simulated);
}

static const struct {
    const char *scenario;
    ballast_time fault_at, fault_for, duration;
} cases[] = {
    {"flaky", 0, BALLAST_OFF, 3 * SEC},
    {"outage", 2 * SEC, 3 * SEC, 8 * SEC},
};

TEST_EACH(real_calls_agree_with_simulated_ones, cases)
{
    sim_scenario scenario;
    ck_assert(sim_scenario_init(&scenario, cases[_i].scenario));
    scenario.clients = 1;
    scenario.rate = RATE;
    scenario.fault_at = cases[_i].fault_at;
    scenario.fault_for = cases[_i].fault_for;
    scenario.duration = cases[_i].duration;
    ck_assert(sim_scenario_settle(&scenario));
    ballast_policy policy = policy_from("");

    experiment real;
    int runs = 0;
    do
        run_for_real(&real, &scenario, &policy);
    while (real.longest_stall > LONGEST_STALL && ++runs < RUNS);

    sim_figures simulated = simulate(scenario, &policy);
    assert_agree("share ok", share_of(real.ok, real.calls),
                 share_of(simulated.ok, simulated.calls));
    assert_agree("attempts a call", share_of(real.attempts, real.calls),
                 share_of(simulated.attempts, simulated.calls));
}
