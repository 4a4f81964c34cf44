#include "http/client/endpoints.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/name.h"
#include "http/message/url.h"

/* A list that is being made. */
typedef struct listing {
    ballast_endpoint endpoints[BALLAST_MAX_ENDPOINTS];
    char names[BALLAST_MAX_ENDPOINTS][LONGEST_NAME + 1];
    url_origin origins[BALLAST_MAX_ENDPOINTS]; /* of each base */
    size_t count;
    bool has_addresses, spread;
} listing;

static bool spreads_over_addresses(ballast_guard *guard)
{
    ballast_policy policy;
    ballast_guard_policy(guard, &policy);
    return policy.dns_balance == BALLAST_SWITCH_ON;
}

/* A name that may turn out to have several addresses must be able to fail over in its first call.
 */
static bool needs_choosing(const http_bases *bases, http_resolver *resolver, const char *proxy)
{
    return bases->count > 1 ||
           (bases->count == 1 && !ballast_resolver_is_bypassed(bases->urls[0], proxy) &&
            ballast_resolver_may_have_several(resolver, bases->urls[0]));
}

static uint16_t first_free_number(const listing *list, const uint16_t *numbers, size_t count,
                                  size_t base)
{
    bool taken[BALLAST_MAX_ENDPOINTS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        taken[numbers[i]] |= strcmp(list->origins[i].text, list->origins[base].text) == 0;
    uint16_t number = 1;
    while (taken[number])
        number++;
    return number;
}

/*
 * A name has only the origin, as any other part of a URL may be a secret. A number tells apart the
 * bases of one origin. Health goes with the name, so a base that stays keeps its number.
 */
static uint16_t *number_bases(listing *list, const http_bases *bases, const http_endpoints *former)
{
    uint16_t *numbers = calloc(bases->count, sizeof *numbers);
    if (!numbers)
        return NULL;
    for (size_t i = 0; i < bases->count; i++) {
        list->origins[i] = ballast_url_origin_to_show(bases->urls[i]);
        size_t place = former->listed ? ballast_bases_find(former->listed, bases->urls[i]) : 0;
        if (former->listed && place < former->listed->count)
            numbers[i] = former->numbers[place];
    }
    for (size_t i = 0; i < bases->count; i++)
        if (numbers[i] == 0)
            numbers[i] = first_free_number(list, numbers, bases->count, i);
    return numbers;
}

static bool add(listing *list, const http_bases *bases, size_t base, unsigned number,
                const http_address *address)
{
    size_t size = strlen(bases->urls[base]) + 1;
    http_endpoint *endpoint = malloc(sizeof *endpoint + size);
    if (!endpoint)
        return false;
    endpoint->address = *address;
    memcpy(endpoint->url, bases->urls[base], size);

    bool has_address = address->text[0] != '\0';
    char suffix[16] = "";
    if (number > 1)
        snprintf(suffix, sizeof suffix, " #%u", number);
    char *name = list->names[list->count];
    snprintf(name, sizeof list->names[0], "%s%s%s%.*s", list->origins[base].text, suffix,
             has_address ? " at " : "", (int)sizeof address->text, address->text);
    list->has_addresses |= has_address;
    list->endpoints[list->count++] = (ballast_endpoint){
        .name = name,
        .data = endpoint,
        .group = has_address && !list->spread ? (uint32_t)base + 1 : 0,
        .backup = base >= bases->primaries,
    };
    return true;
}

/* Where addresses would pass the limit, each base gets an equal part of the room that is left. */
static bool add_all(listing *list, const http_bases *bases, const uint16_t *numbers,
                    http_resolver *resolver)
{
    for (size_t base = 0; base < bases->count; base++) {
        http_address addresses[ADDRESSES_PER_NAME];
        size_t count = ballast_resolver_addresses(resolver, bases->urls[base], addresses);
        size_t room = (BALLAST_MAX_ENDPOINTS - list->count) / (bases->count - base);
        if (count == 0 || room == 1) {
            addresses[0] = (http_address){0};
            count = 1;
        }
        for (size_t i = 0; i < count && i < room; i++)
            if (!add(list, bases, base, numbers[base], &addresses[i]))
                return false;
    }
    return true;
}

static bool hand_over(http_endpoints *endpoints, const listing *list)
{
    if (endpoints->balancer)
        return ballast_balancer_replace(endpoints->balancer, list->endpoints, list->count, NULL);
    ballast_balancer_options options;
    ballast_balancer_options_init(&options);
    options.release = free;
    endpoints->balancer = ballast_balancer_new(list->endpoints, list->count, &options, NULL);
    return endpoints->balancer != NULL;
}

static bool relist(http_endpoints *endpoints, http_bases *bases, http_resolver *resolver,
                   bool spread)
{
    listing *list = malloc(sizeof *list);
    if (!list)
        return false;
    list->count = 0;
    list->has_addresses = false;
    list->spread = spread;
    uint16_t *numbers = number_bases(list, bases, endpoints);
    bool done = numbers && add_all(list, bases, numbers, resolver) && hand_over(endpoints, list);
    if (done) {
        http_endpoints former = *endpoints;
        endpoints->listed = ballast_bases_retain(bases);
        endpoints->numbers = numbers;
        endpoints->count = list->count;
        endpoints->has_addresses = list->has_addresses;
        endpoints->spread = spread;
        ballast_bases_release(former.listed);
        numbers = former.numbers;
    }
    for (size_t i = 0; !done && i < list->count; i++)
        free(list->endpoints[i].data);
    free(numbers);
    free(list);
    return done;
}

static bool show(http_endpoints *endpoints, ballast_guard *guard, bool wanted)
{
    if (wanted && !endpoints->shown && !ballast_guard_attach_balancer(guard, endpoints->balancer))
        return false;
    if (!wanted && endpoints->shown)
        ballast_guard_detach_balancer(guard, endpoints->balancer);
    endpoints->shown = wanted;
    return true;
}

bool ballast_endpoints_refresh(http_endpoints *endpoints, http_bases *bases,
                               http_resolver *resolver, const char *proxy, ballast_guard *guard)
{
    if (endpoints->current &&
        (!endpoints->has_addresses || endpoints->spread == spreads_over_addresses(guard)))
        return true;
    endpoints->current = false;
    endpoints->in_use = needs_choosing(bases, resolver, proxy);
    /* Even if new calls do without it, those in flight must not retry at a base that has gone. */
    bool listed = endpoints->in_use || (endpoints->balancer && bases->count > 0);
    if (listed && !relist(endpoints, bases, resolver, spreads_over_addresses(guard)))
        return false;
    endpoints->has_addresses &= listed;
    endpoints->current = show(endpoints, guard, endpoints->in_use && endpoints->count > 1);
    return endpoints->current;
}

void ballast_endpoints_destroy(http_endpoints *endpoints, ballast_guard *guard)
{
    show(endpoints, guard, false);
    ballast_balancer_free(endpoints->balancer);
    ballast_bases_release(endpoints->listed);
    free(endpoints->numbers);
}
