/* Answering a call that failed: the caller's hook, then the last good reply, then a fixed one. */
#ifndef BALLAST_HTTP_FALLBACK_FALLBACK_H
#define BALLAST_HTTP_FALLBACK_FALLBACK_H

#include "http/call/call.h"

/* True if the call's response now holds an answer. */
bool ballast_http_fall_back(http_call *call);

/* Before a call's first attempt, if its reply is to be remembered. */
void ballast_http_expect_reply(http_call *call);

/* The request on `route` may have been acted on. If it is a write, it outdates stale replies. */
void ballast_http_outdate(http_call *call, const http_route *route);

/* For a call that has ended: keeps its reply for `fallback_stale`, or drops the one it outdates. */
void ballast_http_remember(http_call *call);

#endif
