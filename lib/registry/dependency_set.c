#include "registry/dependency_set.h"

#include <stdlib.h>

ballast_dependency_set *ballast_dependency_set_new(ballast_config *config, size_t capacity)
{
    ballast_dependency_set *set = calloc(1, sizeof *set + capacity * sizeof(registry_entry *));
    if (set) {
        atomic_init(&set->owners, 1);
        set->config = ballast_config_retain(config);
    }
    return set;
}

bool ballast_dependency_set_add(ballast_dependency_set *set, registry_entry *entry)
{
    set->entries[set->count++] = ballast_registry_entry_retain(entry);
    return ballast_map_add(&set->by_name, entry) != NULL;
}

registry_entry *ballast_dependency_set_find(const ballast_dependency_set *set, const char *name)
{
    return set ? ballast_map_named(&set->by_name, name) : NULL;
}

static bool is_needed(const ballast_dependency_set *set, size_t index)
{
    return index < ballast_config_count(set->config) ||
           ballast_registry_entry_in_use(set->entries[index]);
}

ballast_dependency_set *ballast_dependency_set_sweep(const ballast_dependency_set *set)
{
    size_t needed = 0;
    while (needed < set->count && is_needed(set, needed))
        needed++;
    if (needed == set->count)
        return NULL;

    ballast_dependency_set *swept = ballast_dependency_set_new(set->config, set->count);
    for (size_t i = 0; swept && i < set->count; i++) {
        if (is_needed(set, i) && !ballast_dependency_set_add(swept, set->entries[i])) {
            ballast_dependency_set_release(swept);
            return NULL;
        }
    }
    return swept;
}

void ballast_dependency_set_release(ballast_dependency_set *set)
{
    if (!set || atomic_fetch_sub(&set->owners, 1) > 1)
        return;
    ballast_map_clear(&set->by_name);
    for (size_t i = 0; i < set->count; i++)
        ballast_registry_entry_release(set->entries[i]);
    ballast_config_free(set->config);
    free(set);
}
