/* Many clients, each with a real guard, on virtual time. The same input gives the same figures. */
#ifndef BALLAST_COMMAND_SIM_SIM_H
#define BALLAST_COMMAND_SIM_SIM_H

#include <ballast/http.h>

#include "sim/figures.h"

/* One way of guarding the calls, and how it did. */
typedef struct sim_variant {
    const char *name;
    ballast_policy policy;     /* must be valid */
    ballast_http_options http; /* only its fallbacks matter */
    bool in_turn;              /* it has no balancer, and each attempt goes to the next replica */

    sim_figures figures;
    sim_timeline *timeline; /* filled in unless it is NULL */
} sim_variant;

/* With no fallback. */
sim_variant sim_variant_of(const char *name, const ballast_policy *policy);

/* What a program would have without Ballast. Both keep the timeouts of `policy`, and take the
 * replicas in turn. */
sim_variant sim_no_guard(const ballast_policy *policy);
sim_variant sim_plain_retries(const ballast_policy *policy);

/* False after complaining, if more calls were in progress at once than it has room for. */
bool sim_run(const sim_scenario *scenario, sim_variant *variant);

/* Whether over one point fewer of the calls were ok than with no guard. */
static inline bool sim_is_loss(const sim_figures *figures, const sim_figures *unguarded)
{
    return share_ok(figures->score) < share_ok(unguarded->score) - 0.01;
}

#endif
