/* The buckets in a store, and the one script that reads and changes them. */
#ifndef BALLAST_FLEET_BUCKET_H
#define BALLAST_FLEET_BUCKET_H

#include "fleet/lease.h"
#include "fleet/link.h"

#define BUCKET_PREFIX "ballast:quota:"

/* One ask of one bucket. */
typedef struct ballast_bucket_request {
    struct ballast_bucket_request *next;
    const char *key; /* without the prefix */
    ballast_ask ask;
    ballast_grant grant;
    ballast_trouble trouble; /* with this bucket alone */
} ballast_bucket_request;

/* Zero it to begin. */
typedef struct ballast_buckets {
    struct redisContext *link;
    char script[41]; /* its SHA-1 */
} ballast_buckets;

bool ballast_buckets_open(ballast_buckets *buckets, const ballast_address *address,
                          ballast_trouble *trouble);
void ballast_buckets_close(ballast_buckets *buckets);

/* Runs a list of requests in one round trip. False if the store itself failed. */
bool ballast_buckets_run(ballast_buckets *buckets, ballast_bucket_request *requests,
                         const ballast_address *address, ballast_trouble *trouble);

#endif
