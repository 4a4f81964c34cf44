/*
 * The addresses behind a client's host names. Nothing here waits for a lookup, and a lookup never
 * touches the client. Each call takes a URL, of which only the host matters. Thread-safe.
 */
#ifndef BALLAST_HTTP_CLIENT_RESOLVER_H
#define BALLAST_HTTP_CLIENT_RESOLVER_H

#include <ballast/base.h>

#include "core/base/mutex.h"
#include "http/client/lookup.h"

/* An address that has been out of use for this long may now be a stranger's. */
#define ADDRESS_TRUST (5 * BALLAST_MINUTE)

#define LONGEST_LOOKUP_AGE BALLAST_MINUTE

typedef enum address_standing {
    ADDRESS_CURRENT,  /* or the best to be had, while lookups fail or hang */
    ADDRESS_DOUBTFUL, /* the answer is too old, and a new one can be expected */
    ADDRESS_GONE,
} address_standing;

typedef struct http_resolver {
    atomic_uint lookups;       /* begun, and not yet collected */
    atomic_bool found_several; /* addresses for one name, at some time */
    ballast_mutex mutex;
    struct host_name *names;
} http_resolver;

void ballast_resolver_init(http_resolver *resolver);
void ballast_resolver_destroy(http_resolver *resolver);

/*
 * The last good answer for the URL's host, in an order that stays. Returns 0 unless there are two
 * or more: libcurl needs no help with one.
 */
size_t ballast_resolver_addresses(http_resolver *resolver, const char *url,
                                  http_address addresses[ADDRESSES_PER_NAME]);

/* Whether a proxy looks the host up. `proxy` is the setting, or NULL. */
bool ballast_resolver_is_bypassed(const char *url, const char *proxy);

/* False if the URL's host is an address, or a name that has been found to have only one. */
bool ballast_resolver_may_have_several(http_resolver *resolver, const char *url);

/*
 * Begins a lookup, unless one is running or the last began less than `age` ago. Returns whether the
 * name has addresses to go by. It forgets them when it is long out of use, as they may have passed
 * to a stranger.
 */
bool ballast_resolver_refresh(http_resolver *resolver, const char *url, ballast_time age,
                              ballast_time now);

/* Whether the address is still the name's. In steady use, an answer is renewed at `usual_age`. */
address_standing ballast_resolver_standing(http_resolver *resolver, const char *url,
                                           const char *address, ballast_time usual_age,
                                           ballast_time now);

/* libcurl could not look the name up, so the last good answer serves however old it is. */
void ballast_resolver_lookup_failed(http_resolver *resolver, const char *url);

/* Takes in the lookups that have ended. True if an answer has changed. */
bool ballast_resolver_collect(http_resolver *resolver);

/* Whether the name has no answer to go by, and a lookup begun after `since` may bring one. */
bool ballast_resolver_is_awaited(http_resolver *resolver, const char *url, ballast_time since);

/* The address has accepted a connection. In a first answer, it goes to the front. */
void ballast_resolver_connected(http_resolver *resolver, const char *url, const char *address);

/* A transfer to the address has failed, in any way. */
void ballast_resolver_failed(http_resolver *resolver, const char *url, const char *address);

/*
 * The best address to try after this one, or none. Those that have failed come last, and the latest
 * to fail last of all. `tried` starts at 0, and has a bit for each.
 */
http_address ballast_resolver_other(http_resolver *resolver, const char *url, const char *address,
                                    uint64_t *tried);

#endif
