/* For a build without hiredis, in which the options refuse every store before it gets here. */
#include "fleet/bucket.h"

bool ballast_buckets_open(ballast_buckets *buckets, const ballast_address *address,
                          ballast_trouble *trouble)
{
    return ballast_buckets_run(buckets, NULL, address, trouble);
}

void ballast_buckets_close(ballast_buckets *buckets)
{
    (void)buckets;
}

bool ballast_buckets_run(ballast_buckets *buckets, ballast_bucket_request *requests,
                         const ballast_address *address, ballast_trouble *trouble)
{
    (void)buckets, (void)requests;
    return TROUBLE(trouble, UNREACHABLE, address, "%s", "this build has no hiredis");
}
