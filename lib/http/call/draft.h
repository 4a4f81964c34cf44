/* What an attempt sends: the caller's request, as its `prepare` hook and redirects leave it. */
#ifndef BALLAST_HTTP_CALL_DRAFT_H
#define BALLAST_HTTP_CALL_DRAFT_H

#include "http/call/attempt.h"

/* These stop the attempt when they fail. */
bool ballast_draft_prepare(http_attempt *attempt);

/* Before each transfer: makes the headers fit the route. */
bool ballast_draft_fit(http_attempt *attempt);

/* NULL if the call has no balancer. A hook or a redirect may send the request elsewhere. */
const http_endpoint *ballast_draft_endpoint(const http_attempt *attempt);

const char *ballast_draft_method(const http_attempt *attempt);

/* Whether the request is safe to send again even without an Idempotency-Key. */
bool ballast_draft_needs_no_key(const http_attempt *attempt);

/* Whether the request carries a body, if only an empty one. */
bool ballast_draft_has_body(const http_attempt *attempt);

#endif
