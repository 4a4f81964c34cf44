/*
 * Tenants by name: a hash table with linear probing. Zero it to begin; the owner does the locking.
 * Each change is a series of stores that loses no tenant, so a fork may come between any two.
 */
#ifndef BALLAST_CORE_GUARD_TENANT_INDEX_H
#define BALLAST_CORE_GUARD_TENANT_INDEX_H

#include "core/guard/tenant.h"

typedef struct tenant_index {
    _Atomic(struct tenant_cells *) cells;
    size_t count;
} tenant_index;

/* NULL if there is none. */
tenant_state *ballast_tenant_index_find(tenant_index *index, const char *name, uint32_t hash);

/* It must come from malloc(), and its name must be new. False when out of memory. */
bool ballast_tenant_index_add(tenant_index *index, tenant_state *tenant);

void ballast_tenant_index_remove(tenant_index *index, const tenant_state *tenant);

/* Start with `*cursor` at 0, and change nothing on the way. NULL after the last. */
tenant_state *ballast_tenant_index_next(tenant_index *index, size_t *cursor);

/* Finishes a change that a fork cut short. */
void ballast_tenant_index_mend(tenant_index *index);

/* The tenants are the owner's to free. */
void ballast_tenant_index_destroy(tenant_index *index);

#endif
