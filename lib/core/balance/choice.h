/* The rules that look across a list of endpoints: which to use, and what a failure means. */
#ifndef BALLAST_CORE_BALANCE_CHOICE_H
#define BALLAST_CORE_BALANCE_CHOICE_H

#include "core/balance/score.h"
#include "core/base/random.h"

/* What lasts for as long as a name stays listed. */
typedef struct replica {
    endpoint_score score;
    uint64_t last_turn; /* the list's `turns` when it was last chosen */
    uint64_t attempts, failures;
    double recent; /* its attempts, each counting for less as it ages */
    uint32_t id, group;
    bool backup, standby;
    size_t owners;
    char name[];
} replica;

typedef struct replica_list {
    replica **items;
    size_t count;
    uint64_t turns, next_trial;
    ballast_random random;
} replica_list;

/* An index into the list. `avoid` and `since` are as for ballast_balancer_pick_since(). */
size_t ballast_choice_pick(replica_list *list, uint32_t avoid, ballast_time since,
                           ballast_time now);

/* `subject` may have left the list. */
ballast_outage ballast_choice_learn(replica_list *list, replica *subject,
                                    ballast_endpoint_sign sign, ballast_time latency,
                                    ballast_time now);

/* For a list that has changed: leaves one of each group serving, the same one if it can. */
void ballast_choice_settle_groups(replica_list *list);

#endif
