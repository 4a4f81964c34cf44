/* Three nginx servers with TLS in front of the soak's server, which are killed in turn. */
#ifndef BALLAST_TESTS_SOAK_REPLICAS_H
#define BALLAST_TESTS_SOAK_REPLICAS_H

#include "soak/upstream.h"
#include "support/nginx.h"

typedef struct soak_replicas {
    const soak_ledger *ledger;
    nginx servers[REPLICAS]; /* all but the last speak HTTP/2 */
    const char *authority;   /* the file to trust */
    bool one_is_down;
    uint64_t kills;
    uint64_t comebacks; /* restarted servers that then got requests again */
    uint64_t served_at_restart[REPLICAS];
} soak_replicas;

void replicas_start(soak_replicas *replicas, const soak_ledger *ledger);

/* Kills a server or starts it again, so that one is down in every `period` requests. */
void replicas_churn(soak_replicas *replicas, uint64_t period);

void replicas_stop(soak_replicas *replicas);

#endif
