#include "http/call/draft.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "http/call/hooks.h"
#include "http/call/stop.h"
#include "http/message/headers.h"
#include "http/message/url.h"

bool ballast_http_draft_header(ballast_http_draft *draft, const char *name, const char *value)
{
    ballast_error error;
    if (!ballast_headers_set(&draft->attempt->headers, name, value, &error))
        return ballast_stop_for(draft->attempt, &error);
    ballast_headers_remove(&draft->inherited, name);
    return true;
}

const http_endpoint *ballast_draft_endpoint(const http_attempt *attempt)
{
    return attempt->public->endpoint ? attempt->public->endpoint->data : NULL;
}

bool ballast_http_draft_url(ballast_http_draft *draft, const char *url)
{
    http_attempt *attempt = draft->attempt;
    const http_call *call = attempt->call;
    ballast_error error;
    url = url ? url : "";
    const http_endpoint *endpoint = ballast_draft_endpoint(attempt);
    char *whole =
        endpoint && !ballast_url_is_whole(url)
            ? ballast_url_resolve(endpoint->url, url, false, &error)
            : ballast_bases_resolve(call->targets.bases, url, call->request->anywhere, &error);
    if (!whole)
        return ballast_stop_for(attempt, &error);
    free(attempt->route.url);
    attempt->route.url = whole;
    attempt->names_replica = ballast_url_is_whole(url);
    return true;
}

const char *ballast_draft_method(const http_attempt *attempt)
{
    return attempt->route.as_get ? "GET" : attempt->call->request->method;
}

bool ballast_draft_has_body(const http_attempt *attempt)
{
    const char *method = ballast_draft_method(attempt);
    if (attempt->route.as_get || attempt->call->upload.size > 0)
        return !attempt->route.as_get;
    /* Servers refuse these without a length. */
    return *method == 'P' && (strcmp(method, "POST") == 0 || strcmp(method, "PUT") == 0 ||
                              strcmp(method, "PATCH") == 0);
}

bool ballast_draft_needs_no_key(const http_attempt *attempt)
{
    return attempt->route.as_get || ballast_request_idempotent(attempt->call->request);
}

/* A key protects a write only if every attempt carries the same one. */
static bool settle_repeating(http_attempt *attempt)
{
    http_call *call = attempt->call;
    attempt->safe_to_repeat = ballast_draft_needs_no_key(attempt);
    if (attempt->safe_to_repeat)
        return true;

    const char *key = ballast_headers_find(attempt->headers, "Idempotency-Key");
    if (attempt->delivery == BALLAST_NOT_SENT) {
        free(call->idempotency_key);
        call->idempotency_key = key && *key ? strdup(key) : NULL;
        if (key && *key && !call->idempotency_key)
            return ballast_stop_no_memory(attempt);
    }
    attempt->safe_to_repeat = call->idempotency_key != NULL;
    return !call->idempotency_key || (key && strcmp(key, call->idempotency_key) == 0) ||
           ballast_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_INVALID,
                        "Idempotency-Key: the prepare hook changed it between attempts, "
                        "so the write could happen twice (make it once for each call)");
}

static bool take_requested_url(http_attempt *attempt)
{
    const char *url = attempt->call->request->url;
    if (ballast_draft_endpoint(attempt) && !(url && ballast_url_is_whole(url)))
        return ballast_http_draft_url(&attempt->draft, url);
    attempt->names_replica = true;
    attempt->route.url = strdup(attempt->call->url);
    return attempt->route.url || ballast_stop_no_memory(attempt);
}

static bool has_origin(const ballast_endpoint *listed, void *origin)
{
    const http_endpoint *endpoint = listed->data;
    return strcmp(ballast_url_origin_to_show(endpoint->url).text, origin) == 0;
}

/* A whole URL, a hook or a redirect has settled on a replica, so that is the one to judge. */
static void take_endpoint_of_route(http_attempt *attempt)
{
    ballast_attempt *public = attempt->public;
    ballast_balancer *balancer = attempt->call->targets.balancer;
    url_origin origin = ballast_url_origin_to_show(attempt->route.url);
    if (has_origin(public->endpoint, origin.text))
        return;
    ballast_time now = ballast_guard_now(attempt->call->client->guard);
    const ballast_endpoint *right =
        ballast_balancer_pick_matching(balancer, has_origin, origin.text, now);
    if (!right)
        return;
    ballast_balancer_report(balancer, public->endpoint, BALLAST_ENDPOINT_UNKNOWN, 0, now);
    public->endpoint = right;
    public->endpoint_id = right->id;
}

bool ballast_draft_prepare(http_attempt *attempt)
{
    const http_call *call = attempt->call;
    const ballast_http_request *request = call->request;
    attempt->draft.attempt = attempt;
    if (call->defaults && !ballast_hooks_prepare_for_client(attempt))
        return false;
    for (const char *const *line = request->headers; line && *line; line++)
        if (!ballast_headers_add(&attempt->headers, *line))
            return ballast_stop_no_memory(attempt);
    if (!ballast_hooks_prepare_for_request(attempt))
        return false;

    if (call->moved_to.url) {
        free(attempt->route.url);
        attempt->route = call->moved_to;
        attempt->route.url = strdup(call->moved_to.url);
    } else if (!attempt->route.url && !take_requested_url(attempt)) {
        return false;
    }
    if (attempt->public->endpoint && attempt->route.url &&
        (call->moved_to.url || attempt->names_replica))
        take_endpoint_of_route(attempt);
    if (call->defaults && attempt->route.url && !ballast_hooks_inherit(attempt))
        return false;
    attempt->own_range = ballast_headers_find(attempt->headers, "Range") != NULL;
    return (attempt->route.url || ballast_stop_no_memory(attempt)) && settle_repeating(attempt);
}

/* They would mean something else on the GET that asks for a write's result. */
static const char *const about_the_write[] = {
    "Content-Digest",
    "Content-Disposition",
    "Content-Encoding",
    "Content-Language",
    "Content-Location",
    "Content-MD5",
    "Content-Range",
    "Content-Type",
    "Digest",
    "Expect",
    "Idempotency-Key",
    "If-Match",
    "If-Modified-Since",
    "If-None-Match",
    "If-Unmodified-Since",
    "Repr-Digest",
};

bool ballast_draft_fit(http_attempt *attempt)
{
    struct curl_slist **headers = &attempt->headers;
    if (attempt->route.foreign) {
        ballast_headers_drop_credentials(headers);
        attempt->safe_to_repeat = ballast_draft_needs_no_key(attempt);
    }
    for (size_t i = 0; attempt->route.as_get && i < COUNT_OF(about_the_write); i++)
        ballast_headers_remove(headers, about_the_write[i]);
    ballast_headers_remove(headers, "Content-Length"); /* libcurl writes the true one */

    if (ballast_draft_has_body(attempt) && !(ballast_headers_suppress(headers, "Content-Type") &&
                                             ballast_headers_suppress(headers, "Expect")))
        return ballast_stop_no_memory(attempt);
    ballast_error error;
    http_output *output = attempt->call->output;
    return !output ||
           ballast_output_ask(output, &attempt->route.url, headers, attempt->own_range, &error) ||
           ballast_stop_for(attempt, &error);
}
