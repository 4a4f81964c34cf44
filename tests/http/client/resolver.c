#include "http/client/resolver.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>

#include "support/process.h"

atomic_int lookups, failures_left, hanging;
atomic_bool name_has_moved;
ballast_cancel *hang_until;

typedef struct answer {
    struct addrinfo entry;
    struct sockaddr_in address;
} answer;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names. */
BALLAST_API int getaddrinfo(const char *name, const char *port, const struct addrinfo *hints,
                            struct addrinfo **found)
{
    (void)name;
    if (hints->ai_family == AF_INET6)
        return EAI_NONAME;
    lookups++;
    if (hang_until) {
        hanging++;
        ballast_sleep_until(BALLAST_OFF, hang_until);
        hanging--;
    }
    if (failures_left-- > 0)
        return EAI_NONAME;
    answer *loopback = must(calloc(1, sizeof *loopback));
    loopback->address =
        (struct sockaddr_in){.sin_family = AF_INET,
                             .sin_port = htons(port ? strtol(port, NULL, 10) : 0),
                             .sin_addr.s_addr = htonl(INADDR_LOOPBACK + name_has_moved)};
    loopback->entry = (struct addrinfo){.ai_family = AF_INET,
                                        .ai_socktype = SOCK_STREAM,
                                        .ai_addrlen = sizeof loopback->address,
                                        .ai_addr = (struct sockaddr *)&loopback->address};
    *found = &loopback->entry;
    return 0;
}

BALLAST_API void freeaddrinfo(struct addrinfo *found)
{
    free(found);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
