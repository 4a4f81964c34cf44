/* What the guard needs of a balancer, beyond its public functions. */
#ifndef BALLAST_CORE_BALANCE_BALANCER_H
#define BALLAST_CORE_BALANCE_BALANCER_H

#include <ballast/balance.h>

/*
 * As ballast_balancer_pick(), but an endpoint whose last attempt failed at `since` or later counts
 * as down. Given a call's start, that covers all that the call has tried, with no list of them.
 */
const ballast_endpoint *ballast_balancer_pick_since(ballast_balancer *balancer, uint32_t avoid,
                                                    ballast_time since, ballast_time now);

/* For a set of endpoints in one word. In a long list, several share a bit. */
static inline uint64_t endpoint_bit(uint32_t id)
{
    return UINT64_C(1) << id % 64;
}

/* Forgets the failures of that set of endpoints, which have turned out not to be theirs. */
void ballast_balancer_forgive(ballast_balancer *balancer, uint64_t endpoints);

typedef void endpoint_visitor(const ballast_endpoint_status *status, void *user);

/* `visit` runs under the balancer's lock, for each endpoint in the list's order. */
void ballast_balancer_visit(ballast_balancer *balancer, endpoint_visitor *visit, void *user,
                            ballast_time now);

#endif
