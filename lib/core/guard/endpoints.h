/* The balancers that a guard reports on. Each client that shares the guard may have its own. */
#ifndef BALLAST_CORE_GUARD_ENDPOINTS_H
#define BALLAST_CORE_GUARD_ENDPOINTS_H

#include <ballast/guard.h>

/* A capacity that is enough for ballast_guard_endpoints(), until a list changes. */
size_t ballast_guard_endpoint_room(ballast_guard *guard);

#endif
