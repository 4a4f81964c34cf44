/* How many calls a second the simulator gets through, timeline included. */
#include <ballast/clock.h>
#include <stdlib.h>
#include <string.h>

#include "sim/sim.h"

enum {
    ROUNDS = 40
};

static void measure(const char *name, ballast_preset preset, uint32_t rounds)
{
    static sim_timeline timeline;
    ballast_policy policy;
    ballast_policy_init(&policy, preset);
    sim_variant variant = sim_variant_of(name, &policy);
    variant.timeline = &timeline;
    sim_scenario scenario;
    if (!sim_scenario_init(&scenario, name) || !sim_scenario_settle(&scenario))
        exit(EXIT_FAILURE);

    uint64_t calls = 0;
    ballast_time began = ballast_now();
    for (scenario.seed = 1; scenario.seed <= rounds; scenario.seed++) {
        if (!sim_run(&scenario, &variant))
            exit(EXIT_FAILURE);
        calls += variant.figures.calls;
    }
    printf("simulate %s: %.2f million calls a second\n", name,
           1e3 * share_of(calls, ballast_now() - began));
}

int main(int argc, char **argv)
{
    uint32_t rounds = argc > 1 && strcmp(argv[1], "--quick") == 0 ? 1 : ROUNDS;
    measure("steady", BALLAST_PRESET_DEFAULT, rounds);
    measure("flaky", BALLAST_PRESET_DEFAULT, rounds);
    measure("outage", BALLAST_PRESET_DEFAULT, rounds);
    measure("overload", BALLAST_PRESET_INTERNAL, rounds);
    return EXIT_SUCCESS;
}
