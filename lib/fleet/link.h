/* A connection to a store. It blocks, so only the store's thread uses it, with signals blocked. */
#ifndef BALLAST_FLEET_LINK_H
#define BALLAST_FLEET_LINK_H

#include "fleet/trouble.h"

struct redisReply;

/* Give it an address, and zero the rest, to begin. */
typedef struct ballast_store_link {
    const ballast_address *address;
    struct redisContext *redis; /* NULL while it is closed */
    char script[41];            /* the SHA-1 of the script that it has loaded */
    ballast_trouble trouble;    /* why it last failed */
} ballast_store_link;

#define LINK_TROUBLE(link, kind, ...) TROUBLE(&(link)->trouble, kind, (link)->address, __VA_ARGS__)

/* Connects, logs in and selects the database, each within STORE_TIMEOUT. Close it even if false. */
bool ballast_store_link_open(ballast_store_link *link);
void ballast_store_link_close(ballast_store_link *link);

/* True if `reply` is there and is no error. Otherwise says what went wrong. */
bool ballast_store_link_check(ballast_store_link *link, const struct redisReply *reply);

/* Whether `reply`, which may be NULL, is an error that starts with `prefix`. */
bool ballast_store_link_error_is(const struct redisReply *reply, const char *prefix);

#endif
