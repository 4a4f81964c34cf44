/*
 * Only an idle tenant with a full bucket is forgotten, so forgetting changes nothing about its
 * tokens. But when it came back it would need room, and a flood of new names could have taken it
 * all. So a tenant that has called twice is established, and is kept for a while longer.
 */
#include "core/guard/tenant_table.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/name.h"
#include "core/base/platform.h"
#include "core/guard/policy.h"

#define ESTABLISHED_GRACE BALLAST_MINUTE

static const tenant_rule *rule_of(const tenant_table *table, const tenant_state *tenant)
{
    const tenant_rule *own = tenant->own_rule;
    return own ? own : &table->rule;
}

/* A tenth of the table is left for new names. */
static void try_to_establish(tenant_table *table, tenant_state *tenant)
{
    size_t most = table->max_tenants - (table->max_tenants + 9) / 10;
    tenant->established = table->established < most;
    table->established += tenant->established;
}

static ballast_time forgettable_at(const tenant_state *tenant)
{
    if (!tenant->established)
        return tenant->full_at;
    return time_add(time_max(tenant->full_at, tenant->last_call), ESTABLISHED_GRACE);
}

static void unlist(tenant_table *table, tenant_state *tenant)
{
    ballast_heap_remove(&table->forgettable, &tenant->node);
    table->established -= tenant->established;
    tenant->established = tenant->parked = false;
}

static void forget(tenant_table *table, tenant_state *tenant)
{
    table->forgotten_full_at = time_max(table->forgotten_full_at, tenant->full_at);
    unlist(table, tenant);
    ballast_tenant_index_remove(&table->index, tenant);
    free(tenant);
}

static void relist(tenant_table *table, tenant_state *tenant)
{
    tenant->parked = tenant->calls > 0;
    ballast_heap_move(&table->forgettable, &tenant->node,
                      tenant->parked ? BALLAST_OFF : forgettable_at(tenant));
}

/* False if more than `most` must stay. */
static bool shrink_to(tenant_table *table, size_t most, ballast_time now)
{
    while (table->forgettable.count > most) {
        heap_entry first = heap_first(&table->forgettable);
        tenant_state *tenant = (tenant_state *)first.node;
        if (first.due > now || tenant->parked)
            return false;
        if (tenant->calls == 0 && forgettable_at(tenant) <= now)
            forget(table, tenant);
        else
            relist(table, tenant);
    }
    return true;
}

/*
 * Another thread may have been halfway through a change, after which only the index is sound. The
 * old heap and queues cannot safely be freed. Tenants keep their `calls`, since one may be ours.
 */
static void adopt_after_fork(tenant_table *table)
{
    ballast_tenant_index_mend(&table->index);
    table->forgettable = (ballast_heap){0};
    table->with_own_rule = table->established = 0;
    size_t cursor = 0;
    for (tenant_state *tenant; (tenant = ballast_tenant_index_next(&table->index, &cursor));) {
        tenant->node = (heap_node){0};
        tenant->waiters = NULL;
        tenant->slots = 0;
        tenant->parked = false;
        table->established += tenant->established;
        if (tenant->own_rule)
            table->with_own_rule++;
        else /* with no memory for this, it is never forgotten */
            ballast_heap_add(&table->forgettable, &tenant->node, forgettable_at(tenant));
    }
}

static void lock(tenant_table *table)
{
    if (UNLIKELY(ballast_mutex_lock(&table->lock)))
        adopt_after_fork(table);
}

static void unlock(tenant_table *table)
{
    ballast_mutex_unlock(&table->lock);
}

static uint32_t hash_of(const tenant_table *table, const char *name)
{
    return (uint32_t)ballast_siphash(table->key, name, strlen(name));
}

/* NULL when out of memory. */
static tenant_state *add(tenant_table *table, const char *name, uint32_t hash, ballast_time now)
{
    size_t size = strlen(name) + 1;
    tenant_state *tenant = calloc(1, time_max(offsetof(tenant_state, name) + size, sizeof *tenant));
    if (!tenant)
        return NULL;
    memcpy(tenant->name, name, size);
    tenant->hash = hash;
    tenant->full_at = table->forgotten_full_at;
    if (ballast_heap_add(&table->forgettable, &tenant->node, now) &&
        ballast_tenant_index_add(&table->index, tenant))
        return tenant;
    unlist(table, tenant);
    free(tenant);
    return NULL;
}

/* Settings. */

void ballast_tenants_init(tenant_table *table)
{
    *table = (tenant_table){.rule = NO_TENANT_RULE};
    ballast_mutex_init(&table->lock);
}

void ballast_tenants_destroy(tenant_table *table)
{
    lock(table);
    size_t cursor = 0;
    for (tenant_state *tenant; (tenant = ballast_tenant_index_next(&table->index, &cursor));) {
        free(tenant->own_rule);
        free(tenant);
    }
    ballast_tenant_index_destroy(&table->index);
    ballast_heap_destroy(&table->forgettable);
    unlock(table);
    ballast_mutex_destroy(&table->lock);
}

tenant_rule ballast_tenant_rule_of(const ballast_policy *policy)
{
    tenant_rule rule = {.max_concurrent = policy->tenant_max_concurrent};
    if (policy->tenant_rate_limit != BALLAST_RATE_OFF)
        rule.bucket =
            bucket_shape_of(policy->tenant_rate_limit, ballast_policy_tenant_burst(policy));
    return rule;
}

static void draw_key(tenant_table *table)
{
    if (table->key.low == 0 && table->key.high == 0)
        table->key = (siphash_key){ballast_entropy(), ballast_entropy()};
}

