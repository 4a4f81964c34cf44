/* One tenant's tokens and slots. The table does the locking. */
#ifndef BALLAST_CORE_GUARD_TENANT_H
#define BALLAST_CORE_GUARD_TENANT_H

#include "core/base/heap.h"
#include "core/concurrency/queue.h"
#include "core/limiter/bucket.h"

typedef struct tenant_rule {
    bucket_shape bucket; /* zeros if the rate is not limited */
    uint32_t max_concurrent;
} tenant_rule;

#define NO_TENANT_RULE ((tenant_rule){.max_concurrent = BALLAST_COUNT_OFF})

typedef struct tenant_state {
    heap_node node; /* first, so that it leads back here */
    ballast_time full_at, last_call;
    _Atomic(tenant_rule *) own_rule; /* if the program gave it one */
    waiter_queue *waiters;           /* only while it has some */
    uint32_t hash;
    uint32_t calls; /* that point to it */
    uint32_t slots; /* in use */
    bool established;
    bool parked; /* it is at the back of the heap until its calls end */
    char name[];
} tenant_state;

/* What a call has from its tenant for the attempt that is at the gates. It starts as zeros. */
typedef struct tenant_hold {
    uint8_t token : 1, place : 1, slot : 1;
    uint8_t retry : 1; /* the attempt was paid for from the shared retry budget */
    uint8_t forks : 4; /* tells a slot or place in this process from one in its parent */
} tenant_hold;

typedef struct tenant_request {
    uint32_t cost;
    int8_t priority;
    bool may_queue;            /* for a slot, from now on */
    queue_place *place;        /* where it is or will be queued, with its waker set */
    ballast_time latest_token; /* the last instant to which it may wait for tokens */
} tenant_request;

typedef struct tenant_answer {
    enum {
        TENANT_ADMITTED,
        TENANT_WAIT,   /* it has tokens for `time` */
        TENANT_QUEUED, /* for a slot */
        TENANT_TOO_SOON,
        TENANT_BAD_COST,
        TENANT_TOO_BUSY,
    } kind;
    ballast_time time; /* when the tokens are there */
} tenant_answer;

static inline bool tenant_rule_limits(const tenant_rule *rule)
{
    return rule->bucket.interval > 0 || rule->max_concurrent != BALLAST_COUNT_OFF;
}

/* Takes tokens, and a slot once they are due. Ask again after a wait; give back after a refusal. */
tenant_answer ballast_tenant_admit(tenant_state *tenant, const tenant_rule *rule, tenant_hold *hold,
                                   const tenant_request *request, ballast_time now);

void ballast_tenant_give_back(tenant_state *tenant, const tenant_rule *rule, tenant_hold *hold,
                              uint32_t cost, queue_place *place);

/* For an attempt that was made. */
void ballast_tenant_free_slot(tenant_state *tenant, const tenant_rule *rule, tenant_hold hold);

void ballast_tenant_change_rule(tenant_state *tenant, const tenant_rule *old,
                                const tenant_rule *rule, ballast_time now);

#endif
