/* One guard's endpoints as a report shows them: at one moment, and BALLAST_MAX_ENDPOINTS at most.
 */
#ifndef BALLAST_CORE_REPORT_ENDPOINT_LIST_H
#define BALLAST_CORE_REPORT_ENDPOINT_LIST_H

#include <ballast/guard.h>

typedef struct endpoint_list {
    ballast_endpoint_status *items; /* yours to free; NULL if the guard has no balancer */
    size_t count;
} endpoint_list;

/* False when out of memory, and the list is then empty. */
bool ballast_endpoint_list_take(endpoint_list *list, ballast_guard *guard, ballast_error *error);

#endif
