/* What a server's replies say about itself and about others. Any reply may be given, or NULL. */
#ifndef BALLAST_FLEET_REPLY_H
#define BALLAST_FLEET_REPLY_H

#include "fleet/address.h"

struct redisReply;

bool ballast_reply_is_error(const struct redisReply *reply, const char *prefix);

/* From INFO. False if it does not say. */
bool ballast_reply_kind(const struct redisReply *reply, ballast_store_kind *kind);

/* From ROLE. */
bool ballast_reply_is_master(const struct redisReply *reply);

/* From SENTINEL get-master-addr-by-name. */
bool ballast_reply_master(const struct redisReply *reply, ballast_place *master);

/* From a MOVED or ASK error. A node that names no host means the one that it was reached at. */
bool ballast_reply_redirect(const struct redisReply *reply, const ballast_place *from,
                            ballast_place *to);

/* From CLUSTER SLOTS: up to `room` different nodes. Returns how many. */
size_t ballast_reply_members(const struct redisReply *reply, const ballast_place *from,
                             ballast_place *members, size_t room);

#endif
