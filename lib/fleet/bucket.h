/* The buckets in a store, and the one script that reads and changes them. */
#ifndef BALLAST_FLEET_BUCKET_H
#define BALLAST_FLEET_BUCKET_H

#include "fleet/lease.h"
#include "fleet/link.h"

#define BUCKET_PREFIX "ballast:quota:"

/* Where a Cluster keeps a bucket, by the numbers of nodes, with 0 for none. It outlasts an ask. */
typedef struct ballast_route {
    uint32_t owner;
    uint32_t importer; /* has the key while its slot moves; good for one request */
    uint32_t chosen;   /* for this request */
    uint32_t detours;  /* since the last answer */
} ballast_route;

/* One ask of one bucket. */
typedef struct ballast_bucket_request {
    struct ballast_bucket_request *next;
    const char *key; /* without the prefix */
    ballast_ask ask;
    ballast_grant grant;
    ballast_trouble trouble; /* with this bucket alone */
    bool answered;           /* by `grant` or `trouble`; otherwise it is to be asked afresh */
    ballast_route route;
} ballast_bucket_request;

/* Loads the script, once for each connection. */
bool ballast_buckets_load(ballast_store_link *link);

bool ballast_bucket_send(ballast_store_link *link, const ballast_bucket_request *request);

/* Fills in the grant or the trouble. False if the server itself failed, or `reply` is NULL. */
bool ballast_bucket_read(ballast_store_link *link, const struct redisReply *reply,
                         ballast_bucket_request *request);

#endif
