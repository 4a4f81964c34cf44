#include "registry/change.h"

#include <stdlib.h>
#include <string.h>

#include "config/certificates.h"
#include "config/load.h"
#include "core/base/hash.h"
#include "fleet/change.h"
#include "http/client/client.h"

/* What is ready for one dependency. */
typedef struct step {
    ballast_http *client;
    http_settings *settings; /* NULL if the client has these already */
    ballast_fleet_change *sharing;
} step;

static ballast_http *new_client(const ballast_dependency *dependency, http_settings *settings,
                                const ballast_guard_maker *maker, ballast_error *error)
{
    ballast_guard_options options = maker->options;
    if (options.seed != BALLAST_UNSEEDED) /* or they would all retry in step */
        options.seed =
            hash_bytes(options.seed ^ HASH_START, dependency->name, strlen(dependency->name)) >> 1;
    ballast_guard *guard =
        ballast_guard_new_with(dependency->name, &dependency->policy, &options, error);
    ballast_http *client = guard ? ballast_http_new_from(guard, settings, error) : NULL;
    ballast_guard_free(guard);
    return client;
}

/* A client whose settings are the same keeps its connections, and needs no second copy. */
static void drop_settings_in_force(step *ready)
{
    http_settings *current = ballast_http_settings_of(ready->client);
    if (ballast_http_settings_equal(current, ready->settings)) {
        ballast_http_settings_release(ready->settings);
        ready->settings = NULL;
    }
    ballast_http_settings_release(current);
}

static bool prepare(step *ready, const ballast_dependency *dependency, ballast_http *existing,
                    const ballast_guard_maker *maker, ballast_trials *trials, ballast_error *error)
{
    ready->settings = ballast_trials_settings(trials, &dependency->http, error);
    if (!ready->settings)
        return false;
    ready->client = existing ? ballast_http_retain(existing)
                             : new_client(dependency, ready->settings, maker, error);
    if (!ready->client)
        return false;
    drop_settings_in_force(ready);
    ready->sharing = ballast_fleet_prepare(maker->fleet, ballast_http_guard(ready->client),
                                           &dependency->fleet, &dependency->policy, error);
    return ready->sharing != NULL;
}

static void commit(step *ready, const ballast_dependency *dependency)
{
    if (ready->settings)
        ballast_http_install(ready->client, ready->settings);

    /* It fails only for an invalid policy, which no config holds. */
    ballast_guard_update(ballast_http_guard(ready->client), &dependency->policy, NULL);
    ballast_fleet_commit(ready->sharing);
    ready->sharing = NULL;
}

static void discard(step *ready)
{
    ballast_fleet_discard(ready->sharing);
    ballast_http_free(ready->client);
    ballast_http_settings_release(ready->settings);
}

/* Even a removed dependency that looks unused stays, for a lookup may be about to return it. */
static ballast_roster *next_roster(const ballast_roster *before, ballast_config *config,
                                   const step *steps)
{
    size_t count = ballast_config_count(config);
    size_t earlier = before ? before->count : 0;
    ballast_roster *roster = ballast_roster_new(config, count + earlier);
    bool whole = roster != NULL;
    for (size_t i = 0; whole && i < count; i++)
        whole = ballast_roster_add(roster, steps[i].client);
    for (size_t i = 0; whole && i < earlier; i++)
        if (!ballast_roster_find(roster, before->members[i].name))
            whole = ballast_roster_add(roster, before->members[i].client);
    if (whole)
        return roster;
    ballast_roster_release(roster);
    return NULL;
}

ballast_roster *ballast_roster_change(const ballast_roster *before, ballast_config *config,
                                      const ballast_guard_maker *maker, ballast_problems *problems)
{
    size_t count = ballast_config_count(config);
    step *steps = calloc(count + 1, sizeof *steps);
    if (!steps) {
        problems->out_of_memory = true;
        return NULL;
    }
    ballast_trials trials = {0};
    for (size_t i = 0; i < count && !ballast_problems_full(problems); i++) {
        const ballast_dependency *dependency = ballast_config_at(config, i);
        ballast_http *existing = ballast_roster_find(before, dependency->name);
        ballast_error error;
        if (!prepare(&steps[i], dependency, existing, maker, &trials, &error))
            ballast_dependency_blame(dependency, &error, problems);
    }
    ballast_trials_free(&trials);

    ballast_roster *roster = NULL;
    if (!ballast_problems_fatal(problems)) {
        roster = next_roster(before, config, steps);
        problems->out_of_memory = !roster;
    }
    for (size_t i = 0; i < count; i++) {
        if (roster)
            commit(&steps[i], ballast_config_at(config, i));
        discard(&steps[i]);
    }
    free(steps);
    return roster;
}
