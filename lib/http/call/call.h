/*
 * One HTTP call, as both drivers see it. They run the guard's chain; when it asks for an attempt
 * they lend the call a pool, and turn that pool's multi handle until the attempt is over.
 */
#ifndef BALLAST_HTTP_CALL_CALL_H
#define BALLAST_HTTP_CALL_CALL_H

#include "http/body/output.h"
#include "http/body/upload.h"
#include "http/client/client.h"
#include "http/message/response.h"
#include "http/message/url.h"

/* Where a request goes. Redirects change it. */
typedef struct http_route {
    char *url;
    bool as_get;  /* a redirect has turned it into a GET with no body */
    bool foreign; /* it has left the origin that the caller named */
} http_route;

typedef struct http_call {
    ballast_http *client;
    http_settings *settings;
    http_defaults *defaults; /* the client's as the call began, or NULL */
    http_targets targets;
    const ballast_http_request *request;
    http_response *response;
    http_upload upload;
    http_output *output; /* NULL unless the body is streamed */

    char *url;             /* for a path, under the first base */
    http_route moved_to;   /* has a URL once a redirect has ruled out going back to the first */
    char *idempotency_key; /* that the request has been sent with */
    stale_ticket ticket;   /* for keeping its reply */
    bool configured;       /* by a hook of the request's or the client's */
    bool has_client_hooks; /* it has `defaults`, and `url` is in one of the client's origins */
    bool lookup_failed;
    bool concluded;
} http_call;

static inline const ballast_http_defaults *client_hooks_of(const http_call *call)
{
    return call->has_client_hooks ? &call->defaults->given : NULL;
}

/*
 * Checks the request and opens its files; `request` is borrowed. Returns BALLAST_CAUSE_NONE, or
 * the cause to refuse the call with. It must be finished either way.
 */
ballast_cause ballast_http_call_open(http_call *call, ballast_http *client,
                                     const ballast_http_request *request);

/*
 * Whether one of the call's URLs is in an origin of the client's, as a redirect from a base would
 * be. With no base, any is. The answer may also be URL_NO_MEMORY.
 */
url_move ballast_http_call_locate(const http_call *call, const char *url);

/* The options for the guard's chain. */
ballast_call_options ballast_http_call_options(http_call *call);

/* The request on `route` may have been acted on: drops the stale replies that it outdates. */
void ballast_http_call_outdate(const http_call *call, const http_route *route,
                               const ballast_http_reply *reply);

/* Releases all that the call holds, and hands over its response. */
const ballast_http_response *ballast_http_call_finish(http_call *call,
                                                      const ballast_result *result);

#endif
