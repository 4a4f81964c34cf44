#include "http/client/handshakes.h"

enum {
    MOST_HANDSHAKES = 64
};

static void forget_tickets(http_handshakes *handshakes)
{
    atomic_store(&handshakes->waiting, 0);
    handshakes->granted = 0;
    TAILQ_INIT(&handshakes->queue);
}

static void lock(http_handshakes *handshakes)
{
    if (ballast_mutex_lock(&handshakes->mutex))
        forget_tickets(handshakes); /* their owners did not come through the fork */
}

void ballast_handshakes_init(http_handshakes *handshakes)
{
    atomic_init(&handshakes->last_progress, 0);
    ballast_mutex_init(&handshakes->mutex);
    forget_tickets(handshakes);
}

void ballast_handshakes_destroy(http_handshakes *handshakes)
{
    ballast_mutex_destroy(&handshakes->mutex);
}

static void dequeue(http_handshakes *handshakes, handshake_ticket *ticket)
{
    TAILQ_REMOVE(&handshakes->queue, ticket, in_queue);
    handshakes->waiting--;
}

static void grant(http_handshakes *handshakes, handshake_ticket *ticket)
{
    if (ticket->state == TICKET_WAITING)
        dequeue(handshakes, ticket);
    ticket->state = TICKET_GRANTED;
    handshakes->granted++;
}

bool ballast_handshakes_ask(http_handshakes *handshakes, handshake_ticket *ticket, bool insists)
{
    lock(handshakes);
    ticket->forks = ballast_fork_count();
    if (ticket->state != TICKET_GRANTED && (insists || handshakes->granted < MOST_HANDSHAKES)) {
        grant(handshakes, ticket);
    } else if (ticket->state == TICKET_UNUSED) {
        ticket->state = TICKET_WAITING;
        TAILQ_INSERT_TAIL(&handshakes->queue, ticket, in_queue);
        handshakes->waiting++;
    }
    bool granted = ticket->state == TICKET_GRANTED;
    ballast_mutex_unlock(&handshakes->mutex);
    return granted;
}

void ballast_handshakes_leave(http_handshakes *handshakes, handshake_ticket *ticket)
{
    if (ticket->state == TICKET_UNUSED)
        return;
    lock(handshakes);
    if (ticket->forks == ballast_fork_count() && ticket->state == TICKET_WAITING)
        dequeue(handshakes, ticket);
    else if (ticket->forks == ballast_fork_count())
        handshakes->granted--;
    ticket->state = TICKET_UNUSED;

    handshake_ticket *next = TAILQ_FIRST(&handshakes->queue);
    if (next && handshakes->granted < MOST_HANDSHAKES) {
        grant(handshakes, next);
        next->wake(next->user);
    }
    ballast_mutex_unlock(&handshakes->mutex);
}

bool ballast_handshakes_offer(http_handshakes *handshakes, uint64_t wants, struct http_pool *pool,
                              ballast_time now)
{
    if (handshakes->waiting == 0)
        return false;
    lock(handshakes);
    handshake_ticket *ticket = TAILQ_FIRST(&handshakes->queue);
    while (ticket && ticket->wants != wants)
        ticket = TAILQ_NEXT(ticket, in_queue);
    if (ticket) {
        handshakes->last_progress = now;
        ticket->offered = pool;
        grant(handshakes, ticket);
        ticket->wake(ticket->user);
    }
    ballast_mutex_unlock(&handshakes->mutex);
    return ticket != NULL;
}
