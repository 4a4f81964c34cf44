#include "http/fallback.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "http/headers.h"

/* These differ on every request, and say nothing about who is asking. */
static bool only_traces(const char *line)
{
    static const char *const names[] = {
        "traceparent",     "tracestate",         "b3",
        "X-B3-TraceId",    "X-B3-SpanId",        "X-B3-ParentSpanId",
        "X-B3-Sampled",    "X-B3-Flags",         "X-Request-Id",
        "Request-Id",      "X-Correlation-Id",   "X-Trace-Id",
        "X-Amzn-Trace-Id", "uber-trace-id",      "X-Cloud-Trace-Context",
        "sentry-trace",    "X-Datadog-Trace-Id", "X-Datadog-Parent-Id",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (ballast_header_match(line, names[i]))
            return true;
    return false;
}

/* A hook may add credentials that are not in the request, so then the caller must say whose. */
static bool may_go_stale(const http_call *call)
{
    const ballast_http_request *request = call->request;
    return call->settings->options.fallback_stale != BALLAST_OFF && call->url &&
           call->response->public.result.cause != BALLAST_CAUSE_INVALID &&
           strcmp(request->method, "GET") == 0 && call->upload.size == 0 &&
           (request->stale_key || (!request->hooks.prepare && !request->hooks.configure));
}

/* One line for the URL and each header, none of which can be empty or hold a line break. */
static char *key_for(const http_call *call)
{
    if (!may_go_stale(call))
        return NULL;
    const ballast_http_request *request = call->request;
    http_buffer key = {0};
    bool whole = ballast_buffer_add_text(&key, call->url);
    for (const char *const *line = request->headers; whole && line && *line; line++)
        if (!only_traces(*line))
            whole = ballast_buffer_add_text(&key, "\n") && ballast_buffer_add_text(&key, *line);
    if (whole && request->stale_key)
        whole = ballast_buffer_add_text(&key, "\n\n") &&
                ballast_buffer_add_text(&key, request->stale_key);
    if (whole)
        return key.bytes;
    free(key.bytes);
    return NULL;
}

static bool may_be_kept(const http_call *call, const ballast_http_reply *reply)
{
    for (const char *const *line = call->request->headers; line && *line; line++) {
        const char *value = ballast_header_match(*line, "Cache-Control");
        if (value && ballast_header_lists(value, "no-store"))
            return false;
    }
    return reply->status / 100 == 2 && !call->output &&
           !ballast_reply_lists(reply, "Cache-Control", "no-store") &&
           !ballast_reply_lists(reply, "Vary", "*");
}

void ballast_http_remember(http_call *call)
{
    const ballast_http_response *response = &call->response->public;
    bool ok = response->result.outcome == BALLAST_OK;
    /* After a 403 or a 404, an outage must not bring back what was taken away. */
    if (!ok && response->result.reason != BALLAST_REASON_REJECTED)
        return;
    char *key = key_for(call);
    if (key && ok && may_be_kept(call, &response->last))
        ballast_stale_put(&call->client->stale, key, &response->last,
                          ballast_guard_now(call->client->guard),
                          call->settings->options.fallback_stale_size);
    else if (key)
        ballast_stale_forget(&call->client->stale, key);
    free(key);
}

static bool answer_from_hook(http_call *call)
{
    const ballast_http_request *request = call->request;
    ballast_http_response *response = &call->response->public;
    if (!request->hooks.fallback)
        return false;
    if (!request->hooks.fallback(response, request->user)) {
        ballast_response_withdraw(response);
        return false;
    }
    if (response->source == BALLAST_FROM_DEPENDENCY) /* it answered in some way of its own */
        ballast_response_answer(response, BALLAST_FROM_CALLBACK, NO_REPLY);
    return true;
}

static bool answer_stale(http_call *call)
{
    ballast_http_response *response = &call->response->public;
    ballast_http_reply reply;
    char *key = key_for(call);
    bool found =
        key && ballast_stale_get(&call->client->stale, key, ballast_guard_now(call->client->guard),
                                 call->settings->options.fallback_stale, &reply, &response->age);
    free(key);
    if (found)
        ballast_response_answer(response, BALLAST_FROM_STALE, reply);
    return found;
}

static bool answer_fixed(http_call *call, bool with_body)
{
    const ballast_http_options *options = &call->settings->options;
    ballast_http_response *response = &call->response->public;
    if (!options->fallback_body ||
        !ballast_http_answer(response, (int)options->fallback_status, options->fallback_type,
                             options->fallback_body,
                             with_body ? strlen(options->fallback_body) : 0))
        return false;
    response->source = BALLAST_FROM_SETTINGS;
    return true;
}

/* Half of one body followed by the whole of another would pass for an answer. */
static bool take_back_streamed(http_call *call)
{
    return !call->output ||
           (ballast_output_can_reset(call->output) && ballast_output_reset(call->output, NULL));
}

bool ballast_http_fall_back(http_call *call)
{
    if (answer_from_hook(call))
        return true;
    const ballast_http_options *options = &call->settings->options;
    bool is_get = strcmp(call->request->method, "GET") == 0;
    bool reads = is_get || strcmp(call->request->method, "HEAD") == 0;
    bool offered = options->fallback_body || options->fallback_stale != BALLAST_OFF;
    return reads && offered && take_back_streamed(call) &&
           (answer_stale(call) || answer_fixed(call, is_get));
}
