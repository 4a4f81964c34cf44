#include "http/call/call.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arith.h"
#include "core/base/fail.h"
#include "core/base/name.h"
#include "http/fallback/fallback.h"
#include "http/message/headers.h"
#include "http/message/range.h"
#include "http/message/route.h"

void ballast_http_request_init(ballast_http_request *request, const char *method, const char *url)
{
    *request = (ballast_http_request){
        .method = method,
        .url = url,
        .reader.size = BALLAST_OFF,
        .deadline = BALLAST_OFF,
        .cost = 1,
    };
}

/* A wrong length would run this request into the next one on its connection. */
static bool check_headers(const http_call *call, ballast_error *error)
{
    for (const char *const *line = call->request->headers; line && *line; line++) {
        if (!ballast_header_check(*line, error))
            return false;
        const char *length = ballast_header_match(*line, "Content-Length");
        if (length &&
            (call->upload.size == BALLAST_OFF || ballast_length_parse(length) != call->upload.size))
            return FAIL_INVALID(error, "Content-Length: it is not the body's size (leave it out)");
        if (call->upload.form && ballast_header_match(*line, "Content-Type"))
            return FAIL_INVALID(error, "Content-Type: a form has its own (leave it out)");
    }
    return true;
}

static bool check_streams(const http_call *call, ballast_error *error)
{
    const ballast_http_request *request = call->request;
    if (request->sink.write && request->download)
        return FAIL_INVALID(error, "the request has both a sink and a download");
    if (strcmp(request->method, "HEAD") == 0 && (call->upload.size > 0 || request->download))
        return FAIL_INVALID(error, "the method HEAD has no body to send or to download (use GET)");
    return true;
}

static bool open_files(http_call *call, ballast_error *error)
{
    const ballast_http_request *request = call->request;
    if (!ballast_upload_open(&call->upload, request, error) || !check_headers(call, error) ||
        !check_streams(call, error))
        return false;
    if (!request->sink.write && !request->download)
        return true;
    call->output = ballast_output_new(request, client_hooks_of(call), error);
    return call->output != NULL;
}

static http_fallback fallback_of(const http_call *call)
{
    return (http_fallback){
        .request = call->request,
        .defaults = call->defaults ? &call->defaults->given : NULL,
        .defaults_serial = call->defaults ? call->defaults->serial : 0,
        .client_hooks = client_hooks_of(call),
        .options = &call->settings->options,
        .bases = call->targets.bases,
        .era = call->targets.era,
        .url = call->url,
        .response = &call->response->public,
        .output = call->output,
        .cache = &call->client->stale,
        .ticket = call->ticket,
        .guard = call->client->guard,
    };
}

/* A whole URL names its replica, but that one's failures are still not the whole dependency's. */
static bool goes_to_an_endpoint(const http_call *call)
{
    const http_bases *bases = call->targets.bases;
    const ballast_http_request *request = call->request;
    if (bases->count == 1 && call->configured) /* libcurl then chooses the address */
        return false;
    bool under = !request->anywhere;
    for (size_t i = 0; !under && i < bases->count; i++)
        under = ballast_url_is_under(bases->urls[i], call->url);
    return under;
}

url_move ballast_http_call_locate(const http_call *call, const char *url)
{
    const http_bases *bases = call->targets.bases;
    if (!call->request->anywhere || bases->count == 0)
        return URL_SAME_ORIGIN;
    for (size_t i = 0; i < bases->count; i++) {
        char *target = NULL;
        url_move move = ballast_url_follow(bases->urls[i], url, &target);
        free(target);
        if (move == URL_SAME_ORIGIN || move == URL_NO_MEMORY)
            return move;
    }
    return URL_OTHER_ORIGIN;
}

/* The client's hooks are for its own origins. */
static bool adopt_hooks(http_call *call, ballast_error *error)
{
    url_move move = ballast_http_call_locate(call, call->url);
    if (move == URL_SAME_ORIGIN) {
        call->has_client_hooks = true;
        call->configured |= call->defaults->given.hooks.configure != NULL;
    }
    return move != URL_NO_MEMORY || ballast_out_of_memory(error);
}

