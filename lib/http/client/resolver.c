#include "http/client/resolver.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "http/client/options.h"
#include "http/message/host.h"

typedef struct host_name {
    struct host_name *next;
    http_lookup *lookup; /* NULL unless one is to be collected */
    ballast_time asked, used;
    ballast_time answered; /* when the last good answer was asked for */
    bool lookup_failed, doubted;
    http_address *addresses; /* the last good answer */
    uint64_t *failed;        /* for each address, `failures` as of its last one, or 0 */
    size_t count;
    uint64_t failures;
    http_address working; /* the last to accept a connection */
    char text[];
} host_name;

void ballast_resolver_init(http_resolver *resolver)
{
    *resolver = (http_resolver){0};
    ballast_mutex_init(&resolver->mutex);
}

static void end_lookup(http_resolver *resolver, host_name *name)
{
    http_lookup *lookup = name->lookup;
    name->lookup = NULL;
    atomic_fetch_sub(&resolver->lookups, lookup != NULL);
    ballast_lookup_release(lookup);
}

static void forget_unused(http_resolver *resolver, ballast_time since)
{
    for (host_name **link = &resolver->names; *link;) {
        host_name *name = *link;
        if (name->used >= since) {
            link = &name->next;
            continue;
        }
        *link = name->next;
        end_lookup(resolver, name);
        free(name->addresses);
        free(name->failed);
        free(name);
    }
}

void ballast_resolver_destroy(http_resolver *resolver)
{
    forget_unused(resolver, BALLAST_OFF);
    ballast_mutex_destroy(&resolver->mutex);
}

static host_name *find(const http_resolver *resolver, const http_host *host)
{
    host_name *name = resolver->names;
    while (name && !curl_strequal(name->text, host->text))
        name = name->next;
    return name;
}

/* Takes the lock, whether or not it finds the name. */
static host_name *lock_name(http_resolver *resolver, const char *url)
{
    http_host host;
    bool named = ballast_host_name(url, &host);
    ballast_mutex_lock(&resolver->mutex);
    return named ? find(resolver, &host) : NULL;
}

size_t ballast_resolver_addresses(http_resolver *resolver, const char *url,
                                  http_address addresses[ADDRESSES_PER_NAME])
{
    const host_name *name = lock_name(resolver, url);
    size_t count = name && name->count > 1 ? name->count : 0;
    if (count)
        memcpy(addresses, name->addresses, count * sizeof *addresses);
    ballast_mutex_unlock(&resolver->mutex);
    return count;
}

bool ballast_resolver_is_bypassed(const char *url, const char *proxy)
{
    http_host host;
    return proxy ? !ballast_proxy_is_none(proxy)
                 : ballast_host_name(url, &host) && ballast_host_is_proxied(url, &host);
}

bool ballast_resolver_may_have_several(http_resolver *resolver, const char *url)
{
    http_host host;
    if (!ballast_host_name(url, &host))
        return false;
    const host_name *name = lock_name(resolver, url);
    bool possible = !name || name->count != 1;
    ballast_mutex_unlock(&resolver->mutex);
    return possible;
}

static host_name *add(http_resolver *resolver, const http_host *host)
{
    size_t size = strlen(host->text) + 1;
    host_name *name = calloc(1, sizeof *name + size);
    if (!name)
        return NULL;
    memcpy(name->text, host->text, size);
    name->next = resolver->names;
    return resolver->names = name;
}

bool ballast_resolver_refresh(http_resolver *resolver, const char *url, ballast_time age,
                              ballast_time now)
{
    http_host host;
    if (!ballast_host_name(url, &host))
        return false;
    ballast_mutex_lock(&resolver->mutex);
    forget_unused(resolver, time_sub(now, ADDRESS_TRUST));
    host_name *name = find(resolver, &host);
    name = name ? name : add(resolver, &host);
    if (name && !name->lookup && (name->asked == 0 || time_sub(now, name->asked) >= age)) {
        name->asked = now;
        name->lookup = ballast_lookup_start(name->text);
        atomic_fetch_add(&resolver->lookups, name->lookup != NULL);
    }
    if (name)
        name->used = now;
    bool several = name && name->count > 1;
    ballast_mutex_unlock(&resolver->mutex);
    return several;
}

