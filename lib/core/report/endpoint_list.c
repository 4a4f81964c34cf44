#include "core/report/endpoint_list.h"

#include <stdlib.h>

#include "core/base/fail.h"
#include "core/guard/endpoints.h"

bool ballast_endpoint_list_take(endpoint_list *list, ballast_guard *guard, ballast_error *error)
{
    *list = (endpoint_list){0};
    size_t room = ballast_guard_endpoint_room(guard);
    if (room == 0)
        return true;
    room = room < BALLAST_MAX_ENDPOINTS ? room : BALLAST_MAX_ENDPOINTS;
    list->items = calloc(room, sizeof *list->items);
    if (!list->items) {
        ballast_out_of_memory(error);
        return false;
    }
    list->count = ballast_guard_endpoints(guard, list->items, room);
    return true;
}
