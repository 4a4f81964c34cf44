/* The headers by which a service tells its caller what to do about a failure. */
#ifndef BALLAST_CORE_CONTEXT_FAILURE_H
#define BALLAST_CORE_CONTEXT_FAILURE_H

#define SHOULD_RETRY "X-Should-Retry"

/* "true" if nothing was done for the request. No status says so but 421 and 425, which mislead. */
#define UNPROCESSED "Ballast-Unprocessed"

#endif