address_standing ballast_resolver_standing(http_resolver *resolver, const char *url,
                                           const char *address, ballast_time usual_age,
                                           ballast_time now)
{
    address_standing standing = ADDRESS_GONE;
    host_name *name = lock_name(resolver, url);
    if (name && ballast_address_find(name->addresses, name->count, address) < name->count) {
        bool hangs = name->lookup && time_sub(now, name->asked) >= usual_age;
        name->doubted =
            time_sub(now, name->answered) > 2 * usual_age && !name->lookup_failed && !hangs;
        standing = name->doubted ? ADDRESS_DOUBTFUL : ADDRESS_CURRENT;
    }
    ballast_mutex_unlock(&resolver->mutex);
    return standing;
}

void ballast_resolver_lookup_failed(http_resolver *resolver, const char *url)
{
    host_name *name = lock_name(resolver, url);
    if (name)
        name->lookup_failed = true;
    ballast_mutex_unlock(&resolver->mutex);
}

/* Resolvers shuffle their answers. Calls should not move for that, so those known keep the lead. */
static bool take_answer(host_name *name, const http_address *answer, size_t count)
{
    http_address *ordered = count ? malloc(count * sizeof *ordered) : NULL;
    uint64_t *failed = ordered ? calloc(count, sizeof *failed) : NULL;
    name->lookup_failed = !failed;
    name->doubted = false;
    if (!failed) {
        free(ordered);
        return false;
    }
    name->answered = name->asked;
    const http_address *known = name->count ? name->addresses : &name->working;
    size_t placed = 0;
    for (size_t i = 0; i < (name->count ? name->count : 1); i++)
        if (ballast_address_find(answer, count, known[i].text) < count) {
            failed[placed] = name->count ? name->failed[i] : 0;
            ordered[placed++] = known[i];
        }
    bool changed = count != name->count || placed != count;
    for (size_t i = 0; i < count && placed < count; i++)
        if (ballast_address_find(ordered, placed, answer[i].text) == placed)
            ordered[placed++] = answer[i];

    http_address *former = name->addresses;
    uint64_t *former_failed = name->failed;
    name->count = 0; /* so that a fork finds it whole at every step */
    atomic_signal_fence(memory_order_seq_cst);
    name->addresses = ordered;
    name->failed = failed;
    atomic_signal_fence(memory_order_seq_cst);
    name->count = count;
    free(former);
    free(former_failed);
    return changed;
}

bool ballast_resolver_collect(http_resolver *resolver)
{
    if (atomic_load(&resolver->lookups) == 0)
        return false;
    bool changed = false;
    ballast_mutex_lock(&resolver->mutex);
    for (host_name *name = resolver->names; name; name = name->next) {
        const http_address *answer;
        size_t count;
        if (name->lookup && ballast_lookup_answer(name->lookup, &answer, &count)) {
            changed |= take_answer(name, answer, count);
            if (count > 1)
                atomic_store(&resolver->found_several, true);
            end_lookup(resolver, name);
        }
    }
    ballast_mutex_unlock(&resolver->mutex);
    return changed;
}

bool ballast_resolver_is_awaited(http_resolver *resolver, const char *url, ballast_time since)
{
    if (atomic_load(&resolver->lookups) == 0)
        return false;
    const host_name *name = lock_name(resolver, url);
    bool awaited =
        name && name->lookup && (name->count == 0 || name->doubted) && name->asked > since;
    ballast_mutex_unlock(&resolver->mutex);
    return awaited;
}

void ballast_resolver_connected(http_resolver *resolver, const char *url, const char *address)
{
    host_name *name = lock_name(resolver, url);
    if (name)
        snprintf(name->working.text, sizeof name->working.text, "%s", address);
    ballast_mutex_unlock(&resolver->mutex);
}

void ballast_resolver_failed(http_resolver *resolver, const char *url, const char *address)
{
    host_name *name = lock_name(resolver, url);
    size_t place = name ? ballast_address_find(name->addresses, name->count, address) : 0;
    if (name && place < name->count)
        name->failed[place] = ++name->failures;
    ballast_mutex_unlock(&resolver->mutex);
}

http_address ballast_resolver_other(http_resolver *resolver, const char *url, const char *address,
                                    uint64_t *tried)
{
    http_address other = {0};
    const host_name *name = lock_name(resolver, url);
    size_t count = name ? name->count : 0;
    size_t first = name ? ballast_address_find(name->addresses, count, name->working.text) : 0;
    size_t failed = name ? ballast_address_find(name->addresses, count, address) : 0;
    *tried |= failed < count ? UINT64_C(1) << failed : 0;
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t place = (first + i) % count;
        if (!(*tried >> place & 1) && name->failed[place] < earliest) {
            earliest = name->failed[place];
            other = name->addresses[place];
        }
    }
    ballast_mutex_unlock(&resolver->mutex);
    return other;
}
