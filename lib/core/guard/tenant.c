#include "core/guard/tenant.h"

#include <stdlib.h>

#include "core/base/mutex.h"

#define STAMP_MASK 15U

static bool is_from_this_process(tenant_hold hold)
{
    return hold.forks == (ballast_fork_count() & STAMP_MASK);
}

static void leave_queue(tenant_state *tenant, queue_place *place)
{
    ballast_queue_remove(tenant->waiters, place);
    if (tenant->waiters->length == 0) {
        free(tenant->waiters);
        tenant->waiters = NULL;
    }
}

static bool join_queue(tenant_state *tenant, const tenant_request *request)
{
    if (!tenant->waiters) {
        tenant->waiters = malloc(sizeof *tenant->waiters);
        if (!tenant->waiters)
            return false;
        ballast_queue_init(tenant->waiters);
    }
    if (tenant->waiters->length >= BALLAST_QUEUE_LIMIT)
        return false;
    ballast_queue_add(tenant->waiters, request->place, request->priority);
    return true;
}

static void serve_queue(tenant_state *tenant, const tenant_rule *rule)
{
    while (tenant->waiters && tenant->slots < rule->max_concurrent) {
        queue_place *first = ballast_queue_first(tenant->waiters);
        leave_queue(tenant, first);
        tenant->slots++;
        first->state = PLACE_GRANTED;
        first->wake(first->user);
    }
}

/* Unless it is still queued, it then holds a slot or neither. */
static void look_at_queue(tenant_state *tenant, tenant_hold *hold, queue_place *place, bool stays)
{
    bool ours = is_from_this_process(*hold);
    if (ours && place->state == PLACE_WAITING) {
        if (stays)
            return;
        leave_queue(tenant, place);
    }
    hold->place = false;
    hold->slot = ours && place->state == PLACE_GRANTED;
}

static void take_slot(tenant_state *tenant, const tenant_rule *rule, tenant_hold *hold,
                      const tenant_request *request)
{
    hold->forks = ballast_fork_count() & STAMP_MASK;
    hold->slot = tenant->slots < rule->max_concurrent;
    tenant->slots += hold->slot;
    hold->place = !hold->slot && request->may_queue && join_queue(tenant, request);
}

tenant_answer ballast_tenant_admit(tenant_state *tenant, const tenant_rule *rule, tenant_hold *hold,
                                   const tenant_request *request, ballast_time now)
{
    if (rule->bucket.interval > 0 && !hold->token && !hold->place) {
        bucket_charge charge =
            bucket_take(rule->bucket, tenant->full_at, request->cost, now, request->latest_token);
        if (charge.answer == BALLAST_LIMITER_BAD_COST)
            return (tenant_answer){.kind = TENANT_BAD_COST};
        if (charge.answer != BALLAST_LIMITER_GRANTED)
            return (tenant_answer){TENANT_TOO_SOON, charge.ready_at};
        tenant->full_at = charge.full_at;
        hold->token = true;
        if (charge.ready_at > now)
            return (tenant_answer){TENANT_WAIT, charge.ready_at};
    }
    if (hold->place)
        look_at_queue(tenant, hold, request->place, request->may_queue);
    else
        take_slot(tenant, rule, hold, request);
    if (hold->place)
        return (tenant_answer){.kind = TENANT_QUEUED};
    return (tenant_answer){.kind = hold->slot ? TENANT_ADMITTED : TENANT_TOO_BUSY};
}

void ballast_tenant_free_slot(tenant_state *tenant, const tenant_rule *rule, tenant_hold hold)
{
    if (is_from_this_process(hold) && tenant->slots > 0)
        tenant->slots--;
    serve_queue(tenant, rule);
}

/*
 * The shared limiter takes back only its newest reservation, which keeps its rate exact. A tenant
 * gets back any, since it must not pay for a refusal that was not its doing.
 */
void ballast_tenant_give_back(tenant_state *tenant, const tenant_rule *rule, tenant_hold *hold,
                              uint32_t cost, queue_place *place)
{
    if (hold->place)
        look_at_queue(tenant, hold, place, false);
    if (hold->slot)
        ballast_tenant_free_slot(tenant, rule, *hold);
    if (hold->token)
        tenant->full_at = time_sub(tenant->full_at, time_times(rule->bucket.interval, cost));
    hold->token = hold->slot = false;
}

/* A full bucket stays full, or a tenant that was forgotten would do better than one that was not.
 */
void ballast_tenant_change_rule(tenant_state *tenant, const tenant_rule *old,
                                const tenant_rule *rule, ballast_time now)
{
    if (old->bucket.interval == 0 || rule->bucket.interval == 0)
        tenant->full_at = 0;
    else if (tenant->full_at > now && !bucket_same_shape(old->bucket, rule->bucket))
        tenant->full_at = bucket_reshape(old->bucket, rule->bucket, tenant->full_at, now);
    serve_queue(tenant, rule);
}