static bool prepare(http_call *call, ballast_error *error)
{
    const ballast_http_request *request = call->request;
    if (!ballast_method_check(request->method, error))
        return false;
    if (request->tenant && name_too_long(request->tenant))
        return FAIL_INVALID(error, "tenant: the name is over %d bytes (shorten it)", LONGEST_NAME);
    if (request->route && name_too_long(request->route))
        return FAIL_INVALID(error, "route: the name is over %d bytes (shorten it)", LONGEST_NAME);
    call->url = ballast_bases_resolve(call->targets.bases, request->url ? request->url : "",
                                      request->anywhere, error);
    call->configured = request->hooks.configure != NULL;
    if (!call->url || (call->defaults && !adopt_hooks(call, error)))
        return false;
    if (call->targets.balancer && !goes_to_an_endpoint(call))
        call->targets.balancer = NULL;
    bool open = open_files(call, error);
    if (!open && error->code == BALLAST_ERROR_NO_MEMORY) { /* perhaps of descriptors */
        ballast_upload_close(&call->upload);
        ballast_spares_close_all();
        open = open_files(call, error);
    }
    http_fallback fallback = fallback_of(call);
    if (open && call->upload.size == 0)
        call->ticket = ballast_fallback_ticket(&fallback);
    return open;
}

ballast_cause ballast_http_call_open(http_call *call, ballast_http *client,
                                     const ballast_http_request *request)
{
    *call = (http_call){
        .client = client,
        .request = request,
        .response = ballast_response_new(),
    };
    if (!ballast_http_begin_call(client, &call->settings, &call->defaults, &call->targets) ||
        !call->response)
        return BALLAST_CAUSE_RESOURCES;
    ballast_error error;
    return prepare(call, &error) ? BALLAST_CAUSE_NONE
                                 : ballast_remark_error(&call->response->remark, &error);
}

void ballast_http_call_outdate(const http_call *call, const http_route *route,
                               const ballast_http_reply *reply)
{
    http_fallback fallback = fallback_of(call);
    if (!route->as_get)
        ballast_fallback_outdate(&fallback, route->url, reply);
}

static void conclude(http_call *call, const ballast_result *result)
{
    if (!call->concluded)
        ballast_response_conclude(call->response, result, call->client->guard);
    call->concluded = true;
    call->response->public.result = *result;
    call->response->public.streamed = call->output ? call->output->written : 0;
}

static bool fall_back(const ballast_result *result, void *user)
{
    conclude(user, result);
    http_fallback fallback = fallback_of(user);
    return ballast_fallback_answer(&fallback);
}

/* A call that could not be opened has no URL, and is refused with no fallback. */
static bool has_fallback(const http_call *call)
{
    if (!call->url)
        return false;
    http_fallback fallback = fallback_of(call);
    return ballast_fallback_exists(&fallback);
}

ballast_call_options ballast_http_call_options(http_call *call)
{
    ballast_call_options options;
    ballast_call_options_init(&options);
    options.deadline = call->request->deadline;
    if (call->request->context)
        options.deadline = time_min(options.deadline, call->request->context->deadline);
    options.cancel = call->request->cancel;
    options.fallback = has_fallback(call) ? fall_back : NULL;
    options.fallback_user = call;
    options.trace = call->request->trace;
    options.cost = call->request->cost;
    options.priority = call->request->priority;
    options.route = call->request->route;
    if (call->url && !(options.route && *options.route))
        options.route_key = ballast_http_route_key(call->request->method,
                                                   route_source(call->request->url, call->url));
    options.tenant = call->request->tenant;
    options.balancer = call->targets.balancer;
    return options;
}

const ballast_http_response *ballast_http_call_finish(http_call *call, const ballast_result *result)
{
    if (call->response) {
        conclude(call, result);
        if (call->request->download && result->outcome != BALLAST_OK && call->output &&
            call->output->file.partial)
            call->response->public.streamed = 0;
        http_fallback fallback = fallback_of(call);
        ballast_fallback_remember(&fallback);
    }
    ballast_output_free(call->output);
    ballast_upload_close(&call->upload);
    free(call->idempotency_key);
    free(call->moved_to.url);
    free(call->url);
    ballast_http_end_call(call->settings, call->defaults, &call->targets);
    return call->response ? &call->response->public : &ballast_response_out_of_memory;
}
