/* For a build without hiredis, in which the options refuse every store before it gets here. */
#include "fleet/router.h"

bool ballast_router_run(ballast_router *router, ballast_bucket_request *requests,
                        ballast_trouble *trouble)
{
    (void)requests;
    return TROUBLE(trouble, UNREACHABLE, router->nodes.address->seeds, "%s",
                   "this build has no hiredis");
}

void ballast_router_close(ballast_router *router)
{
    (void)router;
}
