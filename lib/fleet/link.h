/* A connection to a store. It blocks, so only the store's thread uses it, with signals blocked. */
#ifndef BALLAST_FLEET_LINK_H
#define BALLAST_FLEET_LINK_H

#include <ballast/fleet.h>

#include "core/base/fail.h"
#include "fleet/address.h"

typedef struct ballast_trouble {
    ballast_fleet_problem problem;
    ballast_error error;
} ballast_trouble;

/* False, like FAIL. */
#define TROUBLE(trouble, kind, address, format, ...)                             \
    ((trouble)->problem = BALLAST_FLEET_##kind,                                  \
     FAIL(&(trouble)->error,                                                     \
          BALLAST_FLEET_##kind == BALLAST_FLEET_PASSWORD ? BALLAST_ERROR_INVALID \
                                                         : BALLAST_ERROR_IO,     \
          "rate_store %s: " format, (address)->label, __VA_ARGS__))

struct redisContext;
struct redisReply;

/* Connects, logs in and selects the database. Each step has STORE_TIMEOUT. */
struct redisContext *ballast_link_open(const ballast_address *address, ballast_trouble *trouble);

/* NULL is allowed. */
void ballast_link_close(struct redisContext *link);

/* True if `reply` is there and is no error. Otherwise says what went wrong. */
bool ballast_link_judge(const struct redisContext *link, const struct redisReply *reply,
                        const ballast_address *address, ballast_trouble *trouble);

/* Whether `reply`, which may be NULL, is an error that starts with `prefix`. */
bool ballast_link_error_is(const struct redisReply *reply, const char *prefix);

/* Starts TLS, and verifies the store's certificate and name. Only where hiredis has TLS. */
bool ballast_link_secure(struct redisContext *link, const ballast_address *address,
                         ballast_trouble *trouble);

#endif
