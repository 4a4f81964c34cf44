#include "http/client/renewal.h"

#include "core/base/arith.h"
#include "core/base/atomic_time.h"
#include "core/base/platform.h"
#include "http/client/resolver.h"

#define LOOKUP_REST (5 * BALLAST_SECOND)

/* A server that sheds load also answers 5xx, and must not be made to shake hands for each. */
#define HANDSHAKE_PRICE (250 * BALLAST_MILLISECOND)
#define CREDIT_FOR_ERRORS (2 * HANDSHAKE_PRICE)
#define CREDIT_FOR_PROBES (6 * HANDSHAKE_PRICE)
#define BETWEEN_MOVES (30 * BALLAST_SECOND)

enum {
    ERRORS_TO_RETIRE = 2
};

void ballast_renewal_init(http_renewal *renewal)
{
    *renewal = (http_renewal){0};
    ballast_mutex_init(&renewal->mutex);
}

void ballast_renewal_destroy(http_renewal *renewal)
{
    ballast_mutex_destroy(&renewal->mutex);
}

/* For what may happen often: a lookup still serves for a second. */
static void doubt_old_lookups(http_renewal *renewal, ballast_time now)
{
    raise_to(&renewal->lookups_since, time_sub(now, BALLAST_SECOND));
}

static bool afford_handshake(http_renewal *renewal, ballast_time credit, ballast_time now)
{
    ballast_mutex_lock(&renewal->mutex);
    bool affordable = renewal->handshakes_paid_at <= now + credit;
    if (affordable)
        renewal->handshakes_paid_at = time_max(renewal->handshakes_paid_at, now) + HANDSHAKE_PRICE;
    ballast_mutex_unlock(&renewal->mutex);
    if (affordable)
        raise_to(&renewal->lookups_since, now);
    return affordable;
}

bool ballast_renewal_keeps(http_renewal *renewal, const http_connection *connection,
                           ballast_time lifetime, ballast_time now)
{
    if (connection->retired || connection->born < atomic_load(&renewal->moved_at) ||
        connection->last_answer < atomic_load(&renewal->connections_since))
        return false;
    bool young = (float)time_sub(now, connection->born) < (float)lifetime * connection->longevity;
    if (!young)
        doubt_old_lookups(renewal, now);
    return young;
}

bool ballast_renewal_probe(http_renewal *renewal, ballast_time now)
{
    return afford_handshake(renewal, CREDIT_FOR_PROBES, now);
}

long ballast_renewal_lookup_age(http_renewal *renewal, ballast_time lifetime, ballast_time now)
{
    ballast_time age = time_sub(now, atomic_load(&renewal->lookups_since));
    return (long)(time_min(age, time_min(lifetime / 2, LONGEST_LOOKUP_AGE)) / BALLAST_SECOND);
}

bool ballast_renewal_last_address(http_renewal *renewal, uint64_t origin, address_text *address,
                                  ballast_time now)
{
    if (now >= atomic_load(&renewal->no_lookups_until))
        return false;
    ballast_mutex_lock(&renewal->mutex);
    bool known = renewal->last_origin == origin && now < renewal->last_connected + ADDRESS_TRUST;
    *address = renewal->last_address;
    ballast_mutex_unlock(&renewal->mutex);
    return known;
}

void ballast_renewal_connected(http_renewal *renewal, http_connection *connection,
                               const address_text *address, ballast_time now)
{
    connection->born = connection->last_answer = now;
    /* So that those which one burst opened do not all go at once. */
    connection->longevity = 1 - (float)(ballast_entropy() % 256) / 1024;
    ballast_mutex_lock(&renewal->mutex);
    renewal->last_origin = connection->origin;
    renewal->last_address = *address;
    renewal->last_connected = now;
    ballast_mutex_unlock(&renewal->mutex);
}

/* If a new address works where the old one failed, the name has moved: the whole pool follows. */
static void notice_move(http_renewal *renewal, const http_connection *connection, ballast_time now)
{
    ballast_mutex_lock(&renewal->mutex);
    bool moved = renewal->failing_address && renewal->failing_address != connection->address &&
                 renewal->failing_origin == connection->origin && now >= renewal->next_move;
    if (moved)
        renewal->next_move = now + BETWEEN_MOVES;
    renewal->failing_address = 0;
    ballast_mutex_unlock(&renewal->mutex);
    if (moved)
        raise_to(&renewal->moved_at, connection->born);
}

bool ballast_renewal_answered(http_renewal *renewal, http_connection *connection, int status,
                              bool is_new, ballast_time now)
{
    connection->last_answer = now;
    if (status < 500) {
        connection->errors = 0;
        if (is_new)
            notice_move(renewal, connection, now);
        return true;
    }
    doubt_old_lookups(renewal, now);
    ballast_mutex_lock(&renewal->mutex);
    renewal->failing_address = connection->address;
    renewal->failing_origin = connection->origin;
    ballast_mutex_unlock(&renewal->mutex);
    if (connection->errors < ERRORS_TO_RETIRE)
        connection->errors++;
    return connection->errors < ERRORS_TO_RETIRE ||
           !afford_handshake(renewal, CREDIT_FOR_ERRORS, now);
}

void ballast_renewal_lookup_failed(http_renewal *renewal, ballast_time now)
{
    raise_to(&renewal->lookups_since, now); /* libcurl 8 would give the same failure again */
    raise_to(&renewal->no_lookups_until, now + LOOKUP_REST);
}

void ballast_renewal_connect_failed(http_renewal *renewal, ballast_time now)
{
    raise_to(&renewal->lookups_since, now);
    atomic_store(&renewal->no_lookups_until, 0);
    ballast_mutex_lock(&renewal->mutex);
    renewal->last_origin = 0;
    ballast_mutex_unlock(&renewal->mutex);
}

/* What killed it, such as a firewall that forgot it, has likely killed those beside it too. */
void ballast_renewal_found_dead(http_renewal *renewal, ballast_time began, ballast_time now)
{
    raise_to(&renewal->connections_since, began);
    raise_to(&renewal->lookups_since, now);
}
