#include "core/guard/tenant_index.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_CELLS = 16
};

/*
 * In a large table, each tenant that is looked at is a wait for memory. So a cell points a few
 * bytes into its tenant, by a tag from the hash, which rules out most others with no such look.
 */
#define TAGS alignof(max_align_t)

typedef struct tenant_cells {
    size_t mask;
    _Atomic(char *) of[];
} tenant_cells;

static size_t tag_of_hash(uint32_t hash)
{
    return hash / (UINT32_MAX / TAGS + 1);
}

static size_t tag_of_cell(const char *cell)
{
    return (uintptr_t)cell % TAGS;
}

static tenant_state *tenant_in(char *cell)
{
    return cell ? (tenant_state *)(cell - tag_of_cell(cell)) : NULL;
}

/* Release, so that a forked child never sees a later store without an earlier one. */
static void put(tenant_cells *cells, size_t at, tenant_state *tenant)
{
    char *cell = tenant ? (char *)tenant + tag_of_hash(tenant->hash) : NULL;
    atomic_store_explicit(&cells->of[at], cell, memory_order_release);
}

static bool is_named(const tenant_state *tenant, const char *name, uint32_t hash)
{
    __builtin_prefetch(tenant); /* its bucket, which may be in the cache line before its name */
    return tenant->hash == hash && strcmp(tenant->name, name) == 0;
}

/* The cell that has this name, or else the empty one where it belongs. */
static size_t locate(tenant_cells *cells, const char *name, uint32_t hash)
{
    for (size_t at = hash & cells->mask;; at = (at + 1) & cells->mask) {
        char *cell = cells->of[at];
        if (!cell ||
            (tag_of_cell(cell) == tag_of_hash(hash) && is_named(tenant_in(cell), name, hash)))
            return at;
    }
}

static void insert(tenant_cells *cells, tenant_state *tenant)
{
    put(cells, locate(cells, tenant->name, tenant->hash), tenant);
}

/* A later tenant of the run moves up into the hole, unless that is before its own first cell. */
static void vacate(tenant_cells *cells, size_t hole)
{
    size_t mask = cells->mask;
    tenant_state *tenant;
    for (size_t at = (hole + 1) & mask; (tenant = tenant_in(cells->of[at])); at = (at + 1) & mask) {
        if (((at - tenant->hash) & mask) >= ((at - hole) & mask)) {
            put(cells, hole, tenant);
            hole = at;
        }
    }
    put(cells, hole, NULL);
}

static bool make_room(tenant_index *index)
{
    tenant_cells *old = index->cells;
    if (old && 5 * index->count < 4 * old->mask)
        return true;
    size_t size = old ? 2 * (old->mask + 1) : FEWEST_CELLS;
    tenant_cells *cells = calloc(1, sizeof *cells + size * sizeof *cells->of);
    if (!cells)
        return false;
    cells->mask = size - 1;
    size_t cursor = 0;
    for (tenant_state *tenant; (tenant = ballast_tenant_index_next(index, &cursor));)
        insert(cells, tenant);
    index->cells = cells;
    free(old);
    return true;
}

tenant_state *ballast_tenant_index_find(tenant_index *index, const char *name, uint32_t hash)
{
    tenant_cells *cells = index->cells;
    return cells ? tenant_in(cells->of[locate(cells, name, hash)]) : NULL;
}

bool ballast_tenant_index_add(tenant_index *index, tenant_state *tenant)
{
    if (!make_room(index))
        return false;
    insert(index->cells, tenant);
    index->count++;
    return true;
}

void ballast_tenant_index_remove(tenant_index *index, const tenant_state *tenant)
{
    vacate(index->cells, locate(index->cells, tenant->name, tenant->hash));
    index->count--;
}

tenant_state *ballast_tenant_index_next(tenant_index *index, size_t *cursor)
{
    tenant_cells *cells = index->cells;
    tenant_state *tenant = NULL;
    while (cells && !tenant && *cursor <= cells->mask)
        tenant = tenant_in(cells->of[(*cursor)++]);
    return tenant;
}

/* At most one tenant is in two cells: it had moved up, and its old cell was not yet filled. */
void ballast_tenant_index_mend(tenant_index *index)
{
    size_t cursor = 0;
    for (tenant_state *tenant; (tenant = ballast_tenant_index_next(index, &cursor));)
        if (locate(index->cells, tenant->name, tenant->hash) != cursor - 1)
            vacate(index->cells, cursor - 1);
    index->count = cursor = 0;
    while (ballast_tenant_index_next(index, &cursor))
        index->count++;
}

void ballast_tenant_index_destroy(tenant_index *index)
{
    free(atomic_exchange(&index->cells, NULL));
}
