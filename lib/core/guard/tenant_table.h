/* The tenants that a guard remembers, and which of them it may forget. Safe from any thread. */
#ifndef BALLAST_CORE_GUARD_TENANT_TABLE_H
#define BALLAST_CORE_GUARD_TENANT_TABLE_H

#include <ballast/policy.h>

#include "core/base/mutex.h"
#include "core/base/siphash.h"
#include "core/guard/tenant_index.h"

/* It allocates nothing until a call names a tenant that has a limit. */
typedef struct tenant_table {
    atomic_bool in_use; /* some tenant has a limit */
    siphash_key key;    /* drawn before `in_use` is first set, and then left alone */

    ballast_mutex lock;
    tenant_rule rule;
    uint32_t max_tenants;
    tenant_index index;
    /*
     * Every tenant with no rule of its own, by a time before which it cannot be forgotten. Calls
     * leave that time alone, and it is brought up to date only when room is needed.
     */
    ballast_heap forgettable;
    size_t with_own_rule, established;
    ballast_time forgotten_full_at; /* the latest, for a caller whose time is stale */
} tenant_table;

typedef struct tenant_entry {
    enum {
        TENANT_ENTERED,
        TENANT_UNLIMITED,
        TENANT_NO_ROOM,
        TENANT_NO_MEMORY,
        TENANT_NAME_TOO_LONG,
    } kind;
    tenant_state *tenant;     /* ENTERED: it stays until _leave */
    ballast_time retry_after; /* NO_ROOM: there is none for at least this long */
} tenant_entry;

void ballast_tenants_init(tenant_table *table);
void ballast_tenants_destroy(tenant_table *table);

/* The `tenant_*` settings of a valid policy. */
tenant_rule ballast_tenant_rule_of(const ballast_policy *policy);

void ballast_tenants_configure(tenant_table *table, const ballast_policy *policy, ballast_time now);

/* With NULL, the tenant follows the settings again. False when out of memory. */
bool ballast_tenants_set_rule(tenant_table *table, const char *name, const tenant_rule *rule,
                              ballast_time now);

size_t ballast_tenants_count(tenant_table *table);

/* At the two ends of a call. */
tenant_entry ballast_tenants_enter(tenant_table *table, const char *name, ballast_time now);
void ballast_tenants_leave(tenant_table *table, tenant_state *tenant);

/* In between: those of tenant.h, under the lock and with the tenant's rule. */
tenant_answer ballast_tenants_admit(tenant_table *table, tenant_state *tenant, tenant_hold *hold,
                                    const tenant_request *request, ballast_time now);
void ballast_tenants_give_back(tenant_table *table, tenant_state *tenant, tenant_hold *hold,
                               uint32_t cost, queue_place *place);
void ballast_tenants_free_slot(tenant_table *table, tenant_state *tenant, tenant_hold hold);

#endif
