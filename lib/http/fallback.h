/* Answering a call that failed: the caller's hook, then the last good reply, then a fixed one. */
#ifndef BALLAST_HTTP_FALLBACK_H
#define BALLAST_HTTP_FALLBACK_H

#include "http/call.h"

/* True if the call's response now holds an answer. */
bool ballast_http_fall_back(http_call *call);

/* For a call that has ended: keeps its reply for `fallback_stale`, or drops the one it outdates. */
void ballast_http_remember(http_call *call);

#endif
