#include "http/fallback/fallback.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "http/message/headers.h"
#include "http/message/range.h"
#include "http/message/reply.h"
#include "http/message/response.h"
#include "http/message/url.h"

/* These differ on every request, and say nothing about who is asking. */
static const char *const tracing_headers[] = {
    "traceparent",
    "tracestate",
    "Grpc-Timeout",
    "X-Envoy-Expected-Rq-Timeout-Ms",
    "b3",
    "X-B3-TraceId",
    "X-B3-SpanId",
    "X-B3-ParentSpanId",
    "X-B3-Sampled",
    "X-B3-Flags",
    "X-Request-Id",
    "Request-Id",
    "X-Correlation-Id",
    "X-Trace-Id",
    "X-Amzn-Trace-Id",
    "uber-trace-id",
    "X-Cloud-Trace-Context",
    "sentry-trace",
    "X-Datadog-Trace-Id",
    "X-Datadog-Parent-Id",
    NULL,
};

static bool may_add_credentials(const ballast_http_hooks *hooks)
{
    return hooks->prepare || hooks->configure;
}

/* A hook may add credentials that are not in the request, so then the caller must say whose. */
static bool is_known_whose(const http_fallback *call)
{
    const ballast_http_defaults *client = call->client_hooks;
    return call->request->stale_key ||
           (!may_add_credentials(&call->request->hooks) &&
            (!client || client->stale_key || !may_add_credentials(&client->hooks)));
}

static bool may_go_stale(const http_fallback *call)
{
    return call->options->fallback_stale != BALLAST_OFF &&
           strcmp(call->request->method, "GET") == 0 && is_known_whose(call);
}

stale_ticket ballast_fallback_ticket(const http_fallback *call)
{
    if (!may_go_stale(call))
        return (stale_ticket){0};
    return ballast_stale_ticket(call->cache,
                                ballast_url_resource(call->bases->urls, call->url, NULL));
}

void ballast_fallback_outdate(const http_fallback *call, const char *url,
                              const ballast_http_reply *reply)
{
    static const char *const pointers[] = {"Location", "Content-Location"};
    http_stale *cache = call->cache;
    if (!cache->writes || ballast_method_is_safe(call->request->method))
        return;
    ballast_stale_outdate(cache, ballast_url_resource(call->bases->urls, call->url, NULL));
    if (strcmp(url, call->url) != 0)
        ballast_stale_outdate(cache, ballast_url_resource(call->bases->urls, url, NULL));
    for (size_t i = 0; i < COUNT_OF(pointers); i++) {
        const char *other = ballast_http_header_value(reply, pointers[i]);
        if (other && *other)
            ballast_stale_outdate(cache, ballast_url_resource(call->bases->urls, url, other));
    }
}

/* A reply belongs to the dependency, so it must outlast the replica that happens to be first. */
static bool add_url(http_bytes *key, const http_fallback *call)
{
    const char *base = call->bases->count ? call->bases->urls[0] : "";
    size_t length = strcspn(base, "?#");
    length -= length > 0 && base[length - 1] == '/';
    if (length == 0 || strncmp(call->url, base, length) != 0 || !strchr("/?", call->url[length]))
        return ballast_bytes_add_text(key, call->url);
    char era[16];
    snprintf(era, sizeof era, "%u", call->era);
    return ballast_bytes_add_text(key, era) && ballast_bytes_add_text(key, call->url + length);
}

static bool add_headers(http_bytes *key, const char *mark, const char *const *line)
{
    bool whole = true;
    for (; whole && line && *line; line++)
        if (!ballast_header_among(*line, tracing_headers))
            whole = ballast_bytes_add_text(key, mark) && ballast_bytes_add_text(key, *line);
    return whole;
}

/* Hooks that do not say whose credentials they add may be another user's once they are replaced. */
static bool add_defaults(http_bytes *key, const http_fallback *call)
{
    const ballast_http_defaults *given = call->defaults;
    char mark[32] = "";
    if (given->stale_key)
        snprintf(mark, sizeof mark, "\n=%zu ", strlen(given->stale_key));
    else if (may_add_credentials(&given->hooks))
        snprintf(mark, sizeof mark, "\n@%" PRIu64, call->defaults_serial);
    return add_headers(key, "\n:", given->headers) && ballast_bytes_add_text(key, mark) &&
           (!given->stale_key || ballast_bytes_add_text(key, given->stale_key));
}

/*
 * One line for the URL and each header, none of which can be empty or hold a line break. The
 * client's lines start with marks that no header's name can have.
 */
static char *key_for(const http_fallback *call)
{
    if (!call->ticket.resource)
        return NULL;
    const ballast_http_request *request = call->request;
    http_bytes key = {0};
    bool whole = add_url(&key, call) && add_headers(&key, "\n", request->headers) &&
                 (!call->defaults || add_defaults(&key, call));
    if (whole && request->stale_key)
        whole = ballast_bytes_add_text(&key, "\n\n") &&
                ballast_bytes_add_text(&key, request->stale_key);
    if (whole)
        return key.bytes;
    free(key.bytes);
    return NULL;
}

/* The list whose Cache-Control is sent: the request's if it has one, or else the client's. */
static const char *const *headers_on_caching(const http_fallback *call)
{
    for (const char *const *line = call->request->headers; line && *line; line++)
        if (ballast_header_match(*line, "Cache-Control"))
            return line;
    return call->defaults ? call->defaults->headers : NULL;
}

