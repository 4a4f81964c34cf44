/* Answering a call that failed: the caller's hooks, then the last good reply, then a fixed one. */
#ifndef BALLAST_HTTP_FALLBACK_FALLBACK_H
#define BALLAST_HTTP_FALLBACK_FALLBACK_H

#include "http/body/output.h"
#include "http/fallback/stale.h"
#include "http/message/bases.h"

/* What a fallback needs to know of a call. All of it is borrowed. */
typedef struct http_fallback {
    const ballast_http_request *request;
    const ballast_http_defaults *defaults;     /* the client's, or NULL */
    uint64_t defaults_serial;                  /* it changes when they are replaced */
    const ballast_http_defaults *client_hooks; /* theirs, if they apply to this call */
    const ballast_http_options *options;
    const http_bases *bases;
    unsigned era; /* of the bases: it changes when they are all replaced */
    const char *url;
    ballast_http_response *response;
    http_output *output; /* NULL unless the body is streamed */
    http_stale *cache;
    stale_ticket ticket;
    ballast_guard *guard; /* for its clock */
} http_fallback;

/* Before the first attempt of a call with no body. It is void unless the reply is to be kept. */
stale_ticket ballast_fallback_ticket(const http_fallback *call);

/* False if it is sure to have no answer. */
bool ballast_fallback_exists(const http_fallback *call);

/* True if the call's response now holds an answer. */
bool ballast_fallback_answer(const http_fallback *call);

/* The request to `url` may have been acted on. If it is a write, it outdates stale replies. */
void ballast_fallback_outdate(const http_fallback *call, const char *url,
                              const ballast_http_reply *reply);

/* For a call that has ended: keeps its reply for `fallback_stale`, or drops the one it outdates. */
void ballast_fallback_remember(const http_fallback *call);

#endif