static void settle(tenant_table *table, ballast_time now)
{
    bool limits_all = tenant_rule_limits(&table->rule);
    if (limits_all)
        draw_key(table);
    shrink_to(table, limits_all ? table->max_tenants : 0, now);
    atomic_store(&table->in_use, limits_all || table->with_own_rule > 0);
}

static void change_rule(tenant_table *table, const tenant_rule *rule, ballast_time now)
{
    table->established = 0; /* counted again, as fewer may be allowed */
    size_t cursor = 0;
    for (tenant_state *tenant; (tenant = ballast_tenant_index_next(&table->index, &cursor));) {
        if (tenant->own_rule)
            continue;
        ballast_tenant_change_rule(tenant, &table->rule, rule, now);
        tenant->established &= tenant_rule_limits(rule);
        if (tenant->established)
            try_to_establish(table, tenant);
        if (tenant->node.place)
            relist(table, tenant);
    }
    table->rule = *rule;
}

void ballast_tenants_configure(tenant_table *table, const ballast_policy *policy, ballast_time now)
{
    tenant_rule rule = ballast_tenant_rule_of(policy);
    lock(table);
    if (!bucket_same_shape(rule.bucket, table->rule.bucket) ||
        rule.max_concurrent != table->rule.max_concurrent ||
        policy->max_tenants != table->max_tenants) {
        table->max_tenants = policy->max_tenants;
        change_rule(table, &rule, now);
    }
    settle(table, now);
    unlock(table);
}

/* Takes over `own`, which may be NULL, unless it runs out of memory. */
static bool replace_own_rule(tenant_table *table, const char *name, tenant_rule *own,
                             ballast_time now)
{
    uint32_t hash = hash_of(table, name);
    tenant_state *tenant = ballast_tenant_index_find(&table->index, name, hash);
    if (!own && !(tenant && tenant->own_rule))
        return true;
    tenant = tenant ? tenant : add(table, name, hash, now);
    if (!tenant || (!own && !ballast_heap_add(&table->forgettable, &tenant->node, now)))
        return false;
    if (own)
        unlist(table, tenant);
    ballast_tenant_change_rule(tenant, rule_of(table, tenant), own ? own : &table->rule, now);
    tenant_rule *old = atomic_exchange(&tenant->own_rule, own);
    table->with_own_rule = table->with_own_rule + (own != NULL) - (old != NULL);
    free(old);
    return true;
}

bool ballast_tenants_set_rule(tenant_table *table, const char *name, const tenant_rule *rule,
                              ballast_time now)
{
    tenant_rule *own = rule ? malloc(sizeof *own) : NULL;
    if (rule && !own)
        return false;
    if (own)
        *own = *rule;
    lock(table);
    draw_key(table);
    bool replaced = replace_own_rule(table, name, own, now);
    settle(table, now);
    unlock(table);
    if (!replaced)
        free(own);
    return replaced;
}

size_t ballast_tenants_count(tenant_table *table)
{
    lock(table);
    size_t count = table->index.count;
    unlock(table);
    return count;
}

/* Calls. */

static tenant_entry enter(tenant_table *table, const char *name, uint32_t hash, ballast_time now)
{
    tenant_state *tenant = ballast_tenant_index_find(&table->index, name, hash);
    if (!tenant_rule_limits(&table->rule) && !(tenant && tenant->own_rule))
        return (tenant_entry){.kind = TENANT_UNLIMITED};
    if (!tenant) {
        if (!shrink_to(table, table->max_tenants - 1, now)) {
            ballast_time due = heap_first(&table->forgettable).due;
            return (tenant_entry){TENANT_NO_ROOM,
                                  .retry_after = due == BALLAST_OFF ? 0 : due - now};
        }
        tenant = add(table, name, hash, now);
        if (!tenant)
            return (tenant_entry){.kind = TENANT_NO_MEMORY};
    } else if (!tenant->established && !tenant->own_rule) {
        try_to_establish(table, tenant);
    }
    tenant->calls++;
    tenant->last_call = now;
    return (tenant_entry){TENANT_ENTERED, .tenant = tenant};
}

tenant_entry ballast_tenants_enter(tenant_table *table, const char *name, ballast_time now)
{
    if (name_too_long(name))
        return (tenant_entry){.kind = TENANT_NAME_TOO_LONG};
    if (!atomic_load(&table->in_use))
        return (tenant_entry){.kind = TENANT_UNLIMITED};
    uint32_t hash = hash_of(table, name);
    lock(table);
    tenant_entry entry = enter(table, name, hash, now);
    unlock(table);
    return entry;
}

void ballast_tenants_leave(tenant_table *table, tenant_state *tenant)
{
    lock(table);
    if (--tenant->calls == 0 && tenant->parked)
        relist(table, tenant);
    unlock(table);
}

tenant_answer ballast_tenants_admit(tenant_table *table, tenant_state *tenant, tenant_hold *hold,
                                    const tenant_request *request, ballast_time now)
{
    lock(table);
    tenant_answer answer = ballast_tenant_admit(tenant, rule_of(table, tenant), hold, request, now);
    unlock(table);
    return answer;
}

void ballast_tenants_give_back(tenant_table *table, tenant_state *tenant, tenant_hold *hold,
                               uint32_t cost, queue_place *place)
{
    lock(table);
    ballast_tenant_give_back(tenant, rule_of(table, tenant), hold, cost, place);
    unlock(table);
}

void ballast_tenants_free_slot(tenant_table *table, tenant_state *tenant, tenant_hold hold)
{
    lock(table);
    ballast_tenant_free_slot(tenant, rule_of(table, tenant), hold);
    unlock(table);
}