static bool may_be_kept(const http_fallback *call, const ballast_http_reply *reply)
{
    for (const char *const *line = headers_on_caching(call); line && *line; line++) {
        const char *value = ballast_header_match(*line, "Cache-Control");
        if (value && ballast_header_lists(value, "no-store"))
            return false;
    }
    return reply->status / 100 == 2 && !call->output &&
           !ballast_reply_lists(reply, "Cache-Control", "no-store") &&
           !ballast_reply_lists(reply, "Vary", "*");
}

static uint64_t least_seconds(uint64_t so_far, const char *cache_control, const char *directive)
{
    return time_min(so_far,
                    ballast_header_parameter(cache_control, strlen(cache_control), directive));
}

/* By RFC 5861, either side's stale-if-error counts from when the reply stops being fresh. */
static ballast_time usable_for(const http_fallback *call, const ballast_http_reply *reply)
{
    uint64_t stale = BALLAST_OFF;
    uint64_t fresh = BALLAST_OFF;
    for (const char *const *line = headers_on_caching(call); line && *line; line++) {
        const char *value = ballast_header_match(*line, "Cache-Control");
        stale = value ? least_seconds(stale, value, "stale-if-error") : stale;
    }
    for (size_t i = 0; i < reply->header_count; i++) {
        if (curl_strequal(reply->headers[i].name, "Cache-Control")) {
            stale = least_seconds(stale, reply->headers[i].value, "stale-if-error");
            fresh = least_seconds(fresh, reply->headers[i].value, "max-age");
        }
    }
    uint64_t age = ballast_length_parse(ballast_http_header_value(reply, "Age"));
    uint64_t seconds =
        time_sub(time_add(stale, fresh == BALLAST_OFF ? 0 : fresh), age == BALLAST_OFF ? 0 : age);
    return time_min(seconds, UINT32_MAX) * BALLAST_SECOND;
}

static void keep(const http_fallback *call, const char *key, const ballast_http_reply *reply)
{
    ballast_time now = ballast_guard_now(call->guard);
    ballast_stale_put(call->cache, call->ticket, key, reply, now,
                      time_add(now, usable_for(call, reply)), call->options->fallback_stale_size);
}

void ballast_fallback_remember(const http_fallback *call)
{
    const ballast_http_response *response = call->response;
    bool ok = response->result.outcome == BALLAST_OK;
    /* After a 403 or a 404, an outage must not bring back what was taken away. */
    if (!ok && response->result.reason != BALLAST_REASON_REJECTED)
        return;
    char *key = key_for(call);
    if (key && ok && may_be_kept(call, &response->last))
        keep(call, key, &response->last);
    else if (key)
        ballast_stale_forget(call->cache, (stale_key){call->ticket.resource, key});
    free(key);
}

static bool answer_from_hook(ballast_http_response *response, const ballast_http_hooks *hooks,
                             void *user)
{
    if (!hooks->fallback)
        return false;
    if (!hooks->fallback(response, user)) {
        ballast_response_withdraw(response);
        return false;
    }
    if (response->source == BALLAST_FROM_DEPENDENCY) /* it answered in some way of its own */
        ballast_response_answer(response, BALLAST_FROM_CALLBACK, NO_REPLY);
    return true;
}

static bool answer_stale(const http_fallback *call)
{
    ballast_http_response *response = call->response;
    ballast_http_reply reply;
    char *key = key_for(call);
    bool found = key && ballast_stale_get(call->cache, (stale_key){call->ticket.resource, key},
                                          ballast_guard_now(call->guard),
                                          call->options->fallback_stale, &reply, &response->age);
    free(key);
    if (found)
        ballast_response_answer(response, BALLAST_FROM_STALE, reply);
    return found;
}

static bool answer_fixed(const http_fallback *call, bool with_body)
{
    const ballast_http_options *options = call->options;
    ballast_http_response *response = call->response;
    if (!options->fallback_body ||
        !ballast_http_answer(response, (int)options->fallback_status, options->fallback_type,
                             options->fallback_body,
                             with_body ? strlen(options->fallback_body) : 0))
        return false;
    response->source = BALLAST_FROM_SETTINGS;
    return true;
}

/* Half of one body followed by the whole of another would pass for an answer. */
static bool take_back_streamed(const http_fallback *call)
{
    return !call->output ||
           (ballast_output_can_reset(call->output) && ballast_output_reset(call->output, NULL));
}

/* The client's hook and the settings do not know the request, so must not make a write look done.
 */
static bool has_shared_fallback(const http_fallback *call)
{
    const char *method = call->request->method;
    bool hooked = call->client_hooks && call->client_hooks->hooks.fallback;
    return (hooked || call->options->fallback_body ||
            call->options->fallback_stale != BALLAST_OFF) &&
           (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0);
}

bool ballast_fallback_exists(const http_fallback *call)
{
    return call->request->hooks.fallback || has_shared_fallback(call);
}

bool ballast_fallback_answer(const http_fallback *call)
{
    if (answer_from_hook(call->response, &call->request->hooks, call->request->user))
        return true;
    bool is_get = strcmp(call->request->method, "GET") == 0;
    const ballast_http_defaults *client = call->client_hooks;
    return has_shared_fallback(call) && take_back_streamed(call) &&
           ((client && answer_from_hook(call->response, &client->hooks, client->user)) ||
            answer_stale(call) || answer_fixed(call, is_get));
}
