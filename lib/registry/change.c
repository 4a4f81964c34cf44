#include "registry/change.h"

#include <stdlib.h>

#include "config/config.h"
#include "fleet/change.h"
#include "fleet/options.h"
#include "registry/certificate_cache.h"

/* What is ready for one dependency. */
typedef struct step {
    registry_entry *entry;
    http_settings *settings;
    ballast_fleet_change *sharing;
    const char *culprit; /* after a failure: the key at fault, or NULL */
} step;

/* These have events to tell before any call: a forced breaker, and a store that is in trouble. */
static bool needs_guard_now(const ballast_dependency *dependency)
{
    return dependency->policy.breaker_force != BALLAST_FORCE_OFF ||
           ballast_fleet_options_shared(&dependency->fleet);
}

/* HTTP settings are made even with no client, so that a bad certificate file is refused now. */
static bool prepare(step *ready, const ballast_dependency *dependency, registry_entry *existing,
                    const ballast_guard_maker *maker, ballast_certificate_cache *certificates,
                    ballast_error *error)
{
    ready->settings =
        ballast_certificate_cache_settings(certificates, &dependency->http, &ready->culprit, error);
    if (!ready->settings)
        return false;
    if (existing && ballast_http_settings_equal(existing->settings, ready->settings)) {
        ballast_http_settings_release(ready->settings); /* so as not to hold two copies */
        ready->settings = ballast_http_settings_retain(existing->settings);
    }
    ready->entry =
        existing ? ballast_registry_entry_retain(existing)
                 : ballast_registry_entry_new(dependency, maker->options, ready->settings, error);
    if (!ready->entry)
        return false;
    if (!needs_guard_now(dependency) && !atomic_load(&ready->entry->guard))
        return true;
    ballast_guard *guard = ballast_registry_entry_guard(ready->entry, error);
    if (!guard)
        return false;
    ready->culprit = "rate_store";
    ready->sharing =
        ballast_fleet_prepare(maker->fleet, guard, &dependency->fleet, &dependency->policy, error);
    return ready->sharing != NULL;
}

static void commit(step *ready, const ballast_dependency *dependency)
{
    ballast_registry_entry_configure(ready->entry, &dependency->policy, ready->settings);
    ballast_fleet_commit(ready->sharing);
}

/* Even a removed dependency that looks unused stays, for a lookup may be about to return it. */
static ballast_dependency_set *next_set(const ballast_dependency_set *before,
                                        ballast_config *config, const step *steps)
{
    size_t count = ballast_config_count(config);
    size_t earlier = before ? before->count : 0;
    ballast_dependency_set *set = ballast_dependency_set_new(config, count + earlier);
    bool whole = set != NULL;
    for (size_t i = 0; whole && i < count; i++)
        whole = ballast_dependency_set_add(set, steps[i].entry);
    for (size_t i = 0; whole && i < earlier; i++)
        if (!ballast_dependency_set_find(set, before->entries[i]->name))
            whole = ballast_dependency_set_add(set, before->entries[i]);
    if (whole)
        return set;
    ballast_dependency_set_release(set);
    return NULL;
}

ballast_dependency_set *ballast_dependency_set_change(const ballast_dependency_set *before,
                                                      ballast_config *config,
                                                      const ballast_guard_maker *maker,
                                                      ballast_problems *problems)
{
    size_t count = ballast_config_count(config);
    step *steps = calloc(count + 1, sizeof *steps);
    if (!steps) {
        problems->out_of_memory = true;
        return NULL;
    }
    ballast_certificate_cache certificates = {0};
    size_t prepared = 0;
    for (size_t i = 0; i < count && !ballast_problems_full(problems); i++) {
        const ballast_dependency *dependency = ballast_config_at(config, i);
        registry_entry *existing = ballast_dependency_set_find(before, dependency->name);
        ballast_error error;
        if (prepare(&steps[i], dependency, existing, maker, &certificates, &error))
            prepared++;
        else
            ballast_dependency_blame(dependency, steps[i].culprit, &error, problems);
    }
    ballast_certificate_cache_free(&certificates);

    ballast_dependency_set *set = NULL;
    if (prepared == count) {
        set = next_set(before, config, steps);
        problems->out_of_memory = !set;
    }
    for (size_t i = 0; i < count; i++) {
        if (set)
            commit(&steps[i], ballast_config_at(config, i));
        else
            ballast_fleet_discard(steps[i].sharing);
        ballast_registry_entry_release(steps[i].entry);
        ballast_http_settings_release(steps[i].settings);
    }
    free(steps);
    return set;
}
