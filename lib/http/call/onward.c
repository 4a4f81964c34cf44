#include "http/call/onward.h"

#include <ballast/observer.h>

#include "core/context/timeout.h"
#include "core/context/trace.h"
#include "http/call/draft.h"
#include "http/call/stop.h"
#include "http/message/headers.h"
#include "http/message/url.h"

typedef struct additions {
    const struct curl_slist *own; /* the caller's headers */
    struct curl_slist *added;
    bool allowed;
} additions;

/* It replaces an earlier addition, but never a header of the caller's. */
static bool add(const char *name, const char *value, void *carrier)
{
    additions *self = carrier;
    if (!self->allowed || !name || !value || ballast_headers_find(self->own, name) ||
        !ballast_header_check_value(name, value, NULL))
        return false;
    /* A tracestate means nothing beside another trace's parent. */
    if (curl_strequal(name, TRACESTATE) && ballast_headers_find(self->own, TRACEPARENT))
        return false;
    return ballast_headers_set(&self->added, name, value, NULL);
}

/* A request is worth more than its trace, so it goes on without a header that cannot be added. */
static void add_trace(http_attempt *attempt, bool allowed)
{
    const ballast_context *context = attempt->call->request->context;
    additions headers = {.own = attempt->headers, .allowed = allowed};
    if (context && add(TRACEPARENT, ballast_context_traceparent(context), &headers))
        add(TRACESTATE, ballast_context_tracestate(context), &headers);
    ballast_attempt_sending(attempt->public, &(ballast_outgoing){
                                                 .method = ballast_draft_method(attempt),
                                                 .url = attempt->route.url,
                                                 .add_header = add,
                                                 .carrier = &headers,
                                             });
    struct curl_slist **end = &attempt->headers;
    while (*end)
        end = &(*end)->next;
    *end = headers.added;
}

void ballast_onward_prepare(http_attempt *attempt)
{
    bool allowed = !attempt->route.foreign &&
                   ballast_http_call_locate(attempt->call, attempt->route.url) == URL_SAME_ORIGIN;
    add_trace(attempt, allowed);
    attempt->sends_deadline = allowed && ballast_attempt_sends_deadline(attempt->public) &&
                              !ballast_headers_find(attempt->headers, GRPC_TIMEOUT);
}

bool ballast_onward_stamp(http_attempt *attempt, ballast_time now)
{
    attempt->sends_deadline &= !attempt->route.foreign;
    if (!attempt->sends_deadline)
        return true;
    grpc_timeout left = ballast_timeout_to_grpc(time_sub(attempt->timers.deadline, now));
    ballast_error error;
    return ballast_headers_set(&attempt->headers, GRPC_TIMEOUT, left.text, &error) ||
           ballast_stop_for(attempt, &error);
}

/* A service gives up one margin early, and its timers may ring a little before that. */
bool ballast_onward_expired(const http_attempt *attempt)
{
    const http_timers *timers = &attempt->timers;
    return attempt->sends_deadline && attempt->reply.status == 504 &&
           time_sub(timers->deadline, ballast_now()) <= 2 * timeout_margin(timers->allowed);
}
