/* Keys that are valid, but do nothing while another key is as it is. */
#include "config/load.h"
#include "core/base/arith.h"
#include "fleet/options.h"

static bool jitter_is_full(const ballast_dependency *dependency)
{
    return dependency->policy.jitter == BALLAST_JITTER_FULL;
}

static bool jitter_is_fixed(const ballast_dependency *dependency)
{
    return dependency->policy.jitter == BALLAST_JITTER_FIXED;
}

static bool has_rate_limit(const ballast_dependency *dependency)
{
    return dependency->policy.rate_limit != BALLAST_RATE_OFF;
}

static bool has_store(const ballast_dependency *dependency)
{
    return ballast_fleet_options_shared(&dependency->fleet);
}

static bool has_body(const ballast_dependency *dependency)
{
    return dependency->http.fallback_body != NULL;
}

static bool keeps_replies(const ballast_dependency *dependency)
{
    return dependency->http.fallback_stale != BALLAST_OFF;
}

static const struct need {
    const char *key, *other, *value;
    bool (*is_met)(const ballast_dependency *dependency);
} needs[] = {
    {"jitter_factor", "jitter", ": full", jitter_is_full},
    {"jitter_range", "jitter", ": fixed", jitter_is_fixed},
    {"rate_burst", "rate_limit", "", has_rate_limit},
    {"rate_key", "rate_store", "", has_store},
    {"rate_replicas", "rate_store", "", has_store},
    {"fallback_status", "fallback_body", "", has_body},
    {"fallback_type", "fallback_body", "", has_body},
    {"fallback_stale_size", "fallback_stale", "", keeps_replies},
};

/* What `defaults`, an alias or a merge gives may be there for other dependencies. */
static bool is_its_own(const ballast_section *section, const ballast_assignment *assignment)
{
    if (!assignment->entry)
        return true;
    const ballast_node *group = assignment->entry->written_in;
    return group == section->entry->value && !group->aliased;
}

/* So that settings can be written out in full. */
static bool is_default(const ballast_keys *keys, size_t key, const ballast_dependency *dependency)
{
    ballast_value value = ballast_keys_get(keys, key, dependency);
    if (value.kind == BALLAST_VALUE_TEXT)
        return !value.string || !*value.string;
    return value.number == ballast_keys_default(keys, key).number;
}

void ballast_warn_of_idle_keys(ballast_loader *loader, const ballast_section *section)
{
    const ballast_keys *keys = &loader->config->keys;
    for (const struct need *need = needs; need < needs + COUNT_OF(needs); need++) {
        size_t key = ballast_keys_find(keys, need->key);
        const ballast_assignment *given = section->assigned[key];
        if (!given || need->is_met(&section->dependency) || !is_its_own(section, given) ||
            is_default(keys, key, &section->dependency))
            continue;
        const ballast_assignment *other = section->assigned[ballast_keys_find(keys, need->other)];
        if (other && other->origin > given->origin) /* turned off on purpose, for this run */
            continue;
        ballast_place place = given->place;
        place.dependency = section->dependency.name;
        ballast_problems_add(loader->problems, BALLAST_ERROR_NONE, place,
                             "%s: has no effect without %s%s (set that, or remove %s)", need->key,
                             need->other, need->value, need->key);
    }
}
