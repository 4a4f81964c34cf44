/* A connection to a store. It blocks, so only the store's thread uses it, with signals blocked. */
#ifndef BALLAST_FLEET_LINK_H
#define BALLAST_FLEET_LINK_H

#include "fleet/trouble.h"

struct redisContext;
struct redisReply;

/* Connects, logs in and selects the database. Each step has STORE_TIMEOUT. */
struct redisContext *ballast_link_open(const ballast_address *address, ballast_trouble *trouble);

/* NULL is allowed. */
void ballast_link_close(struct redisContext *link);

/* True if `reply` is there and is no error. Otherwise says what went wrong. */
bool ballast_link_check(const struct redisContext *link, const struct redisReply *reply,
                        const ballast_address *address, ballast_trouble *trouble);

/* Whether `reply`, which may be NULL, is an error that starts with `prefix`. */
bool ballast_link_error_is(const struct redisReply *reply, const char *prefix);

#endif
