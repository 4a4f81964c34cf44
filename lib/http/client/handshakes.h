/*
 * A bound on the connections that one client is opening. A burst that opened them all at once would
 * finish none in time. The rest queue, and most get a connection that another request is done with.
 * Thread-safe.
 */
#ifndef BALLAST_HTTP_CLIENT_HANDSHAKES_H
#define BALLAST_HTTP_CLIENT_HANDSHAKES_H

#include <ballast/base.h>
#include <sys/queue.h>

#include "core/base/mutex.h"

struct http_pool;

typedef enum ticket_state {
    TICKET_UNUSED,
    TICKET_WAITING,
    TICKET_GRANTED,
} ticket_state;

/* One transfer's place. Its owner sets the first three fields. */
typedef struct handshake_ticket {
    void (*wake)(void *user); /* runs under the lock when it is granted after a wait */
    void *user;
    uint64_t wants; /* names the connections that it could take over, or is 0 */

    _Atomic ticket_state state;
    struct http_pool *offered; /* once granted: where such a connection is, or NULL */
    unsigned forks;
    TAILQ_ENTRY(handshake_ticket) in_queue;
} handshake_ticket;

typedef struct http_handshakes {
    atomic_size_t waiting;
    _Atomic ballast_time last_progress; /* when a connection was last made or handed on */

    ballast_mutex mutex;
    size_t granted;
    TAILQ_HEAD(, handshake_ticket) queue;
} http_handshakes;

void ballast_handshakes_init(http_handshakes *handshakes);
void ballast_handshakes_destroy(http_handshakes *handshakes);

/* True if the ticket is granted. Otherwise it waits its turn, unless it `insists`. */
bool ballast_handshakes_ask(http_handshakes *handshakes, handshake_ticket *ticket, bool insists);

/* Gives up the ticket, in whatever state it is. */
void ballast_handshakes_leave(http_handshakes *handshakes, handshake_ticket *ticket);

/* Offers the free connection in `pool` to the first that `wants` it. False if none does. */
bool ballast_handshakes_offer(http_handshakes *handshakes, uint64_t wants, struct http_pool *pool,
                              ballast_time now);

#endif
