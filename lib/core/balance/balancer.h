/* Reading a balancer without room for all of its endpoints. */
#ifndef BALLAST_CORE_BALANCE_BALANCER_H
#define BALLAST_CORE_BALANCE_BALANCER_H

#include <ballast/balance.h>

typedef void endpoint_visitor(const ballast_endpoint_status *status, void *user);

/* `visit` runs under the balancer's lock, for each endpoint in the list's order. */
void ballast_balancer_visit(ballast_balancer *balancer, endpoint_visitor *visit, void *user,
                            ballast_time now);

#endif
