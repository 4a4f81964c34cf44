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

/* Opens the link, and loads the script. Close the link even if this fails. */
bool ballast_buckets_open(ballast_store_link *link);

/* Runs a list of requests in one round trip. False if the store itself failed. */
bool ballast_buckets_run(ballast_store_link *link, ballast_bucket_request *requests);

#endif
