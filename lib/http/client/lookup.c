#include "http/client/lookup.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/mutex.h"
#include "core/base/thread.h"

struct http_lookup {
    atomic_uint owners;
    atomic_bool ended; /* after which the thread writes nothing */
    unsigned forks;
    size_t count;
    http_address addresses[ADDRESSES_PER_NAME];
    char host[];
};

http_address ballast_address_from(const struct sockaddr *address)
{
    http_address named = {0};
    const struct sockaddr_in *v4 = (const void *)address;
    const struct sockaddr_in6 *v6 = (const void *)address;
    if (address->sa_family == AF_INET)
        inet_ntop(AF_INET, &v4->sin_addr, named.text, sizeof named.text);
    else if (address->sa_family == AF_INET6 && v6->sin6_scope_id == 0)
        inet_ntop(AF_INET6, &v6->sin6_addr, named.text, sizeof named.text);
    return named;
}

size_t ballast_address_find(const http_address *addresses, size_t count, const char *text)
{
    size_t place = 0;
    while (place < count && strcmp(addresses[place].text, text) != 0)
        place++;
    return place;
}

static void add(http_lookup *lookup, http_address address)
{
    if (*address.text && lookup->count < ADDRESSES_PER_NAME &&
        ballast_address_find(lookup->addresses, lookup->count, address.text) == lookup->count)
        lookup->addresses[lookup->count++] = address;
}

static void *ask(void *user)
{
    http_lookup *lookup = user;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    if (getaddrinfo(lookup->host, NULL, &hints, &found) == 0) {
        for (const struct addrinfo *one = found; one; one = one->ai_next)
            add(lookup, ballast_address_from(one->ai_addr));
        freeaddrinfo(found);
    }
    atomic_store(&lookup->ended, true);
    ballast_lookup_release(lookup);
    return NULL;
}

http_lookup *ballast_lookup_start(const char *host)
{
    size_t size = strlen(host) + 1;
    http_lookup *lookup = calloc(1, sizeof *lookup + size);
    if (!lookup)
        return NULL;
    atomic_init(&lookup->owners, 2);
    lookup->forks = ballast_fork_count();
    memcpy(lookup->host, host, size);
    pthread_t thread;
    if (!thread_start(&thread, ask, lookup)) {
        free(lookup);
        return NULL;
    }
    pthread_detach(thread);
    return lookup;
}

static bool is_inherited(const http_lookup *lookup)
{
    return lookup->forks != ballast_fork_count();
}

bool ballast_lookup_answer(const http_lookup *lookup, const http_address **addresses, size_t *count)
{
    bool ended = atomic_load(&lookup->ended);
    *addresses = lookup->addresses;
    *count = ended ? lookup->count : 0;
    return ended || is_inherited(lookup);
}

void ballast_lookup_release(http_lookup *lookup)
{
    if (lookup && (is_inherited(lookup) || atomic_fetch_sub(&lookup->owners, 1) == 1))
        free(lookup);
}
