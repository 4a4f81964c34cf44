#include "http/call/hooks.h"

#include "http/call/stop.h"
#include "http/message/headers.h"

const ballast_http_request *ballast_http_draft_request(const ballast_http_draft *draft)
{
    return draft->attempt->call->request;
}

static bool prepare(http_attempt *attempt, const ballast_http_hooks *hooks, void *user,
                    const char *whose)
{
    if (hooks->prepare && !hooks->prepare(&attempt->draft, attempt->public, user))
        ballast_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_OTHER, "%s prepare hook failed", whose);
    return !attempt->stopped;
}

bool ballast_hooks_prepare_for_client(http_attempt *attempt)
{
    const http_call *call = attempt->call;
    for (const char *const *line = call->defaults->given.headers; *line; line++)
        if (!ballast_headers_add(&attempt->headers, *line))
            return ballast_stop_no_memory(attempt);
    const ballast_http_defaults *client = client_hooks_of(call);
    if (client && !prepare(attempt, &client->hooks, client->user, "the client's"))
        return false;
    attempt->draft.inherited = attempt->headers;
    attempt->headers = NULL;
    return true;
}

bool ballast_hooks_prepare_for_request(http_attempt *attempt)
{
    const ballast_http_request *request = attempt->call->request;
    return prepare(attempt, &request->hooks, request->user, "the");
}

bool ballast_hooks_inherit(http_attempt *attempt)
{
    const http_call *call = attempt->call;
    ballast_http_draft *draft = &attempt->draft;
    url_move move = call->has_client_hooks ? ballast_http_call_locate(call, attempt->route.url)
                                           : URL_OTHER_ORIGIN;
    if (move == URL_NO_MEMORY)
        return ballast_stop_no_memory(attempt);
    draft->abroad = move != URL_SAME_ORIGIN;
    if (draft->abroad)
        ballast_headers_drop_credentials(&draft->inherited);
    attempt->headers = ballast_headers_overlay(draft->inherited, attempt->headers);
    draft->inherited = NULL;
    return true;
}

static void configure(http_attempt *attempt, const ballast_http_hooks *hooks, void *user,
                      const char *whose)
{
    if (hooks->configure && !attempt->stopped &&
        !hooks->configure(attempt->handle->easy, attempt->public, user))
        ballast_stop(attempt, BALLAST_LOCAL, BALLAST_CAUSE_OTHER, "%s configure hook failed",
                     whose);
}

void ballast_hooks_configure(http_attempt *attempt)
{
    const ballast_http_request *request = attempt->call->request;
    const ballast_http_defaults *client = client_hooks_of(attempt->call);
    if (client && !attempt->draft.abroad)
        configure(attempt, &client->hooks, client->user, "the client's");
    configure(attempt, &request->hooks, request->user, "the");
}

static void classify(http_attempt *attempt, const ballast_http_hooks *hooks, void *user)
{
    if (!hooks->classify || attempt->verdict == BALLAST_LOCAL)
        return;
    const ballast_http_reply *reply = &attempt->reply;
    ballast_verdict verdict = hooks->classify(reply, attempt->verdict, attempt->public, user);
    if (verdict != BALLAST_SUCCESS || reply->status != 0)
        attempt->verdict = verdict;
}

void ballast_hooks_classify(http_attempt *attempt)
{
    const ballast_http_request *request = attempt->call->request;
    const ballast_http_defaults *client = client_hooks_of(attempt->call);
    if (client)
        classify(attempt, &client->hooks, client->user);
    classify(attempt, &request->hooks, request->user);
}
