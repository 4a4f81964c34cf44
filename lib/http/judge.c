#include "http/judge.h"

#include <stdarg.h>
#include <stdio.h>

#include "http/status.h"

static void set_verdict(http_attempt *attempt, ballast_verdict verdict, ballast_cause cause)
{
    attempt->verdict = verdict;
    attempt->public->cause = cause;
}

bool ballast_attempt_stop(http_attempt *attempt, ballast_verdict verdict, ballast_cause cause,
                          const char *format, ...)
{
    if (attempt->stopped)
        return false;
    attempt->stopped = true;
    set_verdict(attempt, verdict, cause);
    http_response *response = attempt->call->response;
    va_list values;
    va_start(values, format);
    vsnprintf(response->message, sizeof response->message, format, values);
    va_end(values);
    return false;
}

bool ballast_attempt_stop_for(http_attempt *attempt, const ballast_error *error)
{
    if (!attempt->stopped)
        set_verdict(attempt, BALLAST_LOCAL, ballast_http_call_note(attempt->call, error));
    attempt->stopped = true;
    return false;
}

bool ballast_attempt_stop_for_code(http_attempt *attempt, CURLcode code)
{
    http_fault fault = ballast_http_fault(code, attempt->transfer.phase);
    return ballast_attempt_stop(attempt, fault.verdict, fault.cause, "%s", fault.text);
}

bool ballast_attempt_stop_for_output(http_attempt *attempt, const ballast_error *error)
{
    if (error->code != BALLAST_ERROR_INVALID)
        return ballast_attempt_stop_for(attempt, error);
    return ballast_attempt_stop(attempt, BALLAST_BROKEN, BALLAST_CAUSE_PROTOCOL, "%s",
                                error->message);
}

static void describe_status(http_attempt *attempt, int status)
{
    http_response *response = attempt->call->response;
    if (attempt->verdict == BALLAST_SUCCESS)
        response->message[0] = '\0';
    else if (!response->message[0])
        snprintf(response->message, sizeof response->message, "got status %d", status);
}

void ballast_judge_status(http_attempt *attempt)
{
    int status = attempt->call->response->public.last.status;
    bool wanted =
        status / 100 == 3 && attempt->call->settings->options.redirects == BALLAST_REDIRECTS_OFF;
    set_verdict(attempt, wanted ? BALLAST_SUCCESS : ballast_http_status_verdict(status),
                BALLAST_CAUSE_STATUS);
}

void ballast_judge_by_caller(http_attempt *attempt)
{
    const ballast_http_request *request = attempt->call->request;
    const ballast_http_reply *reply = &attempt->call->response->public.last;
    ballast_attempt *public = attempt->public;
    public->code = reply->status;
    public->repeatable = !attempt->sent || attempt->safe_to_repeat;
    public->retry_after = attempt->verdict == BALLAST_SUCCESS ? 0 : ballast_http_retry_after(reply);

    if (request->hooks.classify && attempt->verdict != BALLAST_LOCAL) {
        ballast_verdict verdict =
            request->hooks.classify(reply, attempt->verdict, public, request->user);
        if (verdict != BALLAST_SUCCESS || reply->status != 0)
            attempt->verdict = verdict;
    }
    if (reply->status != 0)
        describe_status(attempt, reply->status);
}

/* A gateway's 502 or 504 says nothing of what happened behind it. */
static ballast_delivery delivery_after(const http_attempt *attempt, ballast_delivery before)
{
    int status = attempt->call->response->public.last.status;
    bool in_doubt = status == 0 || status == 502 || status == 504;
    if (attempt->call->result_at.url || (attempt->verdict == BALLAST_SUCCESS && !in_doubt))
        return BALLAST_ANSWERED;
    if (!attempt->sent)
        return before;
    return in_doubt || before == BALLAST_MAYBE_SENT ? BALLAST_MAYBE_SENT : BALLAST_ANSWERED;
}

void ballast_judge_consequences(http_attempt *attempt)
{
    http_call *call = attempt->call;
    ballast_delivery *delivery = &call->response->public.delivery;
    *delivery = delivery_after(attempt, *delivery);
    attempt->public->repeatable &=
        (call->result_at.url || ballast_upload_can_rewind(&call->upload)) &&
        (!call->output || ballast_output_can_reset(call->output));
}
