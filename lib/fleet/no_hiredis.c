/* For a build without hiredis, in which the options refuse every store before it gets here. */
#include "fleet/bucket.h"

bool ballast_buckets_open(ballast_store_link *link)
{
    return ballast_buckets_run(link, NULL);
}

void ballast_store_link_close(ballast_store_link *link)
{
    (void)link;
}

bool ballast_buckets_run(ballast_store_link *link, ballast_bucket_request *requests)
{
    (void)requests;
    return LINK_TROUBLE(link, UNREACHABLE, "%s", "this build has no hiredis");
}
