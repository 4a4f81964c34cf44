#include "core/guard/endpoints.h"

#include <stdlib.h>
#include <string.h>

#include "core/balance/balancer.h"
#include "core/guard/guard.h"

bool ballast_guard_attach_balancer(ballast_guard *guard, ballast_balancer *balancer)
{
    ballast_mutex_lock(&guard->updating);
    attached_balancer **link = &guard->balancers;
    while (*link && (*link)->balancer != balancer)
        link = &(*link)->next;
    if (!*link && (*link = malloc(sizeof **link)))
        **link = (attached_balancer){.balancer = balancer};
    bool attached = *link != NULL;
    ballast_mutex_unlock(&guard->updating);
    return attached;
}

void ballast_guard_detach_balancer(ballast_guard *guard, ballast_balancer *balancer)
{
    ballast_mutex_lock(&guard->updating);
    attached_balancer **link = &guard->balancers;
    while (*link && (*link)->balancer != balancer)
        link = &(*link)->next;
    attached_balancer *found = *link;
    if (found)
        *link = found->next;
    ballast_mutex_unlock(&guard->updating);
    free(found);
}

size_t ballast_guard_endpoint_room(ballast_guard *guard)
{
    ballast_time now = guard_now(guard);
    size_t room = 0;
    ballast_mutex_lock(&guard->updating);
    for (attached_balancer *each = guard->balancers; each; each = each->next)
        room += ballast_balancer_read(each->balancer, NULL, 0, now);
    ballast_mutex_unlock(&guard->updating);
    return room;
}

/* The counts add up. The judgement is that of the balancer that has used it more of late. */
static void combine(ballast_endpoint_status *known, const ballast_endpoint_status *more)
{
    ballast_endpoint_status sum = more->rate > known->rate ? *more : *known;
    sum.in_flight = known->in_flight + more->in_flight;
    sum.attempts = known->attempts + more->attempts;
    sum.failures = known->failures + more->failures;
    sum.rate = known->rate + more->rate;
    *known = sum;
}

typedef struct merged_statuses {
    ballast_endpoint_status *items;
    size_t capacity, count;
    double rate; /* of all, even those that there is no room for */
} merged_statuses;

static void merge(const ballast_endpoint_status *status, void *user)
{
    merged_statuses *all = user;
    size_t index = 0;
    while (index < all->count && strcmp(all->items[index].name, status->name) != 0)
        index++;
    if (index < all->count)
        combine(&all->items[index], status);
    else if (all->count < all->capacity)
        all->items[all->count++] = *status;
    all->rate += status->rate;
}

size_t ballast_guard_endpoints(ballast_guard *guard, ballast_endpoint_status *statuses,
                               size_t capacity)
{
    ballast_time now = guard_now(guard);
    merged_statuses all = {.items = statuses, .capacity = capacity};
    ballast_mutex_lock(&guard->updating);
    for (attached_balancer *each = guard->balancers; each; each = each->next)
        ballast_balancer_visit(each->balancer, merge, &all, now);
    ballast_mutex_unlock(&guard->updating);
    for (size_t i = 0; i < all.count; i++)
        statuses[i].share = all.rate > 0 ? statuses[i].rate / all.rate : 0;
    return all.count;
}
