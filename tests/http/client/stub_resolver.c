#include "http/client/stub_resolver.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "support/process.h"

atomic_int lookups, own_lookups, failures_left, hanging;
_Atomic(const char *) name_leads_to;
atomic_bool name_has_moved;
ballast_cancel *hang_until;
_Atomic(ballast_cancel *) own_hang_until;

typedef struct answer {
    struct addrinfo entry;
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
} answer;

/* As libc's own would be, this is out of reach of the tests that make allocations fail. */
static void *allocate(size_t size)
{
    void *block = NULL;
    insist(posix_memalign(&block, sizeof block, size) == 0, "memory");
    return memset(block, 0, size);
}

static struct addrinfo *new_answer(const char *address, int family, uint16_t port)
{
    answer *one = allocate(sizeof *one);
    one->entry = (struct addrinfo){.ai_family = family,
                                   .ai_socktype = SOCK_STREAM,
                                   .ai_addrlen = family == AF_INET ? sizeof one->address.v4
                                                                   : sizeof one->address.v6,
                                   .ai_addr = &one->address.any};
    one->address.v4 = (struct sockaddr_in){.sin_family = family, .sin_port = htons(port)};
    inet_pton(family, address,
              family == AF_INET ? (void *)&one->address.v4.sin_addr : &one->address.v6.sin6_addr);
    return &one->entry;
}

static int give(const char *addresses, int wanted, uint16_t port, struct addrinfo **found)
{
    size_t size = strlen(addresses) + 1;
    char *list = memcpy(allocate(size), addresses, size);
    char *rest = NULL;
    struct addrinfo **last = found;
    *found = NULL;
    for (char *one = strtok_r(list, " ", &rest); one; one = strtok_r(NULL, " ", &rest)) {
        int family = strchr(one, ':') ? AF_INET6 : AF_INET;
        if (wanted == AF_UNSPEC || wanted == family) {
            *last = new_answer(one, family, port);
            last = &(*last)->ai_next;
        }
    }
    free(list);
    return *found ? 0 : EAI_NONAME;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names. */
BALLAST_API int getaddrinfo(const char *name, const char *port, const struct addrinfo *hints,
                            struct addrinfo **found)
{
    (void)name;
    bool own = !port;
    if (hints->ai_family != AF_INET6) { /* libcurl 8 asks for each family by itself */
        atomic_fetch_add(own ? &own_lookups : &lookups, 1);
        ballast_cancel *until = own && own_hang_until ? own_hang_until : hang_until;
        if (until) {
            hanging++;
            ballast_sleep_until(BALLAST_OFF, until);
            hanging--;
        }
        if (failures_left-- > 0)
            return EAI_NONAME;
    }
    const char *addresses = name_leads_to;
    addresses = addresses ? addresses : name_has_moved ? "127.0.0.2" : "127.0.0.1";
    return give(addresses, hints->ai_family, own ? 0 : strtol(port, NULL, 10), found);
}

BALLAST_API void freeaddrinfo(struct addrinfo *found)
{
    for (struct addrinfo *next; found; found = next) {
        next = found->ai_next;
        free(found);
    }
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
